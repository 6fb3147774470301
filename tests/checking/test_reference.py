"""Every entry and value of the reference notes on the paper. These skip without ../shared."""

import json
import re
from functools import cache

import pytest
import sympy
from stickbreak.theory import (
    Claim,
    catalogue_claim,
    catalogue_claims,
    lemma11_bound,
    lemma12_bound,
    mean_clusters,
    py_moment,
    sieve_terms,
)
from stickbreak.verify import evaluate, mixture_rate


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
            ceiling = (2 * sympy.log(terms["sigma_n"]) + terms["T4"] / inputs["d"] ** 2).evalf(80)
            ours |= {
                f"log_upper_eigenvalue_{suffix}": ceiling,
                "n_eps_sq": terms["eps_n"] ** 2 * sympy.Integer(inputs["n"]),
            }
            # With 1/Sigma ~ Exp(1), the mass below the ceiling is exp(-1/ceiling).
            inside = -sympy.exp(-ceiling)
            masses = {"inside": inside, "outside": sympy.log(-inside)}
            for side, mass in masses.items():
                if not repaired and (key := f"log_variance_mass_{side}_printed") in values:
                    ours[key] = mass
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


def close(value, tolerance):
    return pytest.approx(float(sympy.Rational(value)), rel=tolerance, abs=0)


def left_and_right(claim, **point):
    claim = catalogue_claim(claim) if isinstance(claim, str) else claim
    return [float(side.doit().evalf(30)) for side in claim.sides(**point)]


def exactly(quantity):
    return evaluate(Claim(f"{quantity} > 0"), {}).sides[0][0].exact


def test_every_entry_is_in_the_catalogue(shared):
    text = (shared / "reference/boosted-hdp.md").read_text(encoding="utf-8")
    claims = {claim.id: claim for claim in catalogue_claims()}
    entries = re.findall(r"^### (\S+)\n(?:- .*\n| .*\n)*?- Verdict: (.*)", text, re.M)
    assert len(entries) == text.count("\n### ") - 1  # The five entropy terms share one heading.
    for id, verdict in entries:
        if verdict.startswith(("**false", "**misprint")):
            assert claims[id].expect == "refuted" and f"{id}-repaired" in claims
        elif verdict.startswith("**not checkable"):
            assert claims[id].expect == "cited"
        elif verdict.startswith("**true**") and "**False**" not in verdict:
            assert claims[id].expect in ("proved", "derived", "supported")
        assert id in claims


@cache
def rate_for(**arguments):
    return mixture_rate(**arguments, budget=120)


def test_reference_rates(reference):
    for inputs, values, tolerance in reference("rate-theorem3"):
        rate = rate_for(smoothness="supersmooth", dimension=inputs["d"], tails=inputs["r0"])
        sizes = {"n": inputs["n"], "nmax": inputs["n_max"]}
        assert str(rate.log_power) == values["log_exponent"]
        assert str(rate.imbalance.bound) == values["delta_sup"]
        assert rate.at(**sizes) == close(values["rate"], tolerance)
        assert float(rate.prior_mass_rate.subs(sizes)) == close(values["prop8_rate"], tolerance)
    for inputs, values, tolerance in reference("rate-theorem4"):
        model = {"dimension": inputs["d"], "kappa": inputs["kappa"], "tails": inputs["tau"]}
        balanced = rate_for(smoothness=inputs["beta"], **model)
        rate = rate_for(smoothness=inputs["beta"], largest_group=f"n^(1 + {inputs['a']})", **model)
        limit = sympy.limit(rate_for(**model).log_power, sympy.Symbol("beta"), sympy.oo)
        ours = [-balanced.power, rate.log_power, rate.imbalance.bound, rate.power, limit]
        keys = ["gamma", "t0", "a_sup", "power_of_n", "t0_limit_large_beta"]
        assert list(map(str, ours)) == [values[key] for key in keys]
        sizes = {"n": inputs["n"], "nmax": f"{inputs['n']}^(1 + {inputs['a']})"}
        assert rate.at(**sizes) == close(values["rate_at_t0"], tolerance)


def test_reference_rates_behind_the_sieve(reference):
    for inputs, values, tolerance in reference("sieve-"):
        rate = rate_for(
            smoothness=inputs.get("beta", "supersmooth"),
            dimension=inputs["d"],
            tails=inputs.get("r0") or inputs["tau"],
        )
        sizes = {"n": sympy.Integer(inputs["n"]), "nmax": sympy.Integer(inputs["n_max"])}
        assert rate.at(**sizes) ** 2 == close(values["theorem_rate_sq"], tolerance)
        x = sizes["n"] * rate.prior_mass_rate.subs(sizes) ** 2
        assert float(x) == close(values["n_epsbar_sq"], tolerance)


def test_reference_clusters(reference):
    for inputs, values, _ in reference("clusters-dp", "clusters-py"):
        assert exactly("py_clusters({alpha}, {theta}, {n})".format(**inputs)) == values["mean"]
    for inputs, values, _ in reference("clusters-hdp", "clusters-bhdp"):
        quantity = "hdp_clusters({theta}, {alpha_star}, {theta_star}, {n})".format(**inputs)
        assert exactly(quantity) == values["mean"]
    growth = catalogue_claim("clusters-bhdp-repaired")
    for inputs, values, tolerance in reference("clusters-large"):
        n = int(sympy.Rational(inputs["n"]))
        boosted, plain = (
            mean_clusters(concentration=1, discount=discount, strength=1, sizes=[n])
            for discount in (0.5, 0)
        )
        ours = {
            "dp_mean": growth.definition("tables", m=1, theta=1, n=sympy.Float(n, 120)),
            "hdp_mean": plain,
            "bhdp_mean": boosted,
            "bhdp_over_log_n": boosted / sympy.log(n),
            "bhdp_over_sqrt_log_n": boosted / sympy.sqrt(sympy.log(n)),
            "limit_of_last": growth.definition("py_constant", alpha="1/2", strength=1),
        }
        assert {k: float(v) for k, v in ours.items()} == {
            key: close(value, tolerance) for key, value in values.items()
        }


@pytest.mark.parametrize(
    ("entry", "keys", "ours"),
    [
        (
            "lemma6-gaussian",
            ["failure_probability", "bound"],
            lambda: left_and_right("lemma6-evidence-gaussian", v=4, z=2),
        ),
        (
            "union-test",
            ["value"],
            lambda: left_and_right("lemma5-errors", phi=["1/10", "1/5", "1/3"])[:1],
        ),
        (
            "degenerate-base-measure",
            ["min_hellinger"],
            lambda: [left_and_right("base-measure-support-gap", v="(1 + sqrt(5))/2")[0] ** 0.5],
        ),
        (
            "gaussian-cell-mass",
            ["mass", "mass_over_eps_sq"],
            lambda: [left_and_right("cell-mass", d=2, eps="1/100")[0] * k for k in (1, 1e4)],
        ),
        (
            "wishart-eigen-box",
            ["probability", "lower_bound"],
            lambda: left_and_right("eq5-inverse-wishart", nu=4, gap=[1, 1], t="1/2"),
        ),
        (
            "worked-example-boundary",
            ["rate"],
            lambda: left_and_right("theorem3-example", n1=10**8, n2="exp(100)/10^8")[:1],
        ),
    ],
)
def test_single_reference_values(reference, entry, keys, ours):
    ((_, values, tolerance),) = reference(entry)
    assert ours() == [close(values[key], max(tolerance, 1e-14)) for key in keys]
