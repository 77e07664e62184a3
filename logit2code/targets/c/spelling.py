"""C's names, strings and numbers, and the one prefix that every name carries."""

import re

import numpy as np

from logit2code.errors import Error
from logit2code.targets.c import reserved
from logit2code.targets.identifiers import Identifiers

# The names that the templates use themselves, after the prefix.
_OWN = """
    add bad_level bad_number batch bin block cap classes curve exp find flash from_real h input
    invalid_level is_finite is_number is_precise logit match max min missing missing_whole ok
    offset one out_of_range outputs points predict probability reason_text reasons self_test sigmoid
    softmax sum term terms too_large total abs api no_reason max_error vector vectors
    add_bits array_missing bad_weights bits by_table clamped copy crc decay dot factors fingerprint
    first from_bits from_double from_float from_whole inputs layout load loaded loaded_fingerprint
    logit_one needs_double_constants not_a_number probability_array rescaled simd soft_float status
    choose growth inline product apart weigh weights_size written integers_only is_wide
"""
# Bytes for each type that AVR code reads from flash.
_AVR_READERS = {
    "char": "byte", "uint8_t": "byte", "int": "word", "uint16_t": "word", "int16_t": "word",
    "int32_t": "dword", "uint32_t": "dword", "float": "float",
}  # fmt: skip


class Names:
    def __init__(self, prefix: str) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", str(prefix)):
            raise Error(
                f"The name {prefix!r} cannot start C names; use up to 31 letters, digits and "
                "underscores, with a letter first."
            )
        self.prefix, self.upper = prefix, prefix.upper()
        macros = f"{reserved.MACROS}|{self.upper}_"
        self.fields = Identifiers(reserved.WORDS.split(), avoid=macros)
        self._constants = Identifiers(_OWN.split(), key=str.upper, avoid="(?i)read_")
        self._statics = Identifiers(_OWN.split())
        self.readers: dict[str, str] = {}

    def constant(self, text: str) -> str:
        return f"{self.upper}_{self._constants.one(text).upper()}"

    def static(self, text: str) -> str:
        return f"{self.prefix}_{self._statics.one(text)}"

    def read(self, ctype: str, place: str) -> str:
        """An entry of a constant table, which on AVR stays in flash and needs its own load."""
        macro = f"{self.upper}_READ_{ctype.removesuffix('_t').upper()}"
        if ctype in _AVR_READERS:
            self.readers[macro] = f"(({ctype})pgm_read_{_AVR_READERS[ctype]}(&(entry)))"
        elif ctype == "double":
            return place  # code that needs a real double is refused on AVR
        else:
            high = "(uint64_t)pgm_read_dword((const char *)&(entry) + 4) << 32"
            self.readers[macro] = f"(({ctype})(({high}) | pgm_read_dword(&(entry))))"
        return f"{macro}({place})"


def string(text: str) -> str:
    """Octal escapes cannot swallow the next character, and an escaped ? starts no trigraph."""
    escapes = {ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}
    plain = range(32, 127)
    parts = (escapes.get(b) or (chr(b) if b in plain else f"\\{b:03o}") for b in text.encode())
    return f'"{"".join(parts)}"'


def real(value: float, ctype: str) -> str:
    if ctype == "double":
        return repr(value + 0.0)
    text = repr(shortest_float(value) + 0.0)
    return f"{text}f"


def shortest_float(value: float) -> float:
    """The decimal with the fewest digits that rounds to the same float32."""
    with np.errstate(over="ignore"):
        return float(str(np.float32(value)))


def whole(value: int, ctype: str = "int") -> str:
    if ctype in ("int32_t", "int64_t") and value == -(2 ** (int(ctype[3:5]) - 1)):
        return f"{ctype.removesuffix('_t').upper()}_MIN"
    if ctype.endswith("64_t") and abs(value) >= 2**31:
        return f"{ctype.removesuffix('_t').upper()}_C({value})"
    return f"{value}U" if ctype.startswith("u") else str(value)
