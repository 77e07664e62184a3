"""What the benchmarks of the targets share: data, the scikit-learn pipeline, and timing."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler


def numeric_table(rows: int, features: int, classes: int = 2, whole: bool = False) -> tuple:
    """Columns of differing scales and offsets; `whole` makes them 12-bit sensor counts."""
    rng = np.random.default_rng(features + classes)
    if whole:
        means, spreads = rng.uniform(1200, 2800, features), rng.uniform(50, 300, features)
    else:
        spreads = 10 ** rng.uniform(-1, 2, features)
        means = spreads * rng.uniform(0, 4, features)
    weights = rng.normal(0, 2 / features**0.5, (features, classes))
    standard = rng.normal(size=(rows, features))
    y = (standard @ weights + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    values = standard * spreads + means
    names = [f"x{index}" for index in range(features)]
    return pd.DataFrame(values.round() if whole else values, columns=names), y


def scaled_pipeline(X: pd.DataFrame, y: np.ndarray) -> Pipeline:
    steps = [("scale", StandardScaler()), ("model", LogisticRegression(max_iter=500))]
    return Pipeline(steps).fit(X[:20_000], y[:20_000])


def best_times(
    runs: dict[str, Callable[[], object]], repeats: int = 5, clock=time.process_time
) -> dict[str, float]:
    """Each one's best time. They take turns, so that a busy moment does not favour any."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(repeats):
        for name, run in runs.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best
