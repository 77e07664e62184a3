"""The checksum inside each file that we write, which shows whether anyone has changed it since."""

import hashlib
import re
import zlib
from typing import AnyStr

UNSEALED = "0" * 16
BLANK = f"Checksum: {UNSEALED}"  # a file holds this until it is sealed

_CHECKSUM = re.compile(rb'(Checksum: |"checksum": ")[0-9a-f]{16}')


def sealed(content: AnyStr, companions: bytes = b"") -> AnyStr:
    """The content with its checksum filled in. That also covers any files with no room for one."""
    if isinstance(content, str):
        return sealed(content.encode(), companions).decode()
    # Git changes line ends when it checks a file out, and that is nobody's work.
    unsealed = (_stamped(content, UNSEALED) + companions).replace(b"\r\n", b"\n")
    return _stamped(content, hashlib.sha256(unsealed).hexdigest()[:16])


def _stamped(content: bytes, checksum: str) -> bytes:
    return _CHECKSUM.sub(lambda found: found[1] + checksum.encode(), content, 1)


def has_checksum(content: bytes) -> bool:
    return _CHECKSUM.search(content) is not None


def with_crc(content: bytes) -> bytes:
    """For a binary file that firmware checks: its CRC-32 comes last."""
    return content + zlib.crc32(content).to_bytes(4, "little")


def is_intact(content: bytes, companions: bytes = b"") -> bool:
    return has_checksum(content) and sealed(content, companions) == content
