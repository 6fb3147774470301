"""Tables as CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..atomic import write_atomically

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+(e[-+]?\d+)?$)", re.IGNORECASE)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _cells(column: Any) -> Any:
    if column.dtype.kind == "f":
        # Several times faster than `float_format`, which tests each cell for a missing value.
        return column.map("{:.15g}".format, na_action="ignore").astype(object)
    return column if column.dtype.kind in "iub" else column.map(_inert)


def table_text(table: pd.DataFrame) -> str:
    """CSV with the index first if it has a name. Text like a formula gets an apostrophe.

    >>> print(table_text(pd.DataFrame({"name": ["=1+1"], "x": [-2.0]})), end="")
    name,x
    '=1+1,-2
    """
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    columns = [table.iloc[:, position] for position in range(table.shape[1])]
    return pd.concat(list(map(_cells, columns)), axis=1).to_csv(
        index=False, header=[_inert(name) for name in table.columns], lineterminator="\n"
    )


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write `table_text(table)` atomically.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(pd.DataFrame({"x": [1]}), Path(folder, "x.csv"))
    """
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise ValueError(f"cannot write {path}: tables are written as CSV, so name it *.csv")
    write_atomically(path, table_text(table))


def with_other_columns(results: pd.DataFrame, table: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    """`results` after the columns of `table` that were not `used`, so that labels carry through."""
    others = table.drop(columns=used, errors="ignore")
    others = others.rename(columns={name: f"{name} (input)" for name in results.columns})
    return pd.concat([others, results], axis=1)
