"""Verdicts on claims whose truth is known from the literature or by hand."""

import json
from fractions import Fraction

import pytest
from stickbreak.theory import Claim, ClaimError, load_claims
from stickbreak.verify import best_constant, check, check_each, evaluate

BUDGET = 60


def claim(statement, *where, **parts):
    symbols = Claim(statement, where, **parts).symbols
    return Claim(statement, where, integers=[s for s in symbols if s in ("n", "k")], **parts)


TRUE = [
    claim("gamma(1 + x) <= 1", "0 <= x <= 1"),
    claim("cosh(x) <= exp(x^2/2)"),
    claim("(1 + x)*log(1 + x) - x >= x^2/(2 + 2*x/3)", "x >= 0"),
    claim("gamma(x + s) <= x^s*gamma(x)", "x > 0", "0 < s < 1"),
    claim("digamma(x) > log(x) - 1/x", "x > 0"),
    claim("binomial(2*n, n) <= 4^n/sqrt(pi*n)", "n >= 1"),
    claim("sum(1/sqrt(i), i, 1, n) <= 2*sqrt(n)", "n >= 1"),
    claim("sum(i*r^i, i, 1, n) <= r/(1 - r)^2", "0 < r < 1", "n >= 1"),
    claim("sum(i^3, i, 1, n) == (n*(n + 1)/2)^2", "n >= 0"),
    claim("Phi(x) + Phi(-x) == 1"),
    claim("abs(x + y) <= abs(x) + abs(y)"),
    claim("floor(x) + floor(y) <= floor(x + y)"),
    claim("x*y <= 1/2", "x^2 + y^2 == 1"),
    claim("prod(1 - F[i], i, 1, k) <= exp(-sum(F[i], i, 1, k))", "F[i] < 1", vectors={"F": "k"}),
    claim("y > x", "y == exp(x)"),
    claim("log(1 + 10^-30) < 10^-30"),
    claim("p^k*(1 - p)^(n - k) <= 1", "0 <= p <= 1", "0 <= k <= n"),
    claim(
        "sum(F[i]^2, i, 1, k) <= sum(F[i], i, 1, k)",
        "0 <= F[i] <= 1",
        vectors={"F": "k"},
        steps=["F[i]^2 <= F[i]"],
    ),
    claim("n^a + n^b ~~ n^max(a, b)", limit="n -> oo"),
    claim("1 - Phi(x) ~ exp(-x^2/2)/(x*sqrt(2*pi))", limit="x -> oo"),
    claim("sin(x)/x ~ 1", limit="x -> 0"),
    claim("(-1)^n/n << 1", limit="n -> oo"),
    claim("log(m)/m <~ log(n)/n", "m >= n", limit="n -> oo"),
    claim("log(n + a)^2 <= C*n^b", "a > 0", "b > 0", limit="n -> oo", exists=["C"]),
    claim("a*n + log(n) <= C*n", "a > 0", limit="n -> oo", exists=["C"]),
    claim("x^3*exp(-x) <= C", "x > 0", exists=["C"]),
]
FALSE = [
    claim("gamma(1 + x) <= 1", "0 <= x <= 1.000001"),
    claim("cosh(x) <= exp(0.4999*x^2)"),
    claim("log(n)^3 <= 1344*n^0.1", "n >= 1"),
    claim("x^2*(1 - x)^5 < 12500/823543", "0 <= x <= 1"),
    claim("sum(1/i, i, 1, n) >= log(n) + 0.5773", "n >= 1"),
    claim("exp(-10^30*(x - 12345.678)^2) < 1/2"),
    claim("sum(F[i], i, 1, k) <= 20", "0 < F[i] < 1", vectors={"F": "k"}),
    claim("sqrt(x^2) == x"),
    claim("log(x) < 0", "-1 < x < 2"),
    claim("log(1 + 10^-30) >= 10^-30"),
    claim("n^a << n^b", "0 < a <= b", limit="n -> oo"),
    claim("log(m) <~ log(n)", "m >= n", limit="n -> oo"),
    claim("n*log(n) <= C*n", limit="n -> oo", exists=["C"]),
    claim("abs(x)/x ~ 1", limit="x -> 0"),
]
UNDEFINED_SOMEWHERE = [
    (claim("x/x == 1"), {"x": 0}),
    (claim("(x^2 - 1)/(x - 1) >= 0", "x >= 0"), {"x": 1}),
    (claim("sqrt(x)^2 == x", "-1 <= x <= 1"), {"x": -1}),
    (claim("x^x <= 1", "0 <= x <= 1"), {"x": 0}),
    (claim("gamma(x)^2 > 0", "-1/2 < x < 1"), {"x": 0}),
    (claim("log(sum(0/i, i, 1, n)) < 0", "n >= 1"), {"n": 1}),
    (claim("0*log(x) == 0", "x >= 0"), {"x": 0}),
]


@pytest.mark.parametrize("true", TRUE, ids=lambda c: c.id)
def test_true_claims_are_proved(true):
    result = check(true, budget=BUDGET)
    assert result.verdict == "proved", result.method
    assert result.evidence.steps


@pytest.mark.parametrize("false", FALSE, ids=lambda c: c.id)
def test_false_claims_are_refuted(false):
    result = check(false, budget=BUDGET)
    assert result.verdict == "refuted", result.method
    if not false.limit and "sum" not in false.statement:
        assert evaluate(false, result.witness).holds is False


@pytest.mark.parametrize(
    ("partial", "point"), UNDEFINED_SOMEWHERE, ids=lambda c: getattr(c, "id", "")
)
def test_a_point_where_the_claim_is_undefined_is_named(partial, point):
    result = check(partial, budget=1.5)
    assert (result.verdict, result.evidence.undefined_at) == ("undecided", point)


@pytest.mark.parametrize(
    ("senseless", "message"),
    [
        (claim("x > 0", "x > 1", "x < 0"), "domain is empty"),
        (claim("n > 0", "0 < n < 1"), "domain is empty"),
        (claim("x > 0", "x^2 + y^2 < 0"), "domain is empty"),
        (claim("x > 0", "exp(x) < x"), "domain is empty"),
        (claim("n << 1", "n < 5", limit="n -> oo"), "domain is empty"),
        (claim("py_moment(2, 1, [2], [1/2]) > 0"), "alpha < 1"),
        (claim("py_moment(a, 1, [2], [1/2]) > 0", "a > 1"), "alpha < 1"),
        (claim("py_moment(1/2, 1, [2, 1], [1/2]) > 0"), "length of n"),
        (claim("small_ball([1, 1, 1], [1, 1, 1], 1/9) > 0"), "== 1"),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_senseless_claims_are_input_errors(senseless, message):
    with pytest.raises(ClaimError, match=message):
        check(senseless, budget=BUDGET)


def test_witnesses_are_simple():
    assert check(claim("x^2*(1 - x)^5 < 12500/823543", "0 <= x <= 1")).witness == {
        "x": Fraction(2, 7)
    }
    assert check(claim("2^n >= n^2", "n >= 0")).witness == {"n": 3}


def test_best_constant_encloses_the_closed_form():
    best = best_constant(claim("log(x)^2 <= C*x", "x >= 1"), "C", budget=BUDGET)
    exact = 4 / 2.718281828459045**2
    assert best.fails_at < exact < best.holds_at < best.fails_at + 1e-8


def test_benchmark_has_no_wrong_verdict(shared):
    answers = json.loads((shared / "claims/answers.json").read_text())
    results = [
        r for _, r in check_each(load_claims(shared / "claims/benchmark.toml"), budget=BUDGET)
    ]
    assert {r.id: r.verdict for r in results} == {
        id: "proved" if a["truth"] else "refuted" for id, a in answers.items()
    }
