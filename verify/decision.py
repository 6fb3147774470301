"""Choosing the methods that fit a claim, and turning what they find into one verdict."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ..theory.claim import Claim
from .asymptotic import limit_claims
from .budget import Deadline, OutOfTime
from .constants import exhibit_constants
from .domain import is_inhabited, require_inhabited
from .families.case_by_case import decide_family
from .families.cases import Cases
from .families.derivation import Gap
from .families.induction import by_induction_on_length
from .families.trust import citations, derive
from .kernel.polynomials import TooLarge
from .kernel.translation import NeedsValue
from .pointwise import Outcome
from .problem import Problem
from .proof.search import Prover
from .result import (
    Cited,
    Derived,
    Evidence,
    InconsistencyError,
    Proved,
    Refuted,
    Supported,
    Trial,
    Undecided,
    point_text,
)
from .single_case import decide_case, quick_refutation

_CASES_BEFORE_DERIVING = 8
Lemma = Callable[[Claim], Evidence]


def decide(
    claim: Claim, deadline: Deadline, seed: int, known: Mapping[Claim, Evidence] | None = None
) -> Outcome:
    """Runs in this process, and keeps to the deadline only as far as library calls return.

    `known` holds the verdicts of prerequisites that have been checked already.
    """

    def lemma(other: Claim) -> Evidence:
        return (known or {}).get(other) or decide(other, deadline, seed, known).evidence

    try:
        outcome = _decide(claim, deadline, seed, lemma)
    except OutOfTime:
        outcome = Outcome(Undecided("the time ran out; raise the budget"))
    except (TooLarge, RecursionError) as error:
        outcome = Outcome(Undecided(f"too large for the prover: {error}".removesuffix(": ")))
    except NeedsValue as need:
        outcome = Outcome(
            Undecided(f"`{need.args[0]}` must be an integer; list its symbols in `integers`")
        )
    if claim.expect == "cited" and claim.source and isinstance(outcome.evidence, Undecided):
        try:
            return Outcome(Cited("taken on trust", citations(claim, lemma)))
        except Gap as gap:
            return Outcome(Undecided(f"it cannot be taken on trust: {gap}"))
    return outcome


def _first_cases(claim: Claim, count: int, deadline: Deadline) -> list[Problem]:
    return list(islice(Cases(claim, Prover(deadline)), count))


def _decide(claim: Claim, deadline: Deadline, seed: int, lemma: Lemma) -> Outcome:
    first = _first_cases(claim, _CASES_BEFORE_DERIVING, deadline)
    is_family = not first or bool(first[0].fixed)
    if first and claim.approach and claim.approach.variable in first[0].fixed:
        return Outcome(
            Undecided("the limit variable cannot yet be a length or a moment's exponent")
        )
    has_derivation, failure = bool(claim.steps or claim.uses or claim.lemmas), ""
    if claim.is_about_unknowns:
        if claim.exists or not has_derivation:
            return Outcome(Undecided("only a derivation, without `exists`, can speak of unknowns"))
        return Outcome(_by_derivation(claim, first, deadline, seed, lemma))
    if claim.exists and is_family:
        return Outcome(Undecided("`exists` cannot yet be used with vectors or symbolic exponents"))
    if claim.exists:
        return Outcome(_decide_existence(first[0], deadline, seed))
    if has_derivation or (is_family and claim.vectors and not claim.is_random):
        refuted, tightness = quick_refutation(first, deadline.share(0.2), seed)
        share = deadline.share(0.85 if has_derivation else 0.25)
        evidence = refuted or _by_derivation(claim, first, share, seed, lemma)
        if not isinstance(evidence, Undecided):
            return Outcome(evidence, tightness)
        failure = evidence.method if has_derivation else ""
        with suppress(OutOfTime, ArithmeticError):
            prover = Prover(deadline.share(0.15))
            if not claim.is_random and (proved := by_induction_on_length(claim, prover)):
                return Outcome(proved, tightness)
    outcome = (
        decide_family(claim, deadline, seed) if is_family else decide_case(first[0], deadline, seed)
    )
    if failure and not isinstance(outcome.evidence, Refuted):
        method = f"{failure}; without it: {outcome.evidence.method}"
        return outcome._replace(evidence=replace(outcome.evidence, method=method))
    return outcome


def _refuted_in_the_limit(problem: Problem, prover: Prover) -> Refuted | None:
    with suppress(OutOfTime):
        sides = limit_claims(problem, prover)
        found = () if isinstance(sides, Undecided) else (side.refutation() for side in sides)
        return next(filter(None, found), None)
    return None


def _decide_existence(problem: Problem, deadline: Deadline, seed: int) -> Evidence:
    prover = Prover(deadline.share(0.3))
    if doubt := require_inhabited(problem.region, prover):
        return doubt
    if problem.claim.limit and (refuted := _refuted_in_the_limit(problem, prover)):
        return refuted
    return exhibit_constants(problem, deadline, seed, lambda c, d: decide(c, d, seed).evidence)


def _by_derivation(
    claim: Claim, first: list[Problem], deadline: Deadline, seed: int, lemma: Lemma
) -> Evidence:
    prover = Prover(deadline)

    def doubt(result: Claim) -> str | None:
        if result.mentioned_unknowns:
            return None
        share, cases = Deadline(min(0.5, deadline.left)), _first_cases(result, 4, deadline)
        refuted = quick_refutation(cases, share, seed)[0]
        if result.limit and cases:
            refuted = _refuted_in_the_limit(cases[0], Prover(share))
        return refuted and (point_text(refuted.witness) or "its one point")

    if not any(is_inhabited(problem.region, prover) for problem in first):
        return Undecided("no point of the domain was found; it may be empty")
    if not claim.limit:
        return derive(claim, prover, lemma, doubt)
    sides = limit_claims(first[0], prover)
    if (
        isinstance(sides, Undecided)
        or first[0].fixed
        or len(sides) > 1
        or not sides[0].is_inhabited()
    ):
        return Undecided(
            "a derivation needs a one-sided limit, no vectors, and a sequence in its domain"
        )
    return derive(claim, prover, lemma, doubt, sides[0].setting)


def _rests_on_formulas(evidence: Evidence) -> bool:
    is_partial_proof = isinstance(evidence, Supported) and not evidence.trials
    return is_partial_proof or isinstance(evidence, Proved | Derived | Refuted)


def cross_checked(claim: Claim, evidence: Evidence, deadline: Deadline, seed: int) -> list[Trial]:
    """Simulate a claim that formulas have decided; raises `InconsistencyError` if they disagree."""
    if (
        not claim.is_random
        or claim.limit
        or claim.exists
        or claim.is_about_unknowns
        or not _rests_on_formulas(evidence)
    ):
        return []
    from .simulation.verdicts import cross_check

    # The first case of a family is often trivial, and small ones have formulas to compare.
    cases = _first_cases(claim, _CASES_BEFORE_DERIVING, Deadline(60))
    problems = cases[1::3] or cases
    trials = cross_check(
        problems, [evidence.witness] if isinstance(evidence, Refuted) else [], deadline, seed
    )
    for trial in trials:
        if trial.holds is False and not isinstance(evidence, Refuted):
            raise InconsistencyError(
                f"{claim.id} is {evidence.verdict}, but simulation contradicts it at"
                f" {point_text(trial.point)}. A cited result is false, or stickbreak is at fault."
            )
    return trials
