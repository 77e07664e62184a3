"""A file as typed columns, where only the file can say what the types are."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from logit2code.errors import DataError
from logit2code.tables.column_types import ColumnType, Inference
from logit2code.tables.data_rows import data_chunks, thinned
from logit2code.tables.first_pass import FirstPass
from logit2code.tables.header import unnamed
from logit2code.tables.opening import open_source
from logit2code.tables.options import DEFAULTS, ReadOptions
from logit2code.tables.source import Source
from logit2code.tables.spool import Spool


@dataclass(frozen=True)
class Roles:
    """What the user said about columns, by their names in the file."""

    target: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    text: Sequence[str] = ()
    needed: Sequence[str] = ()  # read even if id-like or no feature, such as weights
    segment: str | None = None


@dataclass(frozen=True)
class TypedTable:
    """The result of `read_table`.

    Attributes:
        frame: All the rows, as a Polars frame.
        rows: The number of rows.
        notes: What was left out or assumed in reading.
    """

    parts: list[pl.DataFrame] | Spool
    schema: pl.Schema
    rows: int
    notes: list[str]

    @property
    def is_large(self) -> bool:
        return isinstance(self.parts, Spool)

    def batches(self) -> Iterator[pl.DataFrame]:
        """Give the rows as several Polars frames with the same types, as `fit_batches` wants."""
        for part in self.parts:
            changed = [part[n].cast(t) for n, t in self.schema.items() if part[n].dtype != t]
            yield part.with_columns(changed) if changed else part

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.concat(self.batches())

    def coded(self) -> "TypedTable":
        """With its text as Categorical, which a fit reads several times faster."""
        types = {n: pl.Categorical() if t == pl.String else t for n, t in self.schema.items()}
        return replace(self, schema=pl.Schema(types))

    def sample(self, rows: int) -> pl.DataFrame:
        """About that many rows, drawn from the whole table, and the same ones each time."""
        if self.rows <= rows:
            return self.frame
        share = rows / self.rows
        return pl.concat(thinned(batch, share, seed) for seed, batch in enumerate(self.batches()))


def read_table(
    path: str | os.PathLike[str], target: str | None = None, options: ReadOptions = DEFAULTS
) -> TypedTable:
    """Read a file or a database table as the commands do, and return a `TypedTable`.

    Args:
        path: A file, a folder or glob of Parquet files, or a database's address.
        target: The target's column. If it is given, rows with no target are left out, and so are
            columns such as ids and dates.
        options: The `ReadOptions`.
    """
    source = open_source(path, options, [target] if target else [])
    return type_table(source, Roles(source.columns.find(target) if target else None))


def type_table(
    source: Source, roles: Roles, progress: Callable[[str], None] = lambda text: None
) -> TypedTable:
    names = _candidates(source, roles)
    source.codes = dict.fromkeys((*roles.numeric, *roles.needed), (-math.inf, math.inf))
    source.plan([*names, *filter(None, [roles.segment])], again=True)
    first_pass = FirstPass(source, names, roles.segment, roles.text)
    for chunk in data_chunks(source):
        first_pass.add(chunk)
        progress(f"Reading: {first_pass.rows:,} rows")
    columns = _columns(source, roles, names, first_pass.inference())
    parts: list[pl.DataFrame] | Spool = Spool() if first_pass.is_large else []
    return _collect(first_pass.typed(columns), columns, source, roles, parts, progress)


def _candidates(source: Source, roles: Roles) -> list[str]:
    target = [roles.target] if roles.target else []
    if roles.target in (*roles.features, *roles.drop, *roles.text):
        raise DataError(
            f"{roles.target!r} is the target; leave it out of --features, --drop and --text."
        )
    if both := set(roles.text).intersection(roles.numeric):
        raise DataError(f"{min(both)!r} is free text; take it out of --numeric.")
    if both := set(roles.drop).intersection((*roles.needed, *roles.text)):
        raise DataError(f"Another option uses the column {min(both)!r}; take it out of --drop.")
    dropped = set(roles.drop)
    inputs = (n for n in roles.features or source.names if n not in dropped and n not in target)
    return list(dict.fromkeys(chain(inputs, roles.text, roles.needed, target)))


def _columns(source: Source, roles: Roles, names: list[str], infer: Inference) -> list[ColumnType]:
    asked = {*roles.features, *roles.categorical, *roles.numeric, *roles.needed}
    nameless = set(map(unnamed, range(len(source.names))))
    nameless |= {name for name in names if name.startswith("__index_level_")}  # from pandas
    columns, left_out = [], defaultdict(list)
    for name in names:
        categorical = name in roles.categorical
        if name == roles.target:
            columns.append(infer.target(name, categorical=categorical))
            continue
        if name in roles.text:
            columns.append(ColumnType(name, "document"))
            continue
        reason = None if name in asked else infer.unfit(name)
        if name in nameless and reason == "empty":
            continue
        if name in nameless and name not in asked:
            reason = "no name"
        if reason and roles.target:
            left_out[reason].append(name)
            continue
        column = infer.column(name, categorical=categorical, numeric=name in roles.numeric)
        columns.append(infer.as_input(column) if roles.target else column)
    said = "; ".join(f"{', '.join(map(repr, n))} ({reason})" for reason, n in left_out.items())
    words = " Name a column of free text with --text." * ("free text" in left_out)
    if roles.target and len(columns) == 1:
        raise DataError(
            f"No column but the target is left{f' after {said}' if said else ''}; name the inputs "
            f"with --features.{words}"
        )
    if said:
        source.note(f"Left out {said}; to choose the inputs yourself, use --features.{words}")
    return columns


def _collect(
    frames: Iterable[pl.DataFrame],
    columns: list[ColumnType],
    source: Source,
    roles: Roles,
    parts: list[pl.DataFrame] | Spool,
    progress: Callable[[str], None],
) -> TypedTable:
    whole = {column.name for column in columns if column.kind == "code"}
    rows = untargeted = 0
    for frame in frames:
        if roles.target and (count := frame[roles.target].null_count()):
            frame, untargeted = frame.filter(frame[roles.target].is_not_null()), untargeted + count
        whole = {name for name in whole if (frame[name] == frame[name].floor()).all()}
        if len(frame):
            parts.append(frame)
        rows += len(frame)
        progress(f"Typing columns: {rows:,} rows")
    if not rows:
        raise DataError(f"No row has a value in {roles.target!r}; choose another --target.")
    if untargeted:
        source.note(f"Left out {untargeted:,} row{'s' * (untargeted > 1)} with no target.")
    for note in source.markers.notes(roles.target):
        source.note(note)
    types = frame.clear().cast({pl.Categorical: pl.String}).schema
    schema = pl.Schema({n: pl.Int64 if n in whole else t for n, t in types.items()})
    return TypedTable(parts, schema, rows, source.notes)
