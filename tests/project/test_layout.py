"""The architecture: imports run one way, and the package list is whole."""

import ast
import dataclasses
import inspect
import subprocess
import sys
import tomllib
from pathlib import Path

import logit2code as l2c
from logit2code.train.options import FitOptions, Options

ROOT = Path(__file__).parents[2]
# A layer may import those on earlier lines, and not the others on its own.
LAYERS = [
    {"errors", "checksums", "phrases"},
    {"extras", "files", "sheet_text"},
    {"model", "databases"},
    {"tables"},
    {"train", "importers", "symbolic"},
    {"targets"},
    {"verification"},
    {"report"},
    {"auditing"},
    {"cli"},
    {"__init__", "__main__"},
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module == "logit2code":
            for name in (alias.name for alias in node.names):
                yield getattr(l2c, name).__module__ if name in l2c.__all__ else f"logit2code.{name}"
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    rank = {layer: place for place, layers in enumerate(LAYERS) for layer in layers}
    for path in (ROOT / "logit2code").rglob("*.py"):
        own = path.relative_to(ROOT / "logit2code").parts[0].removesuffix(".py")
        for package, layer, *_ in (f"{name}.".split(".") for name in imports(path)):
            if package == "logit2code" and layer not in (own, "" if own == "cli" else own):
                assert rank[layer] < rank[own], f"{path.name} in {own} imports {layer}"
            assert package != "sympy" or own in ("symbolic", "targets"), path


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = (path.parent.relative_to(ROOT) for path in (ROOT / "logit2code").rglob("*.py"))
    assert set(listed) == {".".join(folder.parts) for folder in folders} | {"logit2code.templates"}


def test_every_public_name_resolves_and_importing_is_light():
    assert all(callable(getattr(l2c, name)) for name in l2c.__all__)
    code = "import sys, logit2code; assert not {'numpy', 'sympy', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_options_of_fit_are_typed_and_show_in_its_signature():
    options = {field.name: field.type for field in dataclasses.fields(Options)}
    assert FitOptions.__annotations__ == options
    for function in (l2c.fit, l2c.fit_batches, l2c.cross_validate):
        assert inspect.signature(function).parameters["scale"].default == "standard"
