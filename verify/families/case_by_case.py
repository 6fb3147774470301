"""Deciding a family of cases one at a time: all of a finite one, the first few of another."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from ...theory.claim import Claim
from ...theory.errors import ClaimError
from ..budget import Deadline, OutOfTime
from ..domain import is_inhabited
from ..pointwise import Outcome
from ..problem import Problem
from ..proof.search import Prover
from ..result import (
    Evidence,
    ProofLine,
    Proved,
    Refuted,
    Supported,
    Tightness,
    Undecided,
    Values,
    point_text,
)
from ..single_case import by_simulation, decide_case, quick_refutation
from .cases import Cases

_MAX_CASES = 5_000
_CASES_OF_AN_INFINITE_FAMILY = 15
_CASES_TO_SAMPLE = 8
_CASES_TO_SIMULATE = 6
_LARGE_SIZES = (24, 110)


@dataclass
class _Tally:
    proved: list[Values] = field(default_factory=list)
    without_formula: list[Problem] = field(default_factory=list)
    ratios: list[Tightness] = field(default_factory=list)
    open_case: Undecided | None = None
    is_complete: bool = False


def decide_family(claim: Claim, deadline: Deadline, seed: int) -> Outcome:
    tally = _Tally()
    with suppress(OutOfTime):
        if against := _go_through(Cases(claim, Prover(deadline)), tally, deadline, seed):
            return Outcome(against)
    return Outcome(_conclusion(claim, tally, deadline, seed), Tightness.pooled(tally.ratios))


def _go_through(cases: Cases, tally: _Tally, deadline: Deadline, seed: int) -> Evidence | None:
    """Fill the tally; a case that is false or undefined ends it."""
    is_finite = cases.is_finite
    # One case without a formula caps the verdict at `supported`, so the others get little time.
    can_be_proved = is_finite and not any(p.opaque_calls for p in islice(cases, _CASES_TO_SAMPLE))
    for problem in islice(cases, _MAX_CASES if is_finite else _CASES_OF_AN_INFINITE_FAMILY):
        if is_inhabited(problem.region, cases.prover) is False:
            continue
        if problem.opaque_calls:
            tally.without_formula.append(problem)
            if len(tally.without_formula) == _CASES_TO_SIMULATE:
                return None
            continue
        points = 30 if len(tally.proved) < _CASES_TO_SAMPLE else 0
        share = deadline.share(0.25) if can_be_proved else Deadline(min(1.0, deadline.left / 6))
        evidence, tightness = decide_case(problem, share, seed, points)
        if isinstance(evidence, Refuted) or getattr(evidence, "undefined_at", None):
            return evidence
        if isinstance(evidence, Proved):
            tally.proved.append(problem.fixed)
            tally.ratios += [tightness] if tightness else []
        elif tally.open_case is None:
            tally.open_case = Undecided(f"at {point_text(problem.fixed)}: {evidence.method}")
    tally.is_complete = cases.is_exhausted
    # The quantities of the field are too slow to write out at these sizes.
    for size in () if is_finite or cases.claim.is_random else _LARGE_SIZES:
        large = list(filter(None, [cases.large(size)]))
        if refuted := quick_refutation(large, deadline.share(0.3), seed, points=6)[0]:
            return refuted
    return None


def _conclusion(claim: Claim, tally: _Tally, deadline: Deadline, seed: int) -> Evidence:
    count = len(tally.proved)
    if tally.without_formula and not claim.limit:
        evidence = by_simulation(tally.without_formula, deadline, seed)
        is_supported = isinstance(evidence, Supported)
        return replace(evidence, proved_cases=tally.proved) if is_supported else evidence
    if tally.open_case or tally.without_formula:
        return tally.open_case or Undecided("a quantity without a formula has no known order")
    if not count:
        if tally.is_complete:
            raise ClaimError("the domain is empty: no case meets all the conditions")
        return Undecided("the time ran out before the first case; raise the budget")
    if not tally.is_complete:
        return Supported(f"proved in its {count} smallest cases", proved_cases=tally.proved)
    method = f"each of its {count} cases is proved"
    return Proved(method, [ProofLine(0, claim.statement, (), method)])
