"""`calculator.html`: one offline page around the JavaScript scorer."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from logit2code.errors import Error, UnsupportedError
from logit2code.model.contributions import contribution_terms, typical_case
from logit2code.model.core import Model
from logit2code.model.inputs import Input, Label
from logit2code.model.interval import interval_terms
from logit2code.model.naming import condition_text, label_text
from logit2code.model.scorecard import scale_text
from logit2code.model.summary import decision_text
from logit2code.model.terms import special_codes
from logit2code.phrases import listed
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.languages.javascript import JAVASCRIPT
from logit2code.targets.languages.statement_printer import template_context
from logit2code.targets.markup import header_comment
from logit2code.targets.rendering import render

CALCULATOR_FILE = "calculator.html"


def to_calculator(
    model: Model,
    title: str = "Calculator",
    outcome: str | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Export:
    """Export one offline web page that scores a case as it is typed.

    Args:
        model: The model to export.
        title: The page's title.
        outcome: What the probability is of, in place of the positive class's name.
        labels: The label to show, by input.
        units: The unit to show, by input.
    """
    scorer = calculator_scorer(model)
    labels = _checked("labels", labels, model.by_name)
    units = _checked("units", units, model.by_name)
    if outcome is not None and not model.is_binary:
        raise Error("A model of several classes has no one outcome; leave that option out.")
    codes, typical = special_codes(model.logits), typical_case(model)
    limited = set().union(*(condition.argument.names for condition in model.all_conditions))
    fields = [
        {
            "name": spec.name,
            "label": labels.get(spec.name, spec.name),
            "choices": choices(spec),
            "range": _shown_range(spec),
            "rangeKind": "training" if spec.was_observed else "stated",
            "codes": sorted(map(float, codes.get(spec.name, ()))),
            "typical": typical[spec.name] if spec.name in limited else None,
        }
        for spec in model.inputs
    ]
    needs = list(map(condition_text, model.all_conditions))
    text = render(
        f"calculator/{CALCULATOR_FILE}.j2",
        comment=header_comment(model, {}),
        scorer_code=render("javascript/module.mjs.j2", **template_context(JAVASCRIPT, scorer)),
        model=model,
        outputs=scorer.outputs,
        title=title,
        outcome=outcome or label_text(model.classes[-1]),
        class_texts=list(map(label_text, model.classes)),
        fields=fields,
        units=units,
        needs=listed(needs) if needs else "",
        decision=decision_text(model, _class_text),
        scale=scale_text(model) if model.card else "",
    )
    return Export.sealed(model, "calculator", {CALCULATOR_FILE: text}, {})


def calculator_scorer(model: Model) -> Scorer:
    """The page shows every output that the model can give."""
    outputs = list(Scorer.of(model).outputs)
    for output, terms in (("interval", interval_terms), ("contributions", contribution_terms)):
        with suppress(UnsupportedError):
            terms(model)
            outputs.append(output)
    return Scorer.of(model, outputs)


def choices(spec: Input) -> list[tuple[Label | None, str]]:
    """The values and texts of an input's drop-down, if it has one."""
    found: list[tuple[Label | None, str]]
    if spec.is_category:
        found = [(level, label_text(level) or "(empty)") for level in spec.fitted_levels]
    elif spec.is_flag:
        found = [(0, "No (0)"), (1, "Yes (1)")]
    else:
        return []
    if spec.unseen_ok:
        longest = max(map(str, spec.levels), key=len)
        unseen = f"{longest}?" if spec.is_text else 2 * max(abs(float(v)) for v in spec.levels) + 1
        found.append((unseen, "(another)"))
    return [*found, (None, "(unknown)")] if spec.missing_ok else found


def _shown_range(spec: Input) -> list[float] | None:
    """A range from data is rounded outward, since its ends are two people's own values."""
    if spec.usual_range is None:
        return None
    low, high = map(float, spec.usual_range)
    if not spec.was_observed or not 1e-300 < high - low < 1e300:
        return [low, high]
    step = Decimal(10) ** (math.floor(math.log10(high - low)) - 2)
    ends = math.floor(Decimal(repr(low)) / step), math.ceil(Decimal(repr(high)) / step)
    return [float(end * step) for end in ends]


def _class_text(label: Any) -> str:
    return ", ".join(map(label_text, label)) if isinstance(label, tuple) else label_text(label)


def _checked(
    option: str, texts: Mapping[str, str] | None, names: Collection[str]
) -> dict[str, str]:
    for name, text in (texts or {}).items():
        if name not in names:
            raise Error(f"{option} names {name!r}, which is not one of {listed(list(names))}.")
        if not isinstance(text, str) or not text.strip():
            raise Error(f"{option} has {text!r} for {name!r}; give some text.")
    return dict(texts or {})
