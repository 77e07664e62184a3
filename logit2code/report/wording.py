"""A model and its checks in words and cells, for the page and the terminal alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from logit2code.model.core import Model
from logit2code.model.inference import Estimate, estimates
from logit2code.model.naming import feature_text, label_text, number_text
from logit2code.model.terms import Level, Linear, Piece

if TYPE_CHECKING:
    from logit2code.verification import Report

Cells = tuple[list[str], list[list[str]]]  # a table's heads and rows


def equation(model: Model, most_terms: int | None = None) -> list[str]:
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
        if weight:
            terms.append(f"{'-' if weight < 0 else '+'} {abs(weight):.9g} * {text}")
    return terms


def link_text(model: Model) -> str:
    if not model.is_binary:
        share = "exp(logit)" if model.link == "softmax" else "1 / (1 + exp(-logit))"
        return f"A class's probability is its share of {share}; the likeliest is predicted."
    negative, positive = map(label_text, model.classes)
    formula = "= 1 / (1 + exp(-logit))" if model.link == "sigmoid" else "is that probability"
    relation = "from" if model.positive_on_tie else "above"
    return (
        f"P({positive}) {formula}. The prediction is {positive} {relation} "
        f"{number_text(model.threshold)}, and otherwise {negative}."
    )


def scale_text(model: Model) -> str:
    card = model.require_card()
    return (
        f"{card.points:g} points at odds of {card.odds:g} to 1 against "
        f"{label_text(model.classes[-1])}, and {card.pdo:g} more for each doubling."
    )


def estimate_table(model: Model) -> Cells:
    heads = ["Class", "Term", "Weight", "Std. error", "z", "p", "Odds ratio", "95% interval"]
    left_out = {"Class"} if model.is_binary else set()
    if model.covariance is None:
        left_out |= {"Std. error", "z", "p", "95% interval"}
    if model.link == "identity":
        left_out |= {"Odds ratio", "95% interval"}
    places = [place for place, head in enumerate(heads) if head not in left_out]
    rows = map(_estimate_cells, estimates(model))
    return [heads[place] for place in places], [[row[place] for place in places] for row in rows]


def _estimate_cells(found: Estimate) -> list[str]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value + 0.0, form)

    span = found.odds_interval
    return [
        label_text(found.outcome),
        found.term,
        shown(found.weight, ".7g"),
        shown(found.std_error, ".7g"),
        shown(found.z, ".3f"),
        "<1e-300" if found.p == 0 else shown(found.p, ".3g"),
        shown(found.odds_ratio, ".6g"),
        f"{span[0]:.6g} to {span[1]:.6g}" if span else "",
    ]


def statistics_text(model: Model) -> str:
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
    return f"Training: {', '.join(known)}." if known else ""


def check_table(checks: Mapping[str, "Report"]) -> Cells:
    rows = [
        [files, check.engine, f"{check.rows:,}", f"{check.max_error:.1e}", _verdict(check)]
        if check.rows
        else [files, check.engine if check.ran else "none", "-", "-", _verdict(check)]
        for files, check in checks.items()
    ]
    return ["File", "Engine", "Rows checked", "Worst error", "Result"], rows


def _verdict(check: "Report") -> str:
    return "agrees" if check.ok else "DISAGREES" if check.ran else "not run"
