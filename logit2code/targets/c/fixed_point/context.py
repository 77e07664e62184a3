"""What the templates for fixed-point code need."""

from collections.abc import Iterable, Sequence
from typing import Any

from logit2code.targets.c.fields import Category, Field
from logit2code.targets.c.fixed_point.reference import FixedModel
from logit2code.targets.c.spelling import Names
from logit2code.targets.c.tables import Tables

_WIDEST_FIELD = 8  # bytes


def fixed_context(
    fixed: FixedModel, names: Names, fields: Sequence[Field], loadable: bool
) -> dict[str, Any]:
    word, signed = f"uint{fixed.bits}_t", f"int{fixed.bits}_t"
    field_type = f"int{fixed.field_bits}_t"
    by_input = {number.spec.name: number for number in fixed.numbers}
    tables = Tables(names, loadable)

    def wrapped(rows: Iterable[Iterable[int]]) -> list[list[int]]:
        half = 1 << (fixed.bits - 1)
        return [[(value + half) % (2 * half) - half for value in row] for row in rows]

    numbers, levels = [], []
    for field in fields:
        if isinstance(field, Category):
            rows = dict(zip(field.spec.codes, fixed.tables[field.spec.name], strict=True))
            by_level = wrapped(rows[slot] for slot in field.slots)
            levels.append((field, tables.add(f"by_{field.name}", signed, by_level)))
            continue
        number = by_input[field.spec.name]
        entry: dict[str, Any] = {"field": field, "number": number}
        entry["weights"] = wrapped([number.weights])[0]
        entry["integer_setter"] = setter = names.static(f"set_{field.name}")
        entry["integer_store"] = names.static(f"store_{field.name}")
        if not number.whole:
            entry["real_store"] = names.static(f"store_{field.name}_real")
            entry["real_setter"] = setter
            entry["integer_setter"] = names.static(f"set_{field.name}_scaled")
            entry["scale"] = names.constant(f"{field.name} scale")
            entry["macro"] = names.constant(f"{field.name} from real")
        if number.steps and number.edges:
            entry["edges"] = tables.add(f"{field.name}_edges", field_type, number.edges)
        if number.steps:
            entry["steps"] = tables.add(f"by_{field.name}", signed, wrapped(number.steps))
        numbers.append(entry)
    ordered = [entry["number"] for entry in numbers]
    count = len(fixed.starts)
    # One logit is fastest with each weight beside its range, in a single pass.
    single_pass = count == 1 and not loadable
    narrow = not loadable and all(abs(w) < 2**15 for number in ordered for w in number.weights)
    # `int` is the fastest type that holds 16 bits, on AVR and on ARM alike.
    weight_type = "int" if narrow else signed
    named: dict[str, str] = {}
    if ordered and not single_pass:
        by_logit = zip(*(number.weights for number in ordered), strict=True)
        named["weights"] = tables.add("weights", weight_type, wrapped(by_logit))
        if fixed.fine_bits:
            fractions = zip(*(number.fine_weights for number in ordered), strict=True)
            named["fine"] = tables.add("fine_weights", "uint16_t", list(map(list, fractions)))
    if any(number.if_missing is not None for number in ordered):
        absent = wrapped(number.if_missing or [0] * count for number in ordered)
        named["if_missing"] = tables.add("if_missing", signed, absent)
    starts = [start % 2**fixed.bits for start in fixed.starts]
    if not single_pass:
        named["starts"] = tables.add("starts", word, starts)
    if loadable and count == 1:
        named["cutoff"] = tables.add("cutoff", word, [fixed.cutoff])
    edges = {entry["field"].name: entry["edges"] for entry in numbers if "edges" in entry}
    by_name = {field.spec.name: field for field in fields}
    card_tables = []
    for name, points in fixed.card.points.items() if fixed.card else ():
        field = by_name[name]
        if isinstance(field, Category):
            points = [points[field.spec.codes[slot]] for slot in field.slots]
        card_tables.append({"field": field, "points": points, "edges": edges.get(field.name)})
    # Only an input with a weight needs all of its steps, and 16 bits halve an 8-bit chip's work.
    longest = max((n.high - n.low for n in ordered if any(n.weights + n.fine_weights)), default=0)
    step_type = "unsigned int" if fixed.field_bits == 16 else f"u{field_type}"
    return {
        "fixed": fixed,
        "card_tables": card_tables,
        "word": word,
        "signed": signed,
        "field_type": field_type,
        # Sensors saturate at the lowest int16_t, so a setter tells a missing value by its type.
        "missing_type": "int64_t" if fixed.field_bits == 16 else field_type,
        "low_type": "int" if fixed.field_bits == 16 else field_type,
        "step_type": step_type,
        "offset_type": "uint16_t" if len(fields) * _WIDEST_FIELD < 2**16 else "uint32_t",
        "span_type": "uint16_t"
        if all(n.high - n.low < 2**16 for n in ordered)
        else f"u{field_type}",
        "factor_type": "unsigned int" if longest < 2**16 else step_type,
        "weight_type": weight_type,
        "curve_type": "uint16_t" if fixed.curve.unit_bits < 16 else "uint32_t",
        "numbers": numbers,
        "levels": levels,
        "single_pass": single_pass,
        "starts": starts,
        "named": named,
        "weights": tables,
    }
