"""The rows that a report's figures come from, and how far those figures can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from logit2code.errors import DataError
from logit2code.model import metrics
from logit2code.model.columns import Codes
from logit2code.model.core import Model
from logit2code.model.frames import Table, describe_numbers
from logit2code.model.links import Floats
from logit2code.model.outcomes import as_cases, has_trials, other_outcomes, outcome_labels
from logit2code.model.terms import special_codes
from logit2code.phrases import counted, listed
from logit2code.report.leakage import lone_auc

if TYPE_CHECKING:
    from logit2code.train import Validation

NEARLY_DETERMINES = 0.98  # the AUC of one input alone
_FEWEST_ROWS_JUDGED = 30
_FEWEST_OF_A_CLASS = 25
_MOST_UNSCORED = 0.05
_NEAR_CHANCE = 0.05  # in AUC
_LOW_SENSITIVITY = 0.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows that a report's figures come from. Make one with `Evidence.of`.

    Attributes:
        basis: A sentence that says where the figures come from.
        warnings: Reasons to distrust the figures or the model.
    """

    model: Model
    table: Table
    target: str | None
    labels: Codes  # each row's place in the classes; past them where it has no outcome
    probabilities: Floats  # rows x classes, NaN where there is no score
    counts: Floats  # frequency weights
    origin: Literal["folds", "training", "separate"]
    folds: int = 0
    given_bins: tuple[str, ...] = ()

    @staticmethod
    def of(
        model: Model,
        data: Any,
        target: str | None = None,
        validation: "Validation | None" = None,
        *,
        weights: str | None = None,
        trained_on: bool = False,
    ) -> "Evidence":
        """Score the rows that a report's figures will come from.

        Args:
            model: The model to measure.
            data: A table of rows.
            target: The name of the column of outcomes.
            validation: The result of `cross_validate` on these same rows, which makes the figures
                out-of-fold.
            weights: The name of a column of frequency weights.
            trained_on: Says that these are the training rows, where their statistics do not show
                it.
        """
        table = Table.of(data)
        if not table.rows:
            raise DataError("The data has no rows; give some to measure the model on.")
        trained_on = trained_on or (validation is None and _is_training(model, table))
        table, counts = as_cases(model, table, target, weights)
        labels = outcome_labels(model, table, target)
        if validation is None:
            origin: Any = "training" if trained_on else "separate"
            return Evidence(
                model, table, target, labels, model.predict_proba(table), counts, origin
            )
        if validation.classes != model.classes or len(validation.probabilities) != table.rows:
            raise DataError("The validation is of other rows or classes; run it on this data.")
        scores, folds, given = validation.probabilities, validation.folds, validation.given_bins
        return Evidence(model, table, target, labels, scores, counts, "folds", folds, given)

    def in_sample(self) -> "Evidence":
        """The final model on the rows that the folds came from."""
        return replace(self, probabilities=self.model.predict_proba(self.table), origin="training")

    @cached_property
    def weights(self) -> Floats:
        """Rows of an over-sampled training table stand for the population."""
        rate = None if self.origin == "separate" else self.model.statistics.get("base_rate")
        return self.counts if rate is None else metrics.at_base_rate(self.labels, self.counts, rate)

    @cached_property
    def usable(self) -> Codes:
        """The rows that have an outcome and a score."""
        known = (self.labels < len(self.model.classes)) & (self.weights > 0)
        return np.flatnonzero(known & ~np.isnan(self.probabilities[:, 0]))

    @property
    def with_outcome(self) -> int:
        return int(((self.labels < len(self.model.classes)) & (self.weights > 0)).sum())

    @cached_property
    def class_shares(self) -> Floats:
        rows, count = self.usable, len(self.model.classes)
        totals = np.bincount(self.labels[rows], self.weights[rows], count).astype(float)
        return np.asarray(totals / totals.sum())

    @cached_property
    def predictions(self) -> Codes:
        """For each usable row, the place of its predicted class."""
        model, scores = self.model, self.probabilities[self.usable]
        if not model.is_binary:
            return np.asarray(scores.argmax(axis=1))
        if self.origin == "folds":
            return (scores[:, 1] > model.threshold).astype(np.intp)
        return np.asarray(model.predict(self.table)[self.usable] == model.classes[1], np.intp)

    @property
    def accuracy(self) -> float:
        rows = self.usable
        return float(np.average(self.predictions == self.labels[rows], weights=self.weights[rows]))

    @cached_property
    def is_measurable(self) -> bool:
        return len(np.unique(self.labels[self.usable])) > 1

    @property
    def basis(self) -> str:
        if self.target is None:
            return "The data has no column of outcomes, so performance was not measured."
        if not self.is_measurable:
            return "Fewer than two classes have scored rows, so performance was not measured."
        rows = f"{len(self.usable):,} rows with outcomes in {self.target!r}"
        if has_trials(self.model, self.table):
            rows = f"{self.counts[self.usable].sum():,.0f} trials with events in {self.target!r}"
        text = {
            "folds": f"The figures are out-of-fold, on {rows}: each was scored by a model trained "
            f"without it, in {self.folds} folds.",
            "training": f"The figures are in-sample, on {rows} that the model was trained on.",
            "separate": f"The figures are on separate data: {rows}. They hold if none of those "
            "rows was used in training.",
        }[self.origin]
        if self.weights is not self.counts:
            text += (
                f" These rows are weighted to the base rate of {self.model.class_shares[1]:.2%}; "
            )
            text += "any test or later rows are taken as they are."
        left = np.count_nonzero(self.counts) - len(self.usable)
        return text + (f" Left out, with no outcome or no score: {left:,}." if left else "")

    @cached_property
    def warnings(self) -> list[str]:
        if not self.is_measurable:
            return []
        found = [*self._data_warnings(), *self._model_warnings()]
        if self.given_bins:
            found.append(
                f"The bins of {listed(self.given_bins)} were edited, and not learned inside each "
                "fold. If they were chosen by looking at these rows, the out-of-fold figures are "
                "optimistic; judge the model on test or later data."
            )
        if self.origin == "training":
            found.append(
                "These are the training rows, so the figures flatter the model; judge it on "
                "separate data, or by the out-of-fold figures of build."
            )
        for spec in self.model.inputs if len(self.usable) >= _FEWEST_ROWS_JUDGED else ():
            auc = lone_auc(spec, self.table, self.labels, len(self.model.classes))
            if auc >= NEARLY_DETERMINES:
                found.append(
                    f"{spec.name!r} alone nearly determines the target (AUC {auc:.3f}); check that "
                    "it is known before the outcome is, and if it is not, drop it."
                )
        return found

    def _data_warnings(self) -> Iterator[str]:
        scored, classes = len(self.usable), self.model.classes
        if others := other_outcomes(self.model, self.table, self.target):
            yield (
                f"The figures leave out {counted(others.total(), 'row')} whose outcome is none of "
                f"the classes: {listed([label for label, _ in others.most_common()])}."
            )
        if scored < (1 - _MOST_UNSCORED) * self.with_outcome:
            lacks = "the other folds" if self.origin == "folds" else "training"
            yield (
                f"Only {scored:,} of {self.with_outcome:,} rows have a score, so the figures say "
                f"nothing of the rest; most often those hold a level or a missing value that "
                f"{lacks} lacked."
            )
        counts = np.bincount(self.labels[self.usable], self.counts[self.usable], len(classes))
        if counts.min() < _FEWEST_OF_A_CLASS:
            yield (
                f"The figures rest on only {counted(counts.min(), 'row')} of "
                f"the class {classes[counts.argmin()]!r}, so they are very uncertain."
            )

    def _model_warnings(self) -> Iterator[str]:
        rows, model = self.usable, self.model
        labels, weights = self.labels[rows], self.weights[rows]
        auc = metrics.auc(labels, self.probabilities[rows], weights)
        if auc < 0.5 - _NEAR_CHANCE:
            swapped = self.origin != "folds" and model.is_binary
            advice = "check that the classes are not swapped" if swapped else "do not use it"
            yield f"The model ranks cases worse than chance (AUC {auc:.3f}); {advice}."
        elif auc < 0.5 + _NEAR_CHANCE:
            yield f"The model ranks cases no better than chance (AUC {auc:.3f}); do not rely on it."
        rare = int(self.class_shares.argmin())
        if model.is_binary:
            own = labels == rare
            found = np.average(self.predictions[own] == rare, weights=weights[own])
            if found < _LOW_SENSITIVITY:
                yield (
                    f"At its threshold the model finds {found:.1%} of {model.classes[rare]!r}. Its "
                    f"accuracy is {self.accuracy:.1%}, and always predicting "
                    f"{model.classes[1 - rare]!r} gives {self.class_shares.max():.1%}; choose a "
                    "threshold from the report's table."
                )


def _is_training(model: Model, table: Table) -> bool:
    """Whether the rows have the statistics that the model recorded in training."""
    matches = []
    if has_trials(model, table):  # what was recorded is weighted by them
        return bool(table.numbers(model.trials or "").sum() == model.statistics.get("rows"))
    as_long, coded = table.rows == model.statistics.get("rows"), special_codes(model.logits)
    for spec in model.inputs:
        if spec.shares:
            counts = np.bincount(table.slots(spec), minlength=len(spec.levels))[: len(spec.levels)]
            matches.append(
                np.allclose(
                    counts * sum(spec.shares), np.multiply(spec.shares, counts.sum()), rtol=1e-3
                )
            )
        elif spec.mean is not None and spec.low is not None and spec.high is not None:
            seen = describe_numbers(spec.name, table.numbers(spec.name))
            same_mean = abs((seen.mean or 0.0) - spec.mean) <= 1e-4 * (spec.high - spec.low)
            same_ends = (seen.low, seen.high) == (spec.low, spec.high)
            # The recorded mean is weighted, and leaves out any special codes.
            excused = as_long and (not spec.whole or spec.name in coded)
            matches.append(same_ends and (same_mean or excused))
    return bool(matches) and all(matches)
