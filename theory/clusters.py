"""The mean number of clusters under a boosted HDP prior whose base measure has no atoms.

The groups seat their draws at T tables, and the parent serves those tables g(T) dishes on average.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from math import ceil, log, prod, sqrt
from typing import Any

from flint import arb, arb_series, ctx

from .errors import ClaimError
from .moments import rising, table_weights

_MOST_TABLES = 20_000


def _parent_means(discount: Any, strength: Any) -> Iterator[Any]:
    """g(0), g(1), ...: each term adds the chance that one more table brings a new dish."""
    mean = discount * 0
    yield mean
    mean = mean + 1
    for tables in count(1):
        yield mean
        mean = mean + (strength + discount * mean) / (strength + tables)


def exact_mean_clusters(
    concentration: Any, discount: Any, strength: Any, sizes: Sequence[int]
) -> Any:
    """By + - * / alone, for rationals and symbols alike.

    >>> from flint import fmpq
    >>> exact_mean_clusters(fmpq(1), fmpq(0), fmpq(1), [5, 5])
    26228731/12096000
    """
    weights = table_weights(concentration * 0, sizes, [concentration] * len(sizes))
    total = sum(w * g for w, g in zip(weights, _parent_means(discount, strength), strict=False))
    return total / prod(rising(concentration, size) for size in sizes)


def mean_clusters(
    *, concentration: float, discount: float, strength: float, sizes: Sequence[int]
) -> float:
    """The same mean for groups of any size, to the accuracy of a float.

    >>> round(mean_clusters(concentration=1, discount=0.5, strength=1, sizes=[10**100]), 6)
    32.324845
    """
    if not (concentration > 0 and 0 <= discount < 1 and strength > -discount):
        raise ClaimError("this needs concentration > 0, 0 <= discount < 1 and strength > -discount")
    if not sizes or any(size < 1 or size % 1 for size in sizes):
        raise ClaimError(f"sizes must be positive integers, not {sizes}")
    # T sums independent Bernoullis, so by Bernstein's inequality it is below this but for e^-60.
    mean = sum(1 + concentration * log(1 + size / concentration) for size in sizes)
    length = min(sum(map(int, sizes)), ceil(mean + 11 * sqrt(mean) + 40)) + 1
    if length > _MOST_TABLES:
        raise ClaimError(f"these groups have more than {_MOST_TABLES:,} tables")
    bits = 128 + 2 * int(max(sizes)).bit_length()
    while (
        not (
            value := _by_series(concentration, discount, strength, sizes, length, bits)
        ).rel_accuracy_bits()
        > 53
    ):
        bits *= 2
    return float(value)


def _by_series(
    concentration: float,
    discount: float,
    strength: float,
    sizes: Sequence[int],
    length: int,
    bits: int,
) -> arb:
    """The law of T is read off its generating function, prod (theta s)_n/(theta)_n."""
    with ctx.workprec(bits):
        before, ctx.cap = ctx.cap, length
        try:
            theta = arb(concentration)
            scaled = arb_series([0, theta])
            logs = sum(
                (scaled + int(size)).lgamma() - (theta + int(size)).lgamma() for size in sizes
            )
            law = (logs - ((scaled + 1).lgamma() - theta.lgamma() - theta.log()) * len(sizes)).exp()
        finally:
            ctx.cap = before
        # Each group has at least one table, which is the factor s left out of its series.
        means = islice(_parent_means(arb(discount), arb(strength)), len(sizes), None)
        return sum((p * g for p, g in zip(law.coeffs(), means, strict=False)), arb(0))
