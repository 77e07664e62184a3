"""A model in words and cells, for the terminal, the report and the exports' headers alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logit2code.model.definition import Definition
from logit2code.model.inference import Estimate, curved_inputs, estimates
from logit2code.model.naming import (
    INTERCEPT,
    feature_text,
    kind_text,
    label_text,
    number_text,
    rule_texts,
)
from logit2code.model.terms import Level, Linear, Piece, Words
from logit2code.model.text_table import Summary, TextTable

_WORDS_SHOWN = 10


def summary(model: Definition, fingerprint: str) -> Summary:
    parts: list[str | TextTable] = [f"Model {fingerprint}. {link_text(model)}"]
    parts += [input_table(model), estimate_table(model), *filter(None, [odds_ratio_note(model)])]
    parts += [word_table(model)] if model.documents else []
    parts += [dropped_table(model)] if model.dropped else []
    if model.covariance is None and (model.statistics.get("l1") or model.statistics.get("l2")):
        parts.append(
            "A penalised fit has no valid significance tests; for them, use l2=0 or firth."
        )
    notes = "\n".join(f"Note: {note}" for note in model.notes)
    return Summary([*parts, *filter(None, [statistics_text(model), notes])])


def input_table(model: Definition) -> TextTable:
    rules = rule_texts(model.inputs, model.logits, model.conditions)
    rows = [[spec.name, kind_text(spec), rules[spec.name]] for spec in model.inputs]
    return TextTable(["Input", "Holds", "Rules"], rows)


def dropped_table(model: Definition) -> TextTable:
    return TextTable(["Dropped", "Why"], list(model.dropped.items()))


def word_table(model: Definition) -> TextTable:
    """The heaviest words of each document, for and against each class."""
    rows = []
    for label, logit in zip(model.classes[-len(model.logits) :], model.logits, strict=True):
        for words in (feature for feature in logit.weights if isinstance(feature, Words)):
            weights, names = logit.weights[words] * words.every_weight, words.vectorizer.words
            for side, signed in (("for", weights), ("against", -weights)):
                heaviest = np.argsort(-signed, kind="stable")[:_WORDS_SHOWN]
                shown = ", ".join(
                    f"{names[p]} {weights[p]:+.3g}" for p in heaviest if signed[p] > 0
                )
                rows.append([words.name, f"{len(names):,}", f"{side} {label_text(label)}", shown])
    return TextTable(["Text", "Words", "Speaking", "The heaviest words and their weights"], rows)


def equation(model: Definition, most_terms: int | None = None) -> list[str]:
    """One term a line. What stands in square brackets is 1 where it holds, and 0 elsewhere."""
    lines = []
    for label, logit in zip(model.classes[-len(model.logits) :], model.logits, strict=True):
        side = "probability" if model.link == "identity" else "logit"
        side += "" if model.is_binary else f"({label_text(label)})"
        lines.append(f"{side} = {logit.constant + 0.0:.9g}")
        lines += [f"  {term}" for term in _terms(logit)]
    if most_terms is not None and len(lines) > most_terms + 5:
        return [
            *lines[:most_terms],
            f"  ... and {len(lines) - most_terms:,} more; `show` lists all",
        ]
    return lines


def _terms(logit: Linear) -> list[str]:
    terms = []
    for feature, weight in logit.weights.items():
        text = feature_text(feature)
        if isinstance(feature, Level) or (isinstance(feature, Piece) and not feature.power):
            text = f"[{text}]"
        elif centre := logit.centres.get(feature):
            text = f"({text} {'-' if centre > 0 else '+'} {number_text(abs(centre))})"
        elif isinstance(feature, Words):
            text += f", a weighted sum of {len(feature.vectorizer.words):,} words"
        if weight:
            terms.append(f"{'-' if weight < 0 else '+'} {abs(weight):.9g} * {text}")
    return terms


def link_text(model: Definition) -> str:
    if not model.is_binary:
        share = "exp(logit)" if model.link == "softmax" else "1 / (1 + exp(-logit))"
        return f"A class's probability is its share of {share}; the likeliest is predicted."
    negative, positive = map(label_text, model.classes)
    formula = "= 1 / (1 + exp(-logit))" if model.link == "sigmoid" else "is that probability"
    return (
        f"P({positive}) {formula}. The prediction is {positive} {_when(model)}, and otherwise "
        f"{negative}."
    )


def decision_text(model: Definition, write: Callable[[Any], str]) -> str:
    """`write` spells a class, or a tuple of them."""
    if not model.is_binary:
        return f"The prediction is the likeliest of {write(model.classes)}."
    negative, positive = map(write, model.classes)
    when = _when(model) if model.decision.value == "points" else f"when it is {_when(model)}"
    return (
        f"The probability is that of {positive}, which is predicted {when}; otherwise {negative}."
    )


def _when(model: Definition) -> str:
    decision = model.decision
    if decision.value == "points":
        return f"{'below' if decision.relation == '<' else 'from'} {decision.limit:.10g} points"
    return f"{'at least' if model.positive_on_tie else 'above'} {number_text(model.threshold)}"


def estimate_table(model: Definition) -> TextTable:
    heads = ["Class", "Term", "Against", "Weight", "Std. error", "z", "p", "Odds ratio"]
    heads.append("95% interval")
    rows = list(map(_estimate_cells, estimates(model)))
    left_out = {"Class"} if model.is_binary else set()
    if not any(row[heads.index("Against")] for row in rows):
        left_out.add("Against")
    if model.covariance is None:
        left_out |= {"Std. error", "z", "p", "95% interval"}
    if model.link == "identity":
        left_out |= {"Odds ratio", "95% interval"}
    places = [place for place, head in enumerate(heads) if head not in left_out]
    heads, *rows = ([row[place] for place in places] for row in (heads, *rows))
    return TextTable(heads, rows, range(heads.index("Weight"), len(heads)))


def odds_ratio_note(model: Definition) -> str:
    if model.link == "identity" or not curved_inputs(model):
        return ""
    return (
        "Where an input is in a spline, a function or a product, a term's own odds ratio holds "
        "only with that input's other terms at 0."
    )


def outcome_text(found: Estimate) -> str:
    against = "" if found.reference_class is None else f" vs {label_text(found.reference_class)}"
    return label_text(found.outcome) + against


def _estimate_cells(found: Estimate) -> list[str]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value + 0.0, form)

    is_ratio, span = found.term != INTERCEPT, found.odds_interval
    return [
        outcome_text(found),
        found.term,
        found.reference or "",
        shown(found.weight, ".7g"),
        shown(found.std_error, ".7g"),
        shown(found.z, ".3f"),
        "<1e-300" if found.p == 0 else shown(found.p, ".3g"),
        shown(found.odds_ratio if is_ratio else None, ".6g"),
        f"{span[0]:.6g} to {span[1]:.6g}" if span and is_ratio else "",
    ]


def statistics_text(model: Definition) -> str:
    forms = {
        "rows": "rows {:,.0f}",
        "deviance": "deviance {:.2f}",
        "null_deviance": "null deviance {:.2f}",
        "aic": "AIC {:.2f}",
        "l1": "l1 {:.6g}",
        "l2": "l2 {:.6g}",
    }
    known = [
        form.format(value) for key, form in forms.items() if (value := model.statistics.get(key))
    ]
    if (each := events_per_parameter(model)) is not None:
        known.append(f"events for each parameter {each:,.1f}")
    return f"Training: {', '.join(known)}." if known else ""


def events_per_parameter(model: Definition) -> float | None:
    """Training rows of the rarest class, for each weight that was fitted beside the intercept."""
    count, events = model.statistics.get("parameters"), model.statistics.get("events")
    return events / count if count and events else None
