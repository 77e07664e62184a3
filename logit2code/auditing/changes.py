"""What differs between two models, and which differences break callers of the old exports."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from logit2code.model.core import Model
from logit2code.model.input_tables import input_tables
from logit2code.model.inputs import Input, Label
from logit2code.model.naming import INTERCEPT, label_text, named_terms
from logit2code.model.scorecard import scale_text
from logit2code.model.summary import decision_text
from logit2code.model.terms import Feature, Fill, Value
from logit2code.phrases import listed


@dataclass(frozen=True)
class Change:
    text: str
    breaks: bool = False


@dataclass(frozen=True)
class WeightChange:
    term: str
    outcome: Label
    old: float | None  # None where the model has no such term
    new: float | None
    size: float  # in log-odds: for a number, over a quarter of its range


def changes(old: Model, new: Model) -> Iterator[Change]:
    if added := [name for name in new.by_name if name not in old.by_name]:
        yield Change(f"Callers must also give {listed(added)}.", True)
    if removed := [name for name in old.by_name if name not in new.by_name]:
        yield Change(f"The model no longer takes {listed(removed)}.", True)
    before, after = ([n for n in a.by_name if n in b.by_name] for a, b in ((old, new), (new, old)))
    if before != after:
        yield Change(f"The inputs' order is now {listed(after)}; it was {listed(before)}.", True)
    for name in before:
        yield from _input_changes(old.by_name[name], new.by_name[name])
    binned = old.woe_coefficients.keys() & new.woe_coefficients.keys()
    for name in (name for name in before if name in binned and old.by_name[name].is_category):
        if _level_groups(old, name) != _level_groups(new, name):
            yield Change(f"{name!r} has its levels in other groups.")
    if repr(old.classes) != repr(new.classes):
        yield Change(f"The classes are now {new.classes}; they were {old.classes}.", True)
    elif old.is_binary and (old.threshold, old.decision) != (new.threshold, new.decision):
        was, now = (decision_text(model, label_text) for model in (old, new))
        yield Change(f"The threshold changed. Before: {was} Now: {now}")
    yield from _output_changes(old, new)


def _input_changes(old: Input, new: Input) -> Iterator[Change]:
    name = repr(old.name)
    if _kind(old) != _kind(new):
        yield Change(f"{name} now holds {_kind(new)}; it held {_kind(old)}.", True)
        return
    if added := [level for level in new.levels if level not in old.codes]:
        yield Change(f"{name} has the new levels {listed(added)}.")
    if removed := [level for level in old.levels if level not in new.codes]:
        yield Change(f"{name} no longer has the levels {listed(removed)}.", True)
    elif [level for level in new.levels if level in old.codes] != list(old.levels):
        yield Change(f"{name} has its levels in another order, and so C has other codes.", True)
    for case, had, has in (
        ("a missing value", old.missing_ok, new.missing_ok),
        ("an unseen level", old.unseen_ok, new.unseen_ok),
    ):
        if had != has:
            yield Change(f"In {name}, {case} {'now gets a' if has else 'now gets no'} score.", had)
    if old.edges != new.edges:
        yield Change(f"{name} has other bins.")


def _level_groups(model: Model, name: str) -> set[str]:
    tables = input_tables([model.by_name[name]], model.logits[0])
    return {line.text for table in tables.values() for line in table.lines if line.is_ordinary}


def _kind(spec: Input) -> str:
    if spec.is_document:
        return "free text"
    return "text" if spec.is_text else "numeric codes" if spec.is_category else "numbers"


def _output_changes(old: Model, new: Model) -> Iterator[Change]:
    if bool(old.covariance) != bool(new.covariance):
        yield Change(f"The model {'now has' if new.covariance else 'has no'} standard errors.")
    if not (old.card and new.card):
        if old.card or new.card:
            text = "has no points or reasons" if old.card else "has points and reasons"
            yield Change(f"The new model {text}.", bool(old.card))
        return
    if scale_text(old) != scale_text(new):
        yield Change(f"The points have another scale. {scale_text(new)}", True)
    if (had := old.card.reason_count) != (has := new.card.reason_count):
        yield Change(f"A case now has up to {has} reasons; it had {had}.", has < had)
    reasons = {part.name: part.reason for part in old.card.parts}
    if worded := [p.name for p in new.card.parts if reasons.get(p.name, p.reason) != p.reason]:
        yield Change(f"The reasons for {listed(worded)} have another wording.")


def weight_changes(old: Model, new: Model) -> list[WeightChange]:
    """The largest first. Weights for other classes cannot be compared."""
    if old.classes != new.classes:
        return []
    found = []
    outcomes = old.classes[-len(old.logits) :]
    for outcome, before, after in zip(outcomes, old.logits, new.logits, strict=True):
        ends = before.raw_constant, after.raw_constant
        found.append(WeightChange(INTERCEPT, outcome, *ends, abs(ends[1] - ends[0])))
        # By name, so that a new median or a new edge elsewhere does not make a term another one.
        was, now = ({term: weight for term, _, weight in named_terms(z)} for z in (before, after))
        features = {term: feature for z in (before, after) for term, feature, _ in named_terms(z)}
        for term, feature in features.items():
            size = abs(now.get(term, 0.0) - was.get(term, 0.0)) * _typical_step(feature, old, new)
            found.append(WeightChange(term, outcome, was.get(term), now.get(term), size))
    changed = (each for each in found if not math.isclose(each.old or 0.0, each.new or 0.0))
    return sorted(changed, key=lambda each: -each.size)


def _typical_step(feature: Feature, old: Model, new: Model) -> float:
    """A quarter of a numeric input's range, or 1 for any other term."""
    raw = feature.argument.feature if isinstance(feature, Fill) else feature
    spec = (old.by_name | new.by_name)[raw.name] if isinstance(raw, Value) else None
    if spec is None or spec.usual_range is None:
        return 1.0
    low, high = spec.usual_range
    return high / 4 - low / 4
