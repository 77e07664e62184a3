"""Seeded damage to text, for the tests of parsers."""

import re

import logit2code as l2c

ODD = [
    *"()[]{}`'\"\\|,;:.=<>*^/+-#%@?&~\t\n\0 ",
    *["−", "—", "×", "·", "²", "①", "٣", "ß", "İ", "\x0c", "\u2028", "😀", "**", "[T.", "exp("],
    *["0", "1", "-1", "1e999", "1e-999", "9" * 400, "NaN", "inf", "NA", "true", "null", "[]", "{}"],
]


def garbled(text, rng):
    """The text after one to three edits of any kind."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        parts = re.findall(rng.choice([r".*\n?", r"\S+|\s+", r"[0-9.]+|\w+|\W", r"(?s)."]), text)
        if not parts:
            break
        here, there = rng.randrange(len(parts)), rng.randrange(len(parts))
        match rng.randrange(7):
            case 0:
                del parts[here]
            case 1:
                parts.insert(here, parts[there])
            case 2:
                parts[here], parts[there] = parts[there], parts[here]
            case 3:
                parts = rng.choice([parts[:here], parts[here:]])
            case 4:
                parts.insert(here, rng.choice(ODD))
            case _:
                parts[here] = rng.choice(ODD)
        text = "".join(parts)
    return text


def without_each(pattern, text):
    """The text less one match of the pattern, for each match."""
    return [text[: found.start()] + text[found.end() :] for found in re.finditer(pattern, text)]


def unless_refused(read, text):
    """What is read, or None after one of our own errors. Any other error fails the test."""
    try:
        return read(text)
    except l2c.Error:
        return None
    except Exception as error:
        error.add_note(f"The text was {text!r}")
        raise
