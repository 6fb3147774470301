"""The gamma function and its relatives."""

from math import factorial, prod

from flint import fmpq

from .definition import Expansion, Function, Rule

MAX_POLYGAMMA_ORDER = 16
X = ("x",)
_POSITIVE = ("x > 0",)


def polygamma_name(order: int) -> str:
    """The primitive that is derivative number `order` of digamma."""
    return {-1: "loggamma", 0: "digamma"}.get(order, f"polygamma_{order}")


def _stirling_term(order: int, k: int) -> str:
    """Term k of Stirling's series for loggamma, differentiated order + 1 times."""
    falling = prod(1 - 2 * k - j for j in range(order + 1))
    return f"({fmpq.bernoulli(2 * k) * falling / (2 * k * (2 * k - 1))})/x^{2 * k + order}"


def _stirling(order: int, terms: int) -> str:
    if order == -1:
        start = "(x - 1/2)*log(x) - x + log(2*pi)/2"
    elif order == 0:
        start = "log(x) - 1/(2*x)"
    else:
        leading = f"{factorial(order - 1)}/x^{order} + {factorial(order)}/(2*x^{order + 1})"
        start = f"{(-1) ** (order + 1)}*({leading})"
    return " + ".join([start, *(_stirling_term(order, k) for k in range(1, terms + 1))])


def _polygamma(order: int) -> Function:
    name = polygamma_name(order)
    step = "log(x)" if order == -1 else f"{(-1) ** order * factorial(order)}/x^{order + 1}"
    # For every x > 0 the remainder has the sign of the first term left out.
    below, above = (
        tuple(Rule(_stirling(order, terms)) for terms in range(6) if (terms + order) % 2 == parity)
        for parity in (1, 0)
    )
    values = {
        -1: (Rule("0", ("x == 1",)), Rule("log(pi)/2", ("x == 1/2",))),
        0: (Rule("digamma(1) - 2*log(2)", ("x == 1/2",)),),
        1: (Rule("pi^2/6", ("x == 1",)), Rule("pi^2/2", ("x == 1/2",))),
        3: (Rule("pi^4/15", ("x == 1",)),),
    }
    return Function(
        name,
        X,
        domain=_POSITIVE,
        derivatives={"x": f"{polygamma_name(order + 1)}(x)"} if order < MAX_POLYGAMMA_ORDER else {},
        monotone={"x": (-1) ** order} if order >= 0 else {},
        extent=(-1, None) if order == -1 else (None, None),
        same_sign_as={-1: "(x - 1)*(x - 2)", 0: None}.get(order, "1" if order % 2 else "-1"),
        rewrites=values.get(order, ()),
        steps={"x": step},
        lower_bounds=below,
        upper_bounds=above,
        expansions=(
            Expansion(
                "oo", lambda n: (_stirling(order, n // 2), _stirling_term(order, n // 2 + 1))
            ),
            Expansion("0", lambda _: (f"{name}(x + 1) - ({step})", "0")),
        ),
        source="DLMF 5.4, 5.5, 5.11(ii), 5.15; Alzer, Math. Comp. 66 (1997), Theorem 8",
    )


GAMMA_FAMILY = (
    Function(
        "gamma",
        X,
        domain=("max(x, x - floor(x)) > 0",),
        rewrites=(Rule("exp(loggamma(x))", _POSITIVE),),
        source="DLMF 5.2",
    ),
    Function(
        "rgamma",
        X,
        rewrites=(Rule("exp(-loggamma(x))", _POSITIVE), Rule("0", ("x <= 0", "x == floor(x)"))),
        source="DLMF 5.2",
    ),
    *(_polygamma(order) for order in range(-1, MAX_POLYGAMMA_ORDER + 1)),
    Function("factorial", X, definition="gamma(x + 1)"),
    Function(
        "beta", ("a", "b"), domain=("a > 0", "b > 0"), definition="gamma(a)*gamma(b)/gamma(a + b)"
    ),
    Function(
        "binomial",
        ("n", "k"),
        domain=("n > -1",),
        definition="gamma(n + 1)*rgamma(k + 1)*rgamma(n - k + 1)",
    ),
    Function("rf", ("x", "n"), definition="gamma(x + n)*rgamma(x)"),
)
