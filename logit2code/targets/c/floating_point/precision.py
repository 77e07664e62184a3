"""How to meet the tolerance in float32.

Each remedy costs time on a small chip, so they are tried in order of cost, by running the model in
NumPy's float32: fold every term, centre the large ones, widen the fields that a float cannot hold,
and at last compute in double. A plan must also have a bound, for every input in range, that is
within `max_error`.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import UnsupportedError
from logit2code.model import build, links
from logit2code.model.centring import narrow_centres, settle
from logit2code.model.check_rows import HUGE, Space, check_rows
from logit2code.model.core import Model
from logit2code.model.definition import Definition
from logit2code.model.evaluate import Evaluator
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.scoring import SumEvaluator
from logit2code.model.terms import (
    Apply,
    Feature,
    Linear,
    Piece,
    Product,
    arguments,
    fold,
    raw_input,
    special_codes,
    walk,
)
from logit2code.targets.c.floating_point.bound import ROUNDING, probability_bound
from logit2code.targets.c.floating_point.matrix import with_shared_centres
from logit2code.targets.c.spelling import shortest_float
from logit2code.targets.number_formats import misbinned_inputs

TOLERANCE = 1e-5
POINTS_LIMIT = 1e6  # points saturate too, since the square of a huge input is past any float
# With no ranges, the code refuses a row whose terms add up to more than this size, unless its score
# is saturated. A softmax allows half as much, since the errors of two logits meet in it.
LARGEST_SIZE = 300.0
SATURATED, ERROR_PER_SIZE = 16.0, 1e-6
_ALLOWED = TOLERANCE / 2  # on the trial rows; the rest is for other rows and for the sigmoid
_FOLDING_BUDGETS = (200.0, 30.0, 12.0, 0.0)
_COARSENESS = (1e-5, 1e-6, 2e-7)  # a float's half step, as a share of the input's range
_CAPS = (1e17, 1e11, 1e8, 1e6)
_FAR_FROM_RANGE = 0.25  # as a share of its width
_TRIAL_CELLS = 60_000
# Bounds to accept without a `max_error`. That of a sum of thousands of terms is far above any error
# that is met, and no reason to leave float.
_USUAL_BOUNDS = (1e-3, 0.1)

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Plan:
    model: Definition  # with the centres that `real` needs
    real: str  # the type of the arithmetic
    wide: Mapping[str, str] = field(default_factory=dict)  # input to field type
    # An input inside a product is limited to this size. The score has saturated long before, and
    # beyond it the product would overflow.
    caps: Mapping[str, float] = field(default_factory=dict)
    bound: float | None = None  # on the probability's error; None without every input's range
    is_close_everywhere: bool = True  # or else within the tolerance only on ordinary rows

    @staticmethod
    def in_double(model: Definition) -> "Plan":
        """Its bound is that of the result's rounding to float, and of the double code."""
        logits = with_shared_centres(model.logits)
        return Plan(replace(model, logits=logits), "double", bound=ROUNDING)

    def adapt(self, linear: Linear, budget: float) -> Linear:
        if self.real == "double":
            return linear
        settled = settle(linear, self.model.inputs, budget) if budget < math.inf else linear
        return narrow_centres(settled, lambda centre: float(np.float32(centre)), 1e-7)

    @cached_property
    def unknown_size(self) -> Linear | None:
        """The summed size of the terms whose inputs have no known range, if two could cancel."""
        unknown = without_range(self.model)
        weights: dict[Feature, float] = {}
        for logit in self.model.logits if self.real == "float" else ():
            for feature, weight in logit.groups.single.items():
                if Linear.of(feature).names & unknown:
                    weights[feature] = max(abs(weight), weights.get(feature, 0.0))
        sizes = [build.apply("abs", Linear.of(feature)) for feature in weights]
        return fold(sizes, weights.values()) if len(sizes) > 1 else None

    def field_type(self, name: str) -> str:
        return self.wide.get(name, self.real)

    @cached_property
    def never_zero(self) -> set[str]:
        """The inputs whose int64_t field refuses 0, which is what ARM makes of a NaN."""
        codes = special_codes(self.model.logits)
        return {
            name
            for name, ends in _input_ranges(self.model).items()
            if self.wide.get(name) == "int64_t" and ends and 0 not in codes.get(name, ())
            if max(ends[0], -ends[1]) > _FAR_FROM_RANGE * (ends[1] - ends[0])
        }


def plan_float(model: Model, max_error: float | None, kept_types: Mapping[str, str]) -> Plan:
    """`kept_types` are those of an earlier export's fields."""
    if max_error is not None and max_error < 2 * ROUNDING:
        raise UnsupportedError(f'A float cannot be within {max_error}; use precision "double".')
    ranges = _input_ranges(model)
    unknown = [name for name, ends in ranges.items() if not ends]
    if unknown and max_error is not None:
        raise UnsupportedError(
            f"`max_error` needs the range of {unknown[0]!r}, which the model does not record; "
            "give it with `ranges`."
        )
    space = Space(model)
    if _jumps_on_computed_values(model) or _cancels_unknown_sizes(model) or _has_far_edges(space):
        return Plan.in_double(model)
    with np.errstate(all="ignore"):
        trial = _Trial(model, space)
        wanted, accepted = (max_error, max_error) if max_error else _USUAL_BOUNDS
        chosen = None
        for plan in trial.precise(_candidates(model, space, kept_types)):
            bound = None if unknown else probability_bound(plan.model, ranges, plan.wide)
            if bound is None or bound <= wanted:
                chosen = replace(plan, bound=bound)
                break
            if chosen is None and bound <= accepted:
                chosen = replace(plan, bound=bound)
        saturating = filter(trial.saturates, _with_caps(chosen, space) if chosen else ())
        return next(saturating, None) or Plan.in_double(model)


def refuses_test_rows(model: Model, plan: Plan) -> bool:
    """Whether the code's test of its terms' size would cost such a row its score."""
    if plan.unknown_size is None:
        return False
    rows = check_rows(model)
    logits, sizes = model.logit_values(rows), SumEvaluator(model, [plan.unknown_size])(rows)
    margins, largest = SATURATED + sizes * ERROR_PER_SIZE, LARGEST_SIZE
    if model.link == "softmax":
        unsaturated = (logits.max(axis=1, keepdims=True) - logits < margins).sum(axis=1) > 1
        largest /= 2
    else:
        unsaturated = (np.abs(logits) < margins).any(axis=1)
    return bool(np.any(unsaturated & (sizes[:, 0] >= largest)))


def _input_ranges(model: Definition) -> dict[str, tuple[float, ...]]:
    """The ends of each numeric input, or none."""
    return {
        spec.name: () if spec.low is None or spec.high is None else (spec.low, spec.high)
        for spec in model.inputs
        if not spec.is_category
    }


def _jumps_on_computed_values(model: Model) -> bool:
    """Rounding could carry such a value over an edge, or up a steep piece, on any row."""
    for linear in walk([*model.logits, *(condition.argument for condition in model.conditions)]):
        for bins in linear.groups.pieces:
            if bins.edges and raw_input(bins.argument.feature) is None:
                return True
    return False


def _has_far_edges(space: Space) -> bool:
    """Whether a float would make a bin edge or a special code infinite, or zero."""
    sizes = (abs(edge) for edges in space.edges.values() for edge in edges if edge)
    return any(not 1e-37 < size < 1e38 for size in sizes)


def _cancels_unknown_sizes(model: Model) -> bool:
    """A large intercept, and no range to tell which input it belongs to."""
    is_large = any(abs(logit.constant) > 40 for logit in model.logits)
    return is_large and bool(without_range(model))


def without_range(model: Definition) -> set[str]:
    return {spec.name for spec in model.inputs if not spec.is_category and spec.typical is None}


def _candidates(model: Model, space: Space, kept_types: Mapping[str, str]) -> Iterator[Plan]:
    unresolved = {
        spec.name: _wide_type(spec, space) for spec in misbinned_inputs(model, shortest_float)
    }
    for spec in space.numbers:
        if kept_types.get(spec.name) in ("double", _wide_type(spec, space)):
            unresolved[spec.name] = kept_types[spec.name]
    plan = bare = Plan(model, "float", unresolved)
    for budget in _FOLDING_BUDGETS:
        logits = with_shared_centres([bare.adapt(logit, budget) for logit in model.logits])
        if plan is bare or logits != plan.model.logits:
            plan = Plan(replace(model, logits=logits), "float", unresolved)
            yield plan
    for limit in _COARSENESS:
        wide = dict(unresolved)
        for spec in space.numbers:
            low, _, high = space.ranges[spec.name]
            size = max(abs(low), abs(high))
            exact = spec.whole and size <= 2**24
            if not exact and np.spacing(np.float32(size)) / 2 > limit * (high - low):
                wide[spec.name] = _wide_type(spec, space)
        if wide != plan.wide:
            plan = replace(plan, wide=wide)
            yield plan


def _wide_type(spec: Input, space: Space) -> str:
    return "int64_t" if spec.whole and max(map(abs, space.ranges[spec.name])) < 2**53 else "double"


def _with_caps(plan: Plan, space: Space) -> Iterator[Plan]:
    yield plan
    multiplied = {
        name
        for linear in walk(plan.model.logits)
        for feature in linear.weights
        if isinstance(feature, Product)
        or (isinstance(feature, Apply) and _is_steep(feature))
        or (isinstance(feature, Piece) and feature.power)
        for part in arguments(feature)
        for name in part.names & space.ranges.keys()
    }
    largest = max((abs(end) for name in multiplied for end in space.ranges[name]), default=math.inf)
    if not multiplied & plan.wide.keys():
        for cap in _CAPS:
            if cap > 100 * largest:
                yield replace(plan, caps=dict.fromkeys(sorted(multiplied), cap))


def _is_steep(feature: Apply) -> bool:
    return feature.function == "power" and feature.arguments[1].constant > 1


class _Trial:
    def __init__(self, model: Model, space: Space) -> None:
        self._model = model
        rng = np.random.default_rng(1)
        anchor, _ = space.anchor_and_near(rng)
        count = min(max(_TRIAL_CELLS // len(model.inputs), 100), 1500)
        parts = [space.sample(rng, count, spread, anchor) for spread in (1.0, 0.2)]
        ordinary = {name: np.concatenate([part[name] for part in parts]) for name in anchor}
        for spec in space.numbers:
            values = ordinary[spec.name]
            if not spec.whole:
                low, _, high = space.ranges[spec.name]
                values += rng.uniform(-1e-4, 1e-4, len(values)) * (high - low)  # every digit counts
            if odd := [*sorted(space.codes.get(spec.name, ())), *[np.nan] * spec.missing_ok]:
                chosen = rng.random(len(values)) < 0.05
                values[chosen] = rng.choice(odd, chosen.sum())
        self._ordinary = Table(ordinary).read(model.inputs)
        self._ordinary_logits = model.logit_values(ordinary)
        # Each input huge on its own, then all together, with either sign.
        names = [spec.name for spec in space.numbers]
        nested = set().union(*(part.names for logit in model.logits for part in logit.parts))
        groups = [*[{name} for name in names if name in nested][:200], set(names)]
        huge = {
            name: [sign * HUGE if name in group else value for group in groups for sign in (1, -1)]
            for name, value in anchor.items()
        }
        self._huge = Table(huge).read(model.inputs)
        self._huge_logits = model.logit_values(huge)

    def precise(self, plans: Iterable[Plan]) -> Iterator[Plan]:
        """Those that meet the tolerance. Before a field is widened, ordinary rows are enough."""
        for _, alike in groupby(plans, lambda plan: plan.wide):
            for plan in alike:
                logits = self._logits(plan, self._ordinary)
                if self._is_close_everywhere(logits):
                    yield plan
            link, wanted = self._model.link, self._ordinary_logits
            errors = links.probabilities(link, logits) - links.probabilities(link, wanted)
            if np.all(np.abs(errors[~np.isnan(wanted[:, 0])]) <= _ALLOWED):
                yield replace(plan, is_close_everywhere=False)

    def _is_close_everywhere(self, logits: Floats) -> bool:
        """As if every row that is not saturated lay where the probability is steepest."""
        wanted = self._ordinary_logits
        likeliest = links.probabilities(self._model.link, wanted).max(axis=1)
        counted = likeliest <= max(0.9997, np.nanmin(likeliest, initial=1.0))
        slope = {"identity": 1.0, "sigmoid": 0.25}.get(self._model.link, 0.35)
        return bool(np.all(np.abs(logits - wanted)[counted] * slope <= _ALLOWED))

    def saturates(self, plan: Plan) -> bool:
        model, scored = self._model, ~np.isnan(self._huge_logits[:, 0])
        logits = self._logits(plan, self._huge)[scored]
        wanted = self._huge_logits[scored]
        errors = links.probabilities(model.link, logits) - links.probabilities(model.link, wanted)
        if card := model.card:
            # Points follow the logit long after the probability has stopped.
            limit = POINTS_LIMIT * math.log(2) / card.pdo * 2
            given, wanted = np.clip(logits, -limit, limit), np.clip(wanted, -limit, limit)
            errors = np.c_[errors, (given - wanted) / np.maximum(np.abs(wanted), 4.0)]
        # With all inputs huge at once, a cap may change which of them wins.
        alone = np.flatnonzero(scored) < len(scored) - 2
        return bool(np.isfinite(logits).all() and np.all(np.abs(errors[alone]) <= _ALLOWED))

    def _logits(self, plan: Plan, columns: Columns) -> Floats:
        narrowed = dict(columns)
        for spec in plan.model.inputs:
            if not spec.is_category and spec.name not in plan.wide:
                cap = plan.caps.get(spec.name, np.inf)
                narrowed[spec.name] = np.clip(columns[spec.name].astype(np.float32), -cap, cap)
        rows = len(next(iter(columns.values())))
        evaluate = Evaluator(plan.model.by_name, narrowed, rows, np.float32)
        return np.column_stack([evaluate(logit) for logit in plan.model.logits]).astype(float)
