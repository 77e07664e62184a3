"""One prediction on emulated chips, against m2cgen's C and against C folded by hand.

python benchmarks/firmware.py
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import m2cgen
import numpy as np
from common import numeric_table, scaled_pipeline

import logit2code as l2c
from logit2code.verification.engines.c import CRunner

CHIPS = ("cortex-m0", "cortex-m4f", "atmega328p")
SHAPES = ((30, 2), (4, 2), (30, 3))
_PREDICT = (
    "int score_predict(const score_input *in, int *index) { (void)in; *index = 0; return 0; }"
)


def m2cgen_source(pipeline, kind: str = "float") -> str:
    """m2cgen gives the bare logit in double, so the scaler and the link are added by hand."""
    scaler, classifier = pipeline[0], pipeline[-1]
    count, classes = len(scaler.mean_), len(classifier.coef_)
    listed = lambda values: ", ".join(map(repr, values.tolist()))  # noqa: E731
    call = "z[0] = raw(x);" if classes == 1 else "raw(x, z);"
    return f"""
        #include <math.h>
        #include "score.h"
        {m2cgen.export_to_c(classifier, function_name="raw")}
        static const double mean[] = {{{listed(scaler.mean_)}}};
        static const double scale[] = {{{listed(scaler.scale_)}}};
        int score_probability(const score_input *in, {kind} *out) {{
            double x[{count}], z[{classes}];
            int i;
            for (i = 0; i < {count}; i++) x[i] = (((const {kind} *)in)[i] - mean[i]) / scale[i];
            {call}
            {_link(classes, "double", "exp")}
            return 0;
        }}
    """


def folded_source(model: l2c.Model) -> str:
    sums = []
    for index, outcome in enumerate(model.classes[-len(model.logits) :]):
        intercept, *terms = (c for c in model.coefficients() if c.outcome == outcome)
        parts = "".join(f" + {c.weight:.9e}f * in->{c.term}" for c in terms)
        sums.append(f"z[{index}] = {intercept.weight:.9e}f{parts};")
    return f"""
        #include <math.h>
        #include "score.h"
        int score_probability(const score_input *in, float *out) {{
            float z[{len(sums)}];
            {" ".join(sums)}
            {_link(len(sums), "float", "expf")}
            return 0;
        }}
    """


def _link(classes: int, kind: str, exp: str) -> str:
    if classes == 1:
        return f"*out = 1 / (1 + {exp}(-z[0]));"
    each = f"for (k = 0; k < {classes}; k++)"
    return f"""{{
        {kind} top = z[0], total = 0;
        int k;
        {each} if (z[k] > top) top = z[k];
        {each} total += z[k] = {exp}(z[k] - top);
        {each} out[k] = z[k] / total;
    }}"""


def cost(export: l2c.Export, rows, chip: str, folder) -> tuple[int, int]:
    """Time and flash. Peers have no guards, so all are run on ordinary rows alone."""
    runner = CRunner(export, chip)
    given = np.array(runner.run(rows, folder)["probability"], dtype=float)
    wanted = export.model.predict_proba(rows)[:, -given.shape[1] :]
    assert np.abs(given - wanted).max() <= runner.tolerance
    details = runner.details
    return details.get("instructions") or details["cycles"], details["flash"]


def main() -> None:
    print("| Inputs x classes | Code | M0 instructions / flash | M4F | ATmega328P cycles / flash |")
    print("|---|---|---|---|---|")
    for features, classes in SHAPES:
        X, y = numeric_table(5_000, features, classes, whole=True)
        pipeline = scaled_pipeline(X, y)
        model, rows = l2c.from_sklearn(pipeline, X), X[:25].to_dict("list")
        ours = l2c.to_c(model)
        sources = {"m2cgen": m2cgen_source(pipeline), "by hand": folded_source(model)}
        exports = {
            name: replace(ours, files=ours.files | {"score.c": source + _PREDICT})
            for name, source in sources.items()
        }
        exports |= {"float": ours, "fixed": l2c.to_c(model, precision="fixed")}
        costs = {}
        for name, export in exports.items():
            with TemporaryDirectory() as folder:
                costs[name] = [cost(export, rows, chip, Path(folder)) for chip in CHIPS]
            cells = [f"{time:,} / {flash:,}" for time, flash in costs[name]]
            print(f"| {features} x {classes} | {name} | {' | '.join(cells)} |", flush=True)
        for peer, own in (("m2cgen", "float"), ("by hand", "float"), ("by hand", "fixed")):
            cells = [f"{p[0] / o[0]:.2f}" for p, o in zip(costs[peer], costs[own], strict=True)]
            print(f"| {features} x {classes} | {peer} ÷ {own} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
