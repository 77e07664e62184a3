import logit2code as l2c
from logit2code.cli import printing, terminal
from logit2code.cli.arguments import ModelFile


def show(*, model_file: ModelFile) -> None:
    """Print a saved model: its equation, inputs, coefficients and card."""
    model = l2c.load(model_file)
    printing.print_equation(model, most_terms=None)
    terminal.results(notes=list(model.notes))
    for part in model.summary().parts[1:]:
        terminal.say(f"\n{part}")
    if model.card:
        terminal.say()
        printing.print_card(model)
