"""What each input adds to the logits, for the models that integers can compute."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from logit2code.errors import Error, UnsupportedError
from logit2code.model.core import Model
from logit2code.model.evaluate import Evaluator
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.naming import condition_text, feature_text, number_text
from logit2code.model.terms import (
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Value,
    above,
    raw_input,
    special_codes,
)

MARGIN = 0.25  # of the training range, on each side


@dataclass(frozen=True)
class FixedRequest:
    max_error: float
    ranges: Mapping[str, Sequence[float]]
    whole_is_stated: bool
    clamps: bool
    loadable: bool
    # Of an earlier export: each input's type, scale and ends, and the arithmetic.
    kept_fields: Mapping[str, Sequence[Any]]
    kept_arithmetic: Mapping[str, int]


@dataclass(frozen=True)
class InputEffect:
    """What one numeric input adds to each logit: a line, a step function, or its missing value."""

    spec: Input
    low: float
    high: float
    whole: bool
    needed: tuple[float, float]  # the range without its margins
    slopes: Floats
    at_zero: list[Fraction]
    edges: list[float]
    steps: Floats  # bins x logits
    if_missing: Floats


def number_effects(model: Model, request: FixedRequest) -> list[InputEffect]:
    _refuse_the_rest(model)
    terms = _terms_by_input(model)
    numbers = [spec for spec in model.inputs if not spec.is_category]
    if unsettled := [spec.name for spec in numbers if _may_be_whole(spec, request)]:
        raise Error(
            f"Fixed point must know whether {unsettled[0]!r} holds only whole numbers, and a range "
            "does not say. Name every such input in `whole` (--whole NAMES), or for none pass "
            "whole=[] (--whole=)."
        )
    codes = special_codes(model.logits)
    return [
        _effect(model, spec, terms[spec.name], codes.get(spec.name, ()), request)
        for spec in numbers
    ]


def _may_be_whole(spec: Input, request: FixedRequest) -> bool:
    """Without data, ends written as integers leave it open. A decimal point allows fractions."""
    ends = request.ranges.get(spec.name, [0.0])
    is_open = not spec.whole and spec.low is None and all(isinstance(end, int) for end in ends)
    return not request.whole_is_stated and (spec.whole is None or is_open)


def level_tables(model: Model) -> dict[str, Floats]:
    """For each category, `Input.codes` x logits."""
    tables = {}
    for spec in model.inputs:
        if spec.is_category:
            found = [logit.groups.levels.get(spec.name, {}) for logit in model.logits]
            tables[spec.name] = np.array([[t.get(slot, 0.0) for t in found] for slot in spec.codes])
    return tables


def _input_of(feature: Feature) -> str | None:
    if isinstance(feature, Piece):
        return None if feature.power else raw_input(feature.bins.argument.feature)
    if isinstance(feature, Fill):
        raw = feature.argument.feature
        return raw.name if isinstance(raw, Value) else None
    return feature.name if isinstance(feature, Level) else raw_input(feature)


def _refuse_the_rest(model: Model) -> None:
    def refuse(what: str) -> UnsupportedError:
        return UnsupportedError(f'Fixed point cannot compute {what}; use precision "float".')

    if model.link in ("identity", "ovr"):
        raise refuse("a calibration" if model.link == "identity" else "one-vs-rest probabilities")
    for feature in (feature for logit in model.logits for feature in logit.weights):
        if _input_of(feature) is None:
            raise refuse(f"the term {feature_text(feature)}")
    for condition in model.all_conditions:
        if not condition.barred:
            raise refuse(f"the condition {condition_text(condition)}")


def _terms_by_input(model: Model) -> dict[str, list[list[Feature]]]:
    terms: dict[str, list[list[Feature]]] = {n: [[] for _ in model.logits] for n in model.by_name}
    for index, logit in enumerate(model.logits):
        for feature in logit.weights:
            terms[str(_input_of(feature))][index].append(feature)
    return terms


def _edges(feature: Feature) -> Sequence[float]:
    if isinstance(feature, Fill):
        return [*feature.codes, *map(above, feature.codes)]
    return feature.bins.edges if isinstance(feature, Piece) else ()


def _effect(
    model: Model,
    spec: Input,
    terms: list[list[Feature]],
    codes: Iterable[float],
    request: FixedRequest,
) -> InputEffect:
    (low, high), margin = _range(spec, request.ranges.get(spec.name))
    barred = [each[1] for c in model.conditions if (each := c.barred) and each[0] == spec.name]
    ends = _widened(spec, low, high, margin, barred)
    for code in sorted({*barred, *codes}) if request.clamps else ():
        if not ends[0] <= code <= ends[1]:
            raise UnsupportedError(
                f"Clamping would score the code {number_text(code)} in {spec.name!r} as an "
                "ordinary value; leave clamping off, or give a range that holds the code if the "
                "model scores it."
            )
    edges = sorted({edge for features in terms for f in features for edge in _edges(f)})
    points = np.array([math.nextafter(edges[0], -math.inf) if edges else 0.0, *edges, math.nan])
    evaluate = Evaluator(model.by_name, {spec.name: points}, len(points))
    slopes, at_zero, steps, if_missing = [], [], [], []
    for logit, features in zip(model.logits, terms, strict=True):
        straight: dict[Feature, float] = {
            f: logit.weights[f] for f in features if not isinstance(f, Piece)
        }
        centres = {f: logit.centres[f] for f in straight if f in logit.centres}
        stepped = Linear(0.0, {f: logit.weights[f] for f in features if isinstance(f, Piece)})
        slopes.append(sum(straight.values()))
        at_zero.append(
            -sum((Fraction(straight[f]) * Fraction(c) for f, c in centres.items()), Fraction())
        )
        # At a special code, a step takes the line to where the code's replacement would be.
        detours = sum(
            weight * (f.value - points[:-1]) * np.isin(points[:-1], f.codes)
            for f, weight in straight.items()
            if isinstance(f, Fill)
        )
        steps.append(evaluate(stepped)[:-1] + detours)
        if_missing.append(evaluate(stepped)[-1] + evaluate(Linear(0.0, straight, centres))[-1])
    return InputEffect(
        spec,
        *ends,
        bool(spec.whole),
        (low, high),
        np.array(slopes, float),
        at_zero,
        edges,
        np.array(steps).T,
        np.array(if_missing) if spec.missing_ok else np.zeros(len(slopes)),
    )


def _range(spec: Input, given: Sequence[float] | None) -> tuple[Sequence[float], float]:
    """The ends, and the margin to add at each."""
    if given is not None:
        return given, 0.0
    if spec.low is None or spec.high is None:
        raise UnsupportedError(
            f"Fixed point needs the range of {spec.name!r}, which the model does not record; give "
            "it with `ranges`."
        )
    margin = 0.0 if spec.is_flag else MARGIN * (spec.high - spec.low)
    return (spec.low, spec.high), margin


def _widened(
    spec: Input, low: float, high: float, margin: float, barred: Sequence[float]
) -> tuple[float, float]:
    """The range with its margins. A value that has no score must stay outside it."""
    for value in barred:
        if low <= value <= high:
            raise UnsupportedError(
                f"The range of {spec.name!r} holds {number_text(value)}, which has no score; give "
                "a range without it, or use floating point."
            )
    reach = math.ceil(margin) if spec.whole else margin
    below = all(not low - reach <= value < low for value in barred)
    beyond = all(not high < value <= high + reach for value in barred)
    return low - margin * below, high + margin * beyond
