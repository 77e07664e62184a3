from logit2code.cli import summary, terminal
from logit2code.cli.arguments import ModelFile


def show(*, model_file: ModelFile) -> None:
    """Print a saved model: its equation, inputs, coefficients and card."""
    from logit2code.model.core import load

    model = load(model_file)
    summary.print_equation(model)
    terminal.say()
    summary.print_inputs(model)
    terminal.say()
    summary.print_estimates(model)
    if model.card:
        terminal.say()
        summary.print_card(model)
    if model.notes:
        terminal.say()
        terminal.notes(model.notes)
