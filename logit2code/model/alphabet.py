"""How a document is cut into words: Python's `re.findall(r"\\w\\w+", text.lower())`, written out.

Engines disagree about what a letter is and what its lower case is, and each follows its own version
of Unicode. So a model records Python's answers, and no export asks its engine.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, pairwise

import numpy as np

from logit2code.errors import ModelError

Ranges = tuple[int, ...]  # the first and the last code point of each run, in order
Escape = Callable[[int], str]  # how a regular expression spells a code point

SIGMA, FINAL_SIGMA = "\u03a3", "\u03c2"
_WORD = re.compile(r"\w\w+")
_BLOCK = 256


@dataclass(frozen=True)
class Alphabet:
    unicode_version: str
    word_characters: Ranges
    # Only the capitals whose lower case makes a difference to the model's own words.
    lower_case: tuple[tuple[str, str], ...] = ()
    # Kept only for Greek words. A capital sigma is final after a cased letter and before none,
    # where ignorable characters, such as accents and apostrophes, do not count.
    cased: Ranges = ()
    ignorable: Ranges = ()

    def __post_init__(self) -> None:
        for ranges in (self.word_characters, self.cased, self.ignorable):
            bounded = (0, *ranges, sys.maxunicode)
            if len(ranges) % 2 or any(low > high for low, high in pairwise(bounded)):
                raise ModelError("The ranges of an alphabet are not code points in order.")
        if not self.word_characters or bool(self.cased) != bool(self.ignorable):
            raise ModelError("An alphabet lacks some of its ranges.")
        if any(len(capital) != 1 or not small for capital, small in self.lower_case):
            raise ModelError("The lower case of an alphabet must map single characters.")

    @staticmethod
    def of(words: Iterable[str], lowercase: bool) -> "Alphabet":
        """What the running Python does, as far as it matters to these words."""
        version, word_characters = unicodedata.unidata_version, _word_characters()
        if not lowercase:
            return Alphabet(version, word_characters)
        letters = set("".join(words)) - {" "}

        def seen_as(text: str) -> list[str | bool]:
            return [c if c in letters else bool(_WORD.match(c + c)) for c in text]

        lower_case = tuple((c, c.lower()) for c in _capitals() if seen_as(c) != seen_as(c.lower()))
        is_greek = bool(letters & {FINAL_SIGMA, SIGMA.lower()})
        return Alphabet(version, word_characters, lower_case, *(_sigma_ranges() * is_greek))

    def word_pattern(self, escape: Escape) -> str:
        return f"[{_members(self.word_characters, escape)}]{{2,}}"

    def capital_pattern(self, escape: Escape) -> str:
        codes = (ord(capital) for capital, _ in self.lower_case for _ in range(2))
        return f"[{_members(tuple(codes), escape)}]"

    def final_sigma_pattern(self, escape: Escape) -> str | None:
        """Its two groups stand before and after the sigma. RE2 has no lookaround."""
        if not self.cased:
            return None
        cased, ignorable = _members(self.cased, escape), _members(self.ignorable, escape)
        after = f"[{ignorable}]*(?:[^{cased}{ignorable}]|$)"
        return f"([{cased}][{ignorable}]*){escape(ord(SIGMA))}({after})"

    def split(self, documents: Iterable[str]) -> Iterator[list[str]]:
        """The words of each document."""
        if self.unicode_version == unicodedata.unidata_version:
            return words_of(documents, bool(self.lower_case))
        word, sigma, lower_case = self._as_recorded
        if sigma:
            documents = (sigma.sub(rf"\1{FINAL_SIGMA}\2", document) for document in documents)
        return (word.findall(document.translate(lower_case)) for document in documents)

    @cached_property
    def _as_recorded(self) -> tuple[re.Pattern[str], re.Pattern[str] | None, dict[int, str]]:
        sigma = self.final_sigma_pattern(python_escape)
        return (
            re.compile(self.word_pattern(python_escape)),
            re.compile(sigma) if sigma else None,
            {ord(capital): small for capital, small in self.lower_case},
        )


def words_of(documents: Iterable[str], lowercase: bool) -> Iterator[list[str]]:
    """The words of each document, as the running Python sees them."""
    return map(_WORD.findall, map(str.lower, documents) if lowercase else documents)


def python_escape(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _members(ranges: Ranges, escape: Escape) -> str:
    def spelled(code: int) -> str:
        return chr(code) if code < 128 and _WORD.match(chr(code) * 2) else escape(code)

    runs = zip(ranges[::2], ranges[1::2], strict=True)
    return "".join(spelled(a) if a == b else f"{spelled(a)}-{spelled(b)}" for a, b in runs)


def _every_character() -> str:
    codes = np.arange(sys.maxunicode + 1, dtype="<u4")
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def _runs(pattern: str, text: str) -> Ranges:
    found = re.finditer(pattern, text)
    return tuple(chain.from_iterable((run.start(), run.end() - 1) for run in found))


@cache
def _word_characters() -> Ranges:
    return _runs(r"\w+", _every_character())


@cache
def _capitals() -> str:
    every = _every_character()
    blocks = (every[start : start + _BLOCK] for start in range(0, len(every), _BLOCK))
    return "".join(c for block in blocks if block != block.lower() for c in block if c != c.lower())


@cache
def _sigma_ranges() -> tuple[Ranges, Ranges]:
    """Python does not publish these two properties, but shows them in how it lowers a sigma."""

    def kind(character: str) -> str:
        if not (f"A{character}{SIGMA}").lower().endswith(FINAL_SIGMA):
            return " "
        return "c" if (character + SIGMA).lower().endswith(FINAL_SIGMA) else "i"

    kinds = "".join(map(kind, _every_character()))
    return _runs("c+", kinds), _runs("i+", kinds)
