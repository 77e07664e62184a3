"""CPU time to export: against orbital at 300 features, and how it grows with the terms.

python benchmarks/export_time.py [orbital] [growth]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import logit2code as l2c

TARGETS: dict[str, Callable[[Any], Any]] = {
    "sql": partial(l2c.to_sql, dialect="duckdb"),  # SQLite takes at most 2,000 columns
    "workbook": l2c.to_workbook,
    "c": l2c.to_c,
    "python": l2c.to_python,
}


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs, so that neither side pays for its imports."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def against_orbital(features: int) -> None:
    import orbital
    import pandas
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rng = np.random.default_rng(features)
    X = pandas.DataFrame(rng.normal(5, 2, (2_000, features))).add_prefix("f")
    y = X.sum(axis=1) + rng.normal(0, 9, len(X)) > 5 * features
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y.astype(int))
    types = {name: orbital.types.DoubleColumnType() for name in X}

    def theirs(optimize: bool) -> str:
        parsed = orbital.parse_pipeline(pipeline, features=types)
        return orbital.export_sql("data", parsed, dialect="duckdb", optimize=optimize)

    default, unoptimized = (seconds(partial(theirs, on), 2) for on in (True, False))
    ours = seconds(lambda: l2c.to_sql(l2c.from_sklearn(pipeline), dialect="duckdb"), 5)
    print(
        f"{features} features, pipeline to SQL with the import's check: {ours:.3f} s; "
        f"orbital {default:.2f} s ({default / ours:.0f}x), "
        f"with optimize=False {unoptimized:.2f} s ({unoptimized / ours:.0f}x)"
    )


def equations(terms: int, count: int) -> list[Any]:
    weights = np.random.default_rng(terms).normal(0, terms**-0.5, (count, terms))
    return [l2c.from_coefficients({f"f{i}": w for i, w in enumerate(row)}) for row in weights]


def growth() -> None:
    print("target     1 x 10,000 terms   10 x 1,000 terms   ratio")
    for name, export in TARGETS.items():
        export(equations(10, 1)[0])

        def timed(terms: int, count: int, export: Callable[[Any], Any] = export) -> float:
            models = equations(terms, count)  # new ones, as a model caches what it has worked out
            return seconds(lambda: [export(model) for model in models], 1)

        large, small = (min(timed(*size) for _ in range(2)) for size in [(10_000, 1), (1_000, 10)])
        print(f"{name:10} {large:14.2f} s {small:16.2f} s {large / small:7.2f}")


if __name__ == "__main__":
    asked = sys.argv[1:] or ["orbital", "growth"]
    if "orbital" in asked:
        for count in (30, 300):
            against_orbital(count)
    if "growth" in asked:
        growth()
