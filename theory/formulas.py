"""The quantities and bounds of the paper as SymPy expressions.

The bounds are read from the catalogue, so they are the very formulas that `check` decides.
Arguments may be numbers, fractions, SymPy objects, or text in the claim language.

>>> py_moment("1/2", 1, [2], ["1/10"])
13/400
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy

from .catalogue import catalogue_claim
from .language.to_sympy import QUANTITY_FUNCTIONS

py_moment = QUANTITY_FUNCTIONS["py_moment"]
dirichlet_moment = QUANTITY_FUNCTIONS["dirichlet_moment"]
small_ball = QUANTITY_FUNCTIONS["small_ball"]
dirichlet_ball = QUANTITY_FUNCTIONS["dirichlet_ball"]
dirichlet_box = QUANTITY_FUNCTIONS["dirichlet_box"]

_SIEVE = (
    "N_n",
    "eps_n",
    "a_n",
    "sigma_n",
    "M_n",
    "T1",
    "T2",
    "T3",
    "T4",
    "T5",
    "R1",
    "R2",
    "R3",
    "R4",
)


def lemma12_bound(
    discount: Any,
    strength: Any,
    exponents: Sequence[Any],
    masses: Sequence[Any],
    *,
    repaired: bool = False,
) -> sympy.Expr:
    """The lower bound of Lemma 12 on `py_moment`. As printed it is false.

    >>> [lemma12_bound("1/2", 1, [2], ["1/10"], repaired=r) for r in (False, True)]
    [1/20, 1/40]
    """
    name = "repaired_bound" if repaired else "printed_bound"
    claim = catalogue_claim("lemma12-moment-bound")
    bound = claim.definition(
        name, alpha=discount, theta=strength, n=list(exponents), F=list(masses)
    )
    return (
        sympy.cancel(sympy.expand_func(bound)).factor()
        if bound.is_number
        else sympy.expand_func(bound)
    )


def lemma11_bound(alphas: Sequence[Any], eps: Any, *, sharper: bool = False) -> sympy.Expr:
    """The lower bound of Lemma 11 on `small_ball`, for alphas <= 1 and eps <= 1/len(alphas).

    >>> lemma11_bound([1, 1, 1], "1/3"), lemma11_bound([1, 1, 1], "1/3", sharper=True)
    (2/81, 1/36)
    """
    name = "sharper_bound" if sharper else "printed_bound"
    return catalogue_claim("lemma11-small-ball").definition(name, a=list(alphas), eps=eps)


def sieve_terms(*, repaired: bool = False, **values: Any) -> dict[str, sympy.Expr]:
    """The sieve of Proposition 9: its definitions, entropy terms T1-T5 and remainders R1-R4.

    x stands for n epsbar^2. The repair takes M_n = n in place of n eps_n^2.

    >>> sieve_terms(repaired=True)["T5"]
    d*log(n)
    """
    claim = catalogue_claim("entropy-4")
    if repaired:
        claim = replace(claim, let={**claim.let, "M_n": "M_repaired"})
    return {name: claim.definition(name, **values) for name in _SIEVE}
