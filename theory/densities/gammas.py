"""The Dirichlet density, from independent gammas divided by their sum (slides II.1 and III.6)."""

from collections.abc import Sequence
from typing import Any

import sympy


def gamma_density(x: Any, shape: Any) -> Any:
    return x ** (shape - 1) * sympy.exp(-x) / sympy.gamma(shape)


def all_shares(free: Sequence[Any]) -> list[Any]:
    """The first m − 1 shares, and the last."""
    return [*free, sympy.Integer(1) - sum(free)]


def block_jacobian(size: int, total: Any) -> Any:
    """The Jacobian of the map from a block's first `size` − 1 shares and its total to its gammas.

    >>> block_jacobian(4, sympy.Symbol("z"))
    z**3
    """
    free, scale = sympy.symbols(f"y:{size - 1}", cls=sympy.Dummy), sympy.Dummy()
    gammas = sympy.Matrix([share * scale for share in all_shares(free)])
    return sympy.expand(gammas.jacobian([*free, scale]).det()).subs(scale, total)


def integrate_scale(density: Any, scale: Any) -> Any:
    """The integral over `scale` > 0 of a function C scale^(p−1) exp(−c scale), with p, c > 0."""
    factors = sympy.Mul.make_args(density)
    elasticity = sum(sympy.cancel(sympy.powsimp(scale * f.diff(scale) / f)) for f in factors)
    rate = -sympy.cancel(sympy.diff(elasticity, scale))
    if rate.has(scale) or rate == 0:
        raise ValueError(f"{density} is no gamma kernel in {scale}")
    power = sympy.cancel(elasticity + rate * scale) + 1
    constant = sympy.powsimp(density.subs(scale, 1) * sympy.exp(rate), combine="exp")
    constant = constant.replace(sympy.exp, lambda exponent: sympy.exp(sympy.cancel(exponent)))
    return constant * sympy.gamma(power) / sympy.factor(rate) ** power


def dirichlet_density(alpha: Sequence[Any], free: Sequence[Any]) -> Any:
    """The density of the first m − 1 shares `free`, with the total integrated out.

    >>> a, b, y = sympy.symbols("a b y", positive=True)
    >>> dirichlet_density([a, b], [y])
    y**(a - 1)*(1 - y)**(b - 1)*gamma(a + b)/(gamma(a)*gamma(b))
    """
    total = sympy.Dummy(positive=True)
    pairs = zip(all_shares(free), alpha, strict=True)
    joint = sympy.prod(gamma_density(share * total, shape) for share, shape in pairs)
    return integrate_scale(joint * block_jacobian(len(alpha), total), total)
