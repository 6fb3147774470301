"""Moves on everything but the partition: covariances, atoms, weights and their hyperparameters."""

import math

import numpy as np

from ..compilation import compiled
from .kernels import (
    draw_gamma,
    draw_key,
    invert_root,
    square_root_into,
    uniform,
    vectorised,
    visit_atom,
)
from .state import CLUSTERS, CONCENTRATION, DISCOUNT, REST, STRENGTH, Prior, Rows, State

# The hyperpriors: Lomax(shape, scale), Beta(a, b) and Gamma(shape, rate).
CONCENTRATION_PRIOR = (2.0, 10.0)
DISCOUNT_PRIOR = (1.0, 3.0)
STRENGTH_PRIOR = (2.0, 1.0)
_CONCENTRATION_STEPS, _PARENT_STEPS = 2, 4
# Overlapping atoms and their rows hold each other back; overshooting makes up for some of that.
_OVERRELAXATION = -0.85
_BLOCK = 256


@vectorised
def scatter_matrices(rows: Rows, prior: Prior, state: State) -> np.ndarray:
    """The lower triangle of each group's posterior scale: the prior's plus its residuals'."""
    values, atoms, labels, size = state.values, state.atoms, state.labels, state.values.shape[1]
    scatter, residuals = np.zeros(state.roots.shape), np.empty((size, _BLOCK))
    for group in range(len(scatter)):
        for i in range(size):
            for j in range(0 if prior.full else i, i + 1):
                scatter[group, i, j] = prior.scale[i, j]
        for block in range(rows.starts[group], rows.starts[group + 1], _BLOCK):
            count = min(_BLOCK, rows.starts[group + 1] - block)
            for i in range(size):
                for row in range(count):
                    residuals[i, row] = values[block + row, i] - atoms[labels[block + row], i]
                for j in range(0 if prior.full else i, i + 1):
                    total = 0.0
                    for row in range(count):
                        total += residuals[i, row] * residuals[j, row]
                    scatter[group, i, j] += total
    return scatter


@compiled
def draw_covariances(
    rng: np.random.Generator, rows: Rows, prior: Prior, state: State, scatter: np.ndarray
) -> None:
    """Draw each group's Wishart precision by Bartlett's decomposition."""
    size = scatter.shape[1]
    for group in range(len(scatter)):
        root = state.roots[group]
        if math.isnan(invert_root(scatter[group], root)):
            raise FloatingPointError
        degrees = prior.degrees + rows.starts[group + 1] - rows.starts[group]
        for i in range(size - 1, -1, -1):
            chi = math.sqrt(2 * draw_gamma(rng, (degrees - prior.full * (size - 1 - i)) / 2))
            for j in range(i + 1):
                root[i, j] *= chi
            for k in range(i * prior.full):
                noise = rng.standard_normal()
                for j in range(k + 1):
                    root[i, j] += noise * root[k, j]


@compiled
def draw_atoms(rng: np.random.Generator, rows: Rows, state: State) -> None:
    clusters, groups, size = state.tallies[CLUSTERS], len(state.roots), state.values.shape[1]
    values, atoms, labels = state.values, state.atoms, state.labels
    sums, precisions = np.zeros((clusters, groups, size)), np.zeros(state.roots.shape)
    for group in range(groups):
        for i in range(size):
            for row in range(rows.starts[group], rows.starts[group + 1]):
                sums[labels[row], group, i] += values[row, i] - atoms[labels[row], i]
        square_root_into(state.roots[group], 1.0, precisions[group])
    counts = np.zeros(groups)
    for k in range(clusters):
        for group in range(groups):
            counts[group] = state.counts[group, k]
        offset = np.zeros(size)
        visit_atom(rng, counts, sums[k], precisions, atoms[k], offset, _OVERRELAXATION)
        for i in range(size):
            atoms[k, i] += offset[i]


@compiled
def draw_weights(rng: np.random.Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw the concentration; seat the rows at tables; given those, draw the parent."""
    if math.isnan(prior.fixed[CONCENTRATION]):
        _draw_concentration(rng, rows, state)
    clusters, process = state.tallies[CLUSTERS], state.process
    tables, seated, key, passed = np.zeros(clusters), 0.0, draw_key(rng), 0
    for k in range(clusters):
        mass, opened = process[CONCENTRATION] * state.weights[k], 0
        for group in range(len(state.counts)):
            opened += state.counts[group, k] > 0
            for before in range(1, state.counts[group, k]):
                opened += uniform(key, passed + before) * (mass + before) < mass
            passed += state.counts[group, k]
        tables[k] = opened
        seated += opened

    _draw_parent(rng, prior, process, tables, seated)

    total = rest = draw_gamma(rng, process[STRENGTH] + clusters * process[DISCOUNT])
    for k in range(clusters):
        state.weights[k] = draw_gamma(rng, tables[k] - process[DISCOUNT])
        total += state.weights[k]
    for k in range(clusters):
        state.weights[k] /= total
    process[REST] = rest / total


@compiled
def _draw_concentration(rng: np.random.Generator, rows: Rows, state: State) -> None:
    """A random walk on its logarithm. Given the tables, it would move far less."""
    current, groups = math.nan, len(state.counts) - 1
    for step in range(_CONCENTRATION_STEPS + 1):
        value = state.process[CONCENTRATION]
        if step:
            value *= math.exp((3 / step) * rng.standard_normal() / math.sqrt(groups + 1))
        density = math.log(value) + groups * math.lgamma(value)
        density -= (CONCENTRATION_PRIOR[0] + 1) * math.log1p(value / CONCENTRATION_PRIOR[1])
        for group in range(groups):
            density -= math.lgamma(value + rows.starts[group + 1] - rows.starts[group])
        for k in range(state.tallies[CLUSTERS]):
            mass = value * state.weights[k]
            empty = math.lgamma(mass)
            for group in range(groups):
                if state.counts[group, k]:
                    density += math.lgamma(mass + state.counts[group, k]) - empty
        if step == 0 or rng.standard_exponential() > current - density:
            state.process[CONCENTRATION], current = value, density


@compiled
def _draw_parent(
    rng: np.random.Generator, prior: Prior, process: np.ndarray, tables: np.ndarray, seated: float
) -> None:
    """Random walks on the discount's logit and the strength's logarithm, weights integrated out."""
    current = math.nan
    for step in range(_PARENT_STEPS + 1):
        discount, strength = process[DISCOUNT], process[STRENGTH]
        if step:
            factor = math.exp(1.5 * rng.standard_normal())
            if step % 2 and math.isnan(prior.fixed[DISCOUNT]):
                discount = discount * factor / (1 - discount + discount * factor)
            elif math.isnan(prior.fixed[STRENGTH]):
                strength *= factor
        density = math.lgamma(strength + 1) - math.lgamma(strength + seated)
        density -= len(tables) * math.lgamma(1 - discount)
        for k in range(len(tables)):
            density += math.lgamma(tables[k] - discount)
            density += math.log(strength + k * discount) if k else 0.0
        if math.isnan(prior.fixed[DISCOUNT]):
            density += DISCOUNT_PRIOR[0] * math.log(discount)
            density += DISCOUNT_PRIOR[1] * math.log1p(-discount)
        if math.isnan(prior.fixed[STRENGTH]):
            density += STRENGTH_PRIOR[0] * math.log(strength) - STRENGTH_PRIOR[1] * strength
        if step == 0 or rng.standard_exponential() > current - density:
            process[DISCOUNT], process[STRENGTH], current = discount, strength, density
