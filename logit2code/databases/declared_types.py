"""What a declared type says about a column, to a query and to the reader of a table alike."""

import re
from collections.abc import Iterable
from typing import Literal

# unknown  the query must be right for any type
# number   any number, with NaN and infinity where the engine has them
# small    a finite number that is too small to overflow anything
# text     text that is held as it was given, or an enum
# padded   CHAR(n), whose trailing spaces mean nothing
Kind = Literal["unknown", "number", "small", "boolean", "money", "text", "padded"]

_KINDS: dict[Kind, str] = {
    "boolean": r"bool(ean)?|bit",
    "money": r"(small)?money",
    "small": r"u?(tiny|small|medium|big|huge|byte)?int(eger|\d+)?|(small|big)?serial|year|long",
    "number": r"double( precision)?|float\d*|real|(big)?(numeric|decimal\d*)|dec|number"
    r"|binary_(double|float)",
    "padded": r"n?char|(national )?character|bpchar",
    "text": r"n?varchar2?|(national )?char(acter)? varying|(tiny|medium|long|ci|n)?text|n?clob"
    r"|(fixed)?string|enum\d*|set",
}
_WRAPPERS = r"\b(nullable|lowcardinality)\("
_DETAILS = r"\(.*\)|\)|\b(unsigned|signed|zerofill)\b| (character set|collate) .*"
NUMERIC_KINDS = ("number", "small", "money")
# The text that a query reads as a number. The lengths are bounded so that no cast can overflow.
NUMBER_IN_TEXT = "^[-+]?([0-9]{1,99}([.][0-9]{0,99})?|[.][0-9]{1,99})([eE][-+]?[01]?[0-9]{1,2})?$"
TIME_TYPES = r"(small)?(date|time).*"
_STORED_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*|[0-9]{2}:[0-9]{2}:[0-9]{2}.*")
_STORED_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?")


def type_name(declared: str) -> str:
    """In lower case, without a length, a sign or a collation."""
    bare = re.sub(_DETAILS, "", re.sub(_WRAPPERS, "", declared.lower()), flags=re.DOTALL)
    return " ".join(bare.split())


def declared_kind(declared: str) -> Kind:
    name = type_name(declared)
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), "unknown")


def could_be_numbers(levels: Iterable[object]) -> bool:
    """Whether any level is what a numeric column gives as text, which 007 is not."""
    return any(_STORED_NUMBER.fullmatch(str(level)) for level in levels)


def could_be_booleans(levels: Iterable[object]) -> bool:
    """Whether any level is what a boolean column gives as text."""
    return any(level in ("true", "false") for level in levels)


def could_be_times(levels: Iterable[object]) -> bool:
    """Whether any level is what a column of dates or times gives as text, which 14:00 is not."""
    return any(_STORED_TIME.fullmatch(str(level)) for level in levels)
