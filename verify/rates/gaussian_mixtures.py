"""The terms of the boosted HDP mixture of Gaussians (Catalano et al. 2022, Sections 7.4, 7.5)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...theory.claim import Claim
from ...theory.errors import ClaimError
from ..budget import DEFAULT_BUDGET
from ..checking import check
from .rate import Rate
from .solver import uniform_rate
from .terms import RESERVED, RateTerms, names_in, term_text

# The sieve keeps N atoms within `radius`, and precisions up to `precision`. Its largest variance is
# the repaired M_n = n, which costs the last two terms of the entropy and needs no balance.
# As in the paper, log(nmax) bounds the log(1/eps) of the first remainder.
_ENTROPY = "N*log(1/eps) + N*log(radius*precision/eps^2) + n*eps^2 + log(n)"
_REMAINDER = {
    "N": "N*log(N/log(nmax))",
    "radius": "radius^a1 - log(N)",
    "precision": "precision^(2*a2)",
}
_NO_TAIL = ("inf", "oo", "infinity", "∞")


def mixture_rate(
    *,
    smoothness: Any = "beta",
    dimension: Any = "d",
    tails: Any = None,
    kappa: Any = 2,
    largest_group: Any = "n",
    where: Sequence[Any] = (),
    budget: float = DEFAULT_BUDGET,
) -> Rate:
    """The contraction rate of the boosted HDP mixture, solved from its prior mass and sieve.

    Each argument is a number, text or SymPy. `smoothness` is beta, or "supersmooth". `tails` is the
    exponent of the tails, r0 for a supersmooth truth and tau otherwise, and may be "inf". `kappa`
    is that of the prior conditions (5): 2 for an inverse Wishart.

    >>> rate = mixture_rate(smoothness=2, dimension=2, tails=2)
    >>> rate.power, rate.log_power, rate.imbalance.bound
    (-1/3, 5/3, 2)
    """
    is_supersmooth = str(smoothness).strip().lower() == "supersmooth"
    tails = ("r0" if is_supersmooth else "tau") if tails is None else tails
    conditions = [term_text(item) for item in ([where] if isinstance(where, str) else where)]
    d = _argument("dimension", dimension, ">= 1", conditions)
    over_tails = "*0"
    if str(tails).strip().lower() not in _NO_TAIL:
        over_tails = "/" + _argument(
            "tails", tails, ">= 2" if is_supersmooth else "> 0", conditions
        )
    if is_supersmooth:
        prior_mass = finer = f"log(1/eps)^({d} + {d}{over_tails} + 1)"
        approximation = {}
    else:
        beta = _argument("smoothness", smoothness, "> 0", conditions)
        kappa = _argument("kappa", kappa, "> 0", conditions)
        cells = "log(1/sigma)^({0}{1} + {0} + 1)*sigma^(-{0})"
        # The paper bounds the two terms of (17) by one, with max(d, kappa) for d.
        prior_mass = cells.format(f"max({kappa}, {d})", over_tails)
        finer = cells.format(d, over_tails) + f" + sigma^(-{kappa})"
        approximation = {"sigma": f"sigma^{beta}*log(1/sigma)"}
    growth = term_text(largest_group)
    terms = RateTerms(prior_mass, _ENTROPY, _REMAINDER, approximation, growth, conditions)
    return uniform_rate(terms, replace(terms, prior_mass=finer), budget)


def _argument(name: str, value: Any, bound: str, conditions: list[str]) -> str:
    """The value as a factor. A number must meet the bound; for a symbol it becomes a condition."""
    text = term_text(value)
    names = names_in(text, name)
    for taken in sorted(names & {*RESERVED, *_REMAINDER, "sigma", "a1", "a2"}):
        raise ClaimError(f"{name} cannot use the symbol {taken}, which the terms already use")
    if names:
        conditions.append(f"{text} {bound}")
    elif check(Claim(f"{text} {bound}")).verdict != "proved":
        raise ClaimError(f"{name} must be {bound}, not {text}")
    return text if text.isalnum() else f"({text})"
