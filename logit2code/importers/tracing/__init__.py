"""Following the user's own code, by running it on a stand-in for the table."""

import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from logit2code.errors import Error, UnsupportedError
from logit2code.importers.column_conditions import truth
from logit2code.importers.column_values import as_number, is_column, keep_domain, untraceable
from logit2code.importers.pipeline_columns import Cases, Flat, Labelled, PipelineColumn
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.tracing.libraries import rebinding
from logit2code.importers.tracing.stand_in import (
    RUN,
    Run,
    StandIn,
    across_rows,
    frame_of,
    grid_of,
    is_pandas,
    is_stand_in,
    series_of,
)


def run_traced(
    trace: PipelineTrace,
    call: Callable[[Any], Any],
    columns: Sequence[PipelineColumn],
    code: Iterable[Any],
) -> list[PipelineColumn]:
    """The columns that `call` makes of these. `code` holds the functions and classes it runs."""
    trace.has_own_code = True

    def attempt(run: Run) -> Any:
        token = RUN.set(run)
        try:
            return call(to_stand_in(columns))
        finally:
            RUN.reset(token)

    with rebinding(code), warnings.catch_warnings(action="ignore"):
        try:
            result = attempt(run := Run(trace))
        except Error:
            raise
        except Exception as error:  # the user's code can fail in any way
            raise UnsupportedError(_failure(error)) from error
        for number, conditions in enumerate(run.checks):
            try:
                attempt(Run(trace, failing_check=number))
            except Exception as error:
                if isinstance(error, Error):
                    raise
            else:
                raise across_rows("any() or all() to choose what to do")
            for condition in conditions:
                if isinstance(cases := truth(trace, condition), Cases):
                    trace.refuse(cases, bool)
    return from_stand_in(trace, result)


def _failure(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if not {"logit2code", "site-packages"} & set(Path(frame.filename).parts)
    ]
    lines = [frame.line for frame in reversed(own) if frame.line]
    place = f" at `{lines[0]:.100}`" if lines else ""
    return (
        f"its code cannot be traced{place} ({type(error).__name__}: {error!s:.120}); write it with "
        "the operations in docs/importing.md, or compute it before the pipeline"
    )


def to_stand_in(columns: Sequence[PipelineColumn]) -> StandIn:
    if isinstance(columns, Flat):
        return (
            series_of(columns[0], *columns.names) if columns.names else StandIn(grid_of(columns, 1))
        )
    if isinstance(columns, Labelled):
        return frame_of(columns, columns.names)
    return StandIn(grid_of(list(columns)))


def from_stand_in(trace: PipelineTrace, result: Any) -> list[PipelineColumn]:
    if not is_stand_in(result):
        raise untraceable(f"a {type(result).__name__} as its result")
    if result.rows is not None:
        raise across_rows("a filter that drops rows")
    cells = [c if is_column(c) else as_number(trace, c) for c in result.grid.flat]
    for cell in cells:
        keep_domain(trace, cell)
    if not is_pandas(result.cells):
        return cells
    return Labelled(cells, result.cells.columns if result.ndim == 2 else [result.cells.name])
