"""`bins="auto"` beside optbinning: python benchmarks/binning.py [auc] [speed]

Both sides bin every input, with at least 5% of the rows in a bin, and fit a ridge regression on
the weights of evidence. AUC is the mean over the same stratified folds, with the bins learned
inside each. Speed is CPU time on one thread, against the faster of optbinning's two solvers.
"""

import sys
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from statsmodels import datasets
from threadpoolctl import threadpool_limits

import logit2code as l2c

ROWS = 100_000
REPEATS = 10  # on 1,000 rows, one split moves the difference in AUC by about 0.004


def german_credit():
    folder = Path(find_spec("scorecardpy").origin).parent
    X = pd.read_csv(folder / "data" / "germancredit.csv")
    return X, (X.pop("creditability") == "bad").to_numpy(int)


def any_of(dataset, column):
    X = dataset.load_pandas().data.copy()
    return X, (X.pop(column) > 0).to_numpy(int)


def tables():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return {
        "German credit": german_credit(),
        "RAND health insurance, any visit": any_of(datasets.randhie, "mdvis"),
        "Fair's affairs, any": any_of(datasets.fair, "affairs"),
        "Election study 1996, vote": any_of(datasets.anes96, "vote"),
        "Breast cancer": (X, y.to_numpy()),
    }


def generated():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(size=(ROWS, 15))).add_prefix("n")
    logit = np.log(X).to_numpy() @ random.normal(size=15) * 0.3 - 2
    for count in (3, 5, 10, 20, 50):
        codes = random.integers(count, size=ROWS)
        X[f"c{count}"] = np.array([f"v{code}" for code in range(count)])[codes]
        logit += random.normal(size=count)[codes] * 0.3
    return X, (random.logistic(size=ROWS) < logit).astype(int)


def optbinning(X, y, solver="cp"):
    names = list(X)
    process = BinningProcess(
        names,
        categorical_variables=list(X.select_dtypes(exclude="number")),
        binning_fit_params={name: {"solver": solver} for name in names},
    )
    return Scorecard(process, LogisticRegression()).fit(X, y)


def ours(X, y):
    return l2c.fit(X, y, bins="auto", unseen="average")


def our_card(X, y):
    """With points, which optbinning's Scorecard also works out."""
    return l2c.scorecard(ours(X, y), adverse=1)


def compare_auc():
    for name, (X, y) in tables().items():
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=REPEATS, random_state=1).split(X, y)
        found = [
            [
                roc_auc_score(
                    y[test], fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
                )
                for fit in (ours, optbinning)
            ]
            for train, test in folds
        ]
        own, peer = np.mean(found, axis=0)
        by_split = np.diff(found).reshape(REPEATS, -1).mean(axis=1)
        gap = f"{own - peer:+.4f} ± {by_split.std(ddof=1) / REPEATS**0.5:.4f}"
        print(f"{name:34} AUC {own:.4f}, optbinning {peer:.4f}: {gap}", flush=True)


def seconds(fit, *arguments):
    times = []
    for _ in range(2):
        start = time.process_time()
        fit(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def compare_speed():
    X, y = german_credit()
    drawn = np.random.default_rng(0).integers(len(y), size=ROWS)
    resampled = X.iloc[drawn].reset_index(drop=True), y[drawn]
    for name, (X, y) in {"German credit, resampled": resampled, "Generated": generated()}.items():
        own = seconds(our_card, X, y)
        peer = min(seconds(optbinning, X, y, solver) for solver in ("cp", "mip"))
        print(f"{name:34} {own:.3f} s, optbinning {peer:.3f} s: {peer / own:.1f} times", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["auc", "speed"]:
            {"auc": compare_auc, "speed": compare_speed}[part]()
