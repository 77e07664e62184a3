"""A model against the one that it would replace."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from logit2code.auditing.changes import Change, WeightChange, changes, weight_changes
from logit2code.errors import DataError
from logit2code.model import metrics
from logit2code.model.columns import Codes
from logit2code.model.core import Model, require_model
from logit2code.model.frames import Table
from logit2code.model.inputs import Input, Label
from logit2code.model.links import Floats
from logit2code.model.naming import label_text
from logit2code.model.outcomes import as_cases, other_outcomes, outcome_labels
from logit2code.model.stability import score_psi
from logit2code.model.text_table import Summary, TextTable
from logit2code.phrases import counted, listed
from logit2code.tables import InputReader, ReadOptions, open_source
from logit2code.tables.options import DEFAULTS
from logit2code.tables.outcome_column import find_target, outcome_reader

_WEIGHTS_SHOWN, _MOST_LINES = 10, 10_000


@dataclass(frozen=True)
class Flip:
    old: Label
    new: Label
    rows: int
    lines: list[int]  # where the first 10,000 stand in the file, or from 1 in a frame


@dataclass(frozen=True)
class Shift:
    """Of the probability, new less old. Of several classes, the one that moved most."""

    label: Label
    mean: float
    mean_size: float
    largest: float
    psi: float


@dataclass(frozen=True)
class Contest:
    old: float
    new: float
    interval: tuple[float, float]  # 95%, of new less old, paired by row


@dataclass(frozen=True)
class OnData:
    rows: int
    scored_by_both: int
    only_old: int  # rows that the new model no longer scores
    only_new: int
    shift: Shift
    flips: list[Flip]
    auc: Contest | None
    log_loss: Contest | None
    better: Literal["old", "new", "neither"] | None


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as the command's output does.

    Attributes:
        ok: Callers of the old exports can use the new ones unchanged.
        changes: Each change's `text`, and whether it `breaks` callers.
        weights: The changes of weight, with the largest first.
        data: With data, the `shift` in probability, the `flips` of the decision, each model's `auc`
            and `log_loss`, and which is `better`.
        notes: What could not be compared, and what was assumed in reading.
    """

    changes: list[Change]
    weights: list[WeightChange]
    data: OnData | None
    notes: list[str]

    @property
    def ok(self) -> bool:
        """Whether callers of the old exports can take the new ones as they are."""
        return not any(change.breaks for change in self.changes)

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def __repr__(self) -> str:
        said = [f"{'BREAKS CALLERS: ' * change.breaks}{change.text}" for change in self.changes]
        parts: list[str | TextTable] = ["\n".join(said) or "Inputs and outputs are the same."]
        several = len({each.outcome for each in self.weights}) > 1
        rows = [
            [
                f"{label_text(each.outcome)}: " * several + each.term,
                *("-" if value is None else f"{value:.6g}" for value in (each.old, each.new)),
                f"{each.size:.3f}",
            ]
            for each in self.weights[:_WEIGHTS_SHOWN]
        ]
        heads = ["Largest changes of weight", "Old", "New", "In log-odds"]
        parts += [TextTable(heads, rows, [1, 2, 3])] if rows else []
        parts += ["\n".join(_data_lines(self.data))] if self.data else []
        return repr(Summary([*parts, *(f"Note: {note}" for note in self.notes)]))


def compare(
    old: Model,
    new: Model,
    data: Any = None,
    table: str | None = None,
    *,
    target: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> Comparison:
    """List what changed between two models, and on data, which of them is better.

    Args:
        old: The model in use.
        new: The model that would replace it.
        data: Rows to score with both: a data frame, a path or a database's address.
        table: The table or view, if `data` is a database.
        target: The column of outcomes. By default it is the one that training predicted.
        options: How to read a file.
    """
    require_model(old)
    require_model(new)
    found = Comparison(list(changes(old, new)), weight_changes(old, new), None, [])
    if data is None:
        return found
    if set(old.classes) != set(new.classes):
        return replace(found, notes=["The classes differ, so the scores were not compared."])
    if isinstance(data, str | os.PathLike):
        source = open_source(data, replace(options, table=table or options.table), old.by_name)
        target = source.columns.find(target) if target else find_target(source, old, new.inputs)
        first = outcome_reader(source, old, target)
        second = InputReader(source, new.inputs)
        source.plan([*first.columns.values(), *second.columns.values()])
        batches = [
            _scored(
                old, new, Table(rows), Table(second.read(chunk)), target, chunk.lines.to_numpy()
            )
            for chunk, rows in first.batches()
        ]
        found = replace(found, notes=source.notes)
    else:
        rows = Table.of(data)
        target = target or (old.target if old.target in rows.names else None)
        batches = [_scored(old, new, rows, rows, target, np.arange(rows.rows) + 1)]
    return replace(
        found, data=_on_data(old, _Scored(*map(np.concatenate, zip(*batches, strict=True))))
    )


class _Scored(NamedTuple):
    """Both models' results, with the classes in the old model's order."""

    old: Floats
    new: Floats
    old_decisions: Codes
    new_decisions: Codes
    lines: Codes
    # The rest are by case. A row with trials is two cases: its events and its other trials.
    labels: Codes
    weights: Floats
    old_by_case: Floats
    new_by_case: Floats


def _scored(
    old: Model, new: Model, first: Table, second: Table, target: str | None, lines: Codes
) -> _Scored:
    order = [new.classes.index(label) for label in old.classes]
    spec = Input("class", old.classes)
    before, after = (
        Table({spec.name: model.predict(rows)}).slots(spec)
        for model, rows in ((old, first), (new, second))
    )
    scores = old.predict_proba(first), new.predict_proba(second)[:, order]
    cases, counts = as_cases(old, first, target, None)
    if others := other_outcomes(old, cases, target):
        raise DataError(
            f"{target!r} holds {listed(list(others))}, and the classes are {old.classes}; correct "
            "that, or read it as missing with --na."
        )
    old_by_case, new_by_case = (np.resize(each, (cases.rows, len(order))) for each in scores)
    labels = outcome_labels(old, cases, target)
    return _Scored(*scores, before, after, lines, labels, counts, old_by_case, new_by_case)


def _on_data(model: Model, scored: _Scored) -> OnData:
    old, new, lines = scored.old, scored.new, scored.lines
    before, after = scored.old_decisions, scored.new_decisions
    has_old, has_new = ~np.isnan(old[:, 0]), ~np.isnan(new[:, 0])
    both, classes = has_old & has_new, model.classes
    if not both.any():
        raise DataError("No row has a score from both models; audit each one on this data.")
    moved = (new - old)[both]
    k = 1 if model.is_binary else int(np.abs(moved).mean(axis=0).argmax())
    sizes, psi = np.abs(moved[:, k]), score_psi(old[both, k], new[both, k])
    shift = Shift(
        classes[k], moved[:, k].mean().item(), sizes.mean().item(), sizes.max().item(), psi
    )
    flipped = both & (before != after)
    pairs = Counter(zip(before[flipped].tolist(), after[flipped].tolist(), strict=True))
    flips = [
        Flip(
            classes[a], classes[b], rows, lines[(before == a) & (after == b)][:_MOST_LINES].tolist()
        )
        for (a, b), rows in pairs.most_common()
    ]
    counts = len(old), int(both.sum()), int((has_old & ~both).sum()), int((has_new & ~both).sum())
    labels, weights = scored.labels, scored.weights
    old, new = scored.old_by_case, scored.new_by_case
    known = ~np.isnan(old[:, 0] + new[:, 0]) & (labels < len(classes)) & (weights > 0)
    if len(np.unique(labels[known])) < len(classes):
        return OnData(*counts, shift, flips, None, None, None)
    auc, loss = _contests(labels[known], weights[known], old[known], new[known])
    # Log-loss judges ranking and calibration together, so AUC decides only if log-loss cannot.
    better: Any = _winner(-loss.interval[1], -loss.interval[0]) or _winner(*auc.interval)
    return OnData(*counts, shift, flips, auc, loss, better or "neither")


def _winner(low: float, high: float) -> str | None:
    """A gain that is too small to be printed is none, however certain it is."""
    return "new" if low > 0 and high > 5e-5 else "old" if high < 0 and low < -5e-5 else None


def _contests(labels: Codes, weights: Floats, old: Floats, new: Floats) -> tuple[Contest, Contest]:
    def contest(figure: Callable[..., float], influences: Floats) -> Contest:
        before, after = (figure(labels, scores, weights) for scores in (old, new))
        margin = metrics.margin(influences, weights)
        return Contest(before, after, (after - before - margin, after - before + margin))

    first, second = (metrics.auc_influences(labels, scores, weights) for scores in (old, new))
    gains = metrics.losses(labels, new) - metrics.losses(labels, old)
    centred = (gains - np.average(gains, weights=weights)) / weights.sum()
    return contest(metrics.auc, second - first), contest(metrics.log_loss, centred)


def _data_lines(found: OnData) -> Iterator[str]:
    shift = found.shift
    yield (
        f"Both models score {found.scored_by_both:,} of {counted(found.rows, 'row')}; only the "
        f"old one scores {found.only_old:,}, and only the new one {found.only_new:,}."
    )
    yield (
        f"P({label_text(shift.label)}) moves by {shift.mean:+.4f} on average, by "
        f"{shift.mean_size:.4f} either way, and by {shift.largest:.4f} at most. Its PSI is "
        f"{shift.psi:.3f}."
    )
    for flip in found.flips:
        yield (
            f"The decision goes from {label_text(flip.old)} to {label_text(flip.new)} in "
            f"{counted(flip.rows, 'row')}, such as those numbered {listed(flip.lines[:5])}."
        )
    if not found.flips:
        yield "No decision changes."
    for name, each in (("AUC", found.auc), ("Log-loss", found.log_loss)):
        if each:
            yield (
                f"{name} goes from {each.old:.4f} to {each.new:.4f}; the 95% interval of the "
                f"change is {each.interval[0]:+.4f} to {each.interval[1]:+.4f}."
            )
    if found.better:
        who = (
            "Neither model is clearly"
            if found.better == "neither"
            else f"The {found.better} model is"
        )
        yield f"{who} better on these rows, which is fair if neither was fitted to them."
