"""Tables as JSON values."""

from typing import Any

import pandas as pd


def row_ids(table: pd.DataFrame) -> list[Any]:
    return [label if isinstance(label, int) else _text(label) for label in table.index.tolist()]


def _text(label: object) -> str:
    if isinstance(label, tuple):
        return ", ".join(map(_text, label))
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def json_values(values: Any) -> list[Any]:
    """A list in which a missing value is `None`, since JSON has no NaN."""
    return [None if value != value else value for value in values.tolist()]


def json_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = [json_values(table[name]) for name in table.columns]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def prediction_json(results: pd.DataFrame) -> dict[str, Any]:
    """The result of a model's `predict_table`."""
    return {
        "ids": row_ids(results),
        "labels": results["class"].tolist(),
        "log_density": json_values(results["log_density"]),
        "probabilities": results.filter(regex=r"^p_\d+$").to_numpy().tolist(),
    }


def table_json(result: pd.DataFrame) -> dict[str, Any]:
    """A table that `stickbreak table` built."""
    blocks = [
        {
            "name": name,
            "columns": columns,
            "shares": [json_values(row) for row in result[columns].to_numpy()],
        }
        for name, columns in result.attrs["blocks"].items()
    ]
    return {"ids": row_ids(result), "blocks": blocks}
