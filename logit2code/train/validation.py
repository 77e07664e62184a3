"""Out-of-fold figures, with everything learned inside each fold."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError, Error
from logit2code.model import metrics
from logit2code.model.inputs import Label
from logit2code.model.links import Floats
from logit2code.train import parallel
from logit2code.train.binning.partitions import check_groups
from logit2code.train.data.batches import Data
from logit2code.train.data.column_stats import ColumnStats
from logit2code.train.data.rows import read_rows
from logit2code.train.fitting import fit_data
from logit2code.train.folds import split
from logit2code.train.options import FitOptions, Options, shows_options
from logit2code.train.solving.problem import Progress


@dataclass(frozen=True, eq=False)
class Validation:
    """The result of `cross_validate`.

    The figures are over all the scored rows together, with their frequency weights.

    Attributes:
        accuracy: The share of the rows whose class was predicted correctly.
        auc: The area under the ROC curve. With several classes, the mean of each against the rest.
        log_loss: The mean log-loss.
        folds: The number of folds.
        scored: The number of rows with a score.
        unscored: The number of rows without one.
        classes: The labels.
        probabilities: The out-of-fold probabilities as rows x classes, with NaN for no score.
        labels: Each row's true class, as an index into `classes`.
    """

    accuracy: float
    auc: float
    log_loss: float
    folds: int
    scored: int
    unscored: int
    classes: tuple[Label, ...]
    probabilities: Floats = field(repr=False)
    labels: NDArray[np.integer] = field(repr=False)
    is_weighted: bool = False
    given_bins: tuple[str, ...] = ()  # inputs with weights of evidence on bins that no fold chose


@shows_options
def cross_validate(
    X: Any,
    y: Any,
    folds: int = 5,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[FitOptions],
) -> Validation:
    """Score each row with a model trained on the other folds, and return a `Validation`.

    Args:
        X: The inputs, as in `fit`.
        y: The target, as in `fit`.
        folds: The number of stratified folds.
        seed: The seed that assigns rows to folds.
        progress: A function that is called now and then with a short status.
        **options: The options of `fit`.
    """
    settings = Options.of(options, X)
    with parallel.training():
        rows = read_rows(X, y, settings).unpacked()
        survey = ColumnStats([rows], settings)
        check_groups(survey.levels, settings)
        classes = survey.classes
        labels = rows.labels(classes)
        found = np.empty((len(rows), len(classes)))
        for number, (train, test) in enumerate(split(rows, classes, folds, seed), start=1):
            if progress:
                progress(f"Cross-validating, fold {number} of {folds}")
            try:
                model = fit_data(Data.of(rows.subset(train), settings), settings)
            except Error as error:
                cause = str(error)[0].lower() + str(error)[1:]
                raise type(error)(f"In fold {number} of {folds}, {cause}") from error
            found[test] = model.predict_proba(rows.subset(test).table())
    scored = np.flatnonzero(~np.isnan(found[:, 0]))
    if not len(scored):
        raise DataError(
            "No row could be scored, as each has a level that the other folds lack; drop any id "
            "column, or use unseen='average'."
        )
    everything = rows.unfiltered()
    probabilities = np.full((len(everything), len(classes)), np.nan)
    probabilities[slice(None) if rows.keep is None else rows.keep] = found
    found, labels, weights = found[scored], labels[scored], rows.weights(scored)
    if settings.base_rate is not None:
        weights = metrics.at_base_rate(labels, weights, settings.base_rate)
    chosen = found[:, 1] > settings.threshold if len(classes) == 2 else found.argmax(axis=1)
    return Validation(
        accuracy=float(np.average(chosen == labels, weights=weights)),
        auc=metrics.auc(labels, found, weights),
        log_loss=metrics.log_loss(labels, found, weights),
        folds=folds,
        scored=len(scored),
        unscored=len(everything) - len(scored),
        classes=classes,
        probabilities=probabilities,
        labels=everything.labels(classes).astype(np.intp),
        is_weighted=weights is not None,
        given_bins=tuple(
            dict.fromkeys([*settings.woe, *filter(settings.learns_bins, settings.groups)])
        ),
    )
