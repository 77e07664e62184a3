"""What a model reads from a row, and which rows it will score."""

import math
import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from logit2code.errors import ModelError

Label: TypeAlias = str | int | float | bool

BARE_TEXT = "text"  # the name of documents that come as a bare list
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # no encoding can write one


class Other(Enum):
    """What a category holds when it holds none of its levels."""

    MISSING = "missing"
    UNSEEN = "unseen"


MISSING = Other.MISSING
UNSEEN = Other.UNSEEN
Slot: TypeAlias = Label | Other


class Marker(NamedTuple):
    """What the user said stands for a missing value in a column of the training file."""

    text: str
    code: float | None  # if it is a number
    occurs: bool


@dataclass(frozen=True)
class Input:
    """One column: a category if it has levels, and otherwise a number or a document.

    Levels are all text or all numbers; booleans count as 0 and 1. Empty text is a missing value
    unless it is one of the levels. A document is free text, which may be empty but not missing.
    """

    name: str
    levels: tuple[Label, ...] = ()
    missing_ok: bool = False
    unseen_ok: bool = False
    # What training saw, where that is known. These choose centres, C types and test rows, and
    # never change a score.
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    whole: bool | None = False  # None where only a range of two integers is known
    shares: tuple[float, ...] = ()  # of the rows, for each level
    edges: tuple[float, ...] = ()
    bin_shares: tuple[float, ...] = ()  # of the rows, below, between and above the edges
    near_edges: tuple[float, ...] = ()  # values that float32 cannot tell from an edge
    is_document: bool = False
    ordinary: tuple[float, ...] = ()  # the range without its special codes, where one is an end
    missing_markers: tuple[str, ...] = ()  # cells that the training file used for a missing value

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ModelError(f"The input name {self.name!r} is empty or not text; rename it.")
        check_labels((self.name,), "inputs' names")
        check_labels(self.levels, f"levels of {self.name!r}")
        if self.is_document and (self.levels or self.missing_ok or self.unseen_ok):
            raise ModelError(f"The document {self.name!r} can have no levels and no imputation.")
        if self.shares and len(self.shares) != len(self.levels):
            raise ModelError(f"The input {self.name!r} needs one share for each level.")
        if self.bin_shares and len(self.bin_shares) != len(self.edges) + 1:
            raise ModelError(f"The input {self.name!r} needs one share for each bin.")
        known = [value for value in (self.low, self.high, self.mean) if value is not None]
        is_partial = (self.low is None) != (self.high is None) or len(self.ordinary) not in (0, 2)
        if not all(map(math.isfinite, (*known, *self.ordinary))) or is_partial:
            raise ModelError(f"The range of {self.name!r} must be two finite numbers.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ModelError(f"The range of {self.name!r} is reversed; give the low end first.")

    @property
    def is_category(self) -> bool:
        return bool(self.levels)

    @property
    def is_number(self) -> bool:
        return not (self.levels or self.is_document)

    @cached_property
    def is_text(self) -> bool:
        return self.is_document or (self.is_category and isinstance(self.levels[0], str))

    @cached_property
    def is_flag(self) -> bool:
        """Whether it held only 0 and 1, so that users may well store it as a boolean."""
        if self.is_category:
            return all(level in (0, 1) for level in self.levels)
        return bool(self.whole) and self.low in (0, 1) and self.high in (0, 1)

    @cached_property
    def fitted_levels(self) -> tuple[Label, ...]:
        """Without the empty text that an import adds last, only to tell it from a missing value."""
        is_added = self.levels[-1:] == ("",) and len(self.levels) > 1 and not any(self.shares[-1:])
        return self.levels[:-1] if is_added else self.levels

    @cached_property
    def reads_blank_as_level(self) -> bool:
        """Whether an empty cell, in a file that has no other missing value, is a level."""
        return "" in self.fitted_levels

    @property
    def was_observed(self) -> bool:
        """Whether what is known of it comes from data, and not from a stated range."""
        return self.mean is not None or bool(self.shares)

    @property
    def usual_range(self) -> tuple[float, float] | None:
        """What a value is judged against: a code such as 999 must not stretch it."""
        if self.low is None or self.high is None:
            return None
        return (self.ordinary[0], self.ordinary[1]) if self.ordinary else (self.low, self.high)

    @property
    def typical(self) -> float | None:
        if self.mean is not None or self.low is None or self.high is None:
            return self.mean
        return self.low / 2 + self.high / 2

    @property
    def usual_value(self) -> Label | None:
        """The commonest level or else the first, an empty document, or the typical number."""
        if not self.is_category:
            return "" if self.is_document else self.typical
        ranked = zip(self.shares or [0.0] * len(self.levels), self.levels, strict=True)
        return max(ranked, key=lambda pair: (pair[1] != "", pair[0]))[1]

    @cached_property
    def codes(self) -> dict[Slot, int]:
        """Each slot's place in a table: the levels in order, then missing, then unseen."""
        slots: tuple[Slot, ...] = (*self.levels, MISSING, UNSEEN)
        return {slot: code for code, slot in enumerate(slots)}

    def allows(self, slot: Slot) -> bool:
        if slot is MISSING:
            return self.missing_ok
        return self.unseen_ok if slot is UNSEEN else True


def check_labels(labels: tuple[Label, ...], what: str) -> None:
    """Refuse levels or classes that targets could not tell apart or could not write."""
    for label in labels:
        plain = type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label))
        if not plain or (isinstance(label, str) and _HALF_CHARACTER.search(label)):
            raise ModelError(f"The {what} include {label!r}; use text, finite numbers or booleans.")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ModelError(f"The {what} mix text and numbers; make them all one or the other.")
    if len(set(labels)) != len(labels):
        raise ModelError(f"The {what} hold a value twice; list each once.")
