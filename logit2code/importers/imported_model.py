"""Making a Model from the trace of a foreign model and from its outcome."""

from dataclasses import dataclass, replace

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.core import Model
from logit2code.model.definition import Covariance
from logit2code.model.frames import describe_numbers
from logit2code.model.functions import domains
from logit2code.model.input_tables import with_bins_counted
from logit2code.model.inputs import MISSING, UNSEEN, Input, Label
from logit2code.model.links import Floats, Link
from logit2code.model.terms import MISSING_BIN, Feature, Level, Linear, Piece, fold
from logit2code.phrases import listed


@dataclass(frozen=True)
class Outcome:
    """What a foreign classifier computes, in the words of `Definition`."""

    classes: tuple[Label, ...]
    logits: tuple[Linear, ...]
    link: Link = "sigmoid"
    threshold: float = 0.5
    positive_on_tie: bool = False
    covariance: Covariance | None = None


def regression(
    trace: PipelineTrace,
    classes: tuple[Label, ...],
    columns: list[Linear],
    weights: Floats,
    covariance: Floats | None,
    offset: Linear,
) -> Outcome:
    """`weights` has a row for each class but the first, whose logit is 0."""
    logits = [fold(columns, row) + offset for row in weights]
    several = len(logits) > 1
    outcomes = tuple(index + several for index in range(len(logits)) for _ in columns)
    kept = None
    if covariance is not None and np.isfinite(covariance).all():
        kept = Covariance(outcomes, tuple(columns * len(logits)), covariance)
    else:
        trace.notes["The fit has no covariance, so there are no standard errors."] = None
    if several:
        return Outcome(classes, (Linear(), *logits), "softmax", covariance=kept)
    return Outcome(classes, (logits[0],), covariance=kept)


def assemble(trace: PipelineTrace, outcome: Outcome) -> Model:
    """The model. An input is kept if it changes a score, or can cost a row its score."""
    logits = [reachable(logit, trace) for logit in outcome.logits]
    implied = set(domains(logits))
    conditions = [c for c in (*trace.domains, *trace.conditions) if c not in implied]
    columns = outcome.covariance.columns if outcome.covariance else ()
    scored = set().union(*(linear.names for linear in (*logits, *columns)))
    checked = {name for name, _ in trace.refused - trace.unscored}.union(
        *(c.argument.names for c in conditions)
    )
    notes = list(trace.notes)
    if idle := [name for name in trace.names if name in checked and name not in scored]:
        notes.append(
            f"The columns {listed(idle)} never change a score, but stay inputs because the "
            "original refuses some of their values."
        )
    inputs = [describe(trace, n) for n in trace.names if n in scored or n in checked]
    if blanks := [s.name for s in inputs if s.missing_ok and s.fitted_levels != s.levels]:
        notes.append(
            f"Like the original, code and SQL tell empty text in {listed(blanks)} from a missing "
            "value; when you load a CSV file for them, make its blank cells NULL or NA."
        )
    if trace.table and trace.table.rows:
        inputs = with_bins_counted(inputs, logits, trace.table)
    return Model.assemble(
        inputs,
        outcome.classes,
        logits,
        link=outcome.link,
        threshold=outcome.threshold,
        positive_on_tie=outcome.positive_on_tie,
        conditions=tuple(conditions),
        covariance=outcome.covariance,
        notes=tuple(notes),
    )


def describe(trace: PipelineTrace, name: str) -> Input:
    """An input, with what the data or else the fitted steps tell of it."""
    if name in trace.documents:
        if name in trace.numeric or name in trace.levels:
            raise UnsupportedError(
                f"The pipeline reads {name!r} both as free text and as a number or a category; "
                "give each use a column of its own."
            )
        return Input(name, is_document=True)
    missing_ok = (name, MISSING) not in trace.refused
    table = trace.table if trace.table and trace.table.rows else None
    levels = tuple(trace.levels.get(name, ()))
    if "" in levels:
        others = tuple(level for level in levels if level != "")
        levels = ("", *others) if name in trace.with_empty_level else (*others, "")
    if trace.is_category(name):
        spec = Input(name, levels, missing_ok, (name, UNSEEN) not in trace.refused)
        if table is None:
            return spec
        counts = np.bincount(table.slots(spec), minlength=len(levels))[: len(levels)]
        return replace(spec, shares=tuple((counts / table.rows).tolist()))
    if table is not None:
        values = table.numbers(name)
        spec = describe_numbers(name, values, missing_ok=missing_ok)
        if markers := trace.markers.get(name):
            real = describe_numbers(name, values[~np.isin(values, list(markers))])
            is_stretched = real.usual_range not in (None, spec.usual_range)
            spec = replace(spec, mean=real.mean, ordinary=(real.usual_range or ()) * is_stretched)
        if spec.low is not None:
            return spec
    if levels:
        return describe_numbers(name, np.array(levels, float), missing_ok=missing_ok)
    return Input(name, missing_ok=missing_ok, **trace.facts.get(name, {}))


def reachable(logit: Linear, trace: PipelineTrace) -> Linear:
    """The logit without the levels and bins that weigh nothing, or that no scored row has."""

    def matters(feature: Feature, weight: float) -> bool:
        if isinstance(feature, Level):
            return bool(weight) and (feature.name, feature.slot) not in trace.refused
        if isinstance(feature, Piece) and feature.slot == MISSING_BIN:
            missing = feature.bins.argument.required
            return bool(weight) and any((name, MISSING) not in trace.refused for name in missing)
        return True

    kept = {f: weight for f, weight in logit.weights.items() if matters(f, weight)}
    return Linear(logit.constant, kept, logit.centres)
