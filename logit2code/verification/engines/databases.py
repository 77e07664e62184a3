"""The SQL engines that can be run here, behind one small interface."""

import atexit
import json
import os
import re
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from logit2code.databases.addresses import connecting, mysql_arguments
from logit2code.errors import EngineError, EngineMissingError, Error
from logit2code.extras import library
from logit2code.targets.sql import syntax
from logit2code.targets.sql.dialects import DIALECTS, Dialect
from logit2code.verification.engines import servers
from logit2code.verification.engines.base import program

Columns = Mapping[str, tuple[str, Sequence[Any]]]  # name to SQL type and values
Result = tuple[list[str], list[tuple[Any, ...]]]  # column names and rows


class Database(ABC):
    dialect: Dialect
    name: str
    read_only = False
    _errors: tuple[type[BaseException], ...]

    def query(self, sql: str) -> Result:
        with self._reporting():
            return self._query(sql)

    def load(self, table: str, columns: Columns) -> None:
        """Make the table anew, with these rows in order."""
        quoted = self.quote(table)
        with self._reporting():
            self._load(quoted, columns)

    def drop_function(self, name: str) -> None:
        self.query(f"DROP FUNCTION IF EXISTS {name}")

    def quote(self, name: str) -> str:
        return syntax.finished(syntax.name(self.dialect, name))

    @abstractmethod
    def _query(self, sql: str) -> Result: ...

    @abstractmethod
    def _load(self, table: str, columns: Columns) -> None: ...

    def _create(self, table: str, columns: Columns, ending: str = "") -> None:
        listed = ", ".join(f"{self.quote(name)} {kind}" for name, (kind, _) in columns.items())
        self._query(f"DROP TABLE IF EXISTS {table}")
        self._query(f"CREATE TABLE {table} ({listed}){ending}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise EngineError(str(error).strip()[:600]) from None


def _rows(columns: Columns) -> list[tuple[Any, ...]]:
    return list(zip(*(values for _, values in columns.values()), strict=True))


class _CursorDatabase(Database):
    connection: Any

    def _query(self, sql: str) -> Result:
        cursor = self.connection.cursor()
        cursor.execute(sql)
        if cursor.description is None:
            return [], []
        return [column[0] for column in cursor.description], list(cursor.fetchall())


class Sqlite(_CursorDatabase):
    dialect, _errors = DIALECTS["sqlite"], (sqlite3.Error,)

    def __init__(self) -> None:
        self.name = f"SQLite {sqlite3.sqlite_version}"
        self.connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        try:
            self.connection.execute("SELECT EXP(1)")
        except sqlite3.OperationalError as error:
            raise EngineMissingError(f"{self.name} was built without math functions") from error

    def _load(self, table: str, columns: Columns) -> None:
        self._create(table, columns)
        marks = ", ".join("?" * len(columns))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", _rows(columns))


class DuckDb(Database):
    dialect = DIALECTS["duckdb"]

    def __init__(self) -> None:
        duckdb = library("duckdb", "duckdb")
        self.name, self._errors = f"DuckDB {duckdb.__version__}", (duckdb.Error,)
        self.connection = duckdb.connect(config={"enable_external_access": False})

    def _query(self, sql: str) -> Result:
        result = self.connection.execute(sql)
        return [column[0] for column in result.description or ()], result.fetchall()

    def _load(self, table: str, columns: Columns) -> None:
        self._create(table, columns)
        # One JSON list of text a column: binding values one by one is slow, and turns NaN to NULL.
        lists = [json.dumps([_as_text(v) for v in values]) for _, values in columns.values()]
        parts = ", ".join(["UNNEST(from_json(?, '[\"VARCHAR\"]'))"] * len(lists))
        self.connection.execute(f"INSERT INTO {table} SELECT {parts}", lists)


def _as_text(value: Any) -> str | None:
    return None if value is None else str(value)


class Postgres(_CursorDatabase):
    dialect = DIALECTS["postgres"]

    def __init__(self, address: str | None = None) -> None:
        psycopg = library("psycopg", "postgres")
        self._errors, self.read_only = (psycopg.Error,), address is not None
        if address is None:
            self.address = {"host": str(servers.postgres_socket_folder()), "user": servers.USER}
            self.connection = psycopg.connect(**self.address, dbname="postgres", autocommit=True)
        else:
            with connecting("postgresql", (psycopg.Error,)):
                self.connection = psycopg.connect(address, autocommit=True, connect_timeout=10)
            self.query("SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY")
        self.query("SET max_parallel_workers_per_gather = 0")  # keeps rows in order
        self.name = (
            "PostgreSQL " + self.connection.info.parameter_status("server_version").split()[0]
        )

    def _query(self, sql: str) -> Result:
        # A binary result allows one statement only, so a file cannot leave read-only mode.
        cursor = self.connection.execute(sql, binary=True)
        if cursor.description is None:
            return [], []
        return [column.name for column in cursor.description], cursor.fetchall()

    def _load(self, table: str, columns: Columns) -> None:
        self._query(f"DROP TABLE IF EXISTS {table} CASCADE")
        # Only in the transaction that made the table are short rows not put into earlier pages.
        with self.connection.transaction():
            self._create(table, columns)
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in _rows(columns):
                    copy.write_row(row)


class MySql(_CursorDatabase):
    dialect = DIALECTS["mysql"]

    def __init__(
        self, address: str | None = None, server: Callable[[], Path] = servers.mariadb_socket
    ) -> None:
        pymysql = library("pymysql", "mysql")
        self._errors, self.read_only = (pymysql.Error,), address is not None
        if address is None:
            self.socket = str(server())
            self.connection = pymysql.connect(unix_socket=self.socket, user="root", autocommit=True)
            self.query("CREATE DATABASE IF NOT EXISTS scratch CHARACTER SET utf8mb4")
            self.query("USE scratch")
        else:
            with connecting("mysql", (pymysql.Error, OSError)):
                self.connection = pymysql.connect(**mysql_arguments(address), autocommit=True)
            self.query("SET SESSION TRANSACTION READ ONLY")
        version = self.query("SELECT VERSION()")[1][0][0]
        self.name = f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.split('-')[0]}"

    def _load(self, table: str, columns: Columns) -> None:
        # InnoDB stops at 1,017 columns.
        self._create(table, columns, " ENGINE=MyISAM" if len(columns) > 500 else "")
        insert = (
            f"INSERT INTO {table.replace('%', '%%')} VALUES ({', '.join(['%s'] * len(columns))})"
        )
        self.connection.cursor().executemany(insert, _rows(columns))


class ClickHouse(Database):
    dialect = DIALECTS["clickhouse"]

    def __init__(self) -> None:
        chdb = library("chdb", "clickhouse")
        self._errors = (RuntimeError, chdb.ChdbError)
        self.session = library("chdb.session", "clickhouse").Session()
        atexit.register(self.session.close)
        large = ("max_query_size", "max_ast_elements", "max_expanded_ast_elements")
        settings = [f"{name} = 1000000000" for name in large] + [
            "max_threads = 1",  # keeps rows in order
            "output_format_json_quote_denormals = 1",
            "precise_float_parsing = 1",
        ]
        self.query(f"SET {', '.join(settings)}")
        self.name = f"ClickHouse {self.query('SELECT version()')[1][0][0]}"

    def _query(self, sql: str) -> Result:
        text = self.session.query(sql, "JSONCompact").bytes()
        document = json.loads(text) if text.strip() else {"meta": [], "data": []}
        return [column["name"] for column in document["meta"]], list(map(tuple, document["data"]))

    def _load(self, table: str, columns: Columns) -> None:
        self._create(table, columns, " ENGINE = Memory")
        texts = {
            name: (kind, list(map(_as_text, values))) for name, (kind, values) in columns.items()
        }
        # Through text and a cast, which is exact; the faster parser of input formats is not.
        structure = ", ".join(f"c{place} Nullable(String)" for place in range(len(columns)))
        casts = ", ".join(f"CAST(c{i} AS {kind})" for i, (kind, _) in enumerate(columns.values()))
        lines = syntax.string(self.dialect, "\n".join(map(json.dumps, _rows(texts))))
        source = f"format(JSONCompactEachRow, '{structure}', {lines})"
        self._query(f"INSERT INTO {table} SELECT {casts} FROM {source}")


class Spark(Database):
    dialect = DIALECTS["spark"]

    def __init__(self) -> None:
        sql = library("pyspark.sql", "spark")
        program("java")
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        self._errors = (
            library("pyspark.errors", "spark").PySparkException,
            library("py4j.protocol", "spark").Py4JError,
        )
        self._folder = TemporaryDirectory(prefix="logit2code-spark-")
        builder = sql.SparkSession.builder.master("local[1]").appName("logit2code")
        for key, value in {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.warehouse.dir": self._folder.name,
        }.items():
            builder = builder if sql.SparkSession.getActiveSession() else builder.config(key, value)
        # A session of its own, so that a user's views of the same name are left alone.
        self.session = builder.getOrCreate().newSession()
        self.name = f"Spark {self.session.version}"
        self._files = 0

    def drop_function(self, name: str) -> None:
        self.query(f"DROP TEMPORARY FUNCTION IF EXISTS {name}")

    def _query(self, sql: str) -> Result:
        # A lasting view or function would go to the user's catalog, and could not read our rows.
        sql = re.sub(
            r"(?m)^CREATE (OR REPLACE )?(?=VIEW|FUNCTION)", r"\g<0>TEMPORARY ", sql, count=1
        )
        frame = self.session.sql(sql)
        return frame.columns, list(map(tuple, frame.collect()))

    def _load(self, table: str, columns: Columns) -> None:
        self._files += 1
        path = Path(self._folder.name, f"rows{self._files}.json")
        rows = ({f"c{i}": _as_text(value) for i, value in enumerate(row)} for row in _rows(columns))
        path.write_text("\n".join(map(json.dumps, rows)))
        schema = ", ".join(f"c{place} STRING" for place in range(len(columns)))
        casts = (f"CAST(c{i} AS {kind})" for i, (kind, _) in enumerate(columns.values()))
        frame = self.session.read.schema(schema).json(path.as_uri()).selectExpr(*casts)
        frame.toDF(*columns).coalesce(1).localCheckpoint().createOrReplaceTempView(table)


class Trino(_CursorDatabase):
    dialect = DIALECTS["trino"]

    def __init__(self) -> None:
        trino = library("trino", "trino")
        self._errors = (trino.exceptions.Error, trino.exceptions.TrinoQueryError)
        session = library("requests", "trino").Session()
        session.trust_env = False  # a proxy must not see the rows
        self.connection = trino.dbapi.connect(
            "127.0.0.1",
            servers.trino_port(),
            servers.USER,
            catalog="memory",
            schema="default",
            http_session=session,
        )
        self.name = f"Trino {self.query('SELECT version()')[1][0][0].split('-')[0]}"
        self._await_worker()

    def _await_worker(self) -> None:
        """Trino says that it has started some seconds before it finds its own node to work on."""
        deadline = time.monotonic() + servers.START_SECONDS
        while True:
            try:
                self.load("ready", {"x": ("INTEGER", [1])})
                self.query("SELECT SUM(x) FROM ready")
                return
            except EngineError as error:
                if "NO_NODES_AVAILABLE" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def drop_function(self, name: str) -> None:
        for row in self.query("SHOW FUNCTIONS FROM memory.default")[1]:
            if row[0] == name.lower():
                self.query(f"DROP FUNCTION {name}({row[2]})")

    def _query(self, sql: str) -> Result:
        names, rows = super()._query(sql)
        return names, list(map(tuple, rows))

    def _load(self, table: str, columns: Columns) -> None:
        # One JSON list a row: the planner is slow over VALUES.
        cells = [[_as_java_text(value) for value in row] for row in _rows(columns)]
        rows = f"CAST(JSON_PARSE({syntax.string(self.dialect, json.dumps(cells))}) AS ARRAY(JSON))"
        casts = ", ".join(
            f"CAST(JSON_EXTRACT_SCALAR(cells, '$[{place}]') AS {kind}) AS {self.quote(name)}"
            for place, (name, (kind, _)) in enumerate(columns.items())
        )
        self._query(f"DROP TABLE IF EXISTS {table}")
        self._query(f"CREATE TABLE {table} AS SELECT {casts} FROM UNNEST({rows}) AS v (cells)")


def _as_java_text(value: Any) -> str | None:
    return json.dumps(value) if isinstance(value, float) else _as_text(value)


def _mysql() -> Database:
    """MySQL itself where it is installed, and otherwise MariaDB."""
    try:
        return MySql(server=servers.mysql_socket)
    except EngineMissingError:
        return local_database("mariadb")


_LOCAL: dict[str, Callable[[], Database]] = {
    "sqlite": Sqlite,
    "duckdb": DuckDb,
    "postgres": Postgres,
    "mysql": _mysql,
    "mariadb": MySql,
    "clickhouse": ClickHouse,
    "spark": Spark,
    "trino": Trino,
}
EXECUTED = tuple(_LOCAL)
SCRATCH_LOCK = threading.Lock()  # threads share the scratch databases, and the tables in them


@cache
def local_database(engine: str) -> Database:
    """A scratch database that lasts as long as this process."""
    if engine not in _LOCAL:
        raise EngineMissingError(
            f'{engine} cannot be run here; export with form "selftest" and run that query there'
        )
    return _LOCAL[engine]()


def users_database(address: str) -> Database:
    scheme = address.partition("://")[0].lower()
    if scheme in ("postgres", "postgresql"):
        return Postgres(address)
    if scheme in ("mysql", "mariadb"):
        return MySql(address)
    raise Error("A server's address must start with postgresql:// or mysql://.")
