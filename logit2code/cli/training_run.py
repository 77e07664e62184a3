"""What `fit` and `build` share: from a file and flags to a model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import logit2code as l2c
from logit2code.cli import terminal
from logit2code.cli.fit_options import column_roles, fit_arguments, label
from logit2code.cli.terminal import Progress

if TYPE_CHECKING:
    import polars as pl

    from logit2code.tables import TypedTable
    from logit2code.tables.source import Source
    from logit2code.train import Validation


@dataclass(frozen=True)
class Training:
    source: "Source"
    table: "TypedTable"
    target: str
    options: dict[str, Any]

    @staticmethod
    def read(
        path: str,
        target: str,
        reading: "l2c.ReadOptions",
        flags: Mapping[str, Any],
        say: Progress,
        segment: str | None = None,
    ) -> "Training":
        from logit2code.tables import open_source, type_table
        from logit2code.train.options import Options

        source = open_source(path, reading, [target])
        roles, target = column_roles(flags, target, source, segment), source.columns.find(target)
        table = type_table(source, roles, say)
        terminal.notes(table.notes)
        options = fit_arguments(flags, roles, source, table.schema)
        if "positive" in flags:
            options["positive"] = label(flags["positive"], table.schema[target])
        Options.of(options)
        return Training(source, table, target, options)

    def fit(self, say: Progress) -> "l2c.Model":
        from logit2code.model.markers import with_markers

        with warnings.catch_warnings(action="ignore"):  # the model's notes say the same
            if self.table.is_large:
                model = l2c.fit_batches(self.table.batches, self.target, say, **self.options)
            else:
                model = l2c.fit(self.table.frame, self.target, say, **self.options)
        markers = {name: self.source.markers.met(name) for name in model.by_name}
        return with_markers(model, markers) if any(markers.values()) else model

    def validate(self, rows: "pl.DataFrame", folds: int, seed: int, say: Progress) -> "Validation":
        with warnings.catch_warnings(action="ignore"):
            return l2c.cross_validate(rows, self.target, folds, seed, say, **self.options)


def print_validation(validation: "Validation", all_rows: int) -> None:
    import numpy as np

    from logit2code.model.naming import label_text

    rows = validation.scored + validation.unscored
    sample = f" on a sample of {rows:,} rows" if rows < all_rows else ""
    scored = validation.labels[~np.isnan(validation.probabilities[:, 0])]
    counts = np.bincount(scored, minlength=len(validation.classes))
    shown = 1 if len(counts) == 2 else int(counts.argmax())
    figures = ("accuracy", "auc", "log_loss", "folds", "scored", "unscored")
    terminal.results(validation={name: getattr(validation, name) for name in figures})
    weighted = "weighted " * validation.is_weighted
    terminal.say(
        f"Out of fold ({validation.folds} folds{sample}), {validation.scored:,} of {rows:,} rows "
        f"were scored, and {counts[shown]:,} of those ({counts[shown] / len(scored):.1%}) are "
        f"{label_text(validation.classes[shown])}: {weighted}accuracy {validation.accuracy:.4f}, "
        f"AUC {validation.auc:.4f}, log-loss {validation.log_loss:.4f}."
    )
