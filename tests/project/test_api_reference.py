"""docs/api.md is made from the docstrings. LOGIT2CODE_UPDATE_GOLDEN=1 writes it afresh."""

import dataclasses
import os
from pathlib import Path

import api_reference
import pytest

import logit2code as l2c

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_page_is_what_the_docstrings_say_today():
    if os.environ.get("LOGIT2CODE_UPDATE_GOLDEN"):
        PAGE.write_text(api_reference.page(), encoding="utf-8", newline="\n")
    assert PAGE.read_text(encoding="utf-8") == api_reference.page()


def test_the_page_has_every_public_name():
    assert set(l2c.__all__) <= {*api_reference.NAMES, *api_reference.ERRORS}


@pytest.mark.parametrize("name", api_reference.NAMES)
def test_a_docstring_explains_each_parameter_and_names_nothing_else(name):
    thing = api_reference.find(name)
    _, heading, entries = api_reference.parse(thing)
    if heading == "Attributes":
        assert entries.keys() <= {*dir(thing), *(f.name for f in dataclasses.fields(thing))}
        return
    wanted = list(api_reference.parameters(thing))
    if "**options" in entries:
        wanted = [*wanted[: wanted.index("progress") + 1], "**options"]
    if name.startswith("Model.") and wanted == ["X"]:  # the class explains it once for all
        wanted = []
    assert list(entries) == wanted
