"""Scoring on this machine: C's batch function, generated Python, and the NumPy model.

python benchmarks/host.py
"""

import ctypes
import subprocess
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import m2cgen
import numpy as np
from common import best_times, numeric_table, scaled_pipeline
from firmware import SHAPES, m2cgen_source
from threadpoolctl import threadpool_limits

import logit2code as l2c

np.seterr(under="ignore")  # Importing m2cgen makes it an error.
ROWS = 1_000_000
_BATCH = """
    size_t score_batch(const score_input *in, size_t n, double *out) {
        size_t row;
        for (row = 0; row < n; row++) score_probability(&in[row], &out[row * SCORE_OUTPUTS]);
        return 0;
    }
"""


def compiled(files: dict, flags: str, values: np.ndarray, width: int):
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        options = ["-shared", "-fPIC", "-fno-semantic-interposition", *flags.split()]
        subprocess.run(["cc", *options, "score.c", "-lm", "-o", "score.so"], cwd=folder, check=True)
        batch = ctypes.CDLL(f"{folder}/score.so").score_batch
    out = np.zeros((len(values), width), values.dtype)

    def run() -> np.ndarray:
        batch(values.ctypes, ctypes.c_size_t(len(values)), out.ctypes)
        return out

    return run


def m2cgen_python(pipeline, unrolled: bool):
    """Its fastest form has the scaler written out term by term; the usual one has a loop."""
    scaler, classifier = pipeline[0], pipeline[-1]
    pairs = enumerate(zip(scaler.mean_.tolist(), scaler.scale_.tolist(), strict=True))
    scaled = ", ".join(f"(x[{i}] - {mean}) / {scale}" for i, (mean, scale) in pairs)
    if not unrolled:
        scaled = "(value - mean) / scale for value, mean, scale in zip(x, MEANS, SCALES)"
    link = "1 / (1 + math.exp(-z))" if len(classifier.coef_) == 1 else "softmax(z)"
    return _defined(
        f"MEANS, SCALES = {scaler.mean_.tolist()}, {scaler.scale_.tolist()}\n"
        f"import math\n{m2cgen.export_to_python(classifier)}\n"
        "def softmax(z):\n    top = max(z)\n    e = [math.exp(v - top) for v in z]\n"
        "    total = sum(e)\n    return [v / total for v in e]\n"
        f"def probability(x):\n    z = score([{scaled}])\n    return {link}"
    )


def _defined(source: str):
    module = {"__name__": "scorer"}
    exec(source, module)
    return module["probability"]


def compare(label: str, theirs, ours, count: int, wanted=None, tolerance: float = 1e-9) -> None:
    for run in (theirs, ours) if wanted is not None else ():
        assert np.abs(np.reshape(run(), wanted.shape) - wanted).max() < tolerance
    times = best_times({"theirs": theirs, "ours": ours}, 7)
    each = [f"{spent / count * 1e9:,.1f}" for spent in times.values()]
    print(f"| {label} | {' | '.join(each)} | {times['theirs'] / times['ours']:.1f} |", flush=True)


def measure(features: int, classes: int) -> None:
    X, y = numeric_table(ROWS, features, classes)
    values, shape = np.ascontiguousarray(X), f"{features} x {classes}"
    pipeline = scaled_pipeline(values, y)
    model = l2c.from_sklearn(pipeline, values[:20_000])
    wanted = pipeline.predict_proba(values)[:, -len(model.logits) :]
    peer = l2c.to_c(model, precision="double").files | {
        "score.c": m2cgen_source(pipeline, "double") + _BATCH
    }
    for flags in ("-O2", "-O3 -march=native"):
        theirs = compiled(peer, flags, values, wanted.shape[1])
        ours = compiled(l2c.to_c(model).files, flags, values.astype(np.float32), wanted.shape[1])
        compare(f"{shape} | C batch, `{flags}` | m2cgen", theirs, ours, ROWS, wanted, 1e-5)
    rows, own = list(map(tuple, values[:20_000].tolist())), _defined(l2c.to_python(model).text)
    for form in ("loop", "unrolled"):
        theirs = m2cgen_python(pipeline, form == "unrolled")
        runs = (lambda f=theirs: [f(row) for row in rows], lambda: [own(*row) for row in rows])
        label = f"{shape} | generated Python | m2cgen, scaler {form}"
        compare(label, *runs, len(rows), wanted[: len(rows)])
    named = scaled_pipeline(X, y)
    for kind, data, source in (("array", values, pipeline), ("pandas", X, named)):
        imported, one = l2c.from_sklearn(source), data[:1]
        runs = (lambda s=s, d=data: s.predict_proba(d) for s in (source, imported))
        compare(f"{shape} | `predict_proba`, {kind} | scikit-learn", *runs, ROWS)
        runs = (
            lambda s=s, d=one: [s.predict_proba(d) for _ in range(100)] for s in (source, imported)
        )
        compare(f"{shape} | `predict_proba`, {kind}, one row | scikit-learn", *runs, 100)
        tracemalloc.start()
        imported.predict_proba(data)
        assert (
            tracemalloc.get_traced_memory()[1] < 32 * classes * ROWS
        )  # the results, not the input
        tracemalloc.stop()


def measure_blocks() -> None:
    """The vectorised batch against the same file's loop over single rows."""
    rng = np.random.default_rng(0)
    mixed, y = numeric_table(ROWS, 7)
    mixed = mixed.assign(**{f"c{at}": rng.choice(list("abcdefgh"), ROWS) for at in range(13)})
    holed = {name: mixed[name].mask(rng.random(ROWS) < 0.05) for name in mixed.columns[:7]}
    tables = {
        "20 x 10": numeric_table(ROWS, 20, 10),
        "7 numbers, 13 categories": (mixed, y),
        "7 imputed, 13 categories": (mixed.assign(**holed), y),
    }
    for shape, (X, y) in tables.items():
        model = l2c.fit(X[:20_000], y[:20_000])
        fields = np.empty(X.shape, np.float32)
        for at, spec in enumerate(model.inputs):
            if spec.is_category:
                codes = {level: code for code, level in enumerate(spec.levels, 1)}
                fields.view(np.int32)[:, at] = X[spec.name].map(codes)
            else:
                fields[:, at] = X[spec.name]
        files, wanted = l2c.to_c(model).files, model.predict_proba(X)[:, -len(model.logits) :]
        runs = (compiled(files, f"-O2 -DSCORE_SIMD={on}", fields, wanted.shape[1]) for on in (0, 1))
        compare(f"{shape} | C batch, `-O2` | a row at a time", *runs, ROWS, wanted, 1e-5)


if __name__ == "__main__":
    print("| Inputs x classes | Ours | Peer | Peer, ns a row | Ours | Peer ÷ ours |")
    print("|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for shape in (*SHAPES, (20, 10)):
            measure(*shape)
        measure_blocks()
