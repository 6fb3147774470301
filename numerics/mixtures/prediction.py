"""Predicting some blocks of a row from its others, by simulation from a fitted mixture."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..compositions.blocks import find_block, fold
from ..compositions.cells import as_frame
from ..compositions.layout import Layout
from ..compositions.rows import Rows

_VALUES_AT_ONCE = 2_000_000
_MOST_DRAWS = 1_000_000


class Forecast(NamedTuple):
    """Rows by bins. The `bounds` of central intervals come by side (low, high) and by level."""

    means: np.ndarray
    medians: np.ndarray
    bounds: np.ndarray


def find_blocks(layout: Layout, blocks: Any) -> list[int]:
    """The positions of one block or several, each given by name or position."""
    known = {block.name: list(block.columns) for block in layout.blocks}
    found = {
        int(block)
        if isinstance(block, Integral) and int(block) in range(len(known))
        else list(known).index(find_block(str(block), known))
        for block in ([blocks] if isinstance(blocks, str | Integral) else blocks)
    }
    if not 0 < len(found) < len(known):
        raise ValueError(f"predict some of the blocks {', '.join(known)}, but not all of them")
    return sorted(found)


def without_blocks(X: Any, layout: Layout, targets: list[int]) -> Any:
    """`X` with the columns of the target blocks empty, whether or not it had them."""
    frame: Any = as_frame(X)
    hidden = [column for block in targets for column in layout.blocks[block].columns]
    if layout.matches_by_name(X):
        folded = set(map(fold, hidden))
        given = [name for name in frame if name in layout.columns or fold(str(name)) not in folded]
        return frame[given].assign(**dict.fromkeys(hidden, np.nan))
    given = [column for column in layout.columns if column not in hidden]
    if frame.shape[1] not in (len(given), len(layout.columns)):
        raise ValueError(
            f"expected all {len(layout.columns)} columns, or the {len(given)} of the given blocks; "
            f"got {frame.shape[1]}"
        )
    frame = frame.set_axis(given if frame.shape[1] == len(given) else layout.columns, axis=1)
    return frame[given].reindex(columns=layout.columns)


def check_draws(level: float, draws: int) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level is a probability between 0 and 1, such as 0.9, got {level!r}")
    least = round(10 / (1 - level))
    if not (isinstance(draws, Integral) and least <= draws <= _MOST_DRAWS):
        raise ValueError(
            f"draws must be a whole number from {least} at this level "
            f"to {_MOST_DRAWS}, got {draws!r}"
        )


def forecast(
    rows: Rows,
    chances: np.ndarray,
    draw_given: Callable[[int, Rows, int, np.random.Generator], np.ndarray],
    bins: np.ndarray,
    levels: Sequence[float],
    draws: int,
    rng: np.random.Generator,
) -> Forecast:
    """Of some bins that the rows lack; `chances` is classes by rows."""
    probabilities = 0.5 + np.concatenate([[0], np.negative(levels), levels]) / 2
    means = np.empty((len(rows), len(bins)))
    quantiles = np.empty((len(probabilities), *means.shape))
    # Each class gets a run of the draws, in proportion to its probability.
    ends = np.rint(np.vstack([np.zeros(len(rows)), chances.cumsum(axis=0)]) * draws).astype(int)
    step = max(1, _VALUES_AT_ONCE // (draws * len(rows.layout.columns)))
    for start in range(0, len(rows), step):
        batch = np.arange(start, min(start + step, len(rows)))
        shares = np.empty((len(batch), len(bins), draws))
        for member, (firsts, lasts) in enumerate(
            zip(ends[:-1, batch], ends[1:, batch], strict=True)
        ):
            if len(wanted := np.flatnonzero(lasts > firsts)):
                drawn = draw_given(member, rows.take(batch[wanted]), max(lasts - firsts), rng)
                for row, own in zip(wanted, drawn[..., bins], strict=True):
                    shares[row, :, firsts[row] : lasts[row]] = own[: lasts[row] - firsts[row]].T
        means[batch] = shares.mean(axis=2)
        quantiles[:, batch] = np.quantile(shares, probabilities, axis=2)
    return Forecast(means, quantiles[0], quantiles[1:].reshape(2, len(levels), *means.shape))
