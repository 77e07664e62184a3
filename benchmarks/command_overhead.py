"""What `fit` and `build` cost beyond their least, on a table of 22 inputs with categories.

python benchmarks/command_overhead.py [FILE TARGET]

Given a CSV file of your own, it draws its rows from that. Whole processes take turns, and each
time is the best of three, by the wall's clock and by the CPU's.
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import logit2code as l2c

SCRIPT = """
import sys, polars, logit2code
logit2code.fit(polars.read_csv("data.csv"), sys.argv[1]).save("script.json")
"""
WORDS = ["none", "own", "rented", "Fibre optic", "Month-to-month", "bank transfer, automatic"]


def customers(rows: int) -> tuple[pl.DataFrame, str]:
    """Fourteen categories, four counts and four amounts, of which one has missing values."""
    rng = np.random.default_rng(0)
    logit, columns = np.full(rows, -1.5), {}
    for index in range(14):
        levels = 2 + index % 5
        codes = rng.choice(levels, rows, p=rng.dirichlet([4] * levels))
        logit += rng.normal(0, 0.3, levels)[codes]
        columns[f"category {index}"] = pl.Series(WORDS).gather(codes)
    for index in range(4):
        size, count = rng.normal(size=rows), rng.poisson(3**index, rows)
        logit += 0.3 * size - 0.2 * (count - 3**index) / 3 ** (index / 2)
        columns[f"count {index}"] = pl.Series(count)
        columns[f"amount {index}"] = pl.Series(np.exp(size + 3 + index).round(2))
    columns["amount 0"] = columns["amount 0"].scatter(range(0, rows, 50), None)
    outcomes = np.where(logit + rng.logistic(size=rows) > 0, "Yes", "No")
    return pl.DataFrame(columns).with_columns(left=outcomes), "left"


def table(rows: int) -> tuple[pl.DataFrame, str]:
    if len(sys.argv) < 3:
        return customers(rows)
    given = l2c.read_table(sys.argv[1]).frame
    return given.sample(rows, with_replacement=True, seed=0), sys.argv[2]


def seconds(arguments: list[str], folder: str) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def compare(title: str, frame: pl.DataFrame, whole: list[str], least: list[str]) -> None:
    with TemporaryDirectory() as folder:
        frame.write_csv(f"{folder}/data.csv")
        times = np.min([[seconds(run, folder) for run in (whole, least)] for _ in range(3)], axis=0)
    for clock, (longer, shorter) in zip(("wall", "CPU"), times.T, strict=True):
        print(f"{title}, {clock}: {longer:.2f} s ÷ {shorter:.2f} s = {longer / shorter:.2f}")


if __name__ == "__main__":
    frame, target = table(500_000)
    given = ["data.csv", "--target", target, "--force"]
    fit = ["-m", "logit2code", "fit", *given, "--out", "model.json"]
    compare("fit ÷ a script (goal 1.5)", frame, fit, ["-c", SCRIPT, target])
    rarer = str(frame[target].value_counts(sort=True)[target][-1])
    build = ["-m", "logit2code", "build", *given, "--scorecard", "--adverse", rarer, "--bins=auto"]
    both = [*build, "--out", "all"], [*build, "--out", "sql", "--to", "sql"]
    compare("build ÷ build --to sql (goal 2)", frame.head(10_000), *both)
