"""`score.pmml`: a RegressionModel or a Scorecard in PMML 4.4."""

from collections.abc import Sequence
from xml.etree import ElementTree

from logit2code.model.core import Model, refuse_documents
from logit2code.phrases import listed
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.identifiers import kept_apart
from logit2code.targets.markup import header_comment
from logit2code.targets.number_formats import require_exact_labels
from logit2code.targets.pmml.document import Document

PMML_FILE = "score.pmml"


def to_pmml(model: Model, outputs: str | Sequence[str] | None = None) -> Export:
    """Export a PMML 4.4 document.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
    """
    scorer = Scorer.of(model, outputs)
    refuse_documents(model)
    require_exact_labels(model)
    options = {} if outputs is None else {"outputs": list(scorer.outputs)}
    names = output_names(scorer)
    root = Document(scorer, names).root()
    ElementTree.indent(root)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        header_comment(model, options),
        ElementTree.tostring(root, encoding="unicode"),
    ]
    notes = [
        f"In PMML the output {column!r} is {name!r}, as an input has its name."
        for column, name in names.items()
        if column != name
    ]
    if imputed := [spec.name for spec in model.inputs if spec.missing_ok and not spec.is_text]:
        notes.append(
            "pypmml takes text or a boolean in a field of numbers for a missing value, and would "
            f"score such a row; give it only numbers in {listed(imputed)}."
        )
    return Export.sealed(model, "pmml", {PMML_FILE: "\n".join(lines) + "\n"}, options, notes)


def output_names(scorer: Scorer) -> dict[str, str]:
    """No two fields may share a name, and an evaluator finds the inputs by theirs."""
    return kept_apart(scorer.column_names, scorer.model.by_name, "_output")
