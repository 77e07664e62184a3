"""Writing files whole or not at all."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from logit2code.errors import Error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` if the block ends well."""
    if path.is_dir():
        raise Error(f"Cannot write {path}: it is a folder; name a file instead.")
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        reason = error.strerror or error
        raise Error(f"Cannot write {path}: {reason}; choose another place.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file, and replace none until all are on the disk."""
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
