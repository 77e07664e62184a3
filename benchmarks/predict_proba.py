"""`predict_proba` against scikit-learn's, on a table of 22 inputs with categories.

python benchmarks/predict_proba.py [FILE TARGET]

Given a CSV file of your own, it draws its rows from that.
"""

import io

import numpy as np
import pandas as pd
import polars as pl
from command_overhead import table
from common import best_times
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import logit2code as l2c

LARGE, SMALL = 500_000, 100


def main() -> None:
    rows, target = table(LARGE)
    file = rows.drop(target).write_csv().encode()
    frame = pd.read_csv(io.BytesIO(file))
    numbers = list(frame.select_dtypes("number"))
    categories = [name for name in frame if name not in numbers]
    frames = {
        "pandas": frame,
        "pandas, object columns": pd.read_csv(
            io.BytesIO(file), dtype=dict.fromkeys(categories, "O")
        ),
        "Polars": pl.read_csv(file, infer_schema_length=None),
    }
    print(f"| Classes | Table | Ratio, {LARGE:,} rows | Ratio, {SMALL} rows |\n|---|---|--:|--:|")
    for classes, y in ((2, rows[target].to_numpy()), (10, np.arange(LARGE) % 10)):
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
            (OneHotEncoder(), categories),
        )
        peer = make_pipeline(columns, LogisticRegression(max_iter=500))
        model = l2c.from_sklearn(peer.fit(frame[:50_000], y[:50_000]))
        for kind, data in frames.items():
            few = data[:SMALL]
            assert np.abs(model.predict_proba(few) - peer.predict_proba(few)).max() < 1e-12
            ratios = []
            for part, repeats in ((data, 2), (few, 20)):
                runs = {each: lambda m=each, X=part: m.predict_proba(X) for each in (peer, model)}
                theirs, ours = best_times(runs, repeats).values()
                ratios.append(f"{theirs / ours:.1f}")
            print(f"| {classes} | {kind} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
