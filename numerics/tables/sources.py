"""Tables of probability vectors from four kinds of source (Emilion 2017, part I).

Each function returns a data frame with one block of columns per variable, and notes on what was
left out in its `attrs["notes"]`. They share two settings:

- `bins`: a number of bins of about equal pooled mass, open at both ends; or a list of edges; or
  a mapping from variables to either. Bins are [a, b), and the last one is closed.
- `outside`: what to do with mass beyond the edges: "error", "bins" or "drop".
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..compositions.blocks import abridge, find_columns, match_columns
from ..compositions.cells import Cells, as_frame, check_block, number_cells
from ..compositions.inference import interval_columns, is_key, number_like_columns
from ..compositions.totals import check_totals, common_total
from .partition import DEFAULT_BINS, MOST_BINS, checked_edges, choose_edges, label_masses, locate

_LEVELS = (np.arange(64) + 0.5) / 64


def table_from_observations(
    data: Any,
    *,
    by: Any,
    columns: Any = None,
    bins: Any = DEFAULT_BINS,
    outside: str = "error",
    counts: bool = False,
) -> pd.DataFrame:
    """One row for each value of the key `by`: the histogram of each of `columns` in that group.

    A text column's bins are its values. `columns` defaults to the measurements among the number
    columns. With `counts`, rows are not divided by their totals.

    >>> data = pd.DataFrame({"city": ["a", "a", "a", "b"], "age": [5, 30, 40, 70]})
    >>> table_from_observations(data, by="city", columns="age", bins=[0, 18, 100]).round(2)
          age_0_to_18  age_18_to_100
    city...
    a            0.33           0.67
    b            0.00           1.00
    """
    frame = as_frame(data)
    keys = match_columns(by, list(frame.columns))
    numbers = number_like_columns(frame)
    if columns is None:
        names = [name for name in numbers if name not in keys and not is_key(numbers[name])]
    else:
        names = match_columns(columns, list(frame.columns))
    grouped = frame.groupby(keys, sort=True, observed=True)
    index, groups = grouped.size().index, grouped.ngroup().fillna(-1).to_numpy(dtype=int)
    if not len(index):
        raise ValueError(f"no row has a value for {', '.join(keys)}")
    notes = [f"{np.sum(groups < 0)} rows have no key and were left out."] * bool(np.any(groups < 0))

    if columns is None and (unused := [n for n in frame.columns if n not in keys + names]):
        notes.append(f"Columns not tabulated: {abridge(unused, 12)}.")

    def tally(codes: np.ndarray, known: np.ndarray, width: int) -> np.ndarray:
        places = (groups * width + codes)[known]
        return np.bincount(places, minlength=len(index) * width).reshape(-1, width).astype(float)

    blocks = {}
    for name in names:
        known = (groups >= 0) & frame[name].notna().to_numpy()
        if missing := np.sum(groups >= 0) - known.sum():
            notes.append(f"{missing} missing values of {name!r} were left out.")
        if name in numbers or not known.any():
            values = number_cells(frame, [name]).values[:, 0]
            edges = choose_edges(name, bins, lambda values=values, known=known: (values, known))
            masses = tally(locate(values, edges), known, len(edges) + 1)
            blocks[name] = label_masses(name, masses, edges, index, outside)
        else:
            codes, levels = pd.factorize(frame[name], sort=True)
            if not 2 <= len(levels) <= MOST_BINS:
                raise ValueError(f"{name!r} must take 2 to {MOST_BINS} values, not {len(levels)}")
            labels = pd.Index([f"{name}_{level}" for level in levels])
            blocks[name] = pd.DataFrame(tally(codes, known, len(levels)), index, labels)
    return _join(blocks, bins, notes, divide=not counts)


def table_from_intervals(
    data: Any,
    intervals: Mapping[str, Sequence[str]] | None = None,
    *,
    bins: Any = DEFAULT_BINS,
    outside: str = "error",
) -> pd.DataFrame:
    """Each interval as a uniform distribution, or as a point if its ends are equal.

    `intervals` maps each variable to its two columns; the default is the pairs named like
    `x_min` and `x_max`.

    >>> table_from_intervals(pd.DataFrame({"t_min": [0, 3], "t_max": [4, 3]}), bins=[0, 1, 4])
       t_0_to_1  t_1_to_4
    0      0.25      0.75
    1      0.00      1.00
    """
    frame = as_frame(data)
    blocks = {}
    for name, pair in (intervals or interval_columns(list(frame.columns))).items():
        if len(pair) != 2:
            raise ValueError(f"an interval needs two columns, got {list(pair)}")
        cells = number_cells(frame, find_columns(pair, list(frame.columns)))
        missing = np.isnan(cells.values)
        cells.refuse(missing & ~missing[:, ::-1], "one end of the interval is missing")
        low, high = cells.values.T
        cells.refuse((low > high)[:, None], "the lower end, {value}, is above the upper end")
        points = _spread(low, high)
        edges = choose_edges(name, bins, lambda points=points: (points, np.ones(points.shape)))
        masses = _uniform_masses(low, high, edges)
        blocks[name] = label_masses(name, masses, edges, frame.index, outside)
    return _join(blocks, bins, [])


def table_from_histograms(
    data: Any,
    histograms: Mapping[str, tuple[Any, Sequence[float]]],
    *,
    bins: Any = DEFAULT_BINS,
    outside: str = "error",
    renormalise: bool = False,
) -> pd.DataFrame:
    """Histograms moved to other bins, taking mass to be uniform within each old bin.

    `histograms` maps each variable to its columns (a pattern or a list) and their edges. An
    open-ended old bin must lie within one new bin.

    >>> old = pd.DataFrame({"young": [60], "old": [40]})
    >>> table_from_histograms(old, {"age": ("young,old", [0, 40, 80])}, bins=[0, 20, 80])
       age_0_to_20  age_20_to_80
    0          0.3           0.7
    """
    frame = as_frame(data)
    blocks = {}
    for name, (columns, old_edges) in histograms.items():
        cells = number_cells(frame, match_columns(columns, list(frame.columns)))
        check_block(cells)
        if not renormalise and (total := common_total(cells.values)):
            check_totals(cells, name, total)
        old = checked_edges(name, old_edges)
        if len(old) != len(cells.columns) + 1:
            needed = len(cells.columns) + 1
            raise ValueError(f"the columns of {name!r} need {needed} edges, got {len(old)}")
        # An open-ended bin moves whole, like a point just beyond its finite end.
        low, high = old[:-1].copy(), old[1:].copy()
        if old[0] == -np.inf:
            low[0] = high[0] = np.nextafter(old[1], -np.inf)
        if old[-1] == np.inf:
            low[-1] = high[-1] = np.nextafter(old[-2], np.inf)
        shares = pd.DataFrame(cells.values).pipe(_divided).mean().to_numpy()
        pooled = (_spread(low, high), np.repeat(shares, len(_LEVELS)))
        edges = choose_edges(name, bins, lambda pooled=pooled: pooled)
        finite = edges[np.isfinite(edges)]
        if (old[0] == -np.inf and np.any(finite < old[1])) or (
            old[-1] == np.inf and np.any(finite > old[-2])
        ):
            raise ValueError(
                f"a new edge of {name!r} cuts an open-ended bin, whose mass cannot be divided; "
                "move that edge, or give the old bin a finite end"
            )
        masses = cells.values @ _uniform_masses(low, high, edges)
        blocks[name] = label_masses(name, masses, edges, frame.index, outside)
    return _join(blocks, bins, [])


def table_from_distributions(
    distributions: Mapping[str, Any] | Sequence[Any],
    *,
    bins: Any = DEFAULT_BINS,
    outside: str = "error",
    index: Any = None,
) -> pd.DataFrame:
    """The probability of each bin under SciPy distributions, continuous or discrete.

    Each variable has a list with one distribution per row, or one distribution whose parameters
    are vectors. A bare list is a variable named "x".

    >>> from scipy.stats import norm
    >>> table_from_distributions([norm(0, 1), norm(1, 1)], bins=[-np.inf, 0, np.inf]).round(3)
       x_below_0  x_0_up
    0      0.500   0.500
    1      0.159   0.841
    """
    variables = distributions if isinstance(distributions, Mapping) else {"x": distributions}
    blocks = {}
    for name, given in variables.items():
        laws = [given] if hasattr(given, "cdf") else list(given)

        def pooled(laws: list[Any] = laws) -> tuple[np.ndarray, np.ndarray]:
            points = np.hstack([_method(law, "ppf", "icdf")(_LEVELS[:, None]) for law in laws])
            return points, np.ones(points.shape)

        edges = choose_edges(name, bins, pooled)
        masses = np.vstack([_law_masses(law, edges) for law in laws])
        index = pd.RangeIndex(len(masses)) if index is None else pd.Index(index)
        if len(index) != len(masses):
            raise ValueError(f"{name!r} has {len(masses)} distributions for {len(index)} rows")
        invalid = np.isnan(masses.sum(axis=1, keepdims=True))
        Cells(masses, index, (name,)).refuse(invalid, "the distribution's parameters are invalid")
        blocks[name] = label_masses(name, masses, edges, index, outside)
    return _join(blocks, bins, [])


def _method(law: Any, classic: str, modern: str) -> Any:
    return getattr(law, classic if hasattr(law, classic) else modern)


def _law_masses(law: Any, edges: np.ndarray) -> np.ndarray:
    """Differences of whichever tail is smaller, so that far bins keep their digits."""
    cuts = edges[:, None]
    below, above = law.cdf(cuts), _method(law, "sf", "ccdf")(cuts)
    if hasattr(law, "pmf"):  # An atom on an edge belongs to the bin that starts there.
        finite = np.isfinite(cuts[:-1])
        atoms = law.pmf(np.where(finite, cuts[:-1], 0)) * finite
        below[:-1] -= atoms
        above[:-1] += atoms
    inside = np.where(below[1:] < 0.5, np.diff(below, axis=0), -np.diff(above, axis=0))
    return np.maximum(np.vstack([below[0], inside, above[-1]]), 0).T


def _spread(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return low[:, None] + (high - low)[:, None] * _LEVELS


def _uniform_masses(low: np.ndarray, high: np.ndarray, edges: np.ndarray) -> np.ndarray:
    cuts = np.concatenate([[-np.inf], edges, [np.inf]])
    masses = np.diff(np.clip(cuts, low[:, None], high[:, None]), axis=1)
    points = low == high
    masses /= np.where(points, 1, high - low)[:, None]
    masses[points, locate(low[points], edges)] = 1
    return masses


def _divided(block: pd.DataFrame) -> pd.DataFrame:
    totals = block.sum(axis=1)
    return block.div(totals.where(totals > 0), axis=0)


def _join(
    blocks: dict[str, pd.DataFrame], bins: Any, notes: list[str], *, divide: bool = True
) -> pd.DataFrame:
    if not blocks:
        raise ValueError("no variable was found to tabulate; name its columns")
    if isinstance(bins, dict) and (unknown := [n for n in bins if n not in (None, *blocks)]):
        raise ValueError(f"bins are given for {unknown[0]!r}, but the variables are {list(blocks)}")
    parts = [_divided(block) if divide else block.astype(int) for block in blocks.values()]
    table = pd.concat(parts, axis=1)
    table.attrs = {
        "blocks": {name: list(block.columns) for name, block in blocks.items()},
        "notes": notes + [note for b in blocks.values() for note in b.attrs.get("notes", [])],
    }
    return table
