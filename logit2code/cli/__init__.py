"""The command line: one file a command.

Nothing here imports NumPy, Polars or sympy until a command runs, so that `--help` is quick.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any, NoReturn

import typer

from logit2code.cli import terminal
from logit2code.cli.flag_groups import with_groups
from logit2code.cli.memory import reserve_little_if_capped
from logit2code.cli.short_help import ALL_HELP, HELP_FLAGS, USUAL_HELP, lead_with_common_flags
from logit2code.errors import Error

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141

COMMANDS = (
    "build",
    "fit",
    "import",
    "scorecard",
    "export",
    "verify",
    "score",
    "show",
    "report",
    "audit",
    "recalibrate",
    "compare",
)
_interrupts: list[int] = []


def main() -> NoReturn:
    reserve_little_if_capped()
    gc.set_threshold(100_000)  # at its default, the collector takes a tenth of a command's time
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    sys.exit(run(sys.argv[1:]))


def _interrupt(number: int, frame: object) -> NoReturn:
    _interrupts.append(number)  # a compiled library may turn the exception into another
    raise KeyboardInterrupt


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    terminal.prepare(arguments)
    status = _run(arguments)
    if status != PIPE_CLOSED and not _asks_for_help(arguments):
        terminal.print_results(status)
    return status


def _asks_for_help(arguments: Sequence[str]) -> bool:
    return any(flag in arguments for flag in HELP_FLAGS)


def _run(arguments: Sequence[str]) -> int:
    try:
        command: Any = typer.main.get_command(_application(arguments))
        if list(arguments[:1]) == ["build"] and _asks_for_help(arguments):
            lead_with_common_flags(command.commands["build"], ALL_HELP in arguments)
        with command.make_context("logit2code", list(arguments) or ["--help"]) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as done:
        return done.exit_code
    except BrokenPipeError:
        # Otherwise Python would report the closed pipe again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except BaseException as error:  # a panic in a compiled library is no Exception
        if _interrupts or isinstance(error, KeyboardInterrupt):
            terminal.fail("Interrupted; no file is left half written.")
            return INTERRUPTED
        if isinstance(error, SystemExit) or (_is_fault(error) and os.getenv("LOGIT2CODE_DEBUG")):
            raise
        terminal.fail(_explain(error))
        return BAD_INPUT
    return 0


def _application(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False, context_settings={"help_option_names": list(USUAL_HELP)}
    )
    app.callback()(_top)
    # Setting a command up takes some milliseconds, so only the one that was asked for is set up.
    asked = [name for name in arguments[:1] if name in COMMANDS]
    for name in asked or COMMANDS:
        home = "importing:import_model" if name == "import" else f"{name}:{name}"
        app.command(name)(with_groups(resolve_name(f"{__name__}.{home}")))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.say(f"logit2code {version('logit2code')}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Logistic regression as verified SQL, Excel, C and Python scorers."""


def _is_fault(error: BaseException) -> bool:
    expected = isinstance(error, Error | OSError | MemoryError)
    return not expected and not hasattr(error, "format_message")


def _explain(error: BaseException) -> str:
    if hasattr(error, "format_message"):
        return f"{' '.join(error.format_message().split())} See --help."
    if isinstance(error, MemoryError):
        return "The memory ran out; use fewer rows or columns, or a larger machine."
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}; check the path and the free space."
    if isinstance(error, Error):
        return str(error)
    return (
        f"logit2code has a fault ({type(error).__name__}: {error}); please report it, with what "
        "the same command prints under LOGIT2CODE_DEBUG=1."
    )
