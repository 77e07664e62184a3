import csv
import io
import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from documents import messages
from models import ZOO, mixed, with_interval
from support import assert_verified, need

import logit2code as l2c
from logit2code.tables import write_csv

ROW = {
    "age": 40,
    "income": None,
    "owner": True,
    "plan": "gold",
    "city": "",
    "channel": "post",
    "source": "ad",
    "rank": 2,
    "dose": math.nan,
    "member": False,
}


def loaded(model):
    module = {"__name__": "score"}
    exec(l2c.to_python(model).text, module)
    return module


def every_export():
    found = {name: l2c.to_python(make()) for name, make in ZOO.items()}
    for classes in (2, 3):
        model = l2c.fit(*messages(60, classes), ngrams=classes - 1)
        found[f"text_{classes}"] = l2c.to_python(model)
    return found | {"interval": l2c.to_python(with_interval(), ["logit", "interval"])}


def test_it_passes_ruff_and_strict_mypy(tmp_path):
    need("ruff"), need("mypy")
    for name, export in every_export().items():
        (tmp_path / f"{name}.py").write_text(export.text, encoding="utf-8")
    for command in ("ruff check --isolated --target-version py38 .", "mypy --strict ."):
        done = subprocess.run(
            [sys.executable, "-m", *command.split()],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout


def test_it_runs_on_python_3_8():
    for export in every_export().values():
        assert assert_verified(export, engine="python3.8").engine.startswith("Python 3.8")


def test_the_functions_and_the_mapping_agree():
    model, module = mixed(), loaded(mixed())
    wanted = model.predict_proba({name: [value] for name, value in ROW.items()})[0, 1]
    assert module["probability"](*ROW.values()) == pytest.approx(wanted, abs=1e-12)
    assert module["score"](ROW | {"extra": 1}) == {
        "probability": pytest.approx(wanted, abs=1e-12),
        "prediction": module["predict"](*ROW.values()),
    }
    with pytest.raises(TypeError):
        module["probability"](1, 2)


@pytest.mark.parametrize(
    "value", [Decimal("0.5"), Fraction(1, 2), np.float32(0.5), np.float64(0.5)]
)
def test_other_kinds_of_number_are_scored_in_double_precision(value):
    found = loaded(l2c.from_coefficients({"x": 0.1, "y": 1}))["probability"](value, 0)
    assert type(found) is float
    assert found == pytest.approx(1 / (1 + math.exp(-0.05)), abs=1e-15)


@pytest.mark.parametrize("value", ["1", b"1", [1], 10**400, object(), 1j])
def test_what_is_not_a_number_has_no_score(value):
    assert loaded(l2c.from_coefficients({"x": 0.1}))["probability"](value) is None


def test_as_a_script_it_scores_a_csv(tmp_path):
    model = mixed()
    l2c.to_python(model).write(tmp_path)

    def script(text):
        return subprocess.run(
            [sys.executable, "-I", "-S", "score.py"],
            cwd=tmp_path,
            input=text.encode(),
            capture_output=True,
            check=False,
        )

    header = "\ufeffnote," + ",".join(ROW)
    done = script(
        f"{header}\r\n=1+1,40,,TRUE, gold,,post,ad,2.0,,false\r\né,4_0,,1,gold,,web,ad,2,,0\r\n"
    )
    first, second = csv.DictReader(io.StringIO(done.stdout.decode()))
    wanted = model.predict_proba({name: [value] for name, value in ROW.items()})[0, 1]
    assert float(first["probability"]) == pytest.approx(wanted, abs=1e-12)
    assert first["note"] == "'=1+1"
    assert (second["note"], second["probability"], second["prediction"]) == ("é", "", "")
    for text, cause in (("age\n1\n", b"'income'"), (f"{header}\n1,2\n", b"Line 2")):
        assert (script(text).returncode, cause in script(text).stderr) == (2, True)


@pytest.mark.parametrize("cell", [" =1+1", "\t=1", "＝1", "-2+3", "@x", "-1.5", "+5 €", "-", "a=1"])
def test_the_script_defuses_what_the_score_command_does(cell):
    write_csv([pl.DataFrame({"note": [cell]})], stream := io.BytesIO())
    [_, [written]] = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert loaded(mixed())["_safe"](cell) == written
    assert written == ("'" if cell.strip()[-1] in "13x" and cell != "a=1" else "") + cell


def test_the_decision_is_made_on_the_logit():
    model = l2c.from_coefficients({"x": 1.0})
    assert loaded(model)["predict"](1e-17) == model.predict({"x": [1e-17]})[0] == 1
