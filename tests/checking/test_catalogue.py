"""The paper's claims, their mutations, and the formulas behind them."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import mpmath as mp
import pytest
import sympy
from hypothesis import given
from stickbreak.theory import (
    Step,
    catalogue_claim,
    catalogue_claims,
    dirichlet_moment,
    lemma12_bound,
    py_moment,
    small_ball,
)
from stickbreak.verify import check, check_each, proof_graph
from stickbreak.verify.budget import Deadline
from stickbreak.verify.families.trust import derive
from stickbreak.verify.proof.search import Prover
from stickbreak.verify.result import Proved
from stickbreak.verify.strategies import partitions, pitman_yor_parameters

BUDGET = 120
LEMMA12, SHARPER = (
    catalogue_claim("lemma12-moment-bound-repaired"),
    catalogue_claim("lemma11-sharper"),
)


def test_each_claim_reaches_its_verdict_and_the_theorems_close():
    """One test, because the claims share their lemmas."""
    results = {r.id: r for _, r in check_each(catalogue_claims(), budget=BUDGET, workers=1)}
    assert {id: r.method for id, r in results.items() if not r.as_expected} == {}
    for result in results.values():
        if result.claim.is_random and not (result.claim.limit or result.claim.is_about_unknowns):
            assert result.trials or result.evidence.trials, result.id
    for theorem in ("theorem3-contraction", "theorem4-contraction"):
        nodes = [node for _, node in proof_graph(results[theorem], list(results.values())).walk()]
        assert {node.verdict for node in nodes} == {"proved", "derived", "cited"}
        failing = {node.printed.id for node in nodes if node.printed}
        assert {"lemma12-moment-bound", "prop9-tail", "cell-mass"} < failing
        trusted = {node.claim.source for node in nodes if node.verdict == "cited"}
        assert trusted == {citation.source for citation in results[theorem].evidence.cited}


def changed(id, old, new):
    claim = catalogue_claim(id)
    let = {name: text.replace(old, new) for name, text in claim.let.items()}
    where = [text.replace(old, new) for text in claim.where]
    return replace(claim, statement=claim.statement.replace(old, new), let=let, where=where)


@pytest.mark.parametrize(
    "mutant",
    [
        changed("lemma12-moment-bound-repaired", "rf(1 - alpha, n[i] - 1)", "rf(1, n[i] - 1)"),
        changed("lemma12-repaired-up-to-8", "1 - alpha", "1 + alpha"),
        changed("lemma11-small-ball", "*prod(a[i], i, 1, K)", ""),
        changed("lemma11-sharper", "0 < eps <= 1/K", "0 < eps <= 4"),
        changed("lemma11-sharper", "a[i] <= 1", "a[i] <= 5"),
        changed("entropy-1", "5 <= y", "4 <= y"),
        changed("entropy-4-repaired", "d^2*y", "d*y"),
        changed("remainder-4-repaired", "eps <= 1", "eps <= 2"),
        changed("eq5-gaussian-base", "d*exp(-z^2/2)", "exp(-z^2/2)"),
        changed("lemma5-errors", "0 <= phi[i] <= 1", "0 <= phi[i] <= 3"),
        changed("stick-weights-repaired", "i - 1)", "i)"),
        changed("prop8-smooth", "+ d_star/beta)", "- d_star/beta)"),
        changed("theorem3-rate", "1/(D + 2)", "1/(D + 1)"),
        changed("theorem4-rate", "a < 2*beta", "a <= 2*beta"),
        changed("clusters-dp-py", "T) - 1)", "T) - alpha)"),
        changed("sieve-below-theorem3", "(D + 2)", "(D + 1)"),
    ],
    ids=lambda claim: claim.id,
)
def test_mutations_are_refuted(mutant):
    assert check(mutant, budget=BUDGET).verdict in ("refuted", "contradicted")


def derivation_of(claim):
    return derive(claim, Prover(Deadline(4)), lambda _: Proved("", []), lambda _: None)


def without_each(claim, field):
    items = getattr(claim, field)
    kept = [items[:i] + items[i + 1 :] for i in range(len(items))]
    return [
        rest
        for rest in kept
        if field == "steps" or {s.by for s in claim.steps} - {""} <= {r.id for r in rest}
    ]


@pytest.mark.parametrize(
    "broken",
    [
        replace(c, **{f: rest})
        for c in (LEMMA12, SHARPER)
        for f in ("steps", "uses")
        for rest in without_each(c, f)
    ],
    ids=lambda claim: claim.id,
)
def test_a_derivation_with_a_part_deleted_fails(broken):
    assert derivation_of(broken).verdict == "undecided"


def test_a_weakened_premise_or_an_unmet_hypothesis_fails():
    density, inclusion = SHARPER.uses
    weaker = replace(density, statement=density.statement + "/2")
    narrower = replace(inclusion, where=[*inclusion.where, "eps < 1/(2*K)"])
    assert "step 3" in derivation_of(replace(SHARPER, uses=[weaker, inclusion])).method
    assert "hypothesis" in derivation_of(replace(SHARPER, uses=[density, narrower])).method


@pytest.mark.parametrize(
    "statement", ["moment >= repaired_bound", "2*repaired_bound - 2*moment <= 0"]
)
def test_citing_the_claim_proves_nothing(statement):
    cited = replace(LEMMA12, id="itself", statement=statement, uses=(), steps=(), source="a friend")
    assert "restates" in derivation_of(replace(LEMMA12, uses=[cited], steps=())).method


def test_a_false_citation_is_noticed():
    printed = catalogue_claim("lemma12-moment-bound")
    step = Step("py_moment(alpha, theta + 1, n, F) >= 0", printed.id, {"theta": "theta + 1"})
    result = check(
        replace(LEMMA12, statement=step.statement, uses=[printed], steps=[step]), budget=BUDGET
    )
    assert result.verdict == "supported" and "it is false at" in result.method


def urn_moment(alpha, theta, exponents, masses):
    """E prod P(A_i)^n_i as the chance that successive draws of the urn fall in given sets."""
    order = [i for i, n in enumerate(exponents) for _ in range(n)]

    @cache
    def chance(drawn, tables):
        if drawn == len(order):
            return Fraction(1)
        i = order[drawn]
        if drawn == 0:
            return masses[i] * chance(1, tuple(int(j == i) for j in range(len(masses))))
        more = tuple(t + (j == i) for j, t in enumerate(tables))
        new = (theta + alpha * sum(tables)) * masses[i] * chance(drawn + 1, more)
        old = (order[:drawn].count(i) - alpha * tables[i]) * chance(drawn + 1, tables)
        return (new + old) / (theta + drawn)

    return chance(0, ())


@given(pitman_yor_parameters(), partitions(7))
def test_moments_equal_the_urn(parameters, exponents):
    masses = [Fraction(1, len(exponents) + i + 1) for i in range(len(exponents))]
    assert py_moment(*parameters, exponents, masses) == urn_moment(*parameters, exponents, masses)


def test_moment_equals_the_integral_11():
    alpha, theta, mass = mp.mpf(1) / 3, mp.mpf(3) / 2, mp.mpf(1) / 5

    def integrand(u):
        xi = mass * alpha * u ** (alpha - 2) * (1 - alpha) + (mass * alpha) ** 2 * u ** (
            2 * alpha - 2
        )
        return u ** (1 + theta) * mp.exp(-(u**alpha)) * xi

    scale = mp.gamma(theta + 1) / mp.gamma(theta / alpha + 1) / mp.gamma(2 + theta)
    integral = scale * mp.quad(integrand, [0, 1, 100, 1e4, 1e6, mp.inf])
    assert float(py_moment("1/3", "3/2", [2], ["1/5"])) == pytest.approx(float(integral), rel=1e-9)


def test_formulas_are_ordinary_sympy_expressions():
    alpha, theta, mass, n = sympy.symbols("alpha theta F n")
    second = py_moment(alpha, theta, [n], [mass]).subs(n, 2)
    assert sympy.simplify(second.diff(mass).subs(mass, 0) - (1 - alpha) / (theta + 1)) == 0
    assert r"\theta" in sympy.latex(lemma12_bound(alpha, theta, [2], [mass], repaired=True))
    assert dirichlet_moment([1, 1], [1, 1]) == sympy.Rational(1, 6)
    assert float(small_ball([1, 1], [0, 1], "1/2").doit()) == pytest.approx(3 / 8)
