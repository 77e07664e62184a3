"""What each input adds to the log-odds of a case, measured from a typical case."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.model import build
from logit2code.model.definition import Definition
from logit2code.model.evaluate import Evaluator, values_at
from logit2code.model.functions import domains
from logit2code.model.input_tables import terms_by_input
from logit2code.model.inputs import Input
from logit2code.model.naming import feature_text
from logit2code.model.terms import Fill, Linear, Product, arguments, fold, with_arguments

_MOST_INPUTS_A_TERM = 8


def typical_case(model: Definition) -> dict[str, Any]:
    """Means, commonest levels and empty documents. An unknown mean is 0, or 1 under a log."""
    bounded = set().union(*(condition.argument.names for condition in model.all_conditions))
    case: dict[str, Any] = {spec.name: spec.usual_value for spec in model.inputs}
    for spec in model.inputs:
        if spec.is_number:
            known = float(spec.name in bounded) if spec.typical is None else spec.typical
            case[spec.name] = float(f"{known:.12g}")
    return case


def contribution_terms(model: Definition) -> list[Linear]:
    """One for each input. Together they are a case's logit less the typical case's."""
    if model.link != "sigmoid":
        raise UnsupportedError("Contributions need two classes and one logit, without calibration.")
    [logit], case = model.logits, typical_case(model)
    typical = {
        s.name: s.codes[case[s.name]] if s.is_category else case[s.name] for s in model.inputs
    }
    parts: dict[str, list[Linear]] = {name: [] for name in model.by_name}
    for name, own in terms_by_input(logit).items():
        parts[name].append(measured_from(own, model.by_name[name], typical[name]))
    for feature, weight in logit.weights.items():
        term = Linear.of(feature)
        if len(names := sorted(term.names)) < 2 or not weight:
            continue
        if len(names) > _MOST_INPUTS_A_TERM or any(
            len(c.argument.names) > 1 for c in domains([term])
        ):
            raise UnsupportedError(
                f"The term {feature_text(feature)!r:.80} cannot be divided among its inputs; leave "
                "contributions out."
            )
        # The inputs leave their typical values one by one, and then in the other order.
        for order in (names, names[::-1]):
            fixed = ({name: typical[name] for name in order[at:]} for at in range(len(order) + 1))
            steps = pairwise(_with_fixed(term, values, model) for values in fixed)
            for name, (before, after) in zip(order, steps, strict=True):
                parts[name].append((after - before) * (weight / 2))
    found = [fold(each, [1.0] * len(each)) for each in parts.values()]
    if not all(math.isfinite(each.raw_constant) for each in found):
        raise UnsupportedError("The typical case has no score, so nothing can be measured from it.")
    return found


def measured_from(terms: Linear, spec: Input, value: float) -> Linear:
    """A function of one input less its value there, centred so that it loses no digits there."""
    single, centres = terms.groups.single, {}
    for feature in single:
        [centre] = values_at(Linear.of(feature), spec, [value])
        imputed = isinstance(feature, Fill) and math.isclose(feature.value, centre, rel_tol=1e-11)
        centres[feature] = feature.value if isinstance(feature, Fill) and imputed else centre
    if not all(map(math.isfinite, centres.values())):
        raise UnsupportedError(
            f"The model gives no score at the typical {spec.name!r} of {value:.6g}, so there is "
            "nothing to measure from; bin that input."
        )
    steps = Linear(0.0, {f: weight for f, weight in terms.weights.items() if f not in single})
    [constant] = values_at(steps, spec, [value])
    return Linear(-constant, terms.weights, {feature: c for feature, c in centres.items() if c})


def _with_fixed(linear: Linear, values: Mapping[str, float], model: Definition) -> Linear:
    """The Linear with some inputs held at these numbers, or codes of levels."""

    def fixed(part: Linear) -> Linear:
        if part.names <= values.keys():
            columns = {name: np.array([values[name]]) for name in part.names}
            with np.errstate(all="ignore"):
                return Linear(float(Evaluator(model.by_name, columns, 1)(part)[0]))
        if not part.names & values.keys():
            return part
        if (feature := part.feature) is None:
            terms = (fixed(Linear.of(f)) - part.centres.get(f, 0.0) for f in part.weights)
            return fold(terms, part.weights.values(), part.constant)
        linears = list(map(fixed, arguments(feature)))
        if isinstance(feature, Product):
            return build.product(linears)
        return Linear.of(with_arguments(feature, linears))

    return fixed(linear)
