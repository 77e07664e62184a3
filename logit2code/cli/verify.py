from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logit2code.cli import output, summary, terminal
from logit2code.cli.checks import disagrees, file_names, run_checks, saved_exports
from logit2code.cli.groups import check_choice, listed
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import read_sample
from logit2code.errors import Error

if TYPE_CHECKING:
    from logit2code.targets.export import Export


def verify(
    *,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="model.json and its exports.")],
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your rows, to run besides the probes.")
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_URL", help="Another engine, for the files that it can run."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TARGETS", help="Only these of sql, excel, workbook, c, python."),
    ] = None,
    reading: Reading,
) -> None:
    """Run the files in a folder, as they are now, against its model.json."""
    from logit2code.model.core import load
    from logit2code.targets.registry import TARGETS

    targets = [check_choice("only", name, TARGETS) for name in listed(only) or TARGETS]
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder; name one that build or export --out wrote.")
    model = load(folder / output.MODEL_FILE)
    exports = saved_exports(folder, model, targets)
    engines = dict.fromkeys(_targets_of(engine, exports), engine) if engine else {}
    with terminal.progress() as say:
        rows = read_sample(data, model, reading).frame if data else None
        checks = run_checks(exports, rows, say, engines)
    summary.print_checks(checks)
    if any(map(disagrees, checks.values())):
        raise typer.Exit(1)
    asked = [export for export in exports if export.target in engines] or exports
    if not any(checks[file_names(export)].ran for export in asked):
        raise Error("Nothing that was asked for could be run; install the engine named above.")


def _targets_of(engine: str, exports: list["Export"]) -> set[str]:
    """The targets that the engine is for. A name that is not known is a C compiler or a chip."""
    from logit2code.targets.sql.dialects import DIALECTS

    present, name = {export.target for export in exports}, Path(engine).name.lower()
    if len(present) == 1:
        return present
    if "://" in engine or name in DIALECTS:
        targets = {"sql"}
    elif name in ("ironcalc", "libreoffice"):
        targets = {"excel", "workbook"}
    else:
        targets = {"python" if name.startswith(("python", "pypy")) else "c"}
    if not targets & present:
        raise Error("The folder has no export for that --engine; choose the export with --only.")
    return targets
