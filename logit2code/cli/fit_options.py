"""The flags that choose columns and steer `fit`, and their values for one file."""

import csv
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from logit2code.cli.flag_groups import Group, flags_of, given, listed, numbers, pairs
from logit2code.errors import Error

if TYPE_CHECKING:
    import polars as pl

    from logit2code.tables import Roles
    from logit2code.tables.source import Source

column, flag, binning = flags_of("Columns"), flags_of("Training"), flags_of("Bins")
Many: TypeAlias = list[str] | None


def _collect(
    features: Annotated[
        Many, column("The inputs (default: all but ids and dates).", "COLUMNS")
    ] = None,
    drop: Annotated[Many, column("Columns to leave out.", "COLUMNS")] = None,
    categorical: Annotated[Many, column("Columns to read as levels.", "COLUMNS")] = None,
    numeric: Annotated[Many, column("Columns to read as numbers, even 007.", "COLUMNS")] = None,
    text: Annotated[
        Many, column("Columns of free text, to read by their words.", "COLUMNS")
    ] = None,
    weights: Annotated[str | None, column("The column of frequency weights.", "COLUMN")] = None,
    offset: Annotated[str | None, column("An input whose weight is 1.", "COLUMN")] = None,
    trials: Annotated[str | None, column("The target counts events among these.", "COLUMN")] = None,
    select: Annotated[
        str | None, flag("Drop weak, redundant, wrong-signed inputs.", "auto")
    ] = None,
    base_rate: Annotated[float | None, flag("The population's positive share.", "SHARE")] = None,
    positive: Annotated[
        str | None,
        flag("The class whose probability is given (default: the last in order).", "LABEL"),
    ] = None,
    threshold: Annotated[
        float | None, flag("Predict the positive class above this (default 0.5).", "P")
    ] = None,
    scale: Annotated[str | None, flag("standard (default), minmax, robust, none.", "HOW")] = None,
    l2: Annotated[str | None, flag("Ridge penalty; by default 1, and 0 is none.", "X|auto")] = None,
    l1: Annotated[str | None, flag("Lasso penalty, which can drop inputs.", "X|auto")] = None,
    firth: Annotated[
        bool, flag("Firth's correction, in place of a penalty.", None, "--firth")
    ] = False,
    balanced: Annotated[bool, flag("Make each class count alike.", None, "--balanced")] = False,
    terms: Annotated[Many, flag("A term: log(income), age*dose, rcs(age, 4).", "TERM")] = None,
    reference: Annotated[Many, flag("A category's reference level.", "COLUMN=LEVEL")] = None,
    min_frequency: Annotated[float | None, flag("Pool levels with fewer rows.", "ROWS")] = None,
    min_documents: Annotated[
        int | None, flag("Keep the words that this many documents hold (default 3).", "N")
    ] = None,
    ngrams: Annotated[int | None, flag("Also count runs of up to this many words.", "N")] = None,
    missing: Annotated[
        str | None, flag("Impute missing values, or drop the rows.", "learn|drop")
    ] = None,
    unseen: Annotated[str | None, flag("What a new level scores.", "none|average")] = None,
    solver: Annotated[
        str | None, flag("gradient is plain gradient ascent.", "auto|gradient")
    ] = None,
    learning_rate: Annotated[float | None, flag("The gradient solver's rate.", "X")] = None,
    iterations: Annotated[int | None, flag("The gradient solver's steps.", "N")] = None,
    bins: Annotated[
        Many, binning("Bin the inputs: auto, COLUMN=auto or COLUMN=25,40.", "BINS")
    ] = None,
    groups: Annotated[Many, binning("Levels that share a bin; repeat it.", "COLUMN=A,B")] = None,
    woe: Annotated[Many, binning("Weights of evidence for given bins.", "COLUMNS")] = None,
    special: Annotated[Many, binning("Codes with weights of their own.", "COLUMN=CODES")] = None,
    min_bin_share: Annotated[
        float | None, binning("A bin's smallest share of the rows.", "SHARE")
    ] = None,
    monotone: Annotated[
        Many, binning("auto, rising or falling: for all, or as COLUMN=TREND.", "TREND")
    ] = None,
) -> dict[str, Any]:
    return given(locals())


Fitting: TypeAlias = Annotated[dict[str, Any], Group(_collect)]
_COLUMN_LISTS = ("features", "drop", "categorical", "numeric", "text")
_OWN_COLUMNS = ("weights", "trials", "offset")


def column_roles(
    flags: Mapping[str, Any], target: str, source: "Source", segment: str | None
) -> "Roles":
    from logit2code.tables import Roles

    find = source.columns.find
    target_column = find(target)
    lists = {k: [find(n) for n in listed(flags.get(k), source.columns)] for k in _COLUMN_LISTS}
    if flags.get("weights") == "loadable" and "loadable" not in source.columns:
        raise Error("Here --weights names a column; for loadable weights in C, run export.")
    needed = {key: find(flags[key]) for key in _OWN_COLUMNS if key in flags}
    for key, name in needed.items():
        if name == target_column:
            raise Error(f"{target_column!r} is the target; give --{key} another column.")
    grouped = [find(item.partition("=")[0]) for item in flags.get("groups", ())]
    lists["categorical"] += grouped
    return Roles(
        target_column, needed=list(needed.values()), segment=segment and find(segment), **lists
    )


def fit_arguments(
    flags: Mapping[str, Any], roles: "Roles", source: "Source", schema: "pl.Schema"
) -> dict[str, Any]:
    """The flags as options of `fit`, with the file's spelling of names and its columns' types."""
    from logit2code.tables.source import SEGMENT

    options = {key: value for key, value in flags.items() if key not in _COLUMN_LISTS}
    inputs = [name for name in schema if name not in (roles.target, *roles.needed, SEGMENT)]

    def by_input(key: str, items: list[str]) -> dict[str, str]:
        found = {source.columns.find(name): value for name, value in pairs(key, items).items()}
        if absent := found.keys() - set(inputs):
            raise Error(f"--{key} names {min(absent)!r}, which is no input; add it to --features.")
        return found

    def for_each_or_all(key: str, names: list[str]) -> Any:
        general = [item for item in flags[key] if "=" not in item]
        own = by_input(key, [item for item in flags[key] if "=" in item])
        return (
            dict.fromkeys(names if general else (), "".join(general[-1:])) | own
            if own
            else general[-1]
        )

    options["features"] = inputs  # the table's reader has left out what is no input
    if roles.text:
        options["text"] = list(roles.text)
    if categorical := [name for name in roles.categorical if name in inputs]:
        options["categorical"] = categorical
    options |= {key: source.columns.find(flags[key]) for key in _OWN_COLUMNS if key in flags}
    if "woe" in flags:
        options["woe"] = [source.columns.find(n) for n in listed(flags["woe"], source.columns)]
    if "groups" in flags:
        options["groups"] = {}
        for item in flags["groups"]:
            [(name, row)] = by_input("groups", [item]).items()
            group = [label(text, schema[name]) for text in next(csv.reader([row]))]
            options["groups"].setdefault(name, []).append(group)
    for key in flags.keys() & {"l1", "l2"}:
        options[key] = _penalty(key, flags[key])
    if "terms" in flags:
        options["terms"] = [_respelled(t, inputs) for item in flags["terms"] for t in _terms(item)]
    if "reference" in flags:
        levels = by_input("reference", flags["reference"])
        options["reference"] = {name: label(text, schema[name]) for name, text in levels.items()}
    if "special" in flags:
        codes = by_input("special", flags["special"])
        options["special"] = {name: numbers("special", text) for name, text in codes.items()}
    if "bins" in flags:
        options["bins"] = bins = for_each_or_all("bins", [n for n in inputs if n not in roles.text])
        if isinstance(bins, dict):
            bins.update({n: numbers("bins", text) for n, text in bins.items() if text != "auto"})
    if "monotone" in flags:
        bins = options.get("bins")
        binned = [name for name in inputs if not isinstance(bins, dict) or name in bins]
        numeric = [n for n in binned if schema[n].is_numeric() and n not in roles.categorical]
        options["monotone"] = for_each_or_all("monotone", numeric)
    return options


def label(text: str, dtype: "pl.DataType") -> Any:
    """A level or a class as a column of that type holds it."""
    import polars as pl

    from logit2code.tables.numbers import FLAGS, LETTER_FLAGS

    if dtype == pl.Boolean:
        flag = (FLAGS | {"1": 1, "0": 0}).get(LETTER_FLAGS.get(text, text).lower())
        return text if flag is None else bool(flag)
    try:
        number = float(text) if dtype.is_numeric() else None
    except ValueError:
        return text
    return text if number is None else int(number) if number.is_integer() else number


def _penalty(key: str, text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise Error(f"--{key} is {text!r}; give a number from 0 up, or auto.") from None


def _terms(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    terms, depth = [""], 0
    for token in re.findall(r"`[^`]*`|\"[^\"]*\"|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            terms.append("")
        else:
            terms[-1] += token
    return [term.strip() for term in terms if term.strip()]


def _respelled(term: str, inputs: list[str]) -> str:
    """The term with each input's name in the file's letter case."""
    from logit2code.tables.header import ColumnNames

    names = ColumnNames(inputs)
    any_name = "|".join(map(re.escape, sorted(inputs, key=len, reverse=True)))
    pattern = rf"(?<![\w=])(?<!= )(?:{any_name})(?![\w(])"
    return re.sub(pattern, lambda found: names.find(found[0]), term, flags=re.IGNORECASE)
