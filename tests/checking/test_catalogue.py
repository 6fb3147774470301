"""The paper's claims, their mutations, and the formulas behind them."""

import json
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
    lemma11_bound,
    lemma12_bound,
    py_moment,
    sieve_terms,
    small_ball,
)
from stickbreak.verify import check, evaluate
from stickbreak.verify.budget import Deadline
from stickbreak.verify.families.derivation import derive
from stickbreak.verify.proof.search import Prover
from stickbreak.verify.result import Proved
from stickbreak.verify.strategies import partitions, pitman_yor_parameters

BUDGET = 120
LEMMA12, SHARPER = (
    catalogue_claim("lemma12-moment-bound-repaired"),
    catalogue_claim("lemma11-sharper"),
)


@pytest.mark.parametrize("claim", catalogue_claims(), ids=lambda claim: claim.id)
def test_each_claim_reaches_its_verdict(claim):
    result = check(claim, budget=BUDGET)
    assert result.as_expected, result.method
    if claim.is_random:
        assert result.trials or result.evidence.trials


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


@pytest.fixture(scope="module")
def reference(shared):
    entries = json.loads((shared / "reference/boosted-hdp.json").read_text())["values"]
    return lambda *prefixes: [
        (e["inputs"], e["values"], e["rel_tol"]) for e in entries if e["id"].startswith(prefixes)
    ]


def test_reference_moments(reference):
    for inputs, values, _ in reference("py-moment", "dp-moment"):
        arguments = [inputs[key] for key in ("alpha", "theta", "n", "F")]
        assert str(py_moment(*arguments)) == values["moment"]
        for key in values.keys() & {"printed_bound", "repaired_bound"}:
            assert str(lemma12_bound(*arguments, repaired=key == "repaired_bound")) == values[key]


def test_reference_small_balls(reference):
    for inputs, values, tolerance in reference("small-ball", "rare-ball"):
        for key, sharper in (("lemma11_bound", False), ("sharper_bound", True)):
            bound = lemma11_bound(inputs["a"], inputs["eps"], sharper=sharper)
            assert float(bound) == pytest.approx(float(values[key]), rel=1e-12, abs=0)
        if len(inputs["a"]) == 2:
            left, _ = evaluate(catalogue_claim("lemma11-small-ball"), inputs).sides[0]
            assert float(left.decimal) == pytest.approx(
                float(values["probability"]), rel=1e-6 + tolerance, abs=0
            )


def test_reference_display_after_lemma_11(reference):
    ((_, values, _),) = reference("after-lemma11")
    point = {"theta": "3/2", "f": ["1/2", "1/2"], "omega": [1], "eps": "1/2"}
    for suffix, key in (("", "printed_bound"), ("-repaired", "bound_from_lemma11")):
        left, right = catalogue_claim(f"post-lemma11-display{suffix}").sides(N=1, **point)
        assert [float(left.doit()), float(right)] == pytest.approx(
            [float(values[k]) for k in ("probability", key)], rel=1e-11, abs=0
        )


def test_reference_sieve(reference):
    for inputs, values, tolerance in reference("sieve-"):
        point = {
            key: inputs[key]
            for key in ("n", "d", "K", "theta", "a1", "a2", "a3", "b2", "b3", "C1", "C2")
        }
        for suffix, repaired in (("printed", False), ("repaired", True)):
            terms = sieve_terms(
                repaired=repaired, x=sympy.Float(values["n_epsbar_sq"], 80), **point
            )
            ours = {key: terms[key] for key in ("N_n", "a_n", "sigma_n", "T1", "T2", "T3")}
            ours |= {f"{key}_{suffix}": terms[key] for key in ("T4", "T5")} | {
                "eps_sq": terms["eps_n"] ** 2
            }
            ours |= {
                f"log_R{i}{f'_{suffix}' * (i == 4)}": sympy.log(terms[f"R{i}"].evalf(80))
                for i in (1, 2, 3, 4)
            }
            for key, value in ours.items():
                assert float(value.evalf(60)) == pytest.approx(
                    float(values[key]), rel=tolerance, abs=0
                ), key


def test_reference_many_cells(reference):
    for inputs, values, tolerance in reference("py-many-cells"):
        cells = inputs["N"]
        masses = [inputs["F_small_cell"]] * cells + [inputs["F_rest"]]
        arguments = inputs["alpha"], inputs["theta"], [inputs["n_each"]] * (cells + 1), masses
        ours = py_moment(*arguments), lemma12_bound(*arguments, repaired=True)
        scaled = [float(value / sympy.Rational(inputs["eps"]) ** (2 * cells)) for value in ours]
        expected = [float(values[f"{key}_over_eps_2N"]) for key in ("moment", "repaired_bound")]
        assert scaled == pytest.approx(expected, rel=tolerance, abs=0)


def test_reference_fourth_remainder(reference):
    ((inputs, values, tolerance),) = reference("fourth-remainder")
    point = {"n": inputs["n"], "a3": inputs["a3"], "eps": f"sqrt({inputs['eps_sq']})"}
    printed, right = catalogue_claim("remainder-4").sides(**point)
    repaired, _ = catalogue_claim("remainder-4-repaired").sides(**point)
    assert str(printed) == values["printed_lhs"]
    expected = [float(values[key]) for key in ("repaired_lhs", "rhs")]
    assert [float(repaired), float(right)] == pytest.approx(expected, rel=tolerance, abs=0)
