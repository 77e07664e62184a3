"""What firmware relies on: checked inputs, a true bound, a stable header and loadable weights."""

import ctypes
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import refuse, succeed
from models import ZOO, plain
from support import assert_verified, need, need_program, run

import logit2code as l2c
from logit2code.targets.c.floating_point.bound import _EXP, _SIGMOID
from logit2code.targets.c.spelling import Names
from logit2code.targets.folders import read_exports
from logit2code.verification import make_runner

WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Werror"


def compiled(export, folder, flags="", source=""):
    export.write(folder)
    (folder / "main.c").write_text(f'#include "score.c"\n{source}')
    command = [need_program("gcc"), "-O2", "-shared", "-fPIC", *flags.split(), "main.c", "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return ctypes.CDLL(str(folder / "a.out"))


def batch(library, rows, width=1):
    rows, out = np.ascontiguousarray(rows, np.float32), np.zeros((len(rows), width), np.float32)
    library.score_batch(rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)
    return out


def layout(export):
    return re.search(r"SCORE_LAYOUT (\w+)UL", export.files["score.h"])[1]


def trained(seed, order=("load", "heat", "mode", "hours"), classes=2, stretch=1.0):
    rng = np.random.default_rng(seed)
    data = {
        "load": rng.uniform(0, 7.9 * stretch, 400).round(3),
        "heat": np.where(rng.random(400) < 0.1, np.nan, rng.uniform(20, 90, 400).round(1)),
        "mode": rng.choice(["eco", "full"], 400),
        "hours": rng.integers(0, 5_000, 400),
    }
    y = np.digitize(data["load"] / stretch + rng.logistic(0, 2, 400), [4, 6][: classes - 1])
    data = {name: data[name] for name in order}
    return l2c.fit(data, y), data


def test_a_range_does_not_make_an_input_whole(tmp_path):
    terms, ranges = {"duty": 6.0, "age": 0.0}, {"duty": (0, 1), "age": (18, 90)}
    unsettled = l2c.from_coefficients(terms, -3, ranges=ranges)
    unsettled.save(tmp_path / "model.json")
    for model, options in [
        (l2c.load(tmp_path / "model.json"), {}),
        (l2c.from_coefficients(terms, -3), {"ranges": ranges}),
    ]:
        with pytest.raises(l2c.Error, match="whether 'duty' holds only whole numbers"):
            l2c.to_c(model, precision="fixed", **options)
    for export in (
        l2c.to_c(unsettled, precision="fixed", whole=[]),
        l2c.to_c(l2c.from_coefficients(terms, -3, ranges=ranges, whole=["age"]), precision="fixed"),
    ):
        [[found]] = run(export, {"duty": [0.9], "age": [40]})["probability"]
        assert found == pytest.approx(0.9168, abs=1e-3)
    command = ("export", tmp_path / "model.json", "--to", "c", "--precision", "fixed")
    assert "--whole" in refuse(*command)
    assert "SCORE_AGE_SCALE" in succeed(*command, "--single-header", "--whole=")
    wrong = l2c.to_c(unsettled, precision="fixed", whole=["duty", "age"])
    report = l2c.verify(wrong, {"duty": [1, 0.9], "age": [40, 40]})
    assert report.ran and not report.ok and "0.9 for 'duty'" in report.message


@pytest.mark.parametrize(("policy", "expected"), [("no-score", 0xFFFF), ("clamp", 31_214)])
def test_a_pegged_reading_does_not_wrap(policy, expected, tmp_path):
    ranges = {"count": (-100, 4000), "duty": (0, 1)}
    model = l2c.from_coefficients({"count": 0.001, "duty": 2}, -2, whole=["count"])
    export = l2c.to_c(model, precision="fixed", ranges=ranges, whole=[], out_of_range=policy)
    source = """
        int pegged(int how) {
            score_input in; uint16_t p; int32_t values[SCORE_INPUTS]; int calls = 0;
            score_set_count(&in, how == 0 ? (uint16_t)65535 : UINT32_MAX);
            in.duty = SCORE_DUTY_FROM_REAL((calls++, 0.5));
            if (how == 2) in.count = 32767;
            values[SCORE_INDEX_COUNT] = 65535;
            values[SCORE_INDEX_DUTY] = in.duty;
            if (how == 3) score_probability_array(values, &p); else score_probability(&in, &p);
            return p * calls;
        }
    """
    library = compiled(export, tmp_path, "", source)
    for how in range(4):
        assert library.pegged(how) == pytest.approx(expected, abs=33)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("binned", {"precision": "fixed", "out_of_range": "clamp", "ranges": {"age": (-1, 90)}}),
        ("softmax", {"precision": "fixed", "out_of_range": "clamp", "weights": "loadable"}),
        ("curved", {"weights": "loadable"}),
        ("sensors", {"weights": "loadable", "single_header": True}),
    ],
)
def test_the_options_verify_and_compile_cleanly(name, options, tmp_path):
    export = l2c.to_c(ZOO[name](), self_test=True, **options)
    assert_verified(export, engine="gcc -fsanitize=undefined -fno-sanitize-recover=all")
    export.write(tmp_path)
    (tmp_path / "main.c").write_text(f'#include "{next(iter(export.files))}"\n')
    for command in ("gcc -std=c89", "clang -x c++ -std=c++11"):
        need_program(command.split()[0])
        subprocess.run(f"{command} {WARNINGS} -c main.c".split(), cwd=tmp_path, check=True)


@pytest.mark.parametrize("classes", [2, 3])
def test_small_probabilities_keep_their_digits(classes, tmp_path):
    model = plain(1, classes)
    x = l2c.from_coefficients({"x0": 1}).logits[0]
    model = replace(model, logits=(x,) if classes == 2 else (x * 0, x, x * 0 - 200))
    z = np.linspace(-27.7, 27.7, 400_001).astype(np.float32)
    for flags in ("-DSCORE_SIMD=0", "-DSCORE_SIMD=1"):
        library = compiled(l2c.to_c(model), tmp_path / flags, flags)
        found = batch(library, z[:, None], len(model.logits))[:, classes - 2]
        wanted = 1 / (1 + np.exp(-z.astype(float)))
        assert np.abs(found / wanted - 1).max() < 1e-3
        assert np.abs(found - wanted).max() < (_SIGMOID if classes == 2 else _EXP / 2)


@pytest.mark.parametrize("flags", ["-DSCORE_SIMD=1", "-DSCORE_SIMD=0 -DSCORE_SOFT_FLOAT=1"])
@pytest.mark.parametrize(("features", "classes"), [(30, 2), (48, 6)])
def test_the_float_bound_holds_where_the_sums_are_largest(features, classes, flags, tmp_path):
    rng = np.random.default_rng(0)
    y, spreads = rng.integers(classes, size=600), 10 ** rng.uniform(-2, 2, features)
    X = rng.normal(size=(600, features)) + rng.normal(0, 0.5, (classes, features))[y]
    X = (X + rng.uniform(-10, 10, features)) * spreads
    model = l2c.fit(X, y)
    export = l2c.to_c(model)
    assert not export.notes and "double" not in export.files["score.h"]
    assert f"{export.error_bound} of the model's" in export.files["score.h"]
    ends = np.where(rng.random((20_000, features)) < 0.5, X.min(axis=0), X.max(axis=0))
    rows = ends + (X.mean(axis=0) - ends) * rng.uniform(0, 0.01, ends.shape)
    library, width = compiled(export, tmp_path, flags), len(model.logits)
    for data, limit in ((rows, export.error_bound), (X, 1e-5)):
        errors = batch(library, data, width) - model.predict_proba(data)[:, -width:]
        assert np.abs(errors).max() <= limit <= 1e-3


def test_max_error_governs_float():
    model = plain(30)
    assert l2c.to_c(model).error_bound > 3e-6
    strict = l2c.to_c(model, max_error=3e-6)
    assert assert_verified(strict).max_error <= strict.error_bound <= 3e-6
    unranged = l2c.from_coefficients({"x": 1})
    assert l2c.to_c(unranged).error_bound is None
    assert l2c.to_c(unranged, max_error=1e-5, ranges={"x": (0, 9)}).error_bound <= 1e-5
    with pytest.raises(l2c.Error, match="needs the range of 'x'"):
        l2c.to_c(unranged, max_error=1e-5)


def test_floats_in_integers_take_any_value():
    assert_verified(l2c.to_c(ZOO["softmax"]()), engine="gcc -DSCORE_SOFT_FLOAT=1")


def test_no_field_is_named_like_a_macro_of_avr():
    for chip in ("atmega328p", "atmega2560", "atmega32u4", "attiny85"):
        command = [need_program("avr-gcc"), f"-mmcu={chip}", "-dM", "-E", "-"]
        said = subprocess.check_output(command, input="#include <avr/pgmspace.h>", text=True)
        macros = set(re.findall(r"(?m)^#define ([A-Z]\w*) ", said))
        fields = Names("score").fields.many([*macros, "BMI"])
        assert "SPL" in macros and not macros & set(fields.values()) and fields["BMI"] == "BMI"


def test_single_precision_constants_are_refused_in_double_code(tmp_path):
    with pytest.raises(AssertionError, match="needs_double_constants"):
        compiled(l2c.to_c(plain(), precision="double"), tmp_path, "-fsingle-precision-constant")


def test_an_export_over_an_earlier_one_keeps_its_fields(tmp_path):
    def export(model, *flags):
        model.save(tmp_path / "model.json")
        options = ("--to", "c", "--precision", "fixed", "--out", tmp_path / "out", "--force")
        said = succeed("export", tmp_path / "model.json", *options, *flags)
        return " ".join(said.split()), (tmp_path / "out" / "score.h").read_text()

    def relied_on(header):
        return re.findall(r"_LAYOUT \w+|_SCALE [\d.]+|int\d+_t \w+;", header)

    _, first = export(trained(0)[0])
    later, data = trained(1, ("hours", "mode", "heat", "load"), stretch=0.4)
    assert relied_on(l2c.to_c(later, precision="fixed").files["score.h"]) != relied_on(first)
    said, second = export(later)
    assert relied_on(second) == relied_on(first) and "layout" not in said
    assert export(later)[1] == second
    assert "DISAGREES" not in succeed("verify", tmp_path / "out")
    assert_verified(l2c.to_c(later, precision="fixed", previous=tmp_path / "out"), data)
    said, third = export(trained(2, ("load", "heat", "mode"))[0])
    assert '"hours" is gone' in said and relied_on(third)[0] != relied_on(first)[0]


@pytest.mark.parametrize(("precision", "classes"), [("float", 2), ("fixed", 2), ("fixed", 3)])
def test_new_weights_load_and_wrong_ones_do_not(precision, classes, tmp_path):
    options = {"precision": precision, "weights": "loadable"}
    models = [trained(seed, classes=classes)[0] for seed in (0, 1)]
    first = l2c.to_c(models[0], **options)
    second = l2c.to_c(models[1], previous=first, **options)
    assert layout(first) == layout(second) and not second.notes
    names = {"load": "4.5f", "heat": "NAN", "hours": "900"}
    form = "score_set_{}(&in, {});" if precision == "fixed" else "in.{} = {};"
    source = f"""
        #include <math.h>
        double scored(void) {{
            score_input in; {"uint16_t" if precision == "fixed" else "float"} p[SCORE_OUTPUTS];
            {" ".join(form.format(*pair) for pair in names.items())} in.mode = SCORE_MODE_FULL;
            score_probability(&in, p);
            return p[SCORE_OUTPUTS - 1] / {32768.0 if precision == "fixed" else 1.0};
        }}
    """
    library = compiled(first, tmp_path, "", source)
    library.scored.restype = ctypes.c_double
    row = {"load": [4.5], "heat": [None], "mode": ["full"], "hours": [900]}
    old, new = (model.predict_proba(row)[0, -1] for model in models)
    assert abs(old - new) > 5e-3
    blob = second.files["score.weights"]
    other = l2c.to_c(trained(1, ("heat", "load", "mode", "hours"), classes)[0], **options)
    flipped = (blob[:at] + bytes([blob[at] ^ 4]) + blob[at + 1 :] for at in range(len(blob)))
    for wrong in (b"", blob[:-1], blob + b"\0", other.files["score.weights"], *flipped):
        assert library.score_load(wrong, ctypes.c_size_t(len(wrong))) == 4
    assert library.scored() == pytest.approx(old, abs=first.error_bound)
    assert library.score_load(blob, ctypes.c_size_t(len(blob))) == 0
    assert library.scored() == pytest.approx(new, abs=second.error_bound)


def test_a_folder_with_loadable_weights_verifies_and_can_be_replaced(tmp_path):
    out = tmp_path / "out"
    trained(0)[0].save(out / "model.json")
    for flags in ((), ("--precision", "fixed")):
        succeed("export", out / "model.json", "--to=c", "--weights=loadable", "--out", out, *flags)
    succeed("verify", out)
    blob = out / "score.weights"
    blob.write_bytes(blob.read_bytes()[:-1])
    [export] = read_exports(out, l2c.load(out / "model.json"))
    assert "rejects its own weights" in l2c.verify(export).message


@pytest.mark.slow
def test_real_tables_meet_their_budgets_on_chips():
    datasets = need("sklearn.datasets")

    def cost(table, precision, chip):
        X, y = table(return_X_y=True)
        export = l2c.to_c(l2c.fit(X, y), precision=precision)
        runner = make_runner(export, chip)
        with tempfile.TemporaryDirectory() as folder:
            rows = {f"x{at}": column.tolist() for at, column in enumerate(X[:9].T)}
            found = runner.run(rows, Path(folder))["probability"]
        wanted = export.model.predict_proba(rows)[:, -len(found[0]) :]
        assert np.abs(np.array(found, float) - wanted).max() <= runner.tolerance
        return runner.details

    cancer, digits = datasets.load_breast_cancer, datasets.load_digits
    need_program("avr-gcc"), need_program("simavr"), need_program("arm-none-eabi-gcc")
    fixed, real = (cost(cancer, kind, "atmega328p")["cycles"] for kind in ("fixed", "float"))
    assert 2 * fixed <= real
    assert cost(cancer, "float", "cortex-m0")["instructions"] <= 4_400
    assert cost(digits, "fixed", "cortex-m0")["instructions"] <= 4_200
    assert cost(digits, "fixed", "atmega328p")["cycles"] <= 50_000
    for chip in ("cortex-m0", "atmega328p"):
        assert cost(digits, "float", chip)["flash"] <= 7_000


def station(lowest_wind=2.5, sun=1):
    """Whole inputs with and without missing values, and a real one with them."""
    rng = np.random.default_rng(0)
    data = {
        "sun": rng.integers(7, 334, 300) * float(sun),
        "wind": rng.uniform(lowest_wind, 20, 300),
        "heat": rng.integers(57, 97, 300),
    }
    y = sum((x - x.mean()) / x.std() for x in data.values()) + rng.logistic(0, 2, 300) > 0
    data["sun"][:20] = data["wind"][20:40] = np.nan
    return l2c.fit(data, y)


def outcomes(export, folder, start, statements, result="uint16_t", compiler="gcc -std=c89"):
    """For each statement, run after `start`: its own value, the status and the probability."""
    export.write(folder)
    cases = "".join(f"{start} own = (int)({one}); show(own, &in);\n" for one in statements)
    (folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "score.c"
        static void show(int own, const score_input *in) {{
            {result} p; const int status = score_probability(in, &p);
            printf("%d %d %f\\n", own, status, (double)p / {32768 if result != "float" else 1});
        }}
        int main(void) {{ score_input in; int own; volatile int no = 0; {cases} return no; }}
    """)
    need_program(compiler.split()[0])
    command = f"{compiler} -O2 {WARNINGS} main.c".split()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return np.loadtxt(subprocess.check_output(folder / "a.out", text=True).splitlines(), ndmin=2)


def scored(model, **values):
    row = {"sun": 200, "wind": 9, "heat": 85} | values
    probability = model.predict_proba({name: [value] for name, value in row.items()})[0, 1]
    return pytest.approx([0, 0, probability], abs=1e-3)


SET = "score_set_sun(&in, 200); score_set_wind(&in, 9.0f); score_set_heat(&in, 85);"


@pytest.mark.parametrize("compiler", ["gcc -std=c89", "clang -x c++ -std=c++11"])
@pytest.mark.parametrize("policy", ["no-score", "clamp"])
@pytest.mark.parametrize(("sun", "bits"), [(1, 16), (1000, 32), (10**7, 64)])
def test_every_setter_takes_a_missing_value(sun, bits, policy, compiler, tmp_path):
    model = station(sun=sun)
    if bits == 64:  # A narrow range far from zero, as of a time.
        model = replace(model, logits=(l2c.from_coefficients({"heat": 0.01}).logits[0],))
    ranges = {"sun": (200 * sun, 200 * sun + 10**9 * 2)} if bits == 64 else {}
    export = l2c.to_c(model, precision="fixed", out_of_range=policy, ranges=ranges)
    assert f"int{bits}_t sun;" in export.files["score.h"]
    start = SET.replace("200", str(200 * sun))
    no_sun, no_wind = scored(model, sun=None), scored(model, sun=200 * sun, wind=None)
    cases = {
        "score_set_sun(&in, SCORE_MISSING)": no_sun,
        "score_set_sun(&in, no ? (int16_t)no : SCORE_MISSING)": no_sun,
        "in.sun = SCORE_MISSING, in.sun != SCORE_MISSING": no_sun,
        "score_set_wind(&in, SCORE_MISSING)": no_wind,
        "score_set_wind(&in, no ? 9.0f : SCORE_MISSING)": no_wind,
        "score_set_wind_scaled(&in, SCORE_MISSING)": no_wind,
        "in.wind = SCORE_WIND_FROM_REAL(SCORE_MISSING), 0": no_wind,
        "score_set_heat(&in, SCORE_MISSING)": [1, 1, pytest.approx(2, abs=1e-4)],
    }
    found = outcomes(export, tmp_path, start, cases, compiler=compiler)
    assert found.tolist() == list(cases.values())


@pytest.mark.parametrize(("policy", "status"), [("no-score", 3), ("clamp", 1)])
def test_a_reading_of_the_lowest_int16_is_not_missing(policy, status, tmp_path):
    export = l2c.to_c(station(), precision="fixed", out_of_range=policy)
    setters = ("sun", "wind", "wind_scaled")
    calls = [f"score_set_{s}(&in, ({t})-32768)" for s in setters for t in ("int16_t", "int32_t")]
    assert (outcomes(export, tmp_path, SET, calls)[:, :2] == status).all()
    model = station(lowest_wind=-40_000)
    export = l2c.to_c(model, precision="fixed", out_of_range=policy)
    calls = [f"score_set_wind(&in, {x})" for x in ("-32768.0f", "-32768", "SCORE_MISSING")]
    found = outcomes(export, tmp_path / "in range", SET, calls).tolist()
    assert found == [scored(model, wind=wind) for wind in (-32768, -32768, None)]


@pytest.mark.parametrize("compiler", ["gcc -std=c89", "g++", "clang", "avr-gcc -mmcu=atmega328p"])
def test_a_setter_of_integers_refuses_a_float(compiler, tmp_path):
    l2c.to_c(station(), precision="fixed").write(tmp_path)
    need_program(compiler.split()[0])

    def errors(setter, ctype):
        call = f"int f(score_input *in, {ctype} *x) {{ return score_set_{setter}(in, *x++); }}"
        (tmp_path / "main.c").write_text(f'#include "score.h"\n{call}\n')
        command = f"{compiler} -Wall -Wextra -Wconversion -fsyntax-only main.c".split()
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)

    for setter, ctype in (("sun", "float"), ("heat", "double"), ("wind_scaled", "float")):
        refused = errors(setter, ctype)
        assert refused.returncode and b"SCORE_INTEGERS_ONLY" in refused.stderr
    for ctype in ("uint8_t", "int16_t", "uint32_t", "int64_t"):
        assert not errors("sun", ctype).stderr and not errors("wind", ctype).stderr


def test_setting_integers_needs_no_floating_point(tmp_path):
    l2c.to_c(station(), precision="fixed", out_of_range="clamp").write(tmp_path)
    (tmp_path / "main.c").write_text("""#include "score.c"
        int f(score_input *in, int x) {
            return score_set_sun(in, x) | score_set_wind_scaled(in, x);
        }
    """)
    command = f"{need_program('arm-none-eabi-gcc')} -mcpu=cortex-m0 -std=c89 {WARNINGS} -Os -S"
    subprocess.run([*command.split(), "main.c"], cwd=tmp_path, check=True)
    assert not re.findall(r"__aeabi_(?:[fd]|\w+2[fd])\w*", (tmp_path / "main.s").read_text())


def clocked(start, missing=False):
    rng = np.random.default_rng(0)
    time = start + rng.integers(0, 3_000, 400).astype(float)
    y = (time - start) / 750 + rng.logistic(0, 1, 400) > 2
    time[: 20 * missing] = np.nan
    return l2c.fit({"time": time, "heat": rng.normal(size=400)}, y)


@pytest.mark.parametrize("weights", ["constant", "loadable"])
@pytest.mark.parametrize("missing", [False, True])
def test_what_a_nan_becomes_in_a_widened_field_is_not_scored(missing, weights, tmp_path):
    model = clocked(1.7e9, missing)
    export = l2c.to_c(model, weights=weights, self_test=True)
    assert "time: 0 leaves the row with no score" in export.files["score.h"]
    values = ("1700001000", "SCORE_MISSING_WHOLE", "0", "INT64_MAX", "(int64_t)SCORE_MISSING")
    cases = [f"in.time = {value}, 0" for value in values]
    found = outcomes(export, tmp_path, "in.heat = 0.0f;", cases, "float")[:, 2]
    real, absent = model.predict_proba({"time": [1_700_001_000, None], "heat": [0, 0]})[:, 1]
    assert found[:4] == pytest.approx([real, absent, np.nan, np.nan], abs=1e-5, nan_ok=True)
    assert np.isnan(found[4]) or found[4] == found[1]
    assert_verified(export)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_clang_refuses_the_missing_float_in_a_widened_field(language, tmp_path):
    l2c.to_c(clocked(1.7e9)).write(tmp_path)
    for field, is_refused in (("heat", False), ("time", True)):
        source = f'#include "score.h"\nvoid f(score_input *in) {{ in->{field} = SCORE_MISSING; }}'
        (tmp_path / "main.c").write_text(source)
        command = [need_program("clang"), "-x", language, "-fsyntax-only", "main.c"]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stderr
        assert (b"error: implicit conversion" in said) == is_refused


def test_a_widened_field_is_flagged_and_scores_a_zero_in_its_range(tmp_path):
    first = l2c.to_c(clocked(0))
    widened = l2c.to_c(clocked(1.7e9), previous=first)
    assert layout(widened) != layout(first)
    assert "SCORE_MISSING_WHOLE" in widened.notes[0]
    assert 'the type of "time" was float and is int64_t' in widened.notes[1]
    kept = l2c.to_c(clocked(0), previous=widened)
    assert "time: 0 may be a real value" in kept.files["score.h"]
    [[_, _, found]] = outcomes(kept, tmp_path, "in.heat = 0.0f;", ["in.time = 0"], "float")
    wanted = kept.model.predict_proba({"time": [0], "heat": [0]})[0, 1]
    assert found == pytest.approx(wanted, abs=1e-5)


def test_an_option_that_the_earlier_header_had_gets_a_note(tmp_path):
    model = station()
    model.save(tmp_path / "model.json")
    command = ("export", tmp_path / "model.json", "--to=c", "--precision=fixed", "--out", tmp_path)
    for _ in range(2):
        assert "earlier" not in succeed(*command, "--out-of-range=clamp")
    assert 'set to "clamp", and this export does not' in " ".join(succeed(*command).split())
    options = {
        "precision": "fixed",
        "single_header": True,
        "self_test": True,
        "max_error": 5e-4,
        "ranges": {"heat": (0, 120)},
        "whole": ["heat"],
        "out_of_range": "clamp",
        "weights": "loadable",
    }
    first = l2c.to_c(model, **options)
    assert not l2c.to_c(model, previous=first, **options).notes
    notes = " ".join(l2c.to_c(model, previous=first, ranges={"sun": (0, 400)}).notes)
    assert sorted(re.findall(r"header had `(\w+)`", notes)) == sorted(options)
    assert '`ranges` for "heat",' in notes
    later = l2c.to_c(model, precision="fixed", previous=first)
    assert outcomes(later, tmp_path / "later", SET, ["score_set_heat(&in, 900)"])[0, 1] == 3
