"""EM and its variants, which differ only in how responsibilities become weights."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..compositions.cells import are_whole
from .family import Family, Mixture, Optimiser, Step, UpdatingFamily

# Takes a chunk's log joint densities, which it may overwrite, and its row weights. Returns the
# weight of each row in each class, and each row's term of the objective.
Allocation = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_SEM_STAGES = (20, 200)
_LOG_NEGLIGIBLE = -300.0  # Keeps exp and the products after it clear of slow subnormal numbers.


def share_out(joint: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """EM: each row is shared in proportion to its responsibilities."""
    top = joint.max(axis=0)
    joint -= top
    if joint.min() < _LOG_NEGLIGIBLE:
        np.maximum(joint, _LOG_NEGLIGIBLE, out=joint)
    np.exp(joint, out=joint)
    mass = joint.sum(axis=0)
    joint *= weights / mass
    return joint, top + np.log(mass)


def indicators(labels: np.ndarray, classes: int) -> np.ndarray:
    """Classes by rows: 1 where the row has that label."""
    return (labels == np.arange(classes)[:, None]).astype(float)


def _classify(joint: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CEM: each row goes to its most probable class."""
    return indicators(joint.argmax(axis=0), len(joint)) * weights, joint.max(axis=0)


def _draw(
    rng: np.random.Generator, joint: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """SEM: each copy of a row goes to a class drawn from its responsibilities."""
    chances, terms = share_out(joint, np.ones(len(weights)))
    if weights.max() > 1 and are_whole(weights):
        return rng.multinomial(np.rint(weights).astype(np.int64), chances.T).T.astype(float), terms
    classes = (chances[:-1].cumsum(axis=0) < rng.random(len(weights))).sum(axis=0)
    return indicators(classes, len(joint)) * weights, terms


def log_joints(family: Family, mixture: Mixture) -> Iterator[tuple[slice, np.ndarray]]:
    """Each chunk of rows, with the log of proportion times density for each class."""
    log_proportions = np.log(mixture.proportions)[:, None]
    densities = family.log_densities(mixture.parameters)
    for chunk, joint in zip(family.rows.chunks, densities, strict=True):
        joint += log_proportions
        yield chunk, joint


def posterior(family: Family, mixture: Mixture) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Each chunk of rows, with its responsibilities and its log-densities under the mixture."""
    for chunk, joint in log_joints(family, mixture):
        yield chunk, *share_out(joint, np.ones(joint.shape[1]))


def allocated(
    family: Family, mixture: Mixture, allocate: Allocation = share_out
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """The E step: each chunk, its weights in each class, and its rows' terms of the objective."""
    for chunk, joint in log_joints(family, mixture):
        row_weights = family.rows.weights[chunk]
        if family.anchor:
            prior = family.anchor * joint.sum(axis=0)
            weights, terms = allocate(joint, row_weights)
            yield chunk, weights + family.anchor * row_weights, terms + prior
        else:
            yield chunk, *allocate(joint, row_weights)


def responsibilities(family: Family, mixture: Mixture) -> np.ndarray:
    """Classes by rows."""
    result = np.empty((len(mixture.proportions), len(family.rows)))
    for chunk, chances, _ in posterior(family, mixture):
        result[:, chunk] = chances
    return result


def likelihood_and_entropy(family: Family, mixture: Mixture) -> tuple[float, float]:
    """The weighted log-likelihood, and the entropy of the responsibilities."""
    log_likelihood = entropy = 0.0
    for chunk, chances, densities in posterior(family, mixture):
        weights = family.rows.weights[chunk]
        log_likelihood += float(densities @ weights)
        entropy -= float(np.sum((chances * np.log(chances)) @ weights))
    return log_likelihood, entropy


def estimate(family: Family, memberships: np.ndarray) -> Mixture:
    """A first mixture, from the degree to which each row belongs to each class."""
    weights = (memberships + family.anchor) * family.rows.weights
    sizes = weights.sum(axis=1) + family.rows.unit
    return Mixture(sizes / sizes.sum(), family.first_estimate(weights))


def sweep(family: UpdatingFamily, mixture: Mixture, allocate: Allocation) -> tuple[float, Mixture]:
    """The objective of `mixture`, and the mixture after one E step and one M step."""
    objective = 0.0
    sizes, statistics = np.full(len(mixture.proportions), 1e-200), np.zeros(())
    for position, (chunk, weights, terms) in enumerate(allocated(family, mixture, allocate)):
        objective += float(terms @ family.rows.weights[chunk])
        sizes += weights.sum(axis=1)
        statistics = statistics + family.summarise(weights, position)
    return objective, Mixture(sizes / sizes.sum(), family.update(mixture.parameters, statistics))


def accelerated_em(
    family: UpdatingFamily, start: Mixture, rng: np.random.Generator
) -> Iterator[Step]:
    """EM with squared extrapolation (SQUAREM, Varadhan and Roland 2008), kept monotone."""
    current, reach = start, 4.0
    objective, once = sweep(family, current, share_out)
    yield Step(current, objective, 1)
    while True:
        objective, twice = sweep(family, once, share_out)
        origin, middle, end = (to_coordinates(mixture) for mixture in (current, once, twice))
        change, bend = middle - origin, end - 2 * middle + origin
        # A parameter on its way to a boundary moves steadily, and says nothing about the rate.
        scale = np.sqrt(once.proportions)[:, None] * (np.abs(change) < 0.5)
        ratio = np.linalg.norm(scale * change) / max(np.linalg.norm(scale * bend), 1e-300)
        length, sweeps = min(float(ratio), reach), 1
        if length > 1:
            leap = np.clip(2 * length * change + length**2 * bend - (end - origin), -2, 2)
            _, landed = sweep(family, _from_coordinates(end + leap), share_out)
            reached, following = sweep(family, landed, share_out)
            sweeps += 2
            if reached >= objective:
                current, once = landed, following
                reach *= 4 if length == reach else 1
                yield Step(current, reached, sweeps)
                continue
            reach = max(2.0, length / 4)
        current = twice
        objective, once = sweep(family, current, share_out)
        yield Step(current, objective, sweeps + 1)


def classification_em(
    family: UpdatingFamily,
    start: Mixture,
    rng: np.random.Generator,
    *,
    equal_proportions: bool = False,
) -> Iterator[Step]:
    """CEM. With equal proportions it is dynamic clustering: rows go to the densest class."""
    current = start
    while True:
        if equal_proportions:
            classes = len(current.proportions)
            current = Mixture(np.full(classes, 1 / classes), current.parameters)
        objective, following = sweep(family, current, _classify)
        yield Step(current, objective, 1)
        current = following


def stochastic_em(
    family: UpdatingFamily, start: Mixture, rng: np.random.Generator
) -> Iterator[Step]:
    """SEM: the likeliest state of a chain of fixed length. Draws that empty a class are void."""
    smallest = family.fewest_rows / family.rows.weights.sum()
    current, best, record = start, start, -np.inf
    for sweeps in _SEM_STAGES:
        for _ in range(sweeps):
            objective, following = sweep(family, current, partial(_draw, rng))
            if objective > record:
                best, record = current, objective
            if following.proportions.min() >= smallest:
                current = Mixture(following.proportions, family.off_plateau(following.parameters))
        yield Step(best, record, sweeps)


def to_coordinates(mixture: Mixture) -> np.ndarray:
    return np.column_stack([np.log(mixture.proportions), mixture.parameters])


def _from_coordinates(coordinates: np.ndarray) -> Mixture:
    sizes = np.exp(coordinates[:, 0])
    return Mixture(sizes / sizes.sum(), coordinates[:, 1:])


EM_VARIANTS: dict[str, Optimiser] = {
    "em": accelerated_em,
    "sem": stochastic_em,
    "cem": classification_em,
    "dc": partial(classification_em, equal_proportions=True),
}
