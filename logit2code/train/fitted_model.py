"""From fitted parameters to a Model on the raw inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import FitError
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.definition import Covariance
from logit2code.model.input_tables import with_bins_counted
from logit2code.model.links import Floats
from logit2code.model.terms import Linear, Words, fold
from logit2code.train.data.batches import Data
from logit2code.train.design.columns import Dense, Design


def logits(design: Design, parameters: Floats, used: NDArray[np.bool_]) -> list[Linear]:
    """One for each output, with a term for each parameter in `used`."""
    columns = [_shifted(column) for column in design.dense]
    return [_logit(design, columns, *output) for output in zip(parameters, used, strict=True)]


def covariance(design: Design, free: NDArray[np.bool_], matrix: Floats) -> Covariance:
    def column(parameter: int) -> Linear:
        if not parameter:
            return Linear(1.0)
        found = design.locate(parameter)
        if isinstance(found, Dense):
            return _shifted(found)
        return found[0].partition.indicator(found[1])

    outputs, parameters = np.nonzero(free)
    return Covariance(tuple(outputs.tolist()), tuple(map(column, parameters.tolist())), matrix)


def model(design: Design, data: Data, linears: list[Linear], **rest: Any) -> Model:
    """Only the inputs that some term reads are kept."""
    read = frozenset().union(*(linear.names for linear in linears))
    if not read:
        raise FitError("The fit leaves no input with any weight; lower l1, or add other columns.")
    link = "sigmoid" if len(linears) == 1 else "softmax"
    kept = [spec for name, spec in design.inputs.items() if name in read]
    if design.factors or not all(column.plain for column in design.dense):
        kept = with_bins_counted(kept, linears, data.held.table(), data.held.weights())
    rest.setdefault("class_shares", tuple((data.survey.class_counts / data.survey.weight).tolist()))
    return Model.assemble(kept, data.survey.classes, linears, link=link, **rest)


def woe_coefficients(design: Design, parameters: Floats) -> dict[str, float]:
    """The fitted column is the bins' risk: their weight of evidence with its sign turned."""
    pairs = zip(design.dense, parameters[0, 1:].tolist(), strict=False)
    return {column.text: -weight for column, weight in pairs if column.lookup and weight}


def _shifted(column: Dense) -> Linear:
    return build.shift(column.linear, column.spread.shift) if column.spread.shift else column.linear


def _logit(
    design: Design, columns: list[Linear], parameters: Floats, used: NDArray[np.bool_]
) -> Linear:
    weights = [w if keep else None for w, keep in zip(parameters.tolist(), used, strict=True)]
    intercept = float(parameters[0])
    terms = [
        (column.place, linear, weight)
        for column, linear, weight in zip(design.dense, columns, weights[1:], strict=False)
        if weight is not None
    ]
    for factor, span in zip(design.factors, design.layout.ranges, strict=True):
        values = weights[span]
        # A penalty weighs every level alike. Measuring from the chosen one changes no score.
        if factor.reference is not None and (base := values[factor.reference]):
            values = [((value or 0.0) - base) or None for value in values]
            intercept += base
        terms.append((factor.place, factor.partition.table(values), 1.0))
    for (place, vectorizer), span in zip(
        design.vocabularies, design.layout.word_ranges, strict=True
    ):
        terms.append((place, Linear.of(Words(vectorizer, tuple(parameters[span].tolist()))), 1.0))
    if design.offset:
        name, mean = design.offset
        terms.append((list(design.inputs).index(name), build.shift(build.value(name), mean), 1.0))
    terms.sort(key=lambda term: term[0])
    return fold((term[1] for term in terms), (term[2] for term in terms), intercept)
