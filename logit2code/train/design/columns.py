"""From what the survey found to the columns that are fitted, each a Linear of the raw inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.terms import Linear
from logit2code.model.vectorizer import Vectorizer
from logit2code.train.binning.partitions import Partition
from logit2code.train.data.moments import Spread
from logit2code.train.solving.blocks import ParameterLayout


class Dense(NamedTuple):
    """A column of numbers."""

    text: str
    place: int  # in the equation
    linear: Linear
    spread: Spread
    # The scaler. It is never applied to the data: it only sets the penalty on the raw weight.
    centre: float = 0.0
    scale: float = 1.0
    # Quicker ways to the Linear's values.
    plain: bool = False  # an input just as it came
    # An input and the value that it is imputed with, or None for its indicator of being missing.
    imputed: tuple[str, float | None] | None = None
    lookup: tuple[Partition, Floats] | None = None  # a value for each group
    never_negative: bool = False  # a negative weight would reverse a trend that was asked for
    information_value: float = 0.0  # of a weight of evidence


@dataclass(frozen=True)
class Factor:
    """One indicator for each group of a partition."""

    place: int
    partition: Partition
    reference: int | None  # the group that the user chose as the base

    @property
    def base(self) -> int:
        return self.reference or 0


class Vocabulary(NamedTuple):
    """One sparse column for each word of a document."""

    place: int
    vectorizer: Vectorizer


@dataclass(frozen=True)
class Design:
    inputs: dict[str, Input]
    dense: Sequence[Dense]  # the plain ones first
    factors: Sequence[Factor]
    notes: list[str] = field(default_factory=list)
    offset: tuple[str, float] | None = None  # an input whose weight is 1, and its mean
    vocabularies: Sequence[Vocabulary] = ()

    @cached_property
    def layout(self) -> ParameterLayout:
        groups = tuple(len(factor.partition.groups) for factor in self.factors)
        words = tuple(len(each.vectorizer.words) for each in self.vocabularies)
        return ParameterLayout(len(self.dense), groups, words)

    @cached_property
    def shifts(self) -> Floats:
        return np.array([column.spread.shift for column in self.dense])

    @cached_property
    def means(self) -> Floats:
        """Of the dense columns, once shifted."""
        return np.array([column.spread.mean - column.spread.shift for column in self.dense])

    @cached_property
    def scales(self) -> Floats:
        """For each parameter, what turns its raw weight into the penalised one."""
        scales = np.ones(self.layout.size)
        scales[: 1 + len(self.dense)] = [0.0, *(column.scale for column in self.dense)]
        return scales

    @cached_property
    def deviations(self) -> Floats:
        """For each parameter, what turns its raw weight into a typical change of the logit."""
        deviations = np.ones(self.layout.size)
        deviations[1 : 1 + len(self.dense)] = [column.spread.deviation for column in self.dense]
        return deviations

    def locate(self, parameter: int) -> Dense | tuple[Factor, int]:
        """A parameter other than the intercept: its column, or its factor and group."""
        for factor, span in zip(self.factors, self.layout.ranges, strict=True):
            if span.start <= parameter < span.stop:
                return factor, parameter - span.start
        return self.dense[parameter - 1]

    def text(self, parameter: int) -> str:
        for (_, vectorizer), span in zip(self.vocabularies, self.layout.word_ranges, strict=True):
            if span.start <= parameter < span.stop:
                return f"{vectorizer.name}:{vectorizer.words[parameter - span.start]}"
        found = self.locate(parameter)
        return found.text if isinstance(found, Dense) else found[0].partition.text(found[1])
