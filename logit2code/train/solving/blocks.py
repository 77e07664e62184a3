"""The design matrix, a block of rows at a time. A category is a column of codes, never one-hot.

Parameters are laid out as the intercept, the dense columns, each factor's groups, and then
each vocabulary's words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats
from logit2code.model.vectorizer import WordMatrix

_CACHED_CELLS = 3 << 17  # a block is read twice, and the second time from the processor's cache
_LEAST_ROWS = 512
_LEAST_GATHERED_ROWS = 8192  # column by column, each call must be worth its overhead
_MOST_ROWS = 65_536
_LONG_ROW = 48  # from here on, working row by row reads memory faster


def block_rows(width: int, viewed: bool) -> int:
    least = _LEAST_ROWS if viewed or width > 256 else _LEAST_GATHERED_ROWS
    return min(max(_CACHED_CELLS // max(width, 1) // 64 * 64, least), _MOST_ROWS)


@dataclass(frozen=True)
class ParameterLayout:
    dense: int
    factors: tuple[int, ...]  # the number of groups in each
    words: tuple[int, ...] = ()  # the number in each vocabulary

    @cached_property
    def ranges(self) -> list[slice]:
        return _ranges(1 + self.dense, self.factors)

    @cached_property
    def word_ranges(self) -> list[slice]:
        return _ranges(1 + self.dense + sum(self.factors), self.words)

    @cached_property
    def size(self) -> int:
        return 1 + self.dense + sum(self.factors) + sum(self.words)


def _ranges(start: int, sizes: tuple[int, ...]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=start))]


@dataclass(slots=True)
class Block:
    layout: ParameterLayout
    values: Floats  # rows x dense columns
    pending: Floats | None  # shifts still to come off, too small to be worth copying a view for
    codes: list[NDArray[np.intp]]  # for each factor, each row's group
    labels: NDArray[Any]
    weights: Floats | None
    offsets: Floats | None = None
    words: Sequence[WordMatrix] = ()  # for each vocabulary
    # Not cached properties, whose one lock would make the threads queue.
    _signs: Floats | None = None
    _single: Floats | None = None

    @property
    def dense(self) -> Floats:
        return self.values if self.pending is None else self.values - self.pending

    @property
    def signs(self) -> Floats:
        """For two classes: 1 for the first, -1 for the second."""
        if self._signs is None:
            self._signs = (1 - 2 * self.labels.astype(np.int8)).astype(float)
        return self._signs

    def logits(self, parameters: Floats) -> Floats:
        """Outputs x rows, from outputs x parameters."""
        slopes, intercepts = parameters[:, 1 : 1 + self.layout.dense], parameters[:, :1]
        if len(slopes) == 1 and slopes.size >= _LONG_ROW and self.values.flags.c_contiguous:
            logits: Floats = np.vecdot(self.values, slopes)[None]
        else:
            logits = slopes @ self.values.T
        logits += (
            intercepts if self.pending is None else intercepts - slopes @ self.pending[:, None]
        )
        for codes, span in zip(self.codes, self.layout.ranges, strict=True):
            logits += parameters[:, span].take(codes, axis=1, mode="wrap")
        for words, span in zip(self.words, self.layout.word_ranges, strict=True):
            logits += [words.times(weights) for weights in parameters[:, span]]
        if self.offsets is not None:
            logits += self.offsets
        return logits

    def add_sums(self, total: Floats, values: Floats) -> None:
        """total += values @ X, for values of outputs x rows."""
        alone, dense = values.sum(axis=1), values @ self.values
        total[:, 0] += alone
        if self.pending is not None:
            dense -= alone[:, None] * self.pending
        total[:, 1 : 1 + self.layout.dense] += dense
        for codes, span in zip(self.codes, self.layout.ranges, strict=True):
            for sums, row in zip(total[:, span], values, strict=True):
                sums += np.bincount(codes, row, len(sums))
        for words, span in zip(self.words, self.layout.word_ranges, strict=True):
            total[:, span] += [words.sums(row, span.stop - span.start) for row in values]

    def columns(self, dtype: type[np.floating[Any]]) -> Floats:
        """The intercept's column and the dense ones, x rows."""
        if dtype is not np.float32:
            return self._stacked(dtype)
        if self._single is None:
            self._single = self._stacked(dtype)
        return self._single

    def add_products(
        self, total: Floats, weights: Floats, dtype: type[np.floating[Any]] = np.float64
    ) -> None:
        """total += X' diag(weights) X, of which only the lower triangle is complete.

        It leaves words out, since their matrix would be far too large.
        """
        columns = self.columns(dtype)
        rooted = columns * np.sqrt(weights, dtype=dtype)
        total[: len(columns), : len(columns)] += rooted @ rooted.T
        if not self.codes:
            return
        weighted, ranges = np.multiply(columns, weights, order="C"), self.layout.ranges
        for index, (codes, span) in enumerate(zip(self.codes, ranges, strict=True)):
            part, size = total[span], span.stop - span.start
            sums = np.array([np.bincount(codes, values, size) for values in weighted])
            part[:, : len(columns)] += sums.T
            part[np.arange(size), np.arange(span.start, span.stop)] += sums[0]
            starts = codes * len(total)
            for other, earlier in zip(self.codes[:index], ranges, strict=False):
                np.add.at(part.reshape(-1)[earlier.start :], starts + other, weights)

    def quadratic(self, matrix: Floats) -> Floats:
        """x' matrix x for each row x, given a symmetric matrix."""
        front, columns = 1 + self.layout.dense, self.columns(np.float64).T
        places = [c + span.start for c, span in zip(self.codes, self.layout.ranges, strict=True)]
        left = columns @ matrix[:front, :front]
        total = np.zeros(len(columns))
        for index, place in enumerate(places):
            left += 2 * matrix[place, :front]
            total += matrix[place, place] + 2 * sum(matrix[place, p] for p in places[:index])
        return np.asarray(total + np.einsum("ij,ij->i", left, columns))

    def _stacked(self, dtype: type[np.floating[Any]]) -> Floats:
        by_row = self.layout.dense >= _LONG_ROW and self.values.flags.c_contiguous
        columns = np.empty((1 + self.layout.dense, len(self.labels)), dtype, "F" if by_row else "C")
        columns[0], columns[1:] = 1.0, self.dense.T
        return columns


def symmetric(lower: Floats) -> Floats:
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)
