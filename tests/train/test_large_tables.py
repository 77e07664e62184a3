"""The shortcuts that large tables take must not change the answer."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
import training_data as data
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits
from training_data import by_term, errors, notes, weights

import logit2code as l2c
from logit2code.train import fit_batches

ROWS = 60_000


def awkward(kind):
    X, y = data.numeric(ROWS, 24, intercept=-8 if kind == "rare events" else -0.5)
    random = np.random.default_rng(3)
    if kind.startswith("sorted"):
        order = np.argsort(y if kind == "sorted by class" else X[:, 0])
        X, y = X[order], y[order]
    elif kind == "heavy tails":
        X[:, :3] *= np.abs(random.standard_t(1.5, (ROWS, 3)))
    elif kind == "one wild row":
        X[7, 0] = 99999999
    elif kind == "rare flag":
        X[:, 0] = np.arange(ROWS) % 1500 == 1
    elif kind == "near copies":
        X[:, 1] = X[:, 0] + X[:, 1] / X[:, 1].std() * X[:, 0].std() * 1e-2
    elif kind.startswith("offset"):
        X += X.std(axis=0) * float(kind.split()[1])
    return X, y


KINDS = ["sorted by class", "sorted by value", "rare events", "heavy tails", "one wild row"]
KINDS += ["rare flag", "near copies", "offset 500", "offset 1e8"]


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_rows_reach_the_optimum(kind):
    X, y = awkward(kind)
    design, deviations = data.standardised(X), (X - X[0]).std(axis=0)
    optimum, model = data.newton(design, y), l2c.fit(X, y)
    assert_allclose(weights(model)[1:] * deviations, optimum[1:], rtol=0, atol=1e-8)
    expected = optimum[0] + design @ optimum[1:]
    assert_allclose(model.decision_function(X), expected, rtol=1e-8, atol=1e-7)


@pytest.mark.parametrize("kind", ["rare events", "offset 1e8"])
def test_maximum_likelihood_on_many_rows_has_exact_standard_errors(kind):
    X, y = awkward(kind)
    design, deviations = data.standardised(X), (X - X[0]).std(axis=0)
    optimum, model = data.newton(design, y, 0), l2c.fit(X, y, l2=0)
    assert_allclose(weights(model)[1:] * deviations, optimum[1:], rtol=0, atol=1e-8)
    design = np.c_[np.ones(ROWS), design]
    variances = 0.25 / np.cosh(design @ optimum / 2) ** 2
    expected = np.sqrt(np.linalg.inv(design.T @ (design * variances[:, None])).diagonal())
    assert_allclose(errors(model)[1:] * deviations, expected[1:], rtol=1e-7)


def test_lasso_on_many_correlated_columns_meets_its_optimality_conditions():
    X, y = data.numeric(20_000, 60)
    X = data.standardised(X + X[:, :1] / X[:, 0].std() * X.std(axis=0))
    model = l2c.fit(X, y, l1=60, l2=0)
    found = np.array([by_term(model).get(f"x{i}", 0) for i in range(60)])
    pull = X.T @ (y - model.predict_proba(X)[:, 1])
    assert_allclose(pull[found != 0], 60 * np.sign(found[found != 0]), atol=1e-4)
    assert np.abs(pull[found == 0]).max() <= 60


def with_levels(rows, counts, classes=2):
    random = np.random.default_rng(0)
    table, logits = {"x": random.normal(size=rows)}, random.gumbel(size=(rows, classes))
    logits[:, 0] += table["x"]
    for count in counts:
        shares = 1 / np.arange(1, count + 1) ** 1.5
        codes = table[f"c{count}"] = random.choice(count, rows, p=shares / shares.sum())
        logits += random.normal(size=(count, classes))[codes]
    return table, logits.argmax(axis=1)


@pytest.mark.parametrize(
    ("counts", "classes", "l2"),
    [((5, 60), 2, 1), ((5, 40, 2000), 2, 1), ((5, 2000), 2, 1e-3), ((4, 500), 3, 1), ((6,), 5, 1)],
)
def test_rare_and_nested_levels_reach_the_optimum(counts, classes, l2):
    table, y = with_levels(20_000, counts, classes)
    table["region"] = table[f"c{counts[-1]}"] // 3
    model = l2c.fit(table, y, l2=l2, categorical=list(table)[1:])
    found = {(each.outcome, each.term): each.weight for each in model.coefficients()}
    for label in model.classes[-len(model.logits) :]:
        p = model.predict_proba(table)[:, label]
        for name in list(table)[1:]:
            levels = np.unique(table[name])
            own = np.array([found[label, f"{name}={level}"] for level in levels])
            pull = np.bincount(table[name], (y == label) - p)[levels] - l2 * own
            curvature = np.bincount(table[name], p * (1 - p))[levels] + l2
            assert np.abs(pull / curvature).max() < 1e-8
            assert abs(own.mean()) < 1e-8


def test_more_columns_than_rows_reach_the_optimum():
    X, y = data.numeric(200, 700)
    found = weights(l2c.fit(X, y))[1:] * X.std(axis=0)
    assert_allclose(found, data.newton(data.standardised(X), y)[1:], rtol=0, atol=1e-8)


def test_threads_do_not_change_a_byte_and_are_given_back():
    X, y = data.numeric(120_000, 24)
    files = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            files.add(l2c.fit(X, y).to_json())
            assert threadpool_info() == before
    assert len(files) == 1


def test_memory_stays_under_half_the_input():
    X, y = data.numeric(500_000, 20)
    frame = pl.DataFrame(X).with_columns(code=np.arange(len(y)) % 1000)
    chunked = pl.concat([frame[:1000], frame[1000:]], rechunk=False)
    for table, options in ((X, {}), (chunked, {"categorical": ["code"]})):
        tracemalloc.start()
        with threadpool_limits(1):
            l2c.fit(table, y, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 2


def test_masked_and_chunked_columns_are_read_in_place(monkeypatch):
    X, y = data.loans(gaps=True)
    frame = pl.DataFrame({name: column.tolist() for name, column in X.items()}).fill_nan(None)
    chunked = pl.concat([frame[:100], frame[100:]], rechunk=False)
    expected = l2c.cross_validate(frame, y).probabilities
    monkeypatch.setattr("logit2code.train.data.rows._MOST_CONVERTED_ROWS", 0)
    for table in (chunked, frame.to_pandas().convert_dtypes()):
        assert_allclose(l2c.cross_validate(table, y).probabilities, expected, atol=1e-12)


@pytest.fixture(scope="module")
def stream():
    X, y = data.loans(24_000, gaps=True)
    X["plan"][-40:] = "late"
    columns = {name: column.tolist() for name, column in X.items()}
    frame = pl.DataFrame(columns | {"n": np.arange(len(y)) % 3, "y": y})
    # Early batches then lack a class, and hold nothing but gaps in one column.
    return frame.with_columns(pl.col("age").fill_nan(None) + 1e9).sort("y", "age")


@pytest.mark.parametrize(
    "options",
    [
        {"l2": 0},
        {"firth": True, "weights": "n", "terms": ["log(income)"]},
        {"missing": "drop", "scale": "minmax", "l1": 5, "bins": {"income": [1e4, 3e4]}},
    ],
)
@pytest.mark.parametrize("kept_bytes", [50_000, 10**9])
def test_batches_give_the_model_of_the_whole_table(stream, options, kept_bytes, monkeypatch):
    monkeypatch.setattr("logit2code.train.data.batches.MOST_KEPT_BYTES", kept_bytes)
    monkeypatch.setattr("logit2code.train.data.batches.SAMPLE_ROWS", 2_000)
    model = fit_batches(lambda: stream.iter_slices(1_111), "y", **options)
    expected = l2c.fit(stream, "y", **options)
    assert "come from a sample" in notes(model)
    assert_allclose(model.decision_function(stream), expected.decision_function(stream), atol=1e-8)
    assert model.statistics == pytest.approx(expected.statistics, rel=1e-9)
    assert [(s.low, s.high, s.levels) for s in model.inputs] == [
        (s.low, s.high, s.levels) for s in expected.inputs
    ]


def test_automatic_choices_on_a_stream_do_not_depend_on_its_batches(stream, monkeypatch):
    options = {"bins": "auto", "l2": "auto"}
    whole = l2c.fit(stream, "y", **options)
    assert (
        fit_batches(lambda: stream.iter_slices(5_000), "y", **options).to_json() == whole.to_json()
    )
    monkeypatch.setattr("logit2code.train.data.batches.SAMPLE_ROWS", 3_000)
    first, second = (
        fit_batches(lambda size=size: stream.iter_slices(size), "y", **options)
        for size in (2_000, 7_000)
    )
    assert_allclose(weights(first), weights(second), atol=1e-8)
    assert first.predict_proba(stream)[:, 1].sum() == pytest.approx(stream["y"].sum(), rel=1e-8)


def test_a_polars_categorical_trains_as_its_text_does():
    random = np.random.default_rng(0)
    text = pl.DataFrame({name: random.choice([name, "q", None], 300).tolist() for name in "zb"})
    y = random.integers(2, size=300)
    assert l2c.fit(text.cast(pl.Categorical), y).to_json() == l2c.fit(text, y).to_json()


def test_batches_may_reuse_one_buffer(monkeypatch):
    monkeypatch.setattr("logit2code.train.data.batches.SAMPLE_ROWS", 500)
    X, y = data.numeric(4_000, 1)
    buffer = np.empty(1_000)

    def batches():
        for start in range(0, len(y), len(buffer)):
            buffer[:] = X[start : start + len(buffer), 0]
            yield pl.DataFrame({"x0": buffer, "y": y[start : start + len(buffer)]})

    assert_allclose(weights(fit_batches(batches, "y")), weights(l2c.fit(X, y)), atol=1e-8)


def test_batches_that_change_are_refused(stream, monkeypatch):
    monkeypatch.setattr("logit2code.train.data.batches.MOST_KEPT_BYTES", 0)
    monkeypatch.setattr("logit2code.train.data.batches.SAMPLE_ROWS", 2_000)
    spent = stream.iter_slices(5_000)
    retyped = [stream, stream.with_columns(pl.col("n").cast(pl.String))]
    for batches, cause in (
        (lambda: spent, "afresh"),
        (lambda: retyped, "differ"),
        (list, "no rows"),
    ):
        with pytest.raises(l2c.DataError, match=cause):
            fit_batches(batches, "y")
