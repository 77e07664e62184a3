from dataclasses import replace
from typing import Annotated

from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.arguments import DataFile, Force, ModelOut, Seed, Target
from logit2code.cli.fit_options import Fitting
from logit2code.cli.flag_groups import flag
from logit2code.cli.read_options import Reading
from logit2code.cli.training_run import Training, print_validation
from logit2code.phrases import counted

_CELLS_VALIDATED = 5_000_000  # of a table that is too large to hold


def fit(
    *,
    data: DataFile,
    target: Target,
    out: ModelOut,
    cv: Annotated[int | None, flag("Cross-validate in K folds.", "K")] = None,
    seed: Seed = 0,
    force: Force = False,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Train a model on a table, and save it."""
    safe_writing.check_replaceable(out, [data], force)
    with terminal.progress() as say:
        training = Training.read(data, target, reading, fitting, say)
        training = replace(training, table=training.table.coded())
        model, table, validation = training.fit(say), training.table, None
        if cv is not None:
            most = _CELLS_VALIDATED // len(table.schema) if table.is_large else table.rows
            validation = training.validate(table.sample(most), cv, seed, say)
    model.save(out)
    terminal.notes([*model.notes, *safe_writing.outdated_notes(out, model)])
    printing.print_dropped(model)
    printing.print_equation(model)
    if validation:
        print_validation(validation, table.rows)
    terminal.results(files=[out], rows=table.rows)
    terminal.say(f"Wrote {out}, from {counted(table.rows, 'row')}.")
