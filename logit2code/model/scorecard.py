"""Points and reasons for a two-class model whose logit is a sum over its inputs."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logit2code.errors import Error, UnsupportedError
from logit2code.model import build
from logit2code.model.columns import Table, describe_numbers
from logit2code.model.core import Model, require_model
from logit2code.model.definition import Card, CardPart
from logit2code.model.evaluate import Evaluator
from logit2code.model.inputs import UNSEEN, Input
from logit2code.model.naming import feature_text, linear_text, number_text, slot_text
from logit2code.model.terms import (
    MISSING_BIN,
    Bins,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Value,
    arguments,
    raw_input,
    special_codes,
)

BASE = "(base)"
_NOTE = "Scorecard: "
# Shortfalls that are equal but for rounding become equal, and so tie in every engine.
_SHORTFALL_DECIMALS = 9
# At its average an input loses nothing, and rounding in float32 must not make that a reason.
_LEAST_LOSS = 0.001


@dataclass(frozen=True)
class CardRow:
    """A line of the printed card. A case's total is the sum of the lines that apply to it."""

    input: str
    bin: str
    points: float
    per_unit: bool = False  # the points are multiplied by the value that `bin` names
    reason: str = ""


def scorecard(
    model: Model,
    points: float = 600,
    odds: float = 50,
    pdo: float = 20,
    *,
    whole: bool = False,
    reasons: Mapping[str, str] | None = None,
    reason_count: int = 4,
    data: Any = None,
) -> Model:
    """The same model with `points` at `odds`:1 against the positive class, `pdo` more a doubling.

    `whole` rounds every line of the card. `reasons` gives an input's code and wording in place of
    its name. `data` gives the averages of unbinned inputs, in place of the training ones.
    """
    require_model(model)
    _check_scale(points, odds, pdo, reason_count)
    factor = pdo / math.log(2)
    shares = _shares(model)
    texts = _reason_texts(model, reasons or {})
    if whole and (unbinned := unbinned_inputs(model)):
        raise UnsupportedError(
            f"Whole points need bins or levels, and {unbinned[0]!r} has none; fit with "
            "bins='auto', or leave the points unrounded."
        )
    exact_base = points - factor * (math.log(odds) + model.logits[0].constant)
    base = float(round(exact_base)) if whole else exact_base
    parts, guessed, drift = [], [], abs(base - exact_base)
    for name, share in shares.items():
        spec, earned = model.by_name[name], share * -factor
        if (table := _as_table(earned, spec)) is None:
            average = _average(earned, spec, data)
            if average is None:
                average = _stand_in(earned, spec)
                guessed.append(f"{name!r} against {average:.6g}")
            lost = _below(earned, spec, average)
        else:
            if whole:
                drift += max(abs(value - round(value)) for value in table.values())
                table = {feature: float(round(value)) for feature, value in table.items()}
            earned, lost = Linear(0.0, table), _below_best(table)
        parts.append(CardPart(name, earned, lost, texts[name]))
    notes = [note for note in model.notes if not note.startswith(_NOTE)]
    if whole:
        notes.append(
            f"{_NOTE}rounding moves a total by at most {math.ceil(drift * 10) / 10} points."
        )
    if guessed and reason_count:
        notes.append(
            f"{_NOTE}with no training average known, reasons measure {', '.join(guessed)}; give "
            "data to use the averages of its rows."
        )
    count = min(int(reason_count), len(parts))
    card = Card(base, tuple(parts), count, float(points), float(odds), float(pdo))
    return replace(model, card=card, notes=tuple(notes))


def unbinned_inputs(model: Model) -> list[str]:
    """The inputs whose points are no table."""
    return [name for name, share in _shares(model).items() if _edges(share) is None]


def card_rows(model: Model) -> list[CardRow]:
    """The base, then one row for each weight of each part, in their order."""
    card = model.require_card()
    rows = [CardRow(BASE, "every case", card.base)]
    for part in card.parts:
        for feature, weight in part.points.weights.items():
            in_table = isinstance(feature, Level) or (
                isinstance(feature, Piece) and not feature.power
            )
            text = _bin_text(feature) if in_table else _unit_text(feature, part.points)
            rows.append(CardRow(part.name, text, weight + 0.0, not in_table, part.reason))
    return rows


def _bin_text(feature: Feature) -> str:
    if isinstance(feature, Level):
        return slot_text(feature.slot)
    if isinstance(feature, Piece) and feature.slot == MISSING_BIN:
        return "(missing)"
    return feature_text(feature)


def _unit_text(feature: Feature, points: Linear) -> str:
    text = feature_text(feature)
    if centre := points.centres.get(feature):
        text += f" {'-' if centre > 0 else '+'} {number_text(abs(centre))}"
    if isinstance(feature, Fill):
        codes = "".join(f" or {number_text(code)}" for code in feature.codes)
        name, value = linear_text(feature.argument), number_text(feature.value)
        text += f" (a missing {name}{codes} is {value})"
    return f"per unit of {text}"


def _check_scale(points: Any, odds: Any, pdo: Any, reason_count: Any) -> None:
    for name, value in {"points": points, "odds": odds, "pdo": pdo}.items():
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise Error(f"The scorecard's {name} is {value!r:.40}; give a finite number.")
        if name != "points" and value <= 0:
            raise Error(f"The scorecard's {name} is {value}; give a number above 0.")
    if not isinstance(reason_count, numbers.Integral) or int(reason_count) < 0:
        raise Error(f"The reason_count is {reason_count!r:.40}; give a whole number from 0 up.")


def _shares(model: Model) -> dict[str, Linear]:
    """Each input's terms of the logit, in the order of the inputs."""
    if model.link != "sigmoid":
        raise UnsupportedError(
            "A scorecard needs two classes and one logit; fit one class against the others, "
            "without calibration."
        )
    [logit] = model.logits
    terms: dict[str, dict[Feature, float]] = {spec.name: {} for spec in model.inputs}
    for feature, weight in logit.weights.items():
        names = sorted(Linear.of(feature).names)
        if len(names) == 1:
            terms[names[0]][feature] = weight
        elif weight:
            raise UnsupportedError(
                f"A scorecard gives points by input, and the term {feature_text(feature)!r:.80} "
                "does not belong to one; fit without it, or make it a column of its own."
            )
    return {
        name: Linear(0.0, weights, {f: logit.centres[f] for f in weights if f in logit.centres})
        for name, weights in terms.items()
        if weights
    }


def _reason_texts(model: Model, reasons: Mapping[str, str]) -> dict[str, str]:
    for name, text in reasons.items():
        if name not in model.by_name:
            raise Error(f"The reasons name {name!r}, which is no input of the model; remove it.")
        if not isinstance(text, str) or not text:
            raise Error(f"The reason for {name!r} is {text!r:.40}; give some text.")
    texts = {name: reasons.get(name, name) for name in model.by_name}
    if len(set(texts.values())) < len(texts):
        raise Error("Two inputs have the same reason; give each a code or wording of its own.")
    return texts


def _edges(linear: Linear) -> set[float] | None:
    """The raw values at which a function of one input steps, or None if it also slopes."""
    edges: set[float] = set()
    for feature in linear.weights:
        if isinstance(feature, Value):
            return None
        bins = feature.bins if isinstance(feature, Piece) and not feature.power else None
        if bins and (raw_input(bins.argument.feature) or not bins.edges):
            edges.update(bins.edges)
            continue
        for argument in arguments(feature):
            if (inner := _edges(argument)) is None:
                return None
            edges |= inner
    return edges


def _as_table(linear: Linear, spec: Input) -> dict[Feature, float] | None:
    """The same function as one value for each level or bin, so that a case meets exactly one."""
    if (found := _edges(linear)) is None:
        return None
    cases: dict[Feature, float]
    if spec.is_category:
        cases = {Level(spec.name, s): code for s, code in spec.codes.items() if spec.allows(s)}
    else:
        edges = sorted(found)
        bins = Bins(build.value(spec.name), tuple(edges))
        lowest = math.nextafter(edges[0], -math.inf) if edges else 0.0
        cases = {Piece(bins, slot): value for slot, value in enumerate([lowest, *edges])}
        if spec.missing_ok:
            cases[Piece(bins, MISSING_BIN)] = math.nan
    return dict(zip(cases, _values(linear, spec, list(cases.values())), strict=True))


def _values(linear: Linear, spec: Input, cases: list[float]) -> list[float]:
    with np.errstate(all="ignore"):
        evaluate = Evaluator({spec.name: spec}, {spec.name: np.array(cases)}, len(cases))
        return [float(value) for value in evaluate(linear)]


def _below_best(table: Mapping[Feature, float]) -> Linear:
    # No applicant can aim for a level that the model has never seen.
    best = max(v for f, v in table.items() if not (isinstance(f, Level) and f.slot is UNSEEN))
    return Linear(0.0, {f: round(best - value, _SHORTFALL_DECIMALS) for f, value in table.items()})


def _below(points: Linear, spec: Input, average: float) -> Linear:
    """The points short of those at the average, with terms centred to lose no digits there."""
    single = points.groups.single
    centres = {}
    for feature in single:
        [centre] = _values(Linear.of(feature), spec, [average])
        filled_so = isinstance(feature, Fill) and math.isclose(feature.value, centre, rel_tol=1e-9)
        centres[feature] = feature.value if isinstance(feature, Fill) and filled_so else centre
    if not all(map(math.isfinite, centres.values())):
        raise UnsupportedError(
            f"The model gives no score at the average {spec.name!r} of {average:.6g}, so reasons "
            "have nothing to measure from; bin that input."
        )
    steps = Linear(0.0, {f: weight for f, weight in points.weights.items() if f not in single})
    [constant] = _values(steps, spec, [average])
    lost = {feature: -weight for feature, weight in points.weights.items()}
    return Linear(constant - _LEAST_LOSS, lost, {feature: c for feature, c in centres.items() if c})


def _average(points: Linear, spec: Input, data: Any) -> float | None:
    if data is None:
        return spec.mean
    values = Table.of(data).numbers(spec.name)
    codes = list(special_codes([points]).get(spec.name, ()))
    return describe_numbers(spec.name, values[~np.isin(values, codes)]).mean


def _stand_in(points: Linear, spec: Input) -> float:
    """For an unknown average: the middle of the range, or else 0, or 1 where 0 has no score."""
    if spec.typical is not None:
        return spec.typical
    return 0.0 if math.isfinite(_values(points, spec, [0.0])[0]) else 1.0
