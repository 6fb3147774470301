"""Deciding a claim about every point of a region, by turns of proving and refuting."""

from collections.abc import Callable
from typing import NamedTuple

from .budget import Deadline, OutOfTime
from .domain import refuse_if_outside_process, require_inhabited, undefined_somewhere
from .problem import Problem
from .proof.goal import Goal
from .proof.narration import lines_of, methods_of
from .proof.search import Prover
from .result import Evidence, Proved, Refuted, Tightness, Undecided
from .search.counterexample import Hunt

MAX_DEPTH = 40
_FIRST_TURN_SECONDS = 1.5


class Outcome(NamedTuple):
    evidence: Evidence
    tightness: Tightness | None = None


def first_look(hunt: Hunt, deadline: Deadline, points: int = 60) -> Refuted | None:
    return hunt.at_simple_points(points, deadline) or hunt.by_sampling(points, deadline)


def decide_pointwise(problem: Problem, deadline: Deadline, seed: int, points: int = 60) -> Outcome:
    prover, hunt = Prover(deadline), Hunt(problem, seed)
    if doubt := require_inhabited(problem.region, prover):
        return Outcome(doubt)
    refuse_if_outside_process(problem)
    if refuted := first_look(hunt, deadline.share(0.15), points):
        return Outcome(refuted)
    prover.deadline = deadline.share(0.3)
    doubt = undefined_somewhere(problem, prover)

    def prove(until: Deadline) -> Proved | None:
        prover.deadline, proofs = until, []
        try:
            for comparison in () if doubt else problem.comparisons:
                proof = prover.prove(Goal(comparison.fact, problem.region), MAX_DEPTH)
                if proof is None:
                    return None
                proofs.append(proof)
        except OutOfTime:
            return None
        steps = [line for proof in proofs for line in lines_of(proof, problem.region)]
        return Proved(methods_of(*proofs), steps) if proofs else None

    turns: list[Callable[[], Evidence | None]] = [
        lambda: prove(Deadline(min(_FIRST_TURN_SECONDS, deadline.left / 4))),
        lambda: hunt.by_smt(deadline.share(0.1)),
        lambda: hunt.by_optimisation(3, deadline.share(0.12)),
        lambda: hunt.at_simple_points(400, deadline.share(0.04)),
        lambda: hunt.near_touching_places(deadline.share(0.06)),
        lambda: prove(deadline.share(0.6)),
        lambda: hunt.by_sampling(1_000, deadline.share(0.12)),
        lambda: hunt.by_optimisation(12, deadline.share(0.25)),
        lambda: hunt.by_hypothesis(100, deadline.share(0.1)),
        lambda: prove(deadline),
    ]
    for turn in turns:
        if deadline.left > 0 and (evidence := turn()):
            return Outcome(evidence, hunt.tightness if isinstance(evidence, Proved) else None)
    ran_out = "the time ran out; raise the budget" if deadline.left <= 0 else "the tactics ran out"
    tried = f"no counterexample at {len(hunt.margins):,} points, and no proof: {ran_out}"
    return Outcome(doubt or Undecided(tried), hunt.tightness)
