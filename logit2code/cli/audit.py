from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

import logit2code as l2c
from logit2code.cli import terminal
from logit2code.cli.arguments import DataFile, ModelFile, Outcomes, Weights
from logit2code.cli.flag_groups import Group, flags_of, given
from logit2code.cli.read_options import Reading

if TYPE_CHECKING:
    from logit2code.tables.source import Source

limit = flags_of("Limits")
Limit: TypeAlias = float | None


def _limits(
    max_unscored: Annotated[Limit, limit("Rows with no score (default 0.01).", "SHARE")] = None,
    max_unseen: Annotated[Limit, limit("Rows with a new level (default 0.05).", "SHARE")] = None,
    max_out_of_range: Annotated[Limit, limit("Rows out of range (default 0.05).", "SHARE")] = None,
    max_psi: Annotated[Limit, limit("PSI of an input or the score (default 0.25).", "X")] = None,
    max_auc_drop: Annotated[Limit, limit("Fall in AUC since training (default 0.1).", "X")] = None,
    max_odds_shift: Annotated[
        Limit, limit("Observed over expected odds (default 1.5).", "FACTOR")
    ] = None,
) -> dict[str, Any]:
    return given(locals())


def audit(
    *,
    model_file: ModelFile,
    data: DataFile,
    target: Outcomes = None,
    weights: Weights = None,
    limits: Annotated[dict[str, Any], Group(_limits)],
    reading: Reading,
) -> None:
    """Check that a table still fits a model, and on a database that the query is right."""
    from logit2code.tables import open_source

    model = l2c.load(model_file)
    source = open_source(data, reading, model.by_name)
    sql = _saved_query(model_file.parent, model, source)
    with terminal.progress() as say:
        found = l2c.audit(
            model, source, target=target, weights=weights, sql=sql, progress=say, **limits
        )
    terminal.results(**found.as_dict())
    if sql:
        terminal.notes([f"The query is {model_file.parent / next(iter(sql.files))}."])
    elif found.query is not None:
        fresh = (
            f"The query was exported afresh, as there is no SQL for this table beside {model_file}"
        )
        terminal.notes([f"{fresh}; to check a deployed query, audit the model.json in its folder."])
    terminal.say(found)
    if not found.ok:
        raise typer.Exit(1)


def _saved_query(folder: Path, model: "l2c.Model", source: "Source") -> "l2c.Export | None":
    """The SQL beside the model, if it is for this table: a fresh export could hide its faults."""
    from logit2code.tables.database import DatabaseSource
    from logit2code.targets.folders import is_generated, read_export
    from logit2code.verification.on_table import reads

    if not isinstance(source, DatabaseSource):
        return None
    paths = sorted(folder.glob("*.sql"), key=lambda path: (path.stem != "score", path))
    saved = (read_export(model, "sql", (path,)) for path in paths if is_generated(path, model))
    return next((export for export in saved if reads(export, source)), None)
