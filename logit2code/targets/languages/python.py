"""`score.py`: a scorer that needs only the standard library."""

import builtins
import json
import keyword
from collections.abc import Sequence

from logit2code.model.alphabet import python_escape
from logit2code.model.core import Model
from logit2code.model.inputs import Label, Other
from logit2code.sheet_text import FORMULA, MISSING_WORDS, SIGNED_NUMBER
from logit2code.targets.export import Export
from logit2code.targets.languages.language import Language
from logit2code.targets.languages.printer import to_language

# What the template's functions use themselves, and the names that linters call ambiguous.
_OWN = """
    abs all as_logit float found isinstance len logit map math max min operator order part plain
    probability range sorted str sum total tuple type values z Any REASONS l I O
"""


def _literal(value: Label | Other) -> str:
    if isinstance(value, Other):
        return "None" if value is Other.MISSING else "_UNSEEN"
    if not isinstance(value, str):
        return repr(value)
    return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)


PYTHON = Language(
    name="python",
    file="score.py",
    reserved={*keyword.kwlist, *_OWN.split(), *(n for n in dir(builtins) if n.endswith("Error"))},
    literal=_literal,
    is_missing="math.isnan({})",
    either=" or ",
    conditional="{value} if {test} else {otherwise}",
    lookup="_{table}[{key}]",
    functions={"exp": "math.exp", "log": "math.log", "power": "math.pow", "sigmoid": "_sigmoid"},
    code_point=python_escape,
)


def to_python(model: Model, outputs: str | Sequence[str] | None = None) -> Export:
    """Export a Python module and script that needs only the standard library.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
    """
    return to_language(
        PYTHON,
        model,
        outputs,
        formula=FORMULA,
        signed_number=SIGNED_NUMBER,
        missing_words=MISSING_WORDS,
    )
