"""Choosing which terms keep the form w * (x - centre).

A folded term w * x rounds to about |w * x| * epsilon, and the intercept cancels the rest. So a
term is folded unless its typical size would spend the tolerance.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from logit2code.model.evaluate import Evaluator
from logit2code.model.inputs import Input
from logit2code.model.terms import Apply, Feature, Fill, Linear, Product, Value

# The root sum of squares of the folded terms' typical sizes. It leaves a margin of about ten to
# 1e-12 in double precision, and to 1e-11 with the 15 digits of a spreadsheet.
DOUBLE_BUDGET = 300.0


def settle(linear: Linear, inputs: Iterable[Input], budget: float = DOUBLE_BUDGET) -> Linear:
    """The same value with every centre folded away but those that `budget` needs."""
    typical = _typical_values(linear, {spec.name: spec for spec in inputs})
    sizes = {feature: abs(linear.weights[feature] * value) for feature, value in typical.items()}
    centres: dict[Feature, float] = {}
    spent = 0.0
    for feature in sorted(sizes, key=sizes.__getitem__):
        spent = math.hypot(spent, sizes[feature])
        if spent > budget and sizes[feature] > 1:
            # As few digits as leave a remainder well below one unit of logit.
            digits = math.ceil(math.log10(abs(linear.weights[feature]))) + 1
            centres[feature] = round(typical[feature], digits)
    return _recentred(linear, centres)


def narrow_centres(linear: Linear, narrow: Callable[[float], float], negligible: float) -> Linear:
    """The same value with every centre, nested ones too, exact in a narrower number format."""
    known: dict[Linear, Linear] = {}

    def rewrite(feature: Feature) -> Feature:
        match feature:
            case Product(factors):
                return Product(tuple(map(visit, factors)))
            case Apply(function, arguments):
                return Apply(function, tuple(map(visit, arguments)))
            case Fill(argument, value, ()):
                return Fill(visit(argument), value)
        return feature

    def visit(old: Linear) -> Linear:
        if old not in known:
            moved = _recentred(
                old,
                {
                    f: narrow(c)
                    if negligible < abs(old.weights[f] * (narrow(c) - c)) < math.inf
                    else c
                    for f, c in old.centres.items()
                },
            )
            features = {feature: rewrite(feature) for feature in old.weights}
            distinct = len(set(features.values())) == len(features)
            weights = {features[f]: weight for f, weight in moved.weights.items()}
            centres = {features[f]: centre for f, centre in moved.centres.items()}
            known[old] = Linear(moved.constant, weights, centres) if distinct else moved
        return known[old]

    return visit(linear)


def _recentred(linear: Linear, centres: Mapping[Feature, float]) -> Linear:
    constant = Fraction(linear.constant)
    for feature in {**linear.centres, **centres}:
        old, new = linear.centres.get(feature, 0.0), centres.get(feature, 0.0)
        if new != old:
            constant += Fraction(linear.weights[feature]) * (Fraction(new) - Fraction(old))
    return Linear(float(constant), linear.weights, {f: c for f, c in centres.items() if c})


def _typical_values(linear: Linear, inputs: Mapping[str, Input]) -> dict[Feature, float]:
    """Each numeric feature at the inputs' means, or failing that at its scaler's centre."""
    means = {name: inputs[name].typical for name in linear.names if name in inputs}
    row = {name: np.array([mean]) for name, mean in means.items() if mean is not None}
    evaluate = Evaluator(inputs, row, 1)
    typical: dict[Feature, float] = {}
    for feature in linear.groups.single:
        value = means.get(feature.name) if isinstance(feature, Value) else None
        if value is None and (alone := Linear.of(feature)).names <= row.keys():
            with np.errstate(all="ignore"):
                value = float(evaluate(alone)[0])
        if value is None or not math.isfinite(value):
            value = linear.centres.get(feature, 0.0)
        if math.isfinite(value * linear.weights[feature]):
            typical[feature] = value
    return typical


def relative(logits: Sequence[Linear], inputs: Sequence[Input]) -> tuple[Linear, ...]:
    """Softmax logits less the first. They give the same scores, with one sum fewer to compute."""
    return tuple(settle(logit - logits[0], inputs) for logit in logits)
