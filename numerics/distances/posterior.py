"""A fitted boosted HDP mixture's densities, from the state that a saved model holds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..processes.pitman_yor import PitmanYor
from ..sampling.dirichlet import Floats, sample_log_dirichlet
from ..sampling.streams import Seed, check_count
from .mixture import GaussianMixtureDensity

_UNSEEN_ATOMS = 32


class _Urn(NamedTuple):
    """One draw for one group, in the data's units. Its law is a Dirichlet process on these atoms.

    `masses` ends with that of the atoms that hold no row, whose shares follow `unseen`.
    """

    atoms: Floats
    masses: Floats
    covariance: Floats
    unseen: PitmanYor


def posterior_mean(model: Any, group: Any) -> GaussianMixtureDensity:
    """The posterior mean of a group's density: the average over every stored draw."""
    state = model.to_state()
    weights, means, covariances = [], [], []
    for urn in _urns(state, group):
        weights.append(urn.masses / urn.masses.sum())
        means += [urn.atoms, state["centre"]]
        covariances += [urn.covariance] * len(urn.atoms)
        covariances.append(urn.covariance + np.diag(state["spread"] ** 2))
    return GaussianMixtureDensity(
        weights=np.concatenate(weights) / len(weights),
        means=np.vstack(means),
        covariances=covariances,
    )


def posterior_densities(
    model: Any, group: Any = None, *, size: int = 100, rng: Seed = None
) -> list[GaussianMixtureDensity]:
    """Draws of a group's density from the posterior of a fitted `BoostedHDPMixture`.

    They come from evenly spaced draws of the chains, the same ones for every group. The atoms
    that hold no row are broken off the base measure, and the last of 32 takes what is left.

    >>> from stickbreak.numerics import BoostedHDPMixture
    >>> model = BoostedHDPMixture(random_state=0).fit(np.random.default_rng(0).normal(size=50))
    >>> len(posterior_densities(model, size=20, rng=0))
    20
    """
    if not hasattr(model, "groups_"):
        raise ValueError(f"expected a fitted BoostedHDPMixture, got {type(model).__name__}")
    state, rng, densities = model.to_state(), np.random.default_rng(rng), []
    urns = list(_urns(state, group))
    for place in np.linspace(0, len(urns) - 1, check_count("size", size)).astype(int):
        atoms, masses, covariance, unseen = urns[place]
        sticks = unseen.sample_sticks(_UNSEEN_ATOMS - 1, rng=rng)
        alpha = np.append(masses[:-1], masses[-1] * np.append(sticks.weights, sticks.leftover))
        weights = np.exp(sample_log_dirichlet(np.maximum(alpha, 1e-300), 1, rng)[0])
        fresh = rng.normal(state["centre"], state["spread"], (_UNSEEN_ATOMS, atoms.shape[1]))
        means = np.vstack([atoms, fresh])
        densities.append(
            GaussianMixtureDensity(weights=weights, means=means, covariances=covariance)
        )
    return densities


def _urns(state: dict[str, Any], group: Any) -> Iterator[_Urn]:
    labels, draws, spread = state["groups"], state["draws"], state["spread"]
    place, groups, size = _place(labels, group), len(labels) + 1, len(spread)
    ends = np.cumsum(draws["clusters"])[:-1]
    for atoms, parent, counts, covariances, (concentration, discount, strength, rest) in zip(
        np.split(state["centre"] + spread * draws["atoms"].reshape(-1, size), ends),
        np.split(draws["weights"], ends),
        np.split(draws["counts"], ends * groups),
        draws["covariances"].reshape(-1, groups, size, size),
        draws["process"].reshape(-1, 4),
        strict=True,
    ):
        masses = concentration * np.append(parent, rest)
        masses[:-1] += counts.reshape(groups, -1)[place]
        unseen = PitmanYor(discount=discount, strength=strength + len(atoms) * discount)
        yield _Urn(atoms, masses, covariances[place] * np.outer(spread, spread), unseen)


def _place(labels: list[str], group: Any) -> int:
    if group is None and len(labels) == 1:
        return 0
    label = str(int(group) if isinstance(group, float) and group.is_integer() else group)
    if group is None or label not in labels:
        known = ", ".join(labels[:10]) + ", ..." * (len(labels) > 10)
        problem = "several groups" if group is None else f"no group {group!r}"
        raise ValueError(f"the model has {problem}; pass group= one of {known}")
    return labels.index(label)
