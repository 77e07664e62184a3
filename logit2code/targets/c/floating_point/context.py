"""What the templates for floating-point code need."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from logit2code.model.core import Model
from logit2code.model.scoring import guarded_by_sum
from logit2code.model.terms import Linear
from logit2code.symbolic.program import Check, Program, express, express_extras
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.c import spelling
from logit2code.targets.c.fields import Category, Field
from logit2code.targets.c.floating_point import precision
from logit2code.targets.c.floating_point.matrix import Matrix
from logit2code.targets.c.floating_point.precision import Plan
from logit2code.targets.c.floating_point.printer import CPrinter, TermPrinter
from logit2code.targets.c.tables import Tables

# Neither exp needs libm, and both vectorise. The first is a polynomial at x / 2**halvings, squared
# as often: Taylor's in double, and in float the quartic with the least error in a probability that
# keeps one of 1e-12 within 0.09%. The second spares softmax a division for each class: it is the
# quartic with the least relative error (3e-6) as 2**-f from 0 to 1.
_GROWTH = {
    "float": ([0.0574807621, 0.159242367, 0.500806671, 0.999980158, 1.0], 5),
    "double": ([1 / math.factorial(power) for power in range(10, -1, -1)], 7),
}
_DECAY = [0.0068318946, -0.053223576, 0.23945674, -0.69306356, 1.0]
_POINTS_BUDGET = 400.0


def floating_context(
    model: Model, plan: Plan, names: spelling.Names, fields: Sequence[Field], loadable: bool
) -> dict[str, Any]:
    printer = CPrinter(plan, names, fields, Tables(names, False))
    table_printer = TermPrinter(plan, names, fields, Tables(names, loadable))
    matrix = Matrix.of(plan.model, [field.spec.name for field in fields], loadable)
    by_table = loadable or (matrix.is_smaller and model.link != "identity")
    sizes = [plan.unknown_size] if plan.unknown_size else []
    bodies: dict[str, Any] = {}
    if not by_table:
        program = express(plan.model, sizes)
        bodies["sum"] = _guarded(printer, plan, program, fields, program.guarded_by_sum)
    extras = dict(Scorer.of(model).sums)
    if len(matrix.logits) < len(model.logits):
        extras["first"] = model.logits[:1]
    for name, sums in extras.items():
        adapted = [plan.adapt(s, _POINTS_BUDGET if name == "points" else math.inf) for s in sums]
        bodies[name] = _body(printer, plan, express_extras(model, adapted))
    has_matrix = by_table or (matrix.is_compact and model.link != "identity")
    growth, halvings = _GROWTH[plan.real]
    has_block = has_matrix and not sizes and matrix.is_compact and model.link != "ovr"
    has_matrix &= by_table or has_block or plan.real == "float"
    return {
        "real": plan.real,
        "literal": lambda value: spelling.real(value, plan.real),
        "bodies": bodies,
        "matrix": _matrix(table_printer, plan, matrix, fields, sizes) if has_matrix else None,
        "limit": (table_printer if loadable else printer).literal(model.decision.limit),
        "tables": printer.tables.all,
        "weights": table_printer.tables,
        "helpers": printer.helpers | table_printer.helpers | ({"cap"} if plan.caps else set()),
        "libm": sorted(printer.libm | table_printer.libm),
        "caps": plan.caps,
        "sized": bool(sizes),
        "largest_size": precision.LARGEST_SIZE,
        "saturated": precision.SATURATED,
        "error_per_size": precision.ERROR_PER_SIZE,
        "has_block": has_block,
        "growth": [c / 2 ** (halvings * p) for p, c in enumerate(growth[::-1])][::-1],
        "halvings": halvings,
        "decay": _DECAY,
    }


def _matrix(
    printer: CPrinter, plan: Plan, matrix: Matrix, fields: Sequence[Field], sizes: list[Linear]
) -> dict[str, Any]:
    tables, real, logits = printer.tables, plan.real, matrix.logits
    # A wide field loses its centre in its own type. Other centres are subtracted below.
    terms, centres = [], []
    for term, centre in zip(matrix.terms, matrix.centres, strict=True):
        is_wide = bool(Linear.of(term).names & plan.wide.keys())
        terms.append(Linear(0.0, {term: 1.0}, {term: centre} if is_wide and centre else {}))
        centres.append(None if is_wide or not (centre or tables.loadable) else centre)
    is_raw = matrix.is_raw and not (plan.wide or plan.caps or sizes)
    program = express(plan.model, [] if is_raw else [*terms, *sizes], [Linear()])
    guarded = guarded_by_sum(terms, plan.model.by_name)
    body = _guarded(printer, plan, Program(program.steps, (), program.extras), fields, guarded)
    for place, amount in enumerate(centres):
        if amount is not None and not is_raw:
            body["results"][place] = f"({body['results'][place]}) - ({printer.literal(amount)})"
    is_plain = is_raw and not (tables.loadable or any(centres))
    levels = {}
    for field in fields:
        if isinstance(field, Category):
            found = [logit.groups.levels.get(field.spec.name, {}) for logit in logits]
            rows = [[weights.get(slot, 0.0) for weights in found] for slot in field.slots]
            levels[field.name] = tables.add(f"{field.name}_weights", real, rows)
    intercepts = tables.add("intercepts", real, [logit.constant for logit in logits])
    return body | {
        "count": len(terms),
        "logits": len(logits),
        "plain": is_plain,
        "centres": is_raw and not is_plain and tables.add("centres", real, matrix.centres),
        "levels": levels,
        "intercepts": intercepts,
        "weights": tables.add("weights", real, matrix.weights) if terms else None,
    }


def _guarded(
    printer: CPrinter, plan: Plan, program: Program, fields: Sequence[Field], safe: Collection[str]
) -> dict[str, Any]:
    """`safe` are the inputs whose unfit values show in the sum."""
    body = _body(printer, plan, program)
    guards = (_guard(printer, plan, safe, f) for f in fields if not isinstance(f, Category))
    return body | {"guards": [*filter(None, guards), *body["checks"]]}


def _body(printer: CPrinter, plan: Plan, program: Program) -> dict[str, Any]:
    printer.used = {}
    lets = [(printer(let.symbol), printer(let.value)) for let in program.lets]
    values = [printer.lines(value) for value in (*program.logits, *program.extras)]
    checks = []
    for step in program.steps:
        if isinstance(step, Check):
            test = printer(step.test)
            checks.append(
                test
                if step.unless_missing is None
                else f"({printer(step.unless_missing)} || {test})"
            )
    used = printer.used.values()
    return {
        "lets": lets,
        "results": values,
        "checks": checks,
        "categories": [field for field in used if isinstance(field, Category)],
        "capped": [field for field in used if field.spec.name in plan.caps],
    }


def _guard(printer: CPrinter, plan: Plan, safe: Collection[str], field: Field) -> str | None:
    name, optional = field.spec.name, field.spec.missing_ok
    if field.ctype == "int64_t":
        # A NaN that is assigned to the field becomes its lowest value, its highest or zero.
        refused = [2**63 - 1, *[0] * (name in plan.never_zero)]
        tests = [f"({field.place} != {spelling.whole(value, 'int64_t')})" for value in refused]
        return " && ".join([f"!{printer.missing(field)}"] * (not optional) + tests)
    if name in safe and name not in plan.caps:
        return None
    value = field.place if field.ctype == plan.real else f"(float){field.place}"
    finite = f"({printer.helper('is_finite', value)} != 0)"
    return f"({printer.missing(field)} || {finite})" if optional else finite
