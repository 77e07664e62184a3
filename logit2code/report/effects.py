"""Odds ratios on steps that can be compared by eye."""

from dataclasses import dataclass

from logit2code.model.core import Model
from logit2code.model.inference import Estimate, contrasts_and_estimates, curved_inputs
from logit2code.model.input_tables import input_tables
from logit2code.model.summary import outcome_text
from logit2code.model.terms import Feature, Fill, Linear, Value
from logit2code.report.input_contrasts import input_contrasts, round_step


@dataclass(frozen=True)
class Effect:
    """A change in the logit."""

    label: str
    size: float
    interval: tuple[float, float] | None


def effects(model: Model) -> list[Effect]:
    """The largest first. An input whose terms do not stand alone is compared at two values."""
    curved, tables = set(curved_inputs(model)), input_tables(model.inputs, model.logits[-1])
    found = [
        _effect(model, estimate, estimate.term)
        for _, estimate in contrasts_and_estimates(model, contrasts=input_contrasts)
    ]
    for contrast, estimate in contrasts_and_estimates(model):
        feature = next(iter(contrast.weights))
        if feature is None or not estimate.weight or curved & Linear.of(feature).names:
            continue
        name = min(Linear.of(feature).names, default="")
        if estimate.term == f"woe({name})":
            weights = tables[name].weights.values()
            step = (max(weights) - min(weights)) / estimate.weight
            label = f"{name}, riskiest bin vs safest"
        else:
            step = _step(model, feature)
            label = estimate.term if step == 1 else f"{estimate.term}, per {step:g}"
            if estimate.reference:
                label += f" vs {estimate.reference.removeprefix(f'{name}=')}"
        found.append(_effect(model, estimate, label, step))
    return sorted(found, key=lambda effect: -abs(effect.size))


def _step(model: Model, feature: Feature) -> float:
    raw = feature.argument.feature if isinstance(feature, Fill) else feature
    return round_step(model.by_name[raw.name]) if isinstance(raw, Value) else 1.0


def _effect(model: Model, estimate: Estimate, label: str, step: float = 1.0) -> Effect:
    label = label if model.is_binary else f"{outcome_text(estimate)}: {label}"
    span = estimate.weight_interval
    return Effect(label, estimate.weight * step, (span[0] * step, span[1] * step) if span else None)
