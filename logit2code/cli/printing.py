"""A model and its checks, as text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import logit2code as l2c
from logit2code.cli.terminal import is_json, results, say

if TYPE_CHECKING:
    from logit2code.report.validation import Breakdown
    from logit2code.verification import Report

_TERMS_PRINTED = 60


def print_equation(model: "l2c.Model", most_terms: int | None = _TERMS_PRINTED) -> None:
    from logit2code.model.summary import equation, link_text

    if is_json():
        results(model=_described(model))
        return
    say(f"Model {model.fingerprint}, in raw units:")
    for line in equation(model, most_terms):
        say(f"  {line}")
    say(f"  {link_text(model)}")


def _described(model: "l2c.Model") -> dict[str, Any]:
    from logit2code.model.naming import kind_text

    rules = model.rules()
    return {
        "fingerprint": model.fingerprint,
        "classes": model.classes,
        "link": model.link,
        "threshold": model.threshold,
        "inputs": [
            {"name": s.name, "holds": kind_text(s), "levels": s.levels, "rules": rules[s.name]}
            for s in model.inputs
        ],
        "coefficients": model.coefficients(),
        "estimates": l2c.estimates(model),
        "statistics": dict(model.statistics),
        "dropped": dict(model.dropped),
        "card": l2c.card_rows(model) if model.card else None,
    }


def print_card(model: "l2c.Model") -> None:
    from logit2code.model.scorecard import scale_text
    from logit2code.model.text_table import TextTable

    if is_json():
        results(model=_described(model))
    say(scale_text(model))
    rows = [[row.input, row.bin, f"{row.points:.10g}"] for row in l2c.card_rows(model)]
    say(TextTable(["Input", "Bin", "Points"], rows, [2]))


def print_dropped(model: "l2c.Model") -> None:
    from logit2code.model.summary import dropped_table

    if model.dropped:
        say(f"\n{dropped_table(model)}\n")


def print_breakdown(breakdown: "Breakdown", side_by_side: bool) -> None:
    """`side_by_side` says whether the user gave further rows to compare the figures with."""
    from logit2code.report.cutoffs import cutoff_text
    from logit2code.report.validation import figure_table

    if breakdown.data_sets:
        results(data_sets=breakdown.data_sets)
        if side_by_side:
            say(f"\n{figure_table('Data', breakdown.data_sets)}")
    for title, segments in breakdown.segments.items():
        results(segments=segments)
        say(f"\n{figure_table(title, segments)}")
    if breakdown.cutoffs:
        results(cutoffs=breakdown.cutoffs)
        say(f"\n{cutoff_text(breakdown.cutoffs)}")


def record_checks(checks: Mapping[str, "Report"]) -> None:
    results(checks=[{"files": files, **vars(check)} for files, check in checks.items()])


def print_checks(checks: Mapping[str, "Report"]) -> None:
    """`checks` is by the names of the files that were run."""
    from logit2code.verification import check_table

    record_checks(checks)
    say(check_table(checks))
    for files, check in checks.items():
        if not check.ok:
            say(f"\n{files}: {check}")
        elif check.details:
            units = {"flash": "bytes of flash", "ram": "of static RAM", "stack": "of stack"}
            costs = (f"{count:,} {units.get(key, key)}" for key, count in check.details.items())
            say(f"\nOne probability on {check.engine}: {', '.join(costs)}.")
