"""How each feature becomes sympy. `model.evaluate` holds the only other definition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, Integer, Mul, Symbol

from logit2code.model import build
from logit2code.model.definition import Definition
from logit2code.model.functions import EXP_LIMIT, base_limit
from logit2code.model.inputs import Slot
from logit2code.model.scoring import guarded_by_sum
from logit2code.model.terms import (
    MISSING_BIN,
    Apply,
    Bins,
    Condition,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Product,
    Value,
    Words,
    arguments,
    fold,
    walk,
    word_sums,
)
from logit2code.symbolic.nodes import (
    Below,
    Call,
    Choice,
    Column,
    Equal,
    Filled,
    Item,
    Lookup,
    Missing,
    Test,
    WordSums,
    choice,
    minus,
    number,
    times,
    total,
)

# More bins than this are searched as a tree: spreadsheets and compilers limit nesting.
_LONGEST_CHAIN = 12


@dataclass(frozen=True)
class Let:
    """A value that is used more than once."""

    symbol: Symbol
    value: Expr


@dataclass(frozen=True)
class Check:
    """The row gets no score unless the test holds, or its value is missing."""

    test: Test
    unless_missing: Missing | None


@dataclass(frozen=True)
class Program:
    """Run the steps in order; then the logits and extras can be computed.

    Every category has a Lookup among the terms of a logit, which guards it. Of the numeric inputs,
    those in `guarded_by_sum` need no guard but one test that the logits are finite. A document
    always needs a guard of its own.
    """

    steps: tuple[Let | Check, ...]
    logits: tuple[Expr, ...]
    extras: tuple[Expr, ...]
    guarded_by_sum: frozenset[str] = frozenset()

    @property
    def lets(self) -> list[Let]:
        return [step for step in self.steps if isinstance(step, Let)]


def express(
    model: Definition, extras: Sequence[Linear] = (), logits: Sequence[Linear] | None = None
) -> Program:
    """The model's logits and guards, and any further Linears that the target will give.

    `logits` stands in for the model's own, where a target computes something else from the row.
    """
    if logits is None:
        bounded = model.link == "identity"
        logits = [build.clip(model.logits[0], 0.0, 1.0)] if bounded else model.logits
    # A term with no weight is left out; conditions and input guards still see to its rows.
    logits = [_without_zeros(logit) for logit in logits]
    looked_up = {name for logit in logits for name in logit.groups.levels}
    guards = [
        build.level(spec.name, spec.levels[0])
        for spec in model.inputs
        if spec.is_category and spec.name not in looked_up
    ]
    logits[0] = fold([logits[0], *guards], [1.0] + [0.0] * len(guards)) if guards else logits[0]
    program = _translate(model, logits, extras, model.all_conditions)
    return replace(program, guarded_by_sum=guarded_by_sum(logits, model.by_name))


def express_extras(model: Definition, extras: Sequence[Linear]) -> Program:
    """Linears alone, with no guards: for code that runs once a row is known to have a score."""
    return _translate(model, [], extras, ())


def _translate(
    model: Definition,
    logits: Sequence[Linear],
    extras: Sequence[Linear],
    conditions: Sequence[Condition],
) -> Program:
    extras = [_without_zeros(extra) for extra in extras]
    translator = _Translator(model, [*logits, *extras], [c.argument for c in conditions])
    for condition in conditions:
        test = Test(condition.relation, translator.nested(condition.argument))
        translator.steps.append(Check(test, translator.missing(condition.argument)))
    values = [translator.sum(linear, constant_first=True) for linear in [*logits, *extras]]
    count = len(logits)
    return Program(tuple(translator.steps), tuple(values[:count]), tuple(values[count:]))


def _without_zeros(linear: Linear) -> Linear:
    weights = {feature: weight for feature, weight in linear.weights.items() if weight}
    if len(weights) == len(linear.weights):
        return linear
    return Linear(
        linear.constant, weights, {f: c for f, c in linear.centres.items() if f in weights}
    )


class _Translator:
    def __init__(self, model: Definition, roots: list[Linear], tested: list[Linear]) -> None:
        self._inputs = model.by_name
        self._known: dict[Linear, Expr] = {}
        self._lets = 0
        self.steps: list[Let | Check] = []
        self._uses = Counter(tested)
        for linear in walk([*roots, *tested]):
            self._uses.update(part for f in linear.groups.single for part in arguments(f))
            for fill in (f for f in linear.groups.single if isinstance(f, Fill)):
                self._uses[fill.argument] += len(fill.codes)
            for bins, pieces in linear.groups.pieces.items():
                self._uses[bins.argument] += len(bins.edges) + any(power for _, power in pieces)
        self._words: dict[Words, Expr] = {}
        for sums in word_sums([*roots, *tested]).values():
            found = self._let(WordSums(sums))
            for place, words in enumerate(sums):
                self._words[words] = Item(found, Integer(place)) if len(sums) > 1 else found

    def _let(self, value: Expr) -> Symbol:
        self._lets += 1
        symbol = Symbol(f"part_{self._lets}")
        self.steps.append(Let(symbol, value))
        return symbol

    def nested(self, linear: Linear) -> Expr:
        if linear not in self._known:
            value = self.sum(linear)
            trivial = len(linear.weights) < 2 and all(isinstance(f, Value) for f in linear.weights)
            is_shared = self._uses[linear] > 1 and not trivial
            self._known[linear] = self._let(value) if is_shared else value
        return self._known[linear]

    def missing(self, linear: Linear) -> Missing | None:
        """The test that the Linear is missing, unless such a row has no score anyway."""
        names = [name for name in sorted(linear.required) if self._inputs[name].missing_ok]
        return Missing(*map(Column, names)) if names else None

    def sum(self, linear: Linear, constant_first: bool = False) -> Expr:
        """Terms stay in the model's order, with each table where its first entry was."""
        groups = linear.groups
        levels, pieces = dict(groups.levels), dict(groups.pieces)
        crossed, absorbed = _crossed_tables(linear)
        terms: list[Expr] = []
        for feature, weight in linear.weights.items():
            if isinstance(feature, Level):
                if feature.name in levels:
                    terms.append(self._lookup(feature.name, levels.pop(feature.name)))
            elif isinstance(feature, Piece):
                if feature.bins in pieces:
                    terms.append(self._pieces(feature.bins, pieces.pop(feature.bins)))
            elif feature not in absorbed:
                terms.append(times(weight, self._factors(feature, linear.centres.get(feature, 0))))
            elif table := crossed.pop(absorbed[feature], None):
                name, others = absorbed[feature]
                lookup = self._lookup(name, table.groups.levels[name], table.constant)
                terms.append(times(1.0, [lookup, *map(self.nested, others)]))
        constant = [number(linear.constant)] if linear.constant else []
        return total(constant + terms if constant_first else terms + constant)

    def _lookup(self, name: str, weights: Mapping[Slot, float], base: float = 0.0) -> Expr:
        slots = self._inputs[name].codes
        return Lookup(name, *(number(base + weights.get(slot, 0.0)) for slot in slots))

    def _factors(self, feature: Feature, centre: float) -> list[Expr]:
        if isinstance(feature, Product) and not centre:
            return [self.nested(factor) for factor in feature.factors]
        if isinstance(feature, Fill):
            return [self._fill(feature, centre)]
        return [minus(self._feature(feature), centre)]

    def _fill(self, fill: Fill, centre: float) -> Expr:
        missing, present = self.missing(fill.argument), self.nested(fill.argument)
        if missing and isinstance(present, Column) and not centre and not fill.codes:
            return Filled(present.name, number(fill.value))
        tests = [*filter(None, [missing]), *(Equal(present, number(code)) for code in fill.codes)]
        # A narrow format may hold the replacement's distance from the centre, but not it.
        distance = number(fill.value - centre)
        return choice([(test, distance) for test in tests], minus(present, centre))

    def _feature(self, feature: Feature) -> Expr:
        match feature:
            case Value(name):
                return Column(name)
            case Words():
                return self._words[feature]
            case Product(factors):
                return times(1.0, [self.nested(factor) for factor in factors])
            case Apply("exp", (argument,)):
                return Call("exp", _clipped(self.nested(argument), EXP_LIMIT))
            case Apply("power", (base, exponent)):
                limited = _clipped(self.nested(base), base_limit(exponent.constant))
                return Call("power", limited, number(exponent.constant))
            case Apply(function, operands):
                return Call(function, *map(self.nested, operands))
        raise AssertionError(feature)

    def _pieces(self, bins: Bins, weights: Mapping[tuple[int, int], float]) -> Expr:
        degree = max(power for _, power in weights)

        def polynomial(slot: int) -> Expr:
            coefficients = [weights.get((slot, power), 0.0) for power in range(degree + 1)]
            while len(coefficients) > 1 and not coefficients[-1]:
                coefficients.pop()
            value = number(coefficients.pop())
            for coefficient in reversed(coefficients):
                offset = minus(self.nested(bins.argument), bins.origin(slot))
                factors = value.args if isinstance(value, Mul) else (value,)
                value = minus(Mul(*factors, offset, evaluate=False), -coefficient)
            return value

        values = [polynomial(slot) for slot in range(len(bins.edges) + 1)]
        firsts: list[tuple[Expr, Expr]] = []
        if missing := self.missing(bins.argument):
            firsts.append((missing, number(weights.get((MISSING_BIN, 0), 0.0))))
        for slot in range(1, len(bins.edges)) if len(bins.edges) < _LONGEST_CHAIN else ():
            if (point := bins.point(slot)) is not None and values[slot] != values[slot - 1]:
                firsts.append((Equal(self.nested(bins.argument), number(point)), values[slot]))
                values[slot] = values[slot - 1]
        # Neighbours that give the same value need no edge between them.
        kept = [slot for slot in range(len(bins.edges)) if values[slot] != values[slot + 1]]
        tests = (Below(self.nested(bins.argument), number(bins.edges[slot])) for slot in kept)
        found = _search(
            [(t, values[slot]) for t, slot in zip(tests, kept, strict=True)], values[-1]
        )
        if isinstance(found, Choice):
            return choice([*firsts, *found.branches], found.default)
        return choice(firsts, found)


def _clipped(value: Expr, limit: float | None) -> Expr:
    if limit is None:
        return value
    return Call("min", Call("max", value, number(-limit)), number(limit))


def _search(branches: list[tuple[Expr, Expr]], default: Expr) -> Expr:
    if len(branches) <= _LONGEST_CHAIN:
        return choice(branches, default)
    middle = len(branches) // 2
    condition, value = branches[middle]
    lower = _search(branches[:middle], value)
    return choice([(condition, lower)], _search(branches[middle + 1 :], default))


_Crossing = tuple[str, tuple[Linear, ...]]


def _crossed_tables(linear: Linear) -> tuple[dict[_Crossing, Linear], dict[Feature, _Crossing]]:
    """Products that differ only in their table over one category, with those tables folded.

    Otherwise a category of n levels times a number would print n tables of n entries.
    """
    members: dict[_Crossing, list[tuple[Linear, float]]] = {}
    absorbed: dict[Feature, _Crossing] = {}
    for feature, weight in linear.groups.single.items():
        if isinstance(feature, Product) and feature not in linear.centres:
            factors = feature.factors
            for place, factor in enumerate(factors):
                if name := build.category_of(factor):
                    absorbed[feature] = key = (name, factors[:place] + factors[place + 1 :])
                    members.setdefault(key, []).append((factor, weight))
                    break
    tables = {
        key: fold([table for table, _ in found], [weight for _, weight in found])
        for key, found in members.items()
    }
    return tables, absorbed


def terms_of(value: Expr) -> tuple[Expr, ...]:
    return tuple(value.args) if isinstance(value, Add) else (value,)
