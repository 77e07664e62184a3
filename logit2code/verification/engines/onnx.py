"""The ONNX graph, run in onnxruntime."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from logit2code.errors import EngineError, Error
from logit2code.extras import library
from logit2code.model.check_rows import Rows
from logit2code.model.inputs import Input
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.onnx import MATRIX, tensor_names
from logit2code.targets.onnx.single_precision import TOLERANCE
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, by_output, has_its_type


class OnnxRunner(Runner):
    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        if engine not in (None, "onnx", "onnxruntime"):
            raise Error(f"ONNX is run in onnxruntime, and not in {engine!r}.")
        self._runtime = library("onnxruntime", "onnx")
        self._runtime.disable_telemetry_events()
        self.name = f"onnxruntime {self._runtime.__version__}"
        self._dtype: type = np.float64
        if export.options.get("precision") == "float":
            self._dtype, self.tolerance, self.resolution = np.float32, TOLERANCE, 2.0**-21
            self.points_limit = 1e30

    def can_represent(self, spec: Input, value: Any) -> bool:
        """A tensor of text has only the empty string for a missing value."""
        if "" in spec.codes and value in (None, ""):
            return (value is not None) == spec.reads_blank_as_level
        return has_its_type(spec, value)

    def check_left_out(self, rows: Rows) -> None:
        for spec in self.model.inputs:
            if spec.reads_blank_as_level and None in rows[spec.name]:
                raise EngineError(
                    f"a tensor cannot tell a missing {spec.name!r} from its empty level; give "
                    "that level a name"
                )

    def run(self, rows: Rows, folder: Path) -> Answers:
        scorer = Scorer.of(self.model, self.export.options.get("outputs"))
        names = tensor_names(scorer)
        feeds = {
            names[spec.name]: self._tensor(spec, rows[spec.name]) for spec in self.model.inputs
        }
        if self.export.options.get("inputs") == "matrix":
            feeds = {MATRIX: np.hstack(list(feeds.values()))}
        [content] = self.export.files.values()
        try:
            session = self._runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
            tensors = session.run(scorer.column_names, feeds)
        except Exception as error:  # its errors have no base class of their own
            raise EngineError(str(error)) from error
        table = np.hstack([tensor.astype(object) for tensor in tensors])
        table[(table != table) | (table == "")] = None
        return by_output(scorer.columns, table.tolist())

    def _tensor(self, spec: Input, values: list[Any]) -> np.ndarray:
        missing, dtype = ("", object) if spec.is_text else (math.nan, self._dtype)
        with np.errstate(over="ignore"):
            return np.array([[missing if value is None else value] for value in values], dtype)
