"""The functions of a scorer in any StatementLanguage, and its files as text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Add, Expr, Symbol

from logit2code.model.core import Model, refuse_documents
from logit2code.model.inputs import Label
from logit2code.model.outputs import default_outputs
from logit2code.symbolic.nodes import Below, Call, Choice, Column, Equal, Filled, Lookup, WordSums
from logit2code.symbolic.program import Program
from logit2code.symbolic.scorer import Scorer
from logit2code.symbolic.statements import as_statements, refusals, size_of
from logit2code.targets.export import Export
from logit2code.targets.header import header_lines, quoted
from logit2code.targets.identifiers import Identifiers
from logit2code.targets.languages.language import StatementLanguage
from logit2code.targets.languages.printer import LanguagePrinter
from logit2code.targets.languages.spelling import in_ascii, without_style
from logit2code.targets.number_formats import require_exact_labels
from logit2code.targets.rendering import render

_SHARED_NAMES = ("accepts", "fill", "input", "sigmoid", "work")
_GENERATED_NAMES = (
    r"(?i)_|part_*\d|compute_*(logit|points|reasons|interval|contrib)|accepts_*\d|words_*of"
)

_Step = tuple[Symbol | None, Expr]  # with no symbol, a test that refuses the row


@dataclass(frozen=True)
class Function:
    name: str
    returns: str  # "number", "numbers", "boolean" or "nothing"
    body: str  # all but the return
    results: Sequence[str] = ()  # none, where they are the first `width` numbers of `work`
    width: int = 0
    takes_work: bool = False


def to_statement_language(
    language: StatementLanguage,
    model: Model,
    outputs: str | Sequence[str] | None,
    more_files: Sequence[str] = (),
    **options: Any,
) -> Export:
    """`outputs` chooses what a result holds. The templates also see `options`."""
    chosen = Scorer.of(model, outputs)
    if not language.code_point:
        refuse_documents(model)
    recorded = {key: value for key, value in options.items() if value is not None}
    recorded |= {} if outputs is None else {"outputs": list(chosen.outputs)}
    context = template_context(language, chosen) | options
    context["header"] = header_lines(model, recorded)
    names = (language.file, *more_files)
    files = {name: render(f"{language.name}/{name}.j2", **context) for name in names}
    return Export.sealed(model, language.name, files, recorded)


def template_context(language: StatementLanguage, scorer: Scorer) -> dict[str, Any]:
    model = scorer.model
    require_exact_labels(model)
    if language.has_usual_outputs:
        programs = Scorer.of(model, [*default_outputs(model), *scorer.outputs]).programs
    else:
        programs = scorer.programs
    printer = _StatementPrinter(language, scorer)
    tests = refusals(model, programs["logit"])
    functions = printer.functions("accepts", "boolean", programs["logit"], tests) if tests else []
    for name, program in programs.items():
        single = name == "points" or (name == "logit" and model.is_binary)
        returns, results = "number" if single else "numbers", [*program.logits, *program.extras]
        functions += printer.functions(f"compute_{name}", returns, program, results)
    return {
        "model": model,
        "scorer": scorer,
        "outputs": scorer.outputs,
        "programs": programs,
        "functions": functions,
        "has_refusals": bool(tests),
        "tables": printer.tables.values(),
        "word_tables": printer.word_tables,
        "word_function": printer.word_function,
        "code_point": language.code_point,
        "categories": printer.categories,
        "called": printer.called,
        "fields": printer.fields,
        "class_type": _type_of(model.classes),
        "literal": language.literal,
        "quoted": quoted,
        "in_ascii": in_ascii,
        "descriptions": _descriptions(model),
    }


def _descriptions(model: Model) -> dict[str, str]:
    """Each output in words that hold none of the user's text."""
    whose = "the positive class" if model.is_binary else "each class, in the header's order"
    return {
        "logit": f"The log-odds of {whose}",
        "probability": f"The probability of {whose}",
        "prediction": "The predicted class",
        "interval": "The ends of the probability's 95% confidence interval",
        "points": "The scorecard's total",
        "reasons": "The inputs that lost most points, worst first",
        "contributions": "What each input, in order, adds to the log-odds of a typical case",
        "fingerprint": "The model's fingerprint",
    }


def field_names(language: StatementLanguage, model: Model) -> dict[str, str]:
    """What callers call each input."""
    names = Identifiers(language.reserved_fields, without_style).many(model.by_name)
    return {name: language.field(spelled) for name, spelled in names.items()}


def _type_of(labels: Sequence[Label]) -> str:
    kinds = {type(label) for label in labels}
    if kinds == {int}:
        return "int" if all(abs(int(label)) < 2**31 for label in labels) else "long"
    return "text" if kinds == {str} else "boolean" if kinds == {bool} else "double"


class _StatementPrinter(LanguagePrinter):
    loose = (Add,)

    def __init__(self, language: StatementLanguage, scorer: Scorer) -> None:
        super().__init__(language, scorer)
        self._syntax = language
        reserved = [*language.reserved, *_SHARED_NAMES]
        self._identifiers = Identifiers(reserved, without_style, _GENERATED_NAMES)
        self._stems = self._identifiers.many(self._inputs)
        self.names = {name: language.variable(stem) for name, stem in self._stems.items()}
        self.fields = field_names(language, scorer.model)
        self._places = {name: at for at, name in enumerate(self._inputs, language.first_place)}
        self._work: Mapping[Symbol, int] = {}
        self._in_place = False
        self.categories = {
            name: {
                "input": spec,
                "index": language.function(self._new_name("index_of", name)),
                "levels": language.constant(self._new_name("levels_of", name)),
            }
            for name, spec in self._inputs.items()
            if spec.is_category
        }

    def functions(
        self, name: str, returns: str, program: Program, results: Sequence[Expr]
    ) -> list[Function]:
        """The function, and then any that it was cut into."""
        syntax, found = self._syntax, as_statements(program, results)
        steps: list[_Step] = [(let.symbol, let.value) for let in found.steps]
        values = [] if returns == "boolean" else found.results
        steps += [(None, test) for test in found.results if returns == "boolean"]
        size = sum(size_of(value) for value in [*values, *(value for _, value in steps)])
        if size <= syntax.largest_function or not syntax.new_work:
            return [self._function(syntax.function(name), returns, steps, values)]
        steps += [(Symbol(f"result_{place}"), value) for place, value in enumerate(values)]
        symbols = [symbol for symbol, _ in steps if symbol is not None]
        ordered = symbols[len(found.steps) :] + symbols[: len(found.steps)]
        self._work = {symbol: place for place, symbol in enumerate(ordered)}
        kind = "boolean" if returns == "boolean" else "nothing"
        pieces = [
            self._function(syntax.function(f"{name}_{number}"), kind, piece, [], takes_work=True)
            for number, piece in enumerate(_pieces(steps, syntax.largest_function), 1)
        ]
        self._work = {}
        calls = (syntax.call.format(piece.name) for piece in pieces)
        lines = [
            syntax.new_work.format(len(ordered)),
            *(
                syntax.statement.format(c) if values else syntax.refuse.format(f"!{c}")
                for c in calls
            ),
        ]
        result = {"number": ["work[0]"], "boolean": ["true"]}.get(returns, [])
        whole = Function(syntax.function(name), returns, self._text(lines), result, len(values))
        return [whole, *pieces]

    def _function(
        self,
        name: str,
        returns: str,
        steps: Sequence[_Step],
        results: Sequence[Expr],
        takes_work: bool = False,
    ) -> Function:
        self._used, self._in_place = set(), self._syntax.reads_in_place and len(results) < 2
        lines = [self._statement(symbol, value) for symbol, value in steps]
        texts = [self._text([self._expression(value)]) for value in results]
        if returns == "boolean" and self._syntax.new_work:  # R has a vector of answers instead
            texts = ["true"]
            if steps[-1][0] is None:
                texts, lines = [self._negated(steps[-1][1])], lines[:-1]
        reads = map(self._read, sorted(self._used, key=self._places.__getitem__))
        return Function(name, returns, self._text([*reads, *lines]), texts, len(texts), takes_work)

    def _negated(self, test: Expr) -> str:
        text = self._expression(test)
        if not isinstance(test, Call):
            return f"!({text})"
        return text[1:] if text.startswith("!") else f"!{text}"

    def _text(self, lines: Iterable[str]) -> str:
        return "\n".join(lines).replace("\t", self._syntax.indent)

    def _read(self, name: str) -> str:
        index = self.categories.get(name, {}).get("index")
        pattern = self._syntax.read_level if index else self._syntax.read_number
        if self._inputs[name].is_document:
            pattern = self._syntax.read_document
        elif self._syntax.reads_in_place and not index:
            pattern = self._syntax.declare.format(name="{name}", value=pattern)
        return pattern.format(
            name=self.names[name], field=self.fields[name], place=self._places[name], index=index
        )

    def _statement(self, symbol: Symbol | None, value: Expr) -> str:
        syntax = self._syntax
        if symbol is None:
            return syntax.refuse.format(self._expression(value))
        if isinstance(value, Choice) and not syntax.conditional:
            declared = "" if self._work else f"var {self(symbol)} float64\n"
            return declared + self._switch(self(symbol), value)
        pattern = syntax.assign if self._work else syntax.declare
        return pattern.format(name=self(symbol), value=self._expression(value))

    def _switch(self, name: str, node: Expr) -> str:
        if not isinstance(node, Choice):
            return self._syntax.assign.format(name=name, value=self._expression(node))
        cases = [(f"case {self._expression(test)}", value) for test, value in node.branches]
        lines = (
            f"{case}:\n{self._switch(name, value)}".replace("\n", "\n\t")
            for case, value in [*cases, ("default", node.default)]
        )
        return "\n".join(["switch {", *lines, "}"])

    def _expression(self, node: Expr) -> str:
        """A whole sum has one term a line."""
        terms = self.terms(node) if isinstance(node, Add) else []
        if len(terms) < 2 or len(self.join(terms, " ")) < 60:
            text = self(node)
        elif self._syntax.operator_ends_line:
            text = self.join(terms[:1], "") + "".join(f" {sign}\n{t}" for sign, t in terms[1:])
        else:
            text = self.join(terms, "\n")
        return self._syntax.respace(text).replace("\n", "\n\t")

    def _new_name(self, prefix: str, input_name: str) -> str:
        return self._identifiers.one(f"{prefix}_{self._stems[input_name]}")

    def word_function(self, name: str) -> str:
        return self._syntax.function(f"words_of_{name}")

    def _print_Add(self, node: Expr) -> str:
        return self.join(self.terms(node), " ")

    def _print_Column(self, node: Column | Filled | Lookup | WordSums) -> str:
        if self._in_place and self._inputs[node.name].is_number:
            return self._syntax.read_number.format(field=self.fields[node.name])
        return super()._print_Column(node)

    def _print_Symbol(self, node: Symbol) -> str:
        return f"work[{self._work[node]}]" if self._work else self._syntax.variable(node.name)

    def _print_Below(self, node: Below) -> str:
        limit, inclusive = self.edge(float(node.args[1]))
        relation = "<=" if inclusive else "<"
        return self.compare(self(node.args[0]), relation, self._syntax.exact(limit))

    def _print_Equal(self, node: Equal) -> str:
        return self.compare(self(node.args[0]), "==", self._syntax.exact(float(node.args[1])))

    def compare(self, left: str, relation: str, right: str) -> str:
        return f"{left} {self._syntax.functions.get(relation, relation)} {right}"

    def _print_Filled(self, node: Filled) -> str:
        return self(Call("fill", Column(node.name), *node.operands))

    def _print_Choice(self, node: Choice) -> str:
        pattern, text = self._syntax.conditional, self(node.default)
        if len(node.branches) == 1 and not isinstance(node.default, Choice):
            pattern = pattern.replace("\n", " ")
        for test, value in reversed(node.branches):
            branch = self(value)
            if isinstance(value, Choice):
                branch = f"({branch})".replace("\n", "\n\t")
            text = pattern.format(test=self(test), value=branch, otherwise=text)
        return text

    def _print_Lookup(self, node: Lookup) -> str:
        """After the codes of `Input.codes`, a table has one for a value of the wrong type."""
        if node not in self.tables:
            spec, nan = self._inputs[node.name], self._syntax.nan
            pairs = zip(spec.codes, node.operands, strict=True)
            values = [*(self(value) if spec.allows(slot) else nan for slot, value in pairs), nan]
            notes = [*map(quoted, spec.levels), "missing", "unseen", "not valid"]
            name = self._syntax.constant(self._new_name("by", node.name))
            self.tables[node] = {"name": name, "values": values, "notes": notes}
        table = self.tables[node]["name"]
        return self._syntax.lookup.format(table=table, key=self._print_Column(node))


def _pieces(steps: Sequence[_Step], largest: int) -> list[list[_Step]]:
    pieces: list[list[_Step]] = []
    room = 0
    for step in steps:
        size = size_of(step[1]) + 2
        if size > room:
            pieces.append([])
            room = largest
        pieces[-1].append(step)
        room -= size
    return pieces
