"""What commands take from their data besides training rows: samples, and a table's types."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import logit2code as l2c
from logit2code.cli import terminal
from logit2code.errors import Error

if TYPE_CHECKING:
    from logit2code.tables import Sample
    from logit2code.tables.source import Source

WORKBOOK_ROWS = 1_000


def read_sample(path: str | Path, model: "l2c.Model", reading: "l2c.ReadOptions") -> "Sample":
    from logit2code.tables import open_source

    return sample_of(open_source(path, reading, model.by_name), model)


@dataclass(frozen=True)
class WithOutcomes:
    source: "Source"
    sample: "Sample"
    target: str | None


def read_outcomes(
    data: str,
    model: "l2c.Model",
    reading: "l2c.ReadOptions",
    target: str | None,
    weights: str | None = None,
    segment: str | None = None,
) -> WithOutcomes:
    from logit2code.tables import open_source
    from logit2code.tables.outcome_column import find_target

    source = open_source(data, reading, model.by_name)
    target = source.columns.find(target) if target else find_target(source, model)
    sample = sample_of(source, model, target, weights, segment and source.columns.find(segment))
    return WithOutcomes(source, sample, target)


def other_evidence(
    data: str, reading: "l2c.ReadOptions", like: "l2c.Evidence", weights: str | None
) -> "l2c.Evidence":
    """Another table, with the outcomes and the weights of the first if it has those columns."""
    from logit2code.tables import open_source

    source = open_source(data, table_if_database(reading, data), like.model.by_name)
    target, weights = (name if name in source.columns else None for name in (like.target, weights))
    rows = sample_of(source, like.model, target, weights).frame
    return l2c.Evidence.of(like.model, rows, target, weights=weights)


def further_evidence(
    data: str,
    other: str | None,
    table: str | None,
    reading: "l2c.ReadOptions",
    like: "l2c.Evidence",
    weights: str | None,
) -> "l2c.Evidence | None":
    """Test or later rows. They are in `other`, or else in another `table` of `data`."""
    if other is None and table is None:
        return None
    place = other or data
    if table:
        reading = table_if_database(replace(reading, table=table), place)
        if not reading.table:
            raise Error(f"The table {table!r} must be in a database; name a file without a table.")
    return other_evidence(place, reading, like, weights)


def sample_of(
    source: "Source",
    model: "l2c.Model",
    target: str | None = None,
    weights: str | None = None,
    segment: str | None = None,
) -> "Sample":
    from logit2code.tables.outcome_column import outcome_reader

    sample = outcome_reader(source, model, target, weights).sample(segment)
    terminal.notes(source.notes)
    return sample


def table_if_database(reading: "l2c.ReadOptions", data: str) -> "l2c.ReadOptions":
    """The options without --table if the data is a file, where it only names the SQL's table."""
    from logit2code.tables import is_database

    return reading if is_database(data, reading) else replace(reading, table=None)


def sql_options(source: "Source", model: "l2c.Model", flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags, and for a database whatever they leave open: its dialect, table and types."""
    from logit2code.tables.database import DatabaseSource
    from logit2code.targets.sql.dialects import find_dialect

    if not isinstance(source, DatabaseSource):
        return dict(flags)
    own = source.sql_options(model)
    if find_dialect(flags.get("dialect", own["dialect"])).name != own["dialect"]:
        return {"table": own["table"], **flags}
    given = {key: value for key, value in flags.items() if key not in ("table", "schema")}
    if "keep" in given:
        given["keep"] = [source.declared[source.columns.find(name)].name for name in given["keep"]]
    merged = {key: own[key] | given.get(key, {}) for key in ("columns", "types")}
    return own | given | merged
