"""The options of one SQL export, checked, and the names that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from logit2code.databases.declared_types import Kind
from logit2code.errors import Error, UnsupportedError
from logit2code.model.core import Model, refuse_documents
from logit2code.model.outputs import chosen_outputs, column_names
from logit2code.targets.printer import indent
from logit2code.targets.sql import syntax
from logit2code.targets.sql.column_types import column_kind, parameter_kind
from logit2code.targets.sql.dialects import Dialect, find_dialect

FORMS = ("select", "view", "expression", "function", "dbt", "selftest", "audit")
_TABLE_FORMS = ("select", "view", "dbt", "audit")


@dataclass(frozen=True, eq=False)
class SqlOptions:
    model: Model
    dialect: str = "sqlite"
    table: str = "data"
    keep: Sequence[str] = ()
    outputs: Sequence[str] | None = None
    form: str = "select"
    name: str = "score"
    where: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    schema: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    strict: bool = False
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.form not in FORMS:
            raise Error(f"There is no SQL form {self.form!r}; choose among {', '.join(FORMS)}.")
        if not self.rules.reads_documents:
            refuse_documents(self.model)
        if self.form == "audit" and (self.keep or self.outputs):
            raise Error("An audit has columns of its own; leave out `keep` and `outputs`.")
        if (self.keep or self.where) and self.form not in _TABLE_FORMS:
            raise Error(f"The form {self.form!r} reads no table; leave out `keep` and `where`.")
        for option, names in (("columns", self.columns), ("types", self.types)):
            if unknown := sorted(names.keys() - self.model.by_name.keys()):
                raise Error(
                    f"`{option}` maps {unknown[0]!r}, which is not an input; check its name."
                )
        if self.strict and self.rules.name != "sqlite":
            raise Error(f"Only SQLite has STRICT tables; leave out `strict` for {self.rules.name}.")
        if self.strict and not self.types:
            raise Error("Even a STRICT table may have columns of text; give their `types` too.")
        seen: dict[str, str] = {}
        for name, column in self.column_of.items():
            if (other := seen.setdefault(self.key(column), name)) != name:
                raise UnsupportedError(
                    f"In {self.rules.name} the inputs {other!r} and {name!r} would be one column; "
                    "map one to another name with `columns`."
                )

    @cached_property
    def rules(self) -> Dialect:
        found = find_dialect(self.dialect)
        if found.view_barrier and self.form in ("view", "dbt"):
            found = replace(found, barrier=found.view_barrier)
        if self.form == "function" and "{type}" in found.parameter:  # the engine checks the types
            found = replace(found, is_boolean=None, is_numeric=None)
        return replace(found, upper_names=None) if self.keep_case else found

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """What each input is read from: a declared column, or a function's parameter."""
        declared = {} if self.form == "selftest" else self.types
        kinds = {
            name: column_kind(self.rules, self.model.by_name[name], text, self.strict)
            for name, text in declared.items()
        }
        if self.form != "function":
            return kinds
        specs = self.model.inputs
        return {s.name: parameter_kind(self.rules, s, kinds.get(s.name, "unknown")) for s in specs}

    def key(self, column: str) -> str:
        """Equal for two names that the engine takes for the same."""
        return (
            column.casefold() if self.rules.ignores_case else syntax.stored_name(self.rules, column)
        )

    @cached_property
    def column_of(self) -> dict[str, str]:
        return {name: self.columns.get(name, name) for name in self.model.by_name}

    @cached_property
    def output_columns(self) -> dict[str, list[str]]:
        """By output. Classes that differ only in case would otherwise share a column."""
        single = self.outputs is None and self.form in ("expression", "function")
        chosen = chosen_outputs(self.model, ["probability"] if single else self.outputs)
        taken: set[str] = set()
        return {
            output: [self._free(name, "{}_", taken) for name in column_names(self.model, output)]
            for output in chosen
        }

    @cached_property
    def kept(self) -> dict[str, str]:
        """Each kept column's name in the result, where an output may have taken its own."""
        taken = {self.key(name) for names in self.output_columns.values() for name in names}
        return {
            column: self._free(column, "input_{}", taken) for column in dict.fromkeys(self.keep)
        }

    def _free(self, name: str, pattern: str, taken: set[str]) -> str:
        while self.key(name) in taken:
            name = pattern.format(name)
        taken.add(self.key(name))
        return name

    @property
    def table_parts(self) -> list[str]:
        """A dot separates schema from table; if `schema` is given, it is part of the name."""
        if self.schema is None:
            return self.table.split(".")
        return [*filter(None, self.schema.split(".")), self.table]

    @property
    def table_text(self) -> str:
        return syntax.table_name(self.rules, self.table_parts)

    @property
    def filter_text(self) -> str:
        """On lines of its own, so that a comment at its end ends there."""
        if not self.where:
            return ""
        return f"\nWHERE (\n{indent(syntax.verbatim(self.where))}\n)"
