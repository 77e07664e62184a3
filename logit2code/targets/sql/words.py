"""The weighted sums of a document's words, as one SQL expression.

It joins no table, so rows keep their order, and it serves in a view and in a function alike.
"""

import hashlib
from collections.abc import Callable
from typing import Any

from logit2code.model.alphabet import FINAL_SIGMA, python_escape
from logit2code.targets.rendering import render_part
from logit2code.targets.sql import syntax
from logit2code.targets.sql.dialects import Dialect
from logit2code.targets.word_table import WordTable

_WORDS_A_BUCKET = 2
_HASH_DIGITS = 7  # hexadecimal, which a 32-bit integer holds


def word_sums(dialect: Dialect, document: str, table: WordTable) -> str:
    """A number if the table has one sum, and otherwise an array of them."""
    vectorizer, alphabet = table.vectorizer, table.vectorizer.alphabet
    escape, pattern = _REGULAR_EXPRESSIONS[dialect.name]

    def string(text: str) -> str:
        return syntax.string(dialect, text)

    if sigma := alphabet.final_sigma_pattern(escape):
        final = string(rf"\1{FINAL_SIGMA}\2")
        document = f"REGEXP_REPLACE({document}, {pattern(sigma)}, {final}, 'g')"
    letters = {}
    for capital, small in alphabet.lower_case:
        if len(small) == 1:
            letters[capital] = small
        else:
            document = f"REPLACE({document}, {string(capital)}, {string(small)})"
    if letters:
        capitals, smalls = string("".join(letters)), string("".join(letters.values()))
        document = f"TRANSLATE({document}, {capitals}, {smalls})"
    return render_part(
        f"sql/words_{dialect.name}.sql.j2",
        document=document,
        word=pattern(alphabet.word_pattern(escape)),
        vectorizer=vectorizer,
        table=table,
        stop_words=syntax.packed(list(map(string, vectorizer.stop_words))),
        **_VOCABULARIES[dialect.name](table),
    )


def _as_one_object(table: WordTable) -> dict[str, Any]:
    """For an E'' string, which means the same whatever the server's settings."""
    return {"members": [text.replace("\\", "\\\\") for text in table.json_members.values()]}


def _as_hash_table(table: WordTable) -> dict[str, Any]:
    buckets: list[list[str]] = [[] for _ in range(len(table.rows) // _WORDS_A_BUCKET + 1)]
    for word, member in table.json_members.items():
        digest = hashlib.md5(word.encode(), usedforsecurity=False).hexdigest()
        buckets[int(digest[:_HASH_DIGITS], 16) % len(buckets)].append(member)
    return {"buckets": buckets, "hash_digits": _HASH_DIGITS}


_VOCABULARIES = {"duckdb": _as_hash_table, "postgres": _as_one_object}
# How each engine spells a code point in a pattern, and the pattern as a literal. PostgreSQL decodes
# these escapes in the string, so a database that is not UTF-8 raises an error and cuts no word.
_REGULAR_EXPRESSIONS: dict[str, tuple[Callable[[int], str], Callable[[str], str]]] = {
    "duckdb": ("\\x{{{:x}}}".format, "'{}'".format),
    "postgres": (lambda code: "\\\\" * (code < 128) + python_escape(code), "E'{}'".format),
}
