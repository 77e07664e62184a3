import re
from pathlib import Path
from typing import Annotated

import typer

import logit2code as l2c
from logit2code.checksums import has_checksum, is_intact
from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.export_runs import (
    disagrees,
    file_names,
    run_checks,
    saved_exports,
    table_checks,
)
from logit2code.cli.flag_groups import check_choice, flag, listed
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import sample_of
from logit2code.errors import Error
from logit2code.targets.registry import NAMES, TARGET_OF_OTHER_ENGINES, TARGETS


def verify(
    *,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="model.json and its exports.")],
    data: Annotated[str | None, flag("Your rows, to run besides the test rows.", "DATA")] = None,
    engine: Annotated[
        str | None, flag("Another engine, for the files that it can run.", "NAME_OR_URL")
    ] = None,
    only: Annotated[list[str] | None, flag(f"Only these of {NAMES}.", "TARGETS")] = None,
    reading: Reading,
) -> None:
    """Run the files in a folder, as they are now, against its model.json."""
    from logit2code.tables import open_source
    from logit2code.verification import Report

    targets = [check_choice("only", name, TARGETS) for name in listed(only) or TARGETS]
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder; name one that build or export --out wrote.")
    model = l2c.load(folder / safe_writing.MODEL_FILE)
    exports = saved_exports(folder, model, targets)
    engines = dict.fromkeys(_targets_of(engine, exports), engine) if engine else {}
    with terminal.progress() as say:
        source = open_source(data, reading, model.by_name) if data else None
        rows = sample_of(source, model).frame if source else None
        checks = run_checks(exports, rows, say, engines)
        if source:
            checks |= table_checks(exports, source, say)
    if not only and (fault := _report_fault(folder / safe_writing.REPORT_FILE, model)):
        checks[safe_writing.REPORT_FILE] = Report(False, True, "read back", fault)
    printing.print_checks(checks)
    if any(map(disagrees, checks.values())):
        raise typer.Exit(1)
    asked = [export for export in exports if export.target in engines] or exports
    if not any(checks[file_names(export)].ran for export in asked):
        raise Error("Nothing that was asked for could be run; install the engine named above.")


def _report_fault(path: Path, model: "l2c.Model") -> str | None:
    """The report's figures cannot be made again without the data, but they must be untouched."""
    content = path.read_bytes() if path.is_file() else b""
    if b'name="generator" content="logit2code' in content and not safe_writing.is_from(path, model):
        return "it describes another model"
    changed = has_checksum(content) and not is_intact(content)
    return "it was changed after it was written" if changed else None


def _targets_of(engine: str, exports: list["l2c.Export"]) -> set[str]:
    """The targets that the engine is for."""
    present = {export.target for export in exports}
    if len(present) == 1:
        return present
    named = {name for name, t in TARGETS.items() if re.fullmatch(t.engines, engine, re.IGNORECASE)}
    targets = named or {TARGET_OF_OTHER_ENGINES}
    if not targets & present:
        raise Error("The folder has no export for that --engine; choose the export with --only.")
    return targets
