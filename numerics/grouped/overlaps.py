"""Split an atom into two that overlap, or merge two such, with the rows' labels summed out.

Rows cannot tell overlapping atoms apart, so their labels say little and yet hold the atoms in
place. Here the atoms are proposed first, about the same mean, and the labels follow.
"""

import math

import numpy as np

from ..compilation import compiled
from .assignments import relabel
from .kernels import decay, draw_gamma, invert_root, square_root_into, vectorised
from .pairs import draw_partner, log_split_prior, members_of
from .state import CLUSTERS, CONCENTRATION, DISCOUNT, Prior, Rows, State

# The deviation of the log-odds of the parent's weight between the halves.
_ODDS_SPREAD = 2.5
# From this many rows, a group's share of the halves is drawn; below it, it is integrated out.
_MANY_ROWS = 80


@compiled
def split_or_merge_overlap(
    rng: np.random.Generator, rows: Rows, prior: Prior, state: State
) -> None:
    """One Metropolis-Hastings move, given the covariances. It may leave a slot for `close_gaps`."""
    clusters, size = state.tallies[CLUSTERS], state.values.shape[1]
    atoms, weights, counts = state.atoms, state.weights, state.counts
    first, splitting = int(rng.random() * clusters), rng.random() < 0.5
    if clusters == 1 and not splitting:
        return
    second = clusters if splitting else draw_partner(rng, prior, state, first)
    whole = weights[first] + weights[second]
    if splitting:
        odds = _ODDS_SPREAD * rng.standard_normal()
    else:
        odds = math.log(weights[second] / weights[first])
    left, right = whole / (1 + math.exp(odds)), whole / (1 + math.exp(-odds))
    urns, pooled = np.zeros((len(counts), 2)), np.zeros((size, size))
    count, share = _fill_urns(rng, state, first, second, splitting, left, right, urns, pooled)
    if count < 2:
        return

    # The gap between the halves adds about as much variance as the rows can overlook.
    reach = math.sqrt(1 / (0.5 + 0.5 * share * (1 - share) * math.sqrt(count * size)))
    root, gap, white = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    log_split = size * math.log(reach) - 0.5 * invert_root(pooled, root)
    places, length = np.zeros((3, size)), 0.0  # The halves, and their union.
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in range(i + 1, size):
            known += root[j, i] * white[j]
        if splitting:
            white[i] = reach * rng.standard_normal()
            gap[i] = known + root[i, i] * white[i]
        else:
            gap[i] = atoms[second, i] - atoms[first, i]
            white[i] = (gap[i] - known) / root[i, i]
        length += (white[i] / reach) ** 2
        places[2, i] = atoms[first, i] + (0.0 if splitting else share * gap[i])
        places[0, i] = places[2, i] - share * gap[i]
        places[1, i] = places[0, i] + gap[i]
        log_split += 0.5 * (places[2, i] ** 2 - places[0, i] ** 2 - places[1, i] ** 2)
    if not length < 16 + 2 * size:
        return
    log_split += 0.5 * length + 0.5 * (odds / _ODDS_SPREAD) ** 2
    log_split += math.log(_ODDS_SPREAD * math.sqrt(2 * math.pi))
    log_split -= state.process[DISCOUNT] * math.log(left * right / whole)
    log_split += log_split_prior(prior, state, first, second, places[0], places[1])

    members = members_of(state.labels, first, second)
    chances = np.empty(count)
    log_split += _compare(state, first, second, members, places[2], gap, share, chances)
    log_split += _sum_over_sides(state, first, second, urns, chances)
    if not rng.standard_exponential() > (-log_split if splitting else log_split):
        return
    sides = np.zeros(count, np.int32)
    if not splitting or 0 < _draw_sides(rng, state, first, urns, chances, sides) < count:
        weights[first], weights[second] = (left, right) if splitting else (whole, 0.0)
        for i in range(size):
            atoms[first, i], atoms[second, i] = places[0 if splitting else 2, i], places[1, i]
        slots = np.empty(2, np.int32)
        slots[0], slots[1] = first, second
        relabel(rows, state, members, slots, sides)
        state.tallies[CLUSTERS] += splitting


@compiled
def _fill_urns(
    rng: np.random.Generator,
    state: State,
    first: int,
    second: int,
    splitting: bool,
    left: float,
    right: float,
    urns: np.ndarray,
    pooled: np.ndarray,
) -> tuple[int, float]:
    """Set each group's masses on the halves, and the rows' mean precision.

    Returns the number of rows, and the share of them that the second half expects.
    """
    counts, size, precision = state.counts, len(pooled), np.zeros(pooled.shape)
    count, share = 0, 0.0
    for group in range(len(counts)):
        count += counts[group, first] + counts[group, second]
    for group in range(len(counts)):
        members = counts[group, first] + counts[group, second]
        if members == 0:
            continue
        near, far = state.process[CONCENTRATION] * left, state.process[CONCENTRATION] * right
        if members >= _MANY_ROWS:
            near = draw_gamma(rng, near + (0 if splitting else counts[group, first]))
            far = draw_gamma(rng, far + counts[group, second])
        urns[group, 0], urns[group, 1] = near, far
        share += members / count * far / (near + far)
        square_root_into(state.roots[group], members / count, precision)
        for i in range(size):
            for j in range(size):
                pooled[i, j] += precision[i, j]
    return count, share


@vectorised
def _compare(
    state: State,
    first: int,
    second: int,
    members: np.ndarray,
    centre: np.ndarray,
    gap: np.ndarray,
    share: float,
    chances: np.ndarray,
) -> float:
    """Set `chances` to each member's density under the second half over the sum under both.

    Returns the log of the product of those sums, relative to the densities under the union.
    """
    values, size, total, stop = state.values, len(gap), 0.0, 0
    precision, counts, roots = np.zeros((size, size)), state.counts, state.roots
    for group in range(len(counts)):
        start, stop = stop, stop + counts[group, first] + counts[group, second]
        if start == stop:
            continue
        square_root_into(roots[group], 1.0, precision)
        distance = 0.0
        for i in range(size):
            slope, middle = 0.0, centre[i]
            for j in range(size):
                slope += precision[i, j] * gap[j]
            distance += slope * gap[i]
            for place in range(start, stop):
                along = slope * (values[members[place], i] - middle)
                chances[place] = chances[place] + along if i else along
        for place in range(start, stop):
            total -= share * (chances[place] + 0.5 * share * distance)
            chances[place] -= (0.5 - share) * distance
    for start in range(0, len(chances), 512):  # A product of 512 factors up to 2 is finite.
        block, product = chances[start : start + 512], 1.0
        for place in range(len(block)):
            log_odds = block[place]
            lesser = decay(abs(log_odds))
            total, product = total + max(log_odds, 0.0), product * (1 + lesser)
            block[place] = (1.0 if log_odds > 0 else lesser) / (1 + lesser)
        total += math.log(product)
    return total


@compiled
def _sum_over_sides(
    state: State, first: int, second: int, urns: np.ndarray, chances: np.ndarray
) -> float:
    """The log of the prior mean of the product of each member's chance of its side."""
    table, counts = np.empty((_MANY_ROWS, _MANY_ROWS + 1)), state.counts
    total, product, stop = 0.0, 1.0, 0
    for group in range(len(urns)):
        start, stop = stop, stop + counts[group, first] + counts[group, second]
        near, far = urns[group, 0], urns[group, 1]
        if stop - start >= _MANY_ROWS:
            near, far = near / (near + far), far / (near + far)
            for place in range(start, stop):
                product *= near * (1 - chances[place]) + far * chances[place]
                if product < 1e-100:
                    total, product = total + math.log(product), 1.0
        elif stop > start:
            _fill_table(chances[start:stop], near, far, table)
            total += math.log(table[0, 0])
    return total + math.log(product)


@compiled
def _fill_table(chances: np.ndarray, near: float, far: float, table: np.ndarray) -> None:
    """Entry (i, k) sums over the sides of the rows from i on, if k earlier ones took the second."""
    for taken in range(len(chances) + 1):
        table[len(chances), taken] = 1.0
    for row in range(len(chances) - 1, -1, -1):
        move = chances[row] / (near + far + row)
        stay = (1 - chances[row]) / (near + far + row)
        for taken in range(row + 1):
            table[row, taken] = (
                stay * (near + (row - taken)) * table[row + 1, taken]
                + move * (far + taken) * table[row + 1, taken + 1]
            )


@compiled
def _draw_sides(
    rng: np.random.Generator,
    state: State,
    first: int,
    urns: np.ndarray,
    chances: np.ndarray,
    sides: np.ndarray,
) -> int:
    """Draw the members' `sides` in a split, and count those that take the second half."""
    table, moved, stop = np.empty((_MANY_ROWS, _MANY_ROWS + 1)), 0, 0
    for group in range(len(urns)):
        start, stop = stop, stop + state.counts[group, first]
        near, far, taken, few = urns[group, 0], urns[group, 1], 0, stop - start < _MANY_ROWS
        if few:
            _fill_table(chances[start:stop], near, far, table)
        for row in range(stop - start):
            stay, move = 1 - chances[start + row], chances[start + row]
            stay *= (near + (row - taken)) * table[row + 1, taken] if few else near
            move *= (far + taken) * table[row + 1, taken + 1] if few else far
            sides[start + row] = rng.random() * (stay + move) < move
            taken += sides[start + row]
        moved += taken
    return moved
