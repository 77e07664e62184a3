"""The two spreadsheet engines: each recalculates a file, or formulas typed into a sheet."""

import csv
import html
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ironcalc

from logit2code.errors import EngineError, EngineMissingError, Error
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.locales import Locale
from logit2code.targets.rendering import render
from logit2code.verification.engines.base import program, run_program

Grid = Sequence[Sequence[Any]]
Formulas = Sequence[Sequence[str]]  # each in pieces, to join with the number of its row

# Errors that a formula means: the rest say that it was not understood.
_NO_SCORE = {
    "#N/A", "#NUM!", "#DIV/0!", "#VALUE!", "#NV", "#ZAHL!", "#WERT!", "#NOMBRE!", "#VALEUR!",
    "#N/D", "#¡NUM!", "#¡DIV/0!", "#¡VALOR!", "#VALORE!",
}  # fmt: skip
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_ESCAPED_CELL = re.compile(r'<c r="(\w+)"[^>]*><is><t[^>]*>([^<]*_x00[^<]*)</t>')
_SPELLED_OTHERWISE = {"pl": ("COUNT", "MAX", "AND"), "pt-BR": ("ISNUMBER",)}


class Book:
    """Calculated values. Rows and columns count from 0, and an error value is None."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.sheets = [sheet["name"] for sheet in model.get_worksheets_properties()]

    def value(self, sheet: str, row: int, column: int) -> Any:
        place = (self.sheets.index(sheet), row + 1, column + 1)
        found = self._model.get_cell_value(*place)
        if (
            isinstance(found, str)
            and found.startswith("#")
            and self._model.get_cell_type(*place) == ironcalc.CellType.ErrorValue
        ):
            return None if found in _NO_SCORE else found
        return found

    def row(self, sheet: str, row: int, start: int, count: int) -> list[Any]:
        return [self.value(sheet, row, column) for column in range(start, start + count)]


class SpreadsheetEngine(ABC):
    name: str

    @abstractmethod
    def recalculate(self, path: Path) -> Book: ...

    @abstractmethod
    def typed(self, values: Grid, formulas: Formulas, locale: Locale, folder: Path) -> Grid:
        """For each row of values, what the formulas give when typed in to the right of it."""


class IronCalc(SpreadsheetEngine):
    def __init__(self) -> None:
        self.name = f"IronCalc {version('ironcalc')}"

    @staticmethod
    def parses(locale: Locale) -> bool:
        known = locale.language in ("en", "de", "fr", "es", "it")
        return known and locale.separator + locale.decimal != ";."

    def recalculate(self, path: Path) -> Book:
        model = _load(path)
        # It leaves escapes such as _x000D_ in inline text undecoded, which Excel does not.
        with zipfile.ZipFile(path) as archive:
            for sheet in range(len(model.get_worksheets_properties())):
                xml = archive.read(f"xl/worksheets/sheet{sheet + 1}.xml").decode()
                for place, text in _ESCAPED_CELL.findall(xml) if "_x0" in xml else ():
                    cell = Cell.parse(place)
                    text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), html.unescape(text))
                    model.update_cell_with_text(sheet, cell.row + 1, cell.column + 1, text)
        model.evaluate()
        return Book(model)

    def typed(self, values: Grid, formulas: Formulas, locale: Locale, folder: Path) -> Grid:
        """Parsing is most of its work, so the cases take turns in one row of formulas."""
        if not self.parses(locale):
            raise EngineMissingError("IronCalc cannot parse this locale; use LibreOffice")
        language, width = locale.language, len(values[0])
        model = ironcalc.create("check", "de" if locale.decimal == "," else "en", "UTC", language)
        for column, pieces in enumerate(formulas, start=width + 1):
            try:
                model.set_user_input(0, 1, column, "1".join(pieces))
            except ironcalc.WorkbookError as error:
                raise EngineError(f"it rejects the formula: {error}") from error
        setters = {str: model.update_cell_with_text, bool: model.update_cell_with_bool}
        book, table = Book(model), []
        for case in values:
            for column, value in enumerate(case, start=1):
                if value is None:
                    model.clear_cell_contents(0, 1, column)
                else:
                    setters.get(type(value), model.update_cell_with_number)(0, 1, column, value)
            model.evaluate()
            table.append(book.row(book.sheets[0], 0, width, len(formulas)))
        return table


class LibreOffice(SpreadsheetEngine):
    def __init__(self) -> None:
        self._program = program("soffice", "libreoffice")
        self.name = " ".join(run_program([self._program, "--version"], Path.cwd()).split()[:2])

    def recalculate(self, path: Path) -> Book:
        return Book(_load(self.convert(path, "xlsx")))

    def typed(self, values: Grid, formulas: Formulas, locale: Locale, folder: Path) -> Grid:
        language = locale.language
        packs = Path(self._program).resolve().parent / "resource" / language.replace("-", "_")
        if language != "en" and not packs.is_dir():
            raise EngineMissingError(f"LibreOffice has no language pack for {language}")

        for name in _SPELLED_OTHERWISE.get(language, ()):
            if any(locale.functions[name] + "(" in "".join(pieces) for pieces in formulas):
                raise EngineMissingError(
                    f"LibreOffice's {language} has another name for {name} than Excel's"
                )

        def entry(value: Any) -> str:
            if isinstance(value, str):
                quoted = value.replace('"', '""')
                by_code = locale.functions["CHAR"]
                return re.sub(
                    r"[\x00-\x1f]", lambda c: f'"&{by_code}({ord(c[0])})&"', f'="{quoted}"'
                )
            return "" if value is None else "=" + repr(float(value)).replace(".", locale.decimal)

        # Importing a text file parses formulas as typing does, in the language of the profile.
        with (folder / "typed.csv").open("w", encoding="utf-8", newline="") as file:
            rows = (
                [*map(entry, case), *(str(number).join(pieces) for pieces in formulas)]
                for number, case in enumerate(values, start=1)
            )
            csv.writer(file, delimiter="\t").writerows(rows)
        tabs_utf8_with_formulas = "9,34,76,1,,0,false,false,false,false,false,0,true"
        options = [f"--infilter=Text - txt - csv (StarCalc):{tabs_utf8_with_formulas}"]
        book = Book(_load(self.convert(folder / "typed.csv", "xlsx", locale, options)))
        sheet, width = book.sheets[0], len(values[0])
        return [book.row(sheet, row, width, len(formulas)) for row in range(len(values))]

    def convert(
        self, path: Path, ending: str, locale: Locale | None = None, options: Sequence[str] = ()
    ) -> Path:
        """With a profile of its own, which makes it recalculate and not trust stored values."""
        profile = path.parent / "profile"
        (profile / "user").mkdir(parents=True, exist_ok=True)
        settings = render("excel/libreoffice_profile.xcu.j2", locale=locale)
        (profile / "user" / "registrymodifications.xcu").write_text(settings)
        command = [
            self._program,
            f"-env:UserInstallation={profile.as_uri()}",
            "--headless",
            *options,
        ]
        said = run_program([*command, "--convert-to", ending, "--outdir", "out", path], path.parent)
        result = path.parent / "out" / f"{path.stem}.{ending}"
        if not result.exists():
            raise EngineError(f"it could not open the file: {said[-300:]}")
        return result


def find_spreadsheet_engine(engine: str | None, locale: Locale | None = None) -> SpreadsheetEngine:
    name = (
        engine or ("ironcalc" if not locale or IronCalc.parses(locale) else "libreoffice")
    ).lower()
    if name not in ("ironcalc", "libreoffice"):
        raise Error(f"There is no spreadsheet engine {engine!r}; use ironcalc or libreoffice.")
    return IronCalc() if name == "ironcalc" else LibreOffice()


def _load(path: Path) -> Any:
    try:
        return ironcalc.load_from_xlsx(str(path))
    except ironcalc.WorkbookError as error:
        raise EngineError(f"the workbook cannot be opened: {error}") from error
