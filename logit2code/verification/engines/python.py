"""Generated Python, in an interpreter that sees no installed package."""

import json
import sys
from pathlib import Path

from logit2code.errors import EngineError, EngineMissingError
from logit2code.model.outputs import chosen_outputs, column_names
from logit2code.model.probes import Rows
from logit2code.targets.export import Export
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, by_output, program, run_program

_DRIVER = """
import json, runpy
module = runpy.run_path("score.py")
with open("rows.json") as file:
    names, columns, rows = json.load(file)
table = []
for values in rows:
    scored = module["score"](dict(zip(names, values)))
    table.append([scored[column] for column in columns])
with open("answers.json", "w") as file:
    json.dump(table, file)
"""


class PythonRunner(Runner):
    def __init__(self, export: Export, engine: str | None) -> None:
        """`engine` may name another interpreter, such as python3.8."""
        super().__init__(export)
        self._python = sys.executable if engine in (None, "python") else program(str(engine))
        try:
            self.name = run_program([self._python, "--version"], Path.cwd()).strip()
        except EngineError as error:
            raise EngineMissingError(f"{engine} does not start") from error

    def run(self, rows: Rows, folder: Path) -> Answers:
        outputs = chosen_outputs(self.model, self.export.options.get("outputs"))
        names = {output: column_names(self.model, output) for output in outputs}
        columns = [column for found in names.values() for column in found]
        self.export.write(folder)
        cases = list(zip(*rows.values(), strict=True))
        (folder / "rows.json").write_text(json.dumps([list(rows), columns, cases]))
        run_program([self._python, "-I", "-S", "-c", _DRIVER], folder)
        if not (folder / "answers.json").exists():
            raise EngineError("score.py ended the interpreter")
        table = json.loads((folder / "answers.json").read_text())
        return by_output({output: len(found) for output, found in names.items()}, table)
