"""`score.mjs` and its types: a module for browsers, Node and their kin."""

import json
from collections.abc import Sequence

from logit2code.model.core import Model
from logit2code.targets.export import Export
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.spelling import camel_case
from logit2code.targets.languages.statement_printer import to_statement_language

_RESERVED = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return static super switch this throw true try typeof
    undefined var void while with yield values to_number is_infinite
"""

JAVASCRIPT = StatementLanguage(
    name="javascript",
    file="score.mjs",
    reserved=_RESERVED.split(),
    # With no "<" in its text, the module can stand inside a page.
    literal=lambda value: json.dumps(value).replace("<", r"\u003c"),
    is_missing="Number.isNaN({})",
    either=" || ",
    conditional="{test} ? {value}\n: {otherwise}",
    lookup="{table}[{key}]",
    functions={
        **{name: f"Math.{name}" for name in ("abs", "exp", "log", "max", "min")},
        "power": "Math.pow",
        "infinite": "isInfinite",
        "not_finite": "!Number.isFinite",
        "==": "===",
    },
    code_point="\\u{{{:x}}}".format,
    variable=camel_case,
    constant=str.upper,
    function=camel_case,
    field=str,
    read_number="const {name} = toNumber(values[{place}]);",
    read_level="const {name} = {index}(values[{place}]);",
    read_document="const {name} = values[{place}];",
    declare="const {name} = {value};",
    nan="NaN",
    indent="  ",
    new_work="const work = Array({}).fill(0);",
    call="{}(values, work)",
    has_usual_outputs=True,
)


def to_javascript(model: Model, outputs: str | Sequence[str] | None = None) -> Export:
    """Export a JavaScript module with TypeScript types.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
    """
    return to_statement_language(JAVASCRIPT, model, outputs, ["score.d.mts"])
