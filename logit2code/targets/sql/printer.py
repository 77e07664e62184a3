"""sympy nodes as SQL expressions."""

from collections.abc import Mapping, Sequence

from sympy import Expr, Float, Mul, Symbol

from logit2code.model.inputs import Input, Label
from logit2code.symbolic import nodes
from logit2code.symbolic.nodes import Call, Choice, Column, Filled, Item, Lookup, Missing, WordSums
from logit2code.symbolic.program import terms_of
from logit2code.targets.printer import CodePrinter, Term
from logit2code.targets.sql import syntax
from logit2code.targets.sql.column_types import trimmed_levels
from logit2code.targets.sql.overflow import slope
from logit2code.targets.sql.reading import Reader
from logit2code.targets.sql.syntax import case
from logit2code.targets.sql.words import word_sums
from logit2code.targets.word_table import WordTable

_MOST_ARGUMENTS = 100  # SQLite takes 127
_LONGEST_CASE = 48
_LEAF = 8
EXP_FLOOR = 700.0  # a double holds exp(700) and exp(-700)


class SqlPrinter(CodePrinter):
    equal, not_equal = "=", "<>"

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.dialect, self._reader = reader.dialect, reader
        self._whole = False
        self.number, self.nullable = reader.number, reader.nullable

    def literal(self, value: float) -> str:
        return syntax.number(self.dialect, value)

    def alone(self, node: Expr) -> str:
        """A value whose type nothing beside it decides."""
        if not isinstance(node, Float):
            return self(node)
        value = float(node)
        return str(int(value)) if self._whole else syntax.number(self.dialect, value, alone=True)

    def integers(self, table: Expr) -> str:
        """A table of whole values, as integers."""
        self._whole = True
        try:
            return self.alone(table)
        finally:
            self._whole = False

    def divided(self, total: Expr, divisor: int) -> str:
        """A sum over a divisor, which the engine applies to each weight before it reads a row."""
        terms, rest = [], []
        for term in terms_of(total):
            if (found := slope(term)) is None:
                rest.append(term)
                continue
            weight = syntax.number(self.dialect, abs(found[0]), alone=True)
            text = f"{weight} / {divisor} * {self.operand(found[1])}"
            terms.append(self._added("-" if found[0] < 0 else "+", text))
        if rest:
            total = nodes.total(rest)
            constant = isinstance(total, Float)
            others = self.alone(total) if constant else self.bracket(self.lines(total))
            terms.insert(0, ("+", f"{others} / {divisor}"))
        remark = f"/* The logit over {divisor}, so that no value can overflow it. */\n"
        return remark + self.join(terms, "\n")

    def finite(self, value: str, largest: float = 1e308) -> str:
        if not self.dialect.finite and largest == 1e308:
            return f"{value} IS NOT NULL"
        # NaN sorts above all numbers, or compares false: either way it fails this.
        return f"ABS({value}) < {self.dialect.largest or self.literal(largest)}"

    def extreme(self, function: str, values: Sequence[str]) -> str:
        while len(values) > _MOST_ARGUMENTS:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            values = [self.extreme(function, values[s : s + _MOST_ARGUMENTS]) for s in starts]
        if len(values) == 1:
            return values[0]
        return function + self.bracket(",\n".join(syntax.packed(values)))

    def decay(self, exponent: str) -> str:
        """EXP of a value that is at most 0. It is NULL for NULL, which GREATEST would not be."""
        if not self.dialect.exp_raises:
            return f"EXP({exponent})"
        too_small = f"{exponent} < {self.literal(-EXP_FLOOR)}"
        return case([(too_small, self.literal(0.0))], f"EXP({exponent})")

    def sigmoid(self, logit: str, divisor: int = 1, bounded: bool = False) -> str:
        """`bounded` says that the logit is known to be within what EXP takes."""
        dialect, one, limit = self.dialect, self.literal(1.0), EXP_FLOOR / divisor
        if dialect.exp_raises and not bounded:
            floored = f"{dialect.greatest}({logit}, {self.literal(-limit)})"
            logit = f"{dialect.least}({floored}, {self.literal(limit)})"
        return f"{one} / ({one} + EXP(-{f'{divisor} * ' if divisor > 1 else ''}{logit}))"

    def _signed(self, term: Expr) -> Term:
        sign, text = super()._signed(term)
        return self._added(sign, text) if isinstance(term, Mul) else (sign, text)

    def _added(self, sign: str, text: str) -> Term:
        moves = sign == "-" and self.dialect.only_adds and text[0].isdigit()
        return ("+", f"-{text}") if moves else (sign, text)

    def _print_Symbol(self, node: Symbol) -> str:
        return self._reader.layers.local(node.name)

    def _print_Column(self, node: Column) -> str:
        return self.number(node.name)

    def _print_Filled(self, node: Filled) -> str:
        return f"COALESCE({self.nullable(node.name)}, {self(node.operands[0])})"

    def _print_WordSums(self, node: WordSums) -> str:
        return word_sums(self.dialect, self._reader.text(node.name, ()), WordTable(node.sums))

    def _print_Item(self, node: Item) -> str:
        return f"{self(node.args[0])}[{node.args[1] + 1}]"

    def _print_Missing(self, node: Missing) -> str:
        return " OR ".join(f"{self.nullable(column.name)} IS NULL" for column in node.args)

    def _print_Choice(self, node: Choice) -> str:
        branches = [(self(test), self.alone(value)) for test, value in node.branches]
        return case(branches, self.alone(node.default))

    def _print_Call(self, node: Call) -> str:
        # A row outside a function's domain gets no score from its Check. Here it must only not
        # abort the query, since engines may compute a column before they test the row.
        dialect, zero = self.dialect, self.literal(0.0)
        first, last = node.operands[0], node.operands[-1]
        match node.name:
            case "divide":
                # In SQLite, which is given no casts, 7 / 2 is 3.
                top = self.operand(first) + (" * 1.0" if dialect.cast == "{0}" else "")
                return f"({top} / NULLIF({self(last)}, {zero}))"
            case "log":
                return f"{dialect.log}(NULLIF({dialect.greatest}({self(first)}, {zero}), {zero}))"
            case "power":
                base, exponent = self.alone(first), float(last)
                base = base if exponent.is_integer() else f"{dialect.greatest}({base}, {zero})"
                base = f"NULLIF({base}, {zero})" if exponent < 0 else base
                return f"POWER({base}, {self(last)})"
            case "sigmoid":
                return f"({self.sigmoid(self.operand(first))})"
        function = {"max": dialect.greatest, "min": dialect.least}.get(node.name, node.name.upper())
        return function + self.bracket(", ".join(map(self, node.operands)))

    def _print_Lookup(self, node: Lookup) -> str:
        spec = self._reader.inputs[node.name]
        *values, missing, unseen = map(self.alone, node.operands)
        if_missing = missing if spec.missing_ok else None
        if_unseen = unseen if spec.unseen_ok else None
        table: dict[Label, str] = dict(zip(spec.levels, values, strict=True))
        if spec.shares:
            ranked = sorted(zip(spec.shares, spec.levels, strict=True), key=lambda pair: -pair[0])
            table = {level: table[level] for _, level in ranked}
        if spec.is_text:
            bare = trimmed_levels(spec, self._reader.kind(spec.name))
            table |= {spelling: table[level] for spelling, level in bare.items()}
            if "" not in table or self.dialect.empty_is_null:
                table[""] = if_missing or "NULL"
            subject = self._reader.text(spec.name, list(map(str, table)))
            absent = f"{self._reader.column(spec.name)} IS NULL"
        else:
            subject, absent = self.number(spec.name), f"{self.nullable(spec.name)} IS NULL"
        other = if_unseen
        if if_missing != if_unseen:
            other = case([(absent, if_missing or "NULL")], if_unseen)
        table = {key: value for key, value in table.items() if value != (if_unseen or "NULL")}
        if not table:
            return other or "NULL"
        if len(table) <= _LONGEST_CASE or (found := self._search(spec, subject, table)) is None:
            return self._case(subject, table, other)
        if table.get("") == "NULL":
            empty = f"{subject} = {self._key('')}"
            other = case([(empty, "NULL")], other)
        return found if other is None else f"COALESCE({found}, {other})"

    def _key(self, level: Label) -> str:
        if isinstance(level, str):
            return self._reader.level(level)
        return self.literal(float(level))

    def _case(self, subject: str, table: Mapping[Label, str], other: str | None = None) -> str:
        return case([(self._key(level), value) for level, value in table.items()], other, subject)

    def _search(self, spec: Input, subject: str, table: Mapping[Label, str]) -> str | None:
        """A faster lookup than one long CASE, NULL for any other value, if the dialect has one."""
        table = {level: value for level, value in table.items() if value != "NULL"}
        keys, values = list(map(self._key, table)), list(table.values())
        match self.dialect.many_levels:
            case "map":
                pairs = ",\n".join(map(", ".join, zip(keys, values, strict=True)))
                return f"TRY_ELEMENT_AT(MAP{self.bracket(pairs)}, {subject})"
            case "arrays":
                return self.dialect.array_lookup.format(subject, *map(self._array, (keys, values)))
            # Only ASCII has the same order in every encoding that a database may use.
            case "tree" if not spec.is_text or "".join(map(str, table)).isascii():
                return self._tree(subject, table, sorted(table))
        return None

    def _array(self, items: Sequence[str]) -> str:
        size = self.dialect.longest_array
        parts = (", ".join(items[at : at + size]) for at in range(0, len(items), size))
        return "\n|| ".join(map(self.dialect.array.format, parts))

    def _tree(self, subject: str, table: Mapping[Label, str], levels: list[Label]) -> str:
        if len(levels) <= _LEAF:
            return self._case(subject, {level: table[level] for level in levels})
        # Wide and shallow, because SQLite's parser has a short stack.
        size = max(-(-len(levels) // _LEAF), _LEAF)
        *chunks, last = (levels[start : start + size] for start in range(0, len(levels), size))
        branches = [
            (f"{subject} <= {self._key(chunk[-1])}", self._tree(subject, table, chunk))
            for chunk in chunks
        ]
        return case(branches, self._tree(subject, table, last))
