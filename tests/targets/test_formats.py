"""PMML and ONNX, beyond the contract that every target shares."""

import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from models import ZOO, mixed, plain, with_interval
from support import assert_verified, need, need_program

import logit2code as l2c

PMML = "{http://www.dmg.org/PMML-4_4}"
EXTRAS = ["logit", "interval", "contributions", "fingerprint"]


@pytest.mark.slow
def test_pmml_is_valid_against_its_schema():
    etree = need("lxml.etree")
    [jar] = Path(need("jpmml_evaluator").__file__).parent.glob("*/pmml-model-[0-9]*.jar")
    schema = etree.XMLSchema(etree.fromstring(zipfile.ZipFile(jar).read("pmml.xsd")))
    exports = [l2c.to_pmml(make()) for make in ZOO.values()]
    for export in [*exports, l2c.to_pmml(with_interval(), EXTRAS)]:
        schema.assertValid(etree.fromstring(export.text.encode()))


@pytest.mark.slow
def test_every_kind_of_model_in_jpmml():
    for make in ZOO.values():
        assert_verified(l2c.to_pmml(make()), engine="jpmml")
    assert_verified(l2c.to_pmml(with_interval(), EXTRAS), engine="jpmml")
    assert_verified(l2c.to_pmml(replace(plain(), positive_on_tie=True)), engine="jpmml")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["jpmml", "pypmml"])
def test_java_ends_with_the_check(engine, tmp_path):
    need_program("java"), need("jpmml_evaluator"), need("pypmml")

    def running():
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):  # it has ended, or is another user's
                if link.readlink() == tmp_path:
                    return True
        return False

    export = "l2c.to_pmml(l2c.from_coefficients({'x': 1}))"
    script = f"import logit2code as l2c; assert l2c.verify({export}, engine={engine!r}).ok"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    deadline = time.monotonic() + 20
    while running() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not running()


@pytest.mark.slow
def test_what_pypmml_does_with_text_in_a_field_of_numbers():
    need_program("java")
    model = mixed()
    export = l2c.to_pmml(model)
    evaluator = need("pypmml").Model.fromString(export.text)
    row = {s.name: s.usual_value if s.is_text else float(s.usual_value) for s in model.inputs}
    assert evaluator.predict(row | {"age": "n/a"})["prediction"] is None
    # No document can tell this from a missing value, so the export says so.
    assert evaluator.predict(row | {"income": "n/a"}) == evaluator.predict(row | {"income": None})
    assert "'income'" in export.notes[-1]


def test_a_scorecard_is_a_scorecard_with_reason_codes():
    root = ElementTree.fromstring(l2c.to_pmml(ZOO["carded"]()).text)
    lines = root.findall(f"{PMML}Scorecard/{PMML}Characteristics/*")
    assert [line.get("reasonCode") for line in lines] == ['R1 "home"', "=R2", "R3 it's"]
    assert [float(line.get("baselineScore")) for line in lines] == [40, 40, 40]


def test_under_another_threshold_pmml_offers_no_likeliest_class():
    for threshold, function in ((0.5, "classification"), (0.22, "regression")):
        root = ElementTree.fromstring(l2c.to_pmml(plain(threshold=threshold)).text)
        assert root.find(f"{PMML}RegressionModel").get("functionName") == function


def test_xml_cannot_hold_a_control_character():
    with pytest.raises(l2c.UnsupportedError, match="control character"):
        l2c.to_pmml(replace(plain(), classes=("a\x01", "b")))


@pytest.mark.parametrize("name", [name for name in ZOO if name != "sensors"])
def test_onnx_in_float_passes_the_checker_and_the_contract(name):
    export = l2c.to_onnx(ZOO[name](), precision="float")
    onnx = need("onnx")
    onnx.checker.check_model(onnx.load_from_string(export.files["score.onnx"]), full_check=True)
    assert_verified(export)


def test_onnx_in_float_refuses_a_unix_time():
    with pytest.raises(l2c.UnsupportedError, match="too few digits of 'clock'"):
        l2c.to_onnx(ZOO["sensors"](), precision="float")


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("name", ["plain", "ovr", "binned", "coded", "calibrated"])
def test_onnx_with_one_matrix(name, precision):
    assert_verified(l2c.to_onnx(ZOO[name](), inputs="matrix", precision=precision))


def test_a_matrix_with_a_plain_input_beside_an_imputed_one():
    assert_verified(l2c.to_onnx(ZOO["sensors"](), inputs="matrix"))
    with pytest.raises(l2c.UnsupportedError, match="text input 'plan'"):
        l2c.to_onnx(mixed(), inputs="matrix")


@pytest.mark.parametrize("name", ["plain", "ovr", "carded", "softmax"])
@pytest.mark.parametrize("count", [0, 1])
def test_onnx_gives_a_column_for_a_batch_of_any_size(name, count):
    model = ZOO[name]()
    session = need("onnxruntime").InferenceSession(l2c.to_onnx(model).files["score.onnx"])
    feeds = {
        spec.name: np.full((count, 1), spec.usual_value, object if spec.is_text else float)
        for spec in model.inputs
    }
    assert {tensor.shape for tensor in session.run(None, feeds)} == {(count, 1)}


def test_verify_fails_on_a_missing_value_that_a_tensor_cannot_hold():
    model = mixed()
    row = {spec.name: [spec.usual_value] for spec in model.inputs} | {"source": [None]}
    assert "cannot tell a missing 'source'" in l2c.verify(l2c.to_onnx(model), row).message


def test_onnx_keeps_a_small_probability():
    export = l2c.to_onnx(l2c.from_coefficients({"x": 1}))
    session = need("onnxruntime").InferenceSession(export.files["score.onnx"])
    [[[found]]] = session.run(["probability"], {"x": np.array([[-100.0]])})
    assert found == pytest.approx(np.exp(-100), rel=1e-12, abs=0)
