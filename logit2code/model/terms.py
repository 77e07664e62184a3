"""The one representation of a model's arithmetic, and the one function that folds it.

    Linear  = constant + sum of weight * (feature - centre)
    Feature = Value | Level | Piece | Fill | Apply | Product | Words

A preprocessing step maps Linears to Linears, so scalers, PCA, encoders and the coefficients
themselves all reduce to `fold`. A term is kept as `w * (x - centre)` while folding,
because multiplying it out would cost a column such as Unix time half its digits. In a finished
model, `centring.settle` leaves it so only where precision requires.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from logit2code.model.inputs import Slot
from logit2code.model.links import Floats
from logit2code.model.vectorizer import Vectorizer

Function: TypeAlias = Literal["abs", "divide", "exp", "log", "max", "min", "power", "sigmoid"]
ARITY: dict[Function, int] = {
    "abs": 1, "divide": 2, "exp": 1, "log": 1, "max": 2, "min": 2, "power": 2, "sigmoid": 1,
}  # fmt: skip

MISSING_BIN = -1


@dataclass(frozen=True, slots=True)
class Value:
    """A numeric input, as it is."""

    name: str


@dataclass(frozen=True, slots=True)
class Level:
    """1 where a category input holds this slot, else 0."""

    name: str
    slot: Slot


@dataclass(frozen=True)
class Bins:
    """A number line cut at rising edges. A value on an edge belongs to the bin above it.

    To close a bin on the other side, or to give one value a bin of its own, use `above(edge)`.
    """

    argument: Linear
    edges: tuple[float, ...]

    def origin(self, slot: int) -> float:
        """The point from which a bin's polynomial is measured: its lower edge, if it has one."""
        return readable_edge(self.edges[max(slot - 1, 0)])[0] if self.edges else 0.0

    def point(self, slot: int) -> float | None:
        """The one value in the bin, if it holds just one."""
        inside = 0 < slot < len(self.edges) and self.edges[slot] == above(self.edges[slot - 1])
        return self.edges[slot - 1] if inside else None

    @cached_property
    def _hash(self) -> int:
        return hash((self.argument, self.edges))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Bins, (self.argument, self.edges)


@dataclass(frozen=True, slots=True)
class Piece:
    """(argument - origin) ** power inside one bin, else 0: with power 0, the bin's indicator.

    The slot is the number of edges at or below the value, or MISSING_BIN.
    """

    bins: Bins
    slot: int
    power: int = 0


@dataclass(frozen=True, slots=True)
class Fill:
    """The argument, or `value` where that is missing or is one of the special `codes`."""

    argument: Linear
    value: float
    codes: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Apply:
    """A function of Linears. A row outside its domain gets no score."""

    function: Function
    arguments: tuple[Linear, ...]


@dataclass(frozen=True, slots=True)
class Product:
    factors: tuple[Linear, ...]


@dataclass(frozen=True)
class Words:
    """A weighted sum of a document's vectorised words.

    The weights are for the words from `first` on, so that one word alone is small. `fold` adds up
    the sums of one vectorizer, so a finished logit has one term for its whole vocabulary.
    """

    vectorizer: Vectorizer
    weights: tuple[float, ...] = field(repr=False)
    first: int = 0

    @property
    def name(self) -> str:
        return self.vectorizer.name

    @cached_property
    def every_weight(self) -> Floats:
        weights = np.zeros(len(self.vectorizer.words))
        weights[self.first : self.first + len(self.weights)] = self.weights
        return weights

    def __hash__(self) -> int:
        return hash((self.first, self.weights[:8]))  # all the weights are slow to hash


Feature: TypeAlias = Value | Level | Piece | Fill | Apply | Product | Words


@dataclass(frozen=True)
class Linear:
    """Immutable. Arithmetic with numbers and other Linears folds as it goes."""

    constant: float = 0.0
    weights: Mapping[Feature, float] = field(default_factory=dict)
    centres: Mapping[Feature, float] = field(default_factory=dict)

    @staticmethod
    def of(feature: Feature) -> Linear:
        return Linear(0.0, {feature: 1.0})

    @cached_property
    def _hash(self) -> int:
        return hash((self.constant, frozenset(self.weights.items())))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        """Without what is cached: the hash of a name differs from process to process."""
        return Linear, (self.constant, self.weights, self.centres)

    def __add__(self, other: Linear | float) -> Linear:
        if isinstance(other, Linear):
            return fold([self, other], [1.0, 1.0])
        return Linear(self.constant + float(other), self.weights, self.centres)

    __radd__ = __add__

    def __sub__(self, other: Linear | float) -> Linear:
        return self + -other

    def __rsub__(self, other: float) -> Linear:
        return -self + other

    def __neg__(self) -> Linear:
        return self * -1.0

    def __mul__(self, factor: float) -> Linear:
        return fold([self], [factor])

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Linear:
        return self * (1.0 / float(divisor))

    @property
    def raw_constant(self) -> float:
        """The constant with every centre multiplied out."""
        shifts = (-self.weights[feature] * centre for feature, centre in self.centres.items())
        return math.fsum([self.constant, *shifts])

    @property
    def feature(self) -> Feature | None:
        """The feature, if this is one feature and nothing more."""
        if len(self.weights) != 1 or self.constant or self.centres:
            return None
        [(feature, weight)] = self.weights.items()
        return feature if weight == 1.0 else None

    @cached_property
    def names(self) -> frozenset[str]:
        """The inputs that it reads."""
        direct = {f.name for f in self.weights if isinstance(f, Value | Level | Words)}
        return frozenset(direct.union(*(part.names for part in self.parts)))

    @cached_property
    def required(self) -> frozenset[str]:
        """The numbers without which it has no value: those read outside any Fill or bin."""
        found: set[str] = set()
        for feature in self.weights:
            if isinstance(feature, Value):
                found.add(feature.name)
            elif isinstance(feature, Apply | Product):
                found.update(*(part.required for part in arguments(feature)))
        return frozenset(found)

    @cached_property
    def parts(self) -> tuple[Linear, ...]:
        """The distinct Linears nested directly in it."""
        return tuple(dict.fromkeys(part for f in self.weights for part in arguments(f)))

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self)


@dataclass(frozen=True)
class Groups:
    """A Linear's terms with the indicators of each category, and of each Bins, in one table."""

    single: dict[Feature, float]
    levels: dict[str, dict[Slot, float]]
    pieces: dict[Bins, dict[tuple[int, int], float]]  # by (slot, power)

    @staticmethod
    def of(linear: Linear) -> Groups:
        groups = Groups({}, {}, {})
        for feature, weight in linear.weights.items():
            if isinstance(feature, Level):
                groups.levels.setdefault(feature.name, {})[feature.slot] = weight
            elif isinstance(feature, Piece):
                groups.pieces.setdefault(feature.bins, {})[feature.slot, feature.power] = weight
            else:
                groups.single[feature] = weight
        return groups


Relation: TypeAlias = Literal[">", ">=", "!="]


@dataclass(frozen=True, slots=True)
class Condition:
    """A row is scored only if `argument relation 0` holds, or the argument is missing."""

    argument: Linear
    relation: Relation

    @property
    def barred(self) -> tuple[str, float] | None:
        """An input's name and a value, if all that it does is to bar that value."""
        raw = Linear(0.0, self.argument.weights, self.argument.centres).feature
        if isinstance(raw, Value) and self.relation == "!=":
            return raw.name, 0.0 - self.argument.constant
        return None


def fold(linears: Iterable[Linear], weights: Iterable[float], constant: float = 0.0) -> Linear:
    """constant + the sum of weight * linear, as one Linear over the features beneath.

    A feature whose weight comes to zero stays: its domain still decides which rows are scored.
    """
    constants = [float(constant)]
    total: dict[Feature, float] = {}
    centres: dict[Feature, float] = {}
    for linear, outer in zip(linears, map(float, weights), strict=True):
        constants.append(outer * linear.constant)
        for feature, inner in linear.weights.items():
            weight = outer * inner
            earlier = total.get(feature, 0.0)
            total[feature] = earlier + weight
            if linear.centres or centres:
                own, kept = linear.centres.get(feature, 0.0), centres.get(feature, 0.0)
                # Two centres for one feature: keep that of the heavier term.
                if abs(weight) >= abs(earlier):
                    constants.append(earlier * (own - kept))
                    kept = own
                else:
                    constants.append(weight * (kept - own))
                if kept:
                    centres[feature] = kept
                else:
                    centres.pop(feature, None)
    if Words in map(type, total):
        _add_up_words(total, centres, constants)
    finite = all(map(math.isfinite, constants))
    return Linear(math.fsum(constants) if finite else math.nan, total, centres)


def _add_up_words(
    total: dict[Feature, float], centres: dict[Feature, float], constants: list[float]
) -> None:
    """Replace the several sums of each vectorizer with one."""
    alike: dict[Vectorizer, list[Words]] = {}
    for feature in total:
        if isinstance(feature, Words):
            alike.setdefault(feature.vectorizer, []).append(feature)
    for vectorizer, sums in alike.items():
        if len(sums) > 1:
            weights = np.zeros(len(vectorizer.words))
            for words in sums:
                outer = total.pop(words)
                if centres:
                    constants.append(-outer * centres.pop(words, 0.0))
                if len(words.weights) == 1:
                    weights[words.first] += outer * words.weights[0]
                else:
                    weights += outer * words.every_weight
            total[Words(vectorizer, tuple(weights.tolist()))] = 1.0


def arguments(feature: Feature) -> Sequence[Linear]:
    """The Linears that a feature is computed from."""
    match feature:
        case Piece():
            return (feature.bins.argument,)
        case Fill():
            return (feature.argument,)
        case Apply():
            return feature.arguments
        case Product():
            return feature.factors
    return ()


def with_arguments(feature: Feature, linears: Sequence[Linear]) -> Feature:
    """The same feature of other Linears, in the order of `arguments`."""
    match feature:
        case Piece():
            return replace(feature, bins=Bins(linears[0], feature.bins.edges))
        case Fill():
            return replace(feature, argument=linears[0])
        case Apply():
            return Apply(feature.function, tuple(linears))
        case Product():
            return Product(tuple(linears))
    return feature


def raw_input(feature: Feature | None) -> str | None:
    """The input's name, if the feature is one input as it is or imputed."""
    raw = feature.argument.feature if isinstance(feature, Fill) and not feature.codes else feature
    return raw.name if isinstance(raw, Value) else None


def walk(roots: Iterable[Linear]) -> Iterator[Linear]:
    """Every distinct Linear under the roots, inner ones first."""
    seen: set[Linear] = set()

    def visit(linear: Linear) -> Iterator[Linear]:
        if linear not in seen:
            seen.add(linear)
            for part in linear.parts:
                yield from visit(part)
            yield linear

    for root in roots:
        yield from visit(root)


def word_sums(roots: Iterable[Linear]) -> dict[Vectorizer, list[Words]]:
    """The distinct sums of each vectorizer under the roots."""
    found: dict[Vectorizer, dict[Words, None]] = {}
    for feature in (feature for linear in walk(roots) for feature in linear.groups.single):
        if isinstance(feature, Words):
            found.setdefault(feature.vectorizer, {})[feature] = None
    return {vectorizer: list(sums) for vectorizer, sums in found.items()}


def special_codes(roots: Iterable[Linear]) -> dict[str, set[float]]:
    """For each numeric input that has any, the values that are treated apart from the rest."""
    found: dict[str, set[float]] = {}
    for feature in (feature for linear in walk(roots) for feature in linear.weights):
        match feature:
            case Fill(Linear(feature=Value(name)), _, codes) if codes:
                found.setdefault(name, set()).update(codes)
            case Piece(Bins(Linear(feature=Value(name))) as bins, slot):
                if (code := bins.point(slot)) is not None:
                    found.setdefault(name, set()).add(code)
    return found


def raw_edges(roots: Iterable[Linear]) -> dict[str, tuple[float, ...]]:
    """For each input that is binned as it is, all of its edges in order."""
    found: dict[str, set[float]] = {}
    for linear in walk(roots):
        for bins in linear.groups.pieces:
            if bins.edges and (name := raw_input(bins.argument.feature)):
                found.setdefault(name, set()).update(bins.edges)
    return {name: tuple(sorted(edges)) for name, edges in found.items()}


def above(value: float) -> float:
    """The edge that leaves `value` in the bin below."""
    return math.nextafter(value, math.inf)


def readable_edge(edge: float) -> tuple[float, bool]:
    """An edge as people write it: the number, and whether it belongs to the bin below."""
    below = math.nextafter(edge, -math.inf)
    if edge and (below == 0 or len(repr(below)) < len(repr(edge)) - 1):
        return below, True
    return edge, False


def without_noise(edge: float) -> float:
    """30 for 30.00000000000001: the round number that an edge is, but for rounding."""
    for digits, noise in ((7, 1e-11), (12, 1e-14)):
        if math.isclose(rounded := float(f"{edge:.{digits}g}"), edge, rel_tol=noise):
            return rounded
    return edge
