"""Which files a command may replace, and replacing them all or none."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from logit2code.errors import Error
from logit2code.files import write_files

if TYPE_CHECKING:
    from logit2code.model.core import Model

MODEL_FILE, REPORT_FILE, CARD_FILE = "model.json", "report.html", "scorecard.csv"


def is_model(path: Path) -> bool:
    return _start(path).startswith(b'{"format":"logit2code"')


def is_report(path: Path, model: "Model | None" = None) -> bool:
    fingerprint = model.fingerprint if model else ""
    return f'name="generator"content="logit2code{fingerprint}'.encode() in _start(path)


def is_card(path: Path, model: "Model | None" = None) -> bool:
    from logit2code.report.card import CARD_HEADER, card_csv

    if not _start(path).startswith(CARD_HEADER.encode()):
        return False
    return model is None or (model.card is not None and path.read_bytes() == card_csv(model))


def is_ours(path: Path, model: "Model | None" = None) -> bool:
    """Whether logit2code wrote this file of a folder, and if a model is given, from that one."""
    from logit2code.targets.registry import is_generated

    if path.name == MODEL_FILE:
        return is_model(path)
    if path.name == REPORT_FILE:
        return is_report(path, model)
    if path.name == CARD_FILE:
        return is_card(path, model)
    return is_generated(path, model)


def check_replaceable(
    path: Path, sources: Iterable[Path | None], ours: Callable[[Path], bool], force: bool
) -> None:
    """Refuse a path that is an input, or that holds something which logit2code did not write."""
    if not path.exists():
        return
    if not path.is_file():
        raise Error(f"Cannot write {path}: it is a folder or a device; name a file instead.")
    if _is_among(path, sources):
        raise Error(f"{path} is an input of this command; give --out another place.")
    if not force and path.stat().st_size and not ours(path):
        raise Error(
            f"{path} exists and is not such a file from logit2code; give --out another place, or "
            "pass --force to replace it."
        )


def usual_files() -> list[str]:
    """Every name that `build` writes."""
    from logit2code.targets.registry import USUAL_FILES

    return [MODEL_FILE, *USUAL_FILES, CARD_FILE, REPORT_FILE]


def check_folder(
    folder: Path, names: Iterable[str], sources: Iterable[Path | None], force: bool
) -> None:
    if folder.exists() and not folder.is_dir():
        raise Error(f"{folder} is a file; give --out a folder.")
    for name in names:
        check_replaceable(folder / name, sources, is_ours, force)


def stale_files(folder: Path, model: "Model", written: Iterable[str]) -> list[Path]:
    """What logit2code wrote there from another model, apart from the files about to be replaced."""
    others = sorted(set(folder.glob("*")) - {folder / name for name in written})
    return [
        path for path in others if path.is_file() and is_ours(path) and not is_ours(path, model)
    ]


def outdated_notes(saved: Path, model: "Model") -> list[str]:
    """What to say after a folder's model was replaced and its exports were not."""
    if saved.name != MODEL_FILE or not any(saved.parent.glob("score.*")):
        return []
    return list(map(_left_note, stale_files(saved.parent, model, [MODEL_FILE])))


def _left_note(path: Path) -> str:
    return f"{path} came from an earlier model and was left as it is; make it again."


def write_folder(
    folder: Path,
    model: "Model",
    files: Mapping[str, str | bytes],
    sources: Iterable[Path | None],
    force: bool,
) -> list[str]:
    """Write the files and remove the stale ones. Gives notes for the user."""
    check_folder(folder, files, sources, force)
    stale = stale_files(folder, model, files)
    # A file under another name may be a copy that the user means to keep.
    removed = [p for p in stale if p.name in usual_files() and not _is_among(p, sources)]
    with _uninterrupted():
        write_files({folder / name: content for name, content in files.items()})
        for path in removed:
            path.unlink()
    return [
        f"Removed {path}, which came from an earlier model."
        if path in removed
        else _left_note(path)
        for path in stale
    ]


def _start(path: Path) -> bytes:
    """The first bytes, without white space."""
    with path.open("rb") as file:
        return b"".join(file.read(400).split())


def _is_among(path: Path, sources: Iterable[Path | None]) -> bool:
    return any(source and source.exists() and path.samefile(source) for source in sources)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """An interrupt between two renames would leave files of two models side by side."""
    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
