"""sympy nodes as expressions of any Language, and its scorer as text."""

import re
from collections.abc import Sequence
from typing import Any

from sympy import Add, Expr, Symbol

from logit2code.model.core import Model
from logit2code.model.outputs import default_outputs
from logit2code.symbolic.nodes import Call, Choice, Column, Filled, Item, Lookup, Missing, WordSums
from logit2code.symbolic.program import Let, Program
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.header import header_lines
from logit2code.targets.identifiers import Identifiers
from logit2code.targets.languages.language import Language
from logit2code.targets.languages.spelling import without_style
from logit2code.targets.printer import CodePrinter
from logit2code.targets.rendering import render
from logit2code.targets.word_table import WordTable


def to_language(
    language: Language, model: Model, outputs: str | Sequence[str] | None, **context: Any
) -> Export:
    """`outputs` chooses the columns of `score`. The usual outputs have their functions anyway."""
    chosen = Scorer.of(model, outputs)
    scorer = Scorer.of(model, [*default_outputs(model), *chosen.outputs])
    printer = LanguagePrinter(language, scorer)
    options = {} if outputs is None else {"outputs": list(chosen.outputs)}
    text = render(
        f"{language.name}/{language.file}.j2",
        header=header_lines(model, options),
        model=model,
        scorer=chosen,
        literal=language.literal,
        names=printer.names,
        functions={name: printer.function(each) for name, each in scorer.programs.items()},
        guarded_by_sum=scorer.programs["logit"].guarded_by_sum,
        tables=printer.tables.values(),
        word_tables=printer.word_tables,
        code_point=language.code_point,
        called=printer.called,
        **context,
    )
    return Export.sealed(model, language.name, {language.file: text}, options)


class LanguagePrinter(CodePrinter):
    loose: tuple[type, ...] = (Add, Choice, Filled)

    def __init__(self, language: Language, scorer: Scorer) -> None:
        super().__init__()
        self._language, self._inputs = language, scorer.model.by_name
        self.names = Identifiers(language.reserved, avoid=r"_|part_\d").many(self._inputs)
        self._table_names = Identifiers(key=str.upper)
        self._word_table_names = Identifiers(key=without_style)
        self._used: set[str] = set()
        self.tables: dict[Lookup, dict[str, Any]] = {}
        self.word_tables: dict[str, WordTable] = {}  # by the stem of their names
        self.called: set[str] = set()

    def function(self, program: Program) -> dict[str, Any]:
        """A step with no name is a test that refuses the row. A missing value passes it."""
        self._used, steps = set(), []
        for step in program.steps:
            if isinstance(step, Let):
                steps.append((self(step.symbol), self._alone(self(step.value))))
            else:
                opposite = {">": "<=", ">=": "<", "!=": self.equal}[step.test.name]
                steps.append(
                    ("", self.compare(self.operand(step.test.operands[0]), opposite, "0.0"))
                )
        results = [self.lines(value) for value in (*program.logits, *program.extras)]
        single = self._alone(results[0])
        return {"steps": steps, "results": results, "single": single, "used": self._used}

    def operand(self, node: Expr) -> str:
        text = self(node)
        return self.bracket(text) if isinstance(node, self.loose) or text[0] == "-" else text

    def _alone(self, text: str) -> str:
        return self.bracket(text) if "\n" in text else text

    def _print_Symbol(self, node: Symbol) -> str:
        return str(node.name)

    def _print_Column(self, node: Column | Filled | Lookup | WordSums) -> str:
        self._used.add(node.name)
        return self.names[node.name]

    def _print_Filled(self, node: Filled) -> str:
        name, language = self._print_Column(node), self._language
        test = language.is_missing.format(name)
        return language.conditional.format(test=test, value=self(node.operands[0]), otherwise=name)

    def _print_Missing(self, node: Missing) -> str:
        return self._language.either.join(
            map(self._language.is_missing.format, map(self, node.args))
        )

    def _print_Lookup(self, node: Lookup) -> str:
        if node not in self.tables:
            spec = self._inputs[node.name]
            pairs = zip(spec.codes, node.operands, strict=True)
            entries = {slot: self(value) for slot, value in pairs if spec.allows(slot)}
            name = f"BY_{self._table_names.one(self.names[node.name]).upper()}"
            self.tables[node] = {"name": name, "input": spec, "entries": entries}
        table = self.tables[node]["name"]
        return self._language.lookup.format(table=table, key=self._print_Column(node))

    def _print_WordSums(self, node: WordSums) -> str:
        table = WordTable(node.sums)
        name = next((name for name, known in self.word_tables.items() if known == table), None)
        name = name or self._word_table_names.one(self.names[node.name].lower())
        self.word_tables.setdefault(name, table)
        return f"{self.word_function(name)}({self._print_Column(node)})"

    def word_function(self, name: str) -> str:
        return f"_words_of_{name}"

    def _print_Item(self, node: Item) -> str:
        return f"{self(node.args[0])}[{node.args[1]}]"

    def _print_Choice(self, node: Choice) -> str:
        pattern, text = self._language.conditional, self._branch(node.default)
        if len(node.branches) > 1:  # one branch a line
            pattern = re.sub(r" (\S+ \{otherwise\})", r"\n\1", pattern)
        for test, value in reversed([(self(t), self._branch(v)) for t, v in node.branches]):
            text = pattern.format(test=test, value=value, otherwise=text)
        return text

    def _branch(self, node: Expr) -> str:
        return self.operand(node) if isinstance(node, Choice | Filled) else self(node)

    def _print_Call(self, node: Call) -> str:
        if node.name == "divide":
            top, bottom = node.operands
            return f"({self.operand(top)} / {self.divisor(bottom)})"
        self.called.add(node.name)
        arguments = self.bracket(", ".join(map(self, node.operands)))
        return self._language.functions.get(node.name, node.name) + arguments
