"""The targets by name, and their files on disk."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from logit2code.errors import Error
from logit2code.model.core import Model
from logit2code.targets import c, excel, python, sql
from logit2code.targets.export import Export
from logit2code.targets.header import MARK, read_options

TARGETS: dict[str, Callable[..., Export]] = {
    "sql": sql.to_sql,
    "excel": excel.to_excel,
    "workbook": excel.to_workbook,
    "c": c.to_c,
    "python": python.to_python,
}
_BESIDE_FORMULA = (excel.HELPERS_FILE, excel.ABOUT_FILE)
_BARE = (excel.FORMULA_FILE, excel.HELPERS_FILE)  # with no room for a header
USUAL_FILES = (
    "score.sql",
    *_BARE,
    excel.ABOUT_FILE,
    "score.xlsx",
    "score.h",
    "score.c",
    "score.py",
)
_UNSAVED = f">{excel.CREATED.isoformat()}Z</dcterms:modified>".encode()
_ENDINGS = {".sql": "sql", ".xlsx": "workbook", ".h": "c", ".py": "python"}


def read_exports(folder: Path, model: Model) -> list[Export]:
    """The exports in a folder as they are now, each with the options that its header records."""
    found = []
    for path in sorted(folder.iterdir()):
        # Under the usual name a file counts even without its header, so that none escapes a check.
        if path.name == excel.FORMULA_FILE:
            found.append(_read(model, "excel", path, *(folder / name for name in _BESIDE_FORMULA)))
        elif path.suffix in _ENDINGS and (path.stem == "score" or is_generated(path)):
            source = [path.with_suffix(".c")] if path.suffix == ".h" else []
            found.append(_read(model, _ENDINGS[path.suffix], *source, path))
        elif path.name == "score.c" and not path.with_suffix(".h").exists():
            found.append(_read(model, "c", path))
    return sorted(found, key=lambda export: list(TARGETS).index(export.target))


def _read(model: Model, target: str, *paths: Path) -> Export:
    files: dict[str, str | bytes] = {}
    options: dict[str, Any] = {}
    for path in filter(Path.exists, paths):
        try:
            if target == "workbook":
                files[path.name] = path.read_bytes()
            else:
                text = files[path.name] = path.read_bytes().decode("utf-8-sig")
                options |= read_options(text, path.name) if path.name not in _BARE else {}
        except (OSError, UnicodeError) as error:
            raise Error(f"Cannot read {path} ({error}); export it again.") from error
    return Export(model, target, files, options)


def is_generated(path: Path, model: Model | None = None) -> bool:
    """Whether this is a file of an export, and if a model is given, of one from that model."""
    mark = f"{MARK} {model.fingerprint if model else ''}".encode()
    if path.name in _BARE:
        path = path.with_name(excel.ABOUT_FILE)
    try:
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                properties = book.read("docProps/core.xml")
            # Saving it again changes this date, and makes it the user's own work.
            return mark in properties and _UNSAVED in properties
        with path.open("rb") as file:
            return mark in file.read(200)
    except (OSError, KeyError, zipfile.BadZipFile):
        return False
