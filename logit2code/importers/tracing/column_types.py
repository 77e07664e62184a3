"""A stand-in's types, and `astype`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.column_conditions import fill_missing, truth
from logit2code.importers.column_levels import holds_text, listed
from logit2code.importers.column_math import ufunc
from logit2code.importers.column_values import mapped
from logit2code.importers.pipeline_columns import Cases, Number, Raw, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.tracing.stand_in import (
    StandIn,
    current_trace,
    elementwise,
    is_pandas,
    refuse,
    series_of,
)


def dtype_of(trace: PipelineTrace, cell: Any) -> Any:
    if isinstance(cell, Raw) and trace.table:
        source = trace.table.source(cell.name)
        if is_pandas(source):
            return source.dtype
    elif isinstance(cell, Raw):
        raise UnsupportedError("it asks for a column's type; pass `data`, which has the types")
    flags = isinstance(cell, Cases) and all(type(v) is bool for v in cell.values.values())
    return np.dtype(object if holds_text(trace, cell) else bool if flags else float)


def without_rows(self: StandIn) -> Any:
    """A real data frame with the columns' types."""
    import pandas

    types = [dtype_of(current_trace(), cell) for cell in self.grid.flat]
    columns = zip(self.cells.columns, types, strict=True)
    return pandas.DataFrame({name: pandas.Series([], dtype=dtype) for name, dtype in columns})


def astype(self: StandIn, dtype: Any, copy: Any = None) -> StandIn:
    def convert(trace: PipelineTrace, cell: Any, wanted: Any) -> Any:
        name = "object" if is_blank(wanted) else getattr(wanted, "__name__", str(wanted))
        if name.lower() in ("object", "o", "object_", "category"):
            return cell
        if name in ("str", "string"):
            return _as_text(trace, cell, wanted, is_pandas(self.cells))
        if not name.startswith(("bool", "float", "int", "uint")):
            refuse(f"astype({name})")
        trace.allow_dtype(wanted)
        if name.startswith("float"):
            return cell if isinstance(cell, Raw | Number) else ufunc(trace, "multiply", cell, 1.0)
        if name.startswith("bool"):
            return ufunc(trace, "not_equal", cell, 0)
        if isinstance(cell, Raw) and trace.table and dtype_of(trace, cell) == np.dtype(bool):
            cell = truth(trace, cell)
        whole = ufunc(trace, "trunc", ufunc(trace, "multiply", cell, 1.0))
        # NumPy turns a missing value into an arbitrary integer.
        if isinstance(whole, Cases):
            whole = trace.leave_unscored(whole, lambda value: not math.isfinite(value))
        return trace.require(whole) if isinstance(whole, Number) else mapped(whole, int)

    if isinstance(dtype, Mapping):
        return elementwise(convert, self, dict(dtype))
    return elementwise(lambda trace, cell: convert(trace, cell, dtype), self)


def _as_text(trace: PipelineTrace, cell: Any, dtype: Any, in_pandas: bool) -> Any:
    missing: Any = "nan"
    if in_pandas:  # from pandas 3, a missing value stays one
        missing = series_of(math.nan).cells.astype(dtype).iloc[0]
    if isinstance(cell, Raw) and holds_text(trace, cell):
        return fill_missing(trace, cell, missing)
    cases = listed(trace, cell)
    # One missing value turns a column of integers into floats, and "1" into "1.0".
    if isinstance(cell, Raw) and trace.table and trace.table.numbers(cell.name).dtype.kind != "f":
        cases = trace.leave_unscored(cases, is_blank)
    return mapped(cases, lambda v: missing if is_blank(v) else str(v))
