"""The types of a model file's entries. A key with a default may be absent, as in version 1."""

from typing import Any

from msgspec import Struct, field

from logit2code.model.definition import Baseline
from logit2code.model.inputs import Input, Label, Other
from logit2code.model.links import Link
from logit2code.model.terms import Function, Relation

Argument = str | int  # an input's name, or a place in `shared`


class Term(Struct, forbid_unknown_fields=True):
    weight: float
    centre: float = 0.0
    value: str | None = None
    category: str | None = None
    level: Label | None = None
    other: Other | None = None
    bins: int | None = None
    slot: int | None = None
    power: int | None = None
    fill: Argument | None = None
    replacement: float | None = field(default=None, name="with")
    codes: tuple[float, ...] = ()
    apply: Function | None = None
    to: tuple[Argument, ...] = ()
    product: tuple[Argument, ...] = ()
    words: int | None = None
    weights: tuple[float, ...] = ()
    first: int = 0


class Sum(Struct):
    constant: float
    terms: list[Term]


class Bins(Struct):
    argument: Argument
    edges: tuple[float, ...]


class Condition(Struct):
    argument: Argument
    relation: Relation


class Covariance(Struct):
    outcomes: tuple[int, ...]
    columns: list[Sum]
    matrix: list[list[float]]


class CardPart(Struct):
    name: str
    reason: str
    points: Sum
    shortfall: Sum


class Card(Struct):
    base: float
    points: float
    odds: float
    pdo: float
    reason_count: int
    parts: list[CardPart]
    adverse: int = 1
    cutoff: float | None = None


class Document(Struct):
    classes: tuple[Label, ...]
    link: Link
    threshold: float
    positive_on_tie: bool
    inputs: tuple[Input, ...]
    shared: list[dict[str, Any]]
    logits: list[Sum]
    conditions: list[Condition]
    statistics: dict[str, float]
    notes: tuple[str, ...]
    covariance: Covariance | None = None
    card: Card | None = None
    baseline: Baseline | None = None
    dropped: dict[str, str] = field(default_factory=dict)
    target: str | None = None
    trials: str | None = None
    class_shares: tuple[float, ...] = ()
    positive_stated: bool = False
    woe_coefficients: dict[str, float] = field(default_factory=dict)
