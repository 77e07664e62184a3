"""Flags that several commands share, and the ways that their values are written."""

import inspect
import math
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeAlias

import typer

from logit2code.cli import terminal
from logit2code.errors import Error

Flags: TypeAlias = Mapping[str, inspect.Parameter]
SWITCH = " "  # in the help, where a flag that takes no value would show its type


@dataclass(frozen=True)
class Group:
    """Annotates a parameter that stands for all the flags of `collect`, and gets its result."""

    collect: Callable[..., Any]


@dataclass(frozen=True)
class SettingsFile:
    """Annotates a parameter that gets a parsed file of settings, whose path is given by `option`.

    `apply` is a context manager around the run. It takes the flags' values and declarations, and
    yields the values completed from the file, with the parsed file in place of its path.
    """

    option: Any
    apply: Callable[[dict[str, Any], Flags], AbstractContextManager[dict[str, Any]]]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer should see it: with the flags of each Group, and with --json."""
    groups: dict[str, tuple[Group, list[str]]] = {}
    parameters: dict[str, inspect.Parameter] = {}
    settings_file = None
    for name, parameter in inspect.signature(command).parameters.items():
        marker = getattr(parameter.annotation, "__metadata__", [None])[0]
        members = [parameter]
        if isinstance(marker, Group):
            members = list(inspect.signature(marker.collect).parameters.values())
            groups[name] = marker, [member.name for member in members]
        elif isinstance(marker, SettingsFile):
            settings_file = marker
            members = [parameter.replace(annotation=marker.option, default=None)]
        # Two groups may share a flag, such as --table.
        parameters |= {m.name: m.replace(kind=m.KEYWORD_ONLY) for m in members}
    own = inspect.signature(command).parameters.keys() - groups.keys()
    parameters[_JSON.name] = _JSON

    def spelled_out(**flags: Any) -> None:
        terminal.use_json(flags[_JSON.name])
        completed = settings_file.apply(flags, parameters) if settings_file else nullcontext(flags)
        with completed as values:
            collected = {
                name: group.collect(**{member: values[member] for member in members})
                for name, (group, members) in groups.items()
            }
            command(**{name: values[name] for name in own}, **collected)

    spelled_out.__doc__ = command.__doc__
    spelled_out.__annotations__ = {p.name: p.annotation for p in parameters.values()}
    spelled_out.__dict__["__signature__"] = inspect.Signature(list(parameters.values()))
    return spelled_out


def flags_of(panel: str) -> Callable[..., Any]:
    """A maker of options that the help lists under one heading."""
    return partial(flag, panel=panel)


def flag(text: str, metavar: str | None = None, *names: str, panel: str | None = None) -> Any:
    shown = metavar or SWITCH
    return typer.Option(*names, help=text, metavar=shown, rich_help_panel=panel, show_default=False)


_JSON = inspect.Parameter(
    "as_json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, flag("Print the results as one JSON object.", None, "--json")],
)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that were passed, so that every default has one home: the Python API."""
    return {k: v for k, v in values.items() if v is not None and v is not False and v != []}


def listed(values: Iterable[str] | None, whole: Container[str] = ()) -> list[str]:
    """The items of a flag that is repeated, or holds commas. Those in `whole` are not split."""
    items = (i for value in values or () for i in ([value] if value in whole else value.split(",")))
    return [item.strip() for item in items if item.strip()]


def pairs(flag: str, values: Iterable[str] | None) -> dict[str, str]:
    """A repeated flag's NAME=VALUE items."""
    found = {}
    for value in values or ():
        name, sign, rest = value.partition("=")
        if not (name and sign and rest):
            raise Error(f"--{flag} has {value!r}; write it as NAME=VALUE, and repeat it for more.")
        found[name] = rest
    return found


def numbers(flag: str, text: str) -> list[float]:
    try:
        values = [float(item) for item in text.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise Error(f"--{flag} has {text!r}; give numbers with a decimal point, between commas.")
    return values


def check_choice(flag: str, value: str | None, choices: Iterable[str]) -> Any:
    if value is not None and value not in choices:
        raise Error(f"--{flag} is {value!r}; give one of {', '.join(choices)}.")
    return value
