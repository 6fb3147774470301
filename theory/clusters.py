"""The mean number of clusters under a boosted HDP prior whose base measure has no atoms.

The groups seat their draws at T tables, and the parent serves those tables g(T) dishes on average.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from math import ceil, fsum, log, prod, sqrt
from typing import Any

from flint import acb, arb, ctx

from .errors import ClaimError
from .moments import rising, table_weights

MOST_TABLES = 20_000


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
    points = 2 * ceil(min(sum(sizes), mean + 11 * sqrt(mean) + 40) / 2) + 1
    if points > MOST_TABLES:
        raise ClaimError(f"these groups can have more than {MOST_TABLES:,} tables")
    with ctx.workprec(128 + 2 * int(max(sizes)).bit_length()):
        chances = _law_of_tables(arb(concentration), Counter(map(int, sizes)), points)
        means = _parent_means(float(discount), float(strength))
        return fsum(float(chance.real) * g for chance, g in zip(chances, means, strict=False))


def _law_of_tables(theta: arb, groups: Counter[int], points: int) -> list[acb]:
    """The Fourier coefficients of the generating function, prod (theta z)_n/(theta)_n."""

    def log_rising(base: acb) -> acb:
        terms = (((base + n).lgamma() - base.lgamma()) * times for n, times in groups.items())
        return sum(terms, acb(0))

    # An odd number of roots of unity keeps clear of the poles of gamma.
    logs = [log_rising(theta * (acb(2 * k) / points).exp_pi_i()) for k in range(points)]
    return acb.dft([(value - logs[0]).exp() / points for value in logs])
