"""From a table's columns, of whatever type, to the numbers and text that the model reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from logit2code.databases.declared_types import (
    NUMBER_IN_TEXT,
    Kind,
    could_be_booleans,
    could_be_numbers,
    could_be_times,
)
from logit2code.model.inputs import Input
from logit2code.targets.printer import indent
from logit2code.targets.sql import syntax
from logit2code.targets.sql.dialects import Dialect
from logit2code.targets.sql.layers import Layers
from logit2code.targets.sql.syntax import case

_FLAG_WORDS = {"1": ("true", "t"), "0": ("false", "f")}
_REMARKS = {
    "numbers": "Where a column holds text, only a well-formed number in it is read.",
    "bounded": "A value that could overflow the arithmetic below gets no score.",
}


class Reader:
    """Prints an input as it is referred to in the layer that is being printed."""

    def __init__(
        self,
        dialect: Dialect,
        inputs: Mapping[str, Input],
        layers: Layers,
        columns: Mapping[str, str],
        kinds: Mapping[str, Kind],
    ) -> None:
        self.dialect, self.inputs, self.layers = dialect, inputs, layers
        self._columns, self._kinds = columns, kinds
        self._cleaned: dict[str, str] = {}  # the local that stands for an input
        self._accepted: list[str] = []  # locals that are NULL for a row with a refused value

    def kind(self, name: str) -> Kind:
        return self._kinds.get(name, "unknown")

    def column(self, name: str) -> str:
        return self.layers.column(self._columns[name])

    def is_small(self, name: str) -> bool:
        return self.kind(name) in ("small", "boolean", "money")

    def number(self, name: str) -> str:
        if name in self._cleaned:
            return self.layers.local(self._cleaned[name])
        dialect, kind = self.dialect, self.kind(name)
        pattern = dialect.money_cast if kind == "money" else None
        if kind == "boolean" or (kind == "unknown" and self.inputs[name].is_flag):
            pattern = dialect.flag_cast
        return (pattern or dialect.cast).format(self.column(name))

    def nullable(self, name: str) -> str:
        """A numeric input that is NULL for every kind of missing value."""
        if self.is_small(name) or (self.kind(name) != "unknown" and not self.dialect.nan):
            return self.number(name)
        return self.dialect.nan_to_null.format(self.number(name))

    def text(self, name: str, levels: Sequence[str]) -> str:
        """A text input without the padding of CHAR(n), spelled so that it compares exactly."""
        dialect, column, kind = self.dialect, self.column(name), self.kind(name)
        text = dialect.to_text.format(column)
        if kind == "padded":
            text = dialect.trim.format(text)
        elif kind == "unknown" and dialect.is_padded:
            bare = (syntax.string(dialect, level) for level in levels if not level.endswith(" "))
            test = dialect.is_padded.format(column, ", ".join(bare))
            text = case([(test, dialect.trim.format(text))], text)
        return dialect.exact_text.format(text)

    def level(self, text: str) -> str:
        """The literal that `text` gives for this level."""
        dialect = self.dialect
        return dialect.exact_level.format(syntax.string(dialect, text + dialect.text_suffix))

    def guards(self) -> list[str]:
        """A refused value is NULL, and these keep it from being imputed."""
        return [f"{self.layers.local(key)} = 1" for key in self._accepted]

    def type_guards(self) -> Iterator[str]:
        """These keep a boolean, a number or a time from being scored as an unseen level of text."""
        dialect = self.dialect
        for spec in self.inputs.values():
            kind = self.kind(spec.name)
            if not (spec.is_text and spec.unseen_ok) or kind == "text":
                continue
            if dialect.is_text:
                yield dialect.is_text.format(self.column(spec.name))
            elif kind == "unknown":
                tests = (
                    (dialect.is_boolean, could_be_booleans),
                    (dialect.is_numeric, could_be_numbers),
                    (dialect.is_time, could_be_times),
                )
                # MySQL has one test for numbers and times.
                allowed = {test for test, fits in tests if fits(spec.levels)}
                if wrong := [test for test, _ in tests if test and test not in allowed]:
                    either = "\n    OR ".join(dict.fromkeys(wrong))
                    yield f"({{0}} IS NULL OR NOT ({either}))".format(self.column(spec.name))

    def parse_text(self) -> None:
        """Add a layer for the numbers that are held as text, or may be."""
        names = self._maybe_text()
        # Without a barrier, the engine drops the parsing for a column that holds numbers.
        known = any(self.kind(name) != "unknown" for name in names)
        self._clean("numbers", names, self._parsed, self._holds_number_or_marker, known)

    def parse_each(self) -> dict[str, str]:
        """Like `parse_text`. By input, gives a local that is NULL where its text is no number."""
        names = self._maybe_text()
        tests = {name: self._holds_number_or_marker(name) for name in names}
        if self.dialect.text_guard == "length":
            others = (s.name for s in self.inputs.values() if not s.is_text and s.name not in names)
            tests |= {name: f"COALESCE(LEN({self.column(name)}), 1) > 0" for name in others}
        keys = {name: f"readable_{name}" for name in tests}
        columns = {keys[name]: case([(f"({test})", "1")]) for name, test in tests.items()}
        if columns:
            self.layers.add("parsed", columns | {f"p_{n}": self._parsed(n) for n in names})
        self._cleaned |= {name: f"p_{name}" for name in names}
        return keys

    def _maybe_text(self) -> list[str]:
        kinds = ("text", "padded", *(["unknown"] if self.dialect.holds_numbers else []))
        return [
            s.name for s in self.inputs.values() if not s.is_text and self.kind(s.name) in kinds
        ]

    def bound(self, limits: Mapping[str, tuple[float, float]]) -> None:
        """Add a layer that refuses the sizes outside each input's (least, most), but for 0."""

        def within(name: str) -> str:
            value = self.number(name)
            least, most = (syntax.number(self.dialect, limit) for limit in limits[name])
            if not limits[name][0]:
                return f"ABS({value}) < {most}"
            return f"ABS({value}) BETWEEN {least} AND {most} OR {value} = 0"

        self._clean(
            "bounded",
            list(limits),
            lambda name: case([(within(name), self.number(name))]),
            lambda name: f"{within(name)} OR {self.nullable(name)} IS NULL",
            barrier=True,
        )

    def _clean(
        self,
        layer: str,
        names: Sequence[str],
        value: Callable[[str], str],
        accepts: Callable[[str], str],
        barrier: bool,
    ) -> None:
        if not names:
            return
        keys = {name: f"{layer[0]}_{name}" for name in names}
        columns = {keys[name]: value(name) for name in names}
        if tests := [f"({accepts(name)})" for name in names if self.inputs[name].missing_ok]:
            self._accepted.append(f"{layer}_ok")
            every = indent("\nAND ".join(tests)).lstrip()
            columns[self._accepted[-1]] = case([(every, "1")])
        first = keys[names[0]]
        columns[first] = f"/* {_REMARKS[layer]} */\n{columns[first]}"
        self.layers.add(layer, columns, barrier)
        self._cleaned |= keys

    def _cell(self, name: str) -> str:
        return f"TRIM({self.dialect.to_text.format(self.column(name))})"

    def _is_among(self, name: str, words: Iterable[str]) -> str:
        lowered = self.dialect.exact_text.format(f"LOWER({self._cell(name)})")
        return f"{lowered} IN ({', '.join(map(self.level, words))})"

    def _parsed(self, name: str) -> str:
        dialect, column, cell = self.dialect, self.column(name), self._cell(name)
        branches, typed = [], self.kind(name) != "unknown"
        if not typed and self.inputs[name].is_flag and dialect.flag_cast:
            branches = [(f"{column} = '{flag}'", str(flag)) for flag in (0, 1)]
        elif not typed and dialect.holds_numbers:
            branches = [(dialect.holds_numbers.format(column), dialect.cast.format(column))]
        spelling = {"column": column, "cell": cell, "pattern": f"'{NUMBER_IN_TEXT}'"}
        parsed = dialect.parse.format(**spelling)
        branches.append((dialect.is_number.format(**spelling), parsed))
        if typed and dialect.name == "mysql":  # a BIT(1) reaches a function as one byte
            branches.append((f"HEX({column}) IN ('00', '01')", f"ASCII({column})"))
        if self.inputs[name].is_flag:
            branches += [(self._is_among(name, words), n) for n, words in _FLAG_WORDS.items()]
        return case(branches)

    def _holds_number_or_marker(self, name: str) -> str:
        from logit2code.tables.numbers import MISSING_MARKERS  # most exports need no Polars

        dialect, column, cell = self.dialect, self.column(name), self._cell(name)
        tests = [
            f"{cell} IS NULL",
            f"{self._parsed(name)} IS NOT NULL",
            self._is_among(name, MISSING_MARKERS),
        ]
        flexible = self.inputs[name].is_flag and dialect.flag_cast
        if self.kind(name) == "unknown" and dialect.holds_numbers and not flexible:
            tests.insert(0, dialect.holds_numbers.format(column))
        return "\nOR ".join(tests)
