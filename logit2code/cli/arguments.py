"""The arguments that most commands have."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from logit2code.cli.flag_groups import flag, flags_of

of_report = flags_of("Report")
DATA_HELP = "A CSV, xlsx or Parquet file, or a database's file or address."
DataFile: TypeAlias = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelFile: TypeAlias = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
ModelOut: TypeAlias = Annotated[Path, flag("The model to write.", "FILE")]
Target: TypeAlias = Annotated[str, flag("The column to predict.", "COLUMN")]
Outcomes: TypeAlias = Annotated[
    str | None, flag("The column of outcomes (default: as in training).", "COLUMN")
]
Weights: TypeAlias = Annotated[str | None, flag("The column of frequency weights.", "COLUMN")]
Segment: TypeAlias = Annotated[
    str | None, of_report("Also give the figures for each value of this column.", "COLUMN")
]
Newer: TypeAlias = Annotated[
    str | None, of_report("Later rows to measure drift on; outcomes are optional.", "DATA")
]
NewerTable: TypeAlias = Annotated[
    str | None, of_report("The table of later rows, in --newer or else in DATA.", "NAME")
]
Force: TypeAlias = Annotated[bool, flag("Replace files that you wrote or edited.", None, "--force")]
Seed: TypeAlias = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the folds.")]
