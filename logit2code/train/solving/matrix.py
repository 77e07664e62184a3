"""The design applied to rows: blocks that are made when a pass needs them."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats
from logit2code.train import parallel
from logit2code.train.data.batches import Data
from logit2code.train.data.moments import Spread
from logit2code.train.data.rows import Rows
from logit2code.train.design.columns import Design
from logit2code.train.design.written_terms import TermReader
from logit2code.train.solving.blocks import Block, block_rows

# A table this small keeps its blocks from pass to pass. One that can be viewed gains less by it.
_MOST_KEPT_CELLS, _MOST_KEPT_VIEWED_CELLS = 1 << 22, 1 << 20
_MILD_SHIFT = 1_000  # standard deviations: left in a product, it costs three digits of sixteen


class Matrix:
    """The rows of one fit, or `only` some. `class_weights` multiply their frequency weights."""

    def __init__(
        self,
        design: Design,
        data: Data,
        class_weights: Floats | None = None,
        only: Rows | None = None,
    ) -> None:
        self.design, self.data, self.class_weights = design, data, class_weights
        self.rows = data.survey.rows if only is None else len(only)
        self.is_streamed = only is None and not data.is_whole
        self.on_pass: Callable[[], None] | None = None
        cells = self.rows * (len(design.dense) + len(design.factors))
        most = _MOST_KEPT_VIEWED_CELLS if _is_viewed(design, data.held) else _MOST_KEPT_CELLS
        self._keep = only is not None or (data.is_whole and cells <= most)
        self._held = data.held if only is None else only
        self._batch: _Batch | None = None

    def total(self, function: Callable[[Iterable[Block]], Any], *, split: bool = True) -> Any:
        """One pass: the sum of the function over runs of blocks, or over whole batches."""
        if self.on_pass:
            self.on_pass()
        if self.is_streamed:
            batches = map(self._encode, self.data.batches())
            return reduce(operator.add, (batch.total(function, split) for batch in batches))
        self._batch = self._batch or self._encode(self._held)
        return self._batch.total(function, split)

    def part(self, places: NDArray[np.intp], class_weights: Floats | None = None) -> "Matrix":
        """Some of the held rows, with a further weight for each class."""
        if self.class_weights is not None:
            class_weights = self.class_weights * (1.0 if class_weights is None else class_weights)
        return Matrix(self.design, self.data, class_weights, self.data.held.subset(places))

    def with_dense(self, kept: Iterable[bool]) -> "Matrix":
        """All the rows, with only some of the dense columns."""
        design = replace(self.design, dense=list(compress(self.design.dense, kept)))
        narrower = Matrix(design, self.data, self.class_weights)
        narrower.on_pass = self.on_pass
        return narrower

    def _encode(self, rows: Rows) -> "_Batch":
        labels = rows.labels(self.data.survey.classes)
        return _Batch(self.design, rows, labels, self.class_weights, self._keep)


def _is_viewed(design: Design, rows: Rows) -> bool:
    """Whether a block is just some rows of the user's own array."""
    return rows.matrix is not None and not design.factors and all(c.plain for c in design.dense)


def _is_mild(spread: Spread) -> bool:
    return abs(spread.shift) < _MILD_SHIFT * spread.deviation


class _Batch:
    def __init__(
        self,
        design: Design,
        rows: Rows,
        labels: NDArray[Any],
        class_weights: Floats | None,
        keep: bool,
    ) -> None:
        self._design, self._rows, self._labels = design, rows, labels
        self._class_weights = class_weights
        self._plain = [column.text for column in design.dense if column.plain]
        self._others = design.dense[len(self._plain) :]
        self._shifts = design.shifts if design.shifts.any() else None
        computed = [
            column.linear for column in self._others if not (column.lookup or column.imputed)
        ]
        self._terms = TermReader(computed, design.inputs, rows)
        self._looked_up = [
            column.lookup and column.lookup[0].codes(rows) for column in self._others
        ]
        self._codes = [factor.partition.codes(rows) for factor in design.factors]
        self._words = [
            (rows.documents(each.name).matrix(each), rows.values(each.name))
            for _, each in design.vocabularies
        ]
        viewed = _is_viewed(design, rows)
        self._pending = None
        if viewed and not keep and all(_is_mild(column.spread) for column in design.dense):
            self._shifts, self._pending = None, self._shifts
        width = len(design.dense) + 2 * len(design.factors)
        self._spans = list(rows.spans(block_rows(width, viewed)))
        self._kept = list(parallel.each(self._block, self._spans)) if keep else None

    def total(self, function: Callable[[Iterable[Block]], Any], split: bool) -> Any:
        if self._kept and len(self._kept) == 1:
            return function(self._kept)

        def run(indices: Sequence[int]) -> Any:
            kept = self._kept
            return function(kept[i] if kept else self._block(self._spans[i]) for i in indices)

        everything = range(len(self._spans))
        runs = parallel.parts(everything) if split else [everything]
        return reduce(operator.add, parallel.each(run, runs))

    def _block(self, at: slice) -> Block:
        labels, weights = self._labels[at], self._rows.weights(at)
        if self._class_weights is not None:
            by_class = self._class_weights.take(labels)
            weights = by_class if weights is None else by_class * weights
        codes = [column[at].astype(np.intp) for column in self._codes]
        block = Block(self._design.layout, self._dense(at), self._pending, codes, labels, weights)
        block.words = [matrix.take(documents[at]) for matrix, documents in self._words]
        if offset := self._design.offset:
            block.offsets = self._rows.values(offset[0], at).astype(float) - offset[1]
        return block

    def _dense(self, at: slice) -> Floats:
        if not self._others:
            return self._rows.numbers(self._plain, at, self._shifts)
        columns = np.empty((len(self._design.dense), self._rows.count(at)))
        for row, name in zip(columns, self._plain, strict=False):
            row[:] = self._rows.values(name, at)
        evaluate, rest = self._terms.evaluator(at), columns[len(self._plain) :]
        last_read: tuple[str, Any] = ("", None)  # an input's flag follows its filled column
        for row, column, codes in zip(rest, self._others, self._looked_up, strict=True):
            if column.imputed is not None:
                name, fill = column.imputed
                if last_read[0] != name:
                    last_read = name, self._rows.values(name, at)
                row[:] = last_read[1]
                if fill is None:
                    row[:] = np.isnan(row)
                else:
                    np.copyto(row, fill, where=np.isnan(row))
            elif column.lookup is not None and codes is not None:
                column.lookup[1].take(codes[at], out=row, mode="wrap")
            else:
                row[:] = evaluate(column.linear)
        if self._shifts is not None:
            columns -= self._shifts[:, None]
        return columns.T
