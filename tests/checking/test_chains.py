"""Derivations over limits and unknown functions, induction on length, and what must not pass."""

from dataclasses import replace

import pytest
from stickbreak.report import claims_page
from stickbreak.theory import Claim, ClaimError, Step, catalogue_claim, load_claims
from stickbreak.verify import check, evaluate, proof_graph
from stickbreak.verify.budget import Deadline
from stickbreak.verify.decision import decide
from stickbreak.verify.result import Proved, Refuted

BUDGET = 60
LOG_IS_SMALL = Claim("log(x) <= c*x", ["c > 0"], limit="x -> oo", id="small")
TAIL = Claim("f(n) <= c/n", ["n > 0", "c > 0"], unknowns=["f", "c"], id="tail", source="a book")


def by_small(statement, where=(), limit="n -> oo", **substitute):
    claim = Claim(
        statement,
        where,
        limit=limit,
        lemmas=[LOG_IS_SMALL],
        steps=[Step(statement, "small", substitute)],
    )
    return check(claim, budget=BUDGET)


def test_a_lemma_with_a_limit_applies_along_another():
    assert "1 checked step" in by_small("log(n^2) <= n^2/7", x="n^2", c="1/7").method
    assert "1 checked step" in by_small("log(1/e) <= 1/e/7", (), "e -> 0+", x="1/e", c="1/7").method


@pytest.mark.parametrize(
    ("statement", "where", "substitute"),
    [
        ("log(n) <= 1", [], {"x": "n", "c": "1/n"}),
        ("log(n) <= s*n", ["0 < s <= 1/n"], {"x": "n", "c": "s"}),
        ("log(2 + 1/n) <= (2 + 1/n)/100", [], {"x": "2 + 1/n", "c": "1/100"}),
        ("log(s) <= s/100", ["2 <= s <= n"], {"x": "s", "c": "1/100"}),
    ],
)
def test_it_needs_fixed_parameters_and_a_variable_that_grows(statement, where, substitute):
    assert by_small(statement, where, **substitute).verdict == "refuted"


def test_it_says_nothing_at_each_point():
    assert by_small("log(n) <= n/100", ["n > 1"], None, x="n", c="1/100").verdict == "refuted"


def about_f(statement="f(n) <= eta", **parts):
    settings = {"limit": "n -> oo", "unknowns": ["f", "c"], "uses": [TAIL]} | parts
    return check(Claim(statement, ["eta > 0", "c > 0"], **settings), budget=BUDGET)


def test_unknowns_are_known_only_through_citations():
    assert about_f().verdict == "derived"
    assert about_f(uses=[]).verdict == "undecided"
    assert about_f("f(n) <= eta/n").verdict == "undecided"
    assert about_f("f(2*n) <= eta").verdict == "undecided"
    with pytest.raises(ClaimError, match="about an unknown"):
        evaluate(TAIL, {"n": 1, "c": 1})


def test_an_unknown_constant_cannot_be_chosen():
    step = Step("f(n) <= eta/n", "tail", {"c": "eta"})
    assert "unknown constant c" in about_f("f(n) <= eta/n", steps=[step]).method
    renamed = Claim("f(n) <= c/n", ["n > 0"], let={"c": "1/9"}, unknowns=["f", "c"], uses=[TAIL])
    assert check(renamed, budget=BUDGET).verdict == "undecided"


@pytest.mark.parametrize(
    ("statement", "where"),
    [("K <= n", ["0 < K <= f(n)"]), ("K <= n", ["K >= f(n)"]), ("K <= n/2", ["1 <= K <= m <= n"])],
)
def test_what_a_sequence_bounds_is_a_sequence(statement, where):
    claim = Claim(statement, where, limit="n -> oo", unknowns=["f"], steps=["n > 0"])
    assert "K" in claim.sequences
    assert check(claim, budget=3).verdict not in ("proved", "derived")


def test_a_citation_about_a_constant_alone():
    cited = Claim("c >= 2", unknowns=["c"], source="a book")
    claim = Claim("c*x >= x", ["x > 0"], unknowns=["c"], uses=[cited])
    assert check(claim, budget=BUDGET).verdict == "derived"


def test_unknowns_that_make_no_sense():
    with pytest.raises(ClaimError, match="cannot vary"):
        Claim("f(1) <= 1/1000", ["c > 0"], limit="c -> 0+", unknowns=["f", "c"], uses=[TAIL])
    with pytest.raises(ClaimError, match="a function already"):
        Claim("Phi(x) < 1", unknowns=["Phi"])
    vacuous = Claim("f(x) > 5", ["f(x) > 1", "f(x) < 0"], unknowns=["f"], steps=["x^2 >= 0"])
    assert "contradict" in check(vacuous, budget=BUDGET).method
    assert "with a constant" in about_f("f(n) << 1").method


def test_a_citation_stands_only_while_what_it_needs_does():
    for need, verdicts in (("x^2 >= 0", ("cited", "derived")), ("x^2 > 0", ("undecided",) * 2)):
        cited = replace(TAIL, needs=[Claim(need, id="need")], expect="cited")
        results = [check(cited, budget=BUDGET), about_f(uses=[cited])]
        assert tuple(result.verdict for result in results) == verdicts
    assert "need, which is refuted" in results[1].method
    assert "does not close" in claims_page(results[1:])


def test_a_false_citation_with_a_limit_is_noticed():
    false = Claim("n <= log(n)^9", limit="n -> oo", id="false", source="a friend")
    claim = Claim("f(n) + n <= f(n) + log(n)^9 + 1", limit="n -> oo", unknowns=["f"], uses=[false])
    assert check(claim, budget=BUDGET).verdict == "undecided"


def test_a_file_may_lean_on_the_catalogue(tmp_path):
    (tmp_path / "mine.toml").write_text("""
        [[claim]]
        statement = "(1 + eps^2)^(-n) <= exp(-n*eps^2/4)"
        where = ["0 < eps <= 1", "n >= 1"]
        lemmas = ["remainder-4-repaired"]
        [[claim.steps]]
        statement = "(1 + eps^2)^(-n) <= exp(-n*eps^2/2)"
        by = "remainder-4-repaired"
        substitute = { a3 = "1" }
    """)
    result = check(*load_claims(tmp_path / "mine.toml"), budget=BUDGET)
    (lemma,) = proof_graph(result).below
    assert (result.verdict, lemma.verdict, lemma.printed.id) == ("proved", "proved", "remainder-4")
    assert "The chain closes" in claims_page([result])


def with_lemmas_granted(claim, refuted=None):
    known = {lemma: Proved("", []) for lemma in claim.prerequisites}
    known |= {lemma: Refuted("", {}) for lemma in known if lemma.id == refuted}
    return decide(claim, Deadline(BUDGET), 0, known).evidence


@pytest.mark.parametrize(
    ("id", "old", "new"),
    [
        ("theorem3-contraction", "delta < 1/(D + 2)", "delta < 1/D"),
        ("theorem3-contraction", "C > c_factors*c_cells", "C > 0"),
        ("theorem4-contraction", "a < 2*beta/d_star", "a < 3*beta/d_star"),
        ("prop8-supersmooth-mass", "C > c_factors*c_cells", "C > c_cells"),
    ],
)
def test_a_weakened_hypothesis_breaks_a_theorem(id, old, new, monkeypatch):
    monkeypatch.setattr("stickbreak.verify.families.derivation._DEPTH", 1)
    claim = catalogue_claim(id)
    assert with_lemmas_granted(claim).verdict != "undecided"
    weakened = replace(claim, where=[text.replace(old, new) for text in claim.where])
    assert "the hypothesis" in with_lemmas_granted(weakened).method


def test_a_refuted_lemma_breaks_the_chain():
    failed = with_lemmas_granted(catalogue_claim("eq12-prior-mass"), "n-versus-n0-repaired")
    assert "n-versus-n0-repaired, which is refuted" in failed.method


@pytest.mark.parametrize(
    ("statement", "where", "is_true"),
    [
        ("prod(1 + x[i], i, 1, k) >= 1 + sum(x[i], i, 1, k)", ["x[i] >= 0"], True),
        ("sum(x[i], i, 1, k)^2 >= sum(x[i]^2, i, 1, k)", ["x[i] >= 0"], True),
        ("prod(1 + x[i], i, 1, k) >= 1 + sum(x[i], i, 1, k)", ["x[i] >= -1"], False),
        ("sum(x[i], i, 1, k) <= 200", ["0 <= x[i] <= 1"], False),
        ("sum(x[i], i, 1, k) >= k", ["x[1] >= 1", "x[i] >= 0"], False),
        ("sum(x[i], i, 1, k) >= k", ["x[k] >= 1", "x[i] >= 0"], False),
        ("prod(x[i], i, 1, k) >= 1", ["sum(x[i], i, 1, k) >= k", "x[i] > 0"], False),
        ("sum(x[i], i, 1, k) <= 1", ["0 <= x[i] <= 1/2^(k - 1)", "k >= 1"], None),
    ],
)
def test_induction_on_length(statement, where, is_true):
    result = check(Claim(statement, where, vectors={"x": "k"}), budget=BUDGET if is_true else 4)
    assert (result.verdict == "proved") == is_true or is_true is None
    assert ("induction on the length" in result.method) == bool(is_true)


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("log(s) + sqrt(s) <~ n", "proved"),
        ("log(s) + s^2 <~ n", "refuted"),
        ("(log(s) - 3)*(n - log(s)) > 0", "proved"),
        ("(log(s) - 3)*(log(s) - n) > 0", "refuted"),
        ("1/(log(s) - n)^3 >= 0", "refuted"),
    ],
)
def test_sums_and_products_of_a_sequence(statement, verdict):
    claim = Claim(statement, ["sqrt(n) <= s <= n"], limit="n -> oo")
    assert check(claim, budget=BUDGET).verdict == verdict
