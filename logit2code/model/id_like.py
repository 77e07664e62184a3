"""Telling the columns that say who or which a row is from those that describe it.

Such a column predicts nothing for a new row, and its levels would be copied into every export.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_PERSON = (
    "applicant|borrower|client|cust|customer|employee|member|participant|passenger|patient|person"
    "|respondent|student|subject|user|kunden?|patienten"
)
_RECORD = (
    "acct|account|application|card|case|claim|contract|encounter|household|invoice|loan|order"
    "|policy|record|row|serial|ticket|transaction|konto"
)
_KEY = "id|key|no|nr|num|number|nummer|ref|code"
# Each of these is matched against the words of a name.
_NAMES_A_CASE = re.compile(
    rf"^(id|uuid|guid|row ?names?|unnamed \d+|{_PERSON})$|\b(ssn|mrn|iban)$"
    rf"|\b({_PERSON}) ?({_KEY})$|\b({_RECORD}) ?id$|^id ({_PERSON}|{_RECORD})$"
)
_NAMES_A_PERSON = re.compile(
    rf"^name$|\b(first|last|full|given|family|sur|vor|nach|{_PERSON}) ?name$|\baddress$"
)
_NAMES_A_KEY = re.compile(rf"\b(id|uuid|guid)$|^id |\b({_RECORD}) ?({_KEY})$")
_MAY_NAME_A_KEY = re.compile(r"\b(key|index|no|nr|number)$")
_NAMES_A_LONG_NUMBER = re.compile(rf"\b(phone|telephone|tel|mobile|fax|account|acct)( ?({_KEY}))?$")
_NAMES_A_QUANTITY = re.compile(
    r"\b(n|num|no|nr|number) of\b|\bper\b|\b(count|total|sum|amount|amt|balance|income|salary|wage"
    r"|pay|price|cost|value|revenue|sales|assets|cap|limit|debt|population|mileage|bytes)s?\b"
)

_PERSONAL = re.compile(
    r"(.*[\s<:])?[^\s@]+@[^\s@]+\.[^\s@]+"  # an e-mail address
    r"|(\+|\(?0(?=\d+[ )/.-]\D*\d\d)(?!\.))(?=(\D*\d){8})[\d ()./-]+"  # a phone number
    r"|(1[ .-])?\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4}(\s*x\d+)?"  # one in North America
    # A social security, card or bank account number.
    r"|\d{3}-\d\d-\d{4}|(\d{4}[ -]){3}\d{4}|[A-Z]{2}\d\d( ?[A-Z\d]{4}){2}( ?[A-Z\d]){3,22}"
)
_OPAQUE = re.compile(
    r"(?i)\{?[\da-f]{8}(-?[\da-f]{4}){2}[\da-f-]*\}?|(\w+://|www\.)\S+|(\d{1,3}\.){3}\d{1,3}"
    r"|[a-z]*-?\d{8,}"
)
_VALUES_READ, _CHARACTERS_READ = 200, 200


def is_id_like(name: str, values: Sequence[Any] | NDArray[Any], counts: ArrayLike) -> bool:
    """Whether to leave a column out, given its distinct values and the rows that hold each.

    The values are all text or all numbers, and none is missing.
    """
    if not len(values):
        return False
    words, rows = name_words(name), np.asarray(counts)
    if isinstance(values[0], str):
        return is_plainly_id(name, values, rows) or _has_few_rows_a_level(values, rows)
    return _is_number_id(words, np.asarray(values, dtype=float), rows)


def is_plainly_id(name: str, values: Sequence[Any] | NDArray[Any], counts: ArrayLike) -> bool:
    """Whether its name or the form of its values says so, and not just how many there are."""
    words, rows = name_words(name), np.asarray(counts)
    if not len(values) or not isinstance(values[0], str):
        return _is_named_id(words, rows) and not np.mod(values, 1).any()
    if _is_named_id(words, rows) or (len(values) > 12 and _NAMES_A_PERSON.search(words)):
        return True
    return _mostly(_PERSONAL.fullmatch, values)


def is_free_text(values: Sequence[str] | NDArray[Any], counts: ArrayLike) -> bool:
    """Sentences, unless they repeat as the answers of a questionnaire do."""
    return is_prose(values) and _rarely_repeat(np.asarray(counts))


def _rarely_repeat(counts: NDArray[Any]) -> bool:
    distinct, lone = len(counts), int((counts <= 1).sum())
    return distinct > 12 and bool(counts.sum() < 10 * distinct or lone > distinct / 2)


def is_prose(values: Sequence[str] | NDArray[Any]) -> bool:
    return bool(len(values)) and _mostly(lambda text: len(text.split()) >= 5, values)


def may_name_an_id(name: str) -> bool:
    words = name_words(name)
    return any(pattern.search(words) for pattern in (_NAMES_A_CASE, _NAMES_A_KEY, _MAY_NAME_A_KEY))


def name_words(name: str) -> str:
    """`customerID` and `Customer_Id` are both `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def names_a_quantity(name: str) -> bool:
    return bool(_NAMES_A_QUANTITY.search(name_words(name)))


def _is_named_id(words: str, counts: NDArray[Any]) -> bool:
    """A case's id may repeat at will, but `branch_id` with many rows a value is a category."""
    distinct, rows = len(counts), int(counts.sum())
    if _NAMES_A_QUANTITY.search(words) and not words.endswith(" id"):
        return False
    mostly_distinct = distinct > max(rows / 2, 5)
    if _NAMES_A_CASE.search(words):
        return mostly_distinct or distinct > 12
    if _NAMES_A_KEY.search(words):
        return mostly_distinct or distinct > max(rows / 10, 20)
    return mostly_distinct and bool(_MAY_NAME_A_KEY.search(words))


def _is_number_id(words: str, values: NDArray[Any], counts: NDArray[Any]) -> bool:
    if (values != np.floor(values)).any():
        return False
    if _is_named_id(words, counts):
        return True
    distinct, low, high = len(values), values.min(), values.max()
    if _NAMES_A_LONG_NUMBER.search(words) and low >= 1e6 and not _NAMES_A_QUANTITY.search(words):
        return True
    # Measurements that lie this close together would repeat; row numbers do not.
    if counts.sum() == distinct >= 30 and high - low + 1 < 1.5 * distinct:
        return True
    same_length = low >= 1e8 and np.floor(np.log10(low)) == np.floor(np.log10(high))
    rounded = not (values % 10).any()
    return bool(same_length and distinct > 20 and not (rounded or _NAMES_A_QUANTITY.search(words)))


def _has_few_rows_a_level(values: Sequence[str] | NDArray[Any], counts: NDArray[Any]) -> bool:
    distinct, rows, lone = len(values), int(counts.sum()), int((counts == 1).sum())
    if distinct > max(rows / 2, 20) or distinct == rows >= 8:
        return True
    # The bound spares a list such as the states, even in a small table.
    if distinct > 60 and (counts[counts < 5].sum() > rows / 2 or lone > 0.9 * distinct):
        return True
    return (_mostly(_OPAQUE.fullmatch, values) or is_prose(values)) and _rarely_repeat(counts)


def _mostly(holds: Callable[[str], object], values: Sequence[str] | NDArray[Any]) -> bool:
    step = -(-len(values) // _VALUES_READ)
    texts = [str(value)[:_CHARACTERS_READ].strip() for value in values[::step]]
    return sum(bool(holds(text)) for text in texts) > len(texts) / 2
