"""SQL scoring against orbital: CPU time for the label and the probabilities, on one thread.

python benchmarks/sql.py [duckdb] [sqlite] [postgres]
"""

import re
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import orbital
import pandas as pd
import sqlglot
from common import best_times, numeric_table, scaled_pipeline
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import logit2code as l2c
from logit2code.verification.engines.databases import Database, local_database

ROWS = {"duckdb": 1_000_000, "sqlite": 100_000, "postgres": 100_000}
LOADED_ROWS = 20_000


def mixed_model() -> tuple[pd.DataFrame, Pipeline]:
    X, y = numeric_table(LOADED_ROWS, 7)
    rng = np.random.default_rng(0)
    X = X.mask(rng.random(X.shape) < 0.05)
    numbers, categories = list(X), [f"c{index}" for index in range(13)]
    for index, name in enumerate(categories):
        shares = 1 / np.arange(1, 3 + index % 9)
        X[name] = rng.choice(
            [f"level_{k}" for k in range(len(shares))], len(X), p=shares / shares.sum()
        )
    filled = Pipeline([("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())])
    parts = [("numbers", filled, numbers), ("categories", OneHotEncoder(), categories)]
    steps = [("prepare", ColumnTransformer(parts)), ("model", LogisticRegression(max_iter=500))]
    return X, Pipeline(steps).fit(X, y)


def models() -> dict[str, tuple[pd.DataFrame, Pipeline]]:
    found = {}
    for name, shape in {"30 numeric": (30, 2), "10 classes, 20 numeric": (20, 10)}.items():
        X, y = numeric_table(LOADED_ROWS, *shape)
        found[name] = X, scaled_pipeline(X, y)
    return found | {"7 imputed, 13 categorical": mixed_model()}


def orbital_sql(X: pd.DataFrame, pipeline: Pipeline, dialect: str) -> str:
    kinds = {
        name: orbital.types.DoubleColumnType()
        if X[name].dtype.kind == "f"
        else orbital.types.StringColumnType()
        for name in X
    }
    return orbital.export_sql(
        "data", orbital.parse_pipeline(pipeline, features=kinds), dialect=dialect
    )


def materialised(sql: str, dialect: str) -> str:
    tree = sqlglot.parse_one(sql, read=dialect)
    names = [cte.alias for cte in tree.find_all(sqlglot.exp.CTE)]
    for name in names:
        sql = re.sub(rf'("?{name}"?) AS \(', r"\1 AS MATERIALIZED (", sql, count=1)
    return sql


def consumed(database: Database, sql: str) -> str:
    """Every output is computed once a row, and nothing is sent to Python."""
    names, _ = database.query(f"SELECT * FROM ({sql}\n) AS q LIMIT 0")
    return (
        f"SELECT {', '.join(f'SUM({database.quote(name)})' for name in names)} FROM ({sql}\n) AS q"
    )


def fill(database: Database, X: pd.DataFrame, rows: int) -> None:
    dialect, sample = database.dialect, X[:rows].astype(object)
    columns = {
        name: (
            dialect.double if X[name].dtype.kind == "f" else dialect.text,
            sample[name].where(sample[name].notna(), None).tolist(),
        )
        for name in X
    }
    database.load("seed", columns)
    database.query("DROP TABLE IF EXISTS data")
    copies = " UNION ALL ".join(["SELECT * FROM seed"] * max(rows // len(X), 1))
    database.query(f"CREATE TABLE data AS {copies}")
    if dialect.name == "postgres":
        database.query("VACUUM ANALYZE data")


def cpu_clock(database: Database):
    if database.dialect.name != "postgres":
        return time.process_time
    [(pid,)] = database.query("SELECT pg_backend_pid()")[1]
    return lambda: int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def per_row(
    database: Database, X: pd.DataFrame, queries: dict[str, str], rows: int
) -> dict[str, float]:
    fill(database, X, rows)
    runs = {name: partial(database.query, consumed(database, sql)) for name, sql in queries.items()}
    return {name: spent / rows for name, spent in best_times(runs, 3, cpu_clock(database)).items()}


def main() -> None:
    warnings.simplefilter("ignore")
    print(
        "| Engine | Model | Ours, ns a row | orbital ÷ ours | materialised ÷ ours | Ours ÷ floor |"
    )
    print("|---|---|---|---|---|---|")
    found = models()
    for dialect in sys.argv[1:] or ROWS:
        database = local_database(dialect)
        settings = {
            "duckdb": ["threads = 1"],
            # Its JIT takes minutes over orbital's queries, and spilling would slow them too.
            "postgres": ["max_parallel_workers_per_gather = 0", "jit = off", "work_mem = '1GB'"],
        }
        for setting in settings.get(dialect, ()):
            database.query(f"SET {setting}")
        if dialect == "sqlite":
            database.query("PRAGMA temp_store = MEMORY")
        for name, (X, pipeline) in found.items():
            ours = l2c.to_sql(l2c.from_sklearn(pipeline, X), dialect)
            assert l2c.verify(ours, X[:2000]).ok
            theirs = orbital_sql(X, pipeline, dialect)
            terms = (f'"{c}"' if X[c].dtype.kind == "f" else f'LENGTH("{c}")' for c in X)
            queries = {"ours": ours.text, "floor": f"SELECT {' + '.join(terms)} AS total FROM data"}
            queries |= (
                {"orbital": theirs}
                if dialect == "duckdb"
                else {"materialised": materialised(theirs, dialect)}
            )
            times = per_row(database, X, queries, ROWS[dialect])
            if dialect != "duckdb":  # as it comes it is so slow that fewer rows must do
                times |= per_row(
                    database, X, {"orbital": theirs}, 2_000 if "10" in name else 20_000
                )
            ratios = [
                f"{times[k] / times['ours']:.1f}" if k in times else ""
                for k in ("orbital", "materialised")
            ]
            cells = [
                database.name,
                name,
                f"{times['ours'] * 1e9:.0f}",
                *ratios,
                f"{times['ours'] / times['floor']:.1f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
