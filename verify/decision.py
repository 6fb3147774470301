"""Choosing the methods that fit a claim, and turning what they find into one verdict."""

from dataclasses import replace
from itertools import islice

from ..theory.claim import Claim
from ..theory.errors import ClaimError
from .asymptotic import decide_asymptotic, limit_claims
from .budget import Deadline, OutOfTime
from .constants import exhibit_constants
from .domain import is_inhabited, refuse_if_outside_process, require_inhabited, undefined_somewhere
from .families.cases import Cases
from .families.derivation import derive
from .kernel.polynomials import TooLarge
from .kernel.translation import NeedsValue
from .pointwise import Outcome, decide_pointwise, first_look
from .problem import Problem
from .proof.search import Prover
from .result import (
    Citation,
    Cited,
    Contradicted,
    Derived,
    Evidence,
    InconsistencyError,
    ProofLine,
    Proved,
    Refuted,
    Supported,
    Tightness,
    Trial,
    Undecided,
    point_text,
)
from .search.counterexample import Hunt

_CASES_BEFORE_DERIVING = 8
_CASES_OF_AN_INFINITE_FAMILY = 15
_CASES_TO_SIMULATE = 6
_MAX_CASES = 5_000


def decide(claim: Claim, deadline: Deadline, seed: int) -> Outcome:
    """Runs in this process, and keeps to the deadline only as far as library calls return."""
    try:
        outcome = _decide(claim, deadline, seed)
    except OutOfTime:
        outcome = Outcome(Undecided("the time ran out; raise the budget"))
    except (TooLarge, RecursionError) as error:
        outcome = Outcome(Undecided(f"too large for the prover: {error}".removesuffix(": ")))
    except NeedsValue as need:
        outcome = Outcome(
            Undecided(f"`{need.args[0]}` must be an integer; list its symbols in `integers`")
        )
    if claim.expect == "cited" and claim.source and isinstance(outcome.evidence, Undecided):
        return Outcome(Cited("taken on trust", [Citation(claim.statement, claim.source)]))
    return outcome


def _first_cases(claim: Claim, count: int, deadline: Deadline) -> list[Problem]:
    return list(islice(Cases(claim, Prover(deadline)), count))


def _decide(claim: Claim, deadline: Deadline, seed: int) -> Outcome:
    first = _first_cases(claim, _CASES_BEFORE_DERIVING, deadline)
    is_family = not first or bool(first[0].fixed)
    if claim.exists:
        if is_family:
            return Outcome(
                Undecided("`exists` cannot yet be used with vectors or symbolic exponents")
            )
        return Outcome(_decide_existence(first[0], deadline, seed))
    failed = None
    if (
        claim.steps
        or claim.uses
        or claim.lemmas
        or (is_family and claim.vectors and not claim.is_random)
    ):
        refuted, tightness = _quick_refutation(first, deadline.share(0.2), seed)
        evidence = refuted or _by_derivation(
            claim, first, deadline.share(0.8 if claim.steps else 0.25), seed
        )
        if not isinstance(evidence, Undecided):
            return Outcome(evidence, None if refuted else tightness)
        failed = evidence if claim.steps or claim.uses or claim.lemmas else None
    outcome = (
        _decide_family(claim, deadline, seed)
        if is_family
        else _decide_case(first[0], deadline, seed)
    )
    if failed and isinstance(outcome.evidence, Undecided | Supported):
        method = f"{failed.method}; {outcome.evidence.method}"
        return outcome._replace(evidence=replace(outcome.evidence, method=method))
    return outcome


def _decide_existence(problem: Problem, deadline: Deadline, seed: int) -> Evidence:
    if problem.claim.limit:
        prover = Prover(deadline.share(0.3))
        try:
            sides = limit_claims(problem, prover)
            for side in [] if isinstance(sides, Undecided) else sides:
                if refuted := side.refutation():
                    return refuted
        except OutOfTime:
            pass
    return exhibit_constants(problem, deadline, seed, lambda c, d: decide(c, d, seed).evidence)


def _quick_refutation(
    problems: list[Problem], deadline: Deadline, seed: int
) -> tuple[Refuted | None, Tightness | None]:
    margins = []
    for problem in problems:
        if not problem.claim.limit and not problem.opaque_calls:
            hunt = Hunt(problem, seed)
            if refuted := first_look(hunt, deadline, points=20):
                return refuted, None
            margins += hunt.margins if all(f.is_inequality for f in hunt.facts) else []
    return None, Tightness.of(margins)


def _by_derivation(claim: Claim, first: list[Problem], deadline: Deadline, seed: int) -> Evidence:
    prover = Prover(deadline)

    def doubt(result: Claim) -> str | None:
        share = Deadline(min(0.5, deadline.left))
        refuted, _ = _quick_refutation(_first_cases(result, 4, deadline), share, seed)
        return refuted and (point_text(refuted.witness) or "its one point")

    def check_lemma(lemma: Claim) -> Evidence:
        return decide(lemma, deadline, seed).evidence

    if not any(is_inhabited(problem.region, prover) for problem in first):
        return Undecided("no point of the domain was found; it may be empty")
    if not claim.limit:
        return derive(claim, prover, check_lemma, doubt)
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
    return derive(claim, prover, check_lemma, doubt, sides[0].setting)


def _decide_case(problem: Problem, deadline: Deadline, seed: int, points: int = 60) -> Outcome:
    if problem.claim.limit:
        return Outcome(decide_asymptotic(problem, deadline))
    if problem.opaque_calls:
        return Outcome(_by_simulation([problem], deadline, seed))
    return decide_pointwise(problem, deadline, seed, points)


def _by_simulation(problems: list[Problem], deadline: Deadline, seed: int) -> Evidence:
    from .simulation.verdicts import decide_by_simulation

    prover = Prover(deadline.share(0.3))
    for problem in problems:
        if doubt := require_inhabited(problem.region, prover):
            return doubt
        refuse_if_outside_process(problem)
    doubts = filter(None, [undefined_somewhere(problem, prover) for problem in problems])
    evidence = decide_by_simulation(problems, deadline.share(0.9), seed)
    return evidence if isinstance(evidence, Contradicted) else next(doubts, evidence)


def _decide_family(claim: Claim, deadline: Deadline, seed: int) -> Outcome:
    prover = Prover(deadline)
    cases = Cases(claim, prover)
    proved, to_simulate, ratios, open_case, is_finished = [], [], [], None, False
    try:
        most = _MAX_CASES if cases.is_finite else _CASES_OF_AN_INFINITE_FAMILY
        for problem in islice(cases, most):
            if is_inhabited(problem.region, prover) is False:
                continue
            if problem.opaque_calls and not claim.limit:
                to_simulate.append(problem)
                if len(to_simulate) == _CASES_TO_SIMULATE:
                    break
                continue
            points = 30 if len(proved) < _CASES_BEFORE_DERIVING else 0
            share = (
                Deadline(min(1.0, deadline.left / 8))
                if claim.expect == "supported"
                else deadline.share(0.25)
            )
            evidence, tightness = _decide_case(problem, share, seed, points)
            if isinstance(evidence, Refuted) or (
                isinstance(evidence, Undecided) and evidence.undefined_at
            ):
                return Outcome(evidence)
            if isinstance(evidence, Proved):
                proved.append(problem.fixed)
                ratios += [tightness] if tightness else []
            else:
                open_case = open_case or Undecided(
                    f"at {point_text(problem.fixed)}: {evidence.method}"
                )
                to_simulate += [problem] if claim.is_random and not claim.limit else []
        else:
            is_finished = cases.is_exhausted
    except OutOfTime:
        pass
    tightness = Tightness.pooled(ratios)
    if to_simulate and any(problem.opaque_calls for problem in to_simulate):
        evidence = _by_simulation(to_simulate, deadline, seed)
        if isinstance(evidence, Supported) and proved:
            method = f"{evidence.method}; proved at {'; '.join(map(point_text, proved[:3]))}"
            evidence = replace(evidence, method=method, proved_cases=proved)
        return Outcome(evidence, tightness)
    if is_finished and not proved and not open_case:
        raise ClaimError("the domain is empty: no case meets all the conditions")
    if open_case or not proved:
        return Outcome(open_case or Undecided("the time ran out before the first case"), tightness)
    if is_finished:
        steps = [
            ProofLine(
                0, claim.statement, (), f"proved separately in each of its {len(proved)} cases"
            )
        ]
        return Outcome(Proved(f"each of its {len(proved)} cases is proved", steps), tightness)
    method = f"proved in its {len(proved)} smallest cases, the last being {point_text(proved[-1])}"
    return Outcome(Supported(method, proved_cases=proved), tightness)


def _rests_on_formulas(evidence: Evidence) -> bool:
    is_partial_proof = isinstance(evidence, Supported) and not evidence.trials
    return is_partial_proof or isinstance(evidence, Proved | Derived | Refuted)


def cross_checked(claim: Claim, evidence: Evidence, deadline: Deadline, seed: int) -> list[Trial]:
    """Simulate a claim that formulas have decided; raises `InconsistencyError` if they disagree."""
    if not claim.is_random or claim.limit or claim.exists or not _rests_on_formulas(evidence):
        return []
    from .simulation.verdicts import cross_check

    # Later cases are the less trivial ones.
    problems = _first_cases(claim, _CASES_BEFORE_DERIVING, Deadline(60))[::-1]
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
