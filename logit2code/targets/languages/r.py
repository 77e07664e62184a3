"""`score.R`: one function over a data frame, in base R."""

from collections.abc import Sequence

from logit2code.errors import UnsupportedError
from logit2code.model.core import Model
from logit2code.model.inputs import Label
from logit2code.targets.export import Export
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.spelling import escaped_text
from logit2code.targets.languages.statement_printer import to_statement_language

_RESERVED = "break else for function if in next repeat while accepted"


def _exact(value: float) -> str:
    """R may misread the last of 17 decimal digits, and never a hexadecimal one."""
    return repr(value) if float(f"{value:.15g}") == value else value.hex()


def _literal(value: Label) -> str:
    if isinstance(value, str):
        if "\0" in value:
            raise UnsupportedError(f"Text in R cannot hold the NUL in {value!r}; rename it.")
        return escaped_text(value)
    if isinstance(value, bool):
        return str(value).upper()
    return _exact(value) if isinstance(value, float) else str(value)


R = StatementLanguage(
    name="r",
    file="score.R",
    reserved=_RESERVED.split(),
    literal=_literal,
    is_missing="is.na({})",
    either=" | ",
    conditional="ifelse({test}, {value},\n{otherwise})",
    lookup="{table}[{key}]",
    functions={
        "max": "pmax",
        "min": "pmin",
        "log": "quiet_log",
        "infinite": "is.infinite",
        "not_finite": "!is.finite",
    },
    variable=str.lower,
    constant=str.lower,
    function=str.lower,
    field=str,
    read_number="{name} <- input[[{place}]]",
    read_level="{name} <- input[[{place}]]",
    declare="{name} <- {value}",
    nan="NA",
    indent="  ",
    first_place=1,
    refuse="accepted[which({})] <- FALSE",
    operator_ends_line=True,
    exact=_exact,
)


def to_r(model: Model, outputs: str | Sequence[str] | None = None) -> Export:
    """Export a function in base R that scores a data frame.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
    """
    return to_statement_language(R, model, outputs)
