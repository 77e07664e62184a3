"""Finding and reading the outcomes, in a table that a model is measured on."""

import math
from collections.abc import Sequence
from contextlib import suppress

from logit2code.errors import DataError
from logit2code.model.definition import Definition
from logit2code.model.frames import Table
from logit2code.model.id_like import name_words
from logit2code.model.inputs import Input
from logit2code.model.naming import label_text
from logit2code.phrases import listed
from logit2code.tables.data_rows import data_chunks, no_rows
from logit2code.tables.numbers import FLAGS, flag_key
from logit2code.tables.read_for_scoring import InputReader
from logit2code.tables.source import Source

_ANY_FLAG = {*"0123456789", "-1", *FLAGS, "no", "yes", "n", "y"}
_OUTCOME_WORDS = {"y", "target", "label", "outcome"}


def outcome_reader(
    source: Source, model: Definition, target: str | None, weights: str | None = None
) -> InputReader:
    """For the inputs, and what measuring the model takes: its outcomes, weights and trials."""
    counts = model.trials is not None and model.trials in source.columns
    numbers = filter(None, [weights, *((model.trials, target) if counts else ())])
    outcome = Input(target, model.classes) if target and not counts else None
    return InputReader(source, [*model.inputs, *map(Input, numbers)], outcome)


def find_target(source: Source, model: Definition, others: Sequence[Input] = ()) -> str | None:
    """The column that training predicted, or else the one that holds the model's classes.

    Any flag holds classes such as 0 and 1, so for those its name must say that it is the outcome.
    """
    if model.target is not None and model.target in source.columns:
        return source.columns.find(model.target)
    taken = {"prediction", *InputReader(source, model.inputs).columns.values()}
    taken |= {source.columns.find(spec.name) for spec in others}
    if not isinstance(model.classes[0], str):
        source.codes = dict.fromkeys(source.names, (-math.inf, math.inf))
    first = next(data_chunks(source), None)
    if first is None:
        raise no_rows()
    found = []
    for name in source.names:
        spec = Input(name, model.classes)
        with suppress(DataError):
            if name not in taken:
                codes = Table(InputReader(source, [], spec).read(first)).slots(spec)
                known = codes[codes < len(model.classes)]
                if len(set(known)) > 1 and len(known) > (codes > len(model.classes)).sum() * 10:
                    found.append(name)
    if all(flag_key(label_text(label)) in _ANY_FLAG for label in model.classes):
        doubtful, found = found, [n for n in found if _OUTCOME_WORDS & set(name_words(n).split())]
        if doubtful and not found:
            source.note(f"If {listed(doubtful)} holds the outcomes, name it with --target.")
    if len(found) == 1:
        source.note(f"Took {found[0]!r} for the outcomes; --target chooses another column.")
    if len(found) > 1:
        raise DataError(
            f"Both {found[0]!r} and {found[1]!r} hold the model's classes; name the outcomes "
            "with --target."
        )
    return found[0] if found else None
