"""Documents made to tell a right tokeniser and a right vocabulary from wrong ones.

A mistake shows only where it gains or loses a word that has a weight, so the awkward characters
stand right beside the model's own words.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from logit2code.model.definition import Definition
from logit2code.model.terms import Words, word_sums

LONG_DOCUMENT = 2**20  # characters

_NEIGHBOURS = (
    *("é", "É", "e\u0301", "\u0301", "ß", "ẞ", "ǅ", "ª", "\u212a"),  # accents and odd cases
    *("Σ", "ς", "ΟΔΟΣ", "Σ.", "Σ'Α", "\u0345"),  # Greek
    *("İ", "I", "ı", "i\u0307"),  # Turkish
    *("漢", "漢字", "ひら", "한", "𠀀", "。", "\u3000", "कि", "ש"),  # other scripts
    *("😀", "👩\u200d💻", "❤\ufe0f", "Ⓐ", "𐐀"),  # emoji, and others beyond two bytes
    *("_", "__", "7", "42", "²", "½", "٣", "Ⅷ"),  # underscores and digits
    *("'", '"', "’", "`", "\\", "%", "$", "-", ",", "</script>"),  # quotes and marks
    *("\n", "\r\n", "\t", "\xa0", "\xad", "\u2028", "\ufeff"),  # spaces
)
_WITH_NO_WORD = ("", " ", "?!", "a b", "😀", "constructor __proto__ toString", "NULL NaN")
_MOST_DOCUMENTS = 2_000  # that hold the whole vocabulary between them
_FEWEST_WORDS = 6
_WORDS_RECASED = 200


def ordinary_documents(
    model: Definition, name: str, rng: np.random.Generator, count: int
) -> NDArray[np.object_]:
    words = [word for sums in _sums(model, name) for word in sums.vectorizer.words] or [""]
    chosen = rng.integers(len(words), size=(count, _FEWEST_WORDS)).tolist()
    return np.array([" ".join(words[place] for place in row) for row in chosen], object)


def check_documents(model: Definition, name: str) -> Iterator[str]:
    yield from _WITH_NO_WORD
    for sums in _sums(model, name):
        words = _balanced(sums)
        yield from _documents_of(words)
        yield from _beside_awkward_characters(words[:4])
        yield from _in_other_cases(words)
        # A stop word between two words must not part them, and any other word must.
        for between in (*sums.vectorizer.stop_words, "qzxj", "x"):
            run = next((word for word in words if " " in word), " ".join(words[:2]))
            yield run.replace(" ", f" {between} ")
        yield " ".join([words[0]] * 3 + words[1:2] * 2 + words[2:3])
        yield _long_document(words)


def _sums(model: Definition, name: str) -> list[Words]:
    """One sum of each vectorizer of this input."""
    found = word_sums([*model.logits, *(condition.argument for condition in model.conditions)])
    return [sums[-1] for vectorizer, sums in found.items() if vectorizer.name == name]


def _balanced(sums: Words) -> list[str]:
    """The heaviest words first, for and against in turn, so that no stretch saturates a score."""
    order = np.argsort(sums.every_weight, kind="stable").tolist()
    half = len(order) // 2
    places = chain.from_iterable(zip_longest(order[half:][::-1], order[:half]))
    return [sums.vectorizer.words[place] for place in places if place is not None]


def _documents_of(words: Sequence[str]) -> Iterator[str]:
    size = max(_FEWEST_WORDS, 2 * (len(words) // _MOST_DOCUMENTS // 2 + 1))
    return (", ".join(words[start : start + size]) for start in range(0, len(words), size))


def _beside_awkward_characters(words: Sequence[str]) -> Iterator[str]:
    first, last = words[0], words[-1]
    for text in _NEIGHBOURS:
        yield f"{first}{text} {last}"
        yield f"{text}{first.upper()} {last.title()}"
        yield f"{first} {text} {last}".replace(" ", f" {text} ")


def _in_other_cases(words: Sequence[str]) -> Iterator[str]:
    """A word for each letter of the vocabulary, and for each letter that ends a word."""
    examples: dict[str, str] = {}
    for word in reversed(words):
        examples.update(dict.fromkeys([*word, f"{word[-1:]} "], word))
    cased = (word for key, word in sorted(examples.items()) if key != key.upper())
    for word in list(dict.fromkeys(cased))[:_WORDS_RECASED]:
        yield from (word.upper(), f"{word.title()}.", f"{word.upper()}'S")
        yield word.replace("i", "İ").upper()


def _long_document(words: Sequence[str]) -> str:
    """Many words, one endless word and one endless run of accents. Few of them have a weight."""
    third = LONG_DOCUMENT // 3
    parts = ("Qzxj éqzx 漢字😀 ΞΨΣ " * (third // 18), "q" * third, "AΣ" + "\u0301" * third)
    return " ".join(chain.from_iterable(zip_longest(words[:4], parts, fillvalue="")))
