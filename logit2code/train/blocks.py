"""The design matrix, a block of rows at a time. A category is a column of codes, never one-hot.

Parameters are laid out as the intercept, the dense columns, then each factor's groups.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats

_CACHED_CELLS = 1 << 17  # a block is read twice, and the second time from the processor's cache
_LEAST_ROWS = 512
_LEAST_GATHERED_ROWS = 8192  # column by column, each call must be worth its overhead
_MOST_ROWS = 32_768


def block_rows(width: int, viewed: bool) -> int:
    least = _LEAST_ROWS if viewed or width > 256 else _LEAST_GATHERED_ROWS
    return min(max(_CACHED_CELLS // max(width, 1) // 64 * 64, least), _MOST_ROWS)


@dataclass(frozen=True)
class Layout:
    dense: int
    factors: tuple[int, ...]  # the number of groups in each

    @cached_property
    def ranges(self) -> list[slice]:
        starts = accumulate(self.factors, initial=1 + self.dense)
        return [slice(start, start + n) for start, n in zip(starts, self.factors, strict=False)]

    @cached_property
    def size(self) -> int:
        return 1 + self.dense + sum(self.factors)


@dataclass(frozen=True)
class Block:
    layout: Layout
    dense: Floats  # rows x columns
    codes: list[NDArray[np.intp]]  # for each factor, each row's group
    labels: NDArray[Any]
    weights: Floats | None

    def logits(self, parameters: Floats) -> Floats:
        """Outputs x rows, from outputs x parameters."""
        logits = parameters[:, 1 : 1 + self.layout.dense] @ self.dense.T
        logits += parameters[:, :1]
        for codes, span in zip(self.codes, self.layout.ranges, strict=True):
            logits += parameters[:, span].take(codes, axis=1, mode="wrap")
        return logits

    def add_sums(self, total: Floats, values: Floats) -> None:
        """total += values @ X, for values of outputs x rows."""
        total[:, 0] += values.sum(axis=1)
        total[:, 1 : 1 + self.layout.dense] += values @ self.dense
        for codes, span in zip(self.codes, self.layout.ranges, strict=True):
            for sums, row in zip(total[:, span], values, strict=True):
                sums += np.bincount(codes, row, len(sums))

    def scaled(self, factors: Floats, dtype: type[np.floating[Any]]) -> Floats:
        """Rows x (the intercept's and the dense columns), each row times its factor."""
        columns = np.empty((len(factors), 1 + self.layout.dense), dtype, order=self._order)
        columns[:, 0], columns[:, 1:] = factors, self.dense
        columns[:, 1:] *= columns[:, :1].copy()
        return columns

    def add_products(
        self, total: Floats, weights: Floats, dtype: type[np.floating[Any]] = np.float64
    ) -> None:
        """total += X' diag(weights) X, of which only the lower triangle is complete."""
        front = 1 + self.layout.dense
        rooted = self.scaled(np.sqrt(weights), dtype)
        total[:front, :front] += rooted.T @ rooted
        if not self.codes:
            return
        weighted = np.multiply(self.dense.T, weights, order="C")
        ranges = self.layout.ranges
        for index, (codes, span) in enumerate(zip(self.codes, ranges, strict=True)):
            part, size = total[span], span.stop - span.start
            alone = np.bincount(codes, weights, size)
            part[:, 0] += alone
            part[np.arange(size), np.arange(span.start, span.stop)] += alone
            for column, values in enumerate(weighted, start=1):
                part[:, column] += np.bincount(codes, values, size)
            starts = codes * len(total)
            for other, earlier in zip(self.codes[:index], ranges, strict=False):
                np.add.at(part.reshape(-1)[earlier.start :], starts + other, weights)

    def quadratic(self, matrix: Floats) -> Floats:
        """x' matrix x for each row x, given a symmetric matrix."""
        front = 1 + self.layout.dense
        columns = self.scaled(np.ones(len(self.labels)), np.float64)
        places = [c + span.start for c, span in zip(self.codes, self.layout.ranges, strict=True)]
        left = columns @ matrix[:front, :front]
        total = np.zeros(len(columns))
        for index, place in enumerate(places):
            left += 2 * matrix[place, :front]
            total += matrix[place, place] + 2 * sum(matrix[place, p] for p in places[:index])
        return np.asarray(total + np.einsum("ij,ij->i", left, columns))

    @property
    def _order(self) -> Any:
        return "C" if self.dense.strides[0] > self.dense.strides[1] else "F"


def symmetric(lower: Floats) -> Floats:
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)
