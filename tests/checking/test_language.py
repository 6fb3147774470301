"""Parsing, claim files, and the SymPy forms."""

from fractions import Fraction

import pytest
import sympy
from stickbreak.theory import Claim, ClaimError, load_claims
from stickbreak.theory.claim_files import BadClaim, read_entries
from stickbreak.theory.language.syntax import parse_expression
from stickbreak.verify import check


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", "1/2"),
        ("1/2/4", "1/8"),
        ("1 - 2 - 3", -4),
        ("1e-3*10", "1/100"),
        ("2*-3", -6),
    ],
)
def test_precedence_and_exact_decimals(text, value):
    assert parse_expression(text).value == Fraction(value)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("gama(x) > 0", r"did you mean gamma\? \(column 1\)"),
        ("2x > 0", r"write \* to multiply \(column 2\)"),
        ("x = 1", "write == for equality"),
        ("log(x > 0", r"expected '\)'"),
        ("x + 1", "expected a relation"),
        ("log(x, 2) > 0", "wrong number of arguments"),
        ("9**9**9**9 > 1", "more than 4,000 digits"),
        ("1e999999999 > 1", "more than 4,000 digits"),
        ("(" * 10_000 + "x" + ")" * 10_000 + " > 0", "nested more than 100 deep"),
        ("-" * 10_000 + "x > 0", "nested more than 100 deep"),
        ("__import__('os').system('true') > 0", "expected a number"),
        ("x.real > 0", "found '.'"),
        ("x << 1", "a claim with a limit"),
        ("py_moment(a, t, 2, F) > 0", "expected a list"),
        ("sum(1/i^2, i, 1, oo) < 2", "sums are finite"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_statements_name_the_cause(statement, message):
    with pytest.raises(ClaimError, match=message):
        Claim(statement)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"let": {"a": "b", "b": "a"}}, "circular"),
        ({"let": {"a0": "x + x"} | {f"a{i + 1}": f"a{i} + a{i}" for i in range(40)}}, "too large"),
        ({"integers": ["m"]}, "m is not a symbol"),
        ({"limit": "n to oo"}, "limit must look like"),
        ({"limit": "n -> oo"}, "n is not a free symbol"),
        ({"expect": "true"}, "choose from"),
        ({"uses": [{"statement": "x > 1"}]}, "has no source"),
    ],
)
def test_bad_parts_name_the_cause(parts, message):
    with pytest.raises(ClaimError, match=message):
        Claim("x > 0", **parts)


def test_any_name_can_be_a_symbol():
    claim = Claim("beta(lambda, gamma) + beta + N + S + I > 0")
    assert claim.symbols == ("I", "N", "S", "beta", "gamma", "lambda")


def test_sympy_relations_bring_their_assumptions():
    x, n = sympy.Symbol("x", positive=True), sympy.Symbol("n", integer=True, positive=True)
    assert check(Claim((1 + x) ** n >= 1 + n * x)).verdict == "proved"
    assert Claim(sympy.gamma(x) >= 0.1234567890123456).statement.endswith("0.1234567890123456")
    with pytest.raises(ClaimError, match="already reduced"):
        Claim(x > 0)


def test_sides_round_trip_through_sympy():
    claim = Claim(
        "betainc(a, 2, x) + gammainc(a, x)*Phi(x) <= sum(rf(a, i), i, 1, n)", integers=["n"]
    )
    left, right = claim.sides()
    again = Claim(sympy.Le(left, right))
    point = {"a": "3/2", "x": "1/3", "n": 3}
    assert [float(side) for side in again.sides(**point)] == pytest.approx(
        [float(side) for side in claim.sides(**point)]
    )


def test_one_bad_claim_leaves_the_others(tmp_path):
    path = tmp_path / "a.toml"
    claims = [f'[[claim]]\nstatement = "{text}"\n' for text in ("x >", "x^2 >= 0", "1 > 0")]
    path.write_text("".join(claims) + "were = []")
    first, second, third = read_entries(path)
    assert (
        isinstance(first, BadClaim) and second.id == "a-2" and "did you mean where" in third.message
    )
    with pytest.raises(ClaimError, match="claim a-1"):
        load_claims(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no"),
        ("[claim]\nstatement = '1 > 0'", "double brackets"),
        ("format = 2", "upgrade"),
        ("x = " + "[" * 10_000, "not valid TOML"),
    ],
    ids=range(4),
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    (tmp_path / "a.toml").write_text(content)
    with pytest.raises(ClaimError, match=message):
        load_claims(tmp_path / "a.toml")
