"""Making exports and running them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import logit2code as l2c
from logit2code.cli import terminal
from logit2code.cli.export_options import make_export
from logit2code.cli.terminal import Progress
from logit2code.errors import Error, UnsupportedError

if TYPE_CHECKING:
    from logit2code.tables.source import Source
    from logit2code.verification import Report


def file_names(export: "l2c.Export") -> str:
    return ", ".join(export.files)


def disagrees(check: "Report") -> bool:
    return check.ran and not check.ok


def make_exports(
    targets: Iterable[str], model: "l2c.Model", options: Mapping[str, Any], say: Progress
) -> tuple[list["l2c.Export"], list[str]]:
    """The exports, and notes, such as one for each target that cannot hold the model."""
    exports, refused = [], defaultdict(list)
    for target in targets:
        say(f"Exporting to {target}")
        try:
            exports.append(make_export(target, model, options))
        except UnsupportedError as error:
            refused[str(error)].append(target)
    notes = [f"There is no {' or '.join(ts)} export. {why}" for why, ts in refused.items()]
    if options.get("where"):
        notes.append(
            "--where filters only the rows that the SQL scores; to train on fewer rows, use a view "
            "or a file that holds only those."
        )
    return exports, notes


def saved_exports(folder: Path, model: "l2c.Model", targets: Iterable[str]) -> list["l2c.Export"]:
    from logit2code.targets.folders import read_exports

    exports = [export for export in read_exports(folder, model) if export.target in targets]
    if not exports:
        raise Error(f"{folder} holds no such export; write one there with export --out.")
    return exports


def run_checks(
    exports: Iterable["l2c.Export"], rows: Any, say: Progress, engines: Mapping[str, str] = {}
) -> dict[str, "Report"]:
    """Each export's check, by its files' names. `engines` is by target."""
    from logit2code.verification import runner_type

    def check(export: "l2c.Export") -> "Report":
        return l2c.verify(export, rows, engines.get(export.target))

    named = {file_names(export): export for export in exports}
    aside = [name for name, export in named.items() if runner_type(export).starts_programs]
    pool, checks = ThreadPoolExecutor(1), {}
    try:
        # The checks that mostly wait for other programs do so while the rest are computed here.
        started = {name: pool.submit(check, named[name]) for name in aside}
        for name in sorted(named, key=started.__contains__):
            say(f"Verifying {name}")
            checks[name] = started[name].result() if name in started else check(named[name])
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: checks[name] for name in named}


def table_checks(
    exports: Iterable["l2c.Export"], source: "Source", say: Progress
) -> dict[str, "Report"]:
    """Where the data is in a database, the check of each query for that table on all its rows."""
    from logit2code.tables.database import DatabaseSource
    from logit2code.verification.on_table import reads, verify_on_table

    checks: dict[str, Report] = {}
    for export in exports:
        if isinstance(source, DatabaseSource) and reads(export, source):
            say(f"Running {file_names(export)} on {source.table}")
            check = checks[on_table(export)] = verify_on_table(export.model, source, export)
            if check.ok:
                counts = f"{check.scored:,} of {check.rows:,} rows"
                terminal.notes(
                    [f"{file_names(export)} gives a score to {counts} of {source.table}."]
                )
    return checks


def on_table(export: "l2c.Export") -> str:
    return f"{file_names(export)} on the table"
