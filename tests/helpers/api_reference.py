"""Makes docs/api.md from the docstrings of the public names."""

import inspect
import json
import re
from pkgutil import resolve_name

import logit2code as l2c

_MODEL_METHODS = (
    "predict_proba predict decision_function interval contributions points reasons coefficients "
    "rules summary save to_json"
)
# A name with a colon is the type of a result, which is not at the top level.
SECTIONS = {
    "Training": "fit fit_batches cross_validate recalibrate",
    "Importing": " ".join(name for name in l2c.__all__ if name.startswith("from_")),
    "The model": f"Model {' '.join(f'Model.{n}' for n in _MODEL_METHODS.split())} load estimates",
    "Scorecards": "scorecard card_rows bin_tables cutoff_table",
    "Exporting": " ".join(name for name in l2c.__all__ if name.startswith("to_"))
    + " Export Export.write",
    "Checking": "verify audit compare report_html Evidence Evidence.of",
    "Reading tables": "read_table ReadOptions",
    "Results": (
        "auditing.findings:Audit train.binning.bin_tables:Bin train.binning.bin_tables:BinTable "
        "model.scorecard:CardRow model.coefficients:Coefficient auditing.comparison:Comparison "
        "report.cutoffs:Cutoff model.inference:Estimate verification:Report tables:TypedTable "
        "tables:TypedTable.batches train:Validation"
    ),
}
ERRORS = [name for name in l2c.__all__ if name.endswith("Error")]
NAMES = [name for names in SECTIONS.values() for name in names.split()]

_INTRODUCTION = """\
# API reference

This page lists every public name of the Python API. Use them as `l2c.fit`, `l2c.to_sql` and so \
on, after `import logit2code as l2c`. The classes under Results are what those functions return. \
The source has type annotations, so your editor shows the types.

<!-- Generated from the docstrings. To update it, run:
LOGIT2CODE_UPDATE_GOLDEN=1 python -m pytest tests/project/test_api_reference.py -->
"""


def find(name):
    return resolve_name(f"logit2code.{name}" if ":" in name else f"logit2code:{name}")


def parse(thing):
    """A docstring's prose, the heading of its list (Args or Attributes), and that list."""
    prose, *rest = re.split(r"\n\n(Args|Attributes):\n", inspect.getdoc(thing))
    heading, items = rest or ("Args", "")
    entries = re.findall(r"(?m)^    ([\w*]+): (.*(?:\n {8}.*)*)", items)
    return prose, heading, {name: " ".join(text.split()) for name, text in entries}


def parameters(thing):
    found = inspect.signature(thing).parameters.values()
    return {"**" * (p.kind is p.VAR_KEYWORD) + p.name: p for p in found if p.name != "self"}


def page():
    parts = [_INTRODUCTION, "| Section | Names |\n|---|---|"]
    for title, names in SECTIONS.items():
        links = (_link(name) for name in names.split() if "." not in _short(name))
        parts.append(f"| {title} | {', '.join(links)} |")
    for title, names in SECTIONS.items():
        parts += [f"\n## {title}", *map(_entry, names.split())]
    parts.append(
        "\n## Errors\n\nEach is a subclass of `Error`.\n\n| Exception | Cause |\n|---|---|"
    )
    parts += [f"| `{name}` | {inspect.getdoc(find(name))} |" for name in ERRORS]
    return "\n".join(parts) + "\n"


def _short(name):
    return name.rpartition(":")[2]


def _heading(name):
    """The word "class" keeps the links to `Audit` and `audit` apart."""
    return f"class {_short(name)}" if inspect.isclass(find(name)) else _short(name)


def _link(name):
    return f"[`{_short(name)}`](#{_heading(name).lower().replace(' ', '-')})"


def _entry(name):
    thing = find(name)
    prose, heading, entries = parse(thing)
    parts = [f"\n### {_heading(name)}"]
    if heading == "Args":
        parts.append(f"`{_short(name)}({', '.join(_signature(thing, entries))})`")
    parts += [" ".join(paragraph.split()) for paragraph in prose.split("\n\n")]
    if entries:
        rows = (f"| `{key}` | {text} |" for key, text in entries.items())
        head = "Parameter" if heading == "Args" else "Attribute"
        parts.append("\n".join([f"| {head} | Meaning |", "|---|---|", *rows]))
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", "\n\n".join(parts))


def _signature(thing, entries):
    starred = False
    for name, parameter in parameters(thing).items():
        if parameter.kind is parameter.KEYWORD_ONLY and not starred:
            if "**options" in entries:
                yield "**options"
                return
            starred = True
            yield "*"
        default = parameter.default
        yield name if default is parameter.empty else f"{name}={_default_text(default)}"


def _default_text(value):
    if isinstance(value, str):
        return json.dumps(value)
    return repr(value) if isinstance(value, int | float | tuple | None) else "..."
