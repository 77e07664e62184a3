"""The records that describe a language."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from logit2code.model.alphabet import Escape
from logit2code.model.inputs import Label


@dataclass(frozen=True)
class Language:
    """In each pattern, {} stands for an expression."""

    name: str  # that of its target, and of its folder of templates
    file: str
    reserved: Collection[str]  # what no input may be called
    literal: Callable[[Label], str]  # a level, a class or a name
    is_missing: str
    either: str  # between two tests
    conditional: str  # of `test`, `value` and `otherwise`; empty if it has only a switch
    lookup: str  # of `table` and `key`
    functions: Mapping[str, str]  # by `terms.Function`, where the language has another name
    code_point: Escape | None = None  # in a regular expression; only then can it read documents


@dataclass(frozen=True, kw_only=True)
class StatementLanguage(Language):
    """A language whose arithmetic gives NaN or infinity, and never raises.

    Its template defines `fill(value, replacement)`, and a function that gives the place of a
    level in its category's tables. The defaults are those of the C family.
    """

    variable: Callable[[str], str]  # each of these four restyles a name_like_this
    constant: Callable[[str], str]
    function: Callable[[str], str]
    field: Callable[[str], str]  # an input, as callers name it
    reserved_fields: Collection[str] = ()
    read_number: str  # of `name`, and of `field` or `place`
    read_level: str  # of those, and of `index`, the function that finds the level
    read_document: str = ""  # as `read_number`
    declare: str  # of `name` and `value`
    nan: str
    indent: str = "    "
    reads_in_place: bool = False  # `read_number` is an expression, which a lone sum holds as it is
    first_place: int = 0
    assign: str = "{name} = {value};"
    refuse: str = "if ({}) {{\n\treturn false;\n}}"
    # A long function is cut into several, which keep their variables in an array called `work`.
    new_work: str = ""  # of its size; empty if the language needs no cutting
    largest_function: int = 6_000  # in nodes; compilers do not optimise a huge function
    call: str = "{}(input, work)"
    statement: str = "{};"
    operator_ends_line: bool = False  # a line break before an operator would end the statement
    respace: Callable[[str], str] = str  # an expression, as the language's formatter writes it
    exact: Callable[[float], str] = repr  # a number that a value is compared with
    has_usual_outputs: bool = False  # as functions of their own, whichever outputs are chosen
