"""A CSV file or a spreadsheet as a grid of text, and the table within that grid."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.blocks import fold
from .numbers import MISSING

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_COLUMNS = 20_000
_SEPARATORS = [",", ";", "\t", "|"]
_HEAD_ROWS = 60
_TEXT = "string[pyarrow]"
_NUMBER = re.compile(r"[-+]?[\d.,\s]*\d[.,]?(e[-+]?\d+)?\s*%?", re.IGNORECASE)


@dataclass
class Grid:
    """Stripped cells, "" where blank, indexed by their line in the file from 1."""

    cells: Any
    separator: str | None
    notes: list[str] = field(default_factory=list)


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
    head = text.split("\n", _HEAD_ROWS)[:_HEAD_ROWS]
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
            dtype=_TEXT,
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
    from python_calamine import CalamineError

    def cells_of(name: str) -> Any:
        return pd.read_excel(book, name, header=None, dtype=object, na_filter=False)

    try:
        with path.open("rb") as stream, pd.ExcelFile(stream, engine="calamine") as book:
            names = [str(name) for name in book.sheet_names]
            if sheet is None:
                sheets = ((name, cells_of(name)) for name in names)
                name, cells = next((pair for pair in sheets if pair[1].size), ("", pd.DataFrame()))
            else:
                numbered = {str(number): name for number, name in enumerate(names, start=1)}
                name = (numbered | {fold(name): name for name in names}).get(fold(str(sheet)))
                if name is None:
                    raise ValueError(f"there is no sheet {sheet!r}; the sheets are {names}")
                cells = cells_of(name)
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook: {error}") from None
    notes = [f"Read sheet {name!r} of {len(names)}; choose another with --sheet."]
    return Grid(cells.map(str).astype(_TEXT), None, notes * (sheet is None and len(names) > 1))


def split_header(grid: Grid, header: bool | None) -> Any:
    """The rows of data under their column names, without any title above them."""
    cells = grid.cells
    head = cells.iloc[:_HEAD_ROWS].to_numpy(dtype=object)
    filled = head != ""
    numeric = np.vectorize(lambda cell: bool(_NUMBER.fullmatch(cell)), otypes=[bool])(head)
    # The header is the first row that names every column in use, bar perhaps the first.
    used = filled[len(head) // 2 :].any(axis=0)
    used[0] &= used.sum() == 1
    complete = (filled | ~used).all(axis=1) & (filled.sum(axis=1) >= min(2, used.sum()))
    first_data = np.flatnonzero(numeric.sum(axis=1) >= max(2, used.sum() / 2))
    last = first_data[0] if first_data.size else len(head) - 1
    found = np.flatnonzero(complete[: last + 1])
    top = int(found[0]) if found.size else max(int(last) - 1, 0)
    # A complete row of data is no header, if a row above it names most of the columns.
    if top and top == last and first_data.size and filled[top - 1].sum() > used.sum() / 2:
        top -= 1
    if header is None:
        header = _names_columns(head[top], numeric[top], numeric[top + 1 :], cells.index[top])
    names = [" ".join(name.split()) for name in head[top]]
    skipped = top
    if not header:
        grid.notes.append("The table has no header, so its columns are named x1, x2, ...")
        names = [f"x{position}" for position in range(1, len(names) + 1)]
    elif top and len(set(names)) < len(names) and filled[top - 1].sum() > 1:
        groups = pd.Series(head[top - 1]).replace("", None).ffill().fillna("")
        names = [f"{group}_{name}".strip("_") for group, name in zip(groups, names, strict=True)]
        grid.notes.append("The header has two rows; each name starts with the group above it.")
        skipped -= 1
    if skipped:
        grid.notes.append(
            f"Skipped the text above the table, up to line {cells.index[skipped - 1]}."
        )
    body = cells.iloc[top + header :]
    if body.empty:
        raise ValueError("the table has a header but no rows")
    body.columns = pd.Index(names)
    body = body.loc[:, (body.columns != "") | (body != "").any().to_numpy(dtype=bool)]
    for position in np.flatnonzero(body.columns[1:] == "") + 1:
        line = body.index[(body.iloc[:, position] != "").to_numpy(dtype=bool)][0]
        raise ValueError(
            f"line {line} has a value in column {position + 1}, which has no name in the header "
            f"(line {cells.index[top]}); look for a missing name or an unquoted separator"
        )
    return body


def _names_columns(row: np.ndarray, numeric: np.ndarray, below: np.ndarray, line: int) -> bool:
    """Whether a first row is a header. One made of numbers, such as years, may be either."""
    measured = below.any(axis=0)
    if not measured.any():
        return True
    cells = row[measured]
    if row[0] == "" or any(fold(cell) not in MISSING for cell in cells[~numeric[measured]]):
        return True
    values: Any = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce")
    steps = np.diff(values.to_numpy(dtype=float))
    if len(steps) >= 3 and steps[0] > 0 and np.allclose(steps, steps[0]):
        return True
    if (values % 1 > 0).any() and (len(steps) < 3 or not np.all(steps > 0)):
        return False
    raise ValueError(
        f"line {line} holds numbers, which could be column names or data; "
        "pass --header or --no-header"
    )
