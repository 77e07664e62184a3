"""What a column's declared type says about the values in it."""

import re
from typing import Any

from logit2code.databases.declared_types import (
    NUMERIC_KINDS,
    TIME_TYPES,
    Kind,
    could_be_booleans,
    could_be_numbers,
    could_be_times,
    declared_kind,
    type_name,
)
from logit2code.errors import Error, UnsupportedError
from logit2code.model.inputs import Input
from logit2code.targets.sql.dialects import Dialect

_NEVER_NUMBERS = TIME_TYPES + r"|interval.*|uuid|bytea|\w*blob|(var)?binary|array|.*\[\]"


def column_kind(dialect: Dialect, spec: Input, declared: str, strict: bool) -> Kind:
    """A type that is not known by name gets the guards for any type."""
    if not isinstance(declared, str):
        raise Error(f"The type of {spec.name!r} is {declared!r:.40}; give it as text.")
    name, kind = type_name(declared), declared_kind(declared)
    if spec.is_category and spec.is_text and (strict or dialect.name != "sqlite"):
        _check_levels(dialect, spec, declared)
    if dialect.name == "sqlite":
        return _sqlite_kind(spec, kind, strict)
    if not spec.is_text and re.fullmatch(_NEVER_NUMBERS, name):
        raise UnsupportedError(
            f"The input {spec.name!r} is a number, but its column is of type {declared!r:.60}; "
            "score a view that converts it."
        )
    if kind == "unknown" and dialect.name == "postgres":
        return "text"  # such as an enum, by its own name; every type has an exact text
    return kind


def _check_levels(dialect: Dialect, spec: Input, declared: str) -> None:
    """Refuse a column in which every value would be an unseen level."""
    kind = declared_kind(declared)
    if re.fullmatch(TIME_TYPES, type_name(declared)):
        fits = could_be_times
    elif kind == "boolean" and type_name(declared) != "bit" and dialect.name != "mysql":
        fits = could_be_booleans
    elif kind in ("boolean", *NUMERIC_KINDS):
        fits = could_be_numbers
    else:
        return
    if not fits(spec.levels):
        raise UnsupportedError(
            f"The input {spec.name!r} has text levels such as {spec.levels[0]!r:.40}, but its "
            f"column is of type {declared!r:.60}; score a view that converts it."
        )


def _sqlite_kind(spec: Input, kind: Kind, strict: bool) -> Kind:
    """Outside a STRICT table, a column of any type may hold any value."""
    if spec.is_text:
        return kind if kind == "padded" or (strict and kind == "text") else "unknown"
    if strict:
        return kind if kind in ("number", "small") else "text"
    # A numeric column converts the text that is a number, but keeps markers and words.
    converts = kind in NUMERIC_KINDS
    return "unknown" if converts and not spec.missing_ok else "text"


def parameter_kind(dialect: Dialect, spec: Input, declared: Kind) -> Kind:
    """What a function must expect of an argument, whose column's type it cannot see."""
    if spec.is_text:
        # Levels that differ only in trailing spaces did not come from a CHAR(n) column.
        distinct = len({str(level).rstrip(" ") for level in spec.levels}) == len(spec.levels)
        if declared != "unknown":
            return declared
        return "padded" if dialect.is_padded and distinct else "unknown"
    if declared != "unknown":
        return "text" if declared in ("text", "padded") else "number"
    if dialect.name == "mysql":
        # As a DOUBLE an ENUM gives its place in the list, but as text a FLOAT has six digits.
        few_digits = spec.whole and max(abs(spec.low or 0), abs(spec.high or 0)) < 1e5
        return "text" if spec.is_category or few_digits or not spec.was_observed else "number"
    return "number" if "{type}" in dialect.parameter else "unknown"


def trimmed_levels(spec: Input, kind: Kind) -> dict[str, str]:
    """The padded levels that a CHAR(n) column gives without their padding, by that spelling."""
    levels = [level for level in spec.levels if isinstance(level, str) and level]
    # Some engines count the width in characters and some in bytes.
    one_width = 1 in (len(set(map(len, levels))), len({len(level.encode()) for level in levels}))
    if kind != "padded" and not (kind == "unknown" and one_width):
        return {}
    return {level.rstrip(" "): level for level in levels if level.rstrip(" ") not in spec.codes}


def can_hold(kind: Kind, spec: Input, value: Any) -> bool:
    """Whether a column of this kind can hold a test value, and tell it from every other."""
    if value is None:
        return True
    if spec.is_document:
        return True
    if isinstance(value, str) and spec.is_text:
        if value in spec.codes:  # first, as the trimmed levels take long to find among thousands
            return True
        return value not in trimmed_levels(spec, kind) and not (
            kind == "padded" and value.endswith(" ")
        )
    if isinstance(value, str):
        return kind == "unknown"
    return kind not in ("small", "boolean", "money") or bool(abs(value) < 1e13)
