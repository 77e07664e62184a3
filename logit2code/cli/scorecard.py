from typing import Annotated

import logit2code as l2c
from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.arguments import Force, ModelFile, ModelOut
from logit2code.cli.card_options import Carding, with_card
from logit2code.cli.flag_groups import flag
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import read_sample


def scorecard(
    *,
    model_file: ModelFile,
    out: ModelOut,
    data: Annotated[
        str | None, flag("Rows for the averages that the model does not know.", "DATA")
    ] = None,
    force: Force = False,
    carding: Carding,
    reading: Reading,
) -> None:
    """Give a saved model points and reasons."""
    safe_writing.check_replaceable(out, [model_file, data], force)
    plain = l2c.load(model_file)
    model = with_card(plain, carding, read_sample(data, plain, reading).frame if data else None)
    model.save(out)
    printing.print_card(model)
    terminal.notes(note for note in model.notes if note not in plain.notes)
    terminal.results(files=[out])
    terminal.say(f"Wrote {out}.")
