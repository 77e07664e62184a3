from typing import Annotated

import logit2code as l2c
from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.arguments import DataFile, Force, ModelFile, ModelOut, Outcomes, Weights
from logit2code.cli.flag_groups import check_choice, flag
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import read_outcomes
from logit2code.errors import Error


def recalibrate(
    *,
    model_file: ModelFile,
    data: DataFile,
    out: ModelOut,
    target: Outcomes = None,
    method: Annotated[str, flag("intercept (default), or slope for both.", "HOW")] = "intercept",
    weights: Weights = None,
    force: Force = False,
    reading: Reading,
) -> None:
    """Fit a model's intercept, and perhaps its slope, to another population."""
    chosen = check_choice("method", method, ["intercept", "slope"])
    safe_writing.check_replaceable(out, [model_file, data], force)
    old = l2c.load(model_file)
    found = read_outcomes(data, old, reading, target, weights)
    if found.target is None:
        raise Error("No column is known to hold the outcomes; name it with --target.")
    rows = found.sample.frame.drop_nulls(found.target)
    if left := len(found.sample.frame) - len(rows):
        terminal.notes([f"Rows with no outcome were left out: {left:,}."])
    model = l2c.recalibrate(old, rows, found.target, chosen, weights=weights)
    model.save(out)
    printing.print_equation(model)
    terminal.notes([n for n in model.notes if n not in old.notes])
    terminal.notes(safe_writing.outdated_notes(out, model))
    terminal.results(files=[out])
    terminal.say(f"Wrote {out}.")
