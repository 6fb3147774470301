"""Users' arrays and data frames as checked numbers, with errors that name the cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Cells:
    """A matrix of floats and the labels of its rows and columns. NaN means missing."""

    values: np.ndarray
    index: pd.Index
    columns: tuple[str, ...]

    def row(self, position: int) -> str:
        return name_row(self.index, position)

    def take(self, columns: slice) -> "Cells":
        return Cells(self.values[:, columns], self.index, self.columns[columns])

    def refuse(self, faulty: np.ndarray, problem: str) -> None:
        """Raise `ValueError` at the first faulty cell; `problem` may mention its `{value}`."""
        if faulty.any():
            row, column = np.unravel_index(faulty.argmax(), faulty.shape)
            cause = problem.format(value=f"{self.values[row, column]:g}")
            raise ValueError(f"{self.row(int(row))}, column {self.columns[column]!r}: {cause}")


def name_row(index: pd.Index, position: int) -> str:
    label = index[position]
    return f"row {label!r}" if isinstance(label, str) else f"row {label}"


def as_frame(X: Any) -> pd.DataFrame:
    """`X` as a data frame whose column names are text. An array of floats is not copied."""
    if not isinstance(X, pd.DataFrame):
        array = np.asarray(X)
        if array.ndim != 2:
            raise ValueError(f"expected a table with one row per observation, got {array.shape}")
        X = pd.DataFrame(array, columns=list(getattr(X, "columns", [])) or None, copy=False)
    frame = X.copy(deep=False)
    frame.columns = pd.Index([str(name) for name in X.columns])
    if frame.columns.has_duplicates:
        raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    if not len(frame):
        raise ValueError("the table has no rows")
    return frame


def number_column(column: Any) -> np.ndarray:
    """A column of a data frame as floats; text is an error that names its row."""
    if column.dtype.kind in "mMc":
        raise ValueError(f"column {column.name!r} holds {column.dtype}, not real numbers")
    numbers: Any = pd.to_numeric(column, errors="coerce")
    text = (numbers.isna() & column.notna()).to_numpy()
    if text.any():
        position = int(text.argmax())
        raise ValueError(
            f"{name_row(column.index, position)}, column {column.name!r}: "
            f"{str(column.iloc[position])[:60]!r} is not a number"
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def number_cells(frame: pd.DataFrame, columns: Sequence[str]) -> Cells:
    """The given columns, which must hold finite numbers or nothing."""
    chosen: Any = frame if list(columns) == list(frame.columns) else frame[list(columns)]
    if all(dtype == np.float64 for dtype in chosen.dtypes):
        values = chosen.to_numpy()
    else:
        values = np.column_stack([number_column(chosen[name]) for name in columns])
    cells = Cells(values, frame.index, tuple(columns))
    cells.refuse(np.isinf(values), "{value} is not a finite number")
    return cells


def check_block(block: Cells) -> None:
    """Refuse negative values and rows in which only some bins are missing."""
    if block.values.min() >= 0:
        return
    block.refuse(block.values < 0, "{value} is negative, which no share or count can be")
    missing = np.isnan(block.values)
    block.refuse(
        missing & ~missing.all(axis=1, keepdims=True),
        "the value is missing (a blank, NA or an error cell) but the rest of its block is not; "
        "fill it in, empty the whole block, or pass --blanks-zero if blanks mean zero",
    )


def row_weights(sample_weight: Any, index: pd.Index) -> np.ndarray:
    """Checked weights, one per row; `None` means ones."""
    if sample_weight is None:
        return np.ones(len(index))
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (len(index),):
        raise ValueError(f"expected {len(index)} weights, one per row, got shape {weights.shape}")
    Cells(weights[:, None], index, (str(getattr(sample_weight, "name", "weight")),)).refuse(
        ~(np.isfinite(weights) & (weights >= 0))[:, None],
        "a weight must be a number of at least 0, got {value}",
    )
    if not weights.any():
        raise ValueError("all weights are zero")
    return weights


def are_whole(values: np.ndarray) -> bool:
    """Whether every value that is present is a whole number."""
    return not any((np.abs(part - np.rint(part)) > 1e-9).any() for part in (values[:64], values))
