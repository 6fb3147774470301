"""Stored draws of the posterior. None holds a row or a label."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..compilation import compiled
from .densities import Mixtures
from .kernels import invert_root, square_root_into
from .state import CLUSTERS, CONCENTRATION, DISCOUNT, REST, SMALLEST_WEIGHT, STRENGTH, Scales, State

_UNSEEN_ATOMS = 16


class Draw(NamedTuple):
    """The parts of a `State` that describe densities. The last group is a new one."""

    atoms: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    covariances: np.ndarray
    process: np.ndarray

    @classmethod
    def of(cls, state: State) -> "Draw":
        clusters = state.tallies[CLUSTERS]
        parts = state.atoms[:clusters], state.weights[:clusters], state.counts[:, :clusters]
        atoms, weights, counts = (part.copy() for part in parts)
        return cls(atoms, weights, counts, _covariances(state.roots), state.process.copy())

    def of_group(self, group: int) -> "Draw":
        return self._replace(counts=self.counts[[group]], covariances=self.covariances[[group]])

    def expected(self, scales: Scales) -> Mixtures:
        """The mean of each group's mixture, which is the law of its next row."""
        urns = self._urns(np.append(self.weights, self.process[REST]))
        return Mixtures(
            self.atoms, urns / urns.sum(axis=1, keepdims=True), self.covariances, scales
        )

    def realised(self, rng: np.random.Generator, scales: Scales) -> Mixtures:
        """A draw of each group's mixture, with the first few of the atoms that hold no row."""
        discount, ranks = self.process[DISCOUNT], len(self.atoms) + 1 + np.arange(_UNSEEN_ATOMS)
        breaks = rng.beta(1 - discount, self.process[STRENGTH] + ranks * discount)
        unseen = self.process[REST] * np.append(breaks, 1) * np.cumprod(np.append(1, 1 - breaks))
        urns = self._urns(np.append(self.weights, unseen)) + SMALLEST_WEIGHT
        logs = np.log(rng.gamma(urns + 1)) - rng.standard_exponential(urns.shape) / urns
        weights = np.exp(logs - logs.max(axis=1, keepdims=True)) + SMALLEST_WEIGHT
        atoms = np.vstack([self.atoms, rng.normal(size=(_UNSEEN_ATOMS, self.atoms.shape[1]))])
        return Mixtures(
            atoms, weights / weights.sum(axis=1, keepdims=True), self.covariances, scales
        )

    def _urns(self, parent: np.ndarray) -> np.ndarray:
        urns = np.zeros((len(self.counts), len(parent))) + self.process[CONCENTRATION] * parent
        urns[:, : len(self.atoms)] += self.counts
        return urns


def evenly(items: Sequence[Any], most: int) -> list[Any]:
    """At most that many of the items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def pack_draws(draws: Sequence[Draw]) -> dict[str, np.ndarray]:
    """A few flat arrays for any number of draws."""
    flat = {
        name: np.concatenate([np.zeros(0, int), *(getattr(draw, name).ravel() for draw in draws)])
        for name in Draw._fields
    }
    return {"clusters": np.array([len(draw.atoms) for draw in draws], dtype=int), **flat}


def unpack_draws(packed: Mapping[str, Any], groups: int, size: int) -> list[Draw]:
    """Undo `pack_draws`, and check what compiled code relies on. `groups` counts the new one."""
    clusters = np.array(packed["clusters"], dtype=int)
    shapes = [[(k, size), (k,), (groups, k), (groups, size, size), (4,)] for k in clusters]
    fields = []
    for position, name in enumerate(Draw._fields):
        flat = np.array(packed[name], dtype=np.int64 if name == "counts" else float)
        ends = np.cumsum([0, *(math.prod(shape[position]) for shape in shapes)])
        signed = name in ("atoms", "covariances", "process")
        if flat.shape != (ends[-1],) or not np.all(np.isfinite(flat) & (signed | (flat >= 0))):
            raise ValueError(f"the {name} of the draws do not fit their clusters and groups")
        parts = zip(ends[:-1], ends[1:], shapes, strict=True)
        fields.append([flat[low:high].reshape(shape[position]) for low, high, shape in parts])
    draws = [Draw(*parts) for parts in zip(*fields, strict=True)]
    for draw in draws:
        np.linalg.cholesky(draw.covariances)
        if (
            abs(draw.weights.sum() + draw.process[REST] - 1) > 1e-6
            or draw.process[CONCENTRATION] <= 0
        ):
            raise ValueError("a draw's weights must add up to 1, under a positive concentration")
    return draws


@compiled
def _covariances(roots: np.ndarray) -> np.ndarray:
    covariances, root = np.zeros(roots.shape), np.zeros(roots.shape[1:])
    for group in range(len(roots)):
        square_root_into(roots[group], 1.0, covariances[group])
        invert_root(covariances[group], root)
        square_root_into(root, 1.0, covariances[group])
    return covariances
