"""Which cell each input is read from."""

import os
from collections.abc import Mapping
from pathlib import Path

from logit2code.errors import DataError, Error
from logit2code.model.core import Model
from logit2code.targets.excel.cells import Cell

_SEARCHED_ROWS = 50


def place_inputs(model: Model, cell: str, cells: Mapping[str, str]) -> dict[str, Cell]:
    """Side by side from `cell`, unless `cells` gives every input a place."""
    if not cells:
        first = Cell.parse(cell)
        return {name: first.right(step) for step, name in enumerate(model.by_name)}
    if odd := sorted(cells.keys() ^ model.by_name.keys()):
        cause = "gives no cell for" if odd[0] in model.by_name else "names the unknown input"
        raise Error(f"`cells` {cause} {odd[0]!r}; give one cell for each input.")
    places = {name: Cell.parse(cells[name]) for name in model.by_name}
    if len({(p.sheet, p.row, p.column) for p in places.values()}) < len(places):
        raise Error("`cells` gives two inputs the same cell; give each its own.")
    return places


def cells_like(model: Model, path: str | os.PathLike[str]) -> dict[str, str]:
    """The cells under the inputs' names, on the first sheet that has them all in one row."""
    import fastexcel

    if not Path(path).is_file():
        raise DataError(f"There is no file {path}; check the path.")
    lacking = list(model.by_name)
    try:
        book = fastexcel.read_excel(Path(path))
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            columns = [column.absolute_index for column in sheet.selected_columns]
            for row, texts in enumerate(sheet.to_polars().head(_SEARCHED_ROWS).rows()):
                found = _columns_of(model, dict(zip(columns, texts, strict=True)))
                absent = [name for name, places in found.items() if not places]
                if not absent:
                    return {name: _cell_under(name, row, places) for name, places in found.items()}
                lacking = min(lacking, absent, key=len)
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path} cannot be read as a workbook; save it as .xlsx.") from error
    raise DataError(f"No header row in {path} has a column {lacking[0]!r}; add it or use `cells`.")


def _columns_of(model: Model, header: Mapping[int, str | None]) -> dict[str, list[int]]:
    """A name as it is spelled, or failing that in any letter case and with spaces around it."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for column, text in header.items():
        if text in model.by_name:
            exact.setdefault(str(text), []).append(column)
        elif text:
            loose.setdefault(text.strip().casefold(), []).append(column)
    return {name: exact.get(name) or loose.get(name.casefold(), []) for name in model.by_name}


def _cell_under(name: str, row: int, columns: list[int]) -> str:
    if len(columns) > 1:
        raise DataError(f"The sheet has two columns named {name!r}; rename one or use `cells`.")
    return str(Cell("", row + 1, columns[0]))
