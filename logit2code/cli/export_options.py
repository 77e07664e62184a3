"""The targets' flags. Each carries the name of a parameter of `to_sql`, `to_c` and the others."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import logit2code as l2c
from logit2code.cli.flag_groups import Group, flags_of, given, listed, numbers, pairs
from logit2code.errors import Error
from logit2code.model.output_names import OUTPUTS
from logit2code.targets.registry import TARGETS

sql, excel, c = flags_of("SQL"), flags_of("Excel formula"), flags_of("C")
languages, page, onnx = flags_of("Java, C# and Go"), flags_of("Calculator"), flags_of("ONNX")
Many: TypeAlias = list[str] | None
_DIALECT_HELP = (
    "The SQL dialect: sqlite (default), duckdb, postgres, mysql, clickhouse, spark, trino, "
    "databricks, bigquery, sqlserver, redshift, snowflake or oracle."
)
_TABLE_HELP = "The table that the SQL scores (default: data), and the one to read in a database."
_BY_INPUT = ("columns", "types", "cells", "ranges", "labels", "units")


def _collect(
    dialect: Annotated[str | None, sql(_DIALECT_HELP, "NAME")] = None,
    table: Annotated[str | None, sql(_TABLE_HELP, "NAME")] = None,
    schema: Annotated[str | None, sql("The table's schema.", "NAME")] = None,
    keep: Annotated[
        Many, sql("Columns, such as an id, to return beside the scores.", "COLUMNS")
    ] = None,
    outputs: Annotated[Many, sql(f"What to return, from {', '.join(OUTPUTS)}.", "NAMES")] = None,
    form: Annotated[
        str | None,
        sql("select (default), view, expression, function, dbt, selftest or audit.", "FORM"),
    ] = None,
    where: Annotated[str | None, sql("A condition on the rows to score.", "SQL")] = None,
    columns: Annotated[Many, sql("The column that holds an input.", "INPUT=COLUMN")] = None,
    types: Annotated[Many, sql("The declared type of an input's column.", "INPUT=TYPE")] = None,
    strict: Annotated[bool, sql("The SQLite table is STRICT.", None, "--strict")] = False,
    keep_case: Annotated[
        bool, sql("The Snowflake or Oracle table has quoted names.", None, "--keep-case")
    ] = False,
    name: Annotated[
        str | None, sql("The name of a view or function, and the prefix of names in C.", "TEXT")
    ] = None,
    cell: Annotated[str | None, excel("The first input's cell (default A2).", "REF")] = None,
    cells: Annotated[Many, excel("The cell that holds an input.", "INPUT=REF")] = None,
    like: Annotated[Path | None, excel("Find the inputs' cells in this workbook.", "XLSX")] = None,
    output: Annotated[
        str | None, excel("probability (default), or one other output.", "NAME")
    ] = None,
    locale: Annotated[str | None, excel("The language of function names.", "CODE")] = None,
    separator: Annotated[str | None, excel("The separator between arguments.", "CHAR")] = None,
    decimal: Annotated[str | None, excel("The formula's decimal mark.", "CHAR")] = None,
    helpers: Annotated[str | None, excel("The first cell for partial sums.", "REF")] = None,
    precision: Annotated[
        str | None, c("The arithmetic (default float; for ONNX, double).", "float|double|fixed")
    ] = None,
    single_header: Annotated[
        bool, c("Write one header and no .c file.", None, "--single-header")
    ] = False,
    self_test: Annotated[bool, c("Add a self-test function.", None, "--self-test")] = False,
    max_error: Annotated[
        float | None, c("The largest error allowed in a probability.", "X")
    ] = None,
    ranges: Annotated[Many, c("An input's range.", "INPUT=LOW,HIGH")] = None,
    out_of_range: Annotated[
        str | None, c("What fixed point does beyond a range.", "no-score|clamp")
    ] = None,
    package: Annotated[str | None, languages("The package or namespace.", "NAME")] = None,
    title: Annotated[str | None, page("The page's title.", "TEXT")] = None,
    outcome: Annotated[str | None, page("What the probability is of.", "TEXT")] = None,
    labels: Annotated[Many, page("What the page calls an input.", "INPUT=TEXT")] = None,
    units: Annotated[Many, page("An input's unit.", "INPUT=TEXT")] = None,
    inputs: Annotated[
        str | None, onnx("One tensor for each input (default), or one in all.", "columns|matrix")
    ] = None,
) -> dict[str, Any]:
    options = given(locals())
    for key in options.keys() & {"keep", "outputs"}:
        options[key] = listed(options[key])
    for key in options.keys() & _BY_INPUT:
        options[key] = pairs(key, options[key])
    if ranges:
        options["ranges"] = {n: _ends(v) for n, v in options["ranges"].items()}
    return options


def _ends(text: str) -> tuple[float, ...]:
    """Integers stay integers, as they would in Python."""
    return tuple(v if "." in text or v % 1 else int(v) for v in numbers("ranges", text))


Exporting: TypeAlias = Annotated[dict[str, Any], Group(_collect)]


def _collect_firmware(
    whole: Annotated[Many, c("The inputs that hold only whole numbers.", "INPUTS")] = None,
    weights: Annotated[
        str | None, c("Compile the weights in (default), or load them.", "constant|loadable")
    ] = None,
) -> dict[str, Any]:
    return given({"weights": weights}) | ({"whole": listed(whole)} if whole else {})


# For `export` alone, since these flags mean other things in `build`.
Firmware: TypeAlias = Annotated[dict[str, Any], Group(_collect_firmware)]


def check_options(targets: Sequence[str], options: Mapping[str, Any]) -> None:
    """Refuse a flag that none of these targets would use."""
    for key in options:
        if not any(key in _parameters(target) for target in targets):
            raise Error(
                f"--{key.replace('_', '-')} has no effect with --to {','.join(targets)}; "
                "leave it out."
            )


def over_earlier(folder: Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the C header that an export into this folder replaces."""
    from logit2code.targets.c.interface import earlier_header

    return {**options, "previous": earlier_header(folder, options.get("name"))}


def make_export(target: str, model: "l2c.Model", options: Mapping[str, Any]) -> "l2c.Export":
    from logit2code.tables.header import ColumnNames

    own = {key: value for key, value in options.items() if key in _parameters(target)}
    inputs = ColumnNames(list(model.by_name))
    for key in own.keys() & _BY_INPUT:
        own[key] = {inputs.find(n) if n in inputs else n: value for n, value in own[key].items()}
    if "whole" in own:
        own["whole"] = [inputs.find(n) if n in inputs else n for n in own["whole"]]
    return TARGETS[target].export(model, **own)


def _parameters(target: str) -> Mapping[str, Any]:
    return inspect.signature(TARGETS[target].export).parameters
