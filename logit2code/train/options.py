"""The options of `fit`. docs/training.md says what each does."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, get_args

from logit2code.errors import Error
from logit2code.model.frames import is_bare_text
from logit2code.model.inputs import BARE_TEXT, Label
from logit2code.model.vectorizer import MAX_NGRAM

Scale: TypeAlias = Literal["standard", "minmax", "robust", "none"]
Missing: TypeAlias = Literal["learn", "drop"]
Unseen: TypeAlias = Literal["none", "average"]
Select: TypeAlias = Literal["none", "auto"]
Solver: TypeAlias = Literal["auto", "gradient"]
Trend: TypeAlias = Literal["none", "auto", "rising", "falling"]
Penalty: TypeAlias = float | Literal["auto"]
Edges: TypeAlias = Sequence[float] | Literal["auto"]

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_L2 = 1.0


class FitOptions(TypedDict, total=False):
    """The keywords that `fit`, `fit_batches` and `cross_validate` take, as editors show them."""

    features: Sequence[str]
    scale: Scale
    l2: Penalty
    l1: Penalty
    firth: bool
    categorical: Sequence[str]
    text: Sequence[str]
    min_documents: int
    ngrams: int
    reference: Mapping[str, Label]
    min_frequency: float
    terms: Sequence[str]
    bins: Mapping[str, Edges] | Literal["auto"] | None
    groups: Mapping[str, Sequence[Sequence[Label]]]
    woe: Sequence[str]
    special: Mapping[str, Sequence[float]]
    min_bin_share: float
    monotone: Trend | Mapping[str, Trend]
    select: Select
    offset: str | None
    trials: Any
    base_rate: float | None
    weights: Any
    balanced: bool
    positive: Label | None
    threshold: float
    missing: Missing
    unseen: Unseen
    solver: Solver
    learning_rate: float | None
    iterations: int | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The same with their defaults, checked."""

    features: Sequence[str] = ()
    scale: Scale = "standard"
    l2: Penalty = DEFAULT_L2
    l1: Penalty = 0.0
    firth: bool = False
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    min_documents: int = 3
    ngrams: int = 1
    reference: Mapping[str, Label] = field(default_factory=dict)
    min_frequency: float = 0
    terms: Sequence[str] = ()
    bins: Mapping[str, Edges] | Literal["auto"] | None = None
    groups: Mapping[str, Sequence[Sequence[Label]]] = field(default_factory=dict)
    woe: Sequence[str] = ()
    special: Mapping[str, Sequence[float]] = field(default_factory=dict)
    min_bin_share: float = 0.05
    monotone: Trend | Mapping[str, Trend] = "none"
    select: Select = "none"
    offset: str | None = None
    trials: Any = None
    base_rate: float | None = None
    weights: Any = None
    balanced: bool = False
    positive: Label | None = None
    threshold: float = 0.5
    missing: Missing = "learn"
    unseen: Unseen = "none"
    solver: Solver = "auto"
    learning_rate: float | None = None
    iterations: int | None = None

    @staticmethod
    def of(given: Mapping[str, Any], X: Any = None) -> "Options":
        """A bare column of text, given as `X`, can only be documents."""
        if is_bare_text(X):
            given = {"text": [BARE_TEXT], **given}
        if not given:
            return _DEFAULTS
        for name in given.keys() - _NAMES:
            close = get_close_matches(name, _NAMES, n=1)
            fix = f"did you mean {close[0]}?" if close else f"use {', '.join(_NAMES)}."
            raise Error(f"There is no option {name!r}; {fix}")
        return Options(**given)

    def __post_init__(self) -> None:
        for name, kind in _CHOICES.items():
            _check_choice(name, getattr(self, name), kind)
        self._check_numbers()
        self._check_columns()
        for name in ("firth", "balanced"):
            _require(getattr(self, name) in (True, False), name, getattr(self, name), "a boolean")
        if self.firth:
            if self.l1 or self.l2 not in (0, DEFAULT_L2):
                raise Error("Firth's correction takes the place of l1 and l2; leave them out.")
            self._set("l2", 0.0)
        if self.select == "auto" and self.l1:
            raise Error("select and l1 both drop inputs; use one of them.")
        _require(isinstance(self.offset, str | None), "offset", self.offset, "a column's name")
        if self.solver == "gradient":
            if self.firth or self.l1:
                raise Error("The gradient solver has no l1 or firth; use solver='auto'.")
        elif self.learning_rate is not None or self.iterations is not None:
            raise Error("learning_rate and iterations steer one solver; add solver='gradient'.")
        self._check_text()

    def edges(self, name: str) -> Edges | None:
        """How a column is binned, if it is."""
        if name in self.text:
            return None
        return self.bins.get(name) if isinstance(self.bins, Mapping) else self.bins

    def trend(self, name: str) -> Trend:
        return self.monotone if isinstance(self.monotone, str) else self.monotone.get(name, "none")

    def learns_bins(self, name: str) -> bool:
        """Whether a column gets weights of evidence: automatic bins do, and given ones may."""
        edges = self.edges(name)
        return edges == "auto" or name in self.woe or (bool(edges) and self.trend(name) != "none")

    def named_columns(self) -> list[str]:
        """Every column that an option other than `terms` and `weights` names."""
        return [*self.features, *self.text, *self._shaped_columns()]

    def _shaped_columns(self) -> list[str]:
        by_column = (self.reference, self.bins, self.groups, self.special, self.monotone)
        keys = (name for each in by_column if isinstance(each, Mapping) for name in each)
        return [*self.categorical, *keys, *filter(None, [self.offset])]

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_text(self) -> None:
        if both := set(self.text).intersection(self._shaped_columns()):
            raise Error(f"{min(both)!r} is free text; take it out of the other options.")
        if not self.text:
            if (self.min_documents, self.ngrams) != (Options.min_documents, Options.ngrams):
                raise Error("min_documents and ngrams shape free text; name its column in text.")
        elif self.l1 or not self.l2 or self.select == "auto" or self.solver == "gradient":
            raise Error(
                "Free text is fitted with an l2 above 0, and without l1, firth, select or the "
                "gradient solver; leave those out, or import a fit from scikit-learn."
            )

    def _check_numbers(self) -> None:
        for name in ("l1", "l2"):
            value = getattr(self, name)
            valid = value >= 0 if _is_finite(value) else isinstance(value, str) and value == "auto"
            _require(valid, name, value, "a number from 0 up, or 'auto'")
        ranges: dict[str, tuple[Callable[[Any], bool], str]] = {
            "threshold": (lambda v: 0 < v < 1, "a number between 0 and 1"),
            "min_frequency": (lambda v: v == 0 or v >= 1, "a number of rows"),
            "min_bin_share": (lambda v: 0 < v <= 0.5, "a share above 0, up to 0.5"),
            "base_rate": (lambda v: 0 < v < 1, "a share between 0 and 1"),
            "min_documents": (lambda v: v >= 2 and v == int(v), "a whole number from 2 up"),
            "ngrams": (lambda v: v in range(1, MAX_NGRAM + 1), f"a whole number up to {MAX_NGRAM}"),
            "learning_rate": (lambda v: v > 0, "a number above 0"),
            "iterations": (lambda v: v >= 1 and v == int(v), "a whole number from 1 up"),
        }
        for name, (holds, wanted) in ranges.items():
            value = getattr(self, name)
            if value is not None or name not in ("base_rate", "learning_rate", "iterations"):
                _require(_is_finite(value) and holds(value), name, value, wanted)

    def _check_columns(self) -> None:
        for name in ("features", "categorical", "text", "terms", "woe"):
            value = getattr(self, name)
            listed = _listed(value)
            _require(all(isinstance(item, str) for item in listed), name, value, "a list of text")
            self._set(name, listed)
        for name in ("reference", "special", "groups"):
            value = getattr(self, name)
            _require(isinstance(value, Mapping), name, value, "a dict by column")
        self._set("special", {n: _points(f"special of {n!r}", v) for n, v in self.special.items()})
        if isinstance(self.bins, Mapping):
            edges = {
                name: value if _is_auto(value) else _edges(name, value)
                for name, value in self.bins.items()
            }
            self._set("bins", edges)
        else:
            valid = self.bins is None or _is_auto(self.bins)
            _require(valid, "bins", self.bins, "'auto' or a dict of edges by column")
        self._set("groups", {name: _groups(name, value) for name, value in self.groups.items()})
        for name in self.woe:
            if not (self.edges(name) or name in self.groups):
                raise Error(f"woe names {name!r}, which has no bins; give its edges or groups.")
        trends = self.monotone if isinstance(self.monotone, Mapping) else {None: self.monotone}
        for column, trend in trends.items():
            _check_choice("monotone", trend, Trend)
            names = [column] if column else self.bins if isinstance(self.bins, dict) else [""]
            if trend != "none" and not any(map(self.edges, names)):
                raise Error("monotone shapes bins only; add bins='auto', or give the edges.")


_NAMES = [option.name for option in fields(Options)]
_CHOICES = {
    "select": Select,
    "scale": Scale,
    "missing": Missing,
    "unseen": Unseen,
    "solver": Solver,
}


def shows_options(function: Function) -> Function:
    """Spell `**options` out in the signature that `help` and notebooks show."""
    *own, _ = inspect.signature(function).parameters.values()
    every = [*own, *inspect.signature(Options).parameters.values()]
    vars(function)["__signature__"] = inspect.signature(function).replace(parameters=every)
    return function


def _require(valid: bool, name: str, value: Any, wanted: str) -> None:
    if not valid:
        raise Error(f"The option {name} is {value!r:.60}; give {wanted}.")


def _check_choice(name: str, value: Any, kind: Any) -> None:
    choices = get_args(kind)
    valid = isinstance(value, str) and value in choices
    _require(valid, name, value, f"one of {', '.join(choices)}")


def _is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _points(name: str, value: Any) -> tuple[float, ...]:
    listed = _listed(value)
    _require(all(map(_is_finite, listed)), name, value, "a list of finite numbers")
    return tuple(sorted(set(map(float, listed))))


def _edges(column: str, value: Any) -> tuple[float, ...]:
    # A bare 5 would more likely mean five bins than one edge.
    name, listed = f"bins of {column!r}", _listed(value)
    _require(isinstance(value, Iterable) and bool(listed), name, value, "a list of edges or 'auto'")
    return _points(name, listed)


def _groups(column: str, value: Any) -> tuple[tuple[Label, ...], ...]:
    lists = _listed(value)
    nested = all(isinstance(each, Iterable) and not isinstance(each, str) for each in lists)
    _require(nested and bool(lists), f"groups of {column!r}", value, "a list of lists of levels")
    return tuple(map(tuple, lists))


_DEFAULTS = Options()
