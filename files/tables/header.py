"""Where the table begins in a grid, and what its columns are called."""

from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.blocks import fold
from .grid import HEAD_ROWS, Grid
from .numbers import MISSING, look_numeric


def split_header(grid: Grid, header: bool | None) -> Any:
    """The rows of data under their column names, without any title above them."""
    cells = grid.cells
    head = cells.iloc[:HEAD_ROWS].to_numpy(dtype=object)
    filled = head != ""
    numeric = look_numeric(head)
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
    elif top and filled[top - 1].sum() > 1:
        groups = pd.Series(head[top - 1]).replace("", None).ffill().fillna("")
        if len(set(names)) < len(names):
            names = [f"{over}_{name}".strip("_") for over, name in zip(groups, names, strict=True)]
            grid.notes.append("The header has two rows; each name starts with the group above it.")
            skipped -= 1
        else:
            grid.headings = dict(zip(names, groups, strict=True))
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
