"""The rational values that primitives take at rational arguments."""

from collections.abc import Sequence
from math import comb, factorial

from flint import fmpq

_MAX_FACTORIAL = 3_000
_MAX_BINOMIAL_TRIALS = 200


def exact_value(name: str, args: Sequence[fmpq]) -> fmpq | None:
    """The value, or None where it is irrational, too large or not known to be rational."""
    match name, args:
        case "abs", [x]:
            return abs(x)
        case "max", [x, y]:
            return max(x, y)
        case "floor", [x]:
            return fmpq(x.floor())
        case "rgamma", [x] if x.q == 1 and x <= 0:
            return fmpq(0)
        case (("gamma" | "rgamma"), [x]) if x.q == 1 and 0 < x <= _MAX_FACTORIAL:
            return fmpq(factorial(int(x.p) - 1)) ** (1 if name == "gamma" else -1)
        case "betainc", [a, b, x] if a.q == b.q == 1 and min(a, b) > 0 and 0 <= x <= 1:
            return _binomial_tail(int(a.p + b.p - 1), int(a.p), x)
    return None


def _binomial_tail(trials: int, least: int, p: fmpq) -> fmpq | None:
    """DLMF 8.17.5."""
    if trials > _MAX_BINOMIAL_TRIALS or p.height_bits() > 64:
        return None
    terms = (comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(least, trials + 1))
    return sum(terms, fmpq(0))
