"""The README's comparison with orbital, m2cgen, sklearn2pmml and skl2onnx. It times nothing.

pip install "scikit-learn==1.9.0" "scipy<1.17"  # sklearn2pmml 0.133 cannot read later ones
python benchmarks/features.py

Each tool exports the same fitted models, and its export is run: ours and orbital's in DuckDB,
m2cgen's as Python, sklearn2pmml's in JPMML (which needs Java) and skl2onnx's in onnxruntime.
A model counts as "Yes" if every probability is within 1e-5 of the original's, which allows for
ONNX's 32-bit floats. The cause of each "No" goes to standard error.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import jpmml_evaluator
import m2cgen
import numpy as np
import onnxruntime
import orbital
import pandas as pd
import skl2onnx
import statsmodels.api as sm
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)
from sklearn2pmml import sklearn2pmml
from sklearn2pmml.pipeline import PMMLPipeline
from sklearn2pmml.statsmodels import StatsModelsClassifier

import logit2code as l2c
from logit2code.targets.registry import TARGETS

np.seterr(all="ignore")  # Importing m2cgen makes these errors.
warnings.simplefilter("ignore")

TOLERANCE = 1e-5
Scorer = Callable[[pd.DataFrame], np.ndarray]  # gives the positive class's probability


def in_duckdb(query: str, column: str) -> Scorer:
    def score(rows: pd.DataFrame) -> np.ndarray:
        found = duckdb.connect().register("data", rows).sql(query).df()
        return found[column].to_numpy(float, na_value=np.nan)

    return score


def with_logit2code(model, X: pd.DataFrame) -> Scorer:
    is_sklearn = hasattr(model, "predict_proba")
    imported = l2c.from_sklearn(model, X) if is_sklearn else l2c.from_statsmodels(model)
    return in_duckdb(l2c.to_sql(imported, dialect="duckdb").text, "probability")


def with_orbital(model, X: pd.DataFrame) -> Scorer:
    types = orbital.types
    features = {
        name: types.DoubleColumnType() if X[name].dtype.kind == "f" else types.StringColumnType()
        for name in X
    }
    pipeline = model if isinstance(model, Pipeline) else make_pipeline(model)
    parsed = orbital.parse_pipeline(pipeline, features=features)
    return in_duckdb(orbital.export_sql("data", parsed, dialect="duckdb"), "output_probability.1")


def with_m2cgen(model, X: pd.DataFrame) -> Scorer:
    if not hasattr(model, "predict_proba"):  # it cannot index a fit on a data frame of pandas 3
        model = sm.GLM(model.model.endog, model.model.exog, family=model.family).fit()
    module: dict = {}
    exec(m2cgen.export_to_python(model), module)

    def score(rows: pd.DataFrame) -> np.ndarray:
        found = np.array([module["score"](row) for row in rows.to_numpy().tolist()])
        if found.ndim == 2:
            return found[:, 1]
        # For a LogisticRegression it gives the logit, and the caller applies the link.
        return 1 / (1 + np.exp(-found)) if isinstance(model, LogisticRegression) else found

    return score


def with_sklearn2pmml(model, X: pd.DataFrame) -> Scorer:
    if not hasattr(model, "predict_proba"):  # it takes statsmodels through a wrapper of its own
        wrapper = StatsModelsClassifier(sm.GLM, family=model.family)
        model = PMMLPipeline([("model", wrapper)]).fit(X, OUTCOMES.rename("bad"))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model.pmml"))
        sklearn2pmml(model, path)
        evaluator = jpmml_evaluator.make_evaluator(path)

    def score(rows: pd.DataFrame) -> np.ndarray:
        cases = rows.astype(object).where(rows.notna(), None).to_dict("records")
        found = [evaluator.evaluate(case) for case in cases]
        names = ("probability(1)", "probability(1.0)")
        return np.array([next((row[n] for n in names if n in row), None) for row in found], float)

    return score


def with_skl2onnx(model, X: pd.DataFrame) -> Scorer:
    def tensors(rows: pd.DataFrame) -> dict[str, np.ndarray]:
        if all(kind.kind == "f" for kind in X.dtypes):
            return {"X": rows.to_numpy(np.float32)}
        kinds = {name: np.float32 if X[name].dtype.kind == "f" else object for name in X}
        return {name: rows[[name]].to_numpy(kind) for name, kind in kinds.items()}

    types = [
        (name, (StringTensorType if v.dtype == object else FloatTensorType)([None, v.shape[1]]))
        for name, v in tensors(X).items()
    ]
    graph = skl2onnx.to_onnx(model, initial_types=types)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda rows: np.array([row[1] for row in session.run(None, tensors(rows))[1]])


TOOLS = {
    "logit2code": with_logit2code,
    "orbital": with_orbital,
    "m2cgen": with_m2cgen,
    "sklearn2pmml": with_sklearn2pmml,
    "skl2onnx": with_skl2onnx,
}

random = np.random.default_rng(0)
NUMBERS = pd.DataFrame({"age": random.uniform(18, 80, 300), "debt": random.lognormal(0, 1, 300)})
MIXED = NUMBERS.assign(plan=random.choice(["basic", "gold", "plus"], 300).astype(object))
OUTCOMES = (random.logistic(size=300) < (50 - NUMBERS["age"]) / 20).astype(int)


def debt_per_year(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(debt=table["debt"] / table["age"])


def fitted(X: pd.DataFrame, *steps):
    model = make_pipeline(*steps, LogisticRegression()) if steps else LogisticRegression()
    return model.fit(X, OUTCOMES), X


def encoded(*numeric_steps):
    numbers = make_pipeline(*numeric_steps), ["age", "debt"]
    return make_column_transformer(numbers, (OneHotEncoder(), ["plan"]))


def models() -> Iterator[tuple[str, tuple]]:
    yield "A bare `LogisticRegression`", fitted(NUMBERS)
    incomplete = MIXED.assign(age=MIXED["age"].mask(MIXED.index % 10 == 0))
    yield (
        "Imputation, scaling and one-hot encoding",
        fitted(incomplete, encoded(SimpleImputer(), StandardScaler())),
    )
    bins = KBinsDiscretizer(strategy="uniform", encode="onehot-dense")
    yield "`KBinsDiscretizer`", fitted(NUMBERS, bins)
    # sklearn2pmml takes a spline only of one column, and only with this kind of extrapolation.
    yield "`SplineTransformer`", fitted(NUMBERS[["age"]], SplineTransformer(extrapolation="error"))
    yield "A step that calls your own function", fitted(NUMBERS, FunctionTransformer(debt_per_year))
    glm = sm.GLM(OUTCOMES, sm.add_constant(NUMBERS), family=sm.families.Binomial()).fit()
    yield "A binomial GLM of statsmodels", (glm, NUMBERS)
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(NUMBERS, OUTCOMES)
    yield "A random forest", (forest, NUMBERS)


def explain(tool: str, cause: object) -> None:
    print(f"  {tool}: {' '.join(str(cause).split())[:200]}", file=sys.stderr)


def reproduces(model, X: pd.DataFrame, tool: str) -> str:
    is_sklearn = hasattr(model, "predict_proba")
    wanted = model.predict_proba(X)[:, 1] if is_sklearn else model.predict(sm.add_constant(X))
    try:
        error = np.abs(TOOLS[tool](model, X)(X) - np.asarray(wanted)).max()
    except Exception as refusal:
        explain(tool, repr(refusal))
        return "No"
    if not error <= TOLERANCE:
        explain(tool, f"off by {error:.2g}")
    return "Yes" if error <= TOLERANCE else "Differs"


def on_bad_row(model, X: pd.DataFrame, change: dict, tool: str) -> str:
    """What the export does with a row that the original refuses to score."""
    try:
        score = TOOLS[tool](model, X)
        score(X.head(1))
    except Exception as refusal:
        explain(tool, repr(refusal))
        return "-"
    try:
        [found] = score(X.head(1).assign(**change))
    except Exception as error:
        explain(tool, repr(error))
        return "An error"
    explain(tool, f"gives {found}")
    return "No score" if np.isnan(found) else "A score"


def print_row(title: str, cell: Callable[[str], str]) -> None:
    print("|", " | ".join([title, *map(cell, TOOLS)]), "|", flush=True)


if __name__ == "__main__":
    # A tool that fails on the simplest model is installed wrongly, and its column would be unfair.
    for export in TOOLS.values():
        export(*fitted(NUMBERS))(NUMBERS)
    print_row("", str)
    print("|---" * (len(TOOLS) + 1) + "|")
    for title, case in models():
        print_row(title, partial(reproduces, *case))
    categories = fitted(MIXED, encoded(StandardScaler()))
    print_row("Result for an unknown category", partial(on_bad_row, *categories, {"plan": "Gold"}))
    print_row("Result for a missing number", partial(on_bad_row, *fitted(NUMBERS), {"age": np.nan}))
    print("\nlogit2code writes:", ", ".join(TARGETS))
    languages = [n.removeprefix("export_to_") for n in dir(m2cgen) if n.startswith("export_to_")]
    print(f"m2cgen writes {len(languages)} languages:", ", ".join(languages))
