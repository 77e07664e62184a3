import sys
from pathlib import Path
from typing import Annotated, Any

import logit2code as l2c
from logit2code.cli import safe_writing, terminal
from logit2code.cli.arguments import ModelFile
from logit2code.cli.export_options import (
    Exporting,
    Firmware,
    check_options,
    make_export,
    over_earlier,
)
from logit2code.cli.flag_groups import check_choice, flag, given
from logit2code.cli.read_options import Reading
from logit2code.cli.samples import WORKBOOK_ROWS, sql_options, table_if_database
from logit2code.errors import Error
from logit2code.targets.registry import NAMES, TARGETS

_FILE_ENDINGS = {Path(name).suffix.lower() for target in TARGETS.values() for name in target.files}


def export(
    *,
    model_file: ModelFile,
    to: Annotated[str, flag(f"One of {NAMES}.", "TARGET")],
    out: Annotated[Path | None, flag("A folder, in place of standard output.", "DIR")] = None,
    data: Annotated[
        str | None, flag("Cases for the workbook, or the database that SQL is for.", "DATA")
    ] = None,
    force: Annotated[
        bool, flag("Replace other files, or another model, in the folder.", None, "--force")
    ] = False,
    exporting: Exporting,
    firmware: Firmware,
    reading: Reading,
) -> None:
    """Write a saved model as code."""
    exporting |= firmware
    check_choice("to", to, TARGETS)
    reading = table_if_database(reading, data) if data else reading
    flags = exporting | ({"table": None} if data and reading.table else {})
    check_options([to], given(flags | {"data": None if to == "sql" else data}))
    if out is None and to in ("workbook", "onnx"):
        kind = "A workbook" if to == "workbook" else "An ONNX file"
        raise Error(f"{kind} is not text; name a folder for it with --out.")
    if out is not None and out.suffix.lower() in _FILE_ENDINGS and not out.is_dir():
        raise Error(f"--out names a folder; for one file, leave it out and add: > {out}")
    model = l2c.load(model_file)
    made = make_export(
        to, model, over_earlier(out, _with_data(data, to, model, reading, exporting))
    )
    files, notes = dict(made.files), list(made.notes)
    if out is None:
        _print(files, notes, to)
        return
    saved = out / safe_writing.MODEL_FILE
    if not _holds(saved, model):
        if not force:
            _refuse_other_model(out, model, files)
        files[safe_writing.MODEL_FILE] = model.to_json()
    sources = [model_file, data, exporting.get("like")]
    terminal.notes(notes + safe_writing.write_folder(out, model, files, sources, force))
    terminal.results(files=[out / name for name in files])
    terminal.say(f"Wrote {', '.join(files)} in {out}.")


def _print(files: dict[str, str | bytes], notes: list[str], target: str) -> None:
    if terminal.is_json():
        terminal.results(contents=files, notes=notes)
        return
    (first, main), *others = files.items()
    if target == "c" and first.endswith(".c"):
        notes.append(
            f"This is {first}, which needs {others[0][0]}; --out DIR writes both, and "
            "--single-header makes them one."
        )
    content = main.encode() if isinstance(main, str) else main
    sys.stdout.buffer.write(content.removesuffix(b"\n") + b"\n")
    sys.stdout.flush()
    terminal.notes(notes, sys.stderr)


def _with_data(
    data: str | None, to: str, model: "l2c.Model", reading: "l2c.ReadOptions", flags: dict[str, Any]
) -> dict[str, Any]:
    if data is None:
        return flags
    from logit2code.tables import InputReader, is_database, open_source

    source = open_source(data, reading, model.by_name)
    if to == "sql":
        if not is_database(data, reading):
            raise Error("--data has no effect with --to sql unless it is a database; leave it out.")
        return sql_options(source, model, flags)
    _, rows = next(InputReader(source, model.inputs).batches())
    return flags | {"data": rows.head(WORKBOOK_ROWS)}


def _holds(path: Path, model: "l2c.Model") -> bool:
    try:
        return l2c.load(path).fingerprint == model.fingerprint
    except Error:
        return False


def _refuse_other_model(folder: Path, model: "l2c.Model", files: dict[str, str | bytes]) -> None:
    saved = folder / safe_writing.MODEL_FILE
    others = [saved] if saved.is_file() else []
    if others := others + safe_writing.stale_files(folder, model, files):
        raise Error(
            f"{others[0]} comes from another model, and would no longer match its folder; give "
            "--out a new folder, or pass --force to replace that model and its exports."
        )
