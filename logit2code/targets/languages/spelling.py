"""Names and literals as several languages write them."""

import json
import re
from collections.abc import Collection

from logit2code.errors import Error


def pascal_case(name: str) -> str:
    words = (word.lower() if word.isupper() else word for word in name.split("_"))
    return "".join(word[:1].upper() + word[1:] for word in words)


def camel_case(name: str) -> str:
    name = pascal_case(name)
    return name[0].lower() + name[1:]


def without_style(name: str) -> str:
    """Equal for two names that some style would spell alike."""
    return name.replace("_", "").lower()


def in_ascii(code: str) -> str:
    """So that no compiler needs to be told the file's encoding."""
    return re.sub(r"[^\0-~]+", lambda found: json.dumps(found[0])[1:-1], code)


def escaped_text(text: str) -> str:
    """For languages that write a rare character whole, and not as two surrogates."""

    def escaped(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return '"' + re.sub(r"[^ -~]", escaped, re.sub(r'["\\]', r"\\\g<0>", text)) + '"'


def checked_package(package: str, keywords: Collection[str], dotted: bool = True) -> str:
    parts = package.split(".") if dotted else [package]
    if not all(re.fullmatch(r"[A-Za-z]\w*", p, re.ASCII) and p not in keywords for p in parts):
        raise Error(f"{package!r} cannot name a package; give a name such as 'risk'.")
    return package
