"""Iterative deepening over the tactics. Samples only prune: they never prove anything."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from ..budget import Deadline
from ..growth.limits import Unbounded, limit_cases
from ..kernel.balls import Point
from ..kernel.facts import Fact
from ..kernel.polynomials import is_piecewise_algebraic, is_zero
from ..kernel.region import Region
from ..kernel.simplification import simplified_region, simplify
from ..kernel.terms import CALL, subterms
from ..search.points import sampled_signs, samples
from . import algebra, cases, comparison, hypotheses, induction, monotonicity, substitutions
from .goal import CHEAP, DEAR, FREE, USUAL, Goal, Proof, Reduction
from .subdivision import by_subdivision

Tactic = Callable[[Goal], Iterator[Reduction]]
_HOPELESS = 10**9
_MAX_NESTING = 150


class Prover:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._proofs: dict[Goal, Proof] = {}
        self._failed_at: dict[Goal, int] = {}
        self._offers: dict[tuple[Goal, int], list[Reduction]] = {}
        self._nesting = 0
        # Each tactic waits until the search has this much depth left.
        self._tactics: list[tuple[int, Tactic]] = [
            (FREE, algebra.use_equation),
            (FREE, self._by_constant),
            (FREE, induction.by_telescoping),
            (FREE, algebra.by_coefficients),
            (FREE, hypotheses.combine_conditions),
            (FREE, algebra.use_factors),
            (FREE, partial(self._by_smt, seconds=0.15, transcendental=False)),
            (FREE, algebra.split_relation),
            (FREE, partial(self._by_subdivision, effort=0)),
            (FREE, cases.split_pieces),
            (CHEAP, hypotheses.forget_conditions),
            (CHEAP, hypotheses.subtract_condition),
            (CHEAP, algebra.use_linear_bound),
            (CHEAP, comparison.by_monotone_function),
            (CHEAP, substitutions.name_constrained_part),
            (USUAL, partial(self._by_smt, seconds=0.05, transcendental=True)),
            (USUAL + DEAR, partial(self._by_smt, seconds=0.8, transcendental=False)),
            (DEAR, partial(self._by_subdivision, effort=1)),
            (2 * DEAR, partial(self._by_subdivision, effort=2)),
            (4 * DEAR, partial(self._by_subdivision, effort=3)),
            (FREE, substitutions.name_floor),
            (FREE, induction.enumerate_values),
            (CHEAP, monotonicity.by_evident_monotonicity),
            (CHEAP, cases.split_boundary),
            (CHEAP, induction.relax_integers),
            (CHEAP, monotonicity.by_monotonicity),
            (CHEAP + CHEAP, cases.split_at_turning_points),
            (USUAL, induction.by_induction),
            (USUAL, comparison.by_known_bounds),
            (USUAL, comparison.term_by_term),
            (USUAL + CHEAP, monotonicity.by_single_peak),
            (USUAL + CHEAP, substitutions.change_variable),
            (USUAL + CHEAP, hypotheses.by_contraposition),
            (USUAL + CHEAP, induction.peel_first_values),
        ]

    def prove(self, goal: Goal, depth: int, start: int = 0) -> Proof | None:
        """A proof within `depth`, trying shallow ones first. Raises `OutOfTime`."""
        for limit in range(start, depth + 1):
            if proof := self._prove(goal, limit):
                return proof
            if self._failed_at.get(goal) == _HOPELESS:
                break
        return None

    def shows(self, fact: Fact, region: Region, depth: int = USUAL + CHEAP) -> bool:
        return self.prove(Goal(fact, region), depth) is not None

    def shows_empty(self, region: Region) -> bool:
        if region.is_empty or samples(region):
            return region.is_empty
        from .smt import is_unsatisfiable

        whole = any(variable.whole for variable in region.free)
        seconds = min(0.3, self.deadline.left)
        return is_unsatisfiable(region, [], seconds) or (
            whole and is_unsatisfiable(region, [], seconds, integers=True)
        )

    def _prove(self, goal: Goal, depth: int) -> Proof | None:
        if goal in self._proofs or self._failed_at.get(goal, -1) >= depth:
            return self._proofs.get(goal)
        self.deadline.check()
        if self._nesting > _MAX_NESTING:
            return None
        # Counting the goal as failed while it is open keeps a proof from leaning on itself.
        before, self._failed_at[goal] = self._failed_at.get(goal, -1), depth
        self._nesting += 1
        try:
            proof = self._attempt(goal, depth)
        except ArithmeticError:
            proof = None
        except BaseException:
            self._failed_at[goal] = before
            raise
        finally:
            self._nesting -= 1
        if proof:
            self._proofs[goal] = proof
        return proof

    def _attempt(self, goal: Goal, depth: int) -> Proof | None:
        if goal.approach:
            return self._first_proof(goal, self._offered(goal, -1, self._by_limit), depth)
        fact, region = goal.fact, goal.region
        if region.is_empty:
            return Proof(goal, "this case cannot occur")
        if _is_plainly_false(goal):
            self._failed_at[goal] = _HOPELESS
            return None
        if region.holds(fact):
            return Proof(goal, "by the signs and ranges of its parts")
        if not any(self._offered(goal, 0, algebra.use_equation)):
            term = simplify(fact.term, region)
            if not fact.strict and is_zero(term):
                return Proof(goal, "both sides are the same")
            if not samples(region) and self._offered(goal, -2, self._by_emptiness):
                return Proof(goal, "this case cannot occur (Z3)")
            tidy = Goal(Fact(term, fact.signs), simplified_region(region).around(term.free))
            if tidy != goal:
                proof = self._prove(tidy, depth)
                if self._failed_at.get(tidy) == _HOPELESS:
                    self._failed_at[goal] = _HOPELESS
                return proof and Proof(goal, proof.reason, proof.parts)
            # Without samples nothing prunes the search, and the region is probably empty.
            depth = depth if samples(region) else min(depth, USUAL + CHEAP)
        for position, (least, tactic) in enumerate(self._tactics):
            if depth >= least:
                reductions = self._offered(goal, position, tactic)
                proof = self._first_proof(goal, reductions, depth)
                if proof or any(reduction.final for reduction in reductions):
                    return proof
        return None

    def _offered(self, goal: Goal, position: int, tactic: Tactic) -> list[Reduction]:
        if (goal, position) not in self._offers:
            offers = []
            try:
                for reduction in tactic(goal):
                    self.deadline.check()
                    offers.append(reduction)
                    if reduction.final or not reduction.goals:
                        break
            except ArithmeticError:
                pass
            self._offers[goal, position] = offers
        return self._offers[goal, position]

    def _first_proof(self, goal: Goal, reductions: list[Reduction], depth: int) -> Proof | None:
        for reason, goals, cost, _ in reductions:
            if cost > depth or any(self._failed_at.get(g) == _HOPELESS for g in goals):
                continue
            if len(goals) < 8 and any(map(_is_plainly_false, goals)):
                continue
            parts = []
            for part in goals:
                # A goal that is simpler than its parent gets more depth, and a harder one less.
                gain = _difficulty(goal) - _difficulty(part)
                left = depth - cost + (min(gain, cost) if cost else 0)
                if left < 0 or (proof := self._prove(part, left)) is None:
                    break
                parts.append(proof)
            else:
                return Proof(goal, reason, parts)
        return None

    def _by_constant(self, goal: Goal) -> Iterator[Reduction]:
        if not goal.term.free:
            sign = Point({}).sign(goal.term, (96, 1024, 8192))
            yield from [Reduction("ball arithmetic (Arb)")] if sign in goal.fact.signs else []

    def _by_emptiness(self, goal: Goal) -> Iterator[Reduction]:
        yield from [Reduction("")] if self.shows_empty(goal.region) else []

    def _by_subdivision(self, goal: Goal, effort: int) -> Iterator[Reduction]:
        return by_subdivision(goal, effort, self.deadline)

    def _by_smt(self, goal: Goal, seconds: float, transcendental: bool) -> Iterator[Reduction]:
        calls = [p for p in subterms(goal.term) if p.kind is CALL and p.free]
        if transcendental == is_piecewise_algebraic(goal.term):
            return
        from .smt import is_unsatisfiable

        seconds = min(seconds, self.deadline.left)
        whole = any(part.whole for part in (*goal.term.free, *calls))
        for integers in (False, True) if whole and not transcendental else (False,):
            if is_unsatisfiable(goal.region, [goal.fact.negation()], seconds, integers):
                yield Reduction("polynomial arithmetic (Z3)")

    def _by_limit(self, goal: Goal) -> Iterator[Reduction]:
        assert goal.approach is not None
        goals = []
        for region, limit in limit_cases(goal.term, *goal.approach, goal.region, self):
            if limit is not Unbounded.ABOVE:
                if isinstance(limit, Unbounded) or limit is None:
                    return
                goals.append(Goal(Fact(limit, goal.fact.signs), region))
        yield Reduction("its asymptotic expansion gives the limit", goals)


@cache
def _difficulty(goal: Goal) -> int:
    calls = [part for part in subterms(goal.term) if part.kind is CALL and part.free]
    special = sum(part.name not in ("exp", "log") for part in calls)
    return round(len(goal.term.free) + (len(calls) + special) / 2 + min(goal.term.size, 400) / 50)


def _is_plainly_false(goal: Goal) -> bool:
    return not goal.approach and not sampled_signs(goal.term, goal.region) <= goal.fact.signs
