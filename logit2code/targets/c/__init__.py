"""`score.h` and `score.c`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.model.check_rows import Space, as_rows
from logit2code.model.core import Model, refuse_documents, require_model
from logit2code.model.frames import Table
from logit2code.model.inputs import MISSING, UNSEEN
from logit2code.targets.c import spelling
from logit2code.targets.c.fields import INVALID_LEVEL, Category
from logit2code.targets.c.fixed_point.context import fixed_context
from logit2code.targets.c.fixed_point.reference import ONE
from logit2code.targets.c.floating_point.context import floating_context
from logit2code.targets.c.floating_point.precision import without_range
from logit2code.targets.c.interface import Interface, Previous
from logit2code.targets.c.options import MAX_ERROR, COptions
from logit2code.targets.c.tables import blob
from logit2code.targets.export import Export, changed_options
from logit2code.targets.header import header_lines, quoted
from logit2code.targets.rendering import render

_SELF_TEST_ROWS = 6


def to_c(
    model: Model,
    name: str = "score",
    precision: str = "float",
    *,
    single_header: bool = False,
    self_test: bool = False,
    max_error: float | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    whole: Iterable[str] | None = None,
    out_of_range: str = "no-score",
    weights: str = "constant",
    previous: Previous | None = None,
) -> Export:
    """Export C89 that also compiles as C++. docs/c.md has the details.

    Args:
        model: The model to export.
        name: The files' name, and the prefix of every public name in them.
        precision: "float", "double" or "fixed".
        single_header: Write one header and no .c file.
        self_test: Add a function that scores built-in rows and counts the wrong results.
        max_error: In float and fixed point, the largest error allowed in the probability for any
            input in range. The arithmetic is widened until it is met.
        ranges: The lowest and the highest value by input, in place of the training range.
        whole: The inputs that hold only whole numbers.
        out_of_range: In fixed point, a value beyond its range gets "no-score", or with "clamp" is
            scored as the nearest end.
        weights: "constant", or "loadable" for weights that the firmware can replace.
        previous: An earlier export, its header or its folder. The fields keep their order, types
            and scales where those still fit.
    """
    require_model(model)
    refuse_documents(model)
    limits = {key: _plain(ends) for key, ends in (ranges or {}).items()}
    named = None if whole is None else [whole] if isinstance(whole, str) else list(whole)
    layout = COptions(
        model, name, precision, single_header, self_test, max_error, limits, named, out_of_range,
        weights,
    )  # fmt: skip
    fresh = _export(layout)
    return (
        fresh
        if previous is None
        else _keeping_interface(Interface.of(previous, name), layout, fresh)
    )


def _plain(value: Any) -> Any:
    if np.ndim(np.asarray(value, object)):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _keeping_interface(earlier: Interface, layout: COptions, export: Export) -> Export:
    def to_keep(interface: Interface) -> dict[str, Any]:
        return interface.to_keep(with_ranges=layout.loadable and bool(layout.fixed))

    def serves(kept: dict[str, Any], interface: Interface) -> bool:
        return repr(kept) == repr(to_keep(interface))  # The order counts.

    fresh = now = Interface.of(export, layout.name)
    kept = to_keep(earlier)
    if earlier.result != fresh.result:
        kept = {"fields": {name: [None] * 3 for name in earlier.members}}
    if not serves(kept, fresh):
        other = _export(replace(layout, kept=kept))
        now = Interface.of(other, layout.name)
        if not serves(to_keep(now), fresh):
            # The header records the outcome, so that exporting again changes no byte.
            export = other if serves(kept, now) else _export(replace(layout, kept=to_keep(now)))
            now = Interface.of(export, layout.name)
    changes = earlier.changes(now)
    if not changes and earlier.number not in (None, now.number):
        changes = ["the fields are the same, but the earlier firmware cannot load new weights"]
    note = f"The C layout number is now 0x{now.number:08X}: {'; '.join(changes)}."
    dropped = [
        f"The earlier C header had {option}, and this export does not. To keep it, give it again."
        for option in earlier.dropped_options(now)
    ]
    return replace(export, notes=(*export.notes, *[note] * bool(changes), *dropped))


def _export(layout: COptions) -> Export:
    model, name, context = layout.model, layout.name, _context(layout)
    code = ""
    if layout.loadable:  # A blob fits only the code that it was made for.
        bare = context | {"numberless": True, "api": ""}
        code = render("c/functions.c.j2", **bare) + quoted(model.classes)
    number = Interface.read(render("c/score.h.j2", source="", **context)).layout_number(code)
    content = blob(number, model.fingerprint, context["weights"].all) if layout.loadable else b""
    context |= {"layout_number": number, "blob_size": len(content)}
    # The functions come first, since they decide which of the macros above them are needed.
    functions = render("c/functions.c.j2", **context)
    source = render("c/score.c.j2", functions=functions, **context)
    files: dict[str, str | bytes] = {} if layout.single_header else {f"{name}.c": source}
    files[f"{name}.h"] = render("c/score.h.j2", source=source, **context)
    export = Export.sealed(model, "c", files, context["options"], context["notes"])
    weights = {f"{name}.weights": content} if content else {}
    return replace(export, files=export.files | weights, error_bound=layout.error_bound)


def _context(layout: COptions) -> dict[str, Any]:
    model, names, fields = layout.model, layout.names, layout.fields
    options = {"precision": layout.precision} | changed_options(layout)
    options |= {} if layout.whole is None else {"whole": layout.whole}
    if layout.fixed:
        context = fixed_context(layout.fixed, names, fields, layout.loadable)
    else:
        context = floating_context(model, layout.plan, names, fields, layout.loadable) | {
            "fixed": None
        }
    card = model.card if layout.has_card else None
    notes = _notes(layout)
    categories = [field for field in fields if isinstance(field, Category)]
    return context | {
        "header": header_lines(model, options) + notes,
        "options": options,
        "notes": notes,
        "model": model,
        "layout": layout,
        "layout_number": 0,
        "blob_size": 0,
        "numberless": False,
        "p": names.prefix,
        "P": names.upper,
        "read": names.read,
        "readers": names.readers,
        "fields": fields,
        "categories": categories,
        "classes": list(zip(layout.class_constants, map(quoted, model.classes), strict=True)),
        "card": card,
        "reasons": [names.constant(f"reason {part.name}") for part in card.parts] if card else [],
        "indices": layout.index_constants,
        "element": layout.array_type,
        "out": layout.result_type,
        "api": f"{names.upper}_API " if layout.single_header else "",
        "vectors": _vectors(layout) if layout.self_test else [],
        "quoted": quoted,
        "string": spelling.string,
        "whole": spelling.whole,
        "spell": spelling.real,
        "MISSING": MISSING,
        "UNSEEN": UNSEEN,
        "INVALID_LEVEL": INVALID_LEVEL,
    }


def _notes(layout: COptions) -> list[str]:
    if fixed := layout.fixed:
        notes = ["Fixed point gives no points or reasons."] if layout.model.card else []
        return notes + [f"Fixed point {cost}" for cost in fixed.costs]
    if layout.precision == "float" and layout.plan.real == "double":
        remedy = " With `ranges`, float may do." if without_range(layout.plan.model) else ""
        return [
            "The C code computes in double, since float would not be precise enough for this "
            "model. That is some 45 times slower on a Cortex-M4F, and does not compile on AVR."
            + remedy
        ]
    notes = [
        f"The C field for {quoted(name)} is {ctype}: a float cannot hold enough of its digits."
        + f" Its missing value is {layout.names.upper}_MISSING_WHOLE." * (ctype == "int64_t")
        for name, ctype in layout.plan.wide.items()
    ]
    if layout.max_error is None and (layout.error_bound or 0) > MAX_ERROR:
        notes.append(f"The C code's error bound is {layout.error_bound}; `max_error` lowers it.")
    return notes


def _vectors(layout: COptions) -> list[tuple[str, list[str]]]:
    """Rows that have a score, each with the outputs to expect."""
    model, space, rng = layout.model, Space(layout.model), np.random.default_rng(2)
    anchor, _ = space.anchor_and_near(rng)
    rows: list[dict[str, Any]] = []
    for spread in (0.1, 1.0):
        for row in as_rows(space.sample(rng, _SELF_TEST_ROWS // 2, spread, anchor)):
            for name, number in layout.fixed_numbers.items():
                row[name] = number.nearest(row[name])
            rows.append({f.spec.name: layout.snap(f, row[f.spec.name]) for f in layout.fields})
    table = Table({name: [row[name] for row in rows] for name in model.by_name})
    expected = model.predict_proba(table)[:, -len(model.logits) :].tolist()

    def constant(probability: float) -> str:
        if layout.fixed:
            return f"{round(probability * ONE)}U"
        return spelling.real(probability if probability > 1e-30 else 0.0, layout.precision)

    return [
        (layout.initialiser(row), list(map(constant, wanted)))
        for row, wanted in zip(rows, expected, strict=True)
        if not math.isnan(wanted[0])
        if layout.fixed or all(row[name] != 0 for name in layout.plan.never_zero)
    ]
