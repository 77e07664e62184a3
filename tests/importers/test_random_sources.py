"""Random pipelines, functions and formulas, against their originals on rows that are new to both.

The import's own check has not seen these rows, so they also test that check.
"""

import random
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from importing import loans
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import need_program

import logit2code as l2c

pytestmark = pytest.mark.filterwarnings("ignore")

X, TWO, THREE = loans()
X = X.assign(income=X.income / 1000).drop(columns=["score", "member"])
NUMBERS = ["age", "income", "debt", "tenure", "rank"]


def new_rows():
    """Values in new combinations, with some on the edges that the generated code uses."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(
        {name: X[name].sample(600, replace=True, random_state=rng).array for name in X}
    )
    for name in ("income", "debt"):
        rows.loc[rng.random(600) < 0.2, name] = rng.choice([0.0, 1.0, 2.0, 3.0, 0.5])
    return rows


NEW = new_rows()


def assert_agrees(model, expected, source):
    found = model.predict_proba(NEW)
    scored = np.isfinite(found[:, 0])
    np.testing.assert_allclose(found[scored], expected[scored], rtol=0, atol=1e-7, err_msg=source)
    assert np.isnan(expected[~scored]).all(), source


def random_pipeline(rng):
    curves = [
        steps.StandardScaler,
        steps.RobustScaler,
        steps.PowerTransformer,
        lambda: steps.MinMaxScaler(clip=True),
        lambda: steps.PolynomialFeatures(2, include_bias=False),
        lambda: steps.SplineTransformer(3, rng.randint(1, 3), extrapolation="linear"),
        lambda: steps.KBinsDiscretizer(
            3, encode=rng.choice(["ordinal", "onehot-dense"]), strategy="uniform"
        ),
        lambda: steps.Binarizer(threshold=rng.choice([0, 0.5, 2])),
        lambda: steps.QuantileTransformer(n_quantiles=7),
        lambda: PCA(1),
    ]
    encoders = [
        lambda: steps.OneHotEncoder(drop=rng.choice([None, "first"]), sparse_output=False),
        lambda: steps.OneHotEncoder(min_frequency=20, sparse_output=False),
        steps.OrdinalEncoder,
    ]
    branches = []
    for _ in range(rng.randint(1, 3)):
        imputer = SimpleImputer(
            strategy=rng.choice(["mean", "median"]), add_indicator=rng.random() < 0.5
        )
        chain = [make() for make in rng.sample(curves, rng.randint(0, 2))]
        branches.append((make_pipeline(imputer, *chain), rng.sample(NUMBERS, rng.randint(1, 2))))
    imputer = SimpleImputer(strategy=rng.choice(["constant", "most_frequent"]))
    branches.append(
        (make_pipeline(imputer, rng.choice(encoders)()), rng.sample(["plan", "city"], 1))
    )
    return make_pipeline(
        make_column_transformer(*branches), steps.StandardScaler(), LogisticRegression()
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_random_pipelines(seed):
    rng = random.Random(seed)
    pipeline = random_pipeline(rng).fit(X, rng.choice([TWO, THREE]))
    model = l2c.from_sklearn(pipeline, rng.choice([X, None]))
    assert_agrees(model, pipeline.predict_proba(NEW), str(pipeline))


# In each form, N stands for a number, C for a condition and K for a constant.
PANDAS = {
    "N": [
        *["(N + N)", "(N - K)", "(K - N)", "(N * N)", "(N / (N.abs() + 1))", "(N ** 2)", "(-N)"],
        *["np.log1p(N.abs())", "np.sqrt(N.abs())", "np.tanh(N)", "np.sign(N)", "np.maximum(N, N)"],
        *["N.clip(0, 3)", "N.fillna(K)", "N.fillna(N)", "N.where(C, N)", "N.mask(C, K)"],
        *[
            "N.where(C)",
            "N.replace(2, K)",
            "C.astype(float)",
            "N.apply(lambda v: v if v > K else 0)",
        ],
        *["pd.concat([N, N], axis=1).max(axis=1)", "pd.concat([N, N], axis=1).mean(axis=1)"],
        "pd.cut(N, [-np.inf, 0, 2, 30], labels=False)",
    ],
    "C": [
        "(N > K)",
        "(N <= K)",
        "(N == K)",
        "(N != K)",
        "(N < N)",
        "(C & C)",
        "(C | C)",
        "(~C)",
        "N.isna()",
        "N.between(1, 3)",
    ],
    "plain N": [*(f"t['{name}']" for name in NUMBERS), "t.plan.map({'gold': 2.0, 'basic': 0.5})"],
    "plain C": [
        "(t.plan == 'gold')",
        "t.city.isin(['Oslo', 'Rome'])",
        "t.city.isna()",
        "(t.debt >= K)",
    ],
}
R = {
    "N": [
        *["(N + N)", "(N - K)", "(N * N)", "(N / (abs(N) + 1))", "(N^2)", "(-N)", "sqrt(abs(N))"],
        *["log(abs(N) + 1, 2)", "pmax(N, N)", "pmin(N, K)", "ifelse(C, N, N)", "as.numeric(C)"],
    ],
    "C": ["(N > K)", "(N <= K)", "(N == K)", "(N < N)", "(C & C)", "(C | C)", "(!C)", "is.na(N)"],
    "plain N": NUMBERS,
    "plain C": [
        "(plan == 'gold')",
        "(city %in% c('Oslo', 'Rome'))",
        "(city != 'Oslo')",
        "(debt >= K)",
    ],
}


def expression(forms, rng, kind="N", depth=3):
    if kind == "K":
        return rng.choice(["0", "0.5", "1", "2", "3"])
    form = rng.choice(forms[kind if depth and rng.random() < 0.85 else f"plain {kind}"])
    return re.sub(r"\b[NCK]\b", lambda found: expression(forms, rng, found[0], depth - 1), form)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_functions(seed):
    rng = random.Random(seed)
    source = f"lambda t: t[['age']].assign(made={expression(PANDAS, rng)}.fillna(-1))"
    function = steps.FunctionTransformer(eval(source, {"np": np, "pd": pd}))
    pipeline = make_pipeline(function, steps.StandardScaler(), LogisticRegression()).fit(X, TWO)
    assert_agrees(l2c.from_sklearn(pipeline, X), pipeline.predict_proba(NEW), source)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_formulas_of_r(seed, tmp_path):
    rng = random.Random(seed)
    formula = "y ~ age + " + " + ".join(f"I({expression(R, rng)})" for _ in range(3))
    X.assign(y=TWO).to_csv(tmp_path / "old.csv", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    script = f"""
        fit <- glm({formula}, binomial, read.csv("old.csv", na.strings = ""))
        saveRDS(fit, "fit.rds")
        found <- predict(fit, read.csv("new.csv", na.strings = ""), type = "response")
        writeLines(sub("NA", "nan", sprintf("%.17g", found)), "found.txt")
    """
    (tmp_path / "fit.R").write_text(script)
    subprocess.run(
        [need_program("Rscript"), "fit.R"], cwd=tmp_path, check=True, capture_output=True
    )
    expected = np.loadtxt(tmp_path / "found.txt")
    assert_agrees(l2c.from_r(tmp_path / "fit.rds"), np.c_[1 - expected, expected], formula)


def traced(function, table):
    pipeline = make_pipeline(steps.FunctionTransformer(function), LogisticRegression())
    return pipeline.fit(table, TWO), l2c.from_sklearn(pipeline, table)


def test_the_largest_of_many_columns_stays_within_the_limit_of_nesting():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(TWO), 40))).add_prefix("x")
    pipeline, model = traced(lambda t: t.to_numpy().max(axis=1).reshape(-1, 1), table)
    np.testing.assert_allclose(model.predict_proba(table), pipeline.predict_proba(table))


def test_a_function_that_nests_too_deep_is_refused_by_the_limit():
    def deep(table):
        for _ in range(1_500):
            table = abs(table * 0.9 - 0.1)
        return table

    with pytest.raises(l2c.UnsupportedError, match="limit of 24"):
        traced(deep, X[["debt"]])
