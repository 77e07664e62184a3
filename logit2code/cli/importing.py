import csv
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logit2code.cli import printing, safe_writing, terminal
from logit2code.cli.arguments import Force
from logit2code.cli.flag_groups import check_choice, flags_of, listed
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import read_sample
from logit2code.errors import DataError, Error, UnsupportedError
from logit2code.phrases import counted

if TYPE_CHECKING:
    from logit2code.importers.printouts import Imported
    from logit2code.model.core import Model
    from logit2code.tables import ReadOptions

_MOST_ROWS = 100_000
of_objects, of_tables = flags_of("A fitted object"), flags_of("A printout, table or equation")


def import_model(
    *,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A printout, table of coefficients or equation; "
            "a skops, pickle or .rds file; or an MLflow folder.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write.")],
    force: Force = False,
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Worked examples: the inputs and `probability`."),
    ] = None,
    trust: Annotated[
        bool, of_objects("Open a pickle or .rds file, which can run code.", None, "--trust")
    ] = False,
    data: Annotated[str | None, of_objects("Rows for the ranges and the check.", "DATA")] = None,
    unscaled: Annotated[
        bool, of_objects("Insist that --data is in the units of the fit.", None, "--unscaled")
    ] = False,
    penalty: Annotated[str | None, of_objects("glmnet's lambda.", "NUMBER|lambda.min")] = None,
    levels: Annotated[list[str] | None, of_tables("Every level of a category.", "NAME=A,B")] = None,
    ranges: Annotated[list[str] | None, of_tables("An input's range.", "NAME=LOW,HIGH")] = None,
    whole: Annotated[list[str] | None, of_tables("Inputs of whole numbers.", "NAMES")] = None,
    intercept: Annotated[float | None, of_tables("If the table has none.", "NUMBER")] = None,
    classes: Annotated[str | None, of_tables("The labels, the positive last.", "A,B")] = None,
    threshold: Annotated[float | None, of_tables("The probability to exceed.", "P")] = None,
    estimates: Annotated[
        str | None, of_tables("What the numbers are.", "coefficients|odds-ratios")
    ] = None,
    reading: Reading,
) -> None:
    """Make a model from a printout, a published equation or a fitted object in a file."""
    from logit2code.importers.pickles import PICKLES, SKOPS
    from logit2code.importers.printouts import Imported, from_printout
    from logit2code.model.summary import input_table

    safe_writing.check_replaceable(out, [file, data, check], force)
    given: dict[str, Any] = {
        "levels": levels and _lists("levels", levels),
        "ranges": ranges and _lists("ranges", ranges),
        "whole": listed(whole) if whole else None,
        "classes": classes and _values(classes),
        "intercept": intercept,
        "threshold": threshold,
        "estimates": check_choice("estimates", estimates, ["coefficients", "odds-ratios"]),
    }
    options = {name: value for name, value in given.items() if value is not None}
    is_r = file.suffix.lower() == ".rds"
    if penalty and not is_r:
        raise Error("--penalty is for a glmnet model in an .rds file; leave it out.")
    if unscaled and (is_r or not data):
        raise Error("--unscaled is for scikit-learn's models with --data; leave it out.")
    if file.suffix.lower() in (".rda", ".rdata"):
        raise DataError(f"{file} is a workspace of R; save the fit alone, with saveRDS(fit, file).")
    if is_r or file.is_dir() or file.suffix.lower() in (*PICKLES, SKOPS):
        if options:
            raise Error(f"--{min(options)} is for a table of coefficients; leave it out.")
        importer = (
            _r_importer(file, trust, penalty) if is_r else _object_importer(file, trust, unscaled)
        )
        imported = Imported(_with_data(importer, data, reading) if data else importer(None))
    elif data:
        raise Error("--data is for a fitted object; give an equation's ranges with --ranges.")
    else:
        imported = from_printout(_text(file, reading), reading.skip_lines, **options)
    if check:
        _check(imported, check, reading)
    elif imported.doubt:
        raise DataError(
            f"{imported.doubt}. Import the saved fit, or give the whole printout with the formula "
            "written into its call, or confirm the import with --check rows.csv."
        )
    model = imported.model
    model.save(out)
    printing.print_equation(model)
    terminal.say(input_table(model))
    terminal.notes(model.notes)
    terminal.results(files=[out])
    terminal.say(f"Wrote {out}.")


def _object_importer(file: Path, trust: bool, unscaled: bool) -> Callable[[Any], "Model"]:
    from logit2code.importers.mlflow import from_fitted, saved_file
    from logit2code.importers.pickles import read_object

    with warnings.catch_warnings(record=True) as caught:  # such as that of another release
        fitted = read_object(saved_file(file) if file.is_dir() else file, trust)
    terminal.notes(str(warning.message) for warning in caught)
    return partial(from_fitted, fitted, unscaled=unscaled)


def _r_importer(file: Path, trust: bool, penalty: str | None) -> Callable[[Any], "Model"]:
    from logit2code import from_r

    if not trust:
        raise DataError(
            f"Opening {file} would run any code in it; pass --trust if you trust where it came "
            "from, or import its printout."
        )
    try:
        return partial(from_r, file, penalty=None if penalty is None else float(penalty))
    except ValueError:
        return partial(from_r, file, penalty=penalty)


def _with_data(importer: Callable[[Any], "Model"], data: str, reading: "ReadOptions") -> "Model":
    """Import twice: the first model says how to read the file, and the second has its rows."""
    from logit2code.tables import open_source, read_table

    try:
        model = importer(None)
        # Dummy columns are made from the file's categories, whose names they start with.
        names = open_source(data, reading, model.by_name).names
        absent = [name for name in model.by_name if name not in names]
        needs_rows = any(name.startswith(column) for name in absent for column in names)
    except UnsupportedError:  # if data does not help, the next import says so again
        needs_rows = True
    if needs_rows:
        table = read_table(data, options=reading)
        terminal.notes(table.notes)
        return importer(table.sample(_MOST_ROWS))
    return importer(read_sample(data, model, reading).frame)


def _check(imported: "Imported", path: Path, reading: "ReadOptions") -> None:
    from logit2code.importers.printouts.worked_examples import COLUMN, check_examples
    from logit2code.tables import open_source

    # These options are places in the file that is imported.
    reading = replace(reading, table=None, sheet=None, header_line=None, skip_lines=frozenset())
    source = open_source(path, reading, [*imported.model.by_name, COLUMN])
    found = check_examples(imported, source)
    terminal.notes(source.notes)
    terminal.say(
        f"Checked {counted(found.rows, 'worked example')}: the largest difference is "
        f"{found.difference:.2g}, and rounding allows up to {found.tolerance:.2g}."
    )


def _text(file: Path, reading: "ReadOptions") -> str:
    if file.suffix.lower() == ".xlsx":
        return _sheet_text(file, reading)
    try:
        return file.read_text(reading.encoding)
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{file} is not text in {reading.encoding}; name its encoding with --encoding, or if "
            "it is a fitted object, end its name in .skops, .joblib or .pkl."
        ) from error


def _sheet_text(file: Path, reading: "ReadOptions") -> str:
    """Every row from the top, because a title may name the model."""
    from logit2code.tables.xlsx import Sheet

    rows = Sheet(file, replace(reading, no_header=True, header_line=None), ()).grid.iter_rows()
    return "\n".join("\t".join((cell or "").replace("\n", " ") for cell in row) for row in rows)


def _lists(option: str, items: list[str]) -> dict[str, list[Any]]:
    pairs = [item.partition("=") for item in items]
    for name, sign, values in pairs:
        if not name or not values:
            raise Error(f"--{option} has {name + sign + values!r}; write it as NAME=A,B.")
    return {name: _values(values) for name, _, values in pairs}


def _values(text: str) -> list[Any]:
    from logit2code.importers.printouts import labels_from

    return labels_from([cell.strip() for cell in next(csv.reader([text.replace("\n", " ")]))])
