"""The first pass over the rows: what each column and the target hold."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from logit2code.errors import DataError
from logit2code.model.columns import Coded
from logit2code.model.definition import MAX_CLASSES, MAX_LEVELS
from logit2code.model.inputs import MISSING, Label, Slot
from logit2code.model.links import Floats
from logit2code.model.naming import find_label
from logit2code.phrases import looks_like_number
from logit2code.train import parallel
from logit2code.train.binning.partitions import Cuts
from logit2code.train.data.moments import Moments, Spread, choose_shifts, pilot_places
from logit2code.train.data.rows import Rows, infinity_error, is_missing_value
from logit2code.train.options import Options
from logit2code.train.solving.blocks import block_rows

_LARGEST_VALUE = 1e100  # its square, summed over any number of rows, stays finite
_MANY_VALUES = 20


class ColumnStats:
    """Counts are sums of frequency weights."""

    def __init__(self, batches: Iterable[Rows], options: Options) -> None:
        self.rows = self.incomplete = 0
        self.names: list[str] = []
        self.levels: dict[str, dict[Slot, float]] = {}
        self.cut_counts: dict[str, Floats] = {}  # by slot, for given bins and special codes
        self._options = options
        self._outcomes: dict[Slot, float] = {}
        self._numeric: list[str] = []
        self._moments: Moments | None = None
        for rows in batches:
            self.incomplete += rows.incomplete
            if len(rows):
                self._add(rows)
        if not self.rows:
            if self.incomplete:
                fix = "missing='learn'" if options.missing == "drop" else "another column as text"
                raise DataError(f"Every row has a missing value; use {fix}.")
            raise DataError("The data has no rows to train on; give it some of each class.")
        self.classes = self._order_classes()
        self.class_counts = np.array([self._outcomes[label] for label in self.classes])
        self.weight = float(self.class_counts.sum())
        spreads: list[Spread] = self._moments.spreads(self._shifts) if self._moments else []
        self.spreads = dict(zip(self._numeric, spreads, strict=True))
        for name, spread in self.spreads.items():
            check_size(name, spread)
        for name, counts in self.levels.items():
            if name not in options.categorical:
                self._refuse_numbers_as_text(name, counts)

    def _add(self, rows: Rows) -> None:
        numeric = [name for name, column in rows.columns.items() if not isinstance(column, Coded)]
        if not self.rows:
            self.names, self._numeric = list(rows.columns), numeric
            others = {*numeric, *self._options.text}
            self.levels = {name: {} for name in self.names if name not in others}
            self._shifts = np.full(len(numeric), np.nan)
        elif (numeric, list(rows.columns)) != (self._numeric, self.names):
            raise DataError("The batches differ in their columns or types; make them all alike.")
        self.rows += len(rows)
        weights = rows.weights()
        _count(self._outcomes, rows.outcomes(), weights)
        if len(self._outcomes) > MAX_CLASSES:
            raise _too_many_classes(f"over {MAX_CLASSES:,}")
        for name, counts in self.levels.items():
            _count(counts, rows.category(name), weights)
            if len(counts) > MAX_LEVELS:
                self._refuse_numbers_as_text(name, counts)
                raise DataError(
                    f"The column {name!r} has over {MAX_LEVELS:,} levels; drop it, or if it "
                    "is free text, name it in text."
                )
        if numeric:
            self._add_numbers(rows)
        for name in numeric if self._options.bins or self._options.special else ():
            edges, special = self._options.edges(name), self._options.special.get(name, ())
            if edges != "auto" and (edges or special):
                cuts = Cuts(tuple(edges or ()), tuple(special))
                found = np.bincount(cuts.slots(rows.values(name)), weights, cuts.size)
                self.cut_counts[name] = self.cut_counts.get(name, 0.0) + found

    def _add_numbers(self, rows: Rows) -> None:
        names = self._numeric
        unsettled = ~(self._moments.sums[0] > 0) if self._moments else np.ones(len(names), bool)
        if unsettled.any():
            pilot = rows.numbers(names, pilot_places(len(rows)), None)
            for index in np.flatnonzero(unsettled & np.isnan(pilot).any(axis=0)):
                values = rows.values(names[index])
                if len(present := values[~np.isnan(values)]):
                    pilot[:, index] = np.resize(present[pilot_places(len(present))], len(pilot))
            self._shifts = np.where(unsettled, choose_shifts(pilot), self._shifts)
        moments = parallel.total(
            lambda at: Moments.of(rows.numbers(names, at, None), rows.weights(at), self._shifts),
            list(rows.spans(block_rows(len(names), rows.matrix is not None))),
        )
        self._moments = moments if self._moments is None else self._moments + moments

    def _order_classes(self) -> tuple[Label, ...]:
        labels: list[Any] = list(self._outcomes)
        kinds = {str if isinstance(label, str) else type(label) for label in labels}
        if not (kinds == {str} or kinds <= {int, float, bool}):
            found = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise DataError(f"The target holds {found} values; make it all text or all numbers.")
        if math.inf in labels or -math.inf in labels:
            raise DataError("The target holds infinity; drop those rows.")
        if len(labels) == 1:
            raise DataError(
                f"The target has only one class, {labels[0]!r}; give it rows of two or more."
            )
        fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
        if len(labels) > _MANY_VALUES and (fractions or len(labels) > self.rows / 2):
            raise _too_many_classes(f"{len(labels):,}")
        labels.sort()
        if len(labels) == 2 and kinds == {str}:
            labels.sort(key=str.casefold)  # so that "Yes" comes after "no", and is positive
        options = self._options
        if len(labels) > 2 and (options.positive is not None or options.threshold != 0.5):
            raise DataError(
                f"positive and threshold need two classes, and the target has {len(labels)}; "
                "leave them out, or make the target a yes or no."
            )
        for name in ("offset", "base_rate"):
            if len(labels) > 2 and getattr(options, name) is not None:
                raise DataError(f"{name} needs two classes, and the target has {len(labels)}.")
        if options.positive is not None:
            positive = find_label(options.positive, labels, "The positive class")
            labels.sort(key=lambda label: label == positive)
        return tuple(labels)

    def _refuse_numbers_as_text(self, name: str, counts: dict[Slot, float]) -> None:
        texts = [level for level in counts if isinstance(level, str)]
        words = [text for text in texts if not looks_like_number(text)]
        count = len(texts) - len(words)
        if count > 4 * len(words) and count > min(_MANY_VALUES, max(self.rows / 2, 4)):
            cause = f", perhaps because of {words[0]!r:.40}" if words else ""
            raise DataError(
                f"The column {name!r} holds {count:,} different numbers as text{cause}; convert it "
                "to numbers (in a file, --na reads a word as missing), or pass "
                f"categorical=[{name!r}] if they are codes."
            )


def check_size(name: str, spread: Spread) -> None:
    size = max(-spread.low, spread.high)
    if size == math.inf:
        raise infinity_error(name)
    if size > _LARGEST_VALUE or 0 < spread.high - spread.low < 1 / _LARGEST_VALUE:
        raise DataError(f"The values of {name!r} reach {size:.3g}, too extreme to fit; rescale it.")


def _count(counts: dict[Slot, float], column: Coded, weights: Floats | None) -> None:
    if weights is None and len(column.values) == 2:
        second = np.count_nonzero(column.codes)
        found = [len(column.codes) - second, second]
    else:
        found = np.bincount(column.codes, weights, len(column.values)).tolist()
    for value, count in zip(column.values, found, strict=True):
        if count:
            slot = MISSING if is_missing_value(value) else value
            counts[slot] = counts.get(slot, 0.0) + float(count)


def _too_many_classes(count: str) -> DataError:
    return DataError(
        f"The target has {count} different values, so it is a quantity or an id, not a class; "
        "choose another column, or cut it into classes."
    )
