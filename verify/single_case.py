"""Deciding a claim whose shape is fixed: by its limit, at every point, or by simulation."""

from dataclasses import replace

from .asymptotic import decide_asymptotic
from .budget import Deadline
from .domain import refuse_if_outside_process, require_inhabited, undefined_somewhere
from .pointwise import Outcome, decide_pointwise, first_look
from .problem import Problem
from .proof.search import Prover
from .result import Contradicted, Evidence, Refuted, Supported, Tightness, Undecided
from .search.counterexample import Hunt


def decide_case(problem: Problem, deadline: Deadline, seed: int, points: int = 60) -> Outcome:
    if problem.claim.limit:
        return Outcome(decide_asymptotic(problem, deadline))
    if problem.opaque_calls:
        return Outcome(by_simulation([problem], deadline, seed))
    if problem.fixed or not problem.claim.is_random:
        return decide_pointwise(problem, deadline, seed, points)
    outcome = decide_pointwise(problem, deadline.share(0.75), seed, points)
    if isinstance(outcome.evidence, Undecided):
        simulated = by_simulation([problem], deadline, seed)
        if isinstance(simulated, Supported):
            method = f"{simulated.method}; {outcome.evidence.method}"
            return outcome._replace(evidence=replace(simulated, method=method))
    return outcome


def by_simulation(problems: list[Problem], deadline: Deadline, seed: int) -> Evidence:
    from .simulation.verdicts import decide_by_simulation

    prover = Prover(deadline.share(0.3))
    for problem in problems:
        if doubt := require_inhabited(problem.region, prover):
            return doubt
        refuse_if_outside_process(problem)
    doubts = filter(None, [undefined_somewhere(problem, prover) for problem in problems])
    evidence = decide_by_simulation(problems, deadline.share(0.9), seed)
    return evidence if isinstance(evidence, Contradicted) else next(doubts, evidence)


def quick_refutation(
    problems: list[Problem], deadline: Deadline, seed: int, points: int = 20
) -> tuple[Refuted | None, Tightness | None]:
    margins = []
    for problem in problems:
        if not problem.claim.limit and not problem.opaque_calls:
            hunt = Hunt(problem, seed)
            if refuted := first_look(hunt, deadline, points):
                return refuted, None
            # A case in which the sides are always equal would swamp the others.
            if any(hunt.margins) and all(fact.is_inequality for fact in hunt.facts):
                margins += hunt.margins
    return None, Tightness.of(margins)
