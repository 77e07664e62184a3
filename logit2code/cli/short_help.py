"""The help of `build`, which has about a hundred flags. It explains the common ones first."""

from typing import Any

from logit2code.cli.flag_groups import SWITCH

ALL_HELP = "--help-all"
USUAL_HELP = ("-h", "--help")
HELP_FLAGS = (*USUAL_HELP, ALL_HELP)
_HEADING = "Common flags"
_COMMON = (
    "target",
    "out",
    "positive",
    "drop",
    "to",
    "dialect",
    "table",
    "keep",
    "scorecard",
    "bins",
)
_EXAMPLE = "For example: logit2code build loans.csv --target default --out model"


def lead_with_common_flags(command: Any, explain_all: bool) -> None:
    """Rearrange a typer command's help. Unless `explain_all`, the other flags are only named."""
    by_name = {parameter.name: parameter for parameter in command.params}
    common = [by_name.pop(name) for name in _COMMON]
    command.params = [*common, *by_name.values()]
    command.help += f"\n\n{_EXAMPLE}"
    for option in common:
        option.rich_help_panel = _HEADING
    settings = {"help_option_names": list(HELP_FLAGS if explain_all else USUAL_HELP)}
    command.context_settings |= settings
    help_option = command.get_help_option(command.context_class(command, **settings))
    help_option.rich_help_panel, help_option.metavar = _HEADING, SWITCH
    help_option.help = "Show this help."
    names: dict[str, list[str]] = {}
    for option in by_name.values():
        if option.param_type_name == "option":
            option.rich_help_panel = option.rich_help_panel or "General"
            option.hidden = not explain_all
            names.setdefault(option.rich_help_panel, []).append(option.opts[0])
    if not explain_all:
        groups = "\n".join(f"{heading}: {' '.join(flags)}" for heading, flags in names.items())
        command.epilog = f"Other flags, which {ALL_HELP} explains:\n\n{groups}"
