from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

import logit2code as l2c
from logit2code.cli import build_file, printing, safe_writing, terminal
from logit2code.cli.arguments import DATA_HELP, Force, Newer, NewerTable, Segment, Target, of_report
from logit2code.cli.build_file import BuildFile
from logit2code.cli.card_options import Carding, with_card
from logit2code.cli.export_options import Exporting, check_options, over_earlier
from logit2code.cli.export_runs import (
    disagrees,
    file_names,
    make_exports,
    on_table,
    run_checks,
    table_checks,
)
from logit2code.cli.fit_options import Fitting
from logit2code.cli.flag_groups import SettingsFile, check_choice, flag, listed
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import further_evidence, sql_options, table_if_database
from logit2code.cli.terminal import Progress
from logit2code.cli.training_run import Training, print_validation
from logit2code.errors import Error
from logit2code.targets.registry import DEFAULT_TARGETS, NAMES, TARGETS

if TYPE_CHECKING:
    import polars as pl

    from logit2code.train import Validation
    from logit2code.verification import Report

_FOLDS = 5
_ROWS_MEASURED = 100_000
_MADE_UP_CASES = 5  # the workbook is handed on, so it holds no training row
_ALWAYS_WRITTEN = (safe_writing.MODEL_FILE, safe_writing.REPORT_FILE, build_file.FILE)
_TO_HELP = f"What to export, from {NAMES}. The default is the first {len(DEFAULT_TARGETS)}."
_Config: TypeAlias = Annotated[
    Path | None, flag("Repeat the run that this build.toml records.", "FILE")
]


def build(
    *,
    data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP, show_default=False)] = "",
    target: Target = "",
    out: Annotated[Path | None, flag("The folder to write the files to.", "DIR")] = None,
    config: Annotated[BuildFile, SettingsFile(_Config, build_file.with_config)],
    to: Annotated[list[str] | None, flag(_TO_HELP, "TARGETS")] = None,
    scorecard: Annotated[bool, flag("Add points and reason codes.", None, "--scorecard")] = False,
    cv: Annotated[int | None, of_report("Cross-validation folds (default 5).", "K")] = None,
    seed: Annotated[int | None, of_report("The seed of the folds (default 0).", "N")] = None,
    test: Annotated[str | None, of_report("Held-out rows with outcomes.", "DATA")] = None,
    test_table: Annotated[
        str | None, of_report("The table of held-out rows, in --test or else in DATA.", "NAME")
    ] = None,
    segment: Segment = None,
    newer: Newer = None,
    newer_table: NewerTable = None,
    force: Force = False,
    fitting: Fitting,
    carding: Carding,
    reading: Reading,
    exporting: Exporting,
) -> None:
    """Train a model, export and verify its scorers, and write a report."""
    from logit2code.model.check_rows import made_up_rows
    from logit2code.report.page import render_page
    from logit2code.report.validation import Breakdown
    from logit2code.tables.source import SEGMENT

    assert out  # `with_config` has checked that
    asked = [*(listed(to) or DEFAULT_TARGETS), *(["card"] if scorecard else [])]
    targets = [check_choice("to", name, TARGETS) for name in dict.fromkeys(asked)]
    reading = table_if_database(reading, data)
    if reading.table:  # the flag names the table to train on, and the SQL follows from that
        del exporting["table"]
        if "schema" in exporting:
            reading = replace(reading, table=f"{exporting.pop('schema')}.{reading.table}")
    check_options(targets, exporting)
    if carding and not scorecard:
        raise Error(f"--{min(carding).replace('_', '-')} shapes a scorecard; add --scorecard.")
    # Find out before training whether the folder may be written to.
    sources = [data, test, newer, exporting.get("like")]
    updated = [build_file.FILE] if config.is_at(out / build_file.FILE) else []
    certain = [name for name in _ALWAYS_WRITTEN if name not in updated]
    safe_writing.check_folder(out, dict.fromkeys(certain, ""), sources, force)

    with terminal.progress() as say:
        training = Training.read(data, target, reading, fitting, say, segment)
        model = training.fit(say)
        model = with_card(model, carding) if scorecard else model
        terminal.notes(model.notes)
        printing.print_dropped(model)

        rows = training.table.sample(_ROWS_MEASURED)
        evidence, validation = _measure(training, model, rows, cv, seed or 0, say)
        weights = training.options.get("weights")
        later = further_evidence(data, newer, newer_table, reading, evidence, weights)
        held_out = further_evidence(data, test, test_table, reading, evidence, weights)
        if held_out:
            _check_held_out(held_out, training.target)
        others = {name: each for name, each in (("Test", held_out), ("Later", later)) if each}

        options = over_earlier(out, sql_options(training.source, model, exporting))
        options["data"] = made_up_rows(model, _MADE_UP_CASES)
        exports, refusals = make_exports(targets, model, options, say)
        checks = run_checks(exports, rows, say) | table_checks(exports, training.source, say)
        verified, notes = _verified_files(exports, checks)

        say("Writing the report")
        breakdown = Breakdown.of(evidence, others, {segment: SEGMENT} if segment else {})
        page = render_page(model, evidence, later.table if later else None, checks, breakdown)
        files = {
            safe_writing.MODEL_FILE: model.to_json(),
            **verified,
            safe_writing.REPORT_FILE: page,
            build_file.FILE: config.written(model, out),
        }
    notes += safe_writing.write_folder(out, model, files, sources, force, updated)

    terminal.notes([*evidence.warnings, *refusals, *notes])
    terminal.results(files=[out / name for name in files], rows=training.table.rows)
    terminal.say(f"\nWrote {', '.join(files)} in {out}, from {training.table.rows:,} rows.")
    if validation:
        print_validation(validation, training.table.rows)
    printing.print_breakdown(breakdown, side_by_side=bool(others))
    terminal.say()
    printing.print_equation(model)
    terminal.say()
    printing.print_checks(checks)
    if any(map(disagrees, checks.values())):
        raise typer.Exit(1)


def _check_held_out(held_out: "l2c.Evidence", target: str) -> None:
    if not held_out.is_measurable:
        raise Error(f"The rows of --test need each one's class in {target!r}.")
    if held_out.origin == "training":
        raise Error("The rows of --test are the training rows; name others, or --test-table.")


def _verified_files(
    exports: Iterable["l2c.Export"], checks: Mapping[str, "Report"]
) -> tuple[dict[str, str | bytes], list[str]]:
    """The files of the exports that no check found wrong, and the notes to print about them."""
    files: dict[str, str | bytes] = {}
    notes: list[str] = []
    for export in exports:
        own = (checks[key] for key in (file_names(export), on_table(export)) if key in checks)
        if any(map(disagrees, own)):
            notes.append(f"Did not write {file_names(export)}, which disagreed with the model.")
            continue
        files |= export.files
        if export.target != "excel":  # the formula's notes are all in score.about.txt
            notes += export.notes
    return files, notes


def _measure(
    training: Training,
    model: "l2c.Model",
    rows: "pl.DataFrame",
    cv: int | None,
    seed: int,
    say: Progress,
) -> tuple["l2c.Evidence", "Validation | None"]:
    """Out-of-fold figures. If the default folds cannot be fitted, in-sample ones with a note."""
    weights = training.options.get("weights")
    try:
        validation = training.validate(rows, _FOLDS if cv is None else cv, seed, say)
        if validation.classes != model.classes:
            raise Error("A class is too rare to be in the sample.")
    except Error as error:
        if cv is not None:
            raise
        terminal.notes([f"There are no out-of-fold figures. {error}"])
        return l2c.Evidence.of(model, rows, training.target, weights=weights, trained_on=True), None
    return l2c.Evidence.of(model, rows, training.target, validation, weights=weights), validation
