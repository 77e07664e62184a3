"""What every target returns."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from logit2code.checksums import has_checksum, sealed
from logit2code.files import as_bytes, write_files
from logit2code.model.core import Model


@dataclass(frozen=True, eq=False)
class Export:
    """The generated files of one target. Functions such as `to_sql` return one.

    Attributes:
        model: The model that it was made from.
        target: The target's name.
        files: The contents by file name, with the main file first.
        text: The main file. For a binary file it is the notes instead.
        notes: What you should know before you use it.
        error_bound: For C in float or fixed point, a bound on the probability's error.
    """

    model: Model
    target: str
    files: dict[str, str | bytes]
    options: Mapping[str, Any] = field(default_factory=dict)  # those that `verify` needs, as JSON
    notes: tuple[str, ...] = ()
    error_bound: float | None = None

    @staticmethod
    def sealed(
        model: Model,
        target: str,
        files: Mapping[str, str | bytes],
        options: Mapping[str, Any],
        notes: Iterable[str] = (),
    ) -> "Export":
        """With its checksums filled in. Each also covers the files that have no room for one."""
        contents = {name: as_bytes(content) for name, content in files.items()}
        bare = b"".join(content for content in contents.values() if not has_checksum(content))
        done = {n: sealed(c, bare) if isinstance(c, str) else sealed(c) for n, c in files.items()}
        return Export(model, target, done, options, tuple(notes))

    @property
    def text(self) -> str:
        """The main file; for a workbook, which is not text, how to use it."""
        main = next(iter(self.files.values()))
        return main if isinstance(main, str) else "\n".join(self.notes)

    def write(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the files, and return their paths.

        Args:
            folder: The folder to write them to.
        """
        contents = {Path(folder, name): content for name, content in self.files.items()}
        write_files(contents)
        return list(contents)

    def __repr__(self) -> str:
        return f"<Export {self.target}: {', '.join(self.files)}>"


def changed_options(request: Any) -> dict[str, Any]:
    """The options of a dataclass of a model and its options that differ from their defaults."""
    values = ((option, getattr(request, option.name)) for option in fields(request)[1:])
    return {o.name: value for o, value in values if value not in (o.default, [], {})}
