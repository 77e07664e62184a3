"""Every command, on a small, a long, a wide and a many-levelled table: CPU seconds, start to end.

python benchmarks/commands.py [TABLE ...]
"""

import resource
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

# Rows, numeric columns, categories, levels in each.
TABLES = {
    "small": (1_000, 8, 4, 5),
    "long": (1_000_000, 8, 4, 5),
    "wide": (3_000, 1_000, 0, 0),
    "levels": (100_000, 4, 2, 3_000),
}
COMMANDS = {
    "fit": "fit data.csv --target y --out model.json",
    "fit, auto bins": "fit data.csv --target y --bins auto --out binned.json",
    "score": "score model.json data.csv --out scored.csv",
    "show": "show model.json",
    "export SQL": "export model.json --to sql",
    "export C": "export model.json --to c",
    "export workbook": "export model.json --to workbook --out book",
    "build": "build data.csv --target y --out built",
    "verify": "verify built",
    "report": "report model.json data.csv --exports built --out report.html",
}


def table(rows: int, numbers: int, categories: int, levels: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, numbers))
    logit = values @ rng.normal(0, 2 / numbers**0.5, numbers)
    frame = pl.DataFrame((values * 10 + 50).round(2), [f"n{i}" for i in range(numbers)])
    for index in range(categories):
        codes = rng.integers(levels, size=rows)
        logit += rng.normal(0, 0.5, levels)[codes]
        frame = frame.with_columns(("level " + pl.Series(codes).cast(str)).alias(f"c{index}"))
    return frame.with_columns(y=logit + rng.logistic(size=rows) > 0)


def seconds(command: str, folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    arguments = [sys.executable, "-m", "logit2code", *command.split()]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    print(f"| Table | {' | '.join(COMMANDS)} |\n|{'---|' * (len(COMMANDS) + 1)}")
    for name in sys.argv[1:] or TABLES:
        with TemporaryDirectory() as folder:
            table(*TABLES[name]).write_csv(f"{folder}/data.csv")
            times = [f"{seconds(command, folder):.1f}" for command in COMMANDS.values()]
        print(f"| {name} | {' | '.join(times)} |", flush=True)
