"""A solution's balances as claims, so that the checker, not the solver, has the last word."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...theory.claim import Claim
from ..budget import Deadline
from ..decision import decide
from ..growth.series import Monomial
from ..kernel.terms import Term
from ..result import Result
from .balances import LARGEST, Solution
from .terms import COUNTS, RateTerms

# A rate that tends to 0 is eventually this small, which keeps log(log(1/eps)) positive.
_LEAST_PRECISION = 1000


def balance_claims(terms: RateTerms, solution: Solution, t: Term) -> Iterator[Claim]:
    """With t = nmax they are about every n up to nmax; with t = n, about the given growth."""

    def text(order: Monomial) -> str:
        return str(order.as_term(t))

    x, y = COUNTS
    let = {name: text(order) for name, order in (*solution.sieve.items(), *solution.tuning.items())}
    let |= {x: text(solution.x), y: text(solution.y)}
    if t is not LARGEST:
        let["nmax"] = terms.largest_group

    def claim(id: str, statement: str, eps: str) -> Claim:
        # The variable of the limit may cancel from the statement; t > 1 keeps it a symbol.
        conditions = [*terms.conditions, f"{t} > 1"]
        made = Claim(statement, conditions, limit=f"{t} -> oo", let=let | {"eps": eps}, id=id)
        if t is LARGEST and "n" in made.symbols:
            return replace(made, where=[*conditions, f"{_LEAST_PRECISION}*{y} <= n <= nmax"])
        return made

    radius, rate = f"sqrt({x}/nmax)", f"sqrt({y}/n)"
    for name, error in terms.approximation.items():
        yield claim(f"approximation for {name}", f"{error} <~ eps", radius)
    yield claim("prior mass", f"{terms.prior_mass} <~ {x}", radius)
    for name, remainder in terms.remainder.items():
        yield claim(f"remainder for {name}", f"{remainder} >~ {x}", rate)
    yield claim("entropy", f"{terms.entropy} <~ {y}", rate)


def checked(claims: Iterable[Claim], deadline: Deadline) -> list[Result]:
    results = []
    for claim in claims:
        start = time.monotonic()
        evidence = decide(claim, deadline.share(0.7), seed=0).evidence
        results.append(Result(claim, evidence, time.monotonic() - start))
    return results
