"""Questions about a limit, answered in each case of the parameters that matters."""

from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, TypeVar

from ..kernel.balls import Point
from ..kernel.facts import NEGATIVE, NULL, POSITIVE, Fact
from ..kernel.polynomials import factor
from ..kernel.region import Region
from ..kernel.simplification import simplify
from ..kernel.terms import Term, factors, fresh_symbol, substitute
from ..search.points import sampled_signs
from .expansion import Expander, NoExpansion
from .series import NeedsCases, NeedsMoreTerms

if TYPE_CHECKING:
    from ..proof.search import Prover

T = TypeVar("T")
_ORDERS = (2, 4, 8, 14)
_MAX_SPLITS = 7
LARGE = 10**8


class Unbounded(Enum):
    ABOVE, BELOW = 1, -1


def towards(variable: Term, side: int, point: Term | None) -> tuple[Term, dict[Term, Term]]:
    """A variable t, and the substitution under which t -> oo is the given approach."""
    if point is None and side < 0:
        return variable, {}
    t = fresh_symbol("t")
    return t, {variable: -t if point is None else point + side / t}


def _sign_reader(region: Region, prover: "Prover") -> Callable[[Term], int]:
    def irreducible(term: Term) -> int:
        if len(signs := region.signs(term)) == 1:
            return min(signs)
        seen = sampled_signs(term, region) or NULL
        if len(seen) == 1 and prover.shows(Fact.of(term, seen), region):
            return min(seen)
        if not term.free and Point({}).sign(term) is None:
            raise NoExpansion
        raise NeedsCases(term)

    def sign(term: Term) -> int:
        prover.deadline.check()
        if len(signs := region.signs(term)) == 1:
            return min(signs)
        coefficient, powers = factors(factor(simplify(term, region)))
        result = (coefficient > 0) - (coefficient < 0)
        for base, power in powers:
            result *= irreducible(base) ** (1 if power.p % 2 else 2)
        return result

    return sign


def in_each_case(
    question: Callable[[Expander], T], t: Term, region: Region, prover: "Prover", splits: int = 0
) -> list[tuple[Region, T | None]]:
    """Regions that cover the parameters, each with its answer, or None where there is none."""
    eventually = region.given(Fact(t - LARGE, POSITIVE))
    for order in _ORDERS:
        expander = Expander(t, eventually, _sign_reader(region, prover), order)
        try:
            return [(region, question(expander))]
        except NeedsMoreTerms:
            continue
        except ArithmeticError:
            break
        except NeedsCases as doubt:
            if splits >= _MAX_SPLITS:
                break
            cases = (region.given(Fact.of(doubt.args[0], s)) for s in (POSITIVE, NULL, NEGATIVE))
            return [
                answer
                for case in cases
                if not prover.shows_empty(case)
                for answer in in_each_case(question, t, case, prover, splits + 1)
            ]
    return [(region, None)]


def limit_of(expander: Expander, term: Term) -> Term | Unbounded:
    end = expander.end_of(expander.simplify(term))
    return end if isinstance(end, Term) else Unbounded.ABOVE if end == "oo" else Unbounded.BELOW


def limit_cases(
    term: Term, variable: Term, side: int, point: Term | None, region: Region, prover: "Prover"
) -> list[tuple[Region, Term | Unbounded | None]]:
    t, values = towards(variable, side, point)
    moved = substitute(term, values)
    return in_each_case(lambda expander: limit_of(expander, moved), t, region, prover)
