"""Every feature, from the command line and from Python, on tables of four shapes.

python benchmarks/commands.py [TABLE ...] [--only PATTERN]

A cell gives the CPU seconds of one whole command, and then of the same work in a Python session
that already holds the table. An engine that is not installed is reported as not run.
"""

import argparse
import os
import re
import sqlite3
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import logit2code as l2c
from logit2code.targets.folders import read_exports
from logit2code.targets.registry import TARGETS

# Rows, numeric columns, categories, levels in each.
TABLES = {
    "small": (1_000, 8, 4, 5),
    "long": (1_000_000, 8, 4, 5),
    "wide": (3_000, 1_000, 0, 0),
    "levels": (100_000, 4, 2, 3_000),
}
FITS = {
    "fit": ("", {}),
    "fit with automatic bins": ("--bins auto", {"bins": "auto"}),
    "fit with selection": ("--bins auto --select auto", {"bins": "auto", "select": "auto"}),
    "fit with a spline": ("--terms rcs(n0,4)", {"terms": ["rcs(n0,4)"]}),
    "fit with weights": ("--weights n1", {"weights": "n1"}),
    "fit with `l2` auto": ("--l2 auto", {"l2": "auto"}),
}
SHEET_CELLS = 1_000_000  # of the table, in the xlsx file

Feature = tuple[str, str, Callable[[], object] | None]  # its name, its command, its Python


def table(rows: int, numbers: int, categories: int, levels: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, numbers))
    logit = values @ rng.normal(0, 2 / numbers**0.5, numbers)
    frame = pl.DataFrame((values * 10 + 70).round(2), [f"n{i}" for i in range(numbers)])
    for index in range(categories):
        codes = rng.integers(levels, size=rows)
        logit += rng.normal(0, 0.5, levels)[codes]
        frame = frame.with_columns(("level " + pl.Series(codes).cast(str)).alias(f"c{index}"))
    return frame.with_columns(y=(logit + rng.logistic(size=rows) > 0).astype(int))


def write_files(frame: pl.DataFrame, model: l2c.Model, other: l2c.Model) -> None:
    frame.write_csv("data.csv")
    frame.write_parquet("data.parquet")
    frame.head(SHEET_CELLS // frame.width).write_excel("data.xlsx")
    with closing(sqlite3.connect("data.db")) as database, database:
        types = {pl.Float64: "REAL", pl.Int64: "INTEGER", pl.String: "TEXT"}
        columns = ", ".join(f"{name} {types[type(kind)]}" for name, kind in frame.schema.items())
        database.execute(f"CREATE TABLE data ({columns})")
        marks = ", ".join("?" * frame.width)
        database.executemany(f"INSERT INTO data VALUES ({marks})", frame.iter_rows())
    model.save("model.json")
    other.save("other.json")
    weights = pl.DataFrame(model.coefficients()).select("term", "weight")
    weights.filter(~pl.col("term").str.starts_with("c")).write_csv("weights.csv")


def features(frame: pl.DataFrame) -> Iterator[Feature]:
    model, other = l2c.fit(frame, "y"), l2c.fit(frame, "y", l2=100)
    write_files(frame, model, other)
    fit = "fit --target y --out fitted.json --force"
    for name, (flags, options) in FITS.items():
        yield name, f"{fit} data.csv {flags}", partial(l2c.fit, frame, "y", **options)
    yield "fit with five folds", f"{fit} data.csv --cv 5", partial(l2c.cross_validate, frame, "y")
    for kind, file in {"Parquet": "data.parquet", "xlsx": "data.xlsx", "SQLite": "data.db"}.items():
        yield f"fit from {kind}", f"{fit} {file}", lambda file=file: fit_file(file)
    yield "score", "score model.json data.csv --out scored.csv", lambda: model.predict_proba(frame)
    yield "show", "show model.json", lambda: l2c.load("model.json").summary()
    yield "scorecard", "scorecard model.json --out card.json", partial(l2c.scorecard, model)
    yield "audit", "audit model.json data.csv", partial(l2c.audit, model, frame)
    yield "audit on SQLite", "audit model.json data.db", partial(l2c.audit, model, "data.db")
    both = partial(l2c.compare, model, other, frame)
    yield "compare", "compare model.json other.json data.csv", both
    refit = partial(l2c.recalibrate, model, frame, "y")
    yield "recalibrate", "recalibrate model.json data.csv --out moved.json", refit
    yield "report", "report model.json data.csv --out report.html", lambda: report(model, frame)
    weights = dict(pl.read_csv("weights.csv").rows())
    yield "import", "import weights.csv --out new.json", partial(l2c.from_coefficients, weights)
    yield "build", "build data.csv --target y --out built", None
    for name, target in TARGETS.items():
        if name != "card":
            export = partial(target.export, model)
            yield f"export {name}", f"export model.json --to {name} --out {name}", export
            yield f"verify {name}", f"verify {name}", lambda name=name: verify(name, model)


def fit_file(file: str) -> None:
    l2c.fit(l2c.read_table(file, "y").frame, "y")


def report(model: l2c.Model, frame: pl.DataFrame) -> None:
    l2c.report_html(model, l2c.Evidence.of(model, frame, "y"))


def verify(folder: str, model: l2c.Model) -> None:
    for export in read_exports(Path(folder), model):
        l2c.verify(export)


def cpu_seconds() -> float:
    """Of this process and of those that it has waited for."""
    return sum(os.times()[:4])


def timed(command: str | None, call: Callable[[], object] | None) -> str:
    if command is None:
        return "as small"
    start = cpu_seconds()
    arguments = [sys.executable, "-m", "logit2code", *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    middle = cpu_seconds()
    if done.returncode or "not run" in done.stdout:
        print(f"{command}: {(done.stderr or done.stdout)[-300:]}", file=sys.stderr)
        return "not run" if "not run" in done.stdout else "refused"
    if call is None:
        return f"{middle - start:.1f}"
    call()
    return f"{middle - start:.1f} / {cpu_seconds() - middle:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--only", default="", help="a pattern for the features' names")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    names, cells = asked.tables or list(TABLES), {}
    for name in names:
        with TemporaryDirectory() as folder, chdir(folder):
            for feature, command, call in features(table(*TABLES[name])):
                if name == "long" and feature.startswith(("export", "verify")):
                    call = command = None  # they do not read the table
                if re.search(asked.only, feature):
                    cells.setdefault(feature, []).append(timed(command, call))
                    print(f"{name}, {feature}: {cells[feature][-1]}", file=sys.stderr)
    print(f"| Feature | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for feature, row in cells.items():
        print(f"| {feature} | {' | '.join(row)} |")
