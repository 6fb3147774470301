"""Random claims and near misses of true ones: mpmath must agree with every verdict.

Set STICKBREAK_SOUNDNESS to the number of claims of each kind for a long run.
"""

import os
import random
import re
from collections import Counter
from fractions import Fraction

import mpmath as mp
import pytest
from stickbreak.theory import Claim
from stickbreak.verify import Result, check_each

COUNT = int(os.environ.get("STICKBREAK_SOUNDNESS", 40))
SEED = int(os.environ.get("STICKBREAK_SEED", 0))
BUDGET = 0.4
RANGES = [(0, 1), (0, None), (1, None), (-1, 1), (None, None), (None, 0), (0, 3), (-3, 2), (2, 5)]
SHAPES = (
    *("({}) + ({})", "({}) - ({})", "({})*({})", "({})/({})", "({})^({})", "max({}, {})") * 2,
    *("exp({})", "log({})", "sqrt({})", "({})^2", "log(1 + ({})^2)", "exp(-({}))") * 2,
    *("abs({})", "floor({})", "ceil({})", "min({}, {})", "({})^3", "({})^(1/3)", "({})^(-1)"),
    *("gamma({})", "loggamma({})", "digamma({})", "erf({})", "Phi({})", "factorial({})"),
    *("sin({})", "cos({})", "atan({})", "tanh({})", "cosh({})", "sqrt(({})^2)", "log(({})^2)"),
    *("gammainc(2, {})", "betainc(1/2, 2, {})", "rf({}, n)", "binomial(n, {})", "({})^n"),
    "sum(({})/i, i, 1, n)",
)
TIGHT = [
    ("log(1 + x)", "x", {"x": (-1, None)}),
    ("1 + x", "exp(x)", {"x": (None, None)}),
    ("x - x^2/2", "log(1 + x)", {"x": (0, None)}),
    ("gamma(1 + x)", "1", {"x": (0, 1)}),
    ("sin(x)/x", "1", {"x": (0, 3)}),
    ("erfc(x)", "exp(-x^2)", {"x": (0, None)}),
    ("log(x) - 1/x", "digamma(x)", {"x": (0, None)}),
    ("2*sqrt(x*y)", "x + y", {"x": (0, None), "y": (0, None)}),
    ("(1 + x)^y", "1 + x*y", {"x": (-1, None), "y": (0, 1)}),
    ("x - y", "x*log(x/y)", {"x": (0, None), "y": (0, None)}),
    ("gamma(x + y)", "x^y*gamma(x)", {"x": (0, None), "y": (0, 1)}),
    ("1 + n*x", "(1 + x)^n", {"x": (-1, None), "n": (0, None)}),
    ("(n/E)^n*sqrt(2*pi*n)", "factorial(n)", {"n": (1, None)}),
    ("sum(1/i, i, 1, n)", "1 + log(n)", {"n": (1, None)}),
    ("binomial(2*n, n)", "4^n/sqrt(pi*n)", {"n": (1, None)}),
    ("x^x", "1", {"x": (0, 1)}),
    ("gammainc(y, x)", "x^y/gamma(y + 1)", {"x": (0, None), "y": (0, None)}),
    ("x - 1", "floor(x)", {"x": (None, None)}),
]


def expression(rng, names, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*names, *names, "0", "1", "2", "1/2", "-1", "3"])
    shape = rng.choice([s for s in SHAPES if "n" in names or not re.search(r"\bn\b", s)])
    return shape.format(*(expression(rng, names, depth - 1) for _ in range(shape.count("{}"))))


def grid(rng, name, low, high):
    """Ends, points close to them, simple points and random ones."""
    start, end = Fraction(-40 if low is None else low), Fraction(40 if high is None else high)
    if name == "n":
        return [
            Fraction(n)
            for n in (*range(int(start), 12), 17, 30, 101)
            if start <= n <= max(end, 101 * (high is None))
        ]
    offsets = [Fraction(1, 10**k) for k in (1, 2, 4, 9)]
    points = [start, end, *(start + d for d in offsets), *(end - d for d in offsets)]
    points += [Fraction(k, 4) + d for k in range(-8, 13) for d in (0, Fraction(1, 1000))]
    points += [start + (end - start) * Fraction(rng.randrange(1, 997), 997) for _ in range(25)]
    return [p for p in points if start <= p <= end] + [Fraction(10**6)] * (high is None)


def posed(rng, statement, ranges):
    where = []
    for name, (low, high) in ranges.items():
        where += [f"{name} {rng.choice(['>', '>='])} {low}"] * (low is not None)
        where += [f"{name} {rng.choice(['<', '<='])} {high}"] * (high is not None)
        where += [f"{name} == {name}"]
    if len(ranges) > 1 and rng.random() < 0.3:
        first, second = ranges
        where.append(
            rng.choice(
                [f"{first} <= {second}", f"{first}*{second} < 1", f"{first} + {second} >= 1"]
            )
        )
    return Claim(statement, where, integers=["n"] * ("n" in ranges)), ranges


def random_claim(rng):
    names = rng.choice([["x"], ["x"], ["x", "y"], ["x", "n"], ["n"]])
    ranges = {
        name: rng.choice([(0, None), (1, None), (0, 5)] if name == "n" else RANGES)
        for name in names
    }
    left = expression(rng, names, 3)
    right = rng.choice([expression(rng, names, 2), "0", f"({left})*({expression(rng, names, 1)})"])
    return posed(
        rng, f"{left} {rng.choice(['<', '<=', '>', '>=', '<=', '>=', '=='])} {right}", ranges
    )


def near_miss(rng):
    left, right, ranges = rng.choice(TIGHT)
    name, tiny = rng.choice(list(ranges)), f"{rng.choice('+-')} 10^-{rng.choice([1, 3, 9, 20])}"
    low, high = ranges[name]
    match rng.randrange(5):
        case 0:
            right = f"({right})*(1 {tiny})"
        case 1:
            right = f"{right} {tiny}*{name}^{rng.randrange(4)}"
        case 2:
            ranges = ranges | {
                name: (None if low is None else low - 1, None if high is None else high + 1)
            }
        case 3:
            both = f"(({name} - 2)/({name} - 2))"
            left, right = rng.choice(
                [
                    (f"{both}*({left})", right),
                    (f"({left})^2", f"({right})^2"),
                    (f"1/({right})", f"1/({left})"),
                ]
            )
    return posed(rng, f"{left} {rng.choice(['<', '<=', '<='])} {right}", ranges)


def in_domain(oracle, claim, point):
    truths = [(oracle.truth(c, point), c.operator) for c in claim.conditions]
    return all(truth or (truth is None and "=" in operator) for truth, operator in truths)


def confirm_proof(oracle, claim, ranges, rng):
    grids = {name: grid(rng, name, *limits) for name, limits in ranges.items()}
    (relation,) = claim.relations
    points = [{name: rng.choice(values) for name, values in grids.items()} for _ in range(250)]
    for point in {tuple(p.items()): p for p in points}.values():
        try:
            if in_domain(oracle, claim, point):
                assert oracle.truth(relation, point) is not False, (claim, point)
                if relation.operator in "<>" and all(
                    v.denominator <= 4 and abs(v) < 4 for v in point.values()
                ):
                    assert (
                        oracle.truth(relation, point)
                        or oracle.truth(relation, point, 400)
                        or _is_tiny(oracle, relation, point)
                    ), (claim, point)
        except oracle.Undefined:
            pytest.fail(f"proved, yet undefined at {point}: {claim}")
        except (OverflowError, mp.libmp.NoConvergence):
            continue


def _is_tiny(oracle, relation, point):
    """A strict gap too small for the oracle's tolerance, though not 0."""
    return oracle.value(relation.left, point, 400) != oracle.value(relation.right, point, 400)


def confirm_witness(oracle, claim, witness):
    (relation,) = claim.relations
    try:
        assert in_domain(oracle, claim, witness), (claim, witness)
        assert oracle.truth(relation, witness, 300) is not True, (claim, witness)
    except (OverflowError, mp.libmp.NoConvergence):
        pass


@pytest.mark.parametrize("generate", [random_claim, near_miss])
def test_pointwise_verdicts_survive_mpmath(oracle, generate):
    rng = random.Random(SEED)
    cases = [generate(rng) for _ in range(COUNT)]
    verdicts = Counter()
    for position, result in check_each([claim for claim, _ in cases], budget=BUDGET):
        claim, ranges = cases[position]
        if isinstance(result, Result):
            assert "fault" not in result.method, (claim, result.method)
            verdicts[result.verdict] += 1
            if result.verdict == "proved":
                confirm_proof(oracle, claim, ranges, rng)
            elif result.verdict == "refuted":
                confirm_witness(oracle, claim, result.witness)
    print(generate.__name__, dict(verdicts))
    assert verdicts["proved"] and verdicts["refuted"]


# Each factor with its logarithm, in terms of L = log(n) and its exponent c.
FACTORS = {
    "n^({})": lambda L, c: c * L,
    "(n + 1)^({})": lambda L, c: c * L,
    "log(n)^({})": lambda L, c: c * mp.log(L),
    "log(log(n))^(4*({}))": lambda L, c: 4 * c * mp.log(mp.log(L)),
    "exp(({})*sqrt(log(n)))": lambda L, c: c * mp.sqrt(L),
    "(1 + ({})/n)^n": lambda L, c: c,
    "log(1 + n^({}))": lambda L, c: c * L if c < 0 else mp.log(c * L if c else mp.log(2)),
    "(1 - exp(-n^({})))": lambda L, c: c * L if c < 0 else 0 if c else mp.log(1 - 1 / mp.e),
}
EXPONENTS = ["a", "2*a", "1 - a", "1/2", "-1", "2", "a - 1/2", "-a", "0"]
DOMAINS = {"0 < a < 1": ["1/4", "1/2", "3/4"], "a >= 1": ["1", "2"], "0 < a <= 1/2": ["1/4", "1/2"]}


def growth(rng):
    return [
        [(rng.choice(list(FACTORS)), rng.choice(EXPONENTS)) for _ in range(rng.randint(1, 2))]
        for _ in range(rng.randint(1, 2))
    ]


def growth_text(terms):
    return " + ".join("*".join(shape.format(c) for shape, c in term) for term in terms)


def holds_far_out(oracle, left, relation, right, a):
    """From the ratio at n = exp(1e600) and exp(1e1800); exponents are multiples of 1/4 or so."""

    def size(terms, L):
        logs = [
            sum(FACTORS[shape](L, oracle.value(c, {"a": a}, 1900)) for shape, c in term)
            for term in terms
        ]
        return max(logs) + mp.log(sum(mp.exp(max(x - max(logs), -999)) for x in logs))

    with mp.workdps(1900):
        near, far = (
            size(left, L) - size(right, L) for L in (mp.mpf(10) ** 600, mp.mpf(10) ** 1800)
        )
    trend = 0 if abs(far - near) < 0.01 else mp.sign(far - near)
    return {
        "<<": trend < 0,
        "<~": trend <= 0,
        "~~": trend == 0,
        "~": trend == 0 and abs(far) < 0.01,
    }[relation]


def test_asymptotic_verdicts_agree_with_values_far_out(oracle):
    rng = random.Random(SEED)
    cases = []
    for _ in range(COUNT):
        left, right = growth(rng), growth(rng)
        right = rng.choice([right, right + left, [term + right[0] for term in left]])
        cases.append((left, rng.choice(["<<", "<~", "~~", "~"]), right))
    claims = [
        Claim(
            f"{growth_text(left)} {relation} {growth_text(right)}",
            [rng.choice(list(DOMAINS)), "n > 1"],
            limit="n -> oo",
        )
        for left, relation, right in cases
    ]
    verdicts = Counter()
    for position, result in check_each(claims, budget=2):
        claim, case = claims[position], cases[position]
        verdicts[result.verdict] += 1
        if result.verdict == "proved":
            assert all(
                holds_far_out(oracle, *case, Fraction(a)) for a in DOMAINS[claim.where[0]]
            ), claim
        elif result.verdict == "refuted":
            assert not holds_far_out(oracle, *case, result.witness["a"]), (claim, result.witness)
    print("asymptotic", dict(verdicts))
    assert verdicts["proved"] and verdicts["refuted"]
