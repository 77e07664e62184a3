"""The Model that users hold."""

import hashlib
import os
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import ModelError, UnsupportedError
from logit2code.files import write_files
from logit2code.model import links, storage
from logit2code.model.centring import settle
from logit2code.model.coefficients import Coefficient, coefficients
from logit2code.model.contributions import contribution_terms
from logit2code.model.definition import Card, Definition
from logit2code.model.frames import Table
from logit2code.model.inputs import Input, Label
from logit2code.model.interval import interval_terms
from logit2code.model.links import Floats
from logit2code.model.naming import rule_texts
from logit2code.model.scoring import SumEvaluator
from logit2code.model.summary import summary
from logit2code.model.terms import Linear
from logit2code.model.text_table import Summary


class Model(Definition):
    """A logistic regression on raw data, and the reference for every export.

    In its methods, `X` is any table that `fit` takes, or one case as a dict. A row with no score
    has NaN for every number and None for every label.

    Attributes:
        inputs: The inputs in order, each with its `name` and, for a category, its `levels`.
        classes: The labels. Of two, the positive one is last.
        threshold: The positive class is predicted above this probability.
        notes: What training or the import left out, pooled, imputed or chose.
        dropped: The inputs that selection left out, each with the reason.
        statistics: What training recorded, such as the number of rows.
        fingerprint: The first 16 digits of the SHA-256 of the saved file.
    """

    @classmethod
    def assemble(
        cls,
        inputs: Iterable[Input],
        classes: Iterable[Label],
        logits: Iterable[Linear],
        **rest: Any,
    ) -> "Model":
        """A model from freshly folded logits, with only the centres that they need."""
        draft = cls(tuple(inputs), tuple(classes), tuple(logits), **rest)
        settled = tuple(settle(logit, draft.inputs) for logit in draft.logits)
        if settled == draft.logits:
            return draft
        return cls(draft.inputs, draft.classes, settled, **rest)

    def logit_values(self, X: Any) -> Floats:
        """Rows x `logits`, before the link."""
        return self._logits(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows x classes in the order of `classes`."""
        return self._logits(X, partial(links.probabilities, self.link))

    def decision_function(self, X: Any) -> Floats:
        """Return the logit: one for each row with two classes, and otherwise rows x classes."""
        logits = self._logits(X)
        if self.link == "identity":
            probability = links.probabilities(self.link, logits)
            with np.errstate(divide="ignore"):
                return np.log(probability[:, 1] / probability[:, 0])
        return logits[:, 0] if self.is_binary else logits

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's predicted class."""
        logits = self._logits(X := Table.of(X))
        if self.is_binary:
            values = self.points(X) if self.decision.value == "points" else logits[:, 0]
            chosen = self.decision.holds(values).astype(np.intp)
        else:
            chosen = logits.argmax(axis=1)
        unscored = np.isnan(logits[:, 0])
        if not unscored.any() and not isinstance(self.classes[0], str):
            return np.array(self.classes)[chosen]
        chosen[unscored] = -1
        return np.array([*self.classes, None], dtype=object)[chosen]

    def interval(self, X: Any) -> Floats:
        """Return the 95% confidence interval of the positive class's probability, as rows x 2."""
        return SumEvaluator(self, interval_terms(self))(X)

    def contributions(self, X: Any) -> Floats:
        """Return what each input adds to the log-odds of a typical case, as rows x inputs."""
        return SumEvaluator(self, contribution_terms(self))(X)

    def points(self, X: Any) -> Floats:
        """Return each row's total points on a scorecard."""
        return SumEvaluator(self, [self.require_card().total])(X)[:, 0]

    def shortfalls(self, X: Any) -> Floats:
        """Rows x the card's parts: the points that each input lost, less any allowance."""
        return SumEvaluator(self, [part.shortfall for part in self.require_card().parts])(X)

    def reasons(self, X: Any) -> NDArray[np.object_]:
        """Return rows x reasons, by points lost, with None where no further input lost any."""
        card, shortfalls = self.require_card(), self.shortfalls(X)
        order = np.argsort(-shortfalls, axis=1, kind="stable")[:, : card.reason_count]
        lost = np.take_along_axis(shortfalls, order, axis=1) > 0
        texts = np.array([*(part.reason for part in card.parts), None], dtype=object)
        return texts[np.where(lost, order, -1)]

    def require_card(self) -> Card:
        if self.card is None:
            raise UnsupportedError("The model has no points or reasons; make it a scorecard first.")
        return self.card

    def coefficients(self) -> list[Coefficient]:
        """Return a `Coefficient` for each term of the equation, in raw units."""
        return coefficients(self)

    def rules(self) -> dict[str, str]:
        """Return, by input, what happens to a missing value or an unseen level."""
        return rule_texts(self.inputs, self.logits, self.conditions)

    def summary(self) -> Summary:
        """Return the inputs, odds ratios and notes, which print in a terminal or a notebook."""
        return summary(self, self.fingerprint)

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def to_json(self) -> str:
        """Return the text of the model file."""
        return self._json

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `load` reads.

        Args:
            path: The file to write.
        """
        write_files({Path(path): self.to_json()})

    @cached_property
    def fingerprint(self) -> str:
        """The start of the SHA-256 of the saved file."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    @cached_property
    def _json(self) -> str:
        return storage.dumps(self)

    @cached_property
    def _logits(self) -> SumEvaluator:
        return SumEvaluator(self, self.logits)

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint}: {len(self.inputs)} inputs, classes {self.classes}>"


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise ModelError(
            f"A {type(model).__name__} is not a logit2code model; make one with fit, load, "
            "from_sklearn or their kin."
        )


def refuse_documents(model: Model) -> None:
    """For the targets that cannot read free text."""
    if model.documents:
        raise UnsupportedError(
            f"The input {model.documents[0]!r} is free text, which only the targets python, "
            "javascript and calculator can read, and SQL with the dialect duckdb or postgres; "
            "export to one of those."
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved `Model`. Loading runs no code.

    Args:
        path: A file that `Model.save` or a command wrote.
    """
    model, text = storage.read(Path(path), Model)
    vars(model)["_json"] = text  # so that it keeps the fingerprint which its exports carry
    return model
