"""The fields of the input struct, and the codes of each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logit2code.model.inputs import MISSING, UNSEEN, Input, Label, Slot
from logit2code.model.naming import label_text, slot_text
from logit2code.phrases import looks_like_number
from logit2code.targets.c.spelling import Names

_SMALL = 30_000  # an int has 16 bits on AVR
INVALID_LEVEL = -32_765


@dataclass(frozen=True)
class Field:
    spec: Input
    name: str
    ctype: str

    @property
    def place(self) -> str:
        return f"in->{self.name}"


@dataclass(frozen=True)
class Category(Field):
    """A field that holds a code. Its tables have a row for each of `slots`."""

    constants: Mapping[Slot, str]
    row_function: str

    @cached_property
    def own_values(self) -> bool:
        """Small whole levels are their own codes, so that `in.rank = 2` means what it says."""
        return _are_own_codes(self.spec)

    @cached_property
    def codes(self) -> dict[Slot, int]:
        levels = self.spec.levels
        if self.own_values:
            own: dict[Slot, int] = {level: int(level) for level in levels}
            return {MISSING: INVALID_LEVEL - 2, **own, UNSEEN: INVALID_LEVEL - 1}
        # A zeroed field is missing. But where a level could be mistaken for a code, as "2" could,
        # the codes lie far from any such number.
        is_words = self.spec.is_text and not any(looks_like_number(str(v)) for v in levels)
        first = 0 if is_words else -_SMALL
        slots: list[Slot] = [MISSING, *levels, UNSEEN]
        return {slot: first + place for place, slot in enumerate(slots)}

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for slot in self.codes if self.spec.allows(slot)]

    @property
    def is_consecutive(self) -> bool:
        """Whether a code's row is its distance from the first code."""
        if not self.own_values:
            return True
        codes = [self.codes[slot] for slot in self.slots]
        return codes == list(range(codes[0], codes[0] + len(codes)))

    @cached_property
    def texts(self) -> dict[str, Slot]:
        """What the function from text to code recognises."""
        return {text: level for level in self.spec.levels for text in _spellings(level)}

    @property
    def text_width(self) -> int:
        return 1 + max(len(text.encode()) for text in self.texts)

    def code(self, value: Any) -> int:
        if value is None or value != value or (value == "" and value not in self.codes):
            return self.codes[MISSING]
        return self.codes.get(value, self.codes[UNSEEN])


def make_fields(inputs: Sequence[Input], names: Names, ctypes: Mapping[str, str]) -> list[Field]:
    """`ctypes` gives the type of each numeric input."""
    fields: list[Field] = []
    spelled = names.fields.many(spec.name for spec in inputs)
    for spec, name in zip(inputs, spelled.values(), strict=True):
        if spec.is_category:
            slots: list[Slot] = [MISSING, UNSEEN, *spec.levels]
            constants = {slot: names.constant(f"{name[:24]} {_word(slot)}") for slot in slots}
            fields.append(Category(spec, name, "int", constants, names.static(f"{name}_row")))
        else:
            fields.append(Field(spec, name, ctypes[spec.name]))
    return fields


def _word(slot: Slot) -> str:
    text = slot_text(slot)
    for sign, word in (("<=", "to"), (">=", "from"), ("<", "under"), (">", "over")):
        text = text.replace(sign, f" {word} ")
    if text.startswith("-"):
        return f"minus {text}"
    return text if text.isascii() and any(map(str.isalnum, text)) else f"level {text}"


def _are_own_codes(spec: Input) -> bool:
    return not spec.is_text and all(
        float(level).is_integer() and abs(float(level)) <= _SMALL for level in spec.levels
    )


def _spellings(level: Label) -> list[str]:
    if isinstance(level, str):
        return [level]
    found = [label_text(level), label_text(float(level)), repr(float(level))]
    if not float(level).is_integer():  # These would otherwise pass for a number that is unseen.
        found += [np.format_float_positional(level), f"{level:.17g}"]
    if level == 0:
        found += ["-0", "-0.0"]
    if level in (0, 1):
        word = str(bool(level))
        found += [word, word.lower(), word.upper()]
    return list(dict.fromkeys(found))
