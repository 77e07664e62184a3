"""What every reader makes of its text, and the checks that all of them share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from logit2code.errors import DataError, UnsupportedError
from logit2code.importers.printouts.text import Line, PrintedNumber
from logit2code.model.term_parser import MAX_LENGTH

INTERCEPT = re.compile(r"\(?(?:intercept|constant)\)?|const|_cons", re.IGNORECASE)
_OTHER_MODELS = re.compile(
    r"\b(?:[ox]?probit|c?log-?log|cauchit|poisson|gaussian|negative binomial|log.binomial|"
    r"linear (?:regression|probability)|least squares|OLS|(?:cox|coxph)(?! ?&| and|.snell)|"
    r"hazards?|multinom\w*|(?:mn?|o|c|me|xt)logit|ordinal|(?:ordered|cumulative|generalized) "
    r"logi\w+|proportional odds|conditional (?:logi\w+|analysis|\(fixed)|mixed|"
    r"(?:random|marginal).effects?|risk ratios?|relative risks?|rate ratios?|smooth terms|"
    r"lm(?=\()|g?lmer|polr|conditional maximum|splines?|"
    r"reference category is|predicts \w+ perfectly)\b",
    re.IGNORECASE,
)
_OTHER_SCALES = re.compile(
    r"\b(?:odds.ratios?|exponentiat\w+|exp(?=\()|(?-i:a?ORs?|HRs?|RRs?)|standardi[sz]ed|"
    r"cent(?:e?red|ering)|scaled|per (?:SD|[0-9]+)|points|offset|unadjusted|crude|univaria\w+|"
    r"modell?ed|(?:multipli|divid)ed|contr\.(?:sum|helmert|poly)|[x×] ?10+)\b",
    re.IGNORECASE,
)
SAVED_FIT = "import the saved fit instead"


@dataclass(frozen=True)
class CodedTerm:
    """A column of a category's design: its value at each level where that is not zero."""

    name: str
    values: dict[str, float]


@dataclass
class Row:
    line: Line
    name: str
    # By role: estimate, ratio, error, z, wald, statistic, low and high. A reference level or an
    # aliased term has neither estimate nor ratio.
    numbers: dict[str, PrintedNumber]
    # What the term multiplies, in the language of terms. None leaves the name to `terms.py`.
    factors: list[str | CodedTerm] | None = None

    def __post_init__(self) -> None:
        if len(self.name) > MAX_LENGTH:
            raise DataError(f"{self.line} has a term of over {MAX_LENGTH:,} characters; split it.")

    @property
    def is_intercept(self) -> bool:
        return bool(INTERCEPT.fullmatch(self.name))

    @property
    def is_estimated(self) -> bool:
        return "estimate" in self.numbers or "ratio" in self.numbers


@dataclass
class Printout:
    rows: list[Row]
    is_logistic: bool = False  # whether the text says so
    may_be_ratios: bool = False  # whether nothing but the numbers tells coefficients from ratios
    is_from_program: bool = True
    has_no_intercept: bool = False
    offsets: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    modelled: str | None = None
    other_class: str | None = None
    threshold: float | None = None
    doubt: str | None = None  # what the text may hide, which only worked examples can rule out
    notes: list[str] = field(default_factory=list)

    def require_slopes(self, count: int) -> None:
        found = sum(row.is_estimated and not row.is_intercept for row in self.rows)
        if found < count:
            raise DataError(
                f"The degrees of freedom call for {count} coefficients besides the intercept, and "
                f"the text has {found}; paste the whole printout."
            )


def not_logistic(evidence: str) -> UnsupportedError:
    return UnsupportedError(
        f"This is not a logistic model of two classes: {evidence}. Fit a binomial model with the "
        "logit link."
    )


def not_a_row(line: Line) -> DataError:
    return DataError(
        f"Line {line.number} is not a term and its coefficient ({line.words[:60]!r}); correct it, "
        "or if it has no bearing on the score, leave it out with --skip-lines."
    )


def two_models(line: Line) -> DataError:
    return DataError(f"{line} belongs to a second model or table; keep only the one to import.")


def screen(lines: Sequence[Line], rows: Sequence[Row] = (), *, scales: bool = False) -> None:
    """Refuse text around a table that speaks of another model or, if asked, of another scale."""
    names = {word for row in rows for word in re.findall(r"\w+", row.name)}
    for line in lines:
        for pattern in (_OTHER_MODELS, _OTHER_SCALES)[: 1 + scales]:
            for word in set(pattern.findall(line.words)) - names:
                raise UnsupportedError(
                    f"{line} says {word!r}, so the numbers may not be the plain coefficients of a "
                    "logistic model; if they are, leave the line out with --skip-lines."
                )
