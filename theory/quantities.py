"""Quantities of the field: means and probabilities that a claim may use like functions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import ClaimError


@dataclass(frozen=True)
class Quantity:
    """In its formulas `size_v` is the length of vector v, and a free i ranges over a vector."""

    name: str
    parameters: tuple[str, ...]
    vectors: tuple[str, ...]
    domain: tuple[str, ...]
    definition: str | None = None
    closed_forms: Mapping[tuple[int, ...], str] = field(default_factory=dict)
    """Formulas for particular lengths of the vectors."""
    whole: tuple[str, ...] = ()
    """Parameters that must be integers."""

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"


def _beta_mass(low: str, high: str) -> str:
    """P(low < Y_1 < high) in dimension 2, for any real ends."""
    start = f"min(max({low}, 0), 1)"
    return f"betainc(a[1], a[2], max(min({high}, 1), {start})) - betainc(a[1], a[2], {start})"


def _wishart_box_2d() -> str:
    """With f = l^((nu-3)/2) e^(-l/2) and w = l f, the density is a multiple of w'(l_1) f(l_2) -
    w'(l_2) f(l_1). Its integral over the box counts any part with l_1 > l_2 negatively."""

    def f(low: str, high: str) -> str:
        mass = f"gammainc((nu - 1)/2, {high}/2) - gammainc((nu - 1)/2, {low}/2)"
        return f"2^((nu - 1)/2)*gamma((nu - 1)/2)*({mass})"

    def w(point: str) -> str:
        return f"{point}^((nu - 1)/2)*exp(-{point}/2)"

    low_1, low_2 = "s[1]", "max(s[1], s[2])"
    high_2 = "max(s[1], s[2]*(1 + t))"
    high_1 = f"min(s[1]*(1 + t), {high_2})"
    corner = f"max({low_2}, {high_1})"
    return (
        f"(({w(high_1)} - {w(low_1)})*{f(low_2, high_2)}"
        f" - ({w(high_2)} - {w(low_2)})*{f(low_1, high_1)}"
        f" - ({w(low_2)} + {w(corner)})*{f(low_2, corner)})/(2*gamma(nu - 1))"
        f" + gammainc(nu - 1, {corner}) - gammainc(nu - 1, {low_2})"
    )


_WISHART = ("d >= 1", "nu > d - 1", "s > 0")
_PARTITION = ("size_n == size_F", "n[i] >= 0", "F[i] >= 0", "sum(F[i], i, 1, size_F) <= 1")
_CENTRE = ("a[i] > 0", "u[i] >= 0", "sum(u[i], i, 1, size_u) == 1")

QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        # E prod P(A_i)^n_i for P ~ PY(alpha, theta) and disjoint sets of base mass F_i.
        Quantity(
            "py_moment",
            ("alpha", "theta", "n", "F"),
            ("n", "F"),
            ("0 <= alpha < 1", "theta > -alpha", *_PARTITION),
            whole=("n",),
        ),
        # The coefficient of x^l in prod_i sum_j S(n_i, j) (F_i x)^j.
        Quantity(
            "py_coefficient",
            ("alpha", "n", "F", "l"),
            ("n", "F"),
            ("0 <= alpha < 1", "l >= 0", *_PARTITION),
            whole=("n", "l"),
        ),
        # The generalised Stirling number S(n, l).
        Quantity("stirling", ("alpha", "n", "l"), (), ("n >= 0", "l >= 0"), whole=("n", "l")),
        # E prod Y_i^n_i for Y ~ Dirichlet(a), as in the events below.
        Quantity(
            "dirichlet_moment",
            ("a", "n"),
            ("a", "n"),
            ("size_a == size_n", "a[i] > 0", "n[i] >= 0"),
            "prod(rf(a[i], n[i]), i, 1, size_a)"
            "/rf(sum(a[i], i, 1, size_a), sum(n[i], i, 1, size_a))",
        ),
        # P(sum |Y_i - u_i| <= 2 eps and min Y_i > eps^2/2).
        Quantity(
            "small_ball",
            ("a", "u", "eps"),
            ("a", "u"),
            ("size_a == size_u", *_CENTRE, "eps > 0"),
            closed_forms={
                (1, 1): "min(1, max(0, ceil(2 - eps^2)))",
                (2, 2): _beta_mass("max(u[1] - eps, eps^2/2)", "min(u[1] + eps, 1 - eps^2/2)"),
            },
        ),
        # P(sum |Y_i - u_i| <= r), over as many leading coordinates as u has.
        Quantity(
            "dirichlet_ball",
            ("a", "u", "r"),
            ("a", "u"),
            ("size_u <= size_a", *_CENTRE, "r > 0"),
            closed_forms={
                (1, 1): "1",
                (2, 1): _beta_mass("1 - r", "1"),
                (2, 2): _beta_mass("u[1] - r/2", "u[1] + r/2"),
            },
        ),
        # P(max |Y_i - u_i| <= r), over as many leading coordinates as u has.
        Quantity(
            "dirichlet_box",
            ("a", "u", "r"),
            ("a", "u"),
            ("size_u <= size_a", "a[i] > 0", "0 <= u[i] <= 1", "r > 0"),
            closed_forms={
                (2, 1): _beta_mass("u[1] - r", "u[1] + r"),
                (2, 2): _beta_mass("max(u[1], 1 - u[2]) - r", "min(u[1], 1 - u[2]) + r"),
            },
        ),
        # P(Y_i > l_i for every i).
        Quantity(
            "dirichlet_above",
            ("a", "l"),
            ("a", "l"),
            ("size_a == size_l", "a[i] > 0", "l[i] >= 0", "sum(l[i], i, 1, size_l) < 1"),
            closed_forms={(1, 1): "1", (2, 2): _beta_mass("l[1]", "1 - l[2]")},
        ),
        # P(the weight of a Dirichlet process beyond its first N sticks is at least r).
        Quantity(
            "dp_leftover",
            ("theta", "N", "r"),
            (),
            ("theta > 0", "N >= 1", "0 < r < 1"),
            "gammainc(N, theta*log(1/r))",
            whole=("N",),
        ),
        # The mean number of clusters in n draws from PY(alpha, theta).
        Quantity(
            "py_clusters",
            ("alpha", "theta", "n"),
            (),
            ("0 <= alpha < 1", "theta > -alpha", "n >= 1"),
            "sum(rf(theta + alpha, j)/rf(theta + 1, j), j, 0, n - 1)",
            whole=("n",),
        ),
        # The same for groups of sizes n from DP(theta, P), where P ~ PY(alpha, strength).
        Quantity(
            "hdp_clusters",
            ("theta", "alpha", "strength", "n"),
            ("n",),
            ("theta > 0", "0 <= alpha < 1", "strength > -alpha", "n[i] >= 1"),
            whole=("n",),
        ),
        # P(max |Z_i| <= z) for d independent standard normals.
        Quantity(
            "normal_box", ("d", "z"), (), ("d >= 1", "z > 0"), "erf(z/sqrt(2))^d", whole=("d",)
        ),
        # P_0(log likelihood ratio < level) for normal shifts whose squares total v.
        Quantity(
            "normal_ratio_below", ("v", "level"), (), ("v > 0",), "Phi((level + v/2)/sqrt(v))"
        ),
        # For eigenvalues l_1 <= ... <= l_d of Wishart(nu, I): P(l_d >= s), and P(l_1 <= s).
        Quantity("wishart_above", ("nu", "d", "s"), (), _WISHART, whole=("d",)),
        Quantity("wishart_below", ("nu", "d", "s"), (), _WISHART, whole=("d",)),
        # P(s_j < l_j < s_j (1 + t) for every j).
        Quantity(
            "wishart_box",
            ("nu", "s", "t"),
            ("s",),
            ("nu > size_s - 1", "s[i] > 0", "t > 0"),
            closed_forms={
                (1,): "gammainc(nu/2, s[1]*(1 + t)/2) - gammainc(nu/2, s[1]/2)",
                (2,): _wishart_box_2d(),
            },
        ),
    )
}


@dataclass(frozen=True)
class Mean:
    """The mean of a user's sampler, called as `sampler(*arguments, size=size, rng=rng)`.

    No test of a mean is valid without some limit on the tails: give `lower` and `upper` bounds on
    the draws, or a bound `sd` on their standard deviation.

    >>> Mean(lambda a, size, rng: rng.beta(a, 1, size), lower=0, upper=1).upper
    1
    """

    sampler: Callable[..., Any]
    lower: float = -math.inf
    upper: float = math.inf
    sd: float = math.inf

    def __post_init__(self) -> None:
        if not (self.lower < self.upper and self.sd > 0):
            raise ClaimError("Mean needs lower < upper and sd > 0")
        if not any(map(math.isfinite, (self.lower, self.upper, self.sd))):
            raise ClaimError("Mean needs bounds on the draws (lower, upper) or on their sd")


@dataclass(frozen=True)
class Probability(Mean):
    """The probability that a user's sampler returns True."""

    lower: float = 0
    upper: float = 1
