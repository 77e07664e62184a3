"""An audit as one query, which reads the table once and gives a row for each input and band."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Float

from logit2code.errors import UnsupportedError
from logit2code.model.naming import label_text
from logit2code.model.stability import HALF_ROW, Grouping, score_edges, training_rows
from logit2code.model.terms import readable_edge, special_codes
from logit2code.symbolic.nodes import Lookup
from logit2code.targets.identifiers import Identifiers
from logit2code.targets.rendering import render_part
from logit2code.targets.sql import forms, syntax
from logit2code.targets.sql.layers import Layers, with_clause
from logit2code.targets.sql.options import SqlOptions
from logit2code.targets.sql.printer import SqlPrinter
from logit2code.targets.sql.reading import Reader
from logit2code.targets.sql.syntax import case

# A cell is the number of a value's group, with _OUTSIDE added beyond the training range.
_MISSING, _UNSEEN, _OUTSIDE = 30, 31, 100
_MOST_ITEMS = 400  # SQLite joins at most 500 SELECTs
_STEPS = ("cells", "items", "slots", "pairs", "counts", "totals", "shares", "terms", "figures")


@dataclass(frozen=True)
class _Item:
    """An input, or the probability of one class."""

    name: str
    cell: str
    shares: dict[int, float] | None  # in training, by group
    bands: Sequence[str] = ()


def audit(request: SqlOptions) -> str:
    model, dialect = request.model, request.rules
    if len(model.inputs) + len(model.logits) > _MOST_ITEMS:
        raise UnsupportedError(
            f"An audit query takes at most {_MOST_ITEMS} inputs and classes; audit a file instead."
        )
    layers, scorer = forms.start(request, "table", "t.", ["probability"])
    scores = {f"score_{k}": value for k, value in enumerate(scorer.values("probability"))}
    layers.add("scores", scores)
    items = _input_items(request, layers) + _score_items(request, layers, list(scores))
    subqueries, last = layers.chain([f"{i.cell} AS cell_{n}" for n, i in enumerate(items, 1)])
    source = f"{request.table_text} {dialect.table_alias}t{request.filter_text}"
    free = Identifiers([*subqueries, *request.table_parts], key=str.casefold)
    names = {step: free.one(f"audit_{step}") for step in _STEPS}

    def double(value: float) -> str:
        return syntax.number(dialect, value, alone=True)

    def by_number(subject: str, values: dict[int, str], default: str | None = None) -> str:
        return case([(str(number), value) for number, value in values.items()], default, subject)

    numbered = dict(enumerate(items, 1))
    expected = {
        n: by_number("c.grp", {g: double(share) for g, share in item.shares.items()}, double(0))
        for n, item in numbered.items()
        if item.shares
    }
    lines = {n * _OUTSIDE: item.name for n, item in numbered.items()}
    lines |= {n * _OUTSIDE + g: b for n, i in numbered.items() for g, b in enumerate(i.bands, 1)}
    nothing = f"CAST(NULL AS {dialect.double})"
    rest = render_part(
        "sql/audit.sql.j2",
        **names,
        dialect=dialect,
        inputs=len(model.inputs),
        count=len(items),
        cell=by_number("i.item", {n: f"s.cell_{n}" for n in numbered}),
        expected=by_number("c.item", expected) if expected else nothing,
        name=by_number("f.line_number", {n: syntax.string(dialect, t) for n, t in lines.items()}),
        lines=", ".join(map(str, sorted(lines))),
        half=double(HALF_ROW),
        least=double(HALF_ROW / training_rows(model)),
        missing=_MISSING,
        unseen=_UNSEEN,
        outside=_OUTSIDE,
    )
    first = {name: query.text(source) for name, query in subqueries.items()}
    return with_clause(first | {names["cells"]: last.text()}, "").rstrip() + ",\n" + rest


def _input_items(request: SqlOptions, layers: Layers) -> list[_Item]:
    model, dialect = request.model, request.rules
    # Every value has a group, even one that has no score.
    specs = {
        s.name: s if s.is_document else replace(s, missing_ok=True, unseen_ok=s.is_category)
        for s in model.inputs
    }
    columns = {name: syntax.name(dialect, column) for name, column in request.column_of.items()}
    reader = Reader(dialect, specs, layers, columns, request.kinds)
    readable = reader.parse_each()
    printer, codes, items = SqlPrinter(reader), special_codes(model.logits), []
    for spec in model.inputs:
        grouping, name = Grouping.of(model, spec), spec.name
        numbers = [*range(grouping.size - 2), _MISSING, _UNSEEN]
        if spec.is_category:
            groups = (Float(numbers[group]) for group in grouping.group_of_slot.tolist())
            cell = printer(Lookup(name, *groups))
        elif spec.is_document:
            length = f"LENGTH({reader.text(name, ())})"
            bands = _band(printer, length, grouping.edges)
            cell = case([(f"{length} IS NULL", str(_MISSING))], bands)
        else:
            cell = _number_cell(printer, grouping, sorted(codes.get(name, ())))
        if name in readable:
            cell = case([(f"{layers.local(readable[name])} = 1", cell)], str(_UNSEEN))
        known = grouping.shares
        shares = None if known is None else dict(zip(numbers, known.tolist(), strict=True))
        items.append(_Item(name, cell, shares))
    return items


def _number_cell(printer: SqlPrinter, grouping: Grouping, codes: Sequence[float]) -> str:
    spec, literal = grouping.spec, printer.literal
    value = printer.nullable(spec.name)
    group = _band(printer, value, grouping.edges)
    if spec.usual_range:
        inside = [f"{value} BETWEEN {' AND '.join(map(literal, spec.usual_range))}"]
        inside += [f"{value} = {literal(code)}" for code in codes]
        group += " + " + case([(" OR ".join(inside), "0")], str(_OUTSIDE))
    # In SQLite, text is above every number.
    is_number = printer.finite(value) + f" AND {value} < 1e308" * (printer.dialect.name == "sqlite")
    return case([(f"{value} IS NULL", str(_MISSING)), (is_number, group)], str(_UNSEEN))


def _band(printer: SqlPrinter, value: str, edges: Sequence[float]) -> str:
    # `<= 0` stands for `< 5e-324`, a literal that some engines read as 0.
    branches = [
        (f"{value} {'<=' if is_closed else '<'} {printer.literal(edge)}", str(number))
        for number, (edge, is_closed) in enumerate(map(readable_edge, edges))
    ]
    return case(branches, str(len(edges))) if branches else "0"


def _score_items(request: SqlOptions, layers: Layers, keys: Sequence[str]) -> list[_Item]:
    model, items = request.model, []
    printer = SqlPrinter(Reader(request.rules, {}, layers, {}, {}))
    for place, (key, label) in enumerate(zip(keys, model.classes[-len(keys) :], strict=True)):
        edges, shares = score_edges(model, place)
        value, name = layers.local(key), f"P({label_text(label)})"
        cell = case([(f"{value} IS NULL", str(_MISSING))], _band(printer, value, edges))
        ends = zip((0, *edges), (*edges, 1), strict=True)
        bands = [f"{name} from {low:.10g} to {high:.10g}" for low, high in ends]
        items.append(_Item(name, cell, dict(enumerate(shares)), bands))
    return items
