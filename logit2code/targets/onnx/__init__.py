"""`score.onnx`: a graph of standard operators. Writing it needs the [onnx] extra."""

from collections.abc import Sequence
from importlib.util import find_spec

from logit2code.errors import Error, UnsupportedError
from logit2code.model.core import Model, refuse_documents
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.header import header_lines, quoted
from logit2code.targets.identifiers import kept_apart
from logit2code.targets.number_formats import require_exact_labels
from logit2code.targets.onnx.single_precision import check_single_precision

ONNX_FILE = "score.onnx"
MATRIX = "X"


def to_onnx(
    model: Model,
    outputs: str | Sequence[str] | None = None,
    inputs: str = "columns",
    precision: str = "double",
) -> Export:
    """Export an ONNX graph. This needs the onnx extra.

    Args:
        model: The model to export.
        outputs: Which outputs to give, as in `to_sql`.
        inputs: "columns" takes one tensor for each input. "matrix" takes one tensor X, for a model
            whose inputs are all numeric.
        precision: "double" or "float", the type of the numeric tensors.
    """
    scorer = Scorer.of(model, outputs)
    refuse_documents(model)
    require_exact_labels(model)
    if inputs not in ("columns", "matrix"):
        raise Error(f"inputs is {inputs!r}; give 'columns' or 'matrix'.")
    if precision not in ("double", "float"):
        raise Error(f"The precision of ONNX is {precision!r}; give 'double' or 'float'.")
    if inputs == "matrix" and (texts := [spec.name for spec in model.inputs if spec.is_text]):
        raise UnsupportedError(f"A matrix cannot hold the text input {texts[0]!r}; use columns.")
    if "" in model.classes and "prediction" in scorer.outputs:
        raise UnsupportedError("In ONNX empty text means no score; give that class a name.")
    if precision == "float":
        check_single_precision(model)
    if not find_spec("onnx"):
        raise Error("onnx is not installed; install logit2code with its [onnx] extra.")
    from logit2code.targets.onnx.scoring_graph import scoring_graph

    options: dict[str, object] = {} if outputs is None else {"outputs": list(scorer.outputs)}
    options |= {"inputs": inputs} if inputs != "columns" else {}
    options |= {"precision": precision} if precision != "double" else {}
    names = None if inputs == "matrix" else tensor_names(scorer)
    renamed = {name: tensor for name, tensor in (names or {}).items() if name != tensor}
    header = header_lines(model, options, {n: f" as {quoted(t)}" for n, t in renamed.items()})
    graph = scoring_graph(scorer, names or MATRIX, precision == "float")
    notes = [
        f"In ONNX the input {n!r} is {t!r}, as an output has its name." for n, t in renamed.items()
    ]
    content = graph.serialised("\n".join(["", *header, ""]))
    return Export.sealed(model, "onnx", {ONNX_FILE: content}, options, notes)


def tensor_names(scorer: Scorer) -> dict[str, str]:
    """Each input's own name, unless an output has it: no two tensors may share one."""
    return kept_apart(scorer.model.by_name, scorer.column_names, "_input")
