"""The density of blocks joined by a Gaussian copula on their gammas (slides III.3 to III.8)."""

from collections.abc import Sequence
from typing import Any

import sympy

from .gammas import all_shares, block_jacobian


def normal_score(x: Any, shape: Any) -> Any:
    """Φ⁻¹(F(x)), for the distribution function F of Gamma(`shape`)."""
    return sympy.sqrt(2) * sympy.erfinv(2 * sympy.lowergamma(shape, x) / sympy.gamma(shape) - 1)


def copula_joint_density(
    alphas: Sequence[Sequence[Any]],
    correlation: Any,
    free: Sequence[Sequence[Any]],
    totals: Sequence[Any],
) -> Any:
    """The density of each block's first m − 1 shares `free` and its total (slide III.7).

    Its integral over the totals is the density of model 3, which has no closed form. Under
    independence the normal scores cancel:

    >>> y, u, z, w = sympy.symbols("y u z w", positive=True)
    >>> a = sympy.Symbol("a", positive=True)
    >>> joint = copula_joint_density([[a, a], [a, a]], sympy.eye(4), [[y], [u]], [z, w])
    >>> joint.has(sympy.erfinv)
    False
    """
    x, shape = sympy.Dummy(positive=True), sympy.Dummy(positive=True)
    score = normal_score(x, shape)
    # dΦ(v)/dx: the derivative of the score, times the normal density that it is weighed by.
    margin = sympy.powsimp(score.diff(x) * sympy.exp(-(score**2) / 2) / sympy.sqrt(2 * sympy.pi))
    points = [
        {x: share * total, shape: own}
        for alpha, shares, total in zip(alphas, free, totals, strict=True)
        for own, share in zip(alpha, all_shares(shares), strict=True)
    ]
    v, sigma = sympy.Matrix([score.xreplace(point) for point in points]), sympy.Matrix(correlation)
    exponent: Any = (v.T * (sigma.inv() - sympy.eye(len(points))) * v)[0]
    jacobian = sympy.prod(map(block_jacobian, map(len, alphas), totals))
    margins = sympy.prod(margin.xreplace(point) for point in points)
    return sympy.exp(-exponent / 2) / sympy.sqrt(sigma.det()) * margins * jacobian
