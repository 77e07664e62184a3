"""Steps that turn free text into columns of words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.operations import choose, kind
from logit2code.importers.pipeline_columns import Number, PipelineColumn, Raw
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.sklearn import numeric
from logit2code.model.alphabet import Alphabet
from logit2code.model.inputs import MISSING
from logit2code.model.terms import Linear, Words
from logit2code.model.vectorizer import Vectorizer

Columns = Sequence[PipelineColumn]

VECTORIZERS = ("sklearn.CountVectorizer", "sklearn.TfidfVectorizer")
_FEWEST_BYTES_OF_A_COUNT = 4


def vectorizer(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    if len(columns) != 1 or not isinstance(raw := columns[0], Raw):
        raise UnsupportedError(
            "it must be given one column of text as it is; clean or join the text before the "
            "pipeline"
        )
    if np.dtype(step.dtype).itemsize < _FEWEST_BYTES_OF_A_COUNT and not step.binary:
        raise UnsupportedError(f"dtype={np.dtype(step.dtype)} cannot hold a count; use the default")
    trace.documents.add(raw.name)
    trace.refused.add((raw.name, MISSING))
    if raw.fills:
        trace.notes[
            f"The original fills in a missing {raw.name!r}, but here it gets no score; pass "
            f"{raw.fills[0][1]!r} in its place."
        ] = None
    known = trace.tables.setdefault(id(step), {})  # a pipeline is followed more than once
    if raw.name not in known:
        found = _counts(step, raw.name)
        weighs = kind(step) == "sklearn.TfidfVectorizer"
        known[raw.name] = _columns(_weighted(found, step) if weighs else found)
    return list(known[raw.name])


def tfidf(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    counts = _vectorizer_of(columns)
    if not counts or counts.idf or counts.norm != "none" or counts.counting == "sublinear":
        raise UnsupportedError(
            "its columns must be the counts of one CountVectorizer; put it right after that, or "
            "use a TfidfVectorizer"
        )
    return _columns(_weighted(counts, step))


def normalizer(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    """The norm of words belongs to their vectorizer, where it costs no terms."""
    words = _vectorizer_of(columns)
    if words and step.norm in ("l1", "l2"):
        return _columns(replace(words, norm=step.norm))
    return numeric.normalizer(trace, step, columns)


def _counts(step: Any, name: str) -> Vectorizer:
    words = tuple(map(str, sorted(step.vocabulary_, key=step.vocabulary_.get)))
    shortest, longest = map(int, step.ngram_range)
    stop_words = set(map(str, step.get_stop_words() or ()))
    alphabet = Alphabet.of([*words, *stop_words], bool(step.lowercase))
    # Without n-grams, a stop word is merely one more word that is not in the vocabulary.
    needed = stop_words if longest > 1 else stop_words.intersection(words)
    counting: Any = "binary" if step.binary else "count"
    return Vectorizer(name, words, alphabet, (shortest, longest), tuple(sorted(needed)), counting)


def _weighted(counts: Vectorizer, step: Any) -> Vectorizer:
    is_sublinear = step.sublinear_tf and counts.counting == "count"
    return replace(
        counts,
        counting="sublinear" if is_sublinear else counts.counting,
        idf=tuple(np.asarray(step.idf_, float).tolist()) if step.use_idf else (),
        norm=choose(step, "norm", {"l1": "l1", "l2": "l2", None: "none"}),
    )


def _columns(found: Vectorizer) -> Columns:
    return [Number(Linear.of(Words(found, (1.0,), place))) for place in range(len(found.words))]


def _vectorizer_of(columns: Columns) -> Vectorizer | None:
    """One for just these columns, if they are plain words of one vectorizer, perhaps selected."""
    features = (column.linear.feature if isinstance(column, Number) else None for column in columns)
    words = [each for each in features if isinstance(each, Words) and each.weights == (1.0,)]
    if len(words) < len(columns) or any(w.vectorizer is not words[0].vectorizer for w in words):
        return None
    whole = words[0].vectorizer
    return replace(
        whole,
        words=tuple(whole.words[each.first] for each in words),
        idf=tuple(whole.idf[each.first] for each in words) if whole.idf else (),
    )
