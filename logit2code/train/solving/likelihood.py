"""One pass over the rows: the summed log-loss, its gradient and, if wanted, its second derivatives.

Parameters are outputs x columns. Two classes have one output, and more have one each.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Protocol, Self

import numpy as np

from logit2code.model.links import Floats
from logit2code.train.solving.blocks import Block, ParameterLayout, symmetric
from logit2code.train.solving.matrix import Matrix

_LARGEST_EXPONENT = 700.0
_LARGEST_SPLIT_HESSIAN = 1_000  # parameters: every thread fills a matrix of its own
_STACKED_ROWS = 2_048
_CHUNK = 512


class Hessian(Protocol):
    def add(self, block: Block, shares: Floats) -> None:
        """Add a block, given classes x rows of probabilities, or for two classes their product."""

    def __add__(self, other: Self) -> Self: ...


@dataclass
class Sums:
    loss: float
    gradient: Floats
    hessian: Any

    def __add__(self, other: "Sums") -> "Sums":
        hessian = self.hessian and self.hessian + other.hessian
        return Sums(self.loss + other.loss, self.gradient + other.gradient, hessian)


def measure(matrix: Matrix, parameters: Floats, new: Callable[[], Hessian] | None = None) -> Sums:
    fit_block = _binary if len(parameters) == 1 else _softmax

    def run(blocks: Iterable[Block]) -> Sums:
        sums = Sums(0.0, np.zeros(parameters.shape), new and new())
        for block in blocks:
            loss, residuals = fit_block(block, block.logits(parameters), sums.hessian)
            if block.weights is None:
                sums.loss += float(loss.sum())
            else:
                sums.loss += float(loss @ block.weights)
                residuals *= block.weights
            block.add_sums(sums.gradient, residuals)
        return sums

    split = new is None or parameters.size <= _LARGEST_SPLIT_HESSIAN
    total: Sums = matrix.total(run, split=split)
    return total


def _binary(block: Block, logits: Floats, hessian: Hessian | None) -> tuple[Floats, Floats]:
    # In terms of the wrong class, whose probability keeps its digits however small it gets.
    against, signs = logits[0], block.signs
    against *= signs
    excess = None
    if against.max() > _LARGEST_EXPONENT:
        excess = np.maximum(against - _LARGEST_EXPONENT, 0.0)
        np.minimum(against, _LARGEST_EXPONENT, out=against)
    odds = np.exp(against, out=against)
    total = odds + 1.0
    wrong = np.divide(odds, total, out=odds)
    if hessian:
        hessian.add(block, (wrong / total)[None])
    wrong *= signs
    loss = np.log(total, out=total)
    return loss if excess is None else loss + excess, logits


def _softmax(block: Block, logits: Floats, hessian: Hessian | None) -> tuple[Floats, Floats]:
    count = logits.shape[1]
    true = block.labels.astype(np.intp) * count + np.arange(count)
    logits -= logits.max(axis=0)
    loss = -logits.take(true)
    shares = np.exp(logits, out=logits)
    total = shares.sum(axis=0)
    shares *= 1.0 / total
    loss += np.log(total)
    if hessian:
        hessian.add(block, shares)
    shares.reshape(-1)[true] -= 1.0
    return loss, shares


class FullHessian:
    """Summed by pairs of classes, so that no entry is a difference of large numbers."""

    def __init__(
        self, layout: ParameterLayout, outputs: int, dtype: type[np.floating[Any]]
    ) -> None:
        self._outputs, self._size, self._dtype = outputs, layout.size, dtype
        self._pairs = list(combinations(range(max(outputs, 2)), 2))
        self._has_factors = bool(layout.factors)
        self._at_once = outputs > 1 and not self._has_factors
        side = layout.size * outputs
        by_pair = (len(self._pairs), layout.size, layout.size)
        self._sums = np.zeros((side, side) if self._at_once else by_pair)

    def add(self, block: Block, shares: Floats) -> None:
        weighted = shares if block.weights is None else shares * block.weights
        if self._outputs == 1:
            block.add_products(self._sums[0], weighted[0], self._dtype)
        elif self._at_once:
            factors = np.sqrt(shares * weighted).astype(self._dtype)[:, None]
            columns = block.columns(self._dtype)
            for start in range(0, columns.shape[1], _STACKED_ROWS):
                at = slice(start, start + _STACKED_ROWS)
                stacked = np.multiply(factors[..., at], columns[:, at], order="C")
                stacked = stacked.reshape(len(self._sums), -1)
                self._sums += stacked @ stacked.T
        else:
            for sums, (first, second) in zip(self._sums, self._pairs, strict=True):
                block.add_products(sums, weighted[first] * shares[second], self._dtype)

    def __add__(self, other: Self) -> Self:
        self._sums += other._sums
        return self

    def matrix(self) -> Floats:
        outputs, size = self._outputs, self._size
        if outputs == 1:
            return symmetric(self._sums[0]) if self._has_factors else self._sums[0]
        if self._at_once:
            blocks = -self._sums.reshape(outputs, size, outputs, size)
        else:
            blocks = np.zeros((outputs, size, outputs, size))
            for sums, (first, second) in zip(self._sums, self._pairs, strict=True):
                blocks[first, :, second] = blocks[second, :, first] = -symmetric(sums)
        for output in range(outputs):
            blocks[output, :, output] = 0.0
            blocks[output, :, output] = -blocks[output].sum(axis=1)
        return blocks.reshape(outputs * size, outputs * size)


class DiagonalHessian:
    """For each output: squares along the diagonal for the dense columns, and only the diagonal for
    the factors and the words."""

    def __init__(self, layout: ParameterLayout, outputs: int) -> None:
        front = 1 + layout.dense
        self.chunks = [slice(at, min(at + _CHUNK, front)) for at in range(0, front, _CHUNK)]
        self.squares = [
            np.zeros((outputs, c.stop - c.start, c.stop - c.start)) for c in self.chunks
        ]
        self.diagonal = np.zeros((outputs, layout.size))

    def add(self, block: Block, shares: Floats) -> None:
        variances = shares if len(shares) == 1 else shares * (1.0 - shares)
        if block.weights is not None:
            variances *= block.weights
        columns = block.columns(np.float64)
        for output, weights in enumerate(variances):
            rooted = columns * np.sqrt(weights)
            for chunk, squares in zip(self.chunks, self.squares, strict=True):
                squares[output] += rooted[chunk] @ rooted[chunk].T
            for codes, span in zip(block.codes, block.layout.ranges, strict=True):
                self.diagonal[output, span] += np.bincount(codes, weights, span.stop - span.start)
            for words, span in zip(block.words, block.layout.word_ranges, strict=True):
                squared = replace(words, values=words.values**2)
                self.diagonal[output, span] += squared.sums(weights, span.stop - span.start)

    def __add__(self, other: Self) -> Self:
        self.diagonal += other.diagonal
        for own, others in zip(self.squares, other.squares, strict=True):
            own += others
        return self
