"""Operations that tell a followed column's levels apart."""

from collections.abc import Callable, Iterable
from typing import Any

from logit2code.errors import UnsupportedError
from logit2code.importers import operations
from logit2code.importers.column_values import is_column, keep_domain, untraceable
from logit2code.importers.pipeline_columns import (
    Cases,
    Number,
    Raw,
    UnseenLevel,
    is_blank,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.inputs import UNSEEN


def holds_text(trace: PipelineTrace, value: Any) -> bool:
    if isinstance(value, Raw):
        known = [*trace.levels.get(value.name, ()), *trace.some_text(value.name)]
        known += [] if trace.table else [filled for _, filled in value.fills]
    else:
        known = list(value.values.values()) if isinstance(value, Cases) else [value]
    return any(isinstance(each, str | UnseenLevel) for each in known)


def may_hold_text(trace: PipelineTrace, value: Any) -> bool:
    """Without data, an input that is compared with text is taken to hold text."""
    return holds_text(trace, value) or (isinstance(value, Raw) and not trace.table)


def by_level(
    trace: PipelineTrace, column: Any, levels: Iterable[Any], function: Callable[[Any], Any]
) -> Any:
    """A function that tells only these levels, and a missing value, from any other value."""
    if not is_column(column):
        return function(column)
    levels = list(levels)
    if any(isinstance(level, str) for level in levels) and may_hold_text(trace, column):
        levels = [level for level in levels if isinstance(level, str)]
    else:
        text = holds_text(trace, column)
        levels = [] if text else [level for level in levels if not isinstance(level, str)]
    levels = [level for level in levels if not is_blank(level)]
    if not isinstance(column, Raw):
        keep_domain(trace, column)
        return trace.encode(column, levels, function)
    if holds_text(trace, column):
        levels += trace.data_levels(column.name, most=100) or trace.some_text(column.name)
    elif not any(isinstance(level, str) for level in levels):
        trace.number(column)
    unseen = UnseenLevel(column.name)
    return trace.encode(column, levels, lambda v: function(unseen if v is UNSEEN else v))


def listed(trace: PipelineTrace, column: Any) -> Any:
    """Cases that each hold the value itself, for code that could do anything with it.

    The levels are those of the data, and any other level gets no score.
    """
    if isinstance(column, Number):
        raise untraceable("a computed number as text or as a key")
    if isinstance(column, Raw):
        unseen = UnseenLevel(column.name)
        levels = trace.listed_levels(column.name)
        column = trace.encode(column, levels, lambda v: unseen if v is UNSEEN else v)
        if not trace.is_category(unseen.name):
            raise UnsupportedError(
                f"it reads {unseen.name!r} both as a number and as text; convert the column "
                "before the pipeline"
            )
    if not isinstance(column, Cases):
        return column
    for name in {v.name for v in column.values.values() if isinstance(v, UnseenLevel)}:
        trace.encode(Raw(name), trace.listed_levels(name), lambda _: 0)
    return Cases({f: v for f, v in column.values.items() if not isinstance(v, UnseenLevel)})


def is_in(trace: PipelineTrace, column: Any, values: Iterable[Any]) -> Any:
    members = dict.fromkeys(values, True)
    return by_level(trace, column, members, operations.lookup(members, False))
