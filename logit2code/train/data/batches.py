"""Where the rows come from: one table in memory, or batches that are read again on each pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from logit2code.errors import DataError
from logit2code.train.data.column_stats import ColumnStats
from logit2code.train.data.rows import Rows, read_rows
from logit2code.train.options import Options

SAMPLE_ROWS = 250_000
SAMPLE_CELLS = 5_000_000
MOST_KEPT_BYTES = 2**27
_SEED = 0


@dataclass(frozen=True)
class Data:
    survey: ColumnStats
    batches: Callable[[], Iterable[Rows]]
    held: Rows  # all the rows, or a random sample of a stream that is too long to hold
    is_reread: bool = False  # whether each pass reads the batches again

    @property
    def is_whole(self) -> bool:
        return len(self.held) == self.survey.rows

    @staticmethod
    def of(rows: Rows, options: Options) -> "Data":
        return Data(ColumnStats([rows], options), lambda: [rows], rows)

    @staticmethod
    def streamed(frames: Callable[[], Iterable[Any]], target: str, options: Options) -> "Data":
        for name in ("weights", "trials"):
            if not isinstance(getattr(options, name), str | None):
                raise DataError(f"Batches need their {name} in a column; give {name} its name.")
        reservoir, copies = _Reservoir(), _Copies()
        sampled = map(reservoir.add, frames())
        read = (read_rows(frame, target, options) for frame in sampled)
        survey = ColumnStats(map(copies.add, read), options)
        held = read_rows(reservoir.frame(), target, options)
        if len(held) == survey.rows:
            return Data.of(held, options)
        if not len(held):
            raise DataError("Too few of the rows are usable to sample them; drop the others first.")
        if kept := copies.batches:
            return Data(survey, lambda: kept, held)

        def batches() -> Iterator[Rows]:
            count = 0
            for frame in frames():
                if len(frame) and len(rows := read_rows(frame, target, options)):
                    count += len(rows)
                    yield rows
            if count != survey.rows:
                raise DataError(
                    f"The data had {survey.rows:,} rows on the first pass and {count:,} on a later "
                    "one; give the same rows afresh each time."
                )

        return Data(survey, batches, held, is_reread=True)


class _Copies:
    """All the batches, or none if they are too large. As codes, text takes little room."""

    def __init__(self) -> None:
        self.batches: list[Rows] = []
        self._bytes = 0

    def add(self, rows: Rows) -> Rows:
        self._bytes += rows.nbytes
        if self._bytes > MOST_KEPT_BYTES:
            self.batches.clear()
        elif len(rows):
            self.batches.append(rows.copy())
        return rows


class _Reservoir:
    """The rows of Polars frames that drew the lowest random keys, in their own order."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(_SEED)
        self._frames: list[Any] = []
        self._keys: list[Any] = []
        self._highest, self._count, self._size = 1.0, 0, SAMPLE_ROWS

    def add(self, frame: Any) -> Any:
        if self._frames and frame.schema != self._frames[0].schema:
            raise DataError("The batches differ in their columns or types; make them all alike.")
        self._size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(frame.width, 1))
        keys = self._random.random(len(frame))
        self._frames.append(_select(frame, keys <= self._highest))
        self._keys.append(keys[keys <= self._highest])
        self._count += len(self._keys[-1])
        if self._count > 1.25 * self._size:
            self.frame()
        return frame

    def frame(self) -> Any:
        import polars

        frame, keys = polars.concat(self._frames), np.concatenate(self._keys)
        if len(keys) > self._size:
            self._highest = float(np.partition(keys, self._size - 1)[self._size - 1])
            frame, keys = _select(frame, keys <= self._highest), keys[keys <= self._highest]
        self._frames, self._keys, self._count = [frame], [keys], len(keys)
        return frame


def _select(frame: Any, chosen: Any) -> Any:
    """The chosen rows, with text of their own: a filtered column keeps the whole batch's alive."""
    import polars

    return frame.filter(chosen).with_columns(polars.col(polars.String) + "")
