"""`Score.java`: one class for Java 8 and later."""

import json
import re
from collections.abc import Sequence

from logit2code.errors import UnsupportedError
from logit2code.model.core import Model, require_model
from logit2code.targets.export import Export
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.spelling import camel_case, checked_package
from logit2code.targets.languages.statement_printer import to_statement_language

_KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""
# A class holds 65,535 constants, and the method that fills a table 65,535 bytes.
_MOST_CONSTANTS = 65_000
_MOST_TEXT_LEVELS, _MOST_NUMERIC_LEVELS = 8_000, 5_500
_MOST_INPUTS = 9_000  # One constructor marks them all as missing.
_MOST_TABLES = 5_000

JAVA = StatementLanguage(
    name="java",
    file="Score.java",
    reserved=_KEYWORDS.split(),
    literal=json.dumps,
    is_missing="Double.isNaN({})",
    either=" || ",
    conditional="{test} ? {value}\n: {otherwise}",
    lookup="{table}[{key}]",
    functions={
        **{name: f"Math.{name}" for name in ("abs", "exp", "log", "max", "min")},
        "power": "Math.pow",
        "infinite": "Double.isInfinite",
        "not_finite": "!Double.isFinite",
    },
    variable=camel_case,
    constant=str.upper,
    function=camel_case,
    field=camel_case,
    reserved_fields=[*_KEYWORDS.split(), "equals", "wait"],
    read_number="double {name} = input.{field};",
    read_level="int {name} = {index}(input.{field});",
    declare="double {name} = {value};",
    nan="Double.NaN",
    new_work="double[] work = new double[{}];",
    largest_function=2_200,  # the virtual machine interprets a method of over 8,000 bytes
)


def to_java(
    model: Model, outputs: str | Sequence[str] | None = None, package: str | None = None
) -> Export:
    """Export a Java class.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
        package: The class's package. By default it has none.
    """
    if package is not None:
        checked_package(package, _KEYWORDS.split())
    require_model(model)
    _check_inputs(model)
    export = to_statement_language(JAVA, model, outputs, package=package)
    _check_constants(model, export)
    return export


def _check_inputs(model: Model) -> None:
    if len(model.inputs) > _MOST_INPUTS:
        raise UnsupportedError(
            f"The model has {len(model.inputs):,} inputs, and a class in Java holds "
            f"{_MOST_INPUTS:,}; use PMML or ONNX."
        )
    for spec in model.inputs:
        most = _MOST_TEXT_LEVELS if spec.is_text else _MOST_NUMERIC_LEVELS
        if len(spec.levels) > most:
            raise UnsupportedError(
                f"{spec.name!r} has {len(spec.levels):,} levels, and a table in Java holds "
                f"{most:,}; pool the rare ones, or use PMML or ONNX."
            )


def _check_constants(model: Model, export: Export) -> None:
    """A number takes two constants, an input three, and a table in a class of its own eight."""
    tables = len(re.findall(r"(?m)^    private static final class Table", export.text))
    if tables > _MOST_TABLES:
        raise UnsupportedError(
            f"The scorer has {tables:,} tables, one for each category and class, and a class in "
            f"Java holds {_MOST_TABLES:,}; use PMML or ONNX."
        )
    code = re.sub(r"(?m)^ {12}\S+, //.*|//.*", "", export.text)
    numbers = set(re.findall(r"\d+\.\d+(?:e[-+]\d+)?|\de[-+]\d+", code))
    if 2 * len(numbers) + 3 * len(model.inputs) + 8 * tables > _MOST_CONSTANTS:
        raise UnsupportedError(
            f"The scorer has {len(numbers):,} numbers and {len(model.inputs):,} inputs, which is "
            "more than a Java class holds; choose fewer outputs, or use PMML or ONNX."
        )
