"""The equations of the M step: expected complete-data scores, each to be set to zero."""

from collections.abc import Sequence
from typing import Any

import sympy

from .gammas import dirichlet_density, gamma_density


def dirichlet_m_step(alpha: Sequence[Any], mean_logs: Sequence[Any]) -> list[Any]:
    """The derivative in each symbol of `alpha`, given the weighted means of the log-shares.

    This serves model 1 for each block, and model 2 for each tree (slide II.4).

    >>> a, b, s, t = sympy.symbols("a b s t", positive=True)
    >>> dirichlet_m_step([a, b], [s, t])[0]
    s - polygamma(0, a) + polygamma(0, a + b)
    """
    shares = [sympy.Dummy(positive=True) for _ in alpha]
    density = dirichlet_density(alpha, shares[:-1]).subs(1 - sum(shares[:-1]), shares[-1])
    expectations = dict(zip(map(sympy.log, shares), mean_logs, strict=True))
    log_density: Any = sympy.expand_log(sympy.log(density), force=True)
    return [log_density.diff(shape).xreplace(expectations) for shape in alpha]


def copula_m_step(alpha: Sequence[Any], correlation: Any, gammas: Sequence[Any]) -> dict[Any, Any]:
    """The derivative of one row's log-density in each symbol of `alpha` and `correlation`.

    The M step sets its mean to zero, over the rows and over the `gammas` given each row. The
    normal score of x stays as the function V(x, alpha), since ∂V/∂alpha has no closed form.

    >>> a, b, c, x, w = sympy.symbols("a b c x w")
    >>> copula_m_step([a, b], [[1, c], [c, 1]], [x, w])[c].subs(c, 0)
    V(w, b)*V(x, a)
    """
    sigma, score = sympy.Matrix(correlation), sympy.Function("V")
    v = sympy.Matrix([score(x, shape) for x, shape in zip(gammas, alpha, strict=True)])  # pyright: ignore[reportCallIssue]
    exponent: Any = (v.T * (sigma.adjugate() / sigma.det() - sympy.eye(len(v))) * v)[0]
    margins = sympy.log(sympy.prod(map(gamma_density, gammas, alpha)))
    log_density = sympy.expand_log(margins, force=True) - (sympy.log(sigma.det()) + exponent) / 2
    unknowns = [*alpha, *sorted(sigma.free_symbols, key=str)]
    return {unknown: log_density.diff(unknown) for unknown in unknowns}
