"""The report's page. Only totals and shares go into it, never a row of data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from logit2code.checksums import BLANK, sealed
from logit2code.errors import DataError
from logit2code.model import metrics, summary
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.input_tables import input_tables
from logit2code.model.naming import label_text
from logit2code.model.scorecard import card_rows, scale_text
from logit2code.model.stability import input_psis, score_psi
from logit2code.model.text_table import TextTable
from logit2code.phrases import percent
from logit2code.report.cutoffs import cutoff_text, points_at
from logit2code.report.effects import effects
from logit2code.report.evidence import Evidence
from logit2code.report.performance import Cut, Performance
from logit2code.report.validation import Breakdown, figure_table
from logit2code.targets.rendering import render
from logit2code.train.binning.bin_tables import Bin, count_bins
from logit2code.verification import Report, check_table

_MOST_TERMS, _MOST_EFFECTS, _MOST_CURVES = 1_000, 25, 10
_SHIFTED, _UNSTABLE = 0.1, 0.25  # the customary limits for PSI


def report_html(
    model: Model,
    evidence: Evidence | None = None,
    newer: Any = None,
    checks: Mapping[str, Report] | None = None,
    *,
    others: Mapping[str, Evidence] | None = None,
    segments: Mapping[str, str] | str | None = None,
) -> str:
    """Make the report, as the text of one HTML page.

    Args:
        model: The model to describe.
        evidence: The rows to measure it on, from `Evidence.of`. Without them the page has no
            performance figures.
        newer: A table of later rows, whose stability is measured against the evidence's rows.
        checks: Results of `verify`, by file name.
        others: Further sets of rows to show beside the evidence, by name.
        segments: A column of the evidence's table to split the figures by, or a dict of such
            columns by title.
    """
    if newer is not None and evidence is None:
        raise DataError("Newer rows need older ones to be compared with; give evidence too.")
    later, others = None if newer is None else Table.of(newer), dict(others or {})
    target = evidence.target if evidence else None
    if later and later.rows and target in later.names and "Later" not in others:
        others["Later"] = Evidence.of(model, later, target)
    columns = {segments: segments} if isinstance(segments, str) else segments or {}
    return render_page(
        model, evidence, later, checks or {}, Breakdown.of(evidence, others, columns)
    )


def render_page(
    model: Model,
    evidence: Evidence | None,
    later: Table | None,
    checks: Mapping[str, Report],
    breakdown: Breakdown,
) -> str:
    from logit2code.report import plots

    estimates = summary.estimate_table(model)
    sizes = effects(model) if model.link != "identity" else []
    measured = evidence if evidence and evidence.is_measurable else None
    with plots.style():
        page = render(
            "report/report.html.j2",
            checksum=BLANK,
            model=model,
            classes=list(map(label_text, model.classes)),
            evidence=evidence,
            equation=summary.equation(model, _MOST_TERMS),
            link=summary.link_text(model),
            statistics=summary.statistics_text(model),
            inputs=summary.input_table(model),
            estimates=replace(estimates, rows=estimates.rows[:_MOST_TERMS]),
            estimates_left_out=len(estimates.rows[_MOST_TERMS:]),
            odds_ratio_note=summary.odds_ratio_note(model),
            effects_plot=plots.effects_plot(sizes[:_MOST_EFFECTS]) if sizes else None,
            effects_left_out=len(sizes[_MOST_EFFECTS:]),
            performance=_performance(measured) if measured else None,
            card=_card(model, measured) if model.card else None,
            data_sets=figure_table("Data", breakdown.data_sets) if breakdown.data_sets else None,
            events_per_parameter=summary.events_per_parameter(model),
            segments={name: figure_table(name, rows) for name, rows in breakdown.segments.items()},
            cutoffs=cutoff_text(breakdown.cutoffs) if breakdown.cutoffs else None,
            words=summary.word_table(model),
            dropped=summary.dropped_table(model),
            stability=_stability(evidence, later) if evidence and later else None,
            checks=check_table(checks),
            failures={files: check for files, check in checks.items() if not check.ok},
        )
    return sealed(page)


def _performance(evidence: Evidence) -> dict[str, Any]:
    from logit2code.report import plots

    model, rows = evidence.model, evidence.usable
    labels, scores, weights = (
        evidence.labels[rows],
        evidence.probabilities[rows],
        evidence.weights[rows],
    )
    names = list(map(label_text, model.classes))
    present = [1] if model.is_binary else np.unique(labels).tolist()
    classes = [Performance(names[k], labels == k, scores[:, k], weights) for k in present]
    aucs = [metrics.auc(one.events, one.scores, weights) for one in classes]
    shares = evidence.class_shares
    counts = {"Rows scored": f"{len(rows):,} of {evidence.with_outcome:,}"}
    if model.is_binary:
        counts[f"Rows of {names[1]}"] = f"{int(labels.sum()):,}"
        counts["Base rate"] = percent(shares[1])
    else:
        counts["Commonest class"] = percent(shares.max())
    figures = {"AUC": f"{np.mean(aucs):.3f}"}
    charts = {
        "ROC curve": plots.roc_plot(classes[:_MOST_CURVES]),
        "Calibration, by tenths of the rows": plots.calibration_plot(classes[:_MOST_CURVES]),
    }
    if model.is_binary:
        [one] = classes
        ks, widest = one.ks()
        in_use = one.cut(evidence.predictions == 1)
        figures |= {
            "Gini": f"{2 * aucs[0] - 1:.3f}",
            "KS": f"{ks:.3f}",
            "Brier": f"{one.brier():.3f}",
        }
        charts["Score distribution by class"] = plots.distribution_plot(one, names[0])
        charts[f"KS: {ks:.3f}, at a probability of {widest:.3g}"] = plots.ks_plot(one, names[0])
        title, table = "Thresholds", _thresholds(model, one, in_use)
        decisions = {"Sensitivity": in_use.sensitivity, "Specificity": in_use.specificity}
    else:
        chosen, decisions = evidence.predictions, {}
        cells = [
            [
                one.name,
                percent(float(np.average(one.events, weights=weights))),
                f"{auc:.3f}",
                f"{one.ks()[0]:.3f}",
                percent(float(np.average(chosen[one.events] == k, weights=weights[one.events]))),
            ]
            for k, one, auc in zip(present, classes, aucs, strict=True)
        ]
        title = "Each class against the rest"
        table = TextTable(["Class", "Share", "AUC", "KS", "Found"], cells, range(1, 5))
    figures["Log-loss"] = f"{metrics.log_loss(labels, scores, weights):.3f}"
    decisions |= {"Accuracy": evidence.accuracy, "Always the commonest class": shares.max()}
    tiles = [counts, figures, {name: percent(share) for name, share in decisions.items()}]
    return {"figures": tiles, "charts": charts, "title": title, "table": table}


def _thresholds(model: Model, one: Performance, in_use: Cut) -> TextTable:
    # Round values across the scores themselves, so that the table serves rare events too.
    spread = (
        float(f"{value:.1g}") for value in np.quantile(one.scores, [0.25, 0.5, 0.75, 0.9, 0.97])
    )
    usual = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, model.threshold}
    heads = [
        "Threshold",
        f"Predicted {one.name}",
        "Sensitivity",
        "Specificity",
        "Precision",
        "Accuracy",
    ]
    rows = []
    for threshold in sorted(usual.union(value for value in spread if 0 < value < 0.1)):
        cut = in_use if threshold == model.threshold else one.cut(one.scores > threshold)
        shares = (cut.chosen, cut.sensitivity, cut.specificity, cut.precision, cut.accuracy)
        rows.append(
            [f"{threshold:g}{' (in use)' * (threshold == model.threshold)}", *map(percent, shares)]
        )
        if model.card:
            rows[-1].insert(1, f"{points_at(model, threshold):.0f}")
    heads[1:1] = ["Points"] if model.card else []
    return TextTable(heads, rows, range(1, len(heads)))


@dataclass(frozen=True)
class _CardSection:
    name: str
    reason: str
    information_value: str
    rows: list[list[str]]  # bin, points, rows, their share, event rate, weight of evidence


def _card(model: Model, evidence: Evidence | None) -> dict[str, Any]:
    """Levels that share a weight are one bin here, as they were in training."""
    base, *printed = card_rows(model)
    tables, sections = input_tables(model.inputs, model.logits[0]), []
    by_input = groupby(printed, lambda line: line.input)
    for part, (_, own) in zip(model.require_card().parts, by_input, strict=True):
        rows, value = [[line.bin, f"{line.points:.10g}", "", "", "", ""] for line in own], ""
        if evidence and (table := tables.get(part.name)):
            by_class = [evidence.counts * (evidence.labels == label) for label in (0, 1)]
            bins = list(count_bins(table, evidence.table, by_class))
            value = f"{sum(each.information_value for each in bins):.3f}"
            rows = [
                [line.text, f"{part.points.weights[line.features[0]] + 0.0:.10g}", *_counts(each)]
                for line, each in zip(table.lines, bins, strict=True)
            ]
        sections.append(_CardSection(part.name, part.reason, value, rows))
    return {"scale": scale_text(model), "base": f"{base.points:.10g}", "sections": sections}


def _counts(each: Bin) -> list[str]:
    rates = ["-", "-"] if each.event_rate is None else [percent(each.event_rate), f"{each.woe:.3f}"]
    return [f"{each.rows:,.0f}", percent(each.share), *rates]


def _stability(evidence: Evidence, newer: Table) -> dict[str, Any]:
    model, older = evidence.model, evidence.table
    if not newer.rows:
        raise DataError("The newer data has no rows; give some to compare.")
    before, after = model.predict_proba(older), model.predict_proba(newer)
    first = len(model.classes) - len(model.logits)
    values = [
        (
            f"Probability of {label_text(model.classes[k])}",
            score_psi(before[:, k], after[:, k]),
        )
        for k in range(first, len(model.classes))
    ]
    values += sorted(input_psis(model, older, newer).items(), key=lambda pair: -pair[1])
    rows = [
        [
            name,
            f"{psi:.3f}",
            "stable" if psi < _SHIFTED else "shifted" if psi < _UNSTABLE else "UNSTABLE",
        ]
        for name, psi in values
    ]
    return {
        "rows": newer.rows,
        "unscored": int(np.isnan(after[:, 0]).sum()),
        "table": TextTable(["Score or input", "PSI", "Reading"], rows, [1, 2]),
    }
