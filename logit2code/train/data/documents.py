"""A training column of free text, which is cut into words once for all passes and folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

import numpy as np

from logit2code.model.alphabet import Alphabet, words_of
from logit2code.model.columns import Coded
from logit2code.model.links import Floats
from logit2code.model.vectorizer import Places, Vectorizer, WordMatrix, phrases


@dataclass(frozen=True)
class Documents(Coded):
    longest: int = 1  # the most words in an n-gram

    def vectorizer(
        self, name: str, codes: Places, weights: Floats | None, fewest: int
    ) -> Vectorizer | None:
        """TF-IDF for the words that at least `fewest` of these rows' documents hold, if any does.

        Documents of the same words count as one for that, or a repeated message would be let in.
        """
        words, counts, originals = self._counts
        rows = np.bincount(codes, weights, len(self.values)).astype(float)
        held = rows[counts.rows]
        is_counted = np.bincount(originals, rows, len(rows)) > 0
        common = np.flatnonzero(np.bincount(counts.places, is_counted[counts.rows]) >= fewest)
        if not len(common):
            return None
        places = sorted(common.tolist(), key=words.__getitem__)
        holding = np.bincount(counts.places, held, len(words))[places]
        idf = 1.0 + np.log((1.0 + rows.sum()) / (1.0 + holding))
        kept = tuple(words[place] for place in places)
        alphabet = Alphabet.of(kept, lowercase=True)
        return Vectorizer(
            name, kept, alphabet, (1, self.longest), idf=tuple(idf.tolist()), norm="l2"
        )

    def matrix(self, vectorizer: Vectorizer) -> WordMatrix:
        """A row for each distinct document."""
        words, counts, _ = self._counts
        places = np.fromiter(vectorizer.places_of(words), np.intp)[counts.places]
        known = places >= 0
        return vectorizer.weighted(
            WordMatrix(counts.documents, counts.rows[known], places[known], counts.values[known])
        )

    @cached_property
    def _counts(self) -> tuple[list[str], WordMatrix, Places]:
        """Every word, how often each document holds it, and the first with each one's words."""
        places: dict[str, int] = defaultdict(count().__next__)
        firsts: dict[str, int] = {}
        originals: list[int] = []

        def documents() -> Iterator[list[str]]:
            for words in words_of((text or "" for text in self.values), lowercase=True):
                originals.append(firsts.setdefault(" ".join(words), len(originals)))
                yield words

        found = phrases(documents(), (1, self.longest))
        counts = WordMatrix.counted(found, partial(map, places.__getitem__))
        return list(places), counts, np.array(originals, np.intp)
