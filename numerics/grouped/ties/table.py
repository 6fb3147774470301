"""All that is inferred from the ties of a table, and the notes that say so."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ...compositions.blocks import abridge, find_columns
from .copies import counted_rows
from .levels import distinct_values
from .rounding import Intervals, tie_intervals


def read_ties(
    table: np.ndarray, names: list[str], groups: np.ndarray, resolution: Any
) -> tuple[np.ndarray, Intervals, list[str]]:
    """The rows that count, their intervals, and notes. A column's `resolution` overrides its own
    intervals, and with one for every column all rows count."""
    steps = _given_steps(names, resolution)
    for name, column in zip(names, table.T, strict=True):
        if np.isnan(column).all() or len(distinct_values(column[~np.isnan(column)])[0]) < 2:
            raise ValueError(f"column {name!r} needs at least two different values to have a fit")
    counted = counted_rows(table, groups) if None in steps else np.arange(len(table))
    notes = [
        f"Rows repeat far more often than rounding explains, so they were taken as copies: "
        f"{len(table):,} rows count as {len(counted):,}. Give a resolution to count them all."
    ] * (len(counted) < len(table))
    table, groups = table[counted], groups[counted]
    found = Intervals(np.zeros(table.shape), np.zeros(table.shape), np.zeros(table.shape, bool))
    for position, (name, step) in enumerate(zip(names, steps, strict=True)):
        if step is not None:
            found.below[:, position] = found.above[:, position] = step / 2
            continue
        present = ~np.isnan(table[:, position])
        own = tie_intervals(table[present, position], groups[present])
        for whole, part in zip(found, own, strict=True):
            whole[present, position] = part
        notes += _notes(name, table[present, position], own)
    return counted, found, notes


def _given_steps(names: list[str], resolution: Any) -> list[float | None]:
    if isinstance(resolution, Mapping):
        columns = find_columns(list(map(str, resolution)), names)
        given = dict(zip(columns, resolution.values(), strict=True))
    else:
        given = dict.fromkeys(names, resolution)
    for name, step in given.items():
        if step is not None and not (isinstance(step, Real) and 0 <= float(step) < np.inf):
            raise ValueError(f"the resolution of {name!r} must be a number from 0 up, got {step!r}")
    return [given.get(name) for name in names]


def _notes(name: str, values: np.ndarray, intervals: Intervals) -> list[str]:
    def listed(chosen: np.ndarray) -> str:
        return abridge([f"{value:.6g}" for value in distinct_values(values[chosen])[0]])

    widths, heaped, notes = intervals.below + intervals.above, intervals.heaped, []
    ends = np.isinf(widths) & ~heaped
    plain = widths[~heaped & ~ends & ~np.isin(values, values[heaped])]
    if plain.any() and plain.min() > 0.999 * plain.max():
        notes.append(f"Column {name!r} has ties, and was taken as rounded to {plain.max():.6g}.")
    elif plain.any():
        span = " to ".join(
            dict.fromkeys(f"{end:.3g}" for end in (plain[plain > 0].min(), plain.max()))
        )
        notes.append(
            f"Column {name!r} has ties; {np.count_nonzero(plain):,} values were taken as intervals "
            f"of width {span}."
        )
    if heaped.any():
        notes.append(
            f"Column {name!r} has {heaped.sum():,} values heaped on {listed(heaped)}. They were "
            "taken as approximate, so the density spreads them."
        )
    if ends.any():
        notes.append(
            f"Column {name!r} stops abruptly at {listed(ends)}, which was taken to stand for all "
            "that lies beyond."
        )
    return notes
