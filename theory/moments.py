"""Mixed moments of Pitman-Yor and Dirichlet processes.

The formulas use only + - * /, so they serve exact rationals and symbolic expressions alike.
They are (11) and (13) of Catalano, De Blasi, Lijoi and Pruenster, JMLR 23 (2022).
"""

from collections.abc import Sequence
from math import prod
from typing import Any

from flint import fmpq, fmpq_poly

FORMULAS = ("py_moment", "py_coefficient", "stirling", "hdp_clusters")
MAX_TOTAL_EXPONENT = 3_000
MAX_SYMBOLIC_EXPONENT = 60


def rising(base: Any, count: int, step: Any = 1) -> Any:
    """base (base + step) ... with `count` factors.

    >>> rising(3, 2)
    12
    """
    return prod((base + j * step for j in range(count)), start=base * 0 + 1)


def stirling_row(discount: Any, n: int) -> list[Any]:
    """The generalised Stirling numbers S(n, 0), ..., S(n, n); S(n, 1) is (1 - discount)_(n-1).

    >>> stirling_row(0, 4)
    [0, 6, 11, 6, 1]
    """
    zero = discount * 0
    row = [zero + 1]
    for size in range(n):
        padded = [zero, *row, zero]
        row = [padded[j] + (size - j * discount) * padded[j + 1] for j in range(size + 2)]
    return row


def table_weights(discount: Any, exponents: Sequence[int], masses: Sequence[Any]) -> list[Any]:
    """Coefficient l of prod_i sum_j S(n_i, j) (F_i x)^j, for l = 0, ..., sum(exponents)."""
    rows = {n: stirling_row(discount, n) for n in set(exponents)}
    factors = [
        [number * mass**j for j, number in enumerate(rows[n])]
        for n, mass in zip(exponents, masses, strict=True)
    ]
    if all(isinstance(value, fmpq) for value in (discount, *masses)):
        product = prod(map(fmpq_poly, factors), start=fmpq_poly([1]))
        return [product[j] for j in range(sum(exponents) + 1)]
    weights = [discount * 0 + 1]
    for factor in factors:
        product = [discount * 0] * (len(weights) + len(factor) - 1)
        for i, weight in enumerate(weights):
            for j, coefficient in enumerate(factor):
                product[i + j] += weight * coefficient
        weights = product
    return weights


def pitman_yor_moment(
    discount: Any, strength: Any, exponents: Sequence[int], masses: Sequence[Any]
) -> Any:
    """E prod P(A_i)^n_i for disjoint sets of the given base masses.

    >>> pitman_yor_moment(fmpq(1, 2), fmpq(1), [2], [fmpq(1, 10)])
    13/400
    """
    weights = table_weights(discount, exponents, masses)
    total = weights[-1]
    # Horner's rule; the factor `strength` is cancelled so that strength = 0 is allowed.
    for tables in range(len(weights) - 2, 0, -1):
        total = weights[tables] + (strength + tables * discount) * total
    return total / rising(strength + 1, len(weights) - 2)


def apply_formula(name: str, args: Sequence[Any]) -> Any:
    """One of `FORMULAS`, given its integer arguments as `int`."""
    if name == "hdp_clusters":
        from .clusters import exact_mean_clusters

        return exact_mean_clusters(*args)
    if name == "py_moment":
        return pitman_yor_moment(*args)
    row = stirling_row(*args[:-1]) if name == "stirling" else table_weights(*args[:-1])
    return row[args[-1]] if args[-1] < len(row) else row[0] * 0
