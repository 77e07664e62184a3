"""Fitted statsmodels Logit, MNLogit and binomial GLM results."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.check_against_original import (
    Answers,
    Columns,
    Original,
    check,
    two_classes,
)
from logit2code.importers.equation import labels
from logit2code.importers.formulas import formulaic_columns, patsy_columns
from logit2code.importers.imported_model import Outcome, assemble, regression
from logit2code.importers.operations import at, kind
from logit2code.importers.pipeline_columns import PipelineColumn, Raw
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import Label
from logit2code.model.terms import Linear

_MODELS = ("statsmodels.Logit", "statsmodels.MNLogit", "statsmodels.GLM")


def from_statsmodels(result: Any) -> Model:
    """Import a statsmodels fit, and check the `Model` against it on its own data.

    Args:
        result: The result of fitting a Logit, an MNLogit or a binomial GLM with the logit link.
    """
    with at(type(getattr(result, "model", result)).__name__):
        source = _logistic_model(result)
        design = getattr(source.data, "model_spec", getattr(source.data, "design_info", None))
        data = _array_data(source) if design is None else _formula_data(source)
        offset = _add_offset(source, data)
        trace = PipelineTrace(list(data), Table(data))
        if offset:
            trace.notes[f"The input {offset!r} is the offset, added to the logit as it is."] = None
        names = _array_names(source) if design is None else []

        def translate(_: list[PipelineColumn]) -> Outcome:
            if design is None:
                columns = [
                    trace.linear(Raw(name)) if name in data else Linear(float(first))
                    for name, first in zip(names, source.exog[0], strict=True)
                ]
            elif kind(design) == "patsy.DesignInfo":
                columns = patsy_columns(trace, design)
            else:
                columns = formulaic_columns(trace, design)
            shift = trace.linear(Raw(offset)) if offset else Linear()
            return _outcome(trace, result, columns, shift)

        model = assemble(trace, trace.follow(translate))

    def ask(columns: Columns) -> Answers:
        import pandas

        rows = len(next(iter(columns.values())))
        exog: Any
        if design is None:
            pairs = zip(names, source.exog[0], strict=True)
            exog = np.column_stack([columns.get(n, np.full(rows, first)) for n, first in pairs])
        else:
            exog = pandas.DataFrame(columns).infer_objects()
        answer = np.asarray(result.predict(exog, **({"offset": columns[offset]} if offset else {})))
        return (answer if answer.ndim == 2 else two_classes(answer)), None

    return check(replace(model, target=_target(source)), trace, Original(ask))


def _target(source: Any) -> str | None:
    """The outcome's column, if it holds classes and not proportions or an expression."""
    names = np.ravel(source.endog_names).tolist()
    name = str(names[0]).partition("[")[0]
    is_named = hasattr(source.data, "frame") or getattr(source.data.orig_endog, "name", None)
    holds_classes = bool(np.all(source.endog % 1 == 0)) and (len(names) == 1 or name != names[0])
    return name if is_named and holds_classes and name.isidentifier() else None


def _logistic_model(result: Any) -> Any:
    if kind(result) in _MODELS:
        raise UnsupportedError("it is not fitted; pass what fit() returns")
    source: Any = getattr(result, "model", None)
    if kind(source) not in _MODELS or not kind(result).startswith("statsmodels."):
        raise UnsupportedError("it is not supported; pass the result of a Logit, MNLogit or GLM")
    if kind(source) == "statsmodels.GLM":
        family, link = type(source.family).__name__, type(source.family.link).__name__
        if (family, link.lower()) != ("Binomial", "logit"):
            raise UnsupportedError(
                f"it has the family {family} and the link {link}; fit it with Binomial and Logit"
            )
    if source.exog is None:
        raise UnsupportedError("its data was removed; import it before calling remove_data")
    return source


def _array_names(source: Any) -> list[str]:
    """A data frame's names; for an array, each column's place, the constant counted."""
    labelled = getattr(source.data.orig_exog, "columns", None)
    if labelled is not None:
        return Table(source.data.orig_exog).names
    name = getattr(source.data.orig_exog, "name", None)
    return [name] if isinstance(name, str) else Table(source.exog).names


def _array_data(source: Any) -> dict[str, Any]:
    names = _array_names(source)
    if len(set(names)) != len(names):
        raise UnsupportedError("two of its columns have one name; rename one and fit again")
    return {
        name: column
        for index, (name, column) in enumerate(zip(names, source.exog.T, strict=True))
        if index != source.data.const_idx
    }


def _formula_data(source: Any) -> dict[str, Any]:
    """The columns of the data, on the rows that were fitted."""
    import pandas

    frame = source.data.frame
    if not isinstance(frame, pandas.DataFrame):
        frame = frame.to_pandas() if hasattr(frame, "to_pandas") else pandas.DataFrame(frame)
    if len(frame) != len(source.exog) and frame.index.is_unique:
        frame = frame.loc[source.data.row_labels]
    return {name: column for name, column in frame.items() if isinstance(name, str)}


def _add_offset(source: Any, data: dict[str, Any]) -> str | None:
    """The input that holds the offset. Its values decide, as log(column) has the column's name."""
    offset = getattr(source, "offset", None)
    if offset is None:
        return None
    own = getattr(source, "_offset_name", None)
    for name in sorted(data, key=lambda name: name != own):
        equal = data[name].dtype.kind in "fiu" and np.array_equal(data[name], offset)
        if equal and (name == own or np.ptp(offset)):
            return name
    name = "offset"
    while name in data:
        name += "_"
    rows = len(next(iter(data.values()), offset))
    data[name] = np.resize(np.asarray(offset, float), rows)
    return name


def _outcome(trace: PipelineTrace, result: Any, columns: list[Linear], offset: Linear) -> Outcome:
    parameters = np.asarray(result.params, float)
    if len(parameters) != len(columns):
        raise UnsupportedError(
            "a term gives several columns in a way that is not supported; compute them as columns"
        )
    weights = parameters.reshape(len(columns), -1).T
    return regression(trace, _classes(result.model), columns, weights, _covariance(result), offset)


def _covariance(result: Any) -> Any:
    try:
        return np.array(result.cov_params(), float)
    except (AttributeError, ValueError):  # a penalised fit, or a Hessian with no inverse
        return None


def _classes(source: Any) -> tuple[Label, ...]:
    endog = source.data.orig_endog
    names = [str(name) for name in getattr(endog, "columns", ())]
    # A formula spreads a categorical outcome over columns named like `y[yes]`.
    found = [re.fullmatch(r"[^\[]*\[(.*)\]", name, re.DOTALL) for name in names]
    spread = [_level(match[1], source) for match in found if match]
    if kind(source) != "statsmodels.MNLogit":
        # A GLM takes the first of two columns as the event.
        return (spread[1], spread[0]) if len(spread) == len(names) == 2 else (0, 1)
    values = np.asarray(endog)
    if values.ndim == 2 and values.shape[1] > 1:
        return tuple(spread if len(spread) == len(names) > 0 else names or range(values.shape[1]))
    categories = getattr(getattr(endog, "dtype", None), "categories", None)
    present = values[values == values]
    classes = labels(np.unique(present) if categories is None else categories, "classes")
    whole = all(isinstance(label, float) and label.is_integer() for label in classes)
    return tuple(map(int, classes)) if whole else classes


def _level(text: str, source: Any) -> Label:
    """The outcome's value that a formula wrote as this text."""
    name = re.sub(r"^C\((\w+).*|\[.*", r"\1", str(source.data.orig_endog.columns[0]), flags=re.S)
    frame = Table(source.data.frame) if hasattr(source.data, "frame") else Table({})
    values = frame.coded(name).values if name in frame.names else []
    return next((value for value in values if value is not None and str(value) == text), text)
