"""A table that has been read, made ready for a mixture: its blocks, weights and sample sizes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.blocks import (
    abridge,
    common_prefix,
    find_columns,
    resolve_blocks,
)
from ...numerics.compositions.cells import number_cells, number_column, row_weights
from ...numerics.compositions.inference import infer_blocks
from ...numerics.compositions.totals import SHARE_TOTALS, common_total, row_totals


@dataclass(frozen=True)
class Histograms:
    """`counted` lists the blocks of `table` whose counts were recovered from their sizes."""

    table: pd.DataFrame
    blocks: dict[str, list[str]]
    weights: np.ndarray | None
    counted: list[str]
    notes: list[str]


def prepare_histograms(
    table: pd.DataFrame,
    blocks: Any = None,
    *,
    weights: str | None = None,
    frequencies: str | None = None,
    use_sizes: bool = True,
) -> Histograms:
    """Find the blocks of `table`, unless they are given, and its row weights.

    A `frequencies` column counts copies of each row. A `weights` column is relative, so it is
    scaled to add up to Kish's effective number of rows.

    >>> table = pd.DataFrame({"a": [0.2, 0.6], "b": [0.8, 0.4], "people": [5000, 5000]})
    >>> histograms = prepare_histograms(table, weights="people")
    >>> histograms.blocks, histograms.weights
    ({'block1': ['a', 'b']}, array([1., 1.]))
    """
    notes = list(table.attrs.get("notes", []))
    if weights and frequencies:
        raise ValueError("give --weights or --frequencies, not both")
    scale, candidates = None, table
    if name := weights or frequencies:
        name = find_columns([name], list(table.columns))[0]
        scale = row_weights(pd.Series(number_column(table[name]), name=name), table.index)
        candidates = table.drop(columns=name)
        if weights:
            scale = scale * scale.sum() / (scale @ scale)
            notes.append(
                f"The weights in {name!r} are relative, and worth {scale.sum():.1f} equal rows; "
                "use --frequencies if they count repeated rows."
            )
        if not scale.all():
            notes.append(f"{np.sum(scale == 0)} rows have weight 0 and took no part in the fit.")
    given = blocks or table.attrs.get("blocks")
    groups = resolve_blocks(given, list(candidates.columns)) if given else infer_blocks(candidates)
    if not given:
        groups = _split_by_headings(groups, candidates)
    used = {column for columns in groups.values() for column in columns}
    counted = []
    if use_sizes:
        table, counted = recover_counts(table, groups)
    if not given:
        notes.append("The blocks were found from column names and totals; --block overrides them.")
        if len(used) > 2 * len(table):
            notes.append("There are far more bins than rows; --transpose would swap them.")
        used |= {size_column(block) for block in counted}
        if unused := [column for column in candidates.columns if column not in used]:
            notes.append(f"Columns not in any block: {abridge(unused, 12)}.")
    return Histograms(named_rows(table, used | {name}), groups, scale, counted, notes)


def _split_by_headings(blocks: dict[str, list[str]], table: pd.DataFrame) -> dict[str, list[str]]:
    """Counts that stand under several merged headings are a block for each heading."""
    headings, found = table.attrs.get("headings", {}), {}
    for name, columns in blocks.items():
        parts: dict[str, list[str]] = {}
        for column in columns:
            parts.setdefault(headings.get(column, ""), []).append(column)
        apart = len(parts) > 1 and all(len(part) > 1 for part in parts.values())
        apart = apart and not parts.keys() & {"", *blocks, *found}
        if apart and common_total(number_cells(table, columns).values) not in SHARE_TOTALS:
            found |= parts
        else:
            found[name] = columns
    return found


def prepare_for_model(
    table: pd.DataFrame, model: Any, predicted: Collection[int] = ()
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """`table` as a fitted model reads it, the columns that it uses, and notes on them.

    The blocks at the positions `predicted` are known to be empty.
    """
    notes = list(table.attrs.get("notes", []))
    blocks = model.layout_.blocks if hasattr(model, "layout_") else ()
    blocks = [block for position, block in enumerate(blocks) if position not in predicted]
    table, _ = recover_counts(table, {b.name: list(b.columns) for b in blocks if b.counts})
    if not hasattr(model, "feature_names_in_"):
        notes.append("The model has no column names, so its columns were matched by position.")
        return table, list(table.columns), notes
    names = find_columns(list(model.feature_names_in_), list(table.columns))
    for block in blocks:
        prefix = common_prefix(block.columns).casefold()
        for name in table.columns.difference(names) if prefix else []:
            if name.casefold().startswith(prefix):
                notes.append(f"Column {name!r} is no bin of block {block.name!r}; it was not used.")
        values = number_cells(table, find_columns(block.columns, names)).values
        if missing := np.sum(row_totals(values) == 0):
            notes.append(f"Block {block.name!r} is missing or all zero in {missing} rows.")
    return named_rows(table, names), names, notes


def named_rows(table: pd.DataFrame, used: Collection[str | None]) -> pd.DataFrame:
    """Rows that have only their numbers take as ids an unused first column of distinct integers."""
    first: Any = table.iloc[:, 0]
    if table.index.name != "row" or first.name in used or first.dtype.kind not in "iuf":
        return table
    if not first.is_unique or not (first % 1 == 0).all():
        return table
    return table.iloc[:, 1:].set_axis(pd.Index(first.map("{:.0f}".format)))


def size_column(block: str) -> str:
    """The column that holds how many observations each row's shares come from."""
    return f"n:{block}"


def with_sizes(counts: pd.DataFrame) -> pd.DataFrame:
    """A table of counts as shares, each block followed by its size column, so nothing is lost."""
    parts = []
    for block, columns in counts.attrs["blocks"].items():
        sizes: Any = counts[columns].sum(axis=1).rename(size_column(block))
        parts += [counts[columns].div(sizes.where(sizes > 0), axis=0), sizes]
    table = pd.concat(parts, axis=1)
    table.attrs = counts.attrs
    return table


def recover_counts(
    table: pd.DataFrame, blocks: dict[str, list[str]]
) -> tuple[pd.DataFrame, list[str]]:
    """Undo `with_sizes` for the blocks that have a size column, and list them."""
    counted = [block for block in blocks if size_column(block) in table.columns]
    table = table.copy() if counted else table
    for block in counted:
        columns = find_columns(blocks[block], list(table.columns))
        shares = number_cells(table, columns)
        counts = shares.values * number_column(table[size_column(block)])[:, None]
        shares.refuse(
            ~(np.abs(counts - np.rint(counts)) < 0.01) & ~np.isnan(shares.values),
            "{value} times the size in the block's n: column is not a whole count; "
            "correct it, or delete that column",
        )
        table[columns] = np.rint(counts)
    return table, counted
