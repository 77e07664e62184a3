"""From a model to integers, with a bound on the error that holds for every input in range."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from logit2code.errors import Error, UnsupportedError
from logit2code.model.core import Model
from logit2code.model.evaluate import Evaluator
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.naming import feature_text, linear_text
from logit2code.model.terms import Feature, Fill, Level, Linear, Piece, Value
from logit2code.targets.c.integer import ONE, Curve, FixedModel, FixedNumber
from logit2code.targets.printer import narrow_edge

MARGIN = 0.25  # of the training range, on each side
_FIELD_BITS = (14, 16, 20, 24, 30)  # steps across the range of an input that is not whole
_ARITHMETIC = ((32, False), (32, True), (64, False))  # bits; whether each term has its own shift
_CURVE_STEP_BITS = (3, 4, 5, 6, 7, 8)
_LONGEST_SHIFT = 20

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class _Shape:
    """What one numeric input adds to each logit: a line, a step function, or its missing value."""

    spec: Input
    low: float
    high: float
    whole: bool
    slopes: Floats
    at_zero: list[Fraction]
    edges: list[float]
    steps: Floats  # bins x logits
    if_missing: Floats


def quantise(model: Model, max_error: float, ranges: Ranges) -> FixedModel:
    """The cheapest arithmetic whose bound is at most `max_error`."""
    if not 0 < max_error < 1:
        raise Error(f"max_error is {max_error}; give a probability, such as 0.001.")
    _refuse_the_rest(model)
    if unknown := [n for n in ranges if n not in model.by_name or model.by_name[n].is_category]:
        raise Error(f"`ranges` names {unknown[0]!r}, which is not a numeric input; check its name.")
    terms = _terms_by_input(model)
    numbers = [spec for spec in model.inputs if not spec.is_category]
    shapes = [_shape(model, spec, terms[spec.name], ranges) for spec in numbers]
    best = math.inf
    for candidate in _candidates(model, shapes, max_error):
        if candidate.error <= max_error:
            return candidate
        best = min(best, candidate.error)
    raise UnsupportedError(
        f"Fixed point cannot do better than an error of {best:.1e} here; raise max_error, narrow "
        "the ranges or use floating point."
    )


def _raw_input(feature: Feature | None) -> str | None:
    raw = feature.argument.feature if isinstance(feature, Fill) else feature
    return raw.name if isinstance(raw, Value) else None


def _input_of(feature: Feature) -> str | None:
    if isinstance(feature, Piece):
        return None if feature.power else _raw_input(feature.bins.argument.feature)
    return feature.name if isinstance(feature, Level) else _raw_input(feature)


def _refuse_the_rest(model: Model) -> None:
    def refuse(what: str) -> UnsupportedError:
        return UnsupportedError(f'Fixed point cannot compute {what}; use precision "float".')

    if model.link in ("identity", "ovr"):
        raise refuse("a calibration" if model.link == "identity" else "one-vs-rest probabilities")
    for feature in (feature for logit in model.logits for feature in logit.weights):
        if _input_of(feature) is None:
            raise refuse(f"the term {feature_text(feature)}")
    for condition in model.all_conditions:
        raise refuse(f"the condition {linear_text(condition.argument)} {condition.relation} 0")


def _terms_by_input(model: Model) -> dict[str, list[list[Feature]]]:
    terms: dict[str, list[list[Feature]]] = {n: [[] for _ in model.logits] for n in model.by_name}
    for index, logit in enumerate(model.logits):
        for feature in logit.weights:
            terms[str(_input_of(feature))][index].append(feature)
    return terms


def _shape(model: Model, spec: Input, terms: list[list[Feature]], ranges: Ranges) -> _Shape:
    low, high, whole = _range(spec, ranges.get(spec.name))
    edges = sorted({e for fs in terms for f in fs if isinstance(f, Piece) for e in f.bins.edges})
    points = np.array([math.nextafter(edges[0], -math.inf) if edges else 0.0, *edges, math.nan])
    evaluate = Evaluator(model.by_name, {spec.name: points}, len(points))
    slopes, at_zero, steps, if_missing = [], [], [], []
    for logit, features in zip(model.logits, terms, strict=True):
        straight = {f: logit.weights[f] for f in features if not isinstance(f, Piece)}
        centres = {f: logit.centres[f] for f in straight if f in logit.centres}
        stepped = Linear(0.0, {f: logit.weights[f] for f in features if isinstance(f, Piece)})
        slopes.append(sum(straight.values()))
        at_zero.append(
            -sum((Fraction(straight[f]) * Fraction(c) for f, c in centres.items()), Fraction())
        )
        steps.append(evaluate(stepped)[:-1])
        if_missing.append(evaluate(stepped)[-1] + evaluate(Linear(0.0, straight, centres))[-1])
    return _Shape(
        spec,
        low,
        high,
        whole,
        np.array(slopes, float),
        at_zero,
        edges,
        np.array(steps).T,
        np.array(if_missing),
    )


def _range(spec: Input, given: tuple[float, float] | None) -> tuple[float, float, bool]:
    if given is not None:
        low, high = given
        if not -math.inf < low <= high < math.inf:
            raise Error(f"The range of {spec.name!r} is {given}; give two numbers, low then high.")
        untrained = spec.low is None and all(isinstance(end, int) for end in given)
        return low, high, spec.whole or untrained
    if spec.low is None or spec.high is None:
        raise UnsupportedError(
            f"Fixed point needs the range of {spec.name!r}, which the model does not record; give "
            "it with `ranges`."
        )
    margin = 0.0 if spec.is_flag else MARGIN * (spec.high - spec.low)
    return spec.low - margin, spec.high + margin, spec.whole


def _candidates(model: Model, shapes: list[_Shape], max_error: float) -> Iterator[FixedModel]:
    field_bits = _FIELD_BITS if not all(shape.whole for shape in shapes) else _FIELD_BITS[:1]
    for (bits, shifted), steps in product(_ARITHMETIC, field_bits):
        curves = (_curve(model, bits, step_bits) for step_bits in _CURVE_STEP_BITS)
        for curve in curves:
            if curve.error <= max_error * 0.4:
                break
        if found := _attempt(model, shapes, bits, shifted, steps, curve):
            yield found


def _curve(model: Model, bits: int, step_bits: int) -> Curve:
    """Two classes: sigmoid(-d) for a logit d from zero. More: exp(-d) for one d below the top."""
    unit_bits = 15 if bits == 32 or model.is_binary else 30
    unit, step = 2**unit_bits, 2.0**-step_bits
    distances = np.arange(math.ceil(math.log(2 * unit) / step) + 1) * step
    exact = 1 / (1 + np.exp(distances)) if model.is_binary else np.exp(-distances)
    # An entry, the interpolation and its fraction are each rounded; a chord leaves the curve by
    # step**2 / 8 of its second derivative.
    rounding = 1 / unit + step / 2**15
    if model.is_binary:
        error = rounding + step**2 / 8 * 0.0963
    else:
        error = len(model.logits) * rounding + step**2 / 8 * math.exp(step) / 4 + 0.5 / ONE
    return Curve(np.rint(exact * unit).astype(np.int64).tolist(), unit_bits, step_bits, error)


def _scale(shape: _Shape, field_bits: int) -> float:
    if shape.whole:
        return 1.0
    size = max(abs(shape.low), abs(shape.high), 1e-200)
    if shape.edges and not shape.slopes.any():
        # Decimal and as fine as 32 bits allow, so that an edge is a whole number of steps.
        return 10.0 ** math.floor(math.log10(2e9 / size))
    scale = 2.0 ** math.floor(field_bits - math.log2(max(shape.high - shape.low, size * 1e-9)))
    scale = 2.0 ** math.floor(math.log2(2e9 / size)) if shape.edges else scale
    fitting = 2.0 ** math.floor(math.log2(32_000 / size))
    return fitting if field_bits <= 16 and scale / 4 <= fitting < scale else scale


def _attempt(
    model: Model, shapes: list[_Shape], bits: int, shifted: bool, field_bits: int, curve: Curve
) -> FixedModel | None:
    scales = [_scale(shape, field_bits) for shape in shapes]
    ends = [
        (math.floor(s.low * k), math.ceil(s.high * k)) for s, k in zip(shapes, scales, strict=True)
    ]
    if any(max(-low, high) >= 2**53 or high - low >= 2 ** (bits - 1) for low, high in ends):
        return None
    # Measure each term from the middle of its range; the sum of those middles is the constant.
    constants = [Fraction(logit.constant) for logit in model.logits]
    reach = np.zeros(len(constants))
    middles = []
    for shape, scale, (low, high) in zip(shapes, scales, ends, strict=True):
        middle = Fraction(low + high, 2) / Fraction(scale)
        values = [
            z + Fraction(w) * middle for z, w in zip(shape.at_zero, shape.slopes, strict=True)
        ]
        constants = [c + value for c, value in zip(constants, values, strict=True)]
        middles.append(np.array(values, float))
        present = np.abs(shape.slopes) * (high - low) / scale / 2 + np.abs(shape.steps).max(axis=0)
        absent = np.abs(shape.if_missing - middles[-1]) if shape.spec.missing_ok else 0.0
        reach += np.maximum(present, absent)
    tables = {
        spec.name: np.array(
            [
                [z.groups.levels.get(spec.name, {}).get(slot, 0.0) for z in model.logits]
                for slot in spec.codes
            ]
        )
        for spec in model.inputs
        if spec.is_category
    }
    reach += sum(np.abs(table).max(axis=0) for table in tables.values())
    # The sum may wrap on the way, as it is unsigned; only the result must fit. The 1 allows for
    # rounding, and keeps the threshold inside too.
    largest = (reach + np.abs(np.array(constants, float))).max() + abs(model.cutoff) + 1
    fraction_bits = min(math.floor(bits - 1 - math.log2(largest)), 52)
    if fraction_bits <= curve.step_bits:
        return None
    unit = 2.0**fraction_bits
    starts = [constant * Fraction(unit) for constant in constants]
    # The constant, the threshold and each table entry are rounded by half a unit.
    errors = np.full(len(starts), (2 + len(tables)) / 2 / unit)
    numbers = []
    for shape, scale, (low, high), middle in zip(shapes, scales, ends, middles, strict=True):
        span = high - low
        per_step = shape.slopes / scale * unit
        room = [
            math.floor(math.log2((2**31 - 2**16) / max((abs(w) + 0.5) * span, 1))) for w in per_step
        ]
        shifts = [max(min(r, _LONGEST_SHIFT), 0) if shifted else 0 for r in room]
        weights = [round(w * 2**s) if span else 0 for w, s in zip(per_step, shifts, strict=True)]
        if shifted and any(abs(weight) * span >= 2**31 for weight in weights):
            return None
        # What the integer term is worth at the middle of the range, its bias included.
        offsets = [
            Fraction(weight * span, 2 ** (shift + 1)) + (2 ** (31 - shift) if shifted else 0)
            for weight, shift in zip(weights, shifts, strict=True)
        ]
        starts = [start - offset for start, offset in zip(starts, offsets, strict=True)]
        actual = np.array(
            [weight / 2**shift for weight, shift in zip(weights, shifts, strict=True)]
        )
        errors += (np.abs(actual - per_step) * span / 2 + 1.5) / unit
        errors += 0.0 if shape.whole else np.abs(shape.slopes) / scale / 2
        if_missing = None
        if shape.spec.missing_ok:
            distances = (shape.if_missing - middle) * unit
            if_missing = [round(Fraction(d) + o) for d, o in zip(distances, offsets, strict=True)]
        numbers.append(
            FixedNumber(
                shape.spec, scale, shape.whole, low, high, weights, shifts, if_missing,
                [min(max(_first_step(edge, scale, shape.whole), low), high + 1) for edge in shape.edges],
                _rounded(shape.steps, unit) if shape.steps.any() else [],
            )
        )  # fmt: skip
    slope = 0.25 if model.is_binary else 0.5
    return FixedModel(
        bits,
        shifted,
        fraction_bits,
        [round(start) + 2 ** (bits - 1) for start in starts],
        round(model.cutoff * unit) + 2 ** (bits - 1),
        model.positive_on_tie,
        numbers,
        {name: _rounded(table, unit) for name, table in tables.items()},
        curve,
        float(errors.max()) * slope + curve.error,
    )


def _first_step(edge: float, scale: float, whole: bool) -> int:
    """The lowest field value that lies in the bin above the edge."""
    if whole:
        return math.ceil(edge)
    limit, inclusive = narrow_edge(
        edge, lambda value: float(f"{round(value * scale) / scale:.15g}")
    )
    return round(limit * scale) + inclusive


def _rounded(table: Floats, unit: float) -> list[list[int]]:
    return [[round(value) for value in row] for row in (table * unit).tolist()]
