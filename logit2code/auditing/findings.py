"""What an audit found, as data and as text."""

from dataclasses import asdict, dataclass, field
from typing import Any

from logit2code.model.inputs import Label
from logit2code.model.naming import label_text
from logit2code.model.text_table import Summary, TextTable
from logit2code.phrases import counted
from logit2code.verification import Report


@dataclass(frozen=True)
class InputFindings:
    """`missing`, `unseen` and `out_of_range` are shares of all the rows."""

    name: str
    type: str
    missing: float
    unseen: float  # a level that training lacked, or for a number, anything that is not one
    out_of_range: float
    psi: float | None
    unseen_values: dict[str, int]  # the commonest, with their rows


@dataclass(frozen=True)
class ClassFindings:
    label: Label
    predicted: float  # its mean probability
    observed: float
    tenths: list[tuple[float, float]]  # the same two, in each tenth of the rows by probability


@dataclass(frozen=True)
class OutcomeFindings:
    target: str
    rows: int
    auc: float
    calibration: list[ClassFindings]


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit`. It prints as the command's output does.

    Attributes:
        ok: No limit was broken.
        failures: A sentence for each limit that was broken.
        rows: The number of rows.
        scored: The number of rows with a score.
        unscored: The number of other rows, by the first cause that applies.
        inputs: For each input, its `name`, `type` and `psi`, the shares `missing`, `unseen` and
            `out_of_range`, and the commonest `unseen_values`.
        score_psi: The PSI of the probability.
        outcomes: The `auc` and `calibration`, if the data has outcomes.
        query: On a database, the `Report` of the scoring query.
        notes: What could not be measured, and what was assumed in reading.
    """

    rows: int
    scored: int
    unscored: dict[str, int]
    inputs: list[InputFindings]
    score_psi: float | None
    outcomes: OutcomeFindings | None
    query: Report | None
    failures: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def __repr__(self) -> str:
        return repr(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()

    def _summary(self) -> Summary:
        lines = [f"Scored {self.scored:,} of {counted(self.rows, 'row')}."]
        lines += [f"  {rows:,} without a score: {cause}." for cause, rows in self.unscored.items()]
        heads = ["Input", "Type", "Missing", "Unseen", "Out of range", "PSI", "Commonest unseen"]
        parts: list[str | TextTable] = [
            "\n".join(lines),
            TextTable(heads, list(map(_cells, self.inputs)), range(2, 6)),
        ]
        figures = (
            [f"The score's PSI is {self.score_psi:.3f}."] if self.score_psi is not None else []
        )
        if found := self.outcomes:
            figures.append(
                f"On {found.rows:,} rows with outcomes in {found.target!r}, AUC is {found.auc:.4f}."
            )
            figures += [
                f"  {label_text(c.label)}: predicted {c.predicted:.2%}, observed {c.observed:.2%}."
                for c in found.calibration
            ]
        if self.query is not None and self.query.ok:
            figures.append(f"The query ran on {self.query}.")
        notes = [f"Note: {note}" for note in self.notes]
        verdict = [f"FAILS: {text}" for text in self.failures] or ["The rows fit the model."]
        return Summary(parts + ["\n".join(each) for each in (figures, notes, verdict) if each])


def _cells(found: InputFindings) -> list[str]:
    shares = (found.missing, found.unseen, found.out_of_range)
    return [
        found.name,
        found.type[:30],
        *("<0.01%" if 0 < share < 1e-4 else f"{share:.2%}" for share in shares),
        "-" if found.psi is None else f"{found.psi:.3f}",
        ", ".join(f"{value!r:.30} ({rows:,})" for value, rows in found.unseen_values.items()),
    ]
