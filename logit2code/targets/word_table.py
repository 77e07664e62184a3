"""A vocabulary as the data of an export: a row of numbers for each word."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logit2code.model.terms import Words
from logit2code.model.vectorizer import Vectorizer

_NOT_PLAIN = re.compile(r"[^\w ]")  # only a vocabulary that was given by hand holds these


@dataclass(frozen=True)
class WordTable:
    """A row holds the word's idf, if the vectorizer has them, and then its weight in each sum."""

    sums: Sequence[Words]

    @property
    def vectorizer(self) -> Vectorizer:
        return self.sums[0].vectorizer

    @cached_property
    def rows(self) -> dict[str, str]:
        """By word, with commas between the numbers. Only a norm needs a word with no weight."""
        vectorizer = self.vectorizer
        weights = np.column_stack([words.every_weight for words in self.sums]) + 0.0
        needed = np.asarray(weights.any(axis=1) | (vectorizer.norm != "none"))
        needed[0] |= not needed.any()  # SQL has no empty table
        numbers = np.column_stack([vectorizer.idf, weights]) if vectorizer.idf else weights
        rows = zip(vectorizer.words, numbers.tolist(), needed.tolist(), strict=True)
        return {word: repr(row)[1:-1] for word, row, is_needed in rows if is_needed}

    @cached_property
    def json_members(self) -> dict[str, str]:
        """By word, its member of a JSON object. It holds nothing that could end a literal."""
        return {word: f"{_key(word)}: [{numbers}]" for word, numbers in self.rows.items()}

    @property
    def legend(self) -> str:
        weights = "its weight" if len(self.sums) == 1 else f"its {len(self.sums)} weights"
        return f"Each word, with {'its idf and ' * bool(self.vectorizer.idf)}{weights}."


def _key(word: str) -> str:
    return '"' + _NOT_PLAIN.sub(lambda found: _escaped(found[0]), word) + '"'


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]
