"""A Hamiltonian move on the heaviest atoms of one column, with their rows' labels summed out.

Where thousands of rows lie on overlapping atoms, the atoms, their weights in each group and the
groups' variances trade off along a ridge, on which Gibbs steps diffuse by 1 / sqrt(rows). A
trajectory follows the ridge. Its force comes from rows gathered into bins, so a step costs the
number of bins. Any force keeps leapfrog reversible, and the rows themselves decide acceptance.

A position has a column for each chosen atom. Its rows are the logarithms of each group's weights,
then those of the parent's, then the atoms; weights are relative to the chosen atoms' total. A last
column has the logarithms of the groups' roots. One random row of each atom keeps its label, so that
no atom is emptied.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compilation import compiled
from ..sampling.dirichlet import draw_log_gamma
from .assignments import relabel
from .kernels import decay, draw_key, uniform, vectorised
from .state import CLUSTERS, CONCENTRATION, DISCOUNT, Prior, Rows, State

_MOST_ATOMS, _MOST_BINS, _MOST_STEPS = 8, 2000, 150
_STEP = 0.6
_BLOCK = 64
_PARENT, _ATOMS, _ROOT = -2, -1, -1


class Points(NamedTuple):
    """Rows, or bins with their `sizes`. Group j has those from `starts[j]` on."""

    values: np.ndarray
    sizes: np.ndarray
    starts: np.ndarray


class Fixed(NamedTuple):
    """What the move holds: the chosen atoms' Dirichlet mass; the value and group of the row that
    each keeps; by group, the degrees of freedom, and the scatter of the prior and of other rows.
    """

    mass: float
    discount: float
    kept_values: np.ndarray
    kept_groups: np.ndarray
    degrees: np.ndarray
    scatter: np.ndarray


@compiled
def follow_ridge(rng: np.random.Generator, rows: Rows, prior: Prior, state: State) -> bool:
    """One trajectory, and whether it was accepted."""
    chosen, threshold = _choose_atoms(rng, state)
    size, groups, concentration = len(chosen), len(state.counts) - 1, state.process[CONCENTRATION]
    members, points, fixed, totals = _gather(rng, rows, prior, state, chosen)
    if size < 2 or not len(members):
        return False
    bins = _binned(points, state.guides)
    position, inertia = _start(rng, state, chosen, points, fixed)
    momentum, force = np.zeros(position.shape), np.zeros(position.shape)
    work, labels = np.zeros((size + 2, _BLOCK)), np.zeros(len(members), np.int32)
    log_ratio = -_log_density(rng, position, points, fixed, True, labels[:0], work, force)
    for j in range(groups + 2):
        for k in range(size + 1):
            noise = rng.standard_normal()
            momentum[j, k] = noise * math.sqrt(inertia[j, k])
            log_ratio += 0.5 * noise**2

    # A ridge is about sqrt(rows) steps long. Bins that save little allow fewer.
    steps = min(math.sqrt(len(members)), 8 * len(members) / len(bins.values), _MOST_STEPS)
    steps, step = 1 + int(steps * (0.5 + 0.5 * rng.random())), _STEP * (0.4 + 0.6 * rng.random())
    for done in range(steps + 1):
        _log_density(rng, position, bins, fixed, False, labels[:0], work, force)
        kick, drift = step if 0 < done < steps else step / 2, step if done < steps else 0.0
        for j in range(groups + 2):
            for k in range(size + 1):
                momentum[j, k] += kick * force[j, k]
                position[j, k] += drift * momentum[j, k] / inertia[j, k]
    for j in range(groups + 2):
        for k in range(size + 1):
            log_ratio -= 0.5 * momentum[j, k] ** 2 / inertia[j, k]
    if not log_ratio > -1e100:  # The trajectory diverged.
        return False

    log_ratio += _log_density(rng, position, points, fixed, True, labels, work, force)
    after, weights = np.ones(size), np.zeros(size)
    for label in labels:
        after[label] += 1
    _normalise(position, _PARENT, weights)
    for k in range(size):
        # The chances of keeping the same row, and of choosing the atom again.
        weights[k] *= fixed.mass / concentration
        again = max(1 - threshold / weights[k], 0.0) / (1 - threshold / state.weights[chosen[k]])
        log_ratio += math.log(totals[k] / after[k] * again)
    if not rng.standard_exponential() > -log_ratio:
        return False
    for k in range(size):
        state.atoms[chosen[k], 0], state.weights[chosen[k]] = position[_ATOMS, k], weights[k]
    for group in range(groups):
        state.roots[group, 0, 0] = math.exp(position[group, _ROOT])
    relabel(rows, state, members, chosen, labels)
    return True


@compiled
def _choose_atoms(rng: np.random.Generator, state: State) -> tuple[np.ndarray, float]:
    """The heaviest under the parent, after a uniform factor; and the heaviest of the rest."""
    keys = np.zeros(state.tallies[CLUSTERS])
    for k in range(len(keys)):
        keys[k] = state.weights[k] * rng.random()
    chosen, threshold = np.zeros(min(len(keys), _MOST_ATOMS), np.int32), 0.0
    for place in range(len(chosen)):
        for k in range(len(keys)):
            if keys[k] > keys[chosen[place]]:
                chosen[place] = k
        keys[chosen[place]] = -1.0
    for key in keys:
        threshold = max(threshold, key)
    return chosen, threshold


@compiled
def _gather(
    rng: np.random.Generator, rows: Rows, prior: Prior, state: State, chosen: np.ndarray
) -> tuple[np.ndarray, Points, Fixed, np.ndarray]:
    """The rows whose labels are free, their values, all else, and each chosen atom's size."""
    size, groups, labels, atoms = len(chosen), len(state.counts) - 1, state.labels, state.atoms
    places, totals, mass = np.zeros(len(state.weights), np.int32), np.zeros(size), 0.0
    waits = np.zeros(size, np.int32)
    for k in range(size):
        places[chosen[k]] = k + 1
        mass += state.process[CONCENTRATION] * state.weights[chosen[k]]
        for group in range(groups):
            totals[k] += state.counts[group, chosen[k]]
        waits[k] = int(rng.random() * totals[k]) + 1
    kept_values, kept_groups = np.zeros(size), np.zeros(size, np.int32)
    degrees, scatter, column = np.zeros(groups), np.zeros(groups), state.values
    members, values = np.empty(len(labels), np.int32), np.empty(len(labels))
    starts, count = np.zeros(groups + 1, np.int32), 0
    for group in range(groups):
        degrees[group] = prior.degrees + rows.starts[group + 1] - rows.starts[group]
        scatter[group] = prior.scale[0, 0]
        for row in range(rows.starts[group], rows.starts[group + 1]):
            k, value = places[labels[row]] - 1, column[row, 0]
            if k < 0:
                scatter[group] += (value - atoms[labels[row], 0]) ** 2
                continue
            waits[k] -= 1
            if waits[k] == 0:
                kept_values[k], kept_groups[k] = value, group
            else:
                members[count], values[count] = row, value
                count += 1
        starts[group + 1] = count
    fixed = Fixed(mass, state.process[DISCOUNT], kept_values, kept_groups, degrees, scatter)
    return members[:count], Points(values, values[:0], starts), fixed, totals


@compiled
def _binned(points: Points, guides: np.ndarray) -> Points:
    """The means of bins so narrow that the variance which they hide is lost in a group's noise."""
    values, starts = points.values, points.starts
    bins = Points(np.empty(starts[-1]), np.empty(starts[-1]), np.zeros(len(starts), np.int32))
    sums, sizes, count = np.zeros(_MOST_BINS + 1), np.zeros(_MOST_BINS + 1), 0
    for group in range(len(starts) - 1):
        low, high = math.inf, -math.inf
        for place in range(starts[group], starts[group + 1]):
            low, high = min(low, values[place]), max(high, values[place])
        if low <= high:
            fineness = guides[group, 0, 0] * (starts[group + 1] - starts[group]) ** 0.25 / 1.5
            fineness = min(fineness, _MOST_BINS / (high - low)) if high > low else 0.0
            for place in range(starts[group], starts[group + 1]):
                slot = int((values[place] - low) * fineness)
                sums[slot] += values[place]
                sizes[slot] += 1
            for slot in range(int((high - low) * fineness) + 1):
                if sizes[slot]:
                    bins.values[count], bins.sizes[count] = sums[slot] / sizes[slot], sizes[slot]
                    sums[slot] = sizes[slot] = 0.0
                    count += 1
        bins.starts[group + 1] = count
    return Points(bins.values[:count], bins.sizes[:count], bins.starts)


@compiled
def _start(
    rng: np.random.Generator, state: State, chosen: np.ndarray, points: Points, fixed: Fixed
) -> tuple[np.ndarray, np.ndarray]:
    """The position, with fresh weights; and bounds on its curvatures that do not depend on it."""
    size, groups = len(chosen), len(fixed.degrees)
    position, inertia = np.zeros((groups + 2, size + 1)), np.zeros((groups + 2, size + 1))
    precision = 1.0
    for group in range(groups):
        count = 1 + points.starts[group + 1] - points.starts[group]
        precision += count * state.guides[group, 0, 0] ** 2
        for k in range(size):
            mass = state.process[CONCENTRATION] * state.weights[chosen[k]]
            position[group, k] = draw_log_gamma(rng, mass + state.counts[group, chosen[k]])
            inertia[group, k] = 1 + (count + fixed.mass) / 3
        position[group, _ROOT] = math.log(state.roots[group, 0, 0])
        inertia[group, _ROOT] = 2 * fixed.degrees[group]
    for k in range(size):
        position[_PARENT, k] = math.log(state.weights[chosen[k]])
        position[_ATOMS, k] = state.atoms[chosen[k], 0]
        inertia[_PARENT, k], inertia[_ATOMS, k] = groups * (3 + fixed.mass / 2), precision / 2
    inertia[_PARENT, _ROOT] = inertia[_ATOMS, _ROOT] = 1.0  # These two stand for nothing.
    return position, inertia


@compiled
def _normalise(position: np.ndarray, row: int, weights: np.ndarray) -> float:
    """Set `weights` to those of a row of the position, and return the log of their divisor."""
    peak, whole = -math.inf, 0.0
    for k in range(len(weights)):
        peak = max(peak, position[row, k])
    for k in range(len(weights)):
        weights[k] = math.exp(position[row, k] - peak)
        whole += weights[k]
    for k in range(len(weights)):
        weights[k] /= whole
    return peak + math.log(whole)


@vectorised
def _log_density(
    rng: np.random.Generator,
    position: np.ndarray,
    points: Points,
    fixed: Fixed,
    exact: bool,
    labels: np.ndarray,
    work: np.ndarray,
    force: np.ndarray,
) -> float:
    """If `exact`, the log posterior, with a draw of any `labels`. Else set `force` to its slope."""
    size, groups, total = len(fixed.kept_values), len(fixed.degrees), 0.0
    parent, weights, atoms = np.empty(size), np.empty(size), position[_ATOMS]
    _normalise(position, _PARENT, parent)
    for k in range(size):
        mass = fixed.mass * parent[k]
        if exact:
            total -= 0.5 * atoms[k] ** 2 + fixed.discount * math.log(parent[k])
            total -= groups * math.lgamma(mass)
        # The digamma function is near log(x + 0.55) - 1 / x.
        force[_PARENT, k] = groups * (1 - mass * math.log(mass + 0.55)) - fixed.discount
        force[_ATOMS, k] = -atoms[k]
    for group in range(groups):
        divisor = _normalise(position, group, weights)
        root, scatter = math.exp(position[group, _ROOT]), fixed.scatter[group]
        for k in range(size):
            force[group, k] = fixed.mass * parent[k]
            force[_PARENT, k] += force[group, k] * (position[group, k] - divisor)
            if fixed.kept_groups[k] == group:
                residual = fixed.kept_values[k] - atoms[k]
                force[group, k] += 1
                force[_ATOMS, k] += root**2 * residual
                scatter += residual**2
            total += force[group, k] * (position[group, k] - divisor)
        total += fixed.degrees[group] * position[group, _ROOT] - 0.5 * root**2 * scatter

        for block in range(points.starts[group], points.starts[group + 1], _BLOCK):
            count = min(_BLOCK, points.starts[group + 1] - block)
            values = points.values[block : block + count]
            total -= _fill_chances(values, atoms, weights, root, work)
            if exact:
                total += _draw_labels(rng, work, count, labels[block : block + count])
                continue
            sizes = points.sizes[block : block + count]
            for i in range(count):
                work[size, i] = sizes[i] / work[size, i]
            for k in range(size):
                atom, held, pull, spread = atoms[k], 0.0, 0.0, 0.0
                for i in range(count):
                    share, residual = work[k, i] * work[size, i], values[i] - atom
                    held, pull = held + share, pull + share * residual
                    spread += share * residual**2
                force[group, k] += held
                force[_ATOMS, k] += root**2 * pull
                scatter += spread
        force[group, _ROOT] = fixed.degrees[group] - root**2 * scatter
        _keep_total(force, group, weights)
    _keep_total(force, _PARENT, parent)
    return total


@compiled
def _keep_total(force: np.ndarray, row: int, weights: np.ndarray) -> None:
    """Turn slopes in the logarithms of free weights into those of weights that add up to 1."""
    total = 0.0
    for k in range(len(weights)):
        total += force[row, k]
    for k in range(len(weights)):
        force[row, k] -= total * weights[k]


@vectorised
def _fill_chances(
    values: np.ndarray, atoms: np.ndarray, weights: np.ndarray, root: float, work: np.ndarray
) -> float:
    """Set `work` to each value's weighted density under each atom, and then to their total.

    The nearest atom's exponent is left out of each, and the sum of those is returned.
    """
    size, scale, omitted = len(weights), 0.5 * root**2, 0.0
    for i in range(len(values)):
        work[size, i], work[size + 1, i] = 1e-200, 1e300
    for k in range(size):
        atom = atoms[k]
        for i in range(len(values)):
            work[k, i] = scale * (values[i] - atom) ** 2
            work[size + 1, i] = min(work[size + 1, i], work[k, i])
    for k in range(size):
        weight = weights[k]
        for i in range(len(values)):
            work[k, i] = weight * decay(work[k, i] - work[size + 1, i])
            work[size, i] += work[k, i]
    for i in range(len(values)):
        omitted += work[size + 1, i]
    return omitted


@compiled
def _draw_labels(
    rng: np.random.Generator, work: np.ndarray, count: int, labels: np.ndarray
) -> float:
    """Add a draw from `work` to any `labels`, and return the log of the totals' product."""
    size, logarithm, product = len(work) - 2, 0.0, 1.0
    for i in range(count):
        product *= work[size, i]
        if product < 1e-100:
            logarithm, product = logarithm + math.log(product), 1.0
    if len(labels):
        key = draw_key(rng)
        for i in range(count):
            work[size, i] *= uniform(key, i)
        for k in range(size - 1):
            for i in range(count):
                work[size, i] -= work[k, i]
                labels[i] += work[size, i] >= 0
    return logarithm + math.log(product)
