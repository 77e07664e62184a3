"""Whether a model's inputs, and its arithmetic too, can do with float32."""

import math

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.model.check_rows import Space
from logit2code.model.core import Model
from logit2code.model.terms import Level, Value
from logit2code.targets.number_formats import misbinned_inputs

TOLERANCE = 1e-5
_ROUNDING = 2.0**-24
_SAMPLE_CELLS = 200_000


def single(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def check_single_precision(model: Model) -> None:
    """Refuse a model whose score would change when its inputs are rounded to float32."""
    for spec in model.inputs:
        codes = [] if spec.is_text else [float(level) for level in spec.levels]
        if any(abs(code) >= 2**24 for code in codes) or len(set(map(single, codes))) < len(codes):
            raise UnsupportedError(f"A float cannot hold the codes of {spec.name!r}; use double.")
    for spec in misbinned_inputs(model, single):
        raise UnsupportedError(
            f"A float would put a training value of {spec.name!r} in the wrong bin; use double."
        )
    count = min(max(_SAMPLE_CELLS // len(model.inputs), 50), 1_000)
    rows = Space(model).sample(np.random.default_rng(0), count)
    exact = model.predict_proba(rows)
    numbers = [spec.name for spec in model.inputs if not spec.is_category]

    def error(names: list[str]) -> float:
        rounded = rows | {name: rows[name].astype(np.float32) for name in names}
        changes = np.nan_to_num(np.abs(model.predict_proba(rounded) - exact))
        return float(np.quantile(changes.max(axis=1), 0.98))  # the rest may lie on bin edges

    if (found := error(numbers)) > TOLERANCE / 2:
        worst = max(numbers, key=lambda name: error([name]))
        raise UnsupportedError(
            f"A float holds too few digits of {worst!r}, and the probability would be off by "
            f"{found:.0e}; use double, or subtract a round number from that input before fitting."
        )


def sums_in_single_precision(model: Model) -> bool:
    """Whether the logits are plain sums, small enough within the inputs' ranges."""
    largest = 0.0
    for logit in model.logits:
        terms = [[logit.constant], *([*table.values()] for table in logit.groups.levels.values())]
        for feature, weight in logit.weights.items():
            if isinstance(feature, Level):
                continue
            spec = model.by_name[feature.name] if isinstance(feature, Value) else None
            if spec is None or spec.low is None or spec.high is None or logit.centres:
                return False
            terms.append([weight * spec.low, weight * spec.high])
        # In whichever order the terms are added, no partial sum is larger than this.
        size = max(sum(max(0, *term) for term in terms), -sum(min(0, *term) for term in terms))
        # Rounding errors add up like a random walk, and a probability has a slope of 1/4 at most.
        largest = max(largest, size * math.sqrt(len(terms) + 2) * _ROUNDING / 4)
    return model.link != "identity" and not model.all_conditions and largest <= TOLERANCE
