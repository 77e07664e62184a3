"""From a row to its outputs: steps, guards, sums, the link and the reasons, layer by layer."""

from collections.abc import Callable, Container, Mapping, Sequence

from sympy import Expr, Float, Symbol

from logit2code.databases.declared_types import Kind
from logit2code.model.centring import relative
from logit2code.model.core import Model
from logit2code.symbolic.program import Check, Let, Program, express
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.printer import indent
from logit2code.targets.sql import syntax
from logit2code.targets.sql.dialects import Dialect
from logit2code.targets.sql.layers import Layers
from logit2code.targets.sql.overflow import input_limits, sum_divisor
from logit2code.targets.sql.printer import EXP_FLOOR, SqlPrinter
from logit2code.targets.sql.reading import Reader
from logit2code.targets.sql.reasons import KeyedReasons, choose_reasons, points_from_logit
from logit2code.targets.sql.syntax import case


class QueryBuilder:
    """Making it fills `layers`; `values` then prints an output's columns from the last of them."""

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        layers: Layers,
        columns: Mapping[str, str],
        outputs: Sequence[str],
        kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        self._model, self._dialect, self._layers = model, dialect, layers
        self._local = layers.local
        self._reader = Reader(dialect, model.by_name, layers, columns, kinds or {})
        self._print = SqlPrinter(self._reader)
        self._logits = (
            ["z"] if model.is_binary else [f"z_{k + 1}" for k in range(len(model.logits))]
        )
        sums = dict(Scorer(model, tuple(outputs)).sums)
        self._reasons = choose_reasons(model, self._print, layers) if "reasons" in sums else None
        self._line = points_from_logit(model) if "points" in sums else None
        if self._reasons:
            sums["reasons"] = self._reasons.sums
        if self._line or (self._reasons and self._reasons.gives_total):
            sums.pop("points", None)
        stems = {"reasons": self._reasons.stem} if self._reasons else {}
        self._keys = {n: _keys(n, stems.get(n, "added"), len(each)) for n, each in sums.items()}
        extras = {k: s for name in sums for k, s in zip(self._keys[name], sums[name], strict=True)}
        logits = relative(model.logits, model.inputs) if is_relative(model, outputs) else None
        binned = self._reasons.bins if self._reasons and list(sums) == ["reasons"] else ()
        program = express(model, binned or list(extras.values()), logits)
        self._reader.parse_text()
        self._divisor = self._prevent_overflow(program)
        self._add_steps(program.lets)
        if binned and isinstance(self._reasons, KeyedReasons):
            bins = self._guarded(program, list(map(self._print.integers, program.extras)))
            layers.add("bins", {f"bin_{n}": text for n, text in enumerate(bins, 1)})
            layers.add("sums", self._reasons.sums_by_bin())
        else:
            self._add_sums(program, list(extras))
        if not model.is_binary:
            self._add_softmax("probability" in outputs)
        if self._reasons:
            self._reasons.add_layers()

    def values(self, output: str) -> list[str]:
        local, model = self._local, self._model
        if output == "fingerprint":
            return [syntax.string(self._dialect, model.fingerprint)]
        if output == "prediction":
            return [self._prediction()]
        if output == "probability" and not model.is_binary:
            return [f"{local('e' + key[1:])} / {local('total')}" for key in self._logits]
        if output == "probability" and model.link == "sigmoid":
            return [self._probability()]
        found: list[str]
        if output == "reasons" and self._reasons:
            found = list(map(self._reasons.reason, range(model.require_card().reason_count)))
        elif output == "points":
            found = [self._points()]
        elif output == "logit" and self._divisor > 1:
            found = [f"{self._divisor} * {local('z')}"]
        else:
            found = list(map(local, self._keys.get(output, self._logits)))
        return list(map(self._if_scored, found))

    def _if_scored(self, value: str) -> str:
        if self._model.is_binary:
            return case([(self._print.finite(self._local("z"), 1e308 / self._divisor), value)])
        return case([(f"{self._local('z_max')} IS NOT NULL", value)])

    def _probability(self) -> str:
        printer, z, divisor = self._print, self._local("z"), self._divisor
        branches = [(printer.finite(z, 1e308 / divisor), printer.sigmoid(z, divisor))]
        if self._dialect.exp_raises and self._dialect.correlated:
            # The usual row needs one test. Elsewhere each use of z would compute it again.
            usual = printer.finite(z, EXP_FLOOR / divisor)
            branches.insert(0, (usual, printer.sigmoid(z, divisor, bounded=True)))
        return case(branches)

    def _points(self) -> str:
        if self._line:
            start, unit = map(self._print.literal, self._line)
            return f"({start} + ({unit}) * {self._local('z')})"
        if isinstance(self._reasons, KeyedReasons) and self._reasons.gives_total:
            return self._reasons.total()
        return self._local("card_total")

    def _prediction(self) -> str:
        model, local = self._model, self._local
        labels = [syntax.label(self._dialect, label) for label in model.classes]
        if not model.is_binary:
            tests = (f"{local(key)} = {local('z_max')}" for key in self._logits)
            return case(list(zip(tests, labels, strict=True)))
        decision = model.decision
        if decision.value == "points":
            value, limit = self._points(), decision.limit
        else:
            value, limit = local("z"), decision.limit / self._divisor
        test = f"{value} {decision.relation} {self._print.literal(limit)}"
        return self._if_scored(case([(test, labels[1])], labels[0]))

    def _prevent_overflow(self, program: Program) -> int:
        """Gives the number that the logit is to be held divided by."""
        if not self._dialect.overflow_raises:
            return 1
        limits = {n: v for n, v in input_limits(program).items() if not self._reader.is_small(n)}
        if limits and self._model.link == "sigmoid" and (divisor := sum_divisor(program)):
            return divisor
        self._reader.bound(limits)
        return 1

    def _add_steps(self, lets: Sequence[Let]) -> None:
        depths: dict[Symbol, int] = {}
        for let in lets:
            depths[let.symbol] = 1 + max((depths[s] for s in let.value.atoms(Symbol)), default=0)
        for depth in sorted(set(depths.values())):
            here = [let for let in lets if depths[let.symbol] == depth]
            self._layers.add("parts", {let.symbol.name: self._print(let.value) for let in here})

    def _add_sums(self, program: Program, extras: Sequence[str]) -> None:
        def printed(key: str, value: Expr) -> str:
            if key == "z" and self._divisor > 1:
                return self._print.divided(value, self._divisor)
            if key.startswith(f"{KeyedReasons.stem}_"):
                return self._print.integers(value)
            return (
                self._print.alone(value) if isinstance(value, Float) else self._print.lines(value)
            )

        keys = [*self._logits, *extras]
        sums = list(map(printed, keys, (*program.logits, *program.extras)))
        self._layers.add("sums", dict(zip(keys, self._guarded(program, sums), strict=True)))

    def _guarded(self, program: Program, values: list[str]) -> list[str]:
        """The first value is made NULL on a row that must have no score."""
        tests = indent("\nAND ".join(self._guards(program))).lstrip()
        first = f"CASE WHEN {tests}\nTHEN\n{indent(values[0])}\nEND" if tests else values[0]
        return [first, *values[1:]]

    def _guards(self, program: Program) -> list[str]:
        printer, dialect, reader = self._print, self._dialect, self._reader
        specs = [spec for spec in self._model.inputs if not spec.is_text]
        untyped = [spec for spec in specs if reader.kind(spec.name) == "unknown"]
        guards = reader.guards()
        guards += [f"{reader.column(name)} IS NOT NULL" for name in self._model.documents]
        if untyped and dialect.text_guard == "order":
            # Text sorts above every number, and MAX is NULL if any of its arguments is. Reading
            # the last column first lets SQLite parse the row's header in one go.
            values = [
                f"COALESCE({printer.nullable(s.name)}, 0)"
                if s.missing_ok
                else reader.column(s.name)
                for s in untyped
            ]
            guards.append(f"{printer.extreme('MAX', ['0', *reversed(values)])} < 1e308")
        elif dialect.text_guard == "length":
            guards += [f"COALESCE(LEN({reader.column(spec.name)}), 1) > 0" for spec in untyped]
        for spec in specs:
            if spec.name in program.guarded_by_sum or (spec.is_category and not spec.unseen_ok):
                continue
            if not spec.missing_ok and reader.is_small(spec.name):
                guards.append(f"{reader.column(spec.name)} IS NOT NULL")
            elif not spec.missing_ok:
                guards.append(printer.finite(printer.number(spec.name)))
            elif dialect.finite and not reader.is_small(spec.name):
                guards.append(printer.finite(f"COALESCE({printer.nullable(spec.name)}, 0)"))
        guards += reader.type_guards()
        for step in program.steps:
            if isinstance(step, Check):
                test = printer(step.test)
                guards.append(
                    test
                    if step.unless_missing is None
                    else f"({printer(step.unless_missing)} OR {test})"
                )
        return guards

    def _add_softmax(self, with_shares: bool) -> None:
        printer, dialect, local = self._print, self._dialect, self._local
        logits = list(map(local, self._logits))
        everything = printer.join([("+", logit) for logit in logits], " ")
        finite = printer.finite(everything if dialect.finite else f"({everything})")
        largest = printer.extreme(dialect.greatest, logits)
        self._layers.add("maxima", {"z_max": case([(finite, largest)])})
        if not with_shares:
            return
        share: Callable[[str], str] = self._ovr_share if self._model.link == "ovr" else self._share
        shares = {"e" + key[1:]: share(local(key)) for key in self._logits}
        self._layers.add("shares", shares)
        total = printer.join([("+", local(key)) for key in shares], " ")
        self._layers.add("totals", {"total": total})

    def _share(self, logit: str) -> str:
        return self._print.decay(f"{logit} - {self._local('z_max')}")

    def _ovr_share(self, logit: str) -> str:
        """The class's sigmoid, all scaled alike so that they cannot all underflow."""
        printer, zero = self._print, self._print.literal(0.0)
        capped = [f"{self._dialect.least}({z}, {zero})" for z in (logit, self._local("z_max"))]
        top, bottom = printer.decay(" - ".join(capped)), printer.decay(f"-ABS({logit})")
        return self._if_scored(f"{top} / ({printer.literal(1.0)} + {bottom})")


def is_relative(model: Model, outputs: Container[str]) -> bool:
    """Whether differences between the logits will do."""
    return model.link == "softmax" and "logit" not in outputs


def _keys(name: str, stem: str, count: int) -> list[str]:
    """The names that the query gives to one of the scorer's sums."""
    fixed = {"points": ["card_total"], "interval": ["lower_end", "upper_end"]}
    return fixed.get(name) or [f"{stem}_{number + 1}" for number in range(count)]
