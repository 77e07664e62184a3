"""Frames kept on the disk, for tables that do not fit in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from logit2code.errors import Error

MEMORY_CELLS = 16_000_000  # a larger table is kept on the disk


class Spool:
    """Its files go when it does."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="logit2code-")
        self.paths: list[Path] = []

    def append(self, frame: pl.DataFrame) -> None:
        path = Path(self._folder.name, f"{len(self.paths)}.arrow")
        try:
            frame.write_ipc(path)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise Error(
                f"Cannot keep a working copy of the table in {path.parent.parent} ({error}); "
                "set TMPDIR to a folder with more room."
            ) from error
        self.paths.append(path)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(path.read_bytes()) for path in self.paths)

    def __del__(self) -> None:
        self._folder.cleanup()


def held_or_spooled(frames: Iterable[pl.DataFrame]) -> list[pl.DataFrame] | Spool:
    """As one frame if they fit in memory, and otherwise on the disk."""
    frames, held, cells = iter(frames), [], 0
    for frame in frames:
        held.append(frame)
        cells += frame.height * frame.width
        if cells > MEMORY_CELLS:
            spool = Spool()
            for part in chain(held, frames):
                spool.append(part)
            return spool
    return [pl.concat(held)] if held else []
