"""The default prior of the covariances, which is set from the data before the chains start.

No fixed share of the data's variance will do: clusters may be a thousandth as wide as the gaps
between them, and a scale that is too large then outweighs the rows. So a short pilot run estimates
the scale and the degrees of freedom by stochastic EM, and they are then held fixed.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import multigammaln  # pyright: ignore[reportAttributeAccessIssue]

from .draws import Draw
from .state import CLUSTERS, Prior, Rows, State, state_from
from .sweep import advance, start
from .ties.heaps import narrow_heaps

_PILOT_ROWS, _PILOT_GROUPS, _FEWEST_ROWS = 4000, 1000, 10
_STEPS, _DRAWS_IN_STEP, _SWEEPS_IN_DRAW = 25, 4, 3
# The guess is for where the rows cannot tell: it counts as half a group, and fades with more rows.
_GUESS_WEIGHT, _GUESS_ROWS = 0.5, 30
_SMALLEST_VARIANCE = 1e-26
_MOST_CLUSTERS = 300


class Pilot(NamedTuple):
    """The rows with their heaps as wide as a cluster, the prior, and a rough count of clusters."""

    rows: Rows
    prior: Prior
    clusters: int


def run_pilot(rows: Rows, *, full: bool, fixed: np.ndarray) -> Pilot:
    """What the chains need to start. It does not depend on a seed."""
    rng = np.random.default_rng(0)
    pilot, sampled = _subsample(rng, rows)
    floor = rows.scales().steps ** 2 / 12
    guess = np.maximum([*map(_guessed_variance, rows.recorded.T)], floor)
    degrees = len(guess) + 1.0
    prior = Prior(degrees * np.diag(guess), degrees, full, fixed)
    # Small groups only echo the prior, so that EM crawls. It starts from a fit that pools them.
    count = len(pilot.groups)
    pooled = pilot._replace(groups=np.zeros_like(pilot.groups), starts=np.array([0, count, count]))
    coarse = start(rng, pooled, prior, min(1 + count // 3, 30))
    fits = [_estimate(rng, pooled, prior, coarse, guess, floor, _STEPS)]
    if count >= 300:
        # From a coarse start, a few wide atoms would smooth over many narrow clusters for ever.
        fine = start(rng, pooled, prior, min(count // 8, _MOST_CLUSTERS))
        residuals = np.mean((fine.values - fine.atoms[fine.labels]) ** 2, axis=0)
        narrow = np.maximum(residuals, floor) + _SMALLEST_VARIANCE
        fine.roots[:] = np.diag(narrow**-0.5)
        prior = prior._replace(scale=degrees * np.diag(narrow))
        fits.append(_estimate(rng, pooled, prior, fine, guess, floor, _STEPS // 3))
    prior, state = max(fits, key=lambda fit: _penalised_likelihood(pooled, fit[1]))
    if pilot.groups.any():
        parts = {name: getattr(state, name) for name in ("values", "labels", "atoms")}
        state = state_from(pilot, **parts, root=state.roots[0], process=state.process[:3])
        prior, state = _estimate(rng, pilot, prior, state, guess, floor, _STEPS)
    if rows.heaped.any():
        variances = np.tile(np.diag(prior.scale) / prior.degrees, (len(rows.starts), 1))
        own = np.diagonal(Draw.of(state).covariances[:-1], axis1=1, axis2=2)
        known = np.add.reduceat(np.isfinite(pilot.highs - pilot.lows), pilot.starts[:-2], dtype=int)
        variances[sampled] = np.where(known >= _FEWEST_ROWS, own, variances[sampled])
        rows = narrow_heaps(rows, np.sqrt(variances))
    return Pilot(rows, prior, int(state.tallies[CLUSTERS]))


def _estimate(
    rng: np.random.Generator,
    rows: Rows,
    prior: Prior,
    state: State,
    guess: np.ndarray,
    floor: np.ndarray,
    steps: int,
) -> tuple[Prior, State]:
    members, size = np.diff(rows.starts), len(guess)
    informative = members >= min(2, members.max())
    block, groups = size if prior.full else 1, int(informative.sum())
    choices = block + np.arange(1.0, min(3 * groups, 20))
    # Few rows cannot tell correlations, and collinear columns must not make the scale singular.
    shrinkage = size / (size + len(rows.groups)) if prior.full else 1.0
    weight = _GUESS_WEIGHT * _GUESS_ROWS / (_GUESS_ROWS + len(rows.groups))
    for _ in range(steps):
        state.tune()
        roots = []
        for _ in range(_DRAWS_IN_STEP):
            state = advance(rng, rows, prior, state, _SWEEPS_IN_DRAW)
            roots.append(state.roots[informative])
        mean, degrees = _fit_wishart(np.concatenate(roots), choices, block)
        precision = (groups * mean + np.diag(weight / guess)) / (groups + weight)
        typical = np.linalg.inv(precision)
        variances = np.maximum(np.diag(typical), floor)
        if variances.min() < _SMALLEST_VARIANCE:
            raise ValueError(
                f"the clusters in column {variances.argmin() + 1} are too narrow for its range to "
                "be computed with; look for ties, or a huge code that stands for a missing value"
            )
        typical = (1 - shrinkage) * (typical + typical.T) / 2
        np.fill_diagonal(typical, variances)
        prior = prior._replace(scale=degrees * typical, degrees=degrees)
    return prior, state


def _penalised_likelihood(rows: Rows, state: State) -> float:
    """Schwarz's criterion, at one draw."""
    mixtures = Draw.of(state).expected(rows.scales())
    likelihood = mixtures.log_density(
        np.where(rows.heaped, np.nan, rows.recorded), rows.groups
    ).sum()
    return likelihood - (mixtures.atoms.size + len(mixtures.atoms)) * np.log(len(rows.groups)) / 2


def _guessed_variance(column: np.ndarray) -> float:
    """Within clusters, from quartiles that neither outliers nor ties can move."""
    low, high = np.quantile(np.unique(column[~np.isnan(column)]), [0.25, 0.75])
    return ((high - low) / 3) ** 2


def _subsample(rng: np.random.Generator, rows: Rows) -> tuple[Rows, np.ndarray]:
    """Equally many rows of each of the largest groups, with some value in every column; and which
    groups those are. Rows that lie wholly in a heap of unknown width tell nothing."""
    telling = (np.isfinite(rows.lows) | np.isfinite(rows.highs)).any(axis=1)
    members = np.split(np.flatnonzero(telling), np.cumsum(np.bincount(rows.groups[telling]))[:-1])
    largest = sorted(members, key=len, reverse=True)[:_PILOT_GROUPS]
    most = max(_PILOT_ROWS // len(largest), _FEWEST_ROWS)
    parts = [rng.permutation(part)[:most] for part in largest]
    chosen = np.unique(np.concatenate([*parts, np.isfinite(rows.highs - rows.lows).argmax(axis=0)]))
    sampled, groups = np.unique(rows.groups[chosen], return_inverse=True)
    recorded, lows, highs = (part[chosen] for part in rows[:3])
    return Rows.of(recorded, lows, highs, groups, rows.heaped[chosen]), sampled


def _fit_wishart(roots: np.ndarray, choices: np.ndarray, block: int) -> tuple[np.ndarray, float]:
    """The mean precision and the likeliest degrees of freedom, for Wishart blocks of that size."""
    mean = (roots.swapaxes(1, 2) @ roots).mean(axis=0)
    log_determinant = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1).mean()
    gap = (log_determinant - np.linalg.slogdet(mean)[1]) / len(mean)
    likelihood = block * choices / 2 * (gap + np.log(choices / 2) - 1)
    return mean, float(choices[np.argmax(likelihood - multigammaln(choices / 2, block))])
