"""A fitted boosted HDP mixture's densities, in the data's units."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..sampling.streams import Seed, check_count
from .mixture import GaussianMixtureDensity

if TYPE_CHECKING:
    from ..grouped.densities import Mixtures
    from ..grouped.schema import Schema


def posterior_mean(model: Any, group: Any) -> GaussianMixtureDensity:
    """The posterior mean of a group's density: the average over every stored draw."""
    schema = model.schema_
    means = [draw.expected(schema.scales) for draw in model.posterior_.draws]
    return _average(means, schema, _place(schema, group))


def posterior_densities(
    model: Any, group: Any = None, *, size: int = 100, rng: Seed = None
) -> list[GaussianMixtureDensity]:
    """Draws of a group's density from the posterior of a fitted `BoostedHDPMixture`.

    They come from evenly spaced draws of the chains, the same ones for every group. Of the atoms
    that hold no row, 16 are drawn, and one wide component stands for the rest.

    >>> from stickbreak.numerics import BoostedHDPMixture
    >>> model = BoostedHDPMixture(random_state=0).fit(np.random.default_rng(0).normal(size=50))
    >>> len(posterior_densities(model, size=20, rng=0))
    20
    """
    if not hasattr(model, "groups_"):
        raise ValueError(f"expected a fitted BoostedHDPMixture, got {type(model).__name__}")
    schema, draws, rng = model.schema_, model.posterior_.draws, np.random.default_rng(rng)
    place = _place(schema, group)
    return [
        _average([draws[pick].of_group(place).realised(rng, schema.scales)], schema, 0)
        for pick in np.linspace(0, len(draws) - 1, check_count("size", size)).astype(int)
    ]


def _average(draws: Sequence["Mixtures"], schema: "Schema", place: int) -> GaussianMixtureDensity:
    """A draw's last weight is on new atoms, whose law in scaled units is N(0, I)."""
    size, means, covariances = len(schema.columns), [], []
    for draw in draws:
        means += [draw.atoms, np.zeros(size)]
        covariances += [draw.covariances[place]] * len(draw.atoms)
        covariances.append(draw.covariances[place] + np.eye(size))
    return GaussianMixtureDensity(
        weights=np.concatenate([draw.weights[place] for draw in draws]) / len(draws),
        means=schema.centre + schema.spread * np.vstack(means),
        covariances=np.multiply(covariances, np.outer(schema.spread, schema.spread)),
    )


def _place(schema: "Schema", group: Any) -> int:
    labels = schema.groups
    if group is None and len(labels) == 1:
        return 0
    if group is None or (place := int(schema.numbers([group])[0])) == len(labels):
        known = ", ".join(labels[:10]) + ", ..." * (len(labels) > 10)
        problem = "several groups" if group is None else f"no group {group!r}"
        raise ValueError(f"the model has {problem}; pass group= one of {known}")
    return place
