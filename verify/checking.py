"""The public ways to check claims."""

import importlib
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from ..theory.claim import Claim
from ..theory.claim_files import BadClaim
from ..theory.errors import ClaimError
from .budget import DEFAULT_BUDGET, Deadline
from .constants import BestConstant, find_best_constant
from .decision import cross_checked, decide
from .evaluation import Evaluation, evaluate_at
from .landscape import Landscape, landscape
from .result import Evidence, InconsistencyError, Result, Undecided, point_text
from .workers import Finished, run_jobs

# The time that a worker has to wind up after its deadline, before it is killed.
_GRACE = 0.3
_batches = count()


class Inconsistent(BadClaim):
    """A claim on which a formula and its sampler disagree."""


def _job(
    claim: Claim, budget: float, seed: int, known: Mapping[Claim, Evidence]
) -> Iterator[dict[str, Any]]:
    start, deadline = time.monotonic(), Deadline(budget)
    evidence, tightness = decide(claim, deadline, seed, known)
    answer = {"evidence": evidence, "tightness": tightness}
    yield answer | {"seconds": time.monotonic() - start}
    if trials := cross_checked(claim, evidence, deadline, seed):
        yield answer | {"seconds": time.monotonic() - start, "trials": trials}


def _require_budget(budget: float) -> None:
    if not 0 < budget < math.inf:
        raise ValueError(f"the budget must be a positive number of seconds, not {budget}")


def _load_libraries(claims: list[Claim]) -> None:
    """What is loaded before the workers fork is loaded once, and outside every budget."""
    if next(_batches) or len(claims) > 2:
        for name in ("z3", "scipy.optimize", "hypothesis"):
            importlib.import_module(name)
    if any(claim.is_random for claim in claims):
        from .simulation.estimators import compile_samplers

        compile_samplers()


def _result(claim: Claim, finished: Finished) -> Result | BadClaim:
    problem = finished.problem
    if isinstance(problem, InconsistencyError):
        return Inconsistent(claim.id, str(problem))
    if isinstance(problem, ClaimError):
        return BadClaim(claim.id, str(problem))
    if finished.answer is not None and problem is None:
        return Result(claim, **finished.answer)
    reason = "the time ran out inside a library call; raise the budget"
    if problem:
        cause = str(problem).strip().splitlines()[-1]
        reason = f"the check failed, through a fault in stickbreak: {cause}"
    return Result(claim, Undecided(reason), finished.seconds)


def check_each(
    claims: Iterable[Claim],
    *,
    budget: float = DEFAULT_BUDGET,
    seed: int = 0,
    workers: int | None = None,
) -> Iterator[tuple[int, Result | BadClaim]]:
    """Check claims in parallel, yielding each one's position and result as soon as it is known.

    A claim's prerequisites are checked before it, each once and with a budget of its own.
    """
    _require_budget(budget)
    claims = list(claims)
    asked, places = len(claims), {claim: position for position, claim in enumerate(claims)}
    for claim in claims:  # The list grows, so this reaches prerequisites at every depth.
        for other in (other for other in claim.prerequisites if other not in places):
            places[other] = len(claims)
            claims.append(other)
    _load_libraries(claims)
    known: dict[Claim, Evidence] = {}
    results: dict[Claim, Result] = {}
    jobs = [partial(_job, claim, budget, seed, known) for claim in claims]
    after = [[places[other] for other in claim.prerequisites] for claim in claims]
    for finished in run_jobs(jobs, budget + _GRACE, workers, after):
        claim = claims[finished.position]
        outcome = _result(claim, finished)
        if isinstance(outcome, Result):
            below = [results[other] for other in claim.prerequisites if other in results]
            outcome = results[claim] = replace(outcome, rests_on=below)
            known[claim] = outcome.evidence
        elif isinstance(outcome, Inconsistent):
            known[claim] = Undecided(outcome.message)
        if finished.position < asked:
            yield finished.position, outcome


def check(claim: Claim | str, *, budget: float = DEFAULT_BUDGET, seed: int = 0) -> Result:
    """Decide a claim within `budget` seconds. One that makes no sense raises `ClaimError`.

    >>> check(Claim("gamma(1 + x) <= 1", where=["0 <= x <= 1"])).verdict
    'proved'
    >>> check("x^2 > 2*x - 1").witness
    {'x': Fraction(1, 1)}
    """
    ((_, result),) = check_each(
        [claim if isinstance(claim, Claim) else Claim(claim)], budget=budget, seed=seed
    )
    if isinstance(result, BadClaim):
        raise (InconsistencyError if isinstance(result, Inconsistent) else ClaimError)(
            result.message
        )
    return result


def assert_holds(claim: Claim | str, *, budget: float = DEFAULT_BUDGET, seed: int = 0) -> Result:
    """Raise `AssertionError` unless the claim is proved, or as strong as a lower `expect` asks.

    >>> assert_holds(Claim("log(x) <= x - 1", where=["x > 0"])).verdict
    'proved'
    """
    __tracebackhide__ = True
    result = check(claim, budget=budget, seed=seed)
    if not result.as_expected or result.verdict not in ("proved", "derived", "supported"):
        raise AssertionError(summary(result))
    return result


def summary(result: Result) -> str:
    place = f" at {point_text(result.witness)}" if result.witness else ""
    return f"{result.claim.statement} is {result.verdict}{place}: {result.method}"


def last_answer(answers: Callable[[Deadline], Iterator[Any]], budget: float) -> Any:
    """The last of ever better answers, from a process that is killed if it overruns."""
    _require_budget(budget)
    (finished,) = run_jobs([partial(_by_deadline, answers, budget)], budget + _GRACE)
    if finished.problem:
        raise finished.problem
    if finished.answer is None:
        raise TimeoutError(f"no answer within {budget:g} seconds; raise the budget")
    return finished.answer


def within_budget(compute: Callable[[Deadline], Any], budget: float) -> Any:
    return last_answer(partial(_single, compute), budget)


def _by_deadline(answers: Callable[[Deadline], Iterator[Any]], budget: float) -> Iterator[Any]:
    return answers(Deadline(budget))


def _single(compute: Callable[[Deadline], Any], deadline: Deadline) -> Iterator[Any]:
    yield compute(deadline)


def best_constant(
    claim: Claim, name: str, *, budget: float = DEFAULT_BUDGET, seed: int = 0
) -> BestConstant:
    """Enclose the best value of a constant between one that is proved and one that is refuted.

    >>> best = best_constant(Claim("x*(1 - x) <= C", where=["0 <= x <= 1"]), "C")
    >>> best.holds_at, float(best.fails_at)
    (Fraction(1, 4), 0.2499999999)
    """
    return within_budget(partial(find_best_constant, claim, name, seed=seed), budget)


def evaluate(
    claim: Claim, point: Mapping[str, Any], *, budget: float = DEFAULT_BUDGET, seed: int = 0
) -> Evaluation:
    """Both sides at a point of rational numbers; a vector's value is a list.

    >>> left, right = evaluate(Claim("x^2 <= x"), {"x": "1/3"}).sides[0]
    >>> left.exact, right.exact
    ('1/9', '1/3')
    """
    _load_libraries([claim])
    return within_budget(partial(evaluate_at, claim, point, seed=seed), budget)


def landscapes(results: Sequence[Result], *, budget: float = 5.0) -> list[Landscape | None]:
    """The values to plot for each result, where they can be had within the budget."""
    jobs = [
        partial(_by_deadline, partial(_single, partial(landscape, result)), budget)
        for result in results
    ]
    return [
        finished.answer for finished in sorted(run_jobs(jobs, budget), key=lambda f: f.position)
    ]
