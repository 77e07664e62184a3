"""Points and reasons for a two-class model whose logit is a sum over its inputs."""

import math
import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logit2code.errors import Error, UnsupportedError
from logit2code.model.bins import fewest_trusted_rows
from logit2code.model.contributions import measured_from
from logit2code.model.core import Model, require_model
from logit2code.model.definition import Card, CardPart
from logit2code.model.frames import Table, describe_numbers
from logit2code.model.input_tables import InputTable, input_tables, terms_by_input
from logit2code.model.inputs import MISSING, UNSEEN, Input, Label
from logit2code.model.links import sigmoid
from logit2code.model.naming import (
    feature_text,
    find_label,
    label_text,
    linear_text,
    number_text,
    slot_text,
)
from logit2code.model.terms import MISSING_BIN, Feature, Fill, Level, Linear, Piece, special_codes

BASE = "(base)"
_NOTE = "Scorecard: "
# Shortfalls that are equal but for rounding become equal, and so tie in every engine.
_SHORTFALL_DECIMALS = 9
# At its average an input loses nothing, and rounding in float32 must not make that a reason.
_LEAST_LOSS = 0.001
_USUAL_REASON_COUNT = 4
_LARGEST_SCALE = 1e100
# A class with such a name is hardly the adverse one, however rare it is.
_FAVOURABLE = re.compile(
    r"good|ok|(fully |re)?paid|approved?|accept(ed)?|pass(ed)?|healthy|alive|survived|normal"
    r"|(no|non|not)([\W_].*)?|false|neg(ative)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CardRow:
    """A line of the printed card. A case's total is the sum of the lines that apply to it.

    Attributes:
        input: The input's name.
        bin: The bin, level or term.
        points: The line's points.
        per_unit: The points are multiplied by the value that `bin` names.
        reason: The input's reason code.
    """

    input: str
    bin: str
    points: float
    per_unit: bool = False
    reason: str = ""


def scorecard(
    model: Model,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    *,
    adverse: Label | None = None,
    cutoff: float | None = None,
    whole: bool = False,
    reasons: Mapping[str, str] | None = None,
    reason_count: int | None = None,
    data: Any = None,
) -> Model:
    """Return the same `Model` with points and reason codes.

    If the model is a scorecard already, it keeps its scale, adverse class and reasons, unless
    they are given.

    Args:
        model: A model of two classes whose logit is a sum over its inputs.
        points: The points at the given odds. The default is 600.
        odds: The odds against the adverse class at those points. The default is 50.
        pdo: The points to double the odds. The default is 20.
        adverse: The class that more points make less likely. By default it is the positive one.
        cutoff: The adverse class is predicted below this total. It replaces the threshold.
        whole: Round every line of the card to whole points.
        reasons: Your code and wording for a reason, by input. The default is the input's name.
        reason_count: The most reasons for one case. The default is 4.
        data: Rows that give the inputs' averages and the bins' sizes, which an imported model may
            not know.
    """
    require_model(model)
    old = model.card
    points = (old.points if old else 600) if points is None else points
    odds = (old.odds if old else 50) if odds is None else odds
    pdo = (old.pdo if old else 20) if pdo is None else pdo
    usual_count = (old and old.reason_count) or _USUAL_REASON_COUNT
    count = usual_count if reason_count is None else reason_count
    _check_scale(points, odds, pdo, cutoff, count)
    terms, tables = _additive_terms(model), input_tables(model.inputs, model.logits[0])
    texts = _reason_texts(model, reasons or {})
    if whole and (unbinned := unbinned_inputs(model)):
        raise UnsupportedError(
            f"Whole points need bins or levels, and {unbinned[0]!r} has none; fit with "
            "bins='auto', or leave the points unrounded."
        )
    rows = None if data is None else Table.of(data)
    place = old.adverse if old and adverse is None else _adverse_place(model, adverse, rows)
    per_logit = pdo / math.log(2) * (-1 if place else 1)
    at_even_odds = points - pdo * math.log2(odds)
    exact_base = at_even_odds + per_logit * model.logits[0].constant
    base = float(round(exact_base)) if whole else exact_base
    parts, unmeasured, drift = [], [], abs(base - exact_base)
    for name, own in terms.items():
        spec, earned = model.by_name[name], own * per_logit
        if name in tables:
            by_bin = {f: weight * per_logit for f, weight in tables[name].weights.items()}
            if whole:
                drift += max(abs(value - round(value)) for value in by_bin.values())
                by_bin = {feature: float(round(value)) for feature, value in by_bin.items()}
            best = max(by_bin[feature] for feature in _trusted_bins(model, tables[name], rows))
            earned = Linear(0.0, by_bin)
            lost = Linear(0.0, {f: round(best - v, _SHORTFALL_DECIMALS) for f, v in by_bin.items()})
        elif (average := _average(earned, spec, rows)) is not None:
            lost = -measured_from(earned, spec, average) - _LEAST_LOSS
        else:
            unmeasured.append(name)
            lost = -earned
        parts.append(CardPart(name, earned, lost, texts[name]))
    notes = [note for note in model.notes if not note.startswith(_NOTE)]
    if adverse is None and _FAVOURABLE.fullmatch(str(label := model.classes[place])):
        notes.append(
            f"{_NOTE}{label!r} is the positive class, so it costs points; if it is the good "
            f"outcome, set adverse (--adverse) to {model.classes[1 - place]!r}."
        )
    if whole:
        notes.append(
            f"{_NOTE}rounding moves a total by at most {math.ceil(drift * 10) / 10} points."
        )
    if unmeasured and count:
        cause = (
            f"they are measured from an input's average, and that of {unmeasured[0]!r} is not "
            "known; give data, or the input's range."
        )
        if reasons or reason_count:
            raise Error(f"The card can have no reasons: {cause}")
        notes.append(f"{_NOTE}there are no reasons, as {cause}")
        count = 0
    if cutoff is not None:
        if model.threshold != 0.5 and not old:
            notes.append(f"{_NOTE}the cut-off replaces the threshold of {model.threshold:g}.")
        threshold = float(sigmoid(np.array((cutoff - at_even_odds) / per_logit)))
        model = replace(model, threshold=threshold, positive_on_tie=not place)
    elif whole:
        # Two cases with the same printed total must get the same decision.
        exact = round(at_even_odds + per_logit * model.cutoff, _SHORTFALL_DECIMALS)
        tie_is_adverse = model.positive_on_tie == bool(place)
        cutoff = math.floor(exact) + 1 if tie_is_adverse else math.ceil(exact)
    scale = float(points), float(odds), float(pdo)
    limit = None if cutoff is None else float(cutoff)
    card = Card(base, tuple(parts), min(int(count), len(parts)), *scale, place, limit)
    return replace(model, card=card, notes=tuple(notes))


def with_card_of(carded: Model, model: Model) -> Model:
    """The model with the other's scale, reasons and decision, and points of its own."""
    card = carded.require_card()
    made = scorecard(
        model,
        card.points,
        card.odds,
        card.pdo,
        adverse=carded.classes[card.adverse],
        cutoff=card.cutoff,
        whole=card.is_whole,
        reasons={part.name: part.reason for part in card.parts} if card.reason_count else None,
        reason_count=card.reason_count,
    )
    return replace(made, threshold=carded.threshold, positive_on_tie=carded.positive_on_tie)


def unbinned_inputs(model: Model) -> list[str]:
    """The inputs whose points are no table."""
    tables = input_tables(model.inputs, model.logits[0])
    return [name for name in _additive_terms(model) if name not in tables]


def scale_text(model: Model, write: Callable[[Label], str] = label_text) -> str:
    """Which way the points run, and how fast. `write` spells a class."""
    card = model.require_card()
    return (
        f"More points mean less chance of {write(model.classes[card.adverse])}: {card.points:g} "
        f"points are odds of {card.odds:g} to 1 against it, and {card.pdo:g} more double them."
    )


def card_rows(model: Model) -> list[CardRow]:
    """Return the printed card as a list of `CardRow`: the base, and then each input's lines.

    Args:
        model: A scorecard.
    """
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


def _check_scale(points: Any, odds: Any, pdo: Any, cutoff: Any, reason_count: Any) -> None:
    given = {"points": points, "odds": odds, "pdo": pdo, "cutoff": cutoff or 0}
    for name, value in given.items():
        if not isinstance(value, numbers.Real) or not math.fabs(value) < _LARGEST_SCALE:
            raise Error(
                f"The scorecard's {name} is {value!r:.40}; give a finite number below 1e100."
            )
        if name in ("odds", "pdo") and value <= 0:
            raise Error(f"The scorecard's {name} is {value}; give a number above 0.")
    if not isinstance(reason_count, numbers.Integral) or int(reason_count) < 0:
        raise Error(f"The reason_count is {reason_count!r:.40}; give a whole number from 0 up.")


def _additive_terms(model: Model) -> dict[str, Linear]:
    """Each input's terms of the logit, in the order of the inputs."""
    if model.link != "sigmoid":
        raise UnsupportedError(
            "A scorecard needs two classes and one logit; fit one class against the others, "
            "without calibration."
        )
    if model.documents:
        raise UnsupportedError(
            f"The input {model.documents[0]!r} is free text, which has no lines on a scorecard; "
            "fit without it, or ask for the output contributions."
        )
    [logit] = model.logits
    for feature, weight in logit.weights.items():
        if weight and len(Linear.of(feature).names) != 1:
            raise UnsupportedError(
                f"A scorecard gives points by input, and the term {feature_text(feature)!r:.80} "
                "does not belong to one; fit without it, or make it a column of its own."
            )
    terms = terms_by_input(logit)
    return {name: terms[name] for name in model.by_name if name in terms}


def _adverse_place(model: Model, adverse: Label | None, rows: Table | None) -> int:
    """The positive class is the adverse one, unless nobody chose it and it does not look so."""
    if adverse is not None:
        return model.classes.index(find_label(adverse, model.classes, "The adverse class"))
    negative, positive = model.classes
    if model.positive_stated:
        return 1
    share = _positive_share(model, rows)
    if share is not None and share >= 0.5:
        doubt = "is the commoner one"
    elif isinstance(positive, str) and (share is None or _FAVOURABLE.fullmatch(positive)):
        doubt = "may be the good outcome"
    else:
        return 1
    raise Error(
        f"Which class should cost points? The positive class {positive!r} was chosen by default "
        f"and {doubt}; set adverse (--adverse) to {negative!r} or {positive!r}."
    )


def _positive_share(model: Model, rows: Table | None) -> float | None:
    """As training saw it, or else as the model predicts it on the rows or for a usual case."""
    if model.class_shares:
        return model.class_shares[1]
    if rows is None and all(spec.was_observed for spec in model.inputs):
        rows = Table({spec.name: [spec.usual_value] for spec in model.inputs})
    probabilities = np.empty(0) if rows is None else model.predict_proba(rows)[:, 1]
    return float(np.nanmean(probabilities)) if np.isfinite(probabilities).any() else None


def _reason_texts(model: Model, reasons: Mapping[str, str]) -> dict[str, str]:
    for name, text in reasons.items():
        if name not in model.by_name:
            raise Error(f"The reasons name {name!r}, which is no input of the model; remove it.")
        if not isinstance(text, str) or not text:
            raise Error(f"The reason for {name!r} is {text!r:.40}; give some text.")
    earlier = {part.name: part.reason for part in model.card.parts} if model.card else {}
    texts = {name: reasons.get(name, earlier.get(name, name)) for name in model.by_name}
    if len(set(texts.values())) < len(texts):
        raise Error("Two inputs have the same reason; give each a code or wording of its own.")
    return texts


def _trusted_bins(model: Model, table: InputTable, rows: Table | None) -> list[Feature]:
    """Those that reasons may be measured from: no small one, and never an unseen level."""
    name, shares = table.spec.name, table.training_shares()
    count = model.statistics.get("rows", 1)  # where it is not known, shares alone decide
    if shares is None and rows is not None and rows.rows:
        sizes = np.bincount(table.line_numbers(rows), minlength=len(table.lines) + 1)[:-1]
        shares, count = sizes / rows.rows, rows.rows
    if shares is None:
        unknown = (Level(name, MISSING), Level(name, UNSEEN))
        missing = (f for f in table.weights if isinstance(f, Piece) and f.slot == MISSING_BIN)
        return list(table.weights.keys() - {*unknown, *missing})
    least = min(fewest_trusted_rows(count) / count, shares.max()) * (1 - 1e-9)
    lines = (line for line, share in zip(table.lines, shares, strict=True) if share >= least)
    return [f for line in lines for f in line.features if f != Level(name, UNSEEN)]


def _average(points: Linear, spec: Input, rows: Table | None) -> float | None:
    if rows is None:
        return spec.typical
    values = rows.numbers(spec.name)
    codes = list(special_codes([points]).get(spec.name, ()))
    return describe_numbers(spec.name, values[~np.isin(values, codes)]).mean
