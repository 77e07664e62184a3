"""`score.go`: one package for Go 1.18 and later."""

import ast
import json
import re
from collections.abc import Sequence

from logit2code.model.core import Model
from logit2code.model.inputs import Label
from logit2code.targets.export import Export
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.spelling import (
    camel_case,
    checked_package,
    escaped_text,
    pascal_case,
)
from logit2code.targets.languages.statement_printer import to_statement_language

_KEYWORDS = """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
"""
_OWN = "false true float64 make math number is_finite is_infinite"


def _literal(value: Label) -> str:
    return escaped_text(value) if isinstance(value, str) else json.dumps(value)


def _as_gofmt_spaces(text: str) -> str:
    """gofmt closes up an operator that stands deeper than the loosest ones of its expression."""
    # With marked names and one-character logic, the expression is also one of Python.
    source = re.sub(r"(?<!\w)(?=[A-Za-z])", "_", text).replace("||", "|").replace("!_", "~_")
    lines = f"({source})".split("\n")
    tight: set[tuple[int, int]] = set()

    def is_sum(node: ast.AST) -> bool:
        return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)

    def visit(node: ast.expr, depth: int, brackets: int) -> None:
        depth = max(depth - brackets, 1)
        if isinstance(node, ast.Call):
            for argument in node.args:
                visit(argument, depth + (len(node.args) > 1), 0)
        elif isinstance(node, ast.UnaryOp):
            visit(node.operand, depth, opened(node, node.operand))
        elif isinstance(node, ast.Compare):
            visit(node.left, depth + 1, opened(node, node.left))
        elif isinstance(node, ast.BinOp):
            around = opened(node, node.left)
            chained = isinstance(node.left, ast.BinOp) and is_sum(node.left) == is_sum(node)
            if depth > 1 and not isinstance(node.op, ast.BitOr):
                tight.add((node.left.end_lineno or 0, (node.left.end_col_offset or 0) + around))
            visit(node.left, depth + (around > 0 or not chained), around)
            closed = (node.end_col_offset or 0) - (node.right.end_col_offset or 0)
            visit(node.right, depth + 1, closed)

    def opened(node: ast.expr, first: ast.expr) -> int:
        return lines[node.lineno - 1][node.col_offset : first.col_offset].count("(")

    visit(ast.parse("\n".join(lines), mode="eval").body, 1, 0)
    for row, column in sorted(tight, reverse=True):
        line = lines[row - 1]
        lines[row - 1] = line[:column] + line[column + 1] + line[column + 3 :]
    return "\n".join(lines)[1:-1].replace("_", "").replace("|", "||").replace("~", "!")


GO = StatementLanguage(
    name="go",
    file="score.go",
    reserved=[*_KEYWORDS.split(), *_OWN.split()],
    literal=_literal,
    is_missing="math.IsNaN({})",
    either=" || ",
    conditional="",
    lookup="{table}[{key}]",
    functions={
        **{name: f"math.{name.title()}" for name in ("abs", "exp", "log", "max", "min")},
        "power": "math.Pow",
        "infinite": "isInfinite",
        "not_finite": "!isFinite",
    },
    variable=camel_case,
    constant=camel_case,
    function=camel_case,
    field=pascal_case,
    read_number="number(input.{field})",
    reads_in_place=True,  # with a variable for each input, the compiler runs out of registers
    read_level="{name} := {index}(input.{field})",
    declare="{name} := {value}",
    nan="math.NaN()",
    indent="\t",
    assign="{name} = {value}",
    refuse="if {} {{\n\treturn false\n}}",
    new_work="work := make([]float64, {})",
    statement="{}",
    operator_ends_line=True,
    respace=_as_gofmt_spaces,
)


def to_go(
    model: Model, outputs: str | Sequence[str] | None = None, package: str | None = None
) -> Export:
    """Export a Go package.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
        package: The package's name. The default is score.
    """
    if package is not None:
        checked_package(package, [*_KEYWORDS.split(), "main"], dotted=False)
    return to_statement_language(GO, model, outputs, package=package)
