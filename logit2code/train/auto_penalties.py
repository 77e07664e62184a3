"""Choosing "auto" penalties: those with the least out-of-fold log-loss."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from logit2code.errors import DataError, FitError
from logit2code.model import metrics
from logit2code.model.links import Floats
from logit2code.train import fitted_model
from logit2code.train.data.batches import Data
from logit2code.train.data.rows import Rows
from logit2code.train.folds import split
from logit2code.train.options import DEFAULT_L2, Options
from logit2code.train.solving.problem import Problem, Progress
from logit2code.train.solving.warm_start import null_parameters

FOLDS = 5
_L2_GRID = [factor * 10.0**power for power in range(4, -5, -1) for factor in (3, 1)]
_L1_SHARES = 0.6 ** np.arange(1, 19)  # of the least penalty that leaves no weight
_PATIENCE = 3
_LEAST_MOVE = 1e-3  # of the largest weight


def choose_penalties(
    problem: Problem, notes: list[str], progress: Progress | None
) -> tuple[float, float]:
    """l2 and l1. If both are "auto", l1 is chosen first."""
    options, data = problem.options, problem.matrix.data
    l2 = DEFAULT_L2 if options.l2 == "auto" else float(options.l2)
    l1 = 0.0 if options.l1 == "auto" else float(options.l1)
    if "auto" not in (options.l1, options.l2):
        return l2, l1
    held, classes = data.held.unpacked(), data.survey.classes
    inner = replace(options, unseen="average")
    folds = [
        _Fold(held.subset(train), held.subset(test), inner)
        for train, test in split(held, classes, min(FOLDS, len(held)), 0)
    ]
    # The noise that l1 must outweigh grows as the root of the rows. The best l2 stays as it is.
    growth = (data.survey.rows / len(held)) ** 0.5
    l1 /= growth
    if options.l1 == "auto":
        ceiling = _l1_ceiling(problem, l2) / growth**2
        _, l1 = _best(folds, [(l2, _short(ceiling * share)) for share in _L1_SHARES], progress)
    if options.l2 == "auto":
        l2, _ = _best(folds, [(candidate, l1) for candidate in _L2_GRID], progress)
    chosen = {"l2": _short(l2) if options.l2 == "auto" else l2}
    chosen["l1"] = _short(l1 * growth) if options.l1 == "auto" else float(options.l1)
    found = " and ".join(f"{n}={v:g}" for n, v in chosen.items() if getattr(options, n) == "auto")
    notes.append(f"Chose {found} by the log-loss of {len(folds)}-fold cross-validation.")
    return chosen["l2"], chosen["l1"]


class _Fold:
    def __init__(self, train: Rows, test: Rows, options: Options) -> None:
        self._problem, self._test = Problem(Data.of(train, options), options), test
        self._last: Floats | None = None
        self._effects: Floats | float = 0.0
        self.is_settled = False  # the last change of penalty hardly moved a weight

    def loss(self, l2: float, l1: float) -> float:
        """Summed over the held-out rows that have a score, which are the same at any penalty."""
        problem, objective = self._problem, self._problem.objective(l2, l1)
        self._last = problem.optimum(objective, self._last).parameters
        classes, parameters = problem.matrix.data.survey.classes, objective.expand(self._last)
        effects = (parameters * problem.design.deviations)[:, 1:]
        moved, self._effects = np.abs(effects - self._effects).max(), effects
        self.is_settled = bool(moved < _LEAST_MOVE * np.abs(effects).max())
        logits = fitted_model.logits(problem.design, parameters, objective.free)
        model = fitted_model.model(problem.design, problem.matrix.data, logits)
        found = model.predict_proba(self._test.table())
        scored = np.flatnonzero(~np.isnan(found[:, 0]))
        labels, weights = self._test.labels(classes)[scored], self._test.weights(scored)
        weights = np.ones(len(scored)) if weights is None else weights
        if problem.matrix.class_weights is not None:
            weights = weights * problem.matrix.class_weights[labels]
        return (
            metrics.log_loss(labels, found[scored], weights) * weights.sum() if len(scored) else 0
        )


def _best(
    folds: list[_Fold], candidates: Iterable[tuple[float, float]], progress: Progress | None
) -> tuple[float, float]:
    """From the strongest penalty down, each fit starting at the last.

    It ends when the loss has turned, or the penalty has become too weak to matter.
    """
    losses: dict[tuple[float, float], float] = {}
    for l2, l1 in candidates:
        if progress:
            progress(f"Cross-validating l2={l2:g}, l1={l1:g}")
        try:
            losses[l2, l1] = sum(fold.loss(l2, l1) for fold in folds)
        except FitError:
            if not losses:
                raise
            break
        recent = list(losses.values())[-_PATIENCE:]
        if min(recent) > min(losses.values()) * 1.001 or all(fold.is_settled for fold in folds):
            break
    if not any(losses.values()):
        raise DataError("No held-out row could be scored to choose a penalty; give it as a number.")
    return min(losses, key=losses.__getitem__)


def _l1_ceiling(problem: Problem, l2: float) -> float:
    objective = problem.objective(l2, 1.0)
    assert objective.lasso is not None
    gradient = objective.at(null_parameters(objective)).gradient
    return float((np.abs(gradient) / objective.lasso)[objective.lasso > 0].max()) or 1.0


def _short(number: float) -> float:
    return float(f"{number:.2g}")
