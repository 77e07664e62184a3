"""Addresses of servers. One may hold a password, so no message repeats any of it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from logit2code.errors import DataError

SERVERS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_MYSQL_SETTINGS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")


def scheme_of(place: object) -> str | None:
    """None for a path. SQLAlchemy's name of a driver, as in mysql+pymysql://, is passed over."""
    found = re.match(r"([a-z]{2,})([+:]\w+)?://", place, re.I) if isinstance(place, str) else None
    return found[1].lower() if found else None


def without_password(address: str) -> str:
    scheme, _, rest = address.partition("://")
    rest = re.sub(r"(?<=[?&])\w*(password|pwd)=[^&]*&?", "", rest, flags=re.I).rstrip("?&")
    # A user's name may hold an @ too, as on Azure.
    return scheme + "://" + re.sub(r"^([^:/]*):.*@", r"\1@", rest, flags=re.DOTALL)


def mysql_arguments(address: str) -> dict[str, Any]:
    """The address as arguments of `pymysql.connect`."""
    parts = urlsplit(address)
    settings = dict(parse_qsl(parts.query))
    if settings.pop("charset", "utf8mb4") != "utf8mb4" or settings.keys() - set(_MYSQL_SETTINGS):
        raise DataError(f"A mysql address takes only the settings {', '.join(_MYSQL_SETTINGS)}.")
    checked = {"ssl_verify_cert": True, "ssl_verify_identity": True} if "ssl_ca" in settings else {}
    return {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "user": unquote(parts.username or ""),
        "password": (unquote(parts.password or "") or os.getenv("MYSQL_PWD", "")).encode(),
        "database": unquote(parts.path.lstrip("/")) or None,
        "connect_timeout": 10,
        **settings,
        **checked,
    }


@contextmanager
def connecting(scheme: str, errors: tuple[type[BaseException], ...]) -> Iterator[None]:
    """A driver that cannot parse an address may quote any of it, so its words are not shown."""
    errors += (ValueError,)
    try:
        yield
    except errors as error:
        said = str(error).lower()
        cause = "it could not be reached, or the address is malformed"
        if re.search(r"authentication|access denied|no password", said):
            cause = "it refused the user, or the password in the address, PGPASSWORD or MYSQL_PWD"
        elif re.search(r"does not exist|unknown database", said):
            cause = "it has no such user or database"
        raise DataError(
            f"Cannot use the {scheme} server: {cause}; give {scheme}://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
