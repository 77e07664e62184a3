"""A data file of Stata, SPSS or SAS, with its value labels."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from logit2code.errors import DataError
from logit2code.extras import library
from logit2code.tables.cells import as_text
from logit2code.tables.header import column_names
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source

_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}


class Labelled(Source):
    has_empty_cases = True

    def __init__(self, path: Path, options: ReadOptions, kind: str) -> None:
        super().__init__(options)
        pyreadstat = library("pyreadstat", "readstat")
        settings: dict[str, Any] = {"output_format": "polars"}
        if options.encoding != "utf-8" and kind != "por":
            settings["encoding"] = options.encoding
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        catalog = next(filter(Path.is_file, catalogs), None) if kind == "sas7bdat" else None
        try:
            cells, about = getattr(pyreadstat, f"read_{kind}")(path, **settings)
            sets = about.value_labels
            if catalog:
                sets = pyreadstat.read_sas7bcat(catalog, **settings)[1].value_labels
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError(
                f"Cannot read {path} as a data file of {_PROGRAMS[kind]} ({error}); save it again, "
                "or name the encoding of its text with --encoding."
            ) from error
        # Stata's float holds 5.1 as 5.0999999, which would fall below a bin's edge at 5.1.
        singles = [name for name, held in about.readstat_variable_types.items() if held == "float"]
        cells = cells.with_columns(
            cells[name].cast(pl.Float32).cast(pl.String).cast(pl.Float64)
            for name in singles
            if cells[name].dtype.is_float()
        )
        self.names = column_names(cells.columns, options)
        self._labels = {
            new: _distinct(labels)
            for old, new in zip(cells.columns, self.names, strict=True)
            if (labels := sets.get(about.variable_to_label.get(old)))
        }
        self.labelled = frozenset(self._labels)
        cells.columns = self.names
        self._cells: pl.DataFrame = cells.cast({pl.Null: pl.String})

    def raw_chunks(self) -> Iterator[Chunk]:
        cells = self._cells.with_columns(map(self._with_labels, self._labels))
        yield Chunk.of_rows(cells, 1)

    def _with_labels(self, name: str) -> pl.Series:
        low, high = self.codes.get(name, (math.inf, math.inf))
        labels = {
            code if isinstance(code, str) else str(float(code)).removesuffix(".0"): label
            for code, label in self._labels[name].items()
            if isinstance(code, str) or not low <= code <= high or label in self.markers.of(name)
        }
        return as_text(self.markers.without(self._cells[name])).replace(labels)


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Codes that share a label stay apart."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({str(code).removesuffix('.0')})"
        for code, label in labels.items()
        if label.strip()
    }
