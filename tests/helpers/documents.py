"""Made-up messages in several scripts, and pipelines fitted on them."""

import random

WORDS = [
    "free",
    "win",
    "prize",
    "cash",
    "call",
    "now",
    "meeting",
    "lunch",
    "report",
    "today",
    "the",
    "and",
    "of",
    "is",
    "not",
    "very",
    "café",
    "naïve",
    "straße",
    "größe",
    "οδος",
    "σοφός",
    "ελλάς",
    "λόγος",
    "istanbul",
    "ılık",
    "iyi",
    "привет",
    "мир",
    "漢字",
    "東京",
    "한국",
    "user_name",
    "x86",
    "2024",
    "100",
    "𐐨𐐩",
]
_BETWEEN = [" ", " ", " ", ", ", ". ", "'", "-", " 😀 ", "\n", " a ", "! "]
_CASES = [str, str, str.upper, str.title, lambda word: word.replace("i", "İ")]


def messages(count, classes=2, seed=0):
    """Each class favours some of the words."""
    rng = random.Random(seed)
    labels = [rng.randrange(classes) for _ in range(count)]

    def message(label):
        odds = [4 if place % classes == label else 1 for place in range(len(WORDS))]
        words = rng.choices(WORDS, odds, k=rng.randint(1, 12))
        return "".join(rng.choice(_CASES)(word) + rng.choice(_BETWEEN) for word in words)

    return list(map(message, labels)), labels


def noise(count, seed=0):
    """The same words among characters from all over Unicode, with no space to part them."""
    rng = random.Random(seed)
    ranges = [(1, 0x7F), (0x80, 0x2FF), (0x300, 0x3FF), (0x400, 0xD7FF), (0xE000, 0x1FFFF)]

    def piece():
        if rng.random() < 0.5:
            return rng.choice(_CASES)(rng.choice(WORDS))
        return rng.choice([" ", "Σ", "'", chr(rng.randint(*rng.choice(ranges)))])

    return ["".join(piece() for _ in range(rng.randint(0, 12))) for _ in range(count)]
