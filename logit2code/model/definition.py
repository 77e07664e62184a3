"""Everything that a model holds, and the checks that it is consistent and within the limits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import ModelError
from logit2code.model.functions import domains
from logit2code.model.inputs import Input, Label, check_labels
from logit2code.model.links import Floats, Link
from logit2code.model.terms import (
    ARITY,
    MISSING_BIN,
    Apply,
    Condition,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Product,
    Relation,
    Value,
    Words,
    fold,
    walk,
    word_sums,
)

MAX_TERMS = 1_000_000
MAX_LEVELS = 100_000
MAX_CLASSES = 1_000
MAX_NESTING = 24
MAX_DEGREE = 9
MAX_WORDS = 1_000_000
MAX_WORD_SUMS = 1_000
MAX_WORD_WEIGHTS = 5_000_000


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of the fitted parameters.

    Parameter i multiplies `columns[i]` in logit `outcomes[i]`; an intercept's column is 1.
    """

    outcomes: tuple[int, ...]
    columns: tuple[Linear, ...]
    matrix: Floats


@dataclass(frozen=True)
class CardPart:
    """One input's line of a scorecard."""

    name: str
    points: Linear
    shortfall: Linear  # the points lost; a reason is given only where this is above 0
    reason: str


@dataclass(frozen=True)
class Card:
    """Points and reasons. Of two equal shortfalls, the earlier part comes first."""

    base: float
    parts: tuple[CardPart, ...]
    reason_count: int
    points: float
    odds: float
    pdo: float
    adverse: int = 1  # the place of the class that more points make less likely
    cutoff: float | None = None  # if there is one, a total below it predicts the adverse class

    @cached_property
    def is_whole(self) -> bool:
        groups, numbers = self.total.groups, [self.base, *self.total.weights.values()]
        slopes = groups.single or any(p for table in groups.pieces.values() for _, p in table)
        return not slopes and all(float(number).is_integer() for number in numbers)

    @cached_property
    def total(self) -> Linear:
        return fold((part.points for part in self.parts), [1.0] * len(self.parts), self.base)


@dataclass(frozen=True)
class Bands:
    edges: tuple[float, ...]
    shares: tuple[float, ...]  # of the rows below, between and above the edges, and then missing

    def __post_init__(self) -> None:
        rising = all(low < high for low, high in pairwise((-math.inf, *self.edges, math.inf)))
        if (
            not rising
            or len(self.shares) != len(self.edges) + 2
            or not 0.99 < sum(self.shares) < 1.01
        ):
            raise ModelError("The totals of the training rows do not add up.")


@dataclass(frozen=True)
class Baseline:
    """Totals of the training rows, or of a sample of them, for an audit to measure drift from."""

    rows: int
    inputs: dict[str, Bands]  # the numbers; a category has its levels' shares
    # Of the probability, for the class of each logit; none if no row had one.
    scores: tuple[Bands, ...]
    mean_scores: tuple[float, ...]  # for each class
    auc: float | None


@dataclass(frozen=True)
class Decision:
    """Of two classes, the positive one is predicted where `value relation limit` holds."""

    value: Literal["logit", "points"]
    relation: Literal[">", ">=", "<"]
    limit: float

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        compare = {">": np.greater, ">=": np.greater_equal, "<": np.less}[self.relation]
        return compare(values, self.limit)


@dataclass(frozen=True, eq=False, repr=False)
class Definition:
    inputs: tuple[Input, ...]
    classes: tuple[Label, ...]
    logits: tuple[Linear, ...]
    link: Link = "sigmoid"
    threshold: float = 0.5
    positive_on_tie: bool = False
    conditions: tuple[Condition, ...] = ()  # besides the domains of its own functions
    covariance: Covariance | None = None
    card: Card | None = None
    class_shares: tuple[float, ...] = ()  # of the training rows, where that is known
    target: str | None = None  # the column of outcomes in training, if it had a name
    trials: str | None = None  # likewise the column of trials, among which that counted events
    positive_stated: bool = False  # the user chose the positive class, and no default did
    # For each input with automatic bins, the coefficient of its weight of evidence.
    woe_coefficients: Mapping[str, float] = field(default_factory=dict)
    # The inputs that selection left out, and why.
    dropped: Mapping[str, str] = field(default_factory=dict)
    baseline: Baseline | None = None
    statistics: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what training or import did that the user should know

    def __post_init__(self) -> None:
        self._check_outcomes()
        if not self.inputs:
            raise ModelError("The model has no inputs; give it at least one.")
        if len(self.by_name) != len(self.inputs):
            raise ModelError("The model lists an input twice; give each a name of its own.")
        for spec in self.inputs:
            _check_limit(len(spec.levels), MAX_LEVELS, f"levels in {spec.name!r}")
        self._check_terms()

    @cached_property
    def by_name(self) -> dict[str, Input]:
        return {spec.name: spec for spec in self.inputs}

    @cached_property
    def documents(self) -> tuple[str, ...]:
        """The names of the inputs that hold free text."""
        return tuple(spec.name for spec in self.inputs if spec.is_document)

    @property
    def is_binary(self) -> bool:
        return len(self.logits) == 1

    @property
    def cutoff(self) -> float:
        """The threshold on the scale of the logit, where decisions need no exp."""
        if self.link == "identity":
            return self.threshold
        return math.log(self.threshold / (1.0 - self.threshold))

    @property
    def decision(self) -> Decision:
        if self.card and self.card.cutoff is not None:
            return Decision("points", "<" if self.card.adverse else ">=", self.card.cutoff)
        return Decision("logit", ">=" if self.positive_on_tie else ">", self.cutoff)

    @cached_property
    def all_conditions(self) -> tuple[Condition, ...]:
        """Every condition on a row, ordered so that each can be computed if the earlier hold."""
        roots = [*self.logits, *(condition.argument for condition in self.conditions)]
        return tuple(dict.fromkeys([*domains(roots), *self.conditions]))

    def _check_outcomes(self) -> None:
        check_labels(self.classes, "classes")
        _check_limit(len(self.classes), MAX_CLASSES, "classes")
        if self.link not in get_args(Link):
            raise ModelError(f"The link {self.link!r} is not one of {get_args(Link)}.")
        count = len(self.classes)
        one_logit = self.link in ("sigmoid", "identity")
        if not (count == 2 and self.is_binary if one_logit else len(self.logits) == count > 2):
            raise ModelError(
                f"A {self.link} model cannot have {count} classes and {len(self.logits)} logits."
            )
        if not (0 < self.threshold < 1 or (self.link == "identity" and self.threshold in (0, 1))):
            raise ModelError(f"The threshold is {self.threshold}; give one between 0 and 1.")
        if len(self.class_shares) not in (0, count):
            raise ModelError("The model needs one share for each class.")
        if not one_logit and self.threshold != 0.5:
            raise ModelError("A threshold needs two classes; with more, the likeliest is chosen.")

    def _check_terms(self) -> None:
        scored = list(self.logits)
        if self.card:
            two_classes = self.link == "sigmoid" and self.card.adverse in (0, 1)
            if not two_classes or not 0 <= self.card.reason_count <= len(self.card.parts):
                raise ModelError("A scorecard needs two classes, and an input for each reason.")
            scored += [self.card.total, *(part.shortfall for part in self.card.parts)]
        if self.covariance:
            size = len(self.covariance.columns)
            fits = (
                self.covariance.matrix.shape == (size, size) == (len(self.covariance.outcomes),) * 2
            )
            if not fits or not set(self.covariance.outcomes) <= set(range(len(self.logits))):
                raise ModelError("The covariance does not match the model's parameters.")
            scored += self.covariance.columns
        if not {condition.relation for condition in self.conditions} <= set(get_args(Relation)):
            raise ModelError(f"A condition's relation is not one of {get_args(Relation)}.")
        roots = scored + [condition.argument for condition in self.conditions]
        _check_limit(max(root.depth for root in roots), MAX_NESTING, "levels of nesting")
        linears = list(walk(roots))
        _check_limit(sum(len(linear.weights) for linear in linears), MAX_TERMS, "terms")
        if self.documents:
            _check_vocabularies(roots)
        for linear in linears:
            numbers = (linear.constant, *linear.weights.values(), *linear.centres.values())
            if not all(map(math.isfinite, numbers)):
                raise ModelError("A coefficient is not a finite number; check the model's source.")
            if not linear.centres.keys() <= linear.groups.single.keys():
                raise ModelError("A level or a bin has a centre; only numeric terms may.")
            for bins in linear.groups.pieces:
                rising = all(low < high for low, high in pairwise(bins.edges))
                if not rising or not all(map(math.isfinite, bins.edges)):
                    raise ModelError(f"The bin edges {bins.edges} must be finite and rising.")
            for feature in linear.weights:
                if not self._is_sound(feature):
                    raise ModelError(f"The term {feature!r:.120} does not fit the model's inputs.")
        for name in sorted(set().union(*(linear.required for linear in scored))):
            if self.by_name[name].missing_ok:
                raise ModelError(
                    f"The input {name!r} may be missing, but a term has no rule for it."
                )

    def _is_sound(self, feature: Feature) -> bool:
        match feature:
            case Value(name):
                return name in self.by_name and self.by_name[name].is_number
            case Level(name, slot):
                spec = self.by_name.get(name)
                return spec is not None and spec.is_category and slot in spec.codes
            case Piece(bins, slot, power):
                highest_power = 0 if slot == MISSING_BIN else MAX_DEGREE
                return MISSING_BIN <= slot <= len(bins.edges) and 0 <= power <= highest_power
            case Fill(_, value, codes):
                return all(map(math.isfinite, (value, *codes)))
            case Apply(function, arguments):
                return ARITY.get(function) == len(arguments) and (
                    function != "power" or not arguments[1].weights
                )
            case Product(factors):
                return 2 <= len(factors) <= MAX_DEGREE
            case Words(vectorizer, weights, first):
                fits = 0 <= first < first + len(weights) <= len(vectorizer.words)
                return vectorizer.name in self.documents and fits and math.isfinite(sum(weights))


def _check_vocabularies(roots: Iterable[Linear]) -> None:
    for vectorizer, sums in word_sums(roots).items():
        name, words = repr(vectorizer.name), len(vectorizer.words)
        _check_limit(words, MAX_WORDS, f"words in the vocabulary of {name}")
        _check_limit(len(sums), MAX_WORD_SUMS, f"separate sums of the words of {name}")
        _check_limit(words * len(sums), MAX_WORD_WEIGHTS, f"weights for the words of {name}")


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ModelError(
            f"The model has {count:,} {what}, and the limit is {limit:,}; simplify it."
        )
