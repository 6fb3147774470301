"""Rules for the integral of a function that is close to a standard normal density."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri, roots_hermitenorm

_ORDERS = (3, 4, 6, 9, 14, 21, 32, 48, 72, 108, 162)
_MOST_NODES = 2**17
_MOST_TENSOR_AXES = 5
_MOST_FITTING_AXES = 3


@dataclass(frozen=True)
class Rule:
    """`nodes` has one matrix for all rows, or one for each. Weights include the 1/φ(node)."""

    nodes: np.ndarray
    log_weights: np.ndarray

    @classmethod
    def of(cls, nodes: np.ndarray, weights: np.ndarray | float) -> "Rule":
        """The rule with these weights for an expectation under the standard normal law."""
        return cls(nodes, np.log(weights) + np.einsum("iqd,iqd->iq", nodes, nodes) / 2)

    def take(self, rows: np.ndarray) -> "Rule":
        return self if len(self.nodes) == 1 else Rule(self.nodes[rows], self.log_weights[rows])

    def combine(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the log-integrand, rows by nodes: the log-integral, and each node's share of it."""
        terms = np.ascontiguousarray((heights + self.log_weights).T)
        top = terms.max(axis=0)
        terms = np.exp(np.maximum(terms - top, -300))
        mass = terms.sum(axis=0)
        return top + np.log(mass), (terms / mass).T


class AxisRule(Rule):
    """The product of three-node Gauss–Hermite integrals along each axis, from 2d + 1 nodes."""

    def combine(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = heights[:, :1]
        ratios = np.exp(np.clip(heights[:, 1:] - centre + 1.5, -300, 300)) / 6
        ratios = ratios.reshape(len(heights), 2, -1)
        axes = 2 / 3 + ratios.sum(axis=1, keepdims=True)
        shares = (ratios / axes).reshape(len(heights), -1)
        log_integrals = centre[:, 0] + np.log(axes).sum(axis=(1, 2))
        return log_integrals, np.column_stack([1 - shares.sum(axis=1), shares])


@cache
def fitting_rule(axes: int) -> Rule:
    """The cheapest rule that carries the posterior variance, which the gradient needs."""
    if axes <= _MOST_FITTING_AXES:
        return _gauss_hermite(axes, 3)
    nodes = np.sqrt(3) * np.vstack([np.zeros(axes), np.eye(axes), -np.eye(axes)])
    return AxisRule(nodes[None], np.zeros(0))


def finer_rules(axes: int) -> Iterator[Rule]:
    """Ever finer rules: Gauss–Hermite grids or, in many dimensions, Sobol points."""
    if axes <= _MOST_TENSOR_AXES:
        return (_gauss_hermite(axes, order) for order in _ORDERS if order**axes <= _MOST_NODES)
    return (_sobol(axes, power) for power in range(6, 15, 2))


def random_rule(axes: int, rows: int, draws: int, rng: np.random.Generator) -> Rule:
    """Each row's own normal draws, in antithetic pairs."""
    half = rng.standard_normal((rows, draws // 2, axes))
    return Rule.of(np.concatenate([half, -half], axis=1), 1 / draws)


@cache
def _gauss_hermite(axes: int, order: int) -> Rule:
    nodes, weights = roots_hermitenorm(order)
    grid = np.indices((order,) * axes).reshape(axes, -1).T
    products = np.prod(weights[grid] / weights.sum(), axis=1)
    return Rule.of(np.ascontiguousarray(nodes[grid])[None], products)


@cache
def _sobol(axes: int, power: int) -> Rule:
    """Antithetic, and whitened so that the rule is exact up to the third degree."""
    from scipy.stats import qmc

    power = max(power, power + axes.bit_length() - 4)
    half = ndtri(qmc.Sobol(axes, seed=power).random_base2(power) + 2.0**-31)  # pyright: ignore[reportCallIssue]
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return Rule.of(np.vstack([half, -half])[None], 0.5 / len(half))
