"""A CSV file or a spreadsheet as a grid of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...numerics.compositions.blocks import fold
from .numbers import look_numeric

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_COLUMNS = 20_000
_SEPARATORS = [",", ";", "\t", "|"]
HEAD_ROWS = 60
TEXT = "string[pyarrow]"


@dataclass
class Grid:
    """Stripped cells, "" where blank, indexed by their line in the file from 1.

    `headings` has the text above each column's name, where that did not become part of it.
    """

    cells: Any
    separator: str | None
    notes: list[str] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)


def read_grid(path: Path, sheet: str | int | None, encoding: str | None) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        grid = _read_workbook(path, sheet)
    elif sheet is not None:
        raise ValueError("only a workbook has sheets")
    else:
        grid = _read_text(path, encoding)
    cells = grid.cells.fillna("").apply(lambda column: column.str.strip())
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    filled = (cells != "").to_numpy(dtype=bool)
    grid.cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.cells.empty:
        raise ValueError("the file is empty")
    return grid


def _read_text(path: Path, encoding: str | None) -> Grid:
    from clevercsv import Detector

    try:
        text = path.read_text(encoding=encoding or "utf-8-sig")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"the file is not {encoding or 'UTF-8'} text ({error}); save it as CSV UTF-8, or name "
            "its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    # Comments, code fences and Excel's separator hint are no part of the table.
    text = re.sub(r"\A(?:(?:#[^\n,;\t]*|# [^\n]*:[^\n]*|```\w*|sep=.)\n)+", _blank_lines, text)
    text = unicodedata.normalize("NFC", text.rstrip().removesuffix("```").replace("\0", ""))
    if not text:
        raise ValueError("the file is empty")
    head = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    sample = "\n".join(line for line in head if line.strip())
    if max(line.count(mark) for line in head for mark in _SEPARATORS) > 2 * MOST_COLUMNS:
        raise ValueError(f"the table has more than {MOST_COLUMNS:,} columns")
    dialect = Detector().detect(sample[:30_000], delimiters=_SEPARATORS)
    if dialect is None or not dialect.delimiter:
        dialect = Detector().detect(sample[:30_000], delimiters=[*_SEPARATORS, " "])
    separator = (dialect and dialect.delimiter) or ","
    try:
        width = max(len(row) for row in csv.reader(head, delimiter=separator))
        cells = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(width),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"it is not a well-formed table: {str(error).strip()}") from None
    return Grid(cells, separator)


def _blank_lines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _read_workbook(path: Path, sheet: str | int | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def cells_of(name: str) -> Any:
        found = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = found.to_python(skip_empty_area=False, preserve_errors=True)
        return pd.DataFrame(rows, dtype=object).map(_cell_text).astype(TEXT)

    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            names = [found.name for found in sheets]
            if sheet is not None:
                numbered = {str(number): name for number, name in enumerate(names, start=1)}
                name = (numbered | {fold(name): name for name in names}).get(fold(str(sheet)))
                if name is None:
                    raise ValueError(f"there is no sheet {sheet!r}; the sheets are {names}")
                return Grid(cells_of(name), None)
            sheets.sort(key=lambda found: found.visible != SheetVisibleEnum.Visible)
            name, cells = _first_table((found.name, cells_of(found.name)) for found in sheets)
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook: {error}") from None
    notes = [f"Read sheet {name!r} of {len(names)}; choose another with --sheet."]
    return Grid(cells, None, notes * (len(names) > 1))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # An error cell's value is its text, such as #N/A.


def _first_table(sheets: Iterator[tuple[str, Any]]) -> tuple[str, Any]:
    """The first sheet with several numbers or, failing that, the first that is not empty."""
    fallback = ("", pd.DataFrame())
    for name, cells in sheets:
        if look_numeric(cells.iloc[:HEAD_ROWS].to_numpy(dtype=object)).sum() > 1:
            return name, cells
        fallback = fallback if fallback[1].size else (name, cells)
    return fallback
