"""Reading a table as people save it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.blocks import find_columns, fold, match_columns
from ...numerics.compositions.cells import as_frame, number_column
from .grid import TEXT, read_grid
from .header import split_header
from .margins import without_footnotes, without_totals, without_units
from .numbers import parse_numbers

LARGEST_FILE = 4 * 2**30
_PARQUET = (".parquet", ".pq")
_ID_NAME = re.compile(r"|id|index|name|.*[\W_]id")


def read_table(
    path: str | Path,
    *,
    id_column: str | None = None,
    sheet: str | int | None = None,
    long: str | Sequence[str] | None = None,
    transpose: bool = False,
    blanks_zero: bool = False,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A CSV, Excel, OpenDocument or Parquet table, with what was assumed in `attrs["notes"]`.

    The index holds the row ids: `id_column`, or a column that plainly is one, or else the row
    numbers from 1.

    Args:
        sheet: A sheet's name or its number from 1; the default is the first that holds numbers.
        long: The columns (id, bin, value) or (id, block, bin, value) of a table that has one
            row for each unit and bin.
        transpose: The units are columns and the bins are rows.
        blanks_zero: Blanks and dashes among numbers, and absent rows of a long table, are 0.
        decimal: "." or ","; the default is what the numbers show.
        header: Whether the first row names the columns; the default is to tell from its cells.
        encoding: Of a text file; the default is UTF-8.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "soil.csv").write_text("site;sand;clay\\nA;70,5;29,5\\nB;40;60")
    ...     read_table(Path(folder, "soil.csv")).to_dict("index")
    {'A': {'sand': 70.5, 'clay': 29.5}, 'B': {'sand': 40.0, 'clay': 60.0}}
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', got {decimal!r}")
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(f"{path}: there is no such file")
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"the file is larger than {LARGEST_FILE // 2**30} GiB")
        if path.suffix.lower() in _PARQUET:
            frame, notes = _read_parquet(path, transpose, blanks_zero), []
            labels, headings = frame, {}
        else:
            grid = read_grid(path, sheet, encoding)
            labels = split_header(grid, header if header is not None or not transpose else True)
            labels = without_footnotes(labels, grid.notes)
            labels = as_frame(_transposed(labels) if transpose else labels)
            labels = without_units(labels, grid.notes)
            columns, notation = parse_numbers(
                labels, decimal=decimal, separator=grid.separator, blanks_zero=blanks_zero
            )
            frame, notes = pd.DataFrame(columns), grid.notes + notation
            headings = {} if transpose else grid.headings
        if long is None:
            frame = _indexed(without_totals(frame, labels, notes), labels, id_column)
        else:
            frame = _widened(frame, labels, match_columns(long, list(frame.columns)), blanks_zero)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    frame.attrs = {"notes": notes} | ({"blocks": frame.attrs["blocks"]} if long else {})
    frame.attrs |= {"headings": headings} if headings else {}
    return frame


def _read_parquet(path: Path, transpose: bool, blanks_zero: bool) -> Any:
    frame: Any = pd.read_parquet(path)
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index()
    frame = as_frame(frame.reset_index(drop=True))
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if pd.api.types.infer_dtype(frame[name]) in ("decimal", "empty"):
            frame[name] = frame[name].astype(float)
        else:
            frame[name] = frame[name].map(str, na_action="ignore").astype(TEXT)
    frame = as_frame(_transposed(frame).infer_objects()) if transpose else frame
    if blanks_zero:
        frame = frame.fillna(dict.fromkeys(frame.select_dtypes("number").columns, 0))
    return frame


def _transposed(frame: Any) -> Any:
    """The first column names the bins, and the header names the units."""
    rows = np.column_stack([frame.columns[1:], frame.iloc[:, 1:].to_numpy(dtype=object).T])
    result = pd.DataFrame(rows, columns=pd.Index(["id", *frame.iloc[:, 0]]), dtype=object)
    is_text = all(isinstance(dtype, pd.StringDtype) for dtype in frame.dtypes)
    return result.astype(frame.dtypes.iloc[0]) if is_text else result


def _indexed(frame: Any, labels: Any, id_column: str | None) -> Any:
    labels = labels.loc[frame.index]
    if id_column is None:
        first = frame.columns[0]
        candidates = [name for name in frame.columns if _ID_NAME.fullmatch(fold(name))]
        candidates += [name for name in frame if isinstance(frame[name].dtype, pd.StringDtype)]
        unique = (n for n in candidates if labels[n].is_unique and frame[n].notna().all())
        id_column = first if first == "" else next(unique, None)
    else:
        id_column = find_columns([id_column], list(frame.columns))[0]
    if id_column is None:
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    ids = pd.Index(labels[id_column].astype(str), name=id_column or "id")
    return frame.drop(columns=id_column).set_axis(ids)


def _widened(frame: Any, labels: Any, names: list[str], blanks_zero: bool) -> Any:
    """One row per id, in order of appearance, with the columns that are constant within ids."""
    if len(names) not in (3, 4) or len(set(names)) < len(names):
        raise ValueError(f"a long table needs ID,BIN,VALUE or ID,BLOCK,BIN,VALUE, got {names}")
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    keys = labels[names[:-1]].fillna("").astype(str).set_axis(numbered.index)
    for name in keys:
        if (keys[name] == "").any():
            raise ValueError(f"row {(keys[name] == '').idxmax()}, column {name!r}: it is blank")
        refuse_lookalikes(keys[name])
    ids, bins = keys[names[0]], keys[names[-2]]
    bins = keys[names[1]] + "_" + bins if len(names) == 4 else bins
    if (repeated := pd.MultiIndex.from_arrays([ids, bins]).duplicated()).any():
        row = repeated.argmax()
        raise ValueError(f"row {row + 1} repeats {ids.iloc[row]!r} and {bins.iloc[row]!r}")
    (rows, units), (columns, headings) = pd.factorize(ids), pd.factorize(bins)
    values = np.full((len(units), len(headings)), 0.0 if blanks_zero else np.nan)
    values[rows, columns] = number_column(numbered[names[-1]])
    wide = pd.DataFrame(values, index=pd.Index(units, name=names[0]), columns=headings)
    others = numbered.drop(columns=names).groupby(ids, sort=False)
    constant = others.first().loc[:, (others.nunique() <= 1).all()]
    wide = as_frame(pd.concat([constant.rename_axis(names[0]), wide], axis=1))
    if len(names) == 4:
        wide.attrs["blocks"] = {
            block: list(group.unique()) for block, group in bins.groupby(keys[names[1]], sort=False)
        }
    else:
        wide.attrs["blocks"] = {names[1]: list(headings)}
    return wide


def refuse_lookalikes(column: Any) -> None:
    """Refuse labels that differ only in case, spacing or a final point: they would be split."""
    seen: dict[str, str] = {}
    for label in column.dropna().unique():
        if isinstance(label, str) and seen.setdefault(fold(label).rstrip("."), label) != label:
            raise ValueError(
                f"column {column.name!r} has both {seen[fold(label).rstrip('.')]!r} and "
                f"{label!r}; spell them alike if they are the same, or tell them further apart"
            )
