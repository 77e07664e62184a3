"""CREATE FUNCTION, and what keeps a new version from being installed beside an old one."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterator

from logit2code.errors import UnsupportedError
from logit2code.model.inputs import Input
from logit2code.model.output_names import TEXT_OUTPUTS
from logit2code.targets.header import quoted
from logit2code.targets.identifiers import Identifiers
from logit2code.targets.rendering import render_part
from logit2code.targets.sql import syntax
from logit2code.targets.sql.forms import scalars
from logit2code.targets.sql.options import SqlOptions


def function(request: SqlOptions) -> str:
    dialect, model = request.rules, request.model
    if len(model.inputs) > dialect.most_parameters:
        cause = "no function that long" if dialect.most_parameters else "no functions in SQL"
        raise UnsupportedError(f"{dialect.name} has {cause}; export an expression or a view.")
    if dialect.name == "clickhouse" and "." in request.name:
        raise UnsupportedError("A ClickHouse function is in no database; give `name` without one.")
    names = _parameter_names(request)
    kinds = [_parameter_type(request, spec) for spec in model.inputs]
    parameters, uses = [], {}
    for place, (spec, name, kind) in enumerate(zip(model.inputs, names, kinds, strict=True), 1):
        parameters.append(dialect.parameter.format(name=name, type=kind))
        uses[spec.name] = dialect.parameter_use.format(name=name, place=place)
    bodies = scalars(request, "", uses).values()
    outputs = [output for output, found in request.output_columns.items() for _ in found]
    statements = list(_guard(request, names, kinds))
    for name, output, body in zip(function_names(request), outputs, bodies, strict=True):
        statements.append(_create(request, name, parameters, _result_type(request, output), body))
        if dialect.function_comment:
            comment = syntax.string(dialect, _classes_comment(request))
            statements.append(dialect.function_comment.format(name, ", ".join(kinds), comment))
    return dialect.statement_break.join(statements)


def function_names(request: SqlOptions) -> list[str]:
    """One function a column: `name` itself if there is only one."""
    return [_schema_prefix(request) + name for name in _bare_names(request)]


def marker_name(request: SqlOptions) -> str:
    return _schema_prefix(request) + _sibling(request, "_version")


def _schema_prefix(request: SqlOptions) -> str:
    return "".join(syntax.name(request.rules, part) + "." for part in request.name.split(".")[:-1])


def _bare_names(request: SqlOptions) -> list[str]:
    name = request.name.rpartition(".")[2]
    columns = [column for found in request.output_columns.values() for column in found]
    stems = [name] if len(columns) == 1 else [f"{name}_{column}" for column in columns]
    identifiers = Identifiers(key=str.casefold)
    return [identifiers.one(stem, "score") for stem in stems]


def _sibling(request: SqlOptions, ending: str) -> str:
    return Identifiers().one(request.name.rpartition(".")[2] + ending, "score")


def _parameter_names(request: SqlOptions) -> list[str]:
    """A name follows from its input's alone, so that other inputs or another order shows."""
    # The prefix keeps a parameter clear of reserved words and of the caller's columns.
    stems = {name: Identifiers().many([f"p_{name}"])[f"p_{name}"] for name in request.model.by_name}
    counts = Counter(stem.casefold() for stem in stems.values())
    names = [
        stem
        if counts[stem.casefold()] == 1 and name.isascii() and len(stem) < 56
        else f"{stem[:46]}_{zlib.crc32(name.encode()):08x}"
        for name, stem in stems.items()
    ]
    if request.rules.name == "trino":  # it loses a parameter with a capital or a numbered ending
        return [re.sub(r"_\d*$", r"\g<0>_in", name.lower()) for name in names]
    return names


def _parameter_type(request: SqlOptions, spec: Input) -> str:
    as_text = spec.is_text or request.kinds.get(spec.name) == "text"
    return request.rules.text if as_text else request.rules.double


def _result_type(request: SqlOptions, output: str) -> str:
    dialect, label = request.rules, request.model.classes[0]
    if output in TEXT_OUTPUTS or (output == "prediction" and isinstance(label, str)):
        return dialect.text
    is_boolean = output == "prediction" and isinstance(label, bool) and dialect.booleans
    return "BOOLEAN" if is_boolean else dialect.double


def _create(request: SqlOptions, name: str, parameters: list[str], kind: str, body: str) -> str:
    dialect = request.rules
    if dialect.dollar_quotes and "$$" in body:
        raise UnsupportedError(f"A {dialect.name} function cannot hold $$; export a view.")
    parts = {"name": name, "parameters": parameters, "type": kind, "body": body}
    return render_part("sql/function.sql.j2", dialect=dialect.name, **parts)


def _classes_digest(request: SqlOptions) -> str:
    digest = hashlib.sha256(quoted(list(request.model.classes)).encode()).hexdigest()
    return f"classes {digest[:16]}"


def _classes_comment(request: SqlOptions) -> str:
    labels = list(map(quoted, request.model.classes))
    words = f"The classes are {', '.join(labels)}."
    if request.model.is_binary:
        words = f"The probability is that of {labels[1]}, and not of {labels[0]}."
    return f"{words} (logit2code, {_classes_digest(request)})"


def _guard(request: SqlOptions, parameters: list[str], kinds: list[str]) -> Iterator[str]:
    dialect = request.rules
    if dialect.function_guard == "marker":
        fingerprint = syntax.string(dialect, request.model.fingerprint)
        yield _create(request, marker_name(request), [], dialect.text, fingerprint)
    elif dialect.function_guard == "catalogue":
        schema = request.name.split(".")[-2:-1]
        if "$$" in request.name:
            raise UnsupportedError("A function's name cannot hold $$; choose another `name`.")
        yield render_part(
            "sql/function_guard.sql.j2",
            dialect=dialect.name,
            schema=syntax.string(dialect, schema[0]) if schema else None,
            names=_bare_names(request),
            # Functions of other outputs would be left on the old model.
            family=f"^{re.escape(_sibling(request, ''))}(_{_OUTPUT_COLUMNS})?$",
            parameters=parameters,
            digest=_classes_digest(request),
            types=["text" if kind == dialect.text else "double precision" for kind in kinds],
        )


_OUTPUT_COLUMNS = "(prediction|points|fingerprint|(probability|logit|reason|contribution)(_.+)?)"
