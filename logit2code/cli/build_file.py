"""`build.toml`: the flags of one build, and the bins that it learned, for a modeller to edit."""

import csv
import hashlib
import io
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logit2code.checksums import BLANK, is_intact, sealed
from logit2code.cli.flag_groups import Flags, listed
from logit2code.errors import Error

if TYPE_CHECKING:
    from logit2code.model.core import Model

FILE = "build.toml"
_NOT_KEPT = ("config", "out", "force", "as_json")
_PLACES = ("data", "newer", "test", "like")
_TABLES = {
    "edges": "A value on an edge is in the bin above it.",
    "level_groups": "The levels of a list share one bin.",
    "learned": "Bins that still match these marks are learned afresh, also inside each fold.",
}
_HEAD = f"""\
# `logit2code build --config {FILE}` repeats this run. Each key is a flag, and flags override it.
# Paths start from this file's folder. To move an edge or regroup levels, edit the tables below.
# {BLANK}
"""


@dataclass
class BuildFile:
    """A parsed `build.toml`. `settings` holds each flag's value as the command line gives it."""

    settings: dict[str, Any] = field(default_factory=dict)
    edited: dict[str, dict[str, list[Any]]] = field(default_factory=dict)  # by table, then input
    path: Path | None = None
    text: str = ""
    _overridden: set[str] = field(default_factory=set)

    @staticmethod
    def read(path: Path, flags: Flags) -> "BuildFile":
        try:
            text = path.read_text("utf-8-sig")
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise Error(f"{path} is not valid TOML in UTF-8: {error}.") from None
        file = BuildFile(path=path, text=text)
        edges, groups, learned = (file._table(name, document.pop(name, {})) for name in _TABLES)
        for key, value in document.items():
            file._add_setting(key, value, flags)
        for table, entries in (("edges", edges), ("level_groups", groups)):
            for name, value in entries.items():
                file._check_bins(table, name, value, flags)
            file.edited[table] = {
                n: v for n, v in entries.items() if learned.get(n) != _checksum(v)
            }
        return file

    def override(self, given: Mapping[str, Any]) -> None:
        """A flag replaces its key, but `--bins age=30` leaves what is said of other columns."""
        for key, value in given.items():
            if isinstance(value, list) and key != "terms" and all("=" in item for item in value):
                named = {item.partition("=")[0].casefold() for item in value}
                kept = self.settings.get(key, [])
                value = [i for i in kept if i.partition("=")[0].casefold() not in named] + value
            self.settings[key] = value
        self._overridden = set(given)
        own = [*given.get("bins", ()), *given.get("groups", ())]
        named = {item.partition("=")[0].casefold() for item in own}
        for table, entries in self.edited.items():
            self.edited[table] = {n: v for n, v in entries.items() if n.casefold() not in named}

    def flags(self) -> dict[str, Any]:
        """The settings as flags. Edited bins become --bins or --groups, with --woe."""
        found = dict(self.settings)
        features, drop = (
            {name.casefold() for name in listed(found.get(key))} for key in ("features", "drop")
        )
        for table, entries in self.edited.items():
            for name, value in entries.items():
                if name.casefold() in drop or (features and name.casefold() not in features):
                    continue
                if not value:
                    raise self._fault(name, f"{name!r} has no edge left; add it to drop.", table)
                key, lists = ("bins", [value]) if table == "edges" else ("groups", value)
                found[key] = [*found.get(key, ()), *(f"{name}={_row(each)}" for each in lists)]
                found["woe"] = [*found.get("woe", ()), name]
        return found

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """If an error mentions one of this file's settings, add the file's name and line to it."""
        try:
            yield
        except Error as error:
            keys = [key for key in self.settings if key not in self._overridden]
            suspects = {
                name: [repr(name)] for entries in self.edited.values() for name in entries
            } | {key: _mentions(key, self.settings[key]) for key in keys}
            for key, words in suspects.items() if self.path else ():
                if any(word in str(error) for word in words):
                    raise self._fault(key, str(error)) from error
            raise

    def written(self, model: "Model", folder: Path) -> str:
        """The file for this run. Where it replaces the one that was read, comments stay."""
        import tomlkit

        in_place = self.is_at(folder / FILE)
        document = tomlkit.parse(self.text if in_place else _HEAD + "\n")
        settings = {
            k: _portable(k, v, folder) for k, v in self.settings.items() if k not in _NOT_KEPT
        }
        tables = _learned_bins(model)
        edited = {name for entries in self.edited.values() for name in entries}
        tables["learned"] = {
            n: _checksum(v)
            for entries in tables.values()
            for n, v in entries.items()
            if n not in edited
        }
        for key, value in settings.items():
            key = spelled if (spelled := key.replace("_", "-")) in document else key
            if document.get(key) != value:
                document[key] = value
        for table, comment in _TABLES.items():
            entries = tables[table] | self.edited.get(table, {})
            if entries and table not in document:
                document[table] = tomlkit.table().add(tomlkit.comment(comment))
            own: Any = document.get(table, {})
            for name in own.keys() - entries.keys():
                del own[name]
            own.update({name: value for name, value in entries.items() if own.get(name) != value})
        text = tomlkit.dumps(document)
        # An edited file keeps its outdated checksum, so a build without --config won't replace it.
        return text if in_place and not is_intact(self.text.encode()) else sealed(text)

    def is_at(self, path: Path) -> bool:
        return bool(self.path and path.exists() and path.samefile(self.path))

    def _table(self, name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self._fault(name, f"{name} must be a table, headed [{name}].")
        return value

    def _add_setting(self, written: str, value: Any, flags: Flags) -> None:
        import msgspec

        key = written.replace("-", "_")
        if key not in flags or key in ("config", "force", "as_json"):
            close = get_close_matches(key, [*flags, *_TABLES], n=1)
            fix = f"did you mean {close[0]}?" if close else "build --help lists the flags."
            raise self._fault(written, f"There is no setting {written!r}; {fix}")
        kind = flags[key].annotation.__origin__
        if "list" in str(kind) and isinstance(value, str):
            value = [value]
        if key in ("l1", "l2") and type(value) in (int, float):
            value = str(value)
        try:
            value = msgspec.convert(value, str if "Path" in str(kind) else kind)
        except msgspec.ValidationError as error:
            cause = str(error).replace(" | null", "").replace("`", "")
            raise self._fault(written, f"{written} has the wrong type. {cause}.") from None
        if key in (*_PLACES, "out") and "://" not in value and self.path:
            value = os.path.normpath(self.path.parent / value)
        self.settings[key] = Path(value) if "Path" in str(kind) else value

    def _check_bins(self, table: str, name: str, value: Any, flags: Flags) -> None:
        items = value if isinstance(value, list) else []
        if table == "edges":
            numbers = all(type(each) in (int, float) and math.isfinite(each) for each in items)
            if numbers and isinstance(value, list) and items == sorted(set(items)):
                return
            wanted = "rising numbers, such as [25, 40]"
        else:
            if items and all(isinstance(each, list) and each for each in items):
                return
            wanted = 'lists of levels, such as [["car", "bike"], ["boat"]]'
        misplaced = " A flag must stand above the first table." * (name in flags)
        raise self._fault(name, f"The bins of {name!r} must be {wanted}.{misplaced}", table)

    def _fault(self, key: str, cause: str, table: str | None = None) -> Error:
        lines = self.text.splitlines()
        start = next((n for n, line in enumerate(lines) if line.startswith(f"[{table}]")), 0)
        pattern = rf"""\s*\[?["']?{re.escape(key).replace("_", "[-_]")}["']?\s*[=\].]"""
        line = next((n for n in range(start, len(lines)) if re.match(pattern, lines[n])), None)
        return Error(f"{self.path}{'' if line is None else f', line {line + 1}'}: {cause}")


@contextmanager
def with_config(values: dict[str, Any], flags: Flags) -> Iterator[dict[str, Any]]:
    """Complete the flags from the file that --config names. Without one, the file is empty."""
    path = values["config"]
    file = BuildFile.read(path, flags) if path else BuildFile()
    file.override({k: v for k, v in values.items() if v not in (flags[k].default, [])})
    values = values | file.flags() | {"config": file}
    values["out"] = values["out"] or (path and path.parent)
    for key, shown in {"data": "DATA", "target": "--target", "out": "--out"}.items():
        if not values[key]:
            raise Error(f"Missing {shown}; give it, or a build.toml with --config. See --help.")
    with file.blaming():
        yield values


def _mentions(key: str, value: Any) -> list[str]:
    """How an error would refer to this setting."""
    items = value if isinstance(value, list) else [value]
    texts = [part for item in items for part in (str(item), *re.split("[=,]", str(item)))]
    said = [repr(text) for text in texts] + [f"read {value}"] * (key in _PLACES)
    return [f"--{key.replace('_', '-')} is", f"option {key} ", f"'s {key} is", *said]


def _learned_bins(model: "Model") -> dict[str, dict[str, Any]]:
    from logit2code.model.input_tables import input_tables
    from logit2code.model.terms import readable_edge

    found: dict[str, dict[str, Any]] = {"edges": {}, "level_groups": {}}
    tables = input_tables(model.inputs, model.logits[0])
    for table in (tables[name] for name in model.woe_coefficients if name in tables):
        lines: list[Any] = [line.features for line in table.lines if line.is_ordinary]
        if table.spec.is_category:
            found["level_groups"][table.spec.name] = [[f.slot for f in line] for line in lines]
        else:
            edges = (readable_edge(table.edges[line[0].slot - 1])[0] for line in lines[1:])
            found["edges"][table.spec.name] = [
                int(e) if e % 1 == 0 and abs(e) < 1e15 else e for e in edges
            ]
    return found


def _checksum(bins: Any) -> str:
    return hashlib.sha256(repr(bins).encode()).hexdigest()[:8]


def _row(values: list[Any]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(values)
    return text.getvalue().removesuffix("\r\n")


def _portable(key: str, value: Any, folder: Path) -> Any:
    from logit2code.databases.addresses import scheme_of, without_password

    if key not in _PLACES:
        return value
    if scheme_of(value):
        return without_password(value)
    return Path(value if Path(value).is_absolute() else os.path.relpath(value, folder)).as_posix()
