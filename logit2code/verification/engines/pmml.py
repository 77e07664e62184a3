"""The PMML document, run in pypmml or JPMML."""

import json
import math
import os
import re
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from logit2code.errors import EngineError, Error
from logit2code.extras import library
from logit2code.model.check_rows import Rows
from logit2code.model.inputs import Input
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.pmml import output_names
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, by_output, has_its_type, program

_MODULES = {"pypmml": "pypmml", "jpmml": "jpmml_evaluator"}
_REFUSAL = re.compile("UndefinedResultException|^None$")


class PmmlRunner(Runner):
    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self._engine = "pypmml" if engine in (None, "pmml") else str(engine).lower()
        if self._engine not in _MODULES:
            raise Error(f"PMML is run in pypmml or jpmml, and not in {engine!r}.")
        program("java")
        self._library = library(_MODULES[self._engine], "pmml")
        self.name = f"{self._engine} {version(_MODULES[self._engine])}"

    def can_represent(self, spec: Input, value: Any) -> bool:
        return has_its_type(spec, value)

    def run(self, rows: Rows, folder: Path) -> Answers:
        scorer = Scorer.of(self.model, self.export.options.get("outputs"))
        [path] = self.export.write(folder)
        columns = {
            name: [v if v is None or isinstance(v, str) else float(v) for v in values]
            for name, values in rows.items()
        }
        try:
            results = (self._jpmml if self._engine == "jpmml" else self._pypmml)(path, columns)
        except Exception as error:  # an error in Java has no base class of its own here
            raise EngineError(str(error)[:1500]) from error
        names = list(output_names(scorer).values())
        table = [[None if (v := row.get(name)) != v else v for name in names] for row in results]
        return by_output(scorer.columns, table)

    def _pypmml(self, path: Path, columns: Rows) -> list[dict[str, Any]]:
        """All rows go in one JSON text, which has no NaN, and infinity only as a huge number."""
        cases = (",".join(map(_json, case)) for case in zip(*columns.values(), strict=True))
        data = ",".join(f"[{case}]" for case in cases)
        evaluator = self._library.Model.fromFile(str(path))
        found = json.loads(
            evaluator.predict(f'{{"columns":{json.dumps([*columns])},"data":[{data}]}}')
        )
        return [dict(zip(found["columns"], row, strict=True)) for row in found["data"]]

    def _jpmml(self, path: Path, columns: Rows) -> list[dict[str, Any]]:
        """It gives an error in place of the outputs of a row that a Scorecard cannot score."""
        evaluator = self._library.make_evaluator(str(path), _jpmml_backend())
        frame = library("pandas", "pmml").DataFrame(columns, dtype=object)
        found, errors = evaluator.evaluateAll(frame, nan_as_missing=False, error_col=None)
        for error in () if errors is None else errors.dropna():
            if not _REFUSAL.search(error):
                raise EngineError(error)
        results: list[dict[str, Any]] = found.to_dict("records")
        return results


def _json(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else str(value).replace("inf", "1e999")
    return json.dumps(value)


@cache
def _jpmml_backend() -> Any:
    """One Java process serves every check. Left to JPMML, it would outlive this one, unlocked."""
    bridge = library("jpmml_evaluator.py4j", "pmml")
    package = files("jpmml_evaluator")
    jars = os.pathsep.join(str(package / folder / "*") for folder in ("resources", "dependencies"))
    gateway = bridge.JavaGateway.launch_gateway(classpath=jars, die_on_exit=True, enable_auth=True)
    return bridge.Py4JBackend(gateway)
