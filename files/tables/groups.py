"""Tables with a row for each observation and a column that names its group."""

from typing import Any

import pandas as pd

from ...numerics.compositions.blocks import abridge, find_columns, fold, match_columns
from ...numerics.compositions.cells import number_cells
from ...numerics.grouped.schema import factorise_labels
from .histograms import prepare_for_model
from .reading import refuse_lookalikes


def prepare_groups(
    table: pd.DataFrame, columns: str, group: str | None
) -> tuple[pd.DataFrame, list[str], str | None]:
    """`table` with its group as a column, the names that `columns` matches, and the group's."""
    table = _with_columns(table, [group, *columns.split(",")])
    names = match_columns(columns, list(table.columns))
    if group is not None:
        group = find_columns([group], list(table.columns))[0]
        refuse_lookalikes(table[group])
    used = pd.Index([*names, group])
    if used.has_duplicates:
        raise ValueError(f"column {used[used.duplicated()][0]!r} is listed twice")
    number_cells(table, names)
    return table, names, group


def prepare_for_groups(
    table: pd.DataFrame, model: Any
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """`table` as a model of groups reads it, the columns of values, and notes on them."""
    schema, notes = model.schema_, []
    if len(schema.groups) > 1 and not (schema.named and schema.group_column):
        raise ValueError(
            "the model does not know the names of its columns and groups; fit it to a data frame, "
            "with groups= a column's name"
        )
    if not model.converged_:
        notes.append("The model's chains did not converge, so these predictions are provisional.")
    if not schema.named:
        table, columns, notes_on_columns = prepare_for_model(table, model)
        return table, columns, [*notes_on_columns, *notes]
    notes += table.attrs.get("notes", [])
    table = _with_columns(table, [schema.group_column, *schema.columns])
    if schema.group_column is not None:
        group = find_columns([schema.group_column], list(table.columns))[0]
        new = [name for name in factorise_labels(table[group])[1] if name not in schema.groups]
        for name in new:
            alike = [known for known in schema.groups if fold(known) == fold(name)]
            refuse_lookalikes(pd.Series([*alike, name], name=group))
        if new:
            notes.append(
                f"Predicted as new groups, since the fit had none so named: {abridge(new)}."
            )
    return table, find_columns(schema.columns, list(table.columns)), notes


def _with_columns(table: pd.DataFrame, names: list[str | None]) -> pd.DataFrame:
    """Undo the reader's choice of row ids, if it took one of these columns for them."""
    taken = fold(str(table.index.name)) in {fold(name) for name in names if name}
    if not taken or table.index.name in table.columns:
        return table
    return table.reset_index().set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
