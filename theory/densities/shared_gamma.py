"""The density of blocks that share gammas (slide III.2, model 2)."""

from collections.abc import Sequence
from typing import Any

import sympy

from .gammas import all_shares, gamma_density, integrate_scale


def shared_gamma_density(
    alpha: Sequence[Any], pattern: Sequence[Sequence[int]], free: Sequence[Sequence[Any]]
) -> Any:
    """The joint density of the symbols `free`, the first m − 1 shares of each block.

    `pattern[j][l]` is the gamma of bin l in block j. The shares fix the gammas up to one scale
    for each tree, and those scales are integrated out. This is the slide's example:

    >>> y1, y3 = sympy.symbols("y1 y3", positive=True)
    >>> density = shared_gamma_density([1, 1, 1], [[0, 1], [1, 2]], [[y1], [y3]])
    >>> sympy.cancel(density - 2 * y3 * (1 - y1) / (1 - y1 + y1 * y3) ** 3)
    0
    """
    unknowns = sympy.symbols(f"x:{len(alpha)}", cls=sympy.Dummy, positive=True)
    equations = [
        unknowns[gamma] - share * sum(unknowns[own] for own in block)
        for block, shares in zip(pattern, free, strict=True)
        for gamma, share in zip(block, all_shares(shares), strict=True)
    ]
    directions = sympy.linear_eq_to_matrix(equations, unknowns)[0].nullspace(simplify=True)
    coordinates = [share for shares in free for share in shares]
    # Around a cycle, free shares can be met only by gammas that are all zero.
    determined = all(any(own[gamma] != 0 for own in directions) for gamma in range(len(alpha)))
    if len(coordinates) + len(directions) != len(alpha) or not determined:
        raise ValueError("the pattern has a cycle, which ties the shares, so there is no density")
    scales = [sympy.Dummy(positive=True) for _ in directions]
    gammas = (sympy.Matrix.hstack(*directions) * sympy.Matrix(scales)).applyfunc(sympy.factor)
    jacobian = sympy.factor(gammas.jacobian([*coordinates, *scales]).det(method="berkowitz"))
    centre = {share: sympy.Rational(1, len(shares) + 1) for shares in free for share in shares}
    density = sympy.sign(jacobian.subs(centre)) * jacobian
    density *= sympy.prod(map(gamma_density, gammas, alpha))
    for scale in scales:
        density = integrate_scale(density, scale)
    return density
