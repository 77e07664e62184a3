"""How the logit changes between two values of one input, with the others at the typical case."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from logit2code.model.contributions import typical_case
from logit2code.model.definition import Definition
from logit2code.model.evaluate import Evaluator
from logit2code.model.inference import Contrast, curved_inputs, reference_level
from logit2code.model.inputs import MISSING, Input
from logit2code.model.naming import slot_text
from logit2code.model.terms import MISSING_BIN, Feature, Linear, Piece, special_codes

_MOST_PARTNERS_NAMED = 2


def input_contrasts(model: Definition, logit: Linear) -> Iterator[Contrast]:
    """For each input that is in a spline, a function or a product."""
    features: dict[str, list[Feature]] = {name: [] for name in curved_inputs(model)}
    for feature in logit.weights:
        for name in Linear.of(feature).names & features.keys():
            features[name].append(feature)
    case, codes = typical_case(model), special_codes([logit])
    for name, own in features.items():
        spec, terms = model.by_name[name], Linear(0.0, dict.fromkeys(own, 1.0))
        if spec.is_category:
            base = reference_level(spec, logit).slot
            values: list[Any] = [base, *(s for s in spec.codes if spec.allows(s) and s != base)]
        else:
            values = [*_step_ends(spec, case[name]), *sorted(codes.get(name, ()))]
            has_flag = any(isinstance(f, Piece) and f.slot == MISSING_BIN for f in own)
            values = list(dict.fromkeys(values + [MISSING] * (has_flag and spec.missing_ok)))
        partners = sorted(terms.names - {name})
        others = ", ".join(f"{other}={_text(case[other], model, other)}" for other in partners)
        others = "typical values" if len(partners) > _MOST_PARTNERS_NAMED else others
        for value, change in _changes(model, own, case, name, values):
            label = f"{name}={slot_text(value)} vs {slot_text(values[0])}"
            if change or (spec.is_number and value == values[1]):
                yield Contrast(f"{label}, at {others}" if others else label, change)


def round_step(spec: Input) -> float:
    """A round number near a fifth of a numeric input's range."""
    low, high = spec.usual_range or (0.0, 0.0)
    if not 1e-300 < high - low < 1e300:
        return 1.0
    fifth = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(fifth))
    step = power * max((digit for digit in (1, 2, 5) if digit * power <= fifth), default=1)
    return max(step, 1.0) if spec.whole else step


def _step_ends(spec: Input, typical: float) -> list[float]:
    """The round values on either side of the typical one, or the nearest inside the range."""
    step = round_step(spec)
    place = typical // step
    low, high = spec.usual_range or (0.0, 0.0)
    if low < high:
        place = max(min(place, high // step - 1), -(-low // step))
    return [float(f"{multiple * step:.15g}") for multiple in (place, place + 1)]


def _text(typical: Any, model: Definition, name: str) -> str:
    if not model.by_name[name].is_number:
        return slot_text(typical)
    return f"{typical:.{len(f'{abs(typical):.0f}') + 2}g}"


def _changes(
    model: Definition,
    features: Sequence[Feature],
    case: Mapping[str, Any],
    name: str,
    values: Sequence[Any],
) -> Iterator[tuple[Any, dict[Feature | None, float]]]:
    """Each later value that has a score, and how the features differ from the first value's."""
    conditions = [each for each in model.all_conditions if name in each.argument.names]
    linears = [Linear.of(feature) for feature in features]
    columns = {
        other: _column(
            model.by_name[other], values if other == name else [case[other]] * len(values)
        )
        for other in {name}.union(*(x.names for x in linears + [c.argument for c in conditions]))
    }
    evaluate = Evaluator(model.by_name, columns, len(values))
    changes: list[dict[Feature | None, float]] = [{} for _ in values]
    with np.errstate(all="ignore"):
        scored = np.all([np.ones(len(values), bool), *map(evaluate.holds, conditions)], axis=0)
        for feature, linear in zip(features, linears, strict=True):
            differences = evaluate(linear) - evaluate(linear)[0]
            scored &= np.isfinite(differences)
            for place in np.flatnonzero(differences).tolist():
                changes[place][feature] = float(differences[place])
    for place in range(1, len(values)):
        if scored[0] and scored[place]:
            yield values[place], changes[place]


def _column(spec: Input, values: Sequence[Any]) -> Any:
    if spec.is_category:
        return np.array([spec.codes[value] for value in values])
    return np.array([math.nan if value is MISSING else value for value in values])
