"""One sweep of all the moves, and the state from which a chain starts."""

import numpy as np

from ..compilation import compiled
from .assignments import assign_rows, close_gaps
from .hamiltonian import follow_ridge
from .imputation import impute_values
from .overlaps import split_or_merge_overlap
from .parameters import draw_atoms, draw_covariances, draw_weights, scatter_matrices
from .split_merge import split_or_merge
from .state import MOVES, RIDGES, Prior, Rows, State, state_from

_RIDGE_CHANCE = 0.5


def advance(rng: np.random.Generator, rows: Rows, prior: Prior, state: State, sweeps: int) -> State:
    """The state after more sweeps. It reuses the arrays of `state`, unless it needed more room."""
    try:
        while sweeps := sweeps - _sweep(rng, rows, prior, state, sweeps):
            state = state.with_room()
    except FloatingPointError:
        raise ValueError(
            "a group's covariance is singular to machine precision; look for a column that is "
            "computed from the others, or for a huge code that stands for a missing value"
        ) from None
    return state


@compiled
def _sweep(rng: np.random.Generator, rows: Rows, prior: Prior, state: State, sweeps: int) -> int:
    for done in range(sweeps):
        if not assign_rows(rng, rows, state):
            return done
        close_gaps(state)
        impute_values(rng, rows, state)
        scatter = scatter_matrices(rows, prior, state)
        # With one column, the cheaper move below does most of this one's work.
        for _ in range(state.tallies[MOVES] - 2 * (len(prior.scale) == 1)):
            split_or_merge(rng, rows, prior, state, scatter)
            close_gaps(state)
        draw_covariances(rng, rows, prior, state, scatter)
        for _ in range(state.tallies[MOVES]):
            split_or_merge_overlap(rng, rows, prior, state)
            close_gaps(state)
        if state.tallies[RIDGES] and rng.random() < _RIDGE_CHANCE:
            follow_ridge(rng, rows, prior, state)
        draw_atoms(rng, rows, state)
        draw_weights(rng, rows, prior, state)
    return sweeps


def start(rng: np.random.Generator, rows: Rows, prior: Prior, clusters: int) -> State:
    """A state with up to `clusters` atoms, each at a row that is far from the atoms before it."""
    values = rows.filled()
    spread = np.sqrt(np.diag(prior.scale) / prior.degrees)
    scaled = (values - np.median(values, axis=0)) / spread
    nearest, labels, seeds = np.full(len(values), np.inf), np.zeros(len(values), np.int32), []
    while len(seeds) < clusters and nearest.any():
        seeds.append(rng.choice(len(values), p=nearest / nearest.sum() if seeds else None))
        distances = np.square(scaled - scaled[seeds[-1]]).sum(axis=1)
        labels[distances < nearest] = len(seeds) - 1
        np.minimum(nearest, distances, out=nearest)
    return state_from(
        rows,
        values=values,
        labels=labels,
        atoms=values[seeds],
        root=np.diag(1 / spread),
        process=np.where(np.isnan(prior.fixed), rng.uniform(0.1, [5, 0.5, 3]), prior.fixed),
    )
