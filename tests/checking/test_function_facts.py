"""Every fact that a proof may assume about a function, against mpmath."""

import itertools
from fractions import Fraction

import mpmath as mp
import pytest
from flint import arb, ctx, fmpq
from stickbreak.theory.functions import FUNCTIONS
from stickbreak.theory.language.syntax import parse_relations
from stickbreak.verify.kernel.balls import ENCLOSURES, Point
from stickbreak.verify.kernel.intervals import Interval, enclose
from stickbreak.verify.kernel.terms import call, symbol

GRID = [
    Fraction(x)
    for x in (
        "-7/2",
        "-2",
        "-1",
        "-3/10",
        "0",
        "1/1000",
        "1/2",
        "9/10",
        "1",
        "3/2",
        "2",
        "23/3",
        "40",
    )
]
NAMES = [
    name
    for name in FUNCTIONS
    if not name.startswith("polygamma_") or name[10:] in ("1", "2", "3", "16")
]
TOLERANCE = mp.mpf(10) ** -40


@pytest.fixture(autouse=True)
def sixty_digits():
    with mp.workdps(60):
        yield


def meets(oracle, conditions, point, strictly=False):
    for relation in (r for text in conditions for r in parse_relations(text)):
        truth = oracle.truth(relation, point)
        if truth is False or (truth is None and (strictly or "=" not in relation.operator)):
            return False
    return True


def points(oracle, function, conditions=(), strictly=False):
    grid = GRID if len(function.parameters) < 3 else GRID[4:11:2] + GRID[5:12:3]
    every = (
        dict(zip(function.parameters, p, strict=True))
        for p in itertools.product(grid, repeat=len(function.parameters))
    )
    found = [
        p
        for p in every
        if meets(oracle, function.domain, p, strictly) and meets(oracle, conditions, p)
    ]
    assert found, f"no test point for {function.name} where {conditions}"
    return found


def close(a, b):
    return abs(a - b) <= TOLERANCE * (1 + abs(a) + abs(b))


@pytest.mark.parametrize("name", NAMES)
def test_facts(oracle, name):
    function = FUNCTIONS[name]

    def f(point):
        return oracle.value(function.signature, point)

    for point in points(oracle, function):
        if function.definition:
            try:
                assert close(oracle.value(function.definition, point), f(point)), point
            except oracle.Undefined:
                continue
        low, high = function.extent
        assert (low is None or f(point) >= low) and (high is None or f(point) <= high + TOLERANCE)
        if function.same_sign_as:
            assert mp.sign(f(point)) == mp.sign(oracle.value(function.same_sign_as, point)), point
        for parameter, step in function.steps.items():
            assert close(
                f(point | {parameter: point[parameter] + 1}) - f(point), oracle.value(step, point)
            )
        for parameter, direction in function.monotone.items():
            further = point | {parameter: point[parameter] + Fraction(1, 20)}
            if meets(oracle, function.domain, further):
                assert direction * (f(further) - f(point)) >= -TOLERANCE
    for rule in function.rewrites:
        assert all(
            close(f(p), oracle.value(rule.formula, p)) for p in points(oracle, function, rule.when)
        )
    for sign, rules in ((1, function.lower_bounds), (-1, function.upper_bounds)):
        for rule in rules:
            for point in points(oracle, function, rule.when):
                assert sign * (f(point) - oracle.value(rule.formula, point)) >= -TOLERANCE, (
                    rule,
                    point,
                )
    for parameter, formula in function.derivatives.items():
        for point in points(oracle, function, strictly=True):
            h = Fraction(1, 10**18)
            slope = (
                (
                    f(point | {parameter: point[parameter] + h})
                    - f(point | {parameter: point[parameter] - h})
                )
                * 10**18
                / 2
            )
            assert abs(slope - oracle.value(formula, point)) <= 1e-20 * (1 + abs(slope)), point


@pytest.mark.parametrize("name", [name for name in NAMES if FUNCTIONS[name].expansions])
@pytest.mark.parametrize("order", [2, 4])
def test_expansion_errors_have_the_stated_order(oracle, name, order):
    function = FUNCTIONS[name]
    for point, terms in function.expansions:
        main, error = terms(order)
        ratios = []
        for size in (Fraction(21, 2), Fraction(21)):
            x = {"oo": size, "-oo": -size, "0": 1 / size**2, "1": 1 - 1 / size**2}[point]
            values = {"a": Fraction(7, 10), "b": Fraction(5, 2), "x": x}
            exact = oracle.value(function.signature, values, 400)
            with mp.workdps(400):
                miss, scale = (
                    abs(exact - oracle.value(main, values, 400)),
                    abs(oracle.value(error, values, 400)),
                )
            assert scale or miss <= abs(exact) * TOLERANCE
            ratios.append(miss / scale if scale else 0)
        assert ratios[1] <= max(1.5 * ratios[0], 1), (point, ratios)


@pytest.mark.parametrize("name", [name for name in NAMES if not FUNCTIONS[name].definition])
def test_enclosures_hold_the_true_values(oracle, name):
    function = FUNCTIONS[name]
    assert name in ENCLOSURES
    variables = [symbol(parameter) for parameter in function.parameters]
    term = call(name, *variables)
    for point in points(oracle, function):
        exact = [fmpq(value.numerator, value.denominator) for value in point.values()]
        with ctx.workprec(200):
            true = arb(mp.nstr(oracle.value(function.signature, point), 55)) * arb(1, 1e-50)
            value = arb(Point(dict(zip(variables, exact, strict=True))).value(term))
            assert value.overlaps(true) and value.rad() < 1e-15 * (1 + abs(true)), point
            for below, above in ((0, 3), (fmpq(1, 100), fmpq(1, 100)), (5, 0)):
                box = {
                    v: Interval(arb(x - below).lower(), arb(x + above).upper())
                    for v, x in zip(variables, exact, strict=True)
                }
                low, high = enclose(term, box)
                assert not (low > true or high < true), (point, below, above)


@pytest.mark.parametrize("x", [10, 2_900, 3_001, 3_200, 7_000])
def test_incomplete_gamma_with_a_large_shape(oracle, x):
    a, y = symbol("a"), symbol("y")
    value = Point({a: fmpq(6_001, 2), y: fmpq(x)}).value(call("gammainc", a, y))
    with ctx.workprec(200):
        true = arb(mp.nstr(oracle.value(f"gammainc(6001/2, {x})"), 55)) * arb(1, 1e-50)
        assert arb(value).overlaps(true) and arb(value).rel_accuracy_bits() > 50
