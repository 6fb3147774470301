"""Rows at the edges of a table that are not data: units, footnotes, totals and averages."""

import re
from typing import Any

import numpy as np

from .numbers import MISSING, look_numeric

_TOTAL = r"(?i)(?:grand |sub-?)?(?:totals?|sum)(?: \(.*\))?:?"
_AVERAGE = re.compile(r"(average|mean|overall|all|total)\b", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(sources?|notes?) ?:|[*†]", re.IGNORECASE)
_MOST_FOOTNOTES = 40


def without_units(cells: Any, notes: list[str]) -> Any:
    """A first row with words or signs over columns of numbers, and nothing else, is units."""
    if len(cells) < 3:
        return cells
    first = cells.iloc[0]
    digits = cells.iloc[:20].apply(lambda column: column.str.match(r"[-+.,]?\d"))
    measured = digits.iloc[1:].mean() > 0.5
    worded = ~digits.iloc[0] & ~first.str.lower().isin(MISSING)
    only_words = ((worded & measured) | (first == "")).all()
    if measured.sum() > 1 and only_words and (worded.sum() > 1 or not measured.all()):
        notes.append(f"Skipped the row of units on line {cells.index[0]}.")
        return cells.iloc[1:]
    return cells


def without_footnotes(cells: Any, notes: list[str]) -> Any:
    """Lines of text that end the table, from a blank line or a word such as "Source:" on."""
    end = len(cells)
    for position in range(len(cells) - 1, max(len(cells) - 1 - _MOST_FOOTNOTES, 0), -1):
        row = cells.iloc[position].to_numpy(dtype=object)
        marked = bool(_FOOTNOTE.match(row[0]))
        if len(row) < 2 or look_numeric(row).any() or not (marked or (row[1:] == "").all()):
            break
        if marked or cells.index[position] > cells.index[position - 1] + 1:
            end = position
    if end < len(cells):
        notes.append(f"Skipped the text below the table, from line {cells.index[end]}.")
    return cells.iloc[:end]


def without_totals(frame: Any, labels: Any, notes: list[str]) -> Any:
    """Without the rows called "Total", and last rows that are the sum or the mean of the rest."""
    numbers = frame.select_dtypes("number")
    names = labels[[name for name in frame.columns[:3] if name not in numbers]].astype(str)
    totals = np.zeros(len(frame), dtype=bool)
    for _, column in names.items():
        totals |= column.str.fullmatch(_TOTAL).to_numpy(dtype=bool)
    while len(kept := np.flatnonzero(~totals)) > 4 and numbers.shape[1] > 1:
        others, last = numbers.iloc[kept[:-1]], numbers.iloc[kept[-1]].to_numpy(float)
        named = any(
            _AVERAGE.match(str(label)) and (names[name] == label).sum() == 1
            for name, label in names.iloc[kept[-1]].items()
        )
        if not (_is_sum(last, others) or (named and _is_mean(last, others))):
            break
        totals[kept[-1]] = True
    if totals.all() or not totals.any():
        return frame
    rows = ", ".join(str(position + 1) for position in np.flatnonzero(totals)[:10])
    notes.append(f"Left out {totals.sum()} row(s) of totals or averages: row {rows}.")
    frame = frame[~totals].copy()
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].infer_objects()
    return frame


def _is_sum(row: np.ndarray, others: Any) -> bool:
    sums = others.sum().to_numpy(float)
    agree = np.isclose(sums, row, rtol=2e-3, atol=0) & (row != 0)
    return agree.sum() >= max(2, 0.75 * np.sum(np.isfinite(row) & (sums != 0)))


def _is_mean(row: np.ndarray, others: Any) -> bool:
    agree = np.abs(row - others.mean().to_numpy(float)) <= others.std().to_numpy(float) / 4
    return agree.sum() >= max(2, 0.75 * np.isfinite(row).sum())
