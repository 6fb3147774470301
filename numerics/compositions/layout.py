"""How a model reads a table: its blocks, which are counts, and what a zero means in each."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from .blocks import find_columns, resolve_blocks
from .cells import Cells, are_whole, as_frame, check_block, number_cells
from .saved import saved_numbers, saved_value
from .totals import SHARE_TOTALS, check_totals, common_total, row_totals

# Below this median total a zero count is sampling noise, and censoring it biases alpha.
SMALL_TOTAL = 1000
LARGEST_LIMIT = 0.25
_LARGEST_UNIT = 0.11


@dataclass(frozen=True)
class Block:
    """One histogram variable.

    A zero is a share below `detection_limit`, unless the block holds `counts`. `total` is what
    its rows added up to when the model was fitted, if they agreed. `rounding_unit` is the share
    to which values were rounded, if that was coarse enough to make zeros.
    """

    name: str
    columns: tuple[str, ...]
    counts: bool
    detection_limit: float
    total: float | None
    rounding_unit: float | None = None

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Block":
        """The block that a saved model describes."""
        name, counts = saved_value(state, "name", str), saved_value(state, "counts", bool)
        columns = tuple(saved_value(state, "columns", list))
        if len(columns) < 2 or not all(isinstance(column, str) for column in columns):
            raise ValueError("'columns' must list two names or more")
        limit = checked_limit(float(saved_numbers(state, "detection_limit", (), 0, LARGEST_LIMIT)))
        total, unit = (
            None if state[key] is None else float(saved_numbers(state, key, (), 1e-300, high))
            for key, high in (("total", 1e300), ("rounding_unit", _LARGEST_UNIT))
        )
        return cls(name, columns, counts, limit, total, unit)


@dataclass(frozen=True)
class Layout:
    """The blocks of a model, side by side. Without `named` columns, tables match by position."""

    blocks: tuple[Block, ...]
    named: bool

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Layout":
        """The layout that a saved model describes."""
        blocks = tuple(map(Block.from_state, saved_value(state, "blocks", list)))
        layout = cls(blocks, saved_value(state, "named_columns", bool))
        for names in (layout.columns, [block.name for block in blocks]):
            if not 0 < len(names) == len(set(names)):
                raise ValueError("'blocks' must have distinct names and distinct columns")
        if not (layout.named or all(column.isdecimal() for column in layout.columns)):
            raise ValueError("without 'named_columns', the columns must be positions")
        return layout

    @property
    def columns(self) -> list[str]:
        return [column for block in self.blocks for column in block.columns]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(block.columns) for block in self.blocks)

    @cached_property
    def slices(self) -> list[slice]:
        return spans(self.sizes)

    def matches_by_name(self, X: Any) -> bool:
        return self.named and _has_names(X)

    def read(self, X: Any, *, renormalise: bool = False) -> Cells:
        """The checked cells of a new table, in this layout's order."""
        frame = as_frame(X)
        if self.matches_by_name(X):
            columns = find_columns(self.columns, list(frame.columns))
        elif frame.shape[1] != len(self.columns):
            raise ValueError(f"the model has {len(self.columns)} columns, got {frame.shape[1]}")
        else:
            columns = list(frame.columns) if self.named or _has_names(X) else self.columns
        cells = number_cells(frame, columns)
        for block, span in zip(self.blocks, self.slices, strict=True):
            part = cells.take(span)
            check_block(part)
            if block.counts:
                _check_counts(part)
            elif not renormalise and (total := _expected_total(part.values, block.total)):
                check_totals(part, block.name, total)
        return cells


@cache
def spans(sizes: tuple[int, ...]) -> list[slice]:
    """Where blocks of these sizes lie, side by side."""
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


def learn_layout(
    X: Any,
    *,
    blocks: Any = None,
    counts: Any = False,
    detection_limit: Any = None,
    renormalise: bool = False,
    sample_weight: np.ndarray | None = None,
) -> tuple[Layout, Cells]:
    """The layout of a training table, and its checked cells."""
    frame = as_frame(X)
    groups = resolve_blocks(blocks, list(frame.columns))
    cells = number_cells(frame, [column for group in groups.values() for column in group])
    marks = per_block(counts, list(groups), "counts", default="auto")
    limits = per_block(detection_limit, list(groups), "detection_limit", default=None)
    learnt, start = [], 0
    for (name, columns), mark, limit in zip(groups.items(), marks, limits, strict=True):
        part = cells.take(slice(start, start := start + len(columns)))
        check_block(part)
        if mark not in ("auto", True, False):
            raise ValueError(f"counts must be 'auto', True or False for each block, got {mark!r}")
        values = part.values
        if sample_weight is not None and not sample_weight.all():
            values = values[sample_weight > 0]
        if not row_totals(values).any():
            raise ValueError(f"block {name!r} is empty or zero in every row")
        total = common_total(values)
        if mark == "auto":
            mark = limit is None and total is None and _are_sparse_counts(values)
        if mark:
            _check_counts(part)
        elif total and not renormalise:
            check_totals(part, name, total)
        inferred, unit = _resolution(values, total, sample_weight)
        limit = inferred if limit is None else limit
        unit = unit if unit and unit <= _LARGEST_UNIT and not mark else None
        learnt.append(Block(name, tuple(columns), bool(mark), checked_limit(limit), total, unit))
    return Layout(tuple(learnt), _has_names(X)), cells


def checked_limit(limit: float) -> float:
    if not 0 < limit <= LARGEST_LIMIT:
        raise ValueError(
            f"a detection limit is a share above 0 and at most {LARGEST_LIMIT} "
            f"(0.005 for whole percentages), got {limit}"
        )
    return float(limit)


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and not isinstance(X.columns, pd.RangeIndex)


def per_block(setting: Any, names: list[str], option: str, default: Any) -> list[Any]:
    """One value for all blocks, a list with one for each, or a mapping from some blocks' names."""
    if isinstance(setting, dict):
        if unknown := [name for name in setting if name not in names]:
            raise ValueError(f"{option}: there is no block {unknown[0]!r}; the blocks are {names}")
        return [setting.get(name, default) for name in names]
    if np.ndim(setting) == 0:
        return [setting] * len(names)
    if len(setting) != len(names):
        raise ValueError(f"{option} needs one entry for each of {names}, got {setting!r}")
    return list(setting)


def _check_counts(block: Cells) -> None:
    fractional = np.abs(block.values - np.rint(block.values)) > 1e-9
    block.refuse(fractional, "{value} is not a whole number, but the model reads counts here")


def _are_sparse_counts(values: np.ndarray) -> bool:
    if not are_whole(values):
        return False
    totals = row_totals(values)
    present = totals > 0
    return bool((values[present] == 0).any() and np.median(totals[present]) < SMALL_TOTAL)


def _expected_total(values: np.ndarray, learnt: float | None) -> float | None:
    """A few new rows may have no majority; then the training rows say what a total should be."""
    total = common_total(values)
    totals = row_totals(values)
    if total or learnt is None or not totals.any() or (learnt != 100 and are_whole(values)):
        return total
    typical = np.median(totals[totals > 0])
    return min((learnt, *SHARE_TOTALS), key=lambda target: abs(np.log(typical / target)))


def _resolution(
    values: np.ndarray, total: float | None, weights: np.ndarray | None
) -> tuple[float, float | None]:
    """The share below which a value was recorded as zero, and the rounding unit that did it."""
    copies = np.ones(len(values)) if weights is None else weights[weights > 0]
    totals = row_totals(values)
    zeros = np.bincount(np.nonzero(values == 0)[0], minlength=len(values)) * copies * (totals > 0)
    if total is None and zeros.any() and are_whole(values):
        # Half a count, at the typical total of the rows that have zeros.
        typical = np.exp(np.average(np.log(totals[zeros > 0]), weights=zeros[zeros > 0]))
        return min(0.5 / typical, LARGEST_LIMIT), None
    # Rounded shares lie on their grid only until they are divided by their own total.
    on_grid = total or (1.0 if are_whole(100 * values) and np.median(totals) < 1.2 else None)
    scale = np.where(totals > 0, on_grid or totals, np.nan)
    positive = values > 0
    if on_grid:
        smallest = np.min(values, where=positive, initial=np.inf) / on_grid
    else:
        smallest = np.nanmin(np.min(values, axis=1, where=positive, initial=np.inf) / scale)
    smallest = max(float(smallest), np.finfo(float).smallest_subnormal)
    rows, columns = np.nonzero(positive & (values <= (1.65 * smallest * scale)[:, None]))
    lowest = values[rows, columns] / scale[rows]
    # Rounding leaves a gap between one unit and two, and loses what is below half a unit.
    # Without that gap the values were cut off, just under the smallest that was kept.
    if smallest < 1e-300 or np.average(lowest > 1.35 * smallest, weights=copies[rows]) > 0.1:
        return min(smallest, LARGEST_LIMIT), None
    unit = float(np.average(lowest, weights=copies[rows]))
    rounded = on_grid and zeros.any() and copies[rows].sum() > 2 * copies.min()
    return min(unit / 2, LARGEST_LIMIT), unit if rounded else None
