import itertools
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from models import ZOO, all_levels, mixed, number, plain, weighted
from support import assert_verified, need_program, run, unavailable

import logit2code as l2c
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.model.terms import Linear

ROOT = Path(__file__).parents[2]
WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Werror"
IN_INTEGERS = [
    "plain",
    "mixed",
    "binned",
    "coded",
    "sensors",
    "awkward",
    "many_levels",
    "softmax",
    "carded",
]
CHIPS = ["cortex-m0", "cortex-m4f", "atmega328p"]


@cache
def exported(name, precision, **options):
    return l2c.to_c(ZOO[name](), precision=precision, self_test=True, **options)


def shell(command, folder):
    need_program(command.split()[0])
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def counts(features=30, classes=2, top=4095):
    inputs = [number(f"x{index}", 0, top, whole=True) for index in range(features)]
    columns = [build.scale(build.value(spec.name), top / 2, top / 6) for spec in inputs]
    logits = [weighted(columns, seed, spread=0.4) for seed in range(1 if classes == 2 else classes)]
    return Model.assemble(
        inputs, range(classes), logits, link="sigmoid" if classes == 2 else "softmax"
    )


every_export = pytest.mark.parametrize(
    ("name", "precision"),
    [*itertools.product(ZOO, ["float", "double"]), *((name, "fixed") for name in IN_INTEGERS)],
)


@every_export
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_no_warning_as_c89_c99_or_cpp11(name, precision, compiler, tmp_path):
    exported(name, precision).write(tmp_path)
    for language in ("-std=c89", "-std=c99 -O2", "-x c++ -std=c++11"):
        assert not shell(f"{compiler} {language} {WARNINGS} -c score.c", tmp_path)


@every_export
def test_clean_under_ubsan(name, precision):
    flags = "-fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all"
    assert_verified(exported(name, precision), engine=f"gcc {flags}")


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("name", "precision"),
    [
        *itertools.product(["mixed", "softmax", "carded"], ["float", "fixed"]),
        ("curved", "float"),
        ("sensors", "fixed"),
    ],
)
def test_on_emulated_chips(chip, name, precision):
    details = assert_verified(exported(name, precision), engine=chip).details
    assert details["flash"] > 200
    assert details["cycles" if chip == "atmega328p" else "instructions"] > 20
    assert details["stack"] < 400
    assert details["ram"] == 0 or name == "curved"  # libm's errno


@pytest.mark.parametrize("chip", CHIPS)
def test_thirty_inputs_fit_the_flash_budgets(chip):
    assert (
        assert_verified(l2c.to_c(counts(), precision="fixed"), engine=chip).details["flash"] <= 1024
    )
    if chip == "cortex-m4f":
        assert assert_verified(l2c.to_c(counts()), engine=chip).details["flash"] <= 900


@pytest.mark.parametrize(
    ("precision", "forbidden"),
    [("float", r"__aeabi_d|2d\b|exp"), ("fixed", r"__aeabi_[fd]|2[fd]\b|exp")],
)
def test_no_libm_no_heap_no_mutable_data_and_no_wider_arithmetic(precision, forbidden, tmp_path):
    exported("mixed", precision).write(tmp_path)
    shell("arm-none-eabi-gcc -O2 -mthumb -mcpu=cortex-m0 -c score.c", tmp_path)
    symbols = [
        line.split()[-2:] for line in shell("arm-none-eabi-nm score.o", tmp_path).splitlines()
    ]
    assert {kind.upper() for kind, _ in symbols} <= {"T", "R", "U"}
    assert all(name.startswith("score_") for kind, name in symbols if kind in "TR")
    needed = [name for kind, name in symbols if kind == "U"]
    assert all(
        re.match("__aeabi_|memcpy", name) and not re.search(forbidden, name) for name in needed
    )


def test_two_models_in_one_file(tmp_path):
    l2c.to_c(mixed(), "first", single_header=True, self_test=True).write(tmp_path)
    l2c.to_c(mixed(), "second", "fixed", single_header=True, self_test=True).write(tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "first.h"\n#include "second.h"\n'
        "int main(void) { return first_self_test() + second_self_test(); }\n"
    )
    for language in ("-std=c89", "-x c++ -std=c++11"):
        shell(f"gcc {language} {WARNINGS} main.c -o main", tmp_path)
        assert subprocess.run([tmp_path / "main"], check=False).returncode == 0


def test_the_self_test_can_fail_and_fast_math_is_refused(tmp_path):
    export = l2c.to_c(l2c.from_coefficients({"x": 0.75}), self_test=True)
    export.files["score.c"] = export.text.replace("0.75f *", "0.76f *")
    export.write(tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "score.h"\nint main(void) { return score_self_test(); }'
    )
    shell("gcc main.c score.c -o main", tmp_path)
    assert subprocess.run([tmp_path / "main"], check=False).returncode > 0
    with pytest.raises(AssertionError, match="without -ffast-math"):
        shell("gcc -ffast-math -c score.c", tmp_path)


def test_the_batch_vectorises(tmp_path):
    l2c.to_c(plain(30)).write(tmp_path)
    assert shell("gcc -O3 -fopt-info-vec -c score.c", tmp_path).count("vectorized") >= 3


def test_offset_sensors_need_no_option():
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(2_000, 3))
    data = {
        "pressure": (101_325 + 15 * standard[:, 0]).round(2),
        "count": (8e6 + 40 * standard[:, 1]).round(),
        "time": (1.7e9 + 600 * standard[:, 2]).round(),
    }
    export = l2c.to_c(l2c.fit(data, standard.sum(axis=1) + rng.logistic(size=2_000) > 0))
    assert assert_verified(export, data).rows > 2_000
    assert re.findall(r"(\w+) (?:pressure|count|time);", export.files["score.h"]) == [
        "double",
        "float",
        "int64_t",
    ]


def test_small_whole_levels_are_their_own_codes():
    assert re.search(r"SCORE_RANK_4 = 4\b", l2c.to_c(mixed()).files["score.h"])


@pytest.mark.parametrize(
    ("model", "max_error"),
    [
        (counts(), 1e-3),
        (counts(top=60_000), 1e-3),
        (counts(6, 4), 1e-3),
        (plain(30), 1e-3),
        (plain(12, 10), 1e-4),
        (plain(30), 6e-5),
    ],
)
def test_the_stated_bound_holds_across_the_ranges(model, max_error):
    export = l2c.to_c(model, precision="fixed", max_error=max_error)
    bound = float(re.search(r"\* (\S+) of the model's", export.files["score.h"])[1])
    rng, data = np.random.default_rng(0), {}
    for spec in model.inputs:
        # Inside the ranges and at their corners, where a rounded weight costs most.
        values = np.r_[
            rng.uniform(spec.low, spec.high, 3_000), rng.choice([spec.low, spec.high], 3_000)
        ]
        data[spec.name] = values.round() if spec.whole else values
    assert assert_verified(export, data).max_error <= bound <= max_error


def test_a_value_out_of_range_has_no_score():
    export = l2c.to_c(
        l2c.from_coefficients({"x": 0.01}), precision="fixed", ranges={"x": (-5, 100)}, whole=["x"]
    )
    found = run(export, {"x": [-6, -5, 100, 101, 32_767, -32_767, None]})["probability"]
    assert [row[0] is not None for row in found] == [False, True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (ZOO["curved"](), {"precision": "fixed"}, r"the term log\(a\)"),
        (ZOO["calibrated"](), {"precision": "fixed"}, "a calibration"),
        (l2c.from_coefficients({"x": 1}), {"precision": "fixed"}, "range of 'x'"),
        (plain(), {"precision": "fixed", "max_error": 1e-6}, "cannot do better"),
        (plain(), {"precision": "fixed", "ranges": {"y": (0, 1)}}, "not a numeric input"),
        (plain(), {"precision": "half"}, "no precision"),
        (plain(), {"name": "../x"}, "cannot start C names"),
    ],
)
def test_bad_requests(model, options, message):
    with pytest.raises(l2c.Error, match=message):
        l2c.to_c(model, **options)


def test_every_misra_finding_is_explained_in_the_docs(tmp_path):
    addons = Path(need_program("cppcheck")).resolve().parent.parent
    [addon] = [
        *addons.glob("lib/*/cppcheck/addons/misra.py"),
        *addons.glob("share/*ppcheck/addons/misra.py"),
    ]
    found = set()
    for name, precision in [
        ("plain", "float"),
        ("mixed", "float"),
        ("curved", "float"),
        ("carded", "float"),
        ("sensors", "float"),
        ("ovr", "double"),
        ("softmax", "fixed"),
        ("binned", "fixed"),
    ]:
        exported(name, precision).write(tmp_path)
        shell(
            "cppcheck --dump --std=c99 -U__AVR__ -U__cplusplus "
            "-U__FINITE_MATH_ONLY__ -DDBL_MANT_DIG=53 score.c",
            tmp_path,
        )
        done = subprocess.run(
            ["python3", addon, "score.c.dump"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "Traceback" not in done.stderr
        found |= set(re.findall(r"misra-c2012-(\d+\.\d+)", done.stdout + done.stderr))
    assert found == set(re.findall(r"(?m)^\| (\d+\.\d+) \|", (ROOT / "docs" / "c.md").read_text()))


def test_the_sensor_example_runs_as_an_arduino_sketch(tmp_path):
    arduino = Path("/usr/share/arduino/hardware/arduino/avr")
    if not arduino.is_dir():
        unavailable("the Arduino core is not installed")
    core, sketch = arduino / "cores" / "arduino", ROOT / "examples" / "sensor" / "pump_guard"
    flags = "-Os -mmcu=atmega328p -DF_CPU=16000000L -DDECIMAL_DIG=9 -ffunction-sections"
    flags += f" -fdata-sections -I{core} -I{arduino}/variants/standard"
    shutil.copytree(sketch, tmp_path, dirs_exist_ok=True)
    in_c = " ".join(
        str(core / f"{name}.c") for name in ("hooks", "wiring", "wiring_analog", "wiring_digital")
    )
    in_cpp = " ".join(
        str(core / f"{name}.cpp")
        for name in ("main", "Print", "HardwareSerial", "HardwareSerial0", "abi")
    )
    shell(f"avr-gcc {flags} -c {in_c}", tmp_path)
    shell(
        f"avr-g++ {flags} -std=gnu++11 -include Arduino.h -c {in_cpp} -x c++ pump_guard.ino",
        tmp_path,
    )
    objects = " ".join(path.name for path in tmp_path.glob("*.o"))
    shell(f"avr-gcc {flags} -Wl,--gc-sections {objects} -o sketch.elf", tmp_path)
    command = [
        "timeout",
        "20",
        need_program("simavr"),
        "-m",
        "atmega328p",
        "-f",
        "16000000",
        "sketch.elf",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as chip:
        said = list(
            itertools.islice(
                (line for line in chip.stdout if re.search("self-test|worn|score", line)), 2
            )
        )
        chip.terminate()
    assert "self-test passed" in said[0]
    assert "worn, per mille" in said[1]


def test_a_text_level_that_looks_like_a_code_cannot_be_hit_by_accident(tmp_path):
    model = l2c.from_coefficients({"k=10": 1.0, "k=2": -1.0}, levels={"k": ["1", "10", "2"]})
    export = l2c.to_c(model, single_header=True)
    export.write(tmp_path)
    main = "int main(void) { score_input in = {2}; float p; return !score_probability(&in, &p); }"
    (tmp_path / "main.c").write_text(f'#include "score.h"\n{main}')
    shell("gcc main.c -o main", tmp_path)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 0
    assert_verified(export)


@pytest.mark.parametrize("link", ["sigmoid", "softmax", "ovr"])
def test_without_ranges_terms_that_cancel_give_no_score_rather_than_a_wrong_one(link, tmp_path):
    gap = (build.value("end") - build.value("start")) / 1000
    logits = [gap] if link == "sigmoid" else [gap * 0.5, gap, -gap]
    model = Model.assemble(
        [Input("start"), Input("end")], range(max(len(logits), 2)), logits, link=link
    )
    export = l2c.to_c(model)
    rows = {"start": [10.0, 1.7e9, 0.0], "end": [60.0, 1.7e9 + 50, 1.7e9]}
    assert [row[0] is not None for row in run(export, rows)["probability"]] == [True, False, True]
    assert_verified(export)
    export.write(tmp_path)
    assert not shell(f"gcc -std=c89 {WARNINGS} -c score.c", tmp_path)


@pytest.mark.parametrize(("count", "classes"), [(30, 6), (100, 3), (400, 2)])
def test_without_ranges_ordinary_rows_of_a_large_model_keep_their_scores(count, classes):
    model = plain(count, classes)
    assert_verified(l2c.to_c(replace(model, inputs=tuple(Input(s.name) for s in model.inputs))))


def test_without_ranges_a_huge_input_of_one_class_leaves_the_others_their_scores():
    logits = [Linear(), build.value("a"), build.value("b")]
    export = l2c.to_c(Model.assemble([Input("a"), Input("b")], "xyz", logits, link="softmax"))
    [found] = run(export, {"a": [0.0], "b": [-1e30]})["probability"]
    assert found == pytest.approx([0.5, 0.5, 0])


def test_a_number_in_other_digits_is_not_taken_for_an_unseen_level(tmp_path):
    spec = Input("dose", (0.0, 1e-05, 0.1), unseen_ok=True)
    export = l2c.to_c(Model.assemble([spec], (0, 1), [weighted(all_levels(spec))]))
    export.write(tmp_path)
    pairs = [("-0", "0"), ("-0.0", "0"), ("0.00001", "1e-05"), ("0.10000000000000001", "0.1")]
    same = " && ".join(f'score_dose_code("{a}") == score_dose_code("{b}")' for a, b in pairs)
    (tmp_path / "main.c").write_text(f'#include "score.c"\nint main(void) {{ return !({same}); }}')
    shell("gcc main.c -o main", tmp_path)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 0


@pytest.mark.parametrize("edge", [1e39, 1e-50])
def test_an_edge_beyond_a_float_s_range(edge):
    x = build.value("x")
    logit = x + build.indicators(x, [edge])[1]
    assert_verified(l2c.to_c(Model.assemble([number("x")], (0, 1), [logit])))


def test_an_edited_enum_constant_is_caught():
    export = l2c.to_c(mixed())
    assert_verified(export)
    export.files["score.h"] = export.files["score.h"].replace("CLASS_DENY = 0", "CLASS_DENY = 1")
    assert "enum constant" in l2c.verify(export).message


def test_a_centre_beyond_float32_falls_back_to_double():
    steep = build.scale(build.power(build.value("x"), 29), 5100.0**29, 5100.0**29 / 3)
    export = l2c.to_c(Model.assemble([number("x", 4960, 5230)], (0, 1), [build.clip(steep, -9, 9)]))
    assert "computes in double" in export.notes[0]
    assert_verified(export)


def test_a_cap_that_would_change_the_points_is_not_used():
    x = build.value("x")
    root, square = (
        build.power(build.apply("max", x, 0), 0.3),
        build.power(build.apply("min", x, 0), 2),
    )
    assert_verified(
        l2c.to_c(l2c.scorecard(Model.assemble([number("x")], (0, 1), [root - square]), adverse=1))
    )
