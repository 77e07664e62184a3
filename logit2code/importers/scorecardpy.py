"""A card of scorecardpy, with the bins and the regression that it was made from."""

import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.check_against_original import (
    Answers,
    Columns,
    Original,
    check,
    two_classes,
)
from logit2code.importers.imported_model import Outcome, assemble
from logit2code.importers.operations import at, kind, lookup
from logit2code.importers.own_points import with_own_points
from logit2code.importers.pipeline_columns import Cases, PipelineColumn, Raw, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.terms import Linear, above, fold

_INTERVAL = re.compile(r"\[([^,]+),([^,]+)\)")


def from_scorecardpy(card: Any, bins: Any, estimator: Any, data: Any = None) -> Model:
    """Import a scorecardpy card, and check the `Model`'s probability and points against it.

    Args:
        card: The result of scorecardpy's `scorecard` function.
        bins: The result of `woebin`.
        estimator: The LogisticRegression that was fitted on the result of `woebin_ply`.
        data: Sample rows of raw data. They give the inputs' ranges and are checked too.
    """
    with at("the card"):
        if (
            not isinstance(card, Mapping)
            or "basepoints" not in card
            or not isinstance(bins, Mapping)
        ):
            raise UnsupportedError("pass what scorecard returns, and then what woebin returns")
        fitted = list(getattr(estimator, "feature_names_in_", ()))
        weights = (
            {
                name.removesuffix("_woe"): w
                for name, w in zip(fitted, estimator.coef_[0], strict=False)
            }
            if fitted and kind(estimator) == "sklearn.LogisticRegression"
            else {}
        )
        names = [name for name in card if name != "basepoints"]
        if set(names) != {name for name, w in weights.items() if w} or set(names) - bins.keys():
            raise UnsupportedError(
                "its variables are not those of the bins and the estimator; pass the "
                "LogisticRegression that was fitted on the data frame from woebin_ply"
            )
    trace = PipelineTrace(names, None if data is None else Table(data))

    def translate(_: list[PipelineColumn]) -> tuple[Linear, Linear]:
        evidence = [trace.linear(_column(trace, name, bins[name], "woe")) for name in names]
        points = [trace.linear(_column(trace, name, card[name], "points")) for name in names]
        return (
            fold(evidence, [weights[name] for name in names], estimator.intercept_[0]),
            fold(points, [1.0] * len(names), card["basepoints"]["points"].iloc[0]),
        )

    logit, total = trace.follow(translate)
    model = assemble(trace, Outcome(tuple(estimator.classes_.tolist()), (logit,)))

    def ask(columns: Columns) -> Answers:
        import pandas

        evidence = pandas.DataFrame({f"{n}_woe": _applied(n, columns, bins, "woe") for n in names})
        answer = estimator.predict_proba(evidence.reindex(columns=fitted, fill_value=0.0))
        return two_classes(answer[:, 1]), None

    def ask_points(columns: Columns) -> Any:
        base = card["basepoints"]["points"].iloc[0]
        return base + sum(_applied(name, columns, card, "points") for name in names)

    return with_own_points(check(model, trace, Original(ask)), trace, total, ask_points)


def _column(trace: PipelineTrace, name: str, table: Any, field: str) -> Cases:
    """A bin is written as parts joined by `%,%`: intervals, levels, special values or `missing`."""
    pairs = zip(table["bin"], table[field], strict=True)
    parts = {part: float(value) for text, value in pairs for part in str(text).split("%,%")}
    blank = {math.nan: parts.pop("missing", math.nan)}
    intervals = {m.groups(): v for part, v in parts.items() if (m := _INTERVAL.fullmatch(part))}
    if not intervals or trace.some_text(name):
        return trace.encode(
            Raw(name), parts, lookup(parts | blank | {"": blank[math.nan]}, math.nan)
        )
    try:
        spans = [(float(low), float(high), v) for (low, high), v in intervals.items()]
        special = {float(part): v for part, v in parts.items() if not _INTERVAL.fullmatch(part)}
    except ValueError as error:
        raise UnsupportedError(
            f"The bins of {name!r} mix intervals and text ({error}); if it is a category, pass "
            "`data`, and otherwise correct them."
        ) from None

    def value(x: float) -> float:
        if is_blank(x) or x in special:
            return special.get(x, blank[math.nan])
        return next((v for low, high, v in spans if low <= x < high), math.nan)

    edges = [end for low, high, _ in spans for end in (low, high)]
    return trace.cut(Raw(name), [*edges, *special, *map(above, special)]).mapped(value)


def _applied(name: str, columns: Columns, tables: Any, field: str) -> Any:
    """scorecardpy's own look-up. Its public callers would start a process for each core."""
    import pandas
    from scorecardpy.woebin import woepoints_ply1

    frame = pandas.DataFrame({name: columns[name]}).replace("", math.nan)
    # It finds a special value such as -999 only in a column of integers.
    whole = frame[name] % 1 == 0 if frame[name].dtype == float else np.zeros(len(frame), bool)
    found = np.empty(len(frame))
    with warnings.catch_warnings(action="ignore"):
        for rows, part in ((whole, frame[whole].astype("int64")), (~whole, frame[~whole])):
            if len(part):
                # On pandas 3 it raises if every number is missing, so one more is added.
                extra = part.iloc[:1].fillna(0.5 if part[name].dtype == float else "missing")
                padded = pandas.concat([part, extra], ignore_index=True)
                found[rows] = woepoints_ply1(padded, tables[name], name, field).iloc[:-1, 0]
    return found
