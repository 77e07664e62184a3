"""`fit`, from the rows to the finished model."""

import math
import warnings
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, Unpack

import numpy as np

from logit2code.model import metrics
from logit2code.model.core import Model
from logit2code.model.definition import Covariance
from logit2code.model.stability import baseline_rows, with_baseline
from logit2code.phrases import counted, listed
from logit2code.train import fitted_model, parallel
from logit2code.train.auto_penalties import choose_penalties
from logit2code.train.binning.partitions import check_groups
from logit2code.train.data.batches import Data
from logit2code.train.data.rows import read_rows
from logit2code.train.options import FitOptions, Options, shows_options
from logit2code.train.selection import select_inputs
from logit2code.train.solving.curvature import inverse
from logit2code.train.solving.gradient import ascend
from logit2code.train.solving.objective import Objective
from logit2code.train.solving.problem import Problem, Progress
from logit2code.train.solving.solver import Solution
from logit2code.train.solving.warm_start import null_loss

MOST_COVARIANCE_PARAMETERS = 1_000  # a million numbers in the model file


@shows_options
def fit(X: Any, y: Any, progress: Progress | None = None, **options: Unpack[FitOptions]) -> Model:
    """Train a logistic regression on raw data, and return its `Model`.

    The model's `notes` say what training did. docs/training.md covers the methods.

    Args:
        X: The inputs: a pandas, Polars or Arrow table, a dict of columns, a list of records or a
            2-D array.
        y: The target: a column, or the name of one in `X`.
        progress: A function that is called now and then with a short status.
        features: The columns to use. By default they are all but those that identify a row.
        scale: How numbers are scaled for the penalty: "standard", "minmax", "robust" or "none".
        l2: The ridge penalty, or "auto". 0 gives maximum likelihood, with standard errors.
        l1: The lasso penalty, or "auto".
        firth: Use Firth's bias reduction in place of the penalties.
        categorical: Numeric columns to treat as categories.
        text: Columns of free text, whose words are weighted by TF-IDF. A bare list of strings as
            `X` is such a column, named "text".
        min_documents: A word is kept only if at least this many different documents hold it.
        ngrams: The most words in a row that count as one, such as 2 for "not good".
        reference: The reference level, by column.
        min_frequency: Levels with fewer rows than this share one weight.
        terms: Extra terms, such as "log(income)", "age*dose" or "rcs(age, 4)".
        bins: Bin edges or "auto" by column, or "auto" for all columns.
        groups: Lists of levels that share a bin, by column.
        woe: Columns whose given edges or groups get weights of evidence.
        special: Special codes, such as -1, that get weights of their own, by column.
        min_bin_share: The smallest share of the rows in an automatic bin.
        monotone: The trend over bins, for all columns or by column: "none", "auto", "rising" or
            "falling".
        select: "auto" drops weak, redundant and wrong-signed inputs.
        offset: A column whose coefficient is fixed at 1.
        trials: A column of numbers of trials, among which `y` counts the events.
        base_rate: The population's rate of the positive class, if the sample's differs.
        weights: Frequency weights: a column, or the name of one in `X`.
        balanced: Give every class the same total weight.
        positive: The positive class. By default it is the later of the two in order.
        threshold: The positive class is predicted above this probability.
        missing: "learn" imputes missing values, and "drop" fits the complete rows only.
        unseen: A level that training lacked gets no score ("none") or the average ("average").
        solver: "auto", or "gradient" for plain gradient ascent.
        learning_rate: The step size of gradient ascent.
        iterations: The most steps of gradient ascent.
    """
    settings = Options.of(options, X)
    if type(X).__name__ == "LazyFrame" and isinstance(y, str):
        from logit2code.tables.spool import Spool, held_or_spooled

        if isinstance(parts := held_or_spooled(X.collect_batches()), Spool):
            return fit_batches(parts.__iter__, y, progress, **options)
        X = next(iter(parts), X)
    with parallel.training():
        return _fit_whole(Data.of(read_rows(X, y, settings), settings), y, settings, progress)


@shows_options
def fit_batches(
    batches: Callable[[], Iterable[Any]],
    target: str,
    progress: Progress | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Train on more rows than memory holds, and return the `Model`.

    Args:
        batches: A function that gives the same Polars frames each time that it is called. They must
            all have the same columns and types.
        target: The name of the target's column.
        progress: A function that is called now and then with a short status.
        **options: The options of `fit`.
    """
    settings = Options.of(options)
    if progress:
        progress("Surveying the rows")
    with parallel.training():
        return _fit_whole(Data.streamed(batches, target, settings), target, settings, progress)


def _fit_whole(data: Data, target: Any, options: Options, progress: Progress | None) -> Model:
    """With the totals that an audit needs, which a fold's model does without."""
    check_groups(data.survey.levels, options)
    given = {"target": target, "trials": options.trials}
    model = fit_data(
        data, options, progress, **{k: v for k, v in given.items() if isinstance(v, str)}
    )
    rows, places = data.held, baseline_rows(len(data.held), len(model.inputs))
    rows = rows.subset(places) if len(places) < len(rows) else rows
    labels, weights = rows.labels(model.classes), rows.weights()
    if options.base_rate is not None:
        weights = metrics.at_base_rate(labels, weights, options.base_rate)
    return with_baseline(model, rows.table(), labels, weights)


def fit_data(data: Data, options: Options, progress: Progress | None = None, **names: str) -> Model:
    problem = Problem(data, options)
    notes = [*_data_notes(data, options), *problem.design.notes]
    l2, l1 = choose_penalties(problem, notes, progress)
    if progress:
        passes = count(1)
        problem.matrix.on_pass = lambda: progress(f"Fitting, pass {next(passes)}")
    objective = problem.objective(l2, l1)
    if options.select == "auto":
        objective, solution, dropped = select_inputs(problem, objective)
        notes = [note for note in notes if not note.startswith(tuple(map(repr, dropped)))]
    else:
        solution, dropped = problem.optimum(objective), {}
    objective, solution = problem.keep_trends(objective, solution, notes)
    notes += [
        n for n in problem.collinearity_notes(objective) if not any(repr(d) in n for d in dropped)
    ]
    if options.solver == "gradient":
        solution = _by_gradient(objective, solution, options, notes)
    design, parameters = problem.design, objective.expand(solution.parameters)
    population: dict[str, Any] = {}
    statistics = _statistics(objective, solution)
    if (rate := options.base_rate) is not None:
        others, events = (1, 1) if options.balanced else data.survey.class_counts
        parameters[0, 0] += math.log(rate / (1 - rate) * others / events)
        population["class_shares"], statistics["base_rate"] = (1.0 - rate, float(rate)), float(rate)
        notes.append(
            f"The intercept was moved from the sample's rate of {events / (events + others):.2%} "
            f"to a base rate of {rate:.2%}; standard errors are those of the sample."
        )
    logits = fitted_model.logits(design, parameters, parameters != 0 if l1 else objective.free)
    if l1:
        read = frozenset().union(*(logit.names for logit in logits))
        offered = {name for column in design.dense for name in column.linear.names}
        offered |= {factor.partition.spec.name for factor in design.factors}
        if unused := [name for name in design.inputs if name in offered and name not in read]:
            notes.append(f"Left out {listed(unused)}: given no weight by l1.")
    covariance = _covariance(objective, solution, options, notes)
    return fitted_model.model(
        design,
        data,
        logits,
        positive_stated=options.positive is not None,
        woe_coefficients=fitted_model.woe_coefficients(design, parameters),
        threshold=float(options.threshold),
        covariance=covariance,
        statistics=statistics,
        dropped=dropped,
        notes=tuple(notes),
        **population,
        **names,
    )


def _data_notes(data: Data, options: Options) -> list[str]:
    notes = []
    if data.survey.incomplete:
        cause = "value" if options.missing == "drop" else "document, which gets no score"
        notes.append(f"Left out {counted(data.survey.incomplete, 'row')} with a missing {cause}.")
    if not data.is_whole:
        notes.append(
            f"The weights were fitted to all {data.survey.rows:,} rows; any medians, quartiles, "
            f"automatic bins and automatic penalties come from a sample of {len(data.held):,}."
        )
    if options.balanced and options.base_rate is None:
        notes.append("The classes were balanced, so probabilities do not follow their true shares.")
    return notes


def _by_gradient(
    objective: Objective, optimum: Solution, options: Options, notes: list[str]
) -> Solution:
    rate, iterations = options.learning_rate, options.iterations
    solution, distance = ascend(objective, optimum.parameters, rate, iterations)
    if not solution.converged:
        notes.append(
            f"Gradient ascent has not converged: after {counted(iterations or 0, 'step')} a scaled "
            f"weight is {distance:.2g} from the optimum; raise iterations or learning_rate."
        )
        warnings.warn(notes[-1], RuntimeWarning, stacklevel=5)
    return solution


def _covariance(
    objective: Objective, solution: Solution, options: Options, notes: list[str]
) -> Covariance | None:
    if objective.l1 or objective.l2 or not solution.converged:
        return None
    if options.balanced:
        notes.append("There are no standard errors: balancing weights are not counts of rows.")
        return None
    if len(solution.parameters) > MOST_COVARIANCE_PARAMETERS:
        notes.append(f"There are no standard errors above {MOST_COVARIANCE_PARAMETERS:,} weights.")
        return None
    if options.select == "auto":
        notes.append("The p values are too small, as they take the selected inputs as given.")
    if options.firth:
        notes.append("Firth's correction: the standard errors come from the inverse of X'WX.")
    if any(column.lookup for column in objective.matrix.design.dense):
        notes.append("The standard errors are too small, as they take automatic bins as given.")
    matrix = inverse(objective.information(solution.parameters))
    return fitted_model.covariance(objective.matrix.design, objective.free, matrix)


def _statistics(objective: Objective, solution: Solution) -> dict[str, float]:
    data = objective.matrix.data
    survey = data.survey
    statistics = {
        "rows": survey.weight if data.held.doubled else objective.matrix.rows,
        "events": survey.class_counts.min(),
        "parameters": _parameter_count(objective),
        "deviance": 2 * solution.loss,
        "null_deviance": 2 * null_loss(objective),
        "l1": objective.l1,
        "l2": objective.l2,
    }
    if not (objective.l1 or objective.l2):
        statistics["aic"] = 2 * solution.loss + 2 * len(solution.parameters)
    return {name: float(value) for name, value in statistics.items()}


def _parameter_count(objective: Objective) -> int:
    """For each logit, without the intercept. Bins count one by one, and a base level does not."""
    design = objective.matrix.design
    free: list[bool] = np.asarray(objective.free.any(axis=0)).tolist()
    columns = (column for column, is_free in zip(design.dense, free[1:], strict=False) if is_free)
    count = sum(len(column.lookup[0].groups) - 1 if column.lookup else 1 for column in columns)
    count += sum(design.layout.words)
    return count + sum(min(free[at].count(True), len(free[at]) - 1) for at in design.layout.ranges)
