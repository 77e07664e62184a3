"""`Score.cs`: one static class for C# 8 and later."""

import json
from collections.abc import Sequence

from logit2code.model.core import Model
from logit2code.targets.export import Export
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.spelling import (
    camel_case,
    checked_package,
    pascal_case,
)
from logit2code.targets.languages.statement_printer import to_statement_language

_KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default
    delegate do double else enum event explicit extern false finally fixed float for foreach goto
    if implicit in int interface internal is lock long namespace new null object operator out
    override params private protected public readonly ref return sbyte sealed short sizeof
    stackalloc static string struct switch this throw true try typeof uint ulong unchecked unsafe
    ushort using virtual void volatile while
"""
_MEMBERS = "Input Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"

CSHARP = StatementLanguage(
    name="csharp",
    file="Score.cs",
    reserved=_KEYWORDS.split(),
    literal=json.dumps,
    is_missing="double.IsNaN({})",
    either=" || ",
    conditional="{test} ? {value}\n: {otherwise}",
    lookup="{table}[{key}]",
    functions={
        **{name: f"Math.{name.title()}" for name in ("abs", "exp", "log", "max", "min")},
        "power": "Math.Pow",
        "fill": "Fill",
        "sigmoid": "Sigmoid",
        "infinite": "double.IsInfinity",
        "not_finite": "!IsFinite",
    },
    variable=camel_case,
    constant=pascal_case,
    function=pascal_case,
    field=pascal_case,
    reserved_fields=_MEMBERS.split(),
    read_number="double {name} = input.{field} ?? double.NaN;",
    read_level="int {name} = {index}(input.{field});",
    declare="double {name} = {value};",
    nan="double.NaN",
    refuse="if ({})\n{{\n\treturn false;\n}}",
    new_work="var work = new double[{}];",
)


def to_csharp(
    model: Model, outputs: str | Sequence[str] | None = None, package: str | None = None
) -> Export:
    """Export a C# class.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
        package: The namespace. The default is Scoring.
    """
    if package is not None:
        checked_package(package, _KEYWORDS.split())
    return to_statement_language(CSHARP, model, outputs, package=package)
