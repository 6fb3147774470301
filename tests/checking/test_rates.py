"""The rate solver, against published rates and against numerical solutions of its balances."""

import mpmath as mp
import pytest
import sympy
from stickbreak.theory import ClaimError
from stickbreak.verify import mixture_rate, solve_rate

BUDGET = 120
beta, d, kappa, r0, tau, a, n, nmax = sympy.symbols("beta d kappa r0 tau a n nmax")


def same(*pairs):
    return all(sympy.simplify(ours - theirs) == 0 for ours, theirs in pairs)


def test_theorem_3():
    rate = mixture_rate(smoothness="supersmooth", budget=BUDGET)
    exponent = d + d / r0 + 2
    assert rate.is_proved and rate.imbalance.growth.func is sympy.exp
    assert same(
        (rate.general, sympy.log(nmax) ** (exponent / 2) / sympy.sqrt(n)),
        (rate.imbalance.bound, 1 / exponent),
        (rate.sharper / rate.expression, 1 / sympy.sqrt(sympy.log(sympy.log(n)))),
    )


def test_theorem_4():
    rate = mixture_rate(kappa=kappa, largest_group=n ** (1 + a), budget=BUDGET)
    star = sympy.Max(d, kappa)
    gamma = beta / (2 * beta + star)
    assert rate.is_proved and rate.vanishes is None
    assert same(
        (rate.power, a / 2 - (1 + a) * gamma),
        (rate.log_power, gamma * (star / tau + star + 1 + star / beta)),
        (rate.imbalance.bound, 2 * beta / star),
    )


def test_a_large_kappa_allows_a_smaller_logarithm():
    rate = mixture_rate(smoothness=3, dimension=1, tails=1, budget=BUDGET)
    assert rate.sharper == n ** sympy.Rational(-3, 8) * sympy.log(n) ** sympy.Rational(2, 8)


@pytest.mark.parametrize(
    ("terms", "power", "log_power"),
    [
        ({"entropy": "eps^(-d/beta)"}, -beta / (2 * beta + d), 0),
        ({"entropy": "d*log(1/eps)"}, -sympy.S.Half, sympy.S.Half),
        ({"entropy": "1"}, -sympy.S.Half, 0),
        ({"entropy": "1/eps", "prior_mass": "eps^(-2)"}, -sympy.Rational(1, 4), 0),
        ({"entropy": "1/eps", "prior_mass": "1", "largest_group": "n^9"}, -sympy.Rational(1, 3), 0),
        (
            {
                "prior_mass": "K*log(K/eps)",
                "approximation": {"K": "K^(-beta)"},
                "entropy": "J*log(1/eps)",
                "remainder": {"J": "J*log(J)"},
            },
            -beta / (2 * beta + 1),
            beta / (2 * beta + 1),
        ),
    ],
)
def test_textbook_rates(terms, power, log_power):
    rate = solve_rate(**terms, budget=BUDGET)
    assert rate.is_proved and same((rate.power, power), (rate.log_power, log_power))


@pytest.mark.parametrize(
    ("entropy", "function"),
    [
        ("log(1/eps)^3/eps", lambda eps, _: mp.log(1 / eps) ** 3 / eps),
        ("eps^(-5)/log(1/eps) + 1/eps", lambda eps, _: eps**-5 / mp.log(1 / eps) + 1 / eps),
        ("sqrt(n)*log(n/eps)", lambda eps, size: mp.sqrt(size) * mp.log(size / eps)),
    ],
)
def test_the_rate_keeps_step_with_the_numerical_root(entropy, function):
    rate = sympy.lambdify(n, solve_rate(entropy=entropy, budget=BUDGET).expression, "mpmath")

    def gap(size):
        def excess(log_eps):
            return mp.log(function(mp.exp(log_eps), size) / size) - 2 * log_eps

        root = mp.findroot(excess, (-mp.log(size), -1), solver="anderson")
        return float(root - mp.log(rate(size)))

    # A power of the logarithm that is off by 1/50 would move the gap by 0.046.
    assert gap(mp.mpf(10) ** 10_000) == pytest.approx(gap(mp.mpf(10) ** 1_000), abs=0.02)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "give the prior mass"),
        ({"entropy": "log(1/eps)/epsilon"}, "written eps"),
        ({"entropy": "e^(-d/beta)"}, "does not depend on eps"),
        ({"entropy": "1/eps", "prior_mass": "K/eps", "approximation": {"k": "1/k"}}, "on k"),
        ({"entropy": "exp(1/eps)"}, "cannot be balanced"),
        ({"entropy": "eps^(-a)", "prior_mass": "eps^(-b)"}, "whether (a > b|b > a)"),
        ({"entropy": "1/eps", "largest_group": "sqrt(n)"}, "at least n"),
        ({"entropy": "__import__('os')"}, "in the entropy"),
        ({"entropy": "N", "prior_mass": "N/eps", "remainder": {"N": "N"}}, "cannot depend on N"),
        ({"entropy": "N", "prior_mass": "1/eps", "remainder": {"N": "n"}}, "does not depend on N"),
        ({"entropy": "eps^(-a)", "where": ["a < 0"]}, "empty"),
    ],
)
def test_bad_terms(terms, message):
    with pytest.raises(ClaimError, match=message):
        solve_rate(**terms, budget=BUDGET)


def test_the_command(run):
    model = ("rate", "--smoothness", 2, "--dimension", 2, "--tails", 2, "--budget", BUDGET)
    found = run(*model, "--at", "n=1e12", "--json")
    assert (found["rate"], found["imbalance"]["bound"]) == ("n^(-1/3)*log(n)^(5/3)", "2")
    assert found["value"] == pytest.approx(1e-4 * float(mp.log(1e12)) ** (5 / 3))
    assert "does not tend to 0" in run(*model, "--largest-group", "n^3", code=3)
    assert "dimension must be >= 1" in run("rate", "--dimension", 0, code=2)
    assert "built-in model" in run("rate", "--entropy", "1/eps", "--tails", 2, code=2)
