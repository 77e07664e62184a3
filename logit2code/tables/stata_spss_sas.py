"""A data file of Stata, SPSS or SAS, with its value labels."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from logit2code.errors import DataError
from logit2code.extras import library
from logit2code.model.naming import label_text
from logit2code.tables.cells import as_text
from logit2code.tables.header import column_names
from logit2code.tables.numbers import parse
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source

_MOST_DECLARED_CODES = 10  # of one column, which the model remembers
_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}


class Labelled(Source):
    has_empty_cases = True

    def __init__(self, path: Path, options: ReadOptions, kind: str) -> None:
        super().__init__(options)
        pyreadstat = library("pyreadstat", "readstat")
        settings: dict[str, Any] = {"output_format": "polars"}
        if options.encoding != "utf-8" and kind != "por":
            settings["encoding"] = options.encoding
        declared = {"user_missing": True} if kind == "sav" else {}
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        catalog = next(filter(Path.is_file, catalogs), None) if kind == "sas7bdat" else None
        try:
            cells, about = getattr(pyreadstat, f"read_{kind}")(path, **settings, **declared)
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
        renamed = dict(zip(cells.columns, self.names, strict=True))
        cells.columns = self.names
        self._cells: pl.DataFrame = cells.cast({pl.Null: pl.String})
        self._values = {name: _values(labels) for name, labels in self._labels.items()}
        for old, ranges in about.missing_ranges.items():
            self._blank_declared(renamed[old], ranges)
        for name, values in self._values.items():
            if not values:
                self._pair_markers(name)

    def raw_chunks(self) -> Iterator[Chunk]:
        cells = self._cells.with_columns(map(self._with_labels, self._labels))
        yield Chunk.of_rows(cells, 1)

    def _blank_declared(self, name: str, ranges: list[dict[str, Any]]) -> None:
        """SPSS's own missing codes become markers, since other copies of the table hold them."""
        column = self._cells[name]
        tests = (pl.nth(0).is_between(pl.lit(each["lo"]), pl.lit(each["hi"])) for each in ranges)
        found = column.to_frame().select(pl.any_horizontal(tests)).to_series().fill_null(False)
        self._cells = self._cells.with_columns(column.set(found, None))
        if not self._values.get(name):
            for code in column.filter(found).unique().sort().head(_MOST_DECLARED_CODES):
                self.markers.add(name, label_text(code))

    def _pair_markers(self, name: str) -> None:
        """A marker that is a code stands for its label too, and the other way round."""
        given = self.markers.of(name)
        for code, label in self._labels[name].items():
            pair = (label_text(code), label)
            if not set(pair) & set(given):
                continue
            if self.markers.occurs(name, pair[0]) or pair[0] in as_text(self._cells[name]):
                for marker in pair:
                    self.markers.add(name, marker)

    def _with_labels(self, name: str) -> pl.Series:
        column, (low, high) = self._cells[name], self.codes.get(name, (math.inf, math.inf))
        if values := self._values[name]:
            held = values.keys() & set(column)
            codes_fit = held and all(low <= code <= high for code in held)
            if codes_fit and not all(low <= values[code] <= high for code in held):
                raise DataError(
                    f"The labels of {name!r} are other numbers than its codes, and only the codes "
                    "fit the model; save the column without labels, as the model should read it."
                )
            low = high = math.inf
        else:
            column = self.markers.without(column)
        labels = {
            label_text(code): label
            for code, label in self._labels[name].items()
            if isinstance(code, str) or not low <= code <= high
        }
        return as_text(column).replace(labels)


def _values(labels: dict[Any, str]) -> dict[float, float]:
    """The labels that are numbers, if they are not their codes: pandas saves 1, 2, 3 as 0, 1, 2."""
    read = parse(pl.Series(list(labels.values()), dtype=pl.String), "point", flags=True)
    pairs = zip(labels, read.fill_null(math.inf), strict=True)
    values = {c: v for c, v in pairs if not isinstance(c, str) and math.isfinite(v)}
    return values if any(code != value for code, value in values.items()) else {}


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Codes that share a label stay apart."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({str(code).removesuffix('.0')})"
        for code, label in labels.items()
        if label.strip()
    }
