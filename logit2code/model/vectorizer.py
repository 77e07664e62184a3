"""From documents to the counts or TF-IDF values of a vocabulary, as scikit-learn defines them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import ModelError
from logit2code.model.alphabet import Alphabet
from logit2code.model.inputs import check_labels
from logit2code.model.links import Floats

# What a word that a document holds n times counts for: n, 1, or 1 + log(n).
Counting: TypeAlias = Literal["count", "binary", "sublinear"]
Norm: TypeAlias = Literal["none", "l1", "l2"]
Places: TypeAlias = NDArray[np.intp]

MAX_NGRAM = 9


@dataclass(frozen=True)
class WordMatrix:
    """A sparse matrix of documents x words, with its entries in the order of their rows."""

    documents: int
    rows: Places
    places: Places
    values: Floats

    @staticmethod
    def counted(
        documents: Iterable[list[str]], places_of: Callable[[Iterable[str]], Iterable[int]]
    ) -> "WordMatrix":
        """`places_of` gives -1 for an unknown word."""
        sizes = []

        # Words are looked up as they come, while they are still in the processor's cache.
        def measured(words: list[str]) -> list[str]:
            sizes.append(len(words))
            return words

        places = np.fromiter(places_of(chain.from_iterable(map(measured, documents))), np.intp)
        width = places.max(initial=0) + 1
        keys = np.repeat(np.arange(len(sizes)) * width, np.array(sizes, np.intp)) + places
        distinct, counts = np.unique(keys[places >= 0], return_counts=True)
        rows, places = np.divmod(distinct, width)
        return WordMatrix(len(sizes), rows, places, counts.astype(float))

    def times(self, weights: Floats) -> Floats:
        """Each document's weighted sum."""
        terms = self.values * weights.take(self.places)
        return np.bincount(self.rows, terms, self.documents).astype(float, copy=False)

    def sums(self, by_document: Floats, words: int) -> Floats:
        """Each word's weighted sum."""
        terms = self.values * by_document.take(self.rows)
        return np.bincount(self.places, terms, words).astype(float, copy=False)

    def take(self, rows: Places) -> "WordMatrix":
        """These rows, which may repeat."""
        starts, sizes = self._starts[rows], self._starts[rows + 1] - self._starts[rows]
        new_rows = np.repeat(np.arange(len(rows)), sizes)
        entries = np.arange(len(new_rows)) + (starts + sizes - sizes.cumsum())[new_rows]
        return WordMatrix(len(rows), new_rows, self.places[entries], self.values[entries])

    @cached_property
    def _starts(self) -> Places:
        return self.rows.searchsorted(np.arange(self.documents + 1))


@dataclass(frozen=True, repr=False)
class Vectorizer:
    """How one input's documents become a number for each word. An n-gram counts as a word."""

    name: str
    words: tuple[str, ...]
    alphabet: Alphabet
    ngrams: tuple[int, int] = (1, 1)  # the fewest and the most words in a row
    stop_words: tuple[str, ...] = ()  # taken out before n-grams are formed
    counting: Counting = "count"
    idf: tuple[float, ...] = ()  # for each word, or none
    norm: Norm = "none"

    def __post_init__(self) -> None:
        what = f"vocabulary of {self.name!r}"
        check_labels(self.words, f"words in the {what}")
        check_labels(self.stop_words, f"stop words of {self.name!r}")
        if not self.words or not isinstance(self.words[0], str) or "\0" in "".join(self.words):
            raise ModelError(f"The {what} must hold at least one word, as text with no NUL.")
        if not 1 <= self.ngrams[0] <= self.ngrams[1] <= MAX_NGRAM:
            raise ModelError(
                f"The {what} has n-grams of {self.ngrams[0]} to {self.ngrams[1]} words, and the "
                f"limits are 1 and {MAX_NGRAM}; fit it again within those."
            )
        if len(self.idf) not in (0, len(self.words)) or not all(0 < v < math.inf for v in self.idf):
            raise ModelError(f"The {what} needs a finite idf above 0 for each word.")
        if self.counting not in get_args(Counting) or self.norm not in get_args(Norm):
            raise ModelError(f"The {what} has an unknown way of counting or an unknown norm.")

    def __hash__(self) -> int:
        return hash((self.name, len(self.words)))  # a whole vocabulary is slow to hash

    def __repr__(self) -> str:
        return f"<Vectorizer of {self.name!r}: {len(self.words):,} words>"

    def matrix(self, documents: Sequence[str | None]) -> WordMatrix:
        """A missing document gives the row of an empty one."""
        words = self.alphabet.split(document or "" for document in documents)
        found = phrases(words, self.ngrams, self.stop_words)
        return self.weighted(WordMatrix.counted(found, self.places_of))

    def places_of(self, words: Iterable[str]) -> Iterator[int]:
        """With -1 for a word that is not in the vocabulary."""
        return map(self._places.get, words, repeat(-1))

    def weighted(self, counts: WordMatrix) -> WordMatrix:
        rows, values = counts.rows, counts.values
        if self.counting != "count":
            values = 1.0 + np.log(values) if self.counting == "sublinear" else np.ones(len(values))
        if self.idf:
            values = values * self._idf.take(counts.places)
        if self.norm == "l1":
            values = values / np.bincount(rows, values).take(rows)
        elif self.norm == "l2":
            values = values / np.sqrt(np.bincount(rows, values * values)).take(rows)
        return replace(counts, values=values)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    @cached_property
    def _idf(self) -> Floats:
        return np.array(self.idf)


def phrases(
    documents: Iterable[list[str]], ngrams: tuple[int, int], stop_words: Sequence[str] = ()
) -> Iterable[list[str]]:
    """Each document's n-grams in place of its words, with a space between the words of each."""
    shortest, longest = ngrams

    def runs_of(words: list[str]) -> list[str]:
        runs, found = words, words.copy() if shortest == 1 else []
        for size in range(2, longest + 1):
            runs = list(map(" ".join, zip(runs, words[size - 1 :], strict=False)))
            found += runs if size >= shortest else ()
        return found

    if stopped := frozenset(stop_words):
        documents = ([word for word in words if word not in stopped] for words in documents)
    return documents if longest == 1 else map(runs_of, documents)
