"""Models of R in .rds files: glm, rms's lrm, glmnet and nnet's multinom."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from logit2code.errors import DataError, Error, UnsupportedError
from logit2code.importers.check_against_original import (
    Answers,
    Columns,
    Original,
    check,
    two_classes,
)
from logit2code.importers.dummies import Dummies
from logit2code.importers.formulas import numerals
from logit2code.importers.imported_model import Outcome, assemble, regression
from logit2code.importers.operations import at
from logit2code.importers.pipeline_columns import PipelineColumn, Raw, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.r.design import model_matrix
from logit2code.importers.r.expressions import names_in, parts
from logit2code.importers.r.session import Call, r_session
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import Label
from logit2code.model.terms import Linear, fold


def from_r(
    path: str | os.PathLike[str], data: Any = None, *, penalty: float | str | None = None
) -> Model:
    """Import a model of R through Rscript, and check the `Model` against R's `predict`.

    Args:
        path: An .rds file of a glm, lrm, glmnet or multinom. R may run code in the file, so it must
            be one that you trust.
        data: Sample rows of raw data. They give the inputs' ranges and are checked too.
        penalty: The lambda of a glmnet: a number, or for cv.glmnet "lambda.min" or "lambda.1se".
    """
    if not Path(path).is_file():
        raise DataError(f"There is no file {path}; save the fit in R with saveRDS(fit, file).")
    if isinstance(penalty, str) and penalty not in ("lambda.min", "lambda.1se"):
        raise Error(f"The penalty is {penalty!r}; give a number, lambda.min or lambda.1se.")
    table = None if data is None else Table(data)
    with r_session() as call:
        with at(str(path)):
            [kind] = call("open_fit", str(Path(path).resolve()))
            if penalty is not None and "glmnet" not in kind:
                raise UnsupportedError("only glmnet takes a penalty; leave that out")
            fit = call("describe_glmnet", penalty) if "glmnet" in kind else call("describe_formula")
        return (_glmnet if "glmnet" in kind else _formula)(call, fit, table)


def _formula(call: Call, fit: Any, table: Table | None) -> Model:
    trees = [variable["tree"] for variable in fit["variables"]] + [fit["offset"] or {}]
    names = list(dict.fromkeys(name for tree in trees for name in names_in(tree)))
    if fit["data"] and (absent := [name for name in names if name not in fit["data"]]):
        raise UnsupportedError(
            f"The formula uses {absent[0]!r}, which is no column of the fit's data; make it one, "
            "or write its value in the formula."
        )
    # R wants a factor as text, even if its levels are numerals.
    factors = {
        names_in(variable["tree"])[0]: variable["levels"]
        for variable in fit["variables"]
        if _is_plain(variable["tree"]) and isinstance(variable.get("levels", [0])[0], str)
    }
    if table is None and fit["data"]:
        own = fit["data"].items()
        table = Table({n: _unspelled(values) if n in factors else values for n, values in own})
    trace = PipelineTrace(names, table)
    trace.has_own_code = True
    weights = np.array(fit["weights"], float)
    estimable = ~np.isnan(weights[0])  # R gives NA to a column that repeats others
    matrix = None
    if fit["covariance"]:
        matrix = np.array(fit["covariance"], float)
        matrix = matrix[np.ix_(*[np.tile(estimable, len(weights))] * 2)]

    def translate(_: list[PipelineColumn]) -> Outcome:
        columns, offset = model_matrix(trace, call, fit)
        if len(columns) != len(estimable):
            raise UnsupportedError(
                f"The formula gives {len(columns)} columns for {len(estimable)} coefficients; "
                "compute its unusual terms as columns, and fit again."
            )
        kept = [column for column, is_kept in zip(columns, estimable, strict=True) if is_kept]
        return regression(trace, _classes(fit), kept, weights[:, estimable], matrix, offset)

    model = assemble(trace, trace.follow(translate))

    def ask(columns: Columns) -> Answers:
        rows: dict[str, Any] = dict(columns)
        for name in factors.keys() & rows.keys():
            spelled = dict(zip(_unspelled(factors[name]), factors[name], strict=True))
            rows[name] = [v if is_blank(v) else spelled.get(v, str(v)) for v in rows[name]]
        return _answers(call("probabilities", rows))

    [target] = fit["target"] or [None]
    return check(replace(model, target=target), trace, Original(ask))


def _is_plain(tree: Any) -> bool:
    """Whether it is a column as it is, perhaps with another base level."""
    function, arguments, _ = parts(tree)
    return "name" in (arguments[0] if function == "relevel" else tree)


def _glmnet(call: Call, fit: Any, table: Table | None) -> Model:
    weights = np.array(fit["weights"], float)
    used: Any = weights[:, 1:].any(axis=0)
    dummies = Dummies(fit["names"], table, "")
    [has_offset] = fit["has_offset"]
    trace = PipelineTrace([*dummies.inputs, *["offset"] * has_offset], table)
    trace.notes[f"The coefficients are those at lambda = {fit['penalty'][0]:.6g}."] = None

    def translate(_: list[PipelineColumn]) -> Outcome:
        pairs = zip(dummies.columns(trace), used, strict=True)
        linears = [trace.linear(column) for column, is_used in pairs if is_used]
        offset = trace.linear(Raw("offset")) if has_offset else Linear()
        logits = [fold(linears, row[1:][used], row[0]) + offset for row in weights]
        if len(logits) == 2:
            logits = [logits[1] - logits[0]]
        return Outcome(_classes(fit), tuple(logits), "softmax" if logits[1:] else "sigmoid")

    model = assemble(trace, trace.follow(translate))

    def ask(columns: Columns) -> Answers:
        zeros = np.zeros(len(next(iter(columns.values()))))
        every = dummies.expanded({name: columns.get(name, zeros) for name in dummies.inputs})
        return _answers(call("probabilities", every, columns["offset"] if has_offset else None))

    return check(model, trace, Original(ask))


def _answers(rows: Any) -> Answers:
    answer = np.array(rows, float)
    return (two_classes(answer[:, 0]) if answer.shape[1] == 1 else answer), None


def _classes(fit: Any) -> tuple[Label, ...]:
    return tuple(_unspelled(fit["classes"] or [0, 1]))


def _unspelled(values: list[Any]) -> list[Any]:
    """R keeps a factor's levels as text, even if they were numbers or logical values."""
    present = {value for value in values if value is not None}
    if present <= {"FALSE", "TRUE"}:
        return [value and value == "TRUE" for value in values]
    numbers = dict(zip(present, numerals(list(present)), strict=True))
    return [numbers.get(value) for value in values]
