"""What the rows of a block add up to, and the rows that do not."""

import numpy as np

from .cells import Cells, are_whole

SHARE_TOTALS = (1.0, 100.0)
TOLERANCE = 0.05
_MAD_TO_SD = 1.4826


def row_totals(values: np.ndarray) -> np.ndarray:
    """Row sums, with 0 for a missing row."""
    return np.nan_to_num(values @ np.ones(values.shape[1]), copy=False, posinf=np.inf)


def common_total(values: np.ndarray) -> float | None:
    """The total that most rows share (1, 100, 24 hours...), or `None` for counts and amounts."""
    totals = row_totals(values)
    totals = totals[totals > 0]
    if not totals.size:
        return None
    whole = are_whole(values)
    for target in SHARE_TOTALS:
        if whole and target == 1 and totals.max() > 1:
            continue  # Many rows of a table of counts may hold a single observation.
        errors = np.abs(totals / target - 1)
        slack = max(0.02, min(_rounding_slack(values) / target / 3, 0.15))
        exact = np.sum(errors < 1e-3) >= max(3, totals.size / 4)
        if exact or np.mean(errors <= slack + 1e-9) >= 0.5:
            return target
    centre = float(np.median(totals))
    if np.mean(np.abs(totals / centre - 1) <= 0.01) >= 0.75 and not whole:
        return centre if totals.size > 3 else None
    return None


def check_totals(block: Cells, name: str, expected: float) -> None:
    """Refuse a row whose total is further from `expected` than rounding and noise explain."""
    totals = row_totals(block.values)
    errors = np.where(totals > 0, np.abs(totals / expected - 1), 0)
    if errors.max() <= TOLERANCE:
        return
    noise = min(5 * _MAD_TO_SD * float(np.median(errors[totals > 0])), 2 * TOLERANCE)
    allowed = max(TOLERANCE, noise, min(_rounding_slack(block.values) / expected, 0.3))
    faulty = np.flatnonzero(errors > allowed + 1e-9)
    if faulty.size:
        others = f" ({faulty.size} rows are off)" if faulty.size > 1 else ""
        raise ValueError(
            f"{block.row(faulty[0])}: block {name!r} totals {totals[faulty[0]]:.6g} where "
            f"{expected:.6g} is expected{others}; correct it, or pass --renormalise "
            "(renormalise=True) to divide every row by its own total"
        )


def _rounding_slack(values: np.ndarray) -> float:
    """How far rounding each value can move a total: the worst case, or five deviations."""
    bins = values.shape[1]
    unit = next((unit for unit in (1.0, 0.1, 0.01, 0.001) if are_whole(values[:1000] / unit)), 0)
    return unit * min(bins / 2, 1.5 * bins**0.5)
