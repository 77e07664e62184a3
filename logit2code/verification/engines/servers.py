"""Throwaway database servers, each in a private temporary folder, on a socket or on loopback."""

import atexit
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

from logit2code.errors import EngineError, EngineMissingError
from logit2code.verification.engines.base import program, run_program

USER = "logit2code"
START_SECONDS = 180
# One split and one thread keep the rows in order.
_TRINO_CATALOGUE = "connector.name=memory\nmemory.splits-per-node=1\n"
_TRINO_SETTINGS = """\
node.environment=scratch
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port={port}
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:{port}
web-ui.enabled=false
plugin.dir=plugin
task.concurrency=1
query.max-length=1000000000
sql.default-function-catalog=memory
sql.default-function-schema=default
sql.path=memory.default
"""


@cache
def postgres_socket_folder() -> Path:
    # Debian keeps the server's programs off the PATH.
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server = (program(name, folders=versions) for name in ("initdb", "postgres"))
    folder, as_user = _private_folder()
    setup = [initdb, "-D", "data", "-U", USER, "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    _prepare(setup, folder, as_user)
    command = [server, "-D", "data", "-k", str(folder), "-h", "", "-F"]
    _serve(command, folder, as_user, signal.SIGINT, b"ready to accept connections")
    return folder


@cache
def mariadb_socket() -> Path:
    install = program("mariadb-install-db")
    server = program("mariadbd", folders=[Path("/usr/sbin")])
    folder, as_user = _private_folder()
    common = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
    _prepare([install, *common, "--auth-root-authentication-method=normal"], folder, as_user)
    path = folder / "socket"
    command = [
        server,
        *common,
        f"--socket={path}",
        "--skip-networking",
        "--max-allowed-packet=1G",
    ]
    _serve(command, folder, as_user, signal.SIGTERM, b"ready for connections")
    return path


@cache
def mysql_socket() -> Path:
    # Debian's mysqld is MariaDB under another name.
    server = program("mysqld", folders=[Path("/usr/sbin")])
    if "MariaDB" in run_program([server, "--version"], Path()):
        raise EngineMissingError("MySQL's own mysqld is not on the PATH")
    folder, as_user = _private_folder()
    common = [server, "--no-defaults", f"--datadir={folder / 'data'}", "--skip-log-bin"]
    common += ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"]
    _prepare([*common, "--initialize-insecure"], folder, as_user)
    path = folder / "socket"
    command = [*common, f"--socket={path}", "--skip-networking", "--mysqlx=OFF"]
    command += ["--max-allowed-packet=1G", "--thread-stack=8M"]
    _serve(command, folder, as_user, signal.SIGKILL, b"ready for connections")
    return path


@cache
def trino_port() -> int:
    """Trino has no sockets. It gets only the memory connector, so it can read nobody's data."""
    launcher = Path(program("trino-server")).resolve()
    home = launcher.parents[1] / "opt" / "trino-server"
    java = shutil.which("java", path=launcher.parent) or program("java")
    if not (home / "plugin" / "memory").is_dir():
        raise EngineMissingError("trino-server is not conda-forge's, whose layout is known")
    folder, as_user = _private_folder()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = int(free.getsockname()[1])
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "plugin").mkdir()
    (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
    (folder / "etc" / "catalog" / "memory.properties").write_text(_TRINO_CATALOGUE)
    (folder / "etc" / "config.properties").write_text(_TRINO_SETTINGS.format(port=port))
    command = [java, "-Xmx2G", "-Xss8M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += ["-Dfile.encoding=UTF-8", "-Djdk.attach.allowAttachSelf=true"]
    command += ["-Dconfig=etc/config.properties", "-cp", str(home / "lib" / "*")]
    _serve(
        [*command, "io.trino.server.TrinoServer"], folder, as_user, signal.SIGKILL, b"STARTED =="
    )
    return port


def _private_folder() -> tuple[Path, dict[str, Any]]:
    """The folder, and how to run a program as its owner: most servers refuse to run as root."""
    folder = Path(tempfile.mkdtemp(prefix="logit2code-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if os.name != "posix":
        raise EngineMissingError("a scratch server needs Unix sockets; give a server's address")
    if os.geteuid():
        return folder, {}
    shutil.chown(folder, "nobody")
    return folder, {"user": "nobody"}


def _failure(what: str, log: str, folder: Path, as_user: dict[str, Any]) -> EngineMissingError:
    """One line of the log at most, as its advice, such as to delete files, is for a real server."""
    signs = r"denied|no space|too long|did not finish|fatal|unknown (option|variable)|exception"
    found = re.search(rf"(?im)^.*({signs}).*", log)
    said = f" ({found[0].strip()[-200:]})" if found else ""
    who = "as root, the user nobody" if as_user else "you"
    return EngineMissingError(
        f"the scratch server {what}{said}; {who} must be able to write to TMPDIR, which is "
        f"{folder.parent}"
    )


def _prepare(command: list[str], folder: Path, as_user: dict[str, Any]) -> None:
    try:
        run_program(command, folder, **as_user)
    except (EngineError, OSError) as error:
        raise _failure("could not be set up", str(error), folder, as_user) from error


def _serve(
    command: list[str], folder: Path, as_user: dict[str, Any], stop: int, ready: bytes
) -> None:
    with (folder / "log").open("wb") as log:
        try:
            process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **as_user
            )
        except OSError as error:
            raise _failure("could not be run", str(error), folder, as_user) from error

    @atexit.register
    def _stop() -> None:
        process.send_signal(stop)
        process.wait()

    deadline = time.monotonic() + START_SECONDS
    while ready not in (folder / "log").read_bytes():
        if process.poll() is not None or time.monotonic() > deadline:
            said = (folder / "log").read_text(errors="replace")
            raise _failure("did not start", said, folder, as_user)
        time.sleep(0.05)
