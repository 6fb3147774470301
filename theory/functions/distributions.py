"""Normal, gamma and beta distribution functions."""

from math import prod

from .definition import Expansion, Function, Rule

X = ("x",)
_GAUSS = "exp(-x^2)/sqrt(pi)"
_POISSON = "x^a*exp(-x)/gamma(a + 1)"
_BINOMIAL = "x^a*(1 - x)^b/beta(a, b)"


def _series(factor: str, terms: list[str]) -> tuple[str, str]:
    """All terms but the last, which gives the order of the error."""
    return f"{factor}*({' + '.join(terms[:-1])})", f"{factor}*{terms[-1]}"


def _erfc_at_infinity(order: int) -> tuple[str, str]:
    terms = [f"({prod(range(1, 2 * k, 2))}/(-2*x^2)^{k})" for k in range(order + 1)]
    return _series(f"{_GAUSS}/x", terms)


def _gammainc_at_zero(order: int) -> tuple[str, str]:
    return _series(_POISSON, [f"x^{k}/rf(a + 1, {k})" for k in range(order + 1)])


def _gammainc_at_infinity(order: int) -> tuple[str, str]:
    terms = [f"rf(a - {k}, {k})/x^{k}" for k in range(order)]
    tail, error = _series(f"{_POISSON}*a/x", [*terms, f"x^-{order}"])
    return f"1 - {tail}", error


def _betainc_at_zero(order: int) -> tuple[str, str]:
    terms = [f"x^{k}*rf(a + b, {k})/rf(a + 1, {k})" for k in range(order + 1)]
    return _series(f"{_BINOMIAL}/a", terms)


DISTRIBUTION_FUNCTIONS = (
    Function(
        "erfc",
        X,
        derivatives={"x": f"-2*{_GAUSS}"},
        monotone={"x": -1},
        extent=(0, 2),
        same_sign_as="1",
        rewrites=(Rule("1", ("x == 0",)), Rule("2 - erfc(-x)", ("x <= 0",))),
        lower_bounds=(Rule("0"), Rule(f"2*{_GAUSS}/(x + sqrt(x^2 + 2))", ("x >= 0",))),
        upper_bounds=(Rule("2"), Rule(f"2*{_GAUSS}/(x + sqrt(x^2 + 4/pi))", ("x >= 0",))),
        expansions=(
            Expansion("oo", _erfc_at_infinity),
            Expansion("-oo", lambda _: ("2 - erfc(-x)", "0")),
        ),
        source="DLMF 7.4.2, 7.8.2, 7.12.1",
    ),
    Function("erf", X, definition="1 - erfc(x)"),
    Function("Phi", X, definition="erfc(-x/sqrt(2))/2"),
    Function(
        "gammainc",
        ("a", "x"),
        domain=("a > 0", "x >= 0"),
        derivatives={"x": f"{_POISSON}*a/x"},
        monotone={"a": -1, "x": 1},
        extent=(0, 1),
        same_sign_as="x",
        rewrites=(
            Rule("0", ("x == 0",)),
            Rule("1 - exp(-x)", ("a == 1",)),
            Rule("1 - erfc(sqrt(x))", ("a == 1/2",)),
        ),
        steps={"a": f"-{_POISSON}"},
        lower_bounds=(
            Rule("0"),
            Rule(_POISSON),
            Rule(f"1 - {_POISSON}*a/(x - a + 1)", ("a >= 1", "x > a - 1")),
            Rule(f"1 - {_POISSON}*a/x", ("a <= 1", "x > 0")),
        ),
        upper_bounds=(
            Rule("1"),
            Rule("x^a/gamma(a + 1)"),
            Rule(f"{_POISSON}*(a + 1)/(a + 1 - x)", ("x < a + 1",)),
        ),
        expansions=(Expansion("0", _gammainc_at_zero), Expansion("oo", _gammainc_at_infinity)),
        source="DLMF 8.4, 8.7.1, 8.8.5, 8.10(i), 8.11.2",
    ),
    Function(
        "betainc",
        ("a", "b", "x"),
        domain=("a > 0", "b > 0", "0 <= x <= 1"),
        derivatives={"x": f"{_BINOMIAL}/(x*(1 - x))"},
        monotone={"a": -1, "b": 1, "x": 1},
        extent=(0, 1),
        same_sign_as="x",
        rewrites=(
            Rule("x", ("x*(1 - x) == 0",)),
            Rule("x^a", ("b == 1",)),
            Rule("1 - (1 - x)^b", ("a == 1",)),
            Rule("1/2", ("a == b", "x == 1/2")),
        ),
        steps={"a": f"-{_BINOMIAL}/a", "b": f"{_BINOMIAL}/b"},
        lower_bounds=(Rule("0"), Rule(f"{_BINOMIAL}/a")),
        upper_bounds=(Rule("1"), Rule(f"1 - {_BINOMIAL}/b")),
        expansions=(
            Expansion("0", _betainc_at_zero),
            Expansion("1", lambda _: ("1 - betainc(b, a, 1 - x)", "0")),
        ),
        source="DLMF 8.17.4, 8.17.8, 8.17.20, 8.17.21",
    ),
)
