"""A Parquet file, or a folder or glob of them, with the types that they were saved with."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from logit2code.errors import DataError
from logit2code.tables.formats import file_format
from logit2code.tables.header import column_names
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source

CHUNK_CELLS = 2_000_000


class Parquet(Source):
    has_empty_cases = has_null_text = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(options)
        self._path = path
        files = _parts(path) if is_many_files(path) else [path.resolve()]
        is_split = path.is_dir() or len({file.parent for file in files}) > 1
        with self._reading():
            self._scan = pl.scan_parquet(files, glob=False, hive_partitioning=is_split)
            self.names = column_names(self._scan.collect_schema().names(), options)
            self._rows = self._scan.select(pl.len()).collect().item()

    def raw_chunks(self) -> Iterator[Chunk]:
        step = max(CHUNK_CELLS // len(self.names), 1)
        for start in range(0, self._rows, step):
            with self._reading():
                cells = self._scan.slice(start, step).collect()
            cells.columns = self.names
            cells = cells.cast({pl.Categorical: pl.String, pl.Enum: pl.String, pl.Null: pl.String})
            yield Chunk.of_rows(cells, start + 1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise DataError(f"Cannot read {self._path} ({cause}); save it again.") from error


def is_many_files(path: Path) -> bool:
    return path.is_dir() or (glob.escape(str(path)) != str(path) and not path.exists())


def _parts(path: Path) -> list[Path]:
    """The files in order, less the hidden ones and markers such as Spark's _SUCCESS."""
    if path.is_dir():
        if (path / "_delta_log").exists() or any(path.glob("metadata/*.metadata.json")):
            raise DataError(
                f"{path} is a Delta or Iceberg table, whose folder holds deleted rows too; save "
                "its current rows as plain Parquet."
            )
        inside = ((file, file.relative_to(path).parts) for file in path.rglob("*"))
        found = [f for f, names in inside if not any(n[0] in "._" and "=" not in n for n in names)]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = sorted(file.resolve() for file in found if file.is_file())
    if not files:
        raise DataError(f"There are no Parquet files at {path}; check the path.")
    for file in files:
        if file_format(file, "utf-8") != "parquet":
            raise DataError(
                f"{path} takes in {file.name}, and only Parquet files are read as one table; name "
                "one file, or a pattern in quotes such as 'FOLDER/*.parquet'."
            )
    return files
