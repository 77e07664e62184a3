"""From a model to integers, with a bound on the error that holds for every input in range."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.model.core import Model
from logit2code.model.evaluate import values_at
from logit2code.model.links import Floats
from logit2code.targets.c.fixed_point.input_effects import (
    FixedRequest,
    InputEffect,
    level_tables,
    number_effects,
)
from logit2code.targets.c.fixed_point.reference import (
    ONE,
    Curve,
    FixedCard,
    FixedModel,
    FixedNumber,
)
from logit2code.targets.printer import narrow_edge


@dataclass(frozen=True)
class _Arithmetic:
    bits: int
    fine: bool  # each weight has a fraction too, which takes a second multiplication
    largest_weight: float


# Cheapest first. A weight of 16 bits halves the work of an 8-bit chip.
_NARROW = (
    _Arithmetic(32, False, 2**15 - 1),
    _Arithmetic(32, False, 2**31 - 1),
    _Arithmetic(32, True, 2**15 - 1),
    _Arithmetic(32, True, 2**31 - 1),
)
_WIDE = _Arithmetic(64, False, 2**62)
# Steps across the range of an input that is not whole. The scale is a power of two, but for
# _FILL_INT16, where it is as large as an int16_t allows.
_FILL_INT16 = 0
_COARSE = (2**14, _FILL_INT16, 2**16 - 3)
_FINE = (2**20, 2**24, 2**30)
_CURVE_STEP_BITS = (3, 4, 5, 6, 7, 8)
_CURVE_SHARE = 0.4  # of max_error
# Later weights for the same code may be twice as large, and their inputs' rounding with them.
_SPARE_BITS = 1


def quantise(model: Model, request: FixedRequest) -> FixedModel:
    """The cheapest arithmetic whose bound is at most `max_error`."""
    if model.link == "softmax":
        first, *rest = model.logits
        model = replace(model, logits=(first, *(logit - first for logit in rest)))
    effects, tables = number_effects(model, request), level_tables(model)
    fields_for = cache(lambda grid, keep: [_Field.of(s, grid, request, keep) for s in effects])
    spare = 2**_SPARE_BITS if request.loadable else 1
    for max_error in dict.fromkeys([request.max_error / spare, request.max_error]):
        best = math.inf
        for arithmetic, grid, keep in _choices(effects, request):
            kept = request.kept_arithmetic if keep else {}
            if arithmetic.bits < kept.get("sum", 0):
                continue
            target = replace(request, kept_arithmetic=kept)
            target = target if keep else replace(target, max_error=max_error)
            if found := _attempt(model, fields_for(grid, keep), tables, arithmetic, target):
                if found.error <= target.max_error:
                    return replace(
                        found, costs=_costs(found, best * request.max_error / target.max_error)
                    )
                best = min(best, found.error)
    cause = f"do better than an error of {best:.1e}" if best < 1 else "hold these inputs"
    raise UnsupportedError(
        f"Fixed point cannot {cause}; raise max_error, narrow the ranges or use floating point."
    )


def _choices(
    effects: Sequence[InputEffect], request: FixedRequest
) -> Iterator[tuple[_Arithmetic, int, bool]]:
    """An arithmetic, a grid for the inputs, and whether earlier scales replace that grid."""
    narrow = _NARROW[-1:] if request.loadable else _NARROW
    is_whole = all(effect.whole for effect in effects)
    coarse, fine = (_COARSE[:1], ()) if is_whole else (_COARSE, _FINE)
    for keep in (True, False) if request.kept_fields else (False,):
        for arithmetics, grids in ((narrow, coarse), (narrow, fine), ((_WIDE,), coarse + fine)):
            yield from ((arithmetic, grid, keep) for arithmetic in arithmetics for grid in grids)


def _costs(fixed: FixedModel, cheaper_error: float) -> tuple[str, ...]:
    """What the user should know of a width that the bound has forced."""
    if fixed.bits == 64:
        cost = "needs 64-bit sums here, which are slower than float on AVR."
    elif fixed.fine_bits not in (0, 16):
        cost = "needs inputs of more than 16 bits here, which are as slow as float on AVR."
    elif fixed.field_bits > 16 and cheaper_error < math.inf:
        cost = "needs 32-bit fields here, which take a third longer on AVR."
    else:
        return ()
    remedy = f"max_error={cheaper_error * 1.06:.2g} or " if cheaper_error < 0.5 else ""
    return (f"{cost} With {remedy}narrower ranges, less may do.",)


@cache
def _curve(logits: int, bits: int, step_bits: int) -> Curve:
    """Two classes: sigmoid(-d) for a logit d from zero. More: exp(-d) for one d below the top."""
    unit_bits = 15 if bits == 32 or logits == 1 else 30
    unit, step = 2**unit_bits, 2.0**-step_bits
    distances = np.arange(math.ceil(math.log(2 * unit) / step) + 1) * step
    exact = 1 / (1 + np.exp(distances)) if logits == 1 else np.exp(-distances)
    # An entry, the interpolation and its fraction are each rounded; a chord leaves the curve by
    # step**2 / 8 of its second derivative.
    rounding = 1 / unit + step / 2**15
    if logits == 1:
        error = rounding + step**2 / 8 * 0.0963
    else:
        error = logits * rounding + step**2 / 8 * math.exp(step) / 4 + 0.75 / ONE
    return Curve(np.rint(exact * unit).astype(np.int64).tolist(), unit_bits, step_bits, error)


def _best_curve(logits: int, bits: int, logit_error: float, request: FixedRequest) -> Curve:
    """The shortest table that takes only its share of the error, or the next if that is needed."""
    if kept := request.kept_arithmetic:
        return _curve(logits, bits, kept["curve"])
    curves = [_curve(logits, bits, step_bits) for step_bits in _CURVE_STEP_BITS]
    within = [c for c in curves if c.error <= request.max_error * _CURVE_SHARE][:2] or curves
    return next((c for c in within if c.error + logit_error <= request.max_error), within[-1])


def _scale(effect: InputEffect, steps: int) -> float:
    if effect.whole:
        return 1.0
    size = max(abs(effect.low), abs(effect.high), 1e-200)
    if effect.edges and not effect.slopes.any():
        # Decimal and as fine as 32 bits allow, so that an edge is a whole number of steps.
        return 10.0 ** math.floor(math.log10(2e9 / size))
    if effect.edges:
        return 2.0 ** math.floor(math.log2(2e9 / size))
    width = max(effect.high - effect.low, size * 1e-9)
    scale = 2.0 ** math.floor(math.log2((steps or 2**16) / width))
    fitting = 2.0 ** math.floor(math.log2(32_000 / size))
    if steps == _FILL_INT16 and scale / 4 <= fitting:
        return math.floor(32_700 / size / fitting * 32) * fitting / 32
    return fitting if steps == _COARSE[0] and scale / 4 <= fitting < scale else scale


# A type's lowest values mean missing and infinite, and its highest is always out of range.
_FIELD_LIMITS = {f"int{bits}_t": 2 ** (bits - 1) - 2 for bits in (16, 32, 64)}


@dataclass(frozen=True)
class _Field:
    """A numeric input as an integer. Its term is measured from the middle of its range."""

    effect: InputEffect
    scale: float
    low: int
    high: int
    at_middle: list[Fraction]

    @staticmethod
    def of(effect: InputEffect, grid: int, request: FixedRequest, keep: bool) -> "_Field":
        name = effect.spec.name
        ctype, scale, ends = request.kept_fields.get(name, [None] * 3) if keep else [None] * 3
        if ctype is not None and scale is None and not effect.whole:
            ctype = None  # It was whole, and no longer is.
        # An edge must lie between two steps, which only a scale chosen for edges ensures.
        if ctype is None or (effect.edges and (scale or 1) < _scale(effect, grid) / 100):
            ctype, scale, ends = None, None if effect.whole else _scale(effect, grid), None
        effect, scale = replace(effect, whole=scale is None), scale or 1.0
        low, high = math.floor(effect.low * scale), math.ceil(effect.high * scale)
        if ctype in _FIELD_LIMITS and name not in request.ranges:
            # The earlier range, or failing that its type, serves while it holds the training range.
            limit = _FIELD_LIMITS[ctype]
            for least, most in filter(None, [ends, (max(low, -limit), min(high, limit))]):
                if least <= effect.needed[0] * scale and effect.needed[1] * scale <= most:
                    low, high = least, most
                    break
        middle = Fraction(low + high, 2) / Fraction(scale)
        pairs = zip(effect.at_zero, effect.slopes, strict=True)
        return _Field(effect, scale, low, high, [z + Fraction(w) * middle for z, w in pairs])

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def size(self) -> int:
        return max(-self.low, self.high)

    @property
    def real_type(self) -> str:
        """A float will do if it is finer than the field, and holds the scale exactly."""
        is_exact = 1e-30 < self.scale < 1e30 and float(np.float32(self.scale)) == self.scale
        fits = is_exact and self.size < 2**22 and not self.effect.edges
        return "float" if fits and not self.effect.whole else "double"

    @property
    def slopes(self) -> Floats:
        return self.effect.slopes / self.scale

    @property
    def if_missing(self) -> Floats:
        distance: Floats = self.effect.if_missing - np.array(self.at_middle, float)
        return distance

    @property
    def reach(self) -> Floats:
        """How far it can move each logit from its value at the middle."""
        present = np.abs(self.slopes) * self.span / 2 + np.abs(self.effect.steps).max(axis=0)
        absent = np.abs(self.if_missing) * self.effect.spec.missing_ok
        reach: Floats = np.maximum(present, absent)
        return reach


def _attempt(
    model: Model,
    fields: Sequence[_Field],
    tables: Mapping[str, Floats],
    arithmetic: _Arithmetic,
    request: FixedRequest,
) -> FixedModel | None:
    zero = 2 ** (arithmetic.bits - 1)
    kept = request.kept_arithmetic
    # The product of an input's steps and a weight's fraction must fit in 32 bits.
    longest = max((field.span for field in fields if field.slopes.any()), default=0)
    fine_bits = min(32 - longest.bit_length(), 16) if arithmetic.fine else 0
    if fine_bits < arithmetic.fine or any(f.size >= 2**53 or f.span >= zero for f in fields):
        return None
    constants = [
        Fraction(logit.constant) + sum(field.at_middle[index] for field in fields)
        for index, logit in enumerate(model.logits)
    ]
    reach = np.abs(np.array(constants, float)) + sum(field.reach for field in fields)
    reach += sum(np.abs(table).max(axis=0) for table in tables.values())
    # The sum may wrap on the way, as it is unsigned; only the result must fit. The 1 allows for
    # rounding, and the threshold must fit too.
    steepest = max((np.abs(field.slopes).max() for field in fields if field.span), default=0.0)
    room = min(
        zero / (reach.max() + abs(model.cutoff) + 1),
        (arithmetic.largest_weight - 1) / (steepest or 1e-99),
    )
    fraction_bits = min(math.floor(math.log2(room)), 52)
    if kept and kept["sum"] == arithmetic.bits and kept["fraction"] <= fraction_bits:
        fraction_bits = kept["fraction"]
    elif request.loadable:
        fraction_bits, request = fraction_bits - _SPARE_BITS, replace(request, kept_arithmetic={})
    if fraction_bits <= _CURVE_STEP_BITS[-1]:
        return None
    unit = 2.0**fraction_bits
    starts = [constant * Fraction(unit) for constant in constants]
    # The constant, the threshold and each category's entry are rounded by half a unit.
    errors = np.full(len(starts), (2 + len(tables)) / 2 / unit)
    numbers = []
    for field in fields:
        number, offsets, error = _number(field, fine_bits, unit, request.loadable)
        numbers.append(number)
        starts = [start - offset for start, offset in zip(starts, offsets, strict=True)]
        errors += error
    # A probability moves by at most a quarter of the difference between two errors in logits. Of
    # several logits, the first plays no part.
    logit_error = float(np.sort(errors[not model.is_binary :])[-2:].sum()) / 4
    curve = _best_curve(len(starts), arithmetic.bits, logit_error, request)
    # Fields stay as wide as they were, since firmware may store them.
    size = max((field.size for field in fields), default=0)
    earlier = (_FIELD_LIMITS.get(field[0], 0) for field in request.kept_fields.values())
    # A setter takes the type's lowest value as missing, so no range may hold it unscaled either.
    unscaled = (min(math.ceil(-field.low / field.scale), 2**62) for field in fields)
    size = max([size, *earlier, *unscaled])
    return FixedModel(
        bits=arithmetic.bits,
        fine_bits=fine_bits,
        field_bits=next(bits for bits in (16, 32, 64) if size <= _FIELD_LIMITS[f"int{bits}_t"]),
        clamps=request.clamps,
        fraction_bits=fraction_bits,
        starts=[round(start) + zero for start in starts],
        cutoff=round(model.cutoff * unit) + zero,
        positive_on_tie=model.positive_on_tie,
        numbers=numbers,
        tables={name: _rounded(table, unit) for name, table in tables.items()},
        curve=curve,
        error=logit_error + curve.error,
        card=_card(model, [field.effect for field in fields]),
    )


def _card(model: Model, effects: Sequence[InputEffect]) -> FixedCard | None:
    """With unrounded points, the cut-off is a threshold on the logit, and needs no card."""
    card = model.card
    if card is None or card.cutoff is None or not card.is_whole:
        return None
    edges, points = {effect.spec.name: effect.edges for effect in effects}, {}
    for part in card.parts:
        spec = model.by_name[part.name]
        cases: list[float] = list(spec.codes.values())
        if not spec.is_category:
            cases = [-math.inf, *edges[part.name], math.nan]
        if any(found := values_at(part.points, spec, cases)):
            points[part.name] = list(map(round, found))
    base, cutoff = round(card.base), math.ceil(card.cutoff)
    return FixedCard(base, cutoff, card.adverse, points)


def _number(
    field: _Field, fine_bits: int, unit: float, loadable: bool
) -> tuple[FixedNumber, list[Fraction], Floats]:
    """The input's integers, what its term is worth at the middle, and its error in each logit."""
    effect, span, exact = field.effect, field.span, field.slopes * unit
    weights = [round(slope * 2**fine_bits) if span else 0 for slope in exact.tolist()]
    offsets = [Fraction(weight * span, 2 ** (fine_bits + 1)) for weight in weights]
    # Rounded: the weight, the product with its fraction (by up to a unit), a bin's entry, and an
    # input that is not whole, which may have been a float first.
    error = (np.abs(np.array(weights) / 2.0**fine_bits - exact) * span / 2 + 1.5) / unit
    as_float = field.size * 2.0**-23 if field.real_type == "float" else 0.0
    error += 0.0 if effect.whole else np.abs(field.slopes) * (0.5 + as_float)
    distances = zip((field.if_missing * unit).tolist(), offsets, strict=True)
    firsts = (_first_step(edge, field.scale, effect.whole) for edge in effect.edges)
    number = FixedNumber(
        spec=effect.spec,
        scale=field.scale,
        whole=effect.whole,
        low=field.low,
        high=field.high,
        weights=[weight >> fine_bits for weight in weights],
        fine_weights=[weight % 2**fine_bits for weight in weights],
        real_type=field.real_type,
        if_missing=[round(Fraction(d) + o) for d, o in distances]
        if effect.spec.missing_ok
        else None,
        edges=[min(max(first, field.low), field.high + 1) for first in firsts],
        steps=_rounded(effect.steps, unit)
        if effect.steps.any() or (loadable and effect.edges)
        else [],
    )
    return number, offsets, error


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
