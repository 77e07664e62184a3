"""What firmware relies on in a header, and how an export over an earlier one differs from it."""

import json
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logit2code.errors import Error
from logit2code.targets.export import Export
from logit2code.targets.header import MARK, quoted, read_options

Previous = Export | str | os.PathLike[str]

_STRUCT = re.compile(r"(?ms)^typedef struct \{\n(.*?)^\} (\w+)_input;")
_FIELD = re.compile(
    r'(?m)^ +(\w+) (\w+);(?: /\* ("(?:[^"\\]|\\.)*")(?: x (\S+?))?(?:: (\S+) to (\S+))? \*/)?$'
)
_ARITHMETIC = re.compile(r"(?m)^/\* Arithmetic: (\{.*\}) \*/$")
_MOST_CHANGES = 8
_EDITED = "The earlier header is not as logit2code wrote it; restore or remove it."


@dataclass(frozen=True)
class Member:
    """A field of the input struct."""

    name: str
    ctype: str
    scale: float | None  # in fixed point, unless it is whole
    ends: tuple[float, float] | None


@dataclass(frozen=True)
class Interface:
    members: dict[str, Member]  # by input, in the struct's order
    constants: dict[str, int]  # of classes, levels and reasons
    result: str
    arithmetic: dict[str, int]  # of loadable weights in fixed point
    number: int | None  # the layout number, if the header has one
    options: dict[str, Any]  # those that were not left at their defaults

    @staticmethod
    def read(header: str) -> "Interface":
        header = header.replace("\r\n", "\n")
        struct = _STRUCT.search(header)
        result = re.search(r"_probability\(const \w+ \*in, (\w+) \*out\);", header)
        fields = _FIELD.findall(struct[1]) if struct else []
        if not (struct and result and len(fields) == struct[1].count("\n")):
            raise Error(_EDITED)
        try:
            options = read_options(header, "the header")
        except Error as error:  # Its own advice, to export again, would lead back here.
            raise Error(_EDITED) from error
        members = {
            json.loads(text) if text else name: Member(
                name,
                ctype,
                float(scale) if scale else None,
                (json.loads(low), json.loads(high)) if low else None,
            )
            for ctype, name, text, scale, low, high in fields
        }
        upper = struct[2].upper()
        coded = re.findall(rf"(?m)^    {upper}_(\w+) = (-?\d+)", header)
        own = re.compile(r"(OK|BAD_(NUMBER|LEVEL|WEIGHTS)|OUT_OF_RANGE)$")
        arithmetic = _ARITHMETIC.search(header)
        number = re.search(rf"(?m)^#define {upper}_LAYOUT 0x(\w{{8}})UL$", header)
        return Interface(
            members,
            {name: int(code) for name, code in coded if not own.match(name)},
            result[1],
            json.loads(arithmetic[1]) if arithmetic else {},
            int(number[1], 16) if number else None,
            options,
        )

    @staticmethod
    def of(previous: Previous, name: str) -> "Interface":
        """From an export, its header or its folder."""
        if isinstance(previous, Export):
            headers = (str(text) for file, text in previous.files.items() if file.endswith(".h"))
            return Interface.read(next(headers, ""))
        try:
            path = Path(previous, f"{name}.h") if Path(previous).is_dir() else Path(previous)
            return Interface.read(path.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise Error(f"Cannot read the earlier header ({error}); check `previous`.") from error

    def layout_number(self, code: str) -> int:
        """`code` is whatever else must stay the same. Ranges may move without a new number."""
        members = [(key, m.name, m.ctype, m.scale) for key, m in self.members.items()]
        return zlib.crc32(json.dumps([members, self.constants, self.result, code]).encode())

    def to_keep(self, with_ranges: bool) -> dict[str, Any]:
        """As JSON, for the option `kept`."""
        fields = {
            key: [
                member.ctype,
                member.scale,
                (member.ends and with_ranges and [*member.ends]) or None,
            ]
            for key, member in self.members.items()
        }
        return {"fields": fields, "arithmetic": self.arithmetic}

    def dropped_options(self, new: "Interface") -> list[str]:
        """The options that `new` lacks, for those inputs that it still has."""
        found = []
        for option, value in self.options.items():
            if option in ("ranges", "whole"):
                lacking = new.members.keys() - new.options.get(option, ())
                if names := [quoted(name) for name in value if name in lacking]:
                    found.append(f"`{option}` for {', '.join(names)}")
            elif option not in (*new.options, "kept"):
                found.append(f"`{option}` set to {quoted(value)}")
        if self.options.get("precision", "float") != "float" == new.options["precision"]:
            found.append(f"`precision` set to {quoted(self.options['precision'])}")
        return found

    def changes(self, new: "Interface") -> list[str]:
        found = [f"{quoted(key)} is gone" for key in self.members if key not in new.members]
        for key, member in new.members.items():
            if (old := self.members.get(key)) is None:
                found.append(f"{quoted(key)} is new")
                continue
            for what, before, after in (
                ("name", old.name, member.name),
                ("type", old.ctype, member.ctype),
                ("scale", old.scale or 1, member.scale or 1),
            ):
                if before != after:
                    found.append(f"the {what} of {quoted(key)} was {before} and is {after}")
        if self.result != new.result:
            found.append(f"the probability was {self.result} and is {new.result}")
        for name in self.constants | new.constants:
            was, now = self.constants.get(name), new.constants.get(name)
            if was != now and not name.startswith("INDEX_"):
                change = "is new" if was is None else f"was {was} and is {now}"
                found.append(f"the constant {name} {'is gone' if now is None else change}")
        more = len(found) - _MOST_CHANGES
        return found[:_MOST_CHANGES] + [f"{more} more changes"] * (more > 0)


def earlier_header(folder: Path | None, name: str | None) -> Path | None:
    """The header that an export into this folder would replace, if we wrote it."""
    path = folder / f"{name or 'score'}.h" if folder else None
    return path if path and path.is_file() and MARK.encode() in path.read_bytes()[:200] else None
