"""Odds ratios on steps that can be compared by eye."""

import math
from dataclasses import dataclass

from logit2code.model.core import Model
from logit2code.model.inference import estimates
from logit2code.model.naming import label_text
from logit2code.model.terms import Feature, Fill, Value


@dataclass(frozen=True)
class Effect:
    """A change in the logit."""

    label: str
    size: float
    interval: tuple[float, float] | None


def effects(model: Model) -> list[Effect]:
    """Every term with a weight, the largest first."""
    features = [feature for logit in model.logits for feature in (None, *logit.weights)]
    found = []
    for feature, estimate in zip(features, estimates(model), strict=True):
        if feature is not None and estimate.weight:
            step, span = _step(model, feature), estimate.weight_interval
            label = estimate.term if step == 1 else f"{estimate.term}, per {step:g}"
            label = label if model.is_binary else f"{label_text(estimate.outcome)}: {label}"
            interval = (span[0] * step, span[1] * step) if span else None
            found.append(Effect(label, estimate.weight * step, interval))
    return sorted(found, key=lambda effect: -abs(effect.size))


def _step(model: Model, feature: Feature) -> float:
    """For a numeric input, a round number near a fifth of its range."""
    raw = feature.argument.feature if isinstance(feature, Fill) else feature
    if not isinstance(raw, Value):
        return 1.0
    spec = model.by_name[raw.name]
    if spec.low is None or spec.high is None or not 1e-300 < spec.high - spec.low < 1e300:
        return 1.0
    fifth = (spec.high - spec.low) / 5
    power = 10.0 ** math.floor(math.log10(fifth))
    step = power * max((digit for digit in (1, 2, 5) if digit * power <= fifth), default=1)
    return max(step, 1.0) if spec.whole else step
