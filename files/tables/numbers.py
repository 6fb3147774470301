"""Columns of text as numbers, in whichever notation the table uses throughout."""

import re
from typing import Any

import numpy as np
import pandas as pd

_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"]
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", ".", "..", *_ERRORS})
_DASHES = ["-", "–", "—"]
_NUMBER = re.compile(r"[-+]?[\d.,\s]*\d[.,]?(e[-+]?\d+)?\s*%?", re.IGNORECASE)
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WRITTEN = r"[-+]?[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?"


def look_numeric(cells: np.ndarray) -> np.ndarray:
    """Which cells of an array of text could be numbers, in any notation."""
    return np.vectorize(lambda cell: bool(_NUMBER.fullmatch(cell.strip())), otypes=[bool])(cells)


def _thousands(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def parse_numbers(
    cells: Any, *, decimal: str | None, separator: str | None, blanks_zero: bool
) -> tuple[dict[str, Any], list[str]]:
    """Each column as floats if it holds numbers, and notes on the notation.

    Stray text in a column of numbers is kept, so that whatever uses the column can name it.
    """
    tidy, notes = {}, []
    for name, column in cells.items():
        head = _tidied(column[column != ""].iloc[:200])
        is_code = head.str.fullmatch(r"0\d+").any() and head.str.fullmatch(r"\d+").all()
        known = head[~head.str.lower().isin([*MISSING, *_DASHES])]
        if not is_code and (known.empty or known.str.fullmatch(_WRITTEN).mean() > 0.2):
            tidy[name] = _tidied(column)
        elif not is_code and (unit := _shared_unit(known)):
            tidy[name] = _tidied(column.str.removesuffix(unit))
            notes.append(f"Read column {name!r} as numbers, without the unit {unit.strip()!r}.")
    notes += _error_notes(tidy)
    if decimal is None:
        decimal = _decimal_mark(tidy, separator)
        notes += ["Commas in numbers were read as decimal marks."] * (decimal == ",")
    columns = {name: column.mask(column.isin(["", "NA"])) for name, column in cells.items()}
    for name, column in tidy.items():
        columns[name] = _floats(column, cells[name], decimal, blanks_zero)
    return columns, notes


def _shared_unit(cells: Any) -> str:
    """The space and the word that follow the number in every cell, as in "39.1 mm"; or else ""."""
    match = re.fullmatch(_WRITTEN + r"( [^\d\s]+)", cells.iloc[0])
    unit = match[1] if match else ""
    numbers = cells.str.removesuffix(unit).str.fullmatch(_WRITTEN)
    return unit if (numbers & cells.str.endswith(unit)).all() else ""


def _error_notes(columns: dict[str, Any]) -> list[str]:
    marked = {name: column[column.str.startswith("#")] for name, column in columns.items()}
    errors = [
        f"{cell} on line {line} in column {name!r}"
        for name, cells in marked.items()
        for line, cell in cells[cells.str.lower().isin(_ERRORS)].items()
    ]
    return [
        f"Read {len(errors)} error cell(s) as missing, such as {first}." for first in errors[:1]
    ]


def _tidied(column: Any) -> Any:
    """Without percent signs, spaces between thousands and typographic forms."""
    odd = column.str.contains(r"[^0-9.,eE+-]")
    if not odd.any():
        return column
    text = (
        column[odd]
        .str.normalize("NFKC")
        .str.replace("−", "-")
        .str.replace(r"\s*%$", "", regex=True)
    )
    spaced = text.str.fullmatch(_thousands(" '’") + r"(?:[.,]\d+)?")
    return column.mask(odd, text.mask(spaced, text.str.replace("[ '’]", "", regex=True)))


def _decimal_mark(columns: dict[str, Any], separator: str | None) -> str:
    """The decimal mark that the cells show; an error where 1,234 or 1.234 could be either."""
    if not columns:
        return "."
    cells: Any = pd.concat(columns)
    commas = cells[cells.str.contains(",", regex=False)]
    commas = commas[commas.str.fullmatch(_WRITTEN)]
    points = cells[cells.str.contains(".", regex=False)]
    if commas.empty and (separator is None or points.iloc[:999].str.match(r"0\.").any()):
        return "."
    points = points[points.str.fullmatch(_WRITTEN)]
    for_comma = _shows_decimal(commas, ",", ".") + points.str.fullmatch(r".*\..*\.\d+").sum()
    for_point = _shows_decimal(points, ".", ",") + commas.str.fullmatch(r".*,.*,\d+").sum()
    if for_comma or for_point:
        return "," if for_comma > for_point else "."
    doubtful = commas if len(commas) else points
    # Among numbers that are otherwise whole, or between semicolons, 1.234 may be a thousand.
    whole = (cells.str.fullmatch(r"-?\d+") & (cells != "0")).sum()
    if len(commas) or (len(points) and (separator == ";" or whole > len(points))):
        name, line = doubtful.index[0]
        raise ValueError(
            f"line {line}, column {name!r}: {doubtful.iloc[0]!r} could have a decimal mark or a "
            "thousands mark; pass --decimal . or --decimal ,"
        )
    return "."


def _shows_decimal(cells: Any, mark: str, other: str) -> int:
    """How many cells can only have `mark` as their decimal mark."""
    last = cells.str.fullmatch(rf"[-+]?[\d{other}]*[{mark}]\d*(?:[eE][-+]?\d+)?")
    return int((last & ~cells.str.fullmatch(_thousands(mark))).sum())


def _floats(column: Any, original: Any, decimal: str, blanks_zero: bool) -> Any:
    other = "," if decimal == "." else "."
    unreadable = column.str.contains(other, regex=False)
    if unreadable.any():
        grouped = column.str.fullmatch(_thousands(other) + rf"(?:[{decimal}]\d*)?")
        column = column.mask(grouped, column.str.replace(other, "", regex=False))
        unreadable &= ~grouped
    if decimal == ",":
        column = column.str.replace(",", ".", regex=False)
    if blanks_zero:
        column = column.mask(column.isin(["", *_DASHES]), "0")
    plain = column.str.fullmatch(_PLAIN) & ~unreadable
    numbers = column.where(plain).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    result = pd.Series(numbers, index=column.index)
    stray = original[~plain]
    stray = stray[~stray.str.lower().isin(MISSING)]
    if stray.empty:
        return result
    result = result.astype(object)
    # In a table of decimal commas, 1.5 is stray text and must not be taken for a number later.
    result[stray.index] = stray.mask(stray.str.fullmatch(_PLAIN), stray + " (with a point)")
    return result
