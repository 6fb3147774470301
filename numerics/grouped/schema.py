"""From users' tables and group labels to the sampler's scaled rows, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..compositions.blocks import find_columns
from ..compositions.cells import as_frame, number_cells
from .state import Rows, Scales
from .ties.table import read_ties

ONLY_GROUP = "all"
UNLABELLED = "(missing)"
MOST_COLUMNS = 100
MOST_GROUPS = 20_000


@dataclass(frozen=True)
class Schema:
    """The columns and groups of a fit. The base measure is N(centre, diag(spread²)).

    `scales` describe the scaled columns.
    """

    columns: list[str]
    named: bool
    group_column: str | None
    groups: list[str]
    centre: np.ndarray
    spread: np.ndarray
    scales: Scales

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        columns, groups = ([str(name) for name in state[key]] for key in ("columns", "groups"))
        centre, spread, steps = np.array(
            [state[key] for key in ("centre", "spread", "steps")], dtype=float
        )
        if centre.shape != (len(columns),) or not np.all(
            np.isfinite(centre + spread + steps) & (spread > 0)
        ):
            raise ValueError("each column needs a centre and a positive spread")
        least, greatest = np.array(state.get("ends", [[None] * len(columns)] * 2), dtype=float)
        if least.shape != centre.shape:
            raise ValueError("each column needs two ends, which may be null")
        scales = Scales(steps, np.fmax(least, -np.inf), np.fmin(greatest, np.inf))
        name = state["group_column"] and str(state["group_column"])
        return cls(columns, bool(state["named"]), name, groups, centre, spread, scales)

    def to_state(self) -> dict[str, Any]:
        state, ends = dict(vars(self)), np.array(self.scales[1:])
        state["steps"] = state.pop("scales").steps
        return state | {"ends": np.where(np.isinf(ends), None, ends).tolist()}  # pyright: ignore

    def read(self, X: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        """Scaled rows, and the number of each one's group; see `numbers`."""
        frame = _table(X)
        if self.named and _has_names(X):
            cells = number_cells(frame, find_columns(self.columns, list(frame.columns)))
            if groups is None and self.group_column is not None:
                groups = find_columns([self.group_column], list(frame.columns))[0]
        else:
            cells = number_cells(frame, list(frame.columns))
        if len(cells.columns) != len(self.columns):
            raise ValueError(f"expected {len(self.columns)} columns, got {len(cells.columns)}")
        if groups is None and len(self.groups) > 1:
            raise ValueError("the model has several groups, so each row needs one: pass groups=")
        points = (cells.values - self.centre) / self.spread
        cells.refuse(np.abs(points) > 1e60, "{value} is too far from the fitted data")
        if groups is None:
            return points, np.zeros(len(points), dtype=np.int64)
        return points, self.numbers(_labels(frame, groups)[0])

    def numbers(self, labels: Any) -> np.ndarray:
        """Each label's place in `groups`. Every unknown label gets the next place: a new group."""
        places, names = factorise_labels(labels)
        found = pd.Index(self.groups).get_indexer(pd.Index(names))
        return np.where(found < 0, len(self.groups), found)[places]

    def covariances(self, scaled: Any) -> np.ndarray:
        """The fitted groups' covariances in the data's units, from those of draws."""
        return np.asarray(scaled)[..., :-1, :, :] * np.outer(self.spread, self.spread)

    def log_jacobian(self, points: np.ndarray) -> np.ndarray:
        """What turns the log-densities of scaled rows into the data's units."""
        return -(~np.isnan(points) @ np.log(self.spread))


def learn_schema(X: Any, groups: Any, resolution: Any) -> tuple[Schema, Rows, list[str]]:
    """The schema of a table, the rows that have a value, and notes on what was assumed."""
    frame = _table(X)
    labels, group_column = _labels(frame, [ONLY_GROUP] * len(frame) if groups is None else groups)
    columns = [name for name in frame.columns if name != group_column or not _has_names(X)]
    if not 1 <= len(columns) <= MOST_COLUMNS:
        raise ValueError(f"expected 1 to {MOST_COLUMNS} columns of values, got {len(columns)}")
    cells = number_cells(frame, columns)
    cells.refuse(np.abs(cells.values) > 1e150, "{value} is too large; use larger units")
    missing = np.isnan(cells.values)
    kept = np.asarray(~missing.all(axis=1))
    numbers, names = factorise_labels(labels[kept])
    if len(names) > MOST_GROUPS:
        raise ValueError(f"there are {len(names):,} groups; at most {MOST_GROUPS:,} can be fitted")
    notes = [f"Left out {np.sum(~kept):,} row(s) with no value."] * int(not kept.all())
    if missing[kept].any():
        notes.append(f"Integrated out {missing[kept].sum():,} missing value(s) in other rows.")
    if UNLABELLED in names:
        notes.append(f"Rows without a group form the group {UNLABELLED}.")
    values = cells.values[kept]
    counted, intervals, notes_on_ties = read_ties(values, columns, numbers, resolution)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    centre, spread = (low + high) / 2, (high - low) / 2
    values = (values[counted] - centre) / spread
    lows, highs = values - intervals.below / spread, values + intervals.above / spread
    # Neighbouring rows then lie near the same few atoms, which makes a sweep faster.
    order = np.argsort(values[:, 0], kind="stable")
    rows = Rows.of(
        *(part[order] for part in (values, lows, highs, numbers[counted], intervals.heaped))
    )
    schema = Schema(columns, _has_names(X), group_column, names, centre, spread, rows.scales())
    return schema, rows, notes + notes_on_ties


def factorise_labels(labels: Any) -> tuple[np.ndarray, list[str]]:
    """Each label's place among the distinct labels, as sorted text. 7, 7.0 and "7" are one."""
    places, distinct = pd.factorize(pd.Series(labels, dtype=object), use_na_sentinel=False)
    texts = [_text(label) for label in distinct]
    names = sorted(set(texts), key=lambda text: (len(text) if text.isdigit() else np.inf, text))
    return pd.Index(names).get_indexer(pd.Index(texts))[places], names


def _text(label: Any) -> str:
    if pd.isna(label) is True:
        return UNLABELLED
    whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if whole else label)


def _has_names(X: Any) -> bool:
    names = [X.name] if isinstance(X, pd.Series) else getattr(X, "columns", [None])
    return all(isinstance(name, str) for name in names)


def _table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.Series):
        return as_frame(X.to_frame())
    return as_frame(np.asarray(X)[:, None] if np.ndim(X) == 1 else X)


def _labels(frame: pd.DataFrame, groups: Any) -> tuple[np.ndarray, str | None]:
    """One label for each row, and the name of their column if they have one."""
    if isinstance(groups, str):
        groups = frame[find_columns([groups], list(frame.columns))[0]]
    labels, name = np.asarray(groups, dtype=object), getattr(groups, "name", None)
    if labels.shape != (len(frame),):
        raise ValueError(f"expected {len(frame)} groups, one per row, got shape {labels.shape}")
    return labels, name if isinstance(name, str) else None
