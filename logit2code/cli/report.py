from pathlib import Path
from typing import Annotated

import typer

import logit2code as l2c
from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.arguments import (
    DataFile,
    Force,
    ModelFile,
    Newer,
    NewerTable,
    Outcomes,
    Segment,
    Weights,
)
from logit2code.cli.export_runs import (
    disagrees,
    make_exports,
    run_checks,
    saved_exports,
    table_checks,
)
from logit2code.cli.flag_groups import flag
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import further_evidence, other_evidence, read_outcomes, sql_options
from logit2code.targets.registry import DEFAULT_TARGETS, TARGETS


def report(
    *,
    model_file: ModelFile,
    data: DataFile,
    out: Annotated[Path, flag("The page to write.", "FILE")],
    target: Outcomes = None,
    weights: Weights = None,
    newer: Newer = None,
    newer_table: NewerTable = None,
    training: Annotated[
        str | None, flag("The training rows, to show beside these.", "DATA")
    ] = None,
    segment: Segment = None,
    exports: Annotated[
        Path | None, flag("Verify the files here, in place of fresh exports.", "DIR")
    ] = None,
    force: Force = False,
    reading: Reading,
) -> None:
    """Write the page for the person who signs a model off, measured on separate data."""
    from logit2code.files import write_files
    from logit2code.report.page import render_page
    from logit2code.report.validation import Breakdown
    from logit2code.tables.source import SEGMENT

    safe_writing.check_replaceable(out, [model_file, data, newer, training], force)
    model = l2c.load(model_file)
    with terminal.progress() as say:
        say("Reading")
        found = read_outcomes(data, model, reading, target, weights, segment)
        source, sample, target = found.source, found.sample, found.target
        # A sample's averages cannot show that the file is the training table, but its length can.
        trained_on = len(sample.frame) < sample.rows == model.statistics.get("rows")
        evidence = l2c.Evidence.of(
            model, sample.frame, target, weights=weights, trained_on=trained_on
        )
        later = further_evidence(data, newer, newer_table, reading, evidence, weights)
        others = {"Later": later} if later else {}
        if training:
            others["Training"] = other_evidence(training, reading, evidence, weights)
        if exports:
            made = saved_exports(exports, model, TARGETS)
        else:
            made, _ = make_exports(DEFAULT_TARGETS, model, sql_options(source, model, {}), say)
        checks = run_checks(made, sample.frame, say) | table_checks(made, source, say)
        if not exports:
            checks = {f"{names} (exported afresh)": check for names, check in checks.items()}
        say("Writing the report")
        breakdown = Breakdown.of(evidence, others, {segment: SEGMENT} if segment else {})
        write_files(
            {out: render_page(model, evidence, later.table if later else None, checks, breakdown)}
        )
    printing.print_breakdown(breakdown, side_by_side=bool(others))
    terminal.notes(evidence.warnings)
    terminal.results(files=[out], rows=sample.rows, basis=evidence.basis)
    printing.record_checks(checks)
    terminal.say(f"Wrote {out}. {evidence.basis}")
    if any(map(disagrees, checks.values())):
        printing.print_checks(checks)
        raise typer.Exit(1)
