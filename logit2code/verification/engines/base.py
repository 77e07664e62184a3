"""What a runner must offer, and the plumbing that they share."""

import math
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from itertools import compress, count
from pathlib import Path
from typing import Any, TypeVar

from logit2code.errors import EngineError, EngineMissingError, Error
from logit2code.model.check_rows import Rows, check_rows
from logit2code.model.inputs import Input
from logit2code.targets.export import Export
from logit2code.verification.compare import Answers

T = TypeVar("T")
TIME_LIMIT = 600  # seconds for any one program


class Runner:
    """Runs one export. Making it raises EngineMissingError if the engine is not there."""

    name: str  # with its version
    tolerance = 1e-12
    made_up_tolerance = 0.0  # if it is looser for the rows that we make up
    resolution = 0.0  # the relative step at which it still tells a value from a bin edge
    points_limit = math.inf  # beyond it, points need only be beyond it too
    most_cells = 2_000_000  # of the user's data; past that, rows are sampled evenly
    starts_programs = False  # and shares no engine, so that it may run on another thread

    def __init__(self, export: Export, engine: str | None = None) -> None:
        self.export = export
        self.model = export.model
        self.details: dict[str, Any] = {}

    def can_represent(self, spec: Input, value: Any) -> bool:
        """Whether the engine can be given this value at all; a typed column cannot hold text."""
        return True

    def snap(self, spec: Input, value: Any) -> Any:
        """The nearest test value that the engine's number format has."""
        return value

    def check_left_out(self, rows: Rows) -> None:
        """Raise EngineError if the export should have taken these rows of the user's."""

    def judged(self, rows: Rows) -> Rows:
        """The rows as the reference should see them."""
        return rows

    def test_rows(self) -> Rows:
        made = check_rows(self.model, resolution=self.resolution)

        def snapped(spec: Input, values: list[Any]) -> list[Any]:
            # Most of a column is one object. Equal values would not do, since 1 == 1.0 == True.
            distinct = dict(zip(map(id, values), values, strict=True))
            nearest = {key: self.snap(spec, value) for key, value in distinct.items()}
            return list(map(nearest.__getitem__, map(id, values)))

        return {spec.name: snapped(spec, made[spec.name]) for spec in self.model.inputs}

    def representable(self, rows: Rows) -> tuple[Rows, list[int]]:
        """Those that this engine can be given, and their places."""
        places = places_where(self.can_represent, self.model.inputs, rows)
        if len(places) == len(next(iter(rows.values()))):
            return rows, places
        return {name: [values[place] for place in places] for name, values in rows.items()}, places

    def self_test(self) -> int | None:
        """Run an export that carries its own rows, and count them; None for any other export."""
        return None

    def run(self, rows: Rows, folder: Path) -> Answers:
        """Score the rows, with `folder` for scratch files."""
        raise NotImplementedError


def places_where(
    holds: Callable[[Input, Any], bool], inputs: Sequence[Input], rows: Rows
) -> list[int]:
    """The rows in which it holds of every value. It is asked once for each distinct value."""
    failed: set[int] = set()
    for spec in inputs:
        if unfit := {value for value in set(rows[spec.name]) if not holds(spec, value)}:
            failed.update(compress(count(), map(unfit.__contains__, rows[spec.name])))
    return [place for place in range(len(rows[inputs[0].name])) if place not in failed]


def recorded(request_type: Callable[..., T], export: Export) -> T:
    """The export's options, as the target's own record of them."""
    try:
        return request_type(export.model, **export.options)
    except TypeError as error:
        files = " or ".join(export.files)
        raise Error(f"The Options line in {files} is damaged; export it again.") from error


def has_its_type(spec: Input, value: Any) -> bool:
    return value is None or isinstance(value, str) == spec.is_text


def program(*names: str, folders: Sequence[Path] = ()) -> str:
    for name in names:
        for path in (None, *folders):
            if found := shutil.which(name, path=path):
                return found
    raise EngineMissingError(f"{names[0]} is not installed")


def run_program(command: Sequence[str | Path], folder: Path, **options: Any) -> str:
    """What it printed, on either stream."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT,
            check=False,
            **options,
        )
    except subprocess.TimeoutExpired as error:
        raise EngineError(f"{name} did not finish in {TIME_LIMIT} seconds") from error
    if done.returncode:
        raise EngineError(f"{name} ended with status {done.returncode}: {done.stdout[-1500:]}")
    return str(done.stdout)


def by_output(columns: Mapping[str, Sequence[str]], table: Sequence[Sequence[Any]]) -> Answers:
    """Rows of all columns, cut into each output's columns."""
    answers, start = {}, 0
    for output, names in columns.items():
        answers[output] = [row[start : start + len(names)] for row in table]
        start += len(names)
    if any(len(row) != start for row in table):
        raise EngineError(f"it did not give the {start} columns that were expected")
    return answers
