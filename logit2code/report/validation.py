"""The same figures for each set of rows, and for each segment of one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from logit2code.model import metrics
from logit2code.model.bins import bin_slots
from logit2code.model.columns import Coded, Codes
from logit2code.model.frames import Table
from logit2code.model.naming import label_text
from logit2code.model.stability import quantile_edges
from logit2code.model.text_table import TextTable
from logit2code.phrases import percent
from logit2code.report.cutoffs import Cutoff, cutoffs
from logit2code.report.evidence import Evidence
from logit2code.report.performance import Performance

_MOST_SEGMENTS = 30
_FEWEST_ROWS = 5  # a rarer value, such as a name, would show one person's outcome
_MOST_NUMBERS = 12  # a column with more distinct numbers is cut into fifths
_NAMES = {"training": "Training", "folds": "Out of fold", "separate": "Test"}


@dataclass(frozen=True)
class Figures:
    """A figure that cannot be measured is None. All but AUC and log-loss need two classes."""

    rows: float
    events: float | None = None
    observed: float | None = None
    predicted: float | None = None
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    ks: float | None = None
    log_loss: float | None = None
    calibration_intercept: float | None = None  # with the slope held at 1
    calibration_slope: float | None = None


@dataclass(frozen=True)
class Breakdown:
    """The tables that both the report and the terminal show."""

    data_sets: dict[str, Figures] = field(default_factory=dict)
    segments: dict[str, dict[str, Figures]] = field(default_factory=dict)  # by title, then value
    cutoffs: list[Cutoff] = field(default_factory=list)

    @staticmethod
    def of(
        evidence: Evidence | None, others: Mapping[str, Evidence], columns: Mapping[str, str]
    ) -> "Breakdown":
        """`columns` maps a title to the column whose values are the segments."""
        if evidence is None or not evidence.is_measurable:
            return Breakdown()
        return Breakdown(
            data_sets(evidence, others),
            {title: segment_figures(evidence, column) for title, column in columns.items()},
            cutoffs(evidence) if evidence.model.card else [],
        )


def figures(evidence: Evidence, rows: Codes | None = None) -> Figures:
    rows = evidence.usable if rows is None else rows
    labels, scores = evidence.labels[rows], evidence.probabilities[rows]
    weights, counts = evidence.weights[rows], evidence.counts[rows]
    if not len(rows):
        return Figures(0)
    found: dict[str, float] = {"log_loss": metrics.log_loss(labels, scores, weights)}
    if evidence.model.is_binary:
        found["events"] = float(counts @ labels)
        found["observed"] = float(np.average(labels, weights=weights))
        found["predicted"] = float(np.average(scores[:, 1], weights=weights))
    if len(np.unique(labels)) < len(evidence.model.classes):
        return Figures(float(counts.sum()), auc_interval=None, **found)
    auc = found["auc"] = metrics.auc(labels, scores, counts)
    margin = metrics.margin(metrics.auc_influences(labels, scores, counts), counts)
    if evidence.model.is_binary:
        found["ks"] = Performance("", labels == 1, scores[:, 1], weights).ks()[0]
        logits = np.log(np.maximum(scores, 1e-16)) @ [-1.0, 1.0]
        if line := metrics.calibration_line(labels, logits, weights, slope=False):
            found["calibration_intercept"] = line.intercept
        if line := metrics.calibration_line(labels, logits, weights, slope=True):
            found["calibration_slope"] = line.slope
    interval = max(auc - margin, 0.0), min(auc + margin, 1.0)
    return Figures(float(counts.sum()), auc_interval=interval, **found)


def data_sets(evidence: Evidence, others: Mapping[str, Evidence]) -> dict[str, Figures]:
    """The figures of each set of rows, with training first and later data last."""
    sets = {}
    if evidence.origin == "folds":
        sets["Training"] = evidence.in_sample()
    sets[_NAMES[evidence.origin]] = evidence
    sets |= others
    order = {name: place for place, name in enumerate(_NAMES.values())}
    names = sorted(sets, key=lambda name: order.get(name, len(order)))
    weighted = {name for name in names if sets[name].weights is not sets[name].counts}
    return {
        name + ", at the base rate" * (name in weighted): figures(sets[name])
        for name in names
        if len(sets[name].usable)
    }


def segment_figures(evidence: Evidence, column: str) -> dict[str, Figures]:
    segments = _segments(evidence.table, column)
    usable = evidence.usable
    return {name: figures(evidence, usable[rows[usable]]) for name, rows in segments}


def _segments(table: Table, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """A segment for each value; for many numbers, each fifth."""
    column = table.coded(name)
    if (numbers := _as_numbers(column)) is not None:
        edges = quantile_edges(numbers, 5)
        slots, bounds = bin_slots(edges, numbers), [f"{edge:.10g}" for edge in edges]
        names = [f"below {bounds[0]}", *(f"from {bound}" for bound in bounds), "(missing)"]
        yield from ((names[slot], slots == slot) for slot in np.unique(slots))
        return
    sizes = np.bincount(column.codes, minlength=len(column.values))
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_SEGMENTS]
    largest = commonest[sizes[commonest] >= _FEWEST_ROWS]
    for code in largest:
        value = column.values[code]
        yield "(missing)" if value is None else label_text(value), column.codes == code
    if (rest := ~np.isin(column.codes, largest)).any():
        yield "(all others)", rest


def _as_numbers(column: Coded) -> np.ndarray | None:
    try:
        values = np.array([np.nan if v is None else float(v) for v in column.values])
    except (TypeError, ValueError):
        return None
    return values[column.codes] if np.isfinite(values).sum() > _MOST_NUMBERS else None


def figure_table(head: str, found: Mapping[str, Figures]) -> TextTable:
    """The figures as a table, without the columns that are empty in every row."""
    heads = [head, "Rows", "Events", "Observed", "Predicted", "AUC", "95% interval", "KS"]
    heads += ["Log-loss", "Calibration intercept", "Calibration slope"]
    rows = [[name, *_cells(each)] for name, each in found.items()]
    kept = [place for place in range(len(heads)) if any(row[place] != "-" for row in rows)]
    heads, *rows = ([row[place] for place in kept] for row in (heads, *rows))
    return TextTable(heads, rows, range(1, len(heads)))


def _cells(found: Figures) -> list[str]:
    def shown(value: float | None, form: str = ".3f") -> str:
        return "-" if value is None else format(round(value, 3) + 0.0, form)

    span = found.auc_interval
    return [
        shown(found.rows, ",.0f"),
        shown(found.events, ",.0f"),
        *("-" if share is None else percent(share) for share in (found.observed, found.predicted)),
        shown(found.auc),
        f"{span[0]:.3f} to {span[1]:.3f}" if span else "-",
        shown(found.ks),
        shown(found.log_loss),
        shown(found.calibration_intercept),
        shown(found.calibration_slope),
    ]
