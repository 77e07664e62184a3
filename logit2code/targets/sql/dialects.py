"""What differs between SQL engines. In each pattern, {0} stands for an expression."""

from dataclasses import dataclass, replace
from typing import Literal

from logit2code.errors import Error


@dataclass(frozen=True)
class Dialect:
    name: str

    # Names
    quotes: str = '""'
    name_escapes: bool = False  # a backslash escapes inside a quoted name
    bad_in_names: str = r"\x00"  # a pattern for what no column name may hold
    longest_name: int = 255  # in bytes; PostgreSQL cuts a longer one silently
    ignores_case: bool = True  # "a" and "A" are one column even when quoted
    # A pattern for the names that the engine holds in upper case unless they were made in quotes.
    upper_names: str | None = None
    table_alias: str = "AS "

    # Numbers
    double: str = "DOUBLE"
    cast: str = "CAST({0} AS DOUBLE)"
    flag_cast: str | None = None  # takes a boolean as well, where `cast` does not
    money_cast: str | None = None
    # A plain literal is DECIMAL in most engines, which overflows, loses digits and is slow.
    literals: Literal["exponent", "17 digits", "cast", "cast alone"] = "exponent"
    largest: str | None = None  # what every finite value is below, where 1e308 cannot be written
    nan: str | None = None  # how to write NaN, where a column can hold it
    nan_to_null: str = "{0}"  # COALESCE keeps NaN, which is a missing value too
    finite: bool = True  # False where there is neither NaN nor infinity to test for
    # How text in a numeric column is caught, where it would be read as 0 instead of raising.
    text_guard: Literal["order", "length"] | None = None
    # Whether a column's type is numeric. With this test, any other column is parsed as text.
    holds_numbers: str | None = None
    is_number: str = "REGEXP_LIKE({cell}, {pattern})"  # of a `column`, or its trimmed text `cell`
    parse: str = "CAST({cell} AS DOUBLE)"
    overflow_raises: bool = False  # a product or sum that overflows aborts the query
    exp_raises: bool = True  # overflow or underflow in EXP aborts the query
    log: str = "LN"
    greatest: str = "GREATEST"
    least: str = "LEAST"
    only_adds: bool = False  # a run of additions is faster than a mix with subtractions
    bit_keys: bool = False  # reasons are found faster with integers, & and a list
    booleans: bool = True  # TRUE and FALSE can be selected

    # Text
    text: str = "VARCHAR"
    strings: Literal["standard", "prefixed escapes", "escapes", "hex", "national"] = "standard"
    character: str = "CHR({0})"
    concatenate: str = " || "
    escaped_by_code: str = r"[\x00-\x1f\x7f]"  # characters that a plain literal must not hold
    to_text: str = "{0}"
    trim: str = "RTRIM({0})"  # of spaces alone
    # Whether a column is CHAR(n), where `to_text` keeps its padding. {1} lists the levels.
    is_padded: str | None = None
    exact_text: str = "{0}"  # compares case, accents and spaces whatever the column's collation
    exact_level: str = "{0}"  # the same for the literal that it is compared with
    empty_is_null: bool = False
    text_suffix: str = ""  # appended on both sides where trailing spaces never count
    is_text: str | None = None  # needed where a column may hold a value of any type
    # Tests of a column's type, where `to_text` would turn its values into unseen levels.
    is_boolean: str | None = None
    is_numeric: str | None = None
    is_time: str | None = None
    reads_documents: bool = False  # it has a template that cuts free text into words
    # Many levels: a search tree needs text ordered by code, and Spark cannot compile a long CASE.
    many_levels: Literal["case", "tree", "map", "arrays"] = "case"
    array: str = "[{0}]"
    longest_array: int = 1_000_000  # of one literal
    array_lookup: str = ""  # {0} is looked up among the keys {1}, to give one of the values {2}

    # Queries
    # Stops the engine from computing a subquery's columns again at each use.
    barrier: str = ""
    # A barrier also stops a filter on a view from reaching the index, unless it stands in a
    # subquery that reads the outer row: one joined laterally, or one for each output.
    correlated: Literal["lateral", "scalar"] | None = None
    view_barrier: str | None = None  # or unless it is this one, which lets filters through
    # How rows are written into a query. A UNION makes some engines plan the scorer once a row.
    rows: Literal["values", "function", "union"] = "values"
    no_table: str = ""
    create_view: str = "CREATE OR REPLACE VIEW"
    # What stops a new function from silently taking other arguments than the installed one: a
    # look at the catalogue, a CREATE that fails, or that of a marker where functions overload.
    function_guard: Literal["catalogue", "create", "marker"] = "create"
    # Records the classes for that guard, given the name, the parameters' types and the comment.
    function_comment: str | None = None
    statement_break: str = ";\n\n"
    dollar_quotes: bool = False  # a function's body stands between $$ and $$
    parameter: str = "{name} {type}"
    parameter_use: str = "{name}"
    most_parameters: int = 10_000


_BY_TEXT = (
    "CASE CAST({{0}} AS {text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
    "ELSE CAST(CAST({{0}} AS {text}) AS {double}) END"
)
# A VARBINARY has that character set too, but converts less readily. Booleans are numbers.
_MYSQL_IS_NO_TEXT = "(CHARSET({0}) = 'binary' AND COERCIBILITY({0}) > 4)"
_SPARK = Dialect(
    "spark",
    quotes="``",
    bad_in_names=r"\x00|\$\{",
    nan="CAST('NaN' AS DOUBLE)",
    nan_to_null="NANVL({0}, NULL)",
    exp_raises=False,
    text="STRING",
    strings="escapes",
    is_number="{cell} RLIKE {pattern}",
    to_text="CAST({0} AS STRING)",
    is_boolean="TYPEOF({0}) = 'boolean'",
    is_numeric="TYPEOF({0}) RLIKE '^([a-z]*int|float|double|decimal.*)$'",
    is_time="TYPEOF({0}) RLIKE '^(date|time)'",
    # Only a comparison with literals shows the type: they are padded to the column's width.
    is_padded="CAST({0} AS STRING) LIKE '% ' AND {0} IN ({1})",
    many_levels="map",
)

_ALL = [
    Dialect(
        "sqlite",
        longest_name=1_000_000,
        double="REAL",
        cast="{0}",
        literals="17 digits",  # its parser can be one unit off on the shortest spelling
        nan_to_null="NULLIF({0}, '')",  # NaN is stored as NULL, and an empty CSV cell as ''
        only_adds=True,
        text_guard="order",
        is_number="CAST({column} AS NUMERIC) = {column}",  # converts only a whole, valid number
        parse="CAST({column} AS REAL)",
        exp_raises=False,
        greatest="MAX",
        least="MIN",
        text="TEXT",
        character="CHAR({0})",
        exact_text="{0} COLLATE BINARY",
        is_text="TYPEOF({0}) IN ('text', 'null')",
        many_levels="tree",
        barrier="LIMIT -1 OFFSET 0",
        correlated="scalar",
        rows="union",
        create_view="CREATE VIEW",
        most_parameters=0,
    ),
    Dialect(
        "duckdb",
        longest_name=1_000_000,
        cast="{0}::DOUBLE",
        nan="'NaN'::DOUBLE",
        nan_to_null="NULLIF({0}, 'NaN')",
        exp_raises=False,
        is_number="REGEXP_MATCHES({cell}, {pattern})",
        bit_keys=True,
        reads_documents=True,
        to_text="{0}::VARCHAR",
        is_boolean="TYPEOF({0}) = 'BOOLEAN'",
        is_numeric="REGEXP_MATCHES(TYPEOF({0}), '^([A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*)$')",
        is_time="REGEXP_MATCHES(TYPEOF({0}), '^(DATE|TIME)')",
        trim="RTRIM({0}, ' ')",
        exact_text='{0} COLLATE "C"',
        function_guard="catalogue",
        function_comment="COMMENT ON MACRO {0} IS {2}",
        many_levels="tree",
        parameter="{name}",
    ),
    Dialect(
        "postgres",
        longest_name=63,
        ignores_case=False,
        double="FLOAT8",
        cast="{0}::FLOAT8",
        flag_cast="CASE {0} WHEN '1' THEN 1 WHEN '0' THEN 0 ELSE {0}::TEXT::FLOAT8 END",
        only_adds=True,
        money_cast="{0}::NUMERIC::FLOAT8",
        # The literal takes the column's type. Unlike pg_typeof, this is settled before any row.
        holds_numbers="CASE WHEN FALSE THEN {0} ELSE '01' END::TEXT = '1'",
        is_number='{cell} COLLATE "C" ~ {pattern}',
        parse="{cell}::FLOAT8",
        overflow_raises=True,
        literals="cast alone",  # beside a FLOAT8 it is converted once, when the query is planned
        nan="'NaN'::FLOAT8",
        nan_to_null="NULLIF({0}, 'NaN')",
        text="TEXT",
        strings="prefixed escapes",
        reads_documents=True,
        to_text="{0}::TEXT",
        # COALESCE gives a domain's base type.
        is_boolean="PG_TYPEOF(COALESCE({0}, NULL)) = 'bool'::REGTYPE",
        is_numeric="PG_TYPEOF(COALESCE({0}, NULL)) = "
        "ANY ('{{int2,int4,int8,float4,float8,numeric,money}}'::REGTYPE[])",
        is_time="PG_TYPEOF(COALESCE({0}, NULL)) = "
        "ANY ('{{date,time,timetz,timestamp,timestamptz}}'::REGTYPE[])",
        exact_text='{0} COLLATE "C"',
        function_guard="catalogue",
        function_comment="COMMENT ON FUNCTION {0}({1}) IS {2}",
        many_levels="tree",
        barrier="OFFSET 0",
        correlated="lateral",
        most_parameters=100,
    ),
    Dialect(
        "mysql",
        quotes="``",
        bad_in_names=r"\x00| $|[^\x00-\uffff]",
        longest_name=192,
        finite=False,
        holds_numbers="CHARSET({0}) = 'binary'",
        is_number="{cell} REGEXP {pattern}",
        overflow_raises=True,
        text="TEXT CHARACTER SET utf8mb4",
        strings="hex",  # whether a backslash escapes depends on the server's mode
        to_text="CONVERT({0} USING utf8mb4)",
        is_numeric=_MYSQL_IS_NO_TEXT,
        is_time=_MYSQL_IS_NO_TEXT,
        exact_text="CAST({0} AS BINARY)",
        many_levels="tree",
        barrier="LIMIT 18446744073709551615",
        view_barrier="HAVING TRUE",
        rows="union",
    ),
    Dialect(
        "clickhouse",
        name_escapes=True,
        longest_name=1_000_000,
        ignores_case=False,
        double="Nullable(Float64)",
        cast="toFloat64({0})",
        nan="nan",
        nan_to_null="if(isNaN({0}), NULL, {0})",
        exp_raises=False,
        text="Nullable(String)",
        strings="escapes",
        holds_numbers="NOT match(toTypeName({0}), 'String|Enum')",
        is_number="match({cell}, {pattern})",
        parse="toFloat64OrNull({cell})",
        to_text="toString({0})",
        is_boolean="match(toTypeName({0}), '^([A-Za-z]+[(])*Bool')",
        is_numeric="match(toTypeName({0}), '^([A-Za-z]+[(])*(U?Int|Float|Decimal)')",
        is_time="match(toTypeName({0}), '^([A-Za-z]+[(])*(Date|Time)')",
        many_levels="arrays",
        array_lookup="transform({0},\n{1},\n{2},\nCAST(NULL AS Nullable(Float64)))",
        function_guard="catalogue",
        function_comment="CREATE OR REPLACE FUNCTION classes_of_{0} AS () -> {2}",
        rows="function",
        parameter="{name}",
    ),
    _SPARK,
    replace(_SPARK, name="databricks"),
    Dialect(
        "bigquery",
        quotes="``",
        name_escapes=True,
        longest_name=300,
        double="FLOAT64",
        cast="CAST({0} AS FLOAT64)",
        flag_cast=_BY_TEXT.format(text="STRING", double="FLOAT64"),
        nan="CAST('NaN' AS FLOAT64)",
        nan_to_null="IF(IS_NAN({0}), NULL, {0})",
        text="STRING",
        strings="escapes",
        is_number="REGEXP_CONTAINS({cell}, {pattern})",
        parse="SAFE_CAST({cell} AS FLOAT64)",
        overflow_raises=True,
        trim="RTRIM({0}, ' ')",
        exact_text="COLLATE({0}, '')",
        rows="union",
        most_parameters=256,
    ),
    Dialect(
        "snowflake",
        upper_names=r"[A-Za-z_][A-Za-z0-9_$]*",
        ignores_case=False,
        double="FLOAT",
        cast="{0}::FLOAT",
        flag_cast=_BY_TEXT.format(text="VARCHAR", double="FLOAT"),
        literals="cast",
        nan="'NaN'::FLOAT",
        nan_to_null="NULLIF({0}, 'NaN'::FLOAT)",
        strings="escapes",
        exact_text="COLLATE({0}, '')",
        function_guard="marker",
        dollar_quotes=True,
        most_parameters=500,
    ),
    Dialect(
        "sqlserver",
        quotes="[]",
        longest_name=256,
        double="FLOAT",
        cast="CAST({0} AS FLOAT)",
        finite=False,
        text_guard="length",  # other text raises, but a blank is cast to 0
        is_number="{cell} LIKE '%[0-9]%'",
        parse="TRY_CAST({cell} AS FLOAT)",
        overflow_raises=True,
        log="LOG",
        booleans=False,
        text="NVARCHAR(4000)",
        strings="national",
        character="NCHAR({0})",
        concatenate=" + ",
        to_text="CAST({0} AS NVARCHAR(4000))",
        # ISNULL gives the empty text the column's type, which pads it.
        is_padded="DATALENGTH(ISNULL(NULLIF({0}, {0}), '')) > 0",
        exact_text="{0} COLLATE Latin1_General_BIN2 + N'|'",
        statement_break="\nGO\n\n",
        text_suffix="|",
        create_view="CREATE OR ALTER VIEW",
        parameter="@{name} {type}",
        parameter_use="@{name}",
        most_parameters=2100,
    ),
    Dialect(
        "oracle",
        bad_in_names=r'\x00|"',
        longest_name=128,
        ignores_case=False,
        upper_names=r"[A-Za-z][A-Za-z0-9_$#]*",
        table_alias="",
        double="BINARY_DOUBLE",
        cast="CAST({0} AS BINARY_DOUBLE)",
        literals="cast alone",
        largest="BINARY_DOUBLE_INFINITY",  # a plain literal stops at 1e126
        nan="BINARY_DOUBLE_NAN",
        nan_to_null="NANVL({0}, NULL)",
        booleans=False,
        text="VARCHAR2(4000)",
        parse="TO_BINARY_DOUBLE({cell} DEFAULT NULL ON CONVERSION ERROR)",
        escaped_by_code=r"[\x00-\x1f\x7f&]",  # SQL*Plus would ask for a variable
        to_text="CAST({0} AS VARCHAR2(4000))",
        is_padded="DUMP({0}) LIKE 'Typ=96 %'",
        exact_text="NLSSORT({0} || '|', 'NLS_SORT=BINARY')",
        exact_level="NLSSORT({0}, 'NLS_SORT=BINARY')",
        text_suffix="|",
        empty_is_null=True,
        statement_break="\n\n",  # each function ends with a line that holds a slash
        rows="union",
        no_table=" FROM DUAL",
    ),
    Dialect(
        "redshift",
        longest_name=127,
        double="FLOAT8",
        cast="{0}::FLOAT8",
        literals="cast",
        nan="'NaN'::FLOAT8",
        nan_to_null="NULLIF({0}, 'NaN'::FLOAT8)",
        is_number="{cell} ~ {pattern}",
        parse="{cell}::FLOAT8",
        overflow_raises=True,
        function_guard="marker",
        text="VARCHAR(65535)",
        strings="escapes",
        exact_text="COLLATE({0}, 'case_sensitive') || '|'",
        text_suffix="|",
        rows="union",
        parameter="{type}",
        parameter_use="${place}",
        dollar_quotes=True,
        most_parameters=32,
    ),
    Dialect(
        "trino",
        nan="nan()",
        nan_to_null="IF(is_nan({0}), NULL, {0})",
        exp_raises=False,
        to_text="CAST({0} AS VARCHAR)",
        is_boolean="typeof({0}) = 'boolean'",
        is_numeric="REGEXP_LIKE(typeof({0}), '^([a-z]*int|integer|real|double|decimal.*)$')",
        is_time="REGEXP_LIKE(typeof({0}), '^(date|time)')",
        trim="TRIM(TRAILING ' ' FROM {0})",
        is_padded="typeof({0}) LIKE 'char%'",
        many_levels="arrays",
        array_lookup="element_at(MAP(\n{1},\n{2}\n), {0})",
        array="ARRAY[{0}]",
        longest_array=250,
        function_guard="marker",
        most_parameters=127,
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _ALL}


def find_dialect(name: str) -> Dialect:
    aliases = {"postgresql": "postgres", "mariadb": "mysql"}
    key = str(name).lower()
    if (found := DIALECTS.get(aliases.get(key, key))) is None:
        raise Error(f"There is no SQL dialect {name!r}; choose among {', '.join(DIALECTS)}.")
    return found
