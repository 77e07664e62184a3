"""Writing text for a spreadsheet so that it stays that text."""

import re
from typing import Any

# In CSV, a cell that matches the first and not the second gets a leading apostrophe. Polars and
# Python's `re` must both understand these.
FORMULA = r"^(?:[\t\r]|\s*(?:[=@\uff1d\uff0b\uff0d\uff20]|[+-][0-9.]*[^0-9.]))"
_CURRENCY = r"$\xa2-\xa5\u20a0-\u20bf"
SIGNED_NUMBER = rf"^ *[+-][{_CURRENCY}]?[\d.,' \xa0\u202f]*(?:[eE][+-]?\d+)? ?[%{_CURRENCY}]? *$"
NEVER_LEVELS = ("#N/A", r"\N")  # what spreadsheets and databases write for a missing value
MISSING_WORDS = ("NA", "NULL", "NaN", "nan", "<NA>", *NEVER_LEVELS)  # and what pandas and R write


def defused(text: str) -> str:
    risky = not text[:1].isalnum() and re.match(FORMULA, text)
    return f"'{text}" if risky and not re.match(SIGNED_NUMBER, text) else text


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    # XlsxWriter 3.2 takes such a text for its own XML, and escapes it only when it comes in pieces.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)
