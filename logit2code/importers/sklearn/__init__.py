"""Fitted estimators and pipelines of scikit-learn, glum, optbinning and imbalanced-learn."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from logit2code.errors import DataError, UnsupportedError
from logit2code.importers.check_against_original import (
    Answers,
    Columns,
    Original,
    Places,
    check,
    two_classes,
)
from logit2code.importers.dummies import Dummies
from logit2code.importers.imported_model import Outcome, assemble
from logit2code.importers.operations import at, kind
from logit2code.importers.own_points import with_own_points
from logit2code.importers.pipeline_columns import Labelled, PipelineColumn, Raw
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.sklearn.classifiers import check_kinds, classify, first_step, input_names
from logit2code.importers.sklearn.glum import GLUM_MODELS
from logit2code.importers.sklearn.optbinning import card_scale, card_total
from logit2code.importers.sklearn.own_code import OnSomeColumns
from logit2code.importers.sklearn.scaled_data import check_scale
from logit2code.importers.sklearn.text import VECTORIZERS
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import BARE_TEXT
from logit2code.phrases import listed

_LIBRARIES = ("sklearn.", "optbinning.", "glum.", "feature_engine.", "category_encoders.")


def from_sklearn(
    estimator: Any, data: Any = None, *, offset: str | None = None, unscaled: bool = False
) -> Model:
    """Import a fitted scikit-learn model, and check the `Model` against it.

    Args:
        estimator: A classifier, a pipeline or a list of steps. Models of glum and optbinning are
            taken too.
        data: Sample rows of raw data. They give the inputs' ranges and are checked too.
        offset: The input that holds a glum model's offset, which glum does not record.
        unscaled: Insist that `data` is in the units of the fit, although its scores are extreme.
    """
    if isinstance(estimator, list | tuple) and estimator:
        estimator = _as_pipeline(estimator)
    check_kinds(estimator)
    with at(kind(estimator)):
        if offset is not None and kind(estimator) not in GLUM_MODELS:
            raise UnsupportedError("only a glum model takes an offset; leave `offset` out")
        first = first_step(estimator)
        table = None if data is None else Table(data)
        fitted_names, width = input_names(first) or _data_names(first, table)
    is_bare_text = kind(first) in VECTORIZERS
    names, table = _bind_text(table) if is_bare_text else _bind(fitted_names, width, table)
    dummies = Dummies(names, table, "_")
    inputs = dummies.inputs
    trace = PipelineTrace([*inputs, offset] if offset and offset not in inputs else inputs, table)
    has_points = kind(estimator) == "optbinning.Scorecard" and bool(estimator.scaling_method)
    as_records = kind(first) == "sklearn.DictVectorizer"

    def translate(_: list[PipelineColumn]) -> Outcome:
        columns = dummies.columns(trace)
        if has_points:
            card_total(trace, estimator)  # the points may tell apart levels that the logit does not
        outcome = classify(
            trace, estimator, Labelled(columns, names) if fitted_names else columns, ""
        )
        if offset is None:
            return outcome
        return replace(outcome, logits=(outcome.logits[0] + trace.linear(Raw(offset)),))

    model = assemble(trace, trace.follow(translate))
    for column in [table.typed(spec.name) for spec in model.inputs] if table else []:
        trace.allow_dtype(getattr(column, "dtype", None))

    def as_fitted(columns: Columns) -> Any:
        rows = len(next(iter(columns.values())))
        every = dummies.expanded({n: _typed(trace, n, columns.get(n), rows) for n in inputs})
        if is_bare_text:
            return every[names[0]].tolist()
        if as_records:
            return [dict(zip(every, row, strict=True)) for row in zip(*every.values(), strict=True)]
        return _frame(every) if fitted_names else np.column_stack(list(every.values()))

    def ask(columns: Columns) -> Answers:
        return _answers(
            estimator, as_fitted(columns), {"offset": columns[offset]} if offset else {}
        )

    is_rebuilt = offset or as_records or is_bare_text
    as_given = None if is_rebuilt else _as_given(estimator, data, names, bool(fitted_names))
    model = check(model, trace, Original(ask, as_given))
    if table and not (unscaled or trace.has_scaler or trace.documents):
        check_scale(model, table)
    if has_points:
        total, scale = card_total(trace, estimator), card_scale(estimator)
        return with_own_points(model, trace, total, lambda c: estimator.score(as_fitted(c)), scale)
    return model


def _as_pipeline(steps: Sequence[Any]) -> Any:
    from sklearn.pipeline import make_pipeline

    *transformers, final = (s[1] if isinstance(s, tuple) and len(s) == 2 else s for s in steps)
    every = list(getattr(final, "feature_names_in_", ()))
    for index, step in enumerate(transformers):
        own = list(getattr(step, "feature_names_in_", every))
        if set(own) < set(every) and list(step.get_feature_names_out()) == own:
            transformers[index] = OnSomeColumns(step, every)
    return make_pipeline(*transformers, final)


def _data_names(first: Any, table: Table | None) -> tuple[list[str] | None, int]:
    """A home-made step does not record its columns, so they are those of the data."""
    if kind(first).startswith(_LIBRARIES) and kind(first) != "sklearn.FunctionTransformer":
        raise UnsupportedError("it is not fitted; call fit first")
    if table is None:
        raise UnsupportedError(
            f"its first step, {kind(first)}, does not record its columns; pass them as `data`"
        )
    return table.names if table.matrix is None else None, len(table.names)


def _bind(
    fitted_names: list[str] | None, width: int, table: Table | None
) -> tuple[list[str], Table | None]:
    """The inputs' names, and the data under them. Where one side has no names, order decides."""
    numbered = [f"x{index}" for index in range(width)]
    if table is None or (fitted_names and table.matrix is None):
        return fitted_names or numbered, table
    shared = set(table.names) & set(numbered)
    if table.matrix is None and (shared == set(numbered) or (shared and len(table.names) != width)):
        return numbered, table
    if len(table.names) != width:
        raise DataError(
            f"The data has {len(table.names)} columns and the estimator was fitted on {width}; "
            "pass the same columns, in the same order."
        )
    if fitted_names and table.matrix is not None:
        return fitted_names, Table(dict(zip(fitted_names, table.matrix.T, strict=True)))
    return table.names, table


def _bind_text(table: Table | None) -> tuple[list[str], Table | None]:
    """A vectorizer does not record the name of the column that it was fitted on."""
    if table is None or BARE_TEXT in table.names:
        return [BARE_TEXT], table
    if len(table.names) > 1:
        raise DataError(
            f"The vectorizer was fitted on bare text, and the data has the columns "
            f"{listed(table.names)}; pass the documents alone, or rename their column to "
            f"{BARE_TEXT!r}."
        )
    return table.names, table


def _typed(trace: PipelineTrace, name: str, column: Any, rows: int) -> Any:
    """A column of the type of its levels. One that is no input is filled with a valid value."""
    first = next(iter(trace.levels.get(name, [1.0])))
    if column is None:
        if trace.table and name in trace.table.names:
            first = next((v for v in trace.table.coded(name).values if v is not None), first)
            if kind(source := trace.table.source(name)) == "pandas.Series" and source.count():
                return source.dropna().iloc[:1].to_numpy().repeat(rows)
        return np.full(rows, first, dtype=object if isinstance(first, str) else type(first))
    if type(first) is bool and trace.has_own_code and all(value in (0, 1) for value in column):
        return column.astype(bool)
    whole = type(first) is int and column.dtype == float and (column % 1 == 0).all()
    return column.astype(int) if whole and trace.is_category(name) else column


def _frame(columns: Columns) -> Any:
    if find_spec("pandas") is None:
        import polars

        lists = {name: column.tolist() for name, column in columns.items()}
        return polars.DataFrame(lists, strict=False)
    import pandas

    if all(column.dtype == float for column in columns.values()):
        return pandas.DataFrame(np.array(list(columns.values())).T, columns=list(columns))
    # pandas would read a column of text and None as text and NaN.
    return pandas.DataFrame(
        {n: pandas.Series(c, dtype=object) if c.dtype == object else c for n, c in columns.items()}
    )


def _as_given(
    estimator: Any, data: Any, names: list[str], by_name: bool
) -> Callable[[Places], Answers] | None:
    """Ask about the user's own object if possible: the original may tell its types apart."""
    if by_name and kind(data) == "pandas.DataFrame" and set(names) <= set(data.columns):
        return lambda places: _answers(estimator, data[names].iloc[places], {})
    if not by_name and type(data) is np.ndarray:
        return lambda places: _answers(estimator, data[places], {})
    return None


def _answers(estimator: Any, X: Any, options: dict[str, Any]) -> Answers:
    # A step with copy=False overwrites what it is given.
    def fresh() -> Any:
        return X.copy() if hasattr(X, "copy") else X

    if not hasattr(estimator, "predict_proba"):
        return two_classes(estimator.predict(fresh(), **options)), None
    return np.asarray(estimator.predict_proba(fresh()), float), estimator.predict(fresh())
