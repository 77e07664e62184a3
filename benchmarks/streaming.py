"""`logit2code fit` and `score` on a file larger than the memory that they may use.

    python benchmarks/streaming.py [--rows 20000000] [--cap-mb 1024] [--format csv parquet]

The cap is RLIMIT_AS (ulimit -v), which counts all that a process maps, touched or not.
Linux only. The table needs about 100 bytes a row of disk, and the working copy as much again.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BATCH = 250_000
WEIGHTS = [0.8, -0.6, 0.4, -0.2, 0.1, 0.0, 0.3, -0.5]


def write(path: Path, rows: int) -> None:
    import numpy as np
    import polars as pl

    from logit2code.tables import write_table

    def batches():
        for start in range(0, rows, BATCH):
            random = np.random.default_rng(start)
            size = min(BATCH, rows - start)
            values = random.normal(size=(size, len(WEIGHTS))).round(4)
            plan, region = random.integers(0, 4, size), random.integers(0, 50, size)
            logit = values @ WEIGHTS + 0.3 * plan - 0.01 * region - 1
            yield pl.DataFrame(values, [f"x{i}" for i in range(len(WEIGHTS))]).with_columns(
                plan=pl.Series(["basic", "plus", "gold", "staff"]).gather(plan),
                region=pl.Series([f"region {i}" for i in range(50)]).gather(region),
                y=(random.random(size) < 1 / (1 + np.exp(-logit))).astype(int),
            )

    write_table(batches(), path)


def capped(cap: int, *arguments: object) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "logit2code", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed under the cap")
    return (
        f"{arguments[0]}: {time.perf_counter() - start:.0f} s "
        f"({usage.ru_utime + usage.ru_stime:.0f} s of CPU), peak {usage.ru_maxrss / 1024:.0f} MB"
    )


def check(model_path: Path, scored: Path, rows: int) -> None:
    import polars as pl

    import logit2code as l2c

    found = {record.term: record.weight for record in l2c.load(model_path).coefficients()}
    error = max(abs(found[f"x{i}"] - weight) for i, weight in enumerate(WEIGHTS))
    scan = pl.scan_csv(scored) if scored.suffix == ".csv" else pl.scan_parquet(scored)
    count = scan.select(pl.col("probability").count()).collect(engine="streaming").item()
    print(f"  {count:,} rows scored; the weights are within {error:.4f} of the true ones")
    assert count == rows and error < 15 / rows**0.5


def apart(function, *arguments: object) -> None:
    """In a process of its own, or its memory would count in the peak of those that follow."""
    from multiprocessing import get_context

    process = get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"{function.__name__} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--cap-mb", type=int, default=1024)
    parser.add_argument("--format", nargs="+", default=["csv", "parquet"])
    options = parser.parse_args()
    cap = options.cap_mb * 2**20
    for ending in options.format:
        with tempfile.TemporaryDirectory() as folder:
            data, scored = Path(folder, f"data.{ending}"), Path(folder, f"scored.{ending}")
            model = Path(folder, "model.json")
            apart(write, data, options.rows)
            size = data.stat().st_size / 2**20
            print(f"{ending}: {options.rows:,} rows, {size:,.0f} MB, cap {options.cap_mb} MB")
            print(" ", capped(cap, "fit", data, "--target", "y", "--out", model), flush=True)
            print(" ", capped(cap, "score", model, data, "--out", scored), flush=True)
            apart(check, model, scored, options.rows)


if __name__ == "__main__":
    main()
