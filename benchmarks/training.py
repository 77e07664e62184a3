"""`fit` beside scikit-learn and glum: python benchmarks/training.py [--threads N] [CASE ...]

Every time includes preprocessing. Each peer solver gets the loosest tolerance at which all its
scaled weights are within 1e-6 of the optimum, and `fit` runs at its defaults. The optimum comes
from a peer run to its limit. One thread is timed by the CPU's clock, and more by the wall's.

The peers count no totals for a later audit, and `fit` counts them only when they are first read,
as by `save`. So the ratio leaves them out, and their time is printed beside it.
"""

import argparse
import time
import tracemalloc
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import logit2code as l2c

ACCURACY = 1e-6
TOLERANCES = [10.0**-power for power in range(2, 14)]
HOPELESS = 2  # a solver this many times slower than the best peer so far is not tightened further


@dataclass
class Case:
    X: object
    y: np.ndarray
    l1: float = 0.0

    @property
    def categories(self):
        return list(self.X.select_dtypes("category")) if isinstance(self.X, pd.DataFrame) else []

    @property
    def numbers(self):
        return self.X.drop(columns=self.categories) if self.categories else self.X


def numeric(rows, columns, correlation=0.0, classes=2, l1=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) * np.sqrt(1 - correlation)
    X += random.normal(size=(rows, 1)) * np.sqrt(correlation)
    weights = random.normal(size=(columns, classes)) * 1.5 / np.sqrt(columns)
    if l1:
        weights[columns // 4 :] = 0
    y = (X @ weights + random.gumbel(size=(rows, classes))).argmax(axis=1)
    X += random.normal(size=columns)
    X *= 10 ** random.uniform(-2, 3, columns)
    return Case(X, y, l1)


def offset(rows, columns):
    """Columns far from zero, as real measurements are."""
    case = numeric(rows, columns, correlation=0.5, seed=1)
    return Case(case.X + 50 * case.X.std(axis=0), case.y)


def mixed(rows):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 10))
    logit = numbers @ random.normal(size=10) * 0.3 - 1
    X = pd.DataFrame(numbers * 10 + 5).add_prefix("n")
    for index, count in enumerate([3, 5, 10, 20, 50, 100, 200, 500, 1000, 1000]):
        shares = 1 / np.arange(1, count + 1)
        codes = random.choice(count, rows, p=shares / shares.sum())
        X[f"c{index}"] = pd.Categorical.from_codes(codes, [f"v{k:04}" for k in range(count)])
        logit += random.normal(size=count)[codes] * 0.3
    return Case(X, (random.logistic(size=rows) < logit).astype(int))


CASES = {
    "1Mx30": partial(numeric, 1_000_000, 30),
    "1Mx30-correlated": partial(numeric, 1_000_000, 30, correlation=0.8),
    "1Mx30-offset": partial(offset, 1_000_000, 30),
    "100kx200": partial(numeric, 100_000, 200),
    "5kx20": partial(numeric, 5_000, 20),
    "500k-categories": partial(mixed, 500_000),
    "200kx20-10-classes": partial(numeric, 200_000, 20, classes=10),
    "100kx200-l1": partial(numeric, 100_000, 200, l1=100.0),
}


def ours(case):
    return l2c.fit(case.X, case.y, **({"l1": case.l1, "l2": 0} if case.l1 else {}))


def scaled_weights(case, model):
    """Classes x (the intercept, then the weights in the peers' order)."""
    numbers = pd.DataFrame(case.numbers)
    terms = list(numbers) if case.categories else [f"x{i}" for i in numbers]
    terms += [
        f"{name}={level}" for name in case.categories for level in case.X[name].cat.categories
    ]
    found = pd.DataFrame(model.coefficients()).pivot(
        index="outcome", columns="term", values="weight"
    )
    weights = found.reindex(columns=["(intercept)", *terms], fill_value=0.0).to_numpy(copy=True)
    dense = slice(1, 1 + numbers.shape[1])
    weights[:, 0] += weights[:, dense] @ numbers.mean().to_numpy()
    weights[:, dense] *= numbers.std(ddof=0).to_numpy()
    return weights


def scikit_learn(solver, case, tolerance):
    prepare = StandardScaler()
    if case.categories:
        prepare = make_column_transformer(
            (prepare, list(case.numbers)), (OneHotEncoder(), case.categories), sparse_threshold=1
        )
    fitted = LogisticRegression(
        C=1 / (case.l1 or 1),
        l1_ratio=float(bool(case.l1)),
        solver=solver,
        tol=tolerance,
        max_iter=5_000,
        intercept_scaling=1e4,  # liblinear penalises the intercept otherwise
        random_state=0,
    ).fit(prepare.fit_transform(case.X), case.y)
    intercepts = fitted.intercept_ - fitted.intercept_.mean() * (len(fitted.intercept_) > 1)
    return np.column_stack([intercepts, fitted.coef_])


def glum(solver, case, tolerance):
    X = case.X
    if case.categories:
        numbers = case.numbers
        X = pd.concat(
            [(numbers - numbers.mean()) / numbers.std(ddof=0), X[case.categories]], axis=1
        )
    fitted = GeneralizedLinearRegressor(
        family="binomial",
        alpha=(case.l1 or 1) / len(case.y),
        l1_ratio=float(bool(case.l1)),
        scale_predictors=not case.categories,
        solver=solver,
        gradient_tol=tolerance,
        max_iter=5_000 if solver == "lbfgs" else 100,
    ).fit(X, case.y)
    if case.categories:
        return np.r_[fitted.intercept_, fitted.coef_][None]
    means, deviations = fitted.col_means_, fitted.col_stds_
    return np.r_[fitted.intercept_ + fitted.coef_ @ means, fitted.coef_ * deviations][None]


def peers(case):
    """The first also gives the optimum."""
    if case.l1:
        chosen = [(glum, "irls-cd"), (scikit_learn, "liblinear"), (scikit_learn, "saga")]
    else:
        chosen = [(scikit_learn, "newton-cholesky"), (scikit_learn, "lbfgs")]
        chosen += [(glum, "irls-ls"), (glum, "lbfgs")] * bool(case.y.max() == 1)
    return {f"{peer.__name__} {solver}": partial(peer, solver, case) for peer, solver in chosen}


def timed(clock, work, budget=0.0):
    """The least time of as many runs as fit the budget, and the result."""
    times = []
    while not times or sum(times) < budget:
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def compare(name, clock):
    case = CASES[name]()
    solvers = peers(case)
    optimum = next(iter(solvers.values()))(1e-12)
    best = np.inf
    for peer, solve in solvers.items():
        for tolerance in TOLERANCES:
            seconds, weights = timed(clock, partial(solve, tolerance))
            error = np.abs(weights - optimum).max()
            if error <= ACCURACY or seconds > HOPELESS * best:
                break
        if error <= ACCURACY:
            if seconds < min(HOPELESS * best, 3):
                seconds = min(seconds, timed(clock, partial(solve, tolerance), 1.0)[0])
            best = min(best, seconds)
        outcome = "" if error <= ACCURACY else ", not within 1e-6"
        print(f"  {peer:30}{seconds:9.4f} s  error {error:.0e} at tol {tolerance:.0e}{outcome}")
    seconds, model = timed(clock, partial(ours, case), 1.0)
    error = np.abs(scaled_weights(case, model) - optimum).max()
    assert error <= ACCURACY, error
    tracemalloc.start()
    ours(case)
    memory = tracemalloc.get_traced_memory()[1] / pd.DataFrame(case.X).memory_usage().sum()
    tracemalloc.stop()
    print(
        f"  {'logit2code':30}{seconds:9.4f} s  error {error:.0e}, memory {memory:.0%} of the input"
    )
    counted = timed(clock, lambda: ours(case).baseline.rows, 1.0)[0]
    print(f"  {'with the totals for an audit':30}{counted:9.4f} s")
    print(f"{name}: {best / seconds:.1f} times the fastest peer", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(arguments.threads):
        for name in arguments.cases or CASES:
            compare(name, time.process_time if arguments.threads == 1 else time.perf_counter)
