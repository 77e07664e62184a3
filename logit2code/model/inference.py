"""Odds ratios and Wald tests in raw units, each against a named reference."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist

from logit2code.model.coefficients import StandardErrors
from logit2code.model.definition import Definition
from logit2code.model.input_tables import bin_lines
from logit2code.model.inputs import Input, Label, Other, Slot
from logit2code.model.interval import CONFIDENCE
from logit2code.model.naming import INTERCEPT, feature_text, linear_text
from logit2code.model.terms import Bins, Feature, Fill, Level, Linear, Piece, Value, Words


@dataclass(frozen=True)
class Estimate:
    """An effect on the log-odds. The fields that need a standard error may be None.

    Attributes:
        term: The term's name.
        outcome: The class whose odds it changes.
        weight: The change in the log-odds.
        odds_ratio: The odds ratio, for one raw unit or against the reference.
        std_error: The weight's standard error.
        z: The Wald statistic.
        p: The two-sided p value.
        weight_interval: The confidence interval of the weight.
        odds_interval: The confidence interval of the odds ratio.
        reference: The level or bin that the term is compared with.
        reference_class: With more than two classes, the class that the odds are against.
    """

    term: str
    outcome: Label
    weight: float
    odds_ratio: float
    std_error: float | None = None
    z: float | None = None
    p: float | None = None
    weight_interval: tuple[float, float] | None = None
    odds_interval: tuple[float, float] | None = None
    reference: str | None = None
    reference_class: Label | None = None


@dataclass(frozen=True)
class Contrast:
    """An effect, as a weighted sum of one logit's coefficients. None stands for the intercept."""

    term: str
    weights: Mapping[Feature | None, float]
    reference: str | None = None


def estimates(model: Definition, confidence: float = CONFIDENCE) -> list[Estimate]:
    """Return an `Estimate` of the intercept and of each effect.

    An effect is per unit of a number, or of a level or bin against its reference. An input with
    automatic bins has one estimate, the coefficient of its weight of evidence.

    Args:
        model: The model to describe.
        confidence: The confidence level of the intervals.
    """
    return [estimate for _, estimate in contrasts_and_estimates(model, confidence)]


def contrasts_and_estimates(
    model: Definition,
    confidence: float = CONFIDENCE,
    contrasts: Callable[[Definition, Linear], Iterable[Contrast]] | None = None,
) -> Iterator[tuple[Contrast, Estimate]]:
    """`contrasts` says what to estimate in each logit, in place of its terms."""
    quantile, errors = NormalDist().inv_cdf((1 + confidence) / 2), StandardErrors(model.covariance)
    against = model.classes[0] if model.link == "softmax" else None
    for index, outcome in enumerate(model.classes[-len(model.logits) :]):
        if outcome == against:
            continue
        signs = {index: 1.0} if against is None else {index: 1.0, 0: -1.0}
        logit = model.logits[index] - (0.0 if against is None else model.logits[0])
        for contrast in (contrasts or _contrasts)(model, logit):
            terms = contrast.weights.items()
            weight = sum(
                share * (logit.weights.get(feature, 0.0) if feature else logit.raw_constant)
                for feature, share in terms
            )
            error = errors(
                {(k, f): sign * share for k, sign in signs.items() for f, share in terms}
            )
            if contrast.reference and not (weight or error):
                continue  # it was pooled with its reference
            found = Estimate(
                contrast.term,
                outcome,
                weight,
                _odds(weight),
                reference=contrast.reference,
                reference_class=against,
            )
            yield contrast, _tested(found, error, quantile) if error else found


def curved_inputs(model: Definition) -> list[str]:
    """The inputs in a spline, a function or a product, whose effect no one coefficient gives."""
    names: set[str] = set()
    for logit in model.logits:
        sloped: set[str] = set()
        for feature in (f for f, weight in logit.groups.single.items() if weight):
            raw = feature.argument.feature if isinstance(feature, Fill) else feature
            (sloped if isinstance(raw, Value | Words) else names).update(Linear.of(feature).names)
        for bins, pieces in logit.groups.pieces.items():
            # A slope does not hold across a step. A flag of a missing value or a code is no step.
            has_step = sum(line.is_ordinary for line in bin_lines(bins, pieces, False)) > 1
            if any(power for _, power in pieces) or (has_step and sloped & bins.argument.names):
                names |= bins.argument.names
    return [spec.name for spec in model.inputs if spec.name in names and not spec.is_document]


def reference_level(spec: Input, logit: Linear) -> Level:
    """The first level with no weight, or else the first."""
    levels = [Level(spec.name, slot) for slot in spec.fitted_levels]
    return next((level for level in levels if not logit.weights.get(level)), levels[0])


def _contrasts(model: Definition, logit: Linear) -> list[Contrast]:
    """In the logit's order, with each table of levels or bins where its first entry is."""
    groups, found = logit.groups, []
    intercept: dict[Feature | None, float] = {None: 1.0}
    tables: set[str | Bins] = set()
    for feature in logit.weights:
        if isinstance(feature, Words):
            continue  # a word's effect depends on the rest of its document, so it has no odds ratio
        if isinstance(feature, Level):
            key: str | Bins = feature.name
        elif isinstance(feature, Piece) and not any(p for _, p in groups.pieces[feature.bins]):
            key = feature.bins
        elif isinstance(feature, Piece) and (spline := _spline(feature.bins, logit)):
            found += spline * (feature.bins not in tables)
            tables.add(feature.bins)
            continue
        else:
            found.append(Contrast(feature_text(feature), {feature: 1.0}))
            continue
        if key in tables:
            continue
        tables.add(key)
        name = key if isinstance(key, str) else linear_text(key.argument)
        if isinstance(key, str):
            entries, base, reference = _levels(model.by_name[key], logit)
        else:
            entries, base, reference = _bins(model, key, logit)
        largest = max(entries.values(), key=lambda entry: abs(logit.weights.get(entry, 0.0)))
        if (coefficient := model.woe_coefficients.get(name)) and logit.weights.get(largest):
            found.append(Contrast(f"woe({name})", {largest: coefficient / logit.weights[largest]}))
            continue
        intercept[base] = 1.0
        others = ((text, entry) for text, entry in entries.items() if entry != base)
        found += [Contrast(text, {entry: 1.0, base: -1.0}, reference) for text, entry in others]
    return [Contrast(INTERCEPT, intercept), *found]


def _spline(bins: Bins, logit: Linear) -> list[Contrast]:
    """A restricted cubic spline's own coefficients: how its cubic term jumps at each knot."""
    pieces, last = logit.groups.pieces[bins], len(bins.edges)
    is_restricted = all(slot > 0 and power <= (1 if slot == last else 3) for slot, power in pieces)
    if last < 3 or not is_restricted or not any(power == 3 for _, power in pieces):
        return []
    name, span = linear_text(bins.argument), (bins.edges[-1] - bins.edges[0]) ** 2
    return [
        Contrast(name + "'" * slot, {Piece(bins, slot, 3): span, Piece(bins, slot - 1, 3): -span})
        for slot in range(1, last - 1)
    ]


def _levels(spec: Input, logit: Linear) -> tuple[dict[str, Feature], Feature, str]:
    """The entries by name, the reference and its name."""
    slots: list[Slot] = [*spec.fitted_levels, *filter(spec.allows, Other)]
    levels = [Level(spec.name, slot) for slot in slots]
    base = reference_level(spec, logit)
    return {feature_text(level): level for level in levels}, base, feature_text(base)


def _bins(model: Definition, bins: Bins, logit: Linear) -> tuple[dict[str, Feature], Feature, str]:
    missing_ok = any(model.by_name[name].missing_ok for name in bins.argument.required)
    lines = bin_lines(bins, logit.groups.pieces[bins], missing_ok)
    unweighted = [line for line in lines if line.is_ordinary and not line.weight]
    base, subject = (unweighted or lines)[0], linear_text(bins.argument)
    reference = base.text if len(unweighted) < 2 else f"{subject}=(any other)"
    if sum(line.is_ordinary for line in lines) == 1:
        # The bins only flag missing values and codes, which the slope reads as this number.
        for feature in logit.groups.single:
            if isinstance(feature, Fill) and feature.argument == bins.argument:
                reference = f"{subject}={feature.value:.10g}"
    return {line.text: line.features[0] for line in lines}, base.features[0], reference


def _tested(found: Estimate, error: float, quantile: float) -> Estimate:
    z = found.weight / error
    low, high = found.weight - quantile * error, found.weight + quantile * error
    return replace(
        found,
        std_error=error,
        z=z,
        p=math.erfc(abs(z) / math.sqrt(2)),
        weight_interval=(low, high),
        odds_interval=(_odds(low), _odds(high)),
    )


def _odds(weight: float) -> float:
    try:
        return math.exp(weight)
    except OverflowError:
        return math.inf
