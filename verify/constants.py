"""Constants: one that makes a claim true, for `exists`, and the best one in a bound."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, islice, product

from flint import arb, fmpq

from ..theory.claim import Claim
from ..theory.errors import ClaimError
from .asymptotic import limit_claims
from .budget import Deadline, OutOfTime
from .growth.eventual import findings, substituted
from .kernel.balls import Point, is_moderate, rational_near
from .kernel.facts import NONNEGATIVE, Fact
from .kernel.polynomials import linear_parts
from .kernel.region import Bound, region_of
from .kernel.terms import ZERO, Term, as_term, call, number
from .pointwise import decide_pointwise
from .problem import Problem, as_fraction
from .proof.search import Prover
from .result import Derived, Evidence, ProofLine, Proved, Undecided
from .search.descent import Descent
from .search.points import sampled_signs
from .search.simple_points import simple_points
from .witness import refutation

_NUMBERS = (
    "1",
    "2",
    "1/2",
    "10",
    "1/10",
    "1000",
    "1/1000",
    "1000000000",
    "1/1000000000",
    "0",
    "-1",
)
_MAX_CHOICES = 60


@dataclass(frozen=True)
class BestConstant:
    """The claim is proved with the constant at `holds_at`, and refuted with it at `fails_at`."""

    name: str
    holds_at: Fraction | None
    fails_at: Fraction | None
    estimate: float
    """What the optimiser found; unlike the two ends it is not certified."""


def _threshold(problem: Problem, constant: Term) -> Bound | None:
    """The statement as a bound on the constant, which shows it to be monotone in the constant."""
    if len(problem.comparisons) != 1 or not (fact := problem.comparisons[0].fact).is_inequality:
        return None
    bounds = problem.region.solve(fact, constant)
    if not bounds:
        # The constant's factor may vanish where the sides touch; elsewhere it can be divided out.
        slope, rest = linear_parts(fact.term, constant) or (ZERO, ZERO)
        side = -1 if -1 in sampled_signs(slope, problem.region) else 1
        if slope is ZERO or not Prover(Deadline(1)).shows(
            Fact(slope * side, NONNEGATIVE), problem.region
        ):
            return None
        return Bound(side, -rest / slope, False)
    return bounds[0]


def _extreme(
    problem: Problem, constant: Term, bound: Bound, deadline: Deadline, seed: int
) -> tuple[fmpq, Point] | None:
    """The most demanding value of the bound that can be found, and where."""
    best: list[tuple[fmpq, Point]] = []

    def score(point: Point) -> float:
        for precision in (128, 1024):
            value = point.value(bound.value, precision)
            if is_moderate(value) and (isinstance(value, fmpq) or value.rel_accuracy_bits() > 60):
                demand = rational_near(value) * bound.side
                best[:] = [max([*best, (demand, point)], key=lambda pair: pair[0])]
                return -float(arb(demand).asinh())
        return math.inf

    others = [variable for variable in problem.variables if variable is not constant]
    region = region_of(fact for fact in problem.conditions if constant not in fact.term.free)
    descent = Descent(region, others, score, seed)
    try:
        for point in filter(region.contains, islice(simple_points(descent.layers), 100)):
            score(point)
        descent.scatter(300 * bool(others), deadline)
        list(descent.minima(5, deadline))
    except OutOfTime:
        pass
    return (best[0][0] * bound.side, best[0][1]) if best else None


def _rounded(value: fmpq, digits: int, side: int) -> Fraction:
    """A decimal with this many digits, strictly on one side of the value."""
    unit = Fraction(10) ** (
        math.floor(float(abs(arb(value)).log()) / math.log(10) if value else 0) + 1 - digits
    )
    return side * (math.floor(side * as_fraction(value) / unit) + 1) * unit


def _with_values(claim: Claim, values: dict[str, str]) -> Claim:
    integers = [name for name in claim.integers if name not in values]
    return replace(claim, let={**claim.let, **values}, exists=(), integers=integers)


def find_best_constant(claim: Claim, name: str, deadline: Deadline, seed: int) -> BestConstant:
    is_plain = not (claim.limit or claim.vectors or claim.is_about_unknowns)
    if name not in claim.symbols or name in claim.whole_names or not is_plain:
        raise ClaimError(
            f"{name} must be a real symbol of a claim without a limit, vectors or unknowns"
        )
    problem = Problem(replace(claim, exists=()))
    constant = next(variable for variable in problem.variables if variable.name == name)
    if any(constant in fact.term.free and len(fact.term.free) > 1 for fact in problem.conditions):
        raise ClaimError(f"the conditions may not tie {name} to other symbols")
    if (bound := _threshold(problem, constant)) is None:
        raise ClaimError(f"the statement must be one inequality that can be solved for {name}")
    if (found := _extreme(problem, constant, bound, deadline.share(0.3), seed)) is None:
        raise ClaimError("the statement could not be evaluated at any point of the domain")
    estimate, point = found
    fails_at = _rounded(estimate, 10, -bound.side)
    if not refutation(problem, Point({**point.values, constant: number(fails_at).value}), ""):
        fails_at = None
    simple = as_fraction(estimate).limit_denominator(1_000)
    candidates = (
        [simple] if abs(simple - as_fraction(estimate)) < 1e-7 and abs(simple) < 1e9 else []
    )
    candidates += [_rounded(estimate, digits, bound.side) for digits in (10, 6, 3, 1)]
    for tried, value in enumerate(candidates):
        try:
            case = Problem(_with_values(claim, {name: str(value)}))
            share = deadline.share(1 / min(3, len(candidates) - tried))
            if isinstance(decide_pointwise(case, share, seed).evidence, Proved):
                return BestConstant(name, value, fails_at, float(arb(estimate)))
        except (OutOfTime, ClaimError):
            continue
    return BestConstant(name, None, fails_at, float(arb(estimate)))


def _suggested(problem: Problem, constant: Term, prover: Prover) -> Iterator[Term]:
    """Values near those at which an order of growth changes, and near the constant's bounds."""
    regions = [problem.region]
    sides = limit_claims(problem, prover)
    for side in [] if isinstance(sides, Undecided) else sides:
        for setting, values in islice(side.paths(side.setting, {}), 2):
            for comparison in side.comparisons:
                cases = findings(substituted(comparison, values), setting, prover)
                regions += [region for region, found in cases if found and found.holds]
        for region in regions[::-1]:
            bounds = [b for b in region.bounds(constant) if b.value.free <= side.parameters]
            lows, highs = ([b.value for b in bounds if b.side == s] for s in (1, -1))
            low = next(iter(lows), None) and _largest(lows)
            high = next(iter(highs), None) and -_largest([-value for value in highs])
            if low and high:
                yield (low + high) / 2
            for end, direction in ((low, 1), (high, -1)):
                yield from [end + direction, end * as_term(2) ** direction, end] if end else []


def _largest(terms: list[Term]) -> Term:
    return terms[0] if len(terms) == 1 else call("max", terms[0], _largest(terms[1:]))


def _choices(problem: Problem, prover: Prover, seed: int) -> Iterator[dict[str, str]]:
    constants = [v for v in problem.variables if v.name in problem.claim.exists]
    options = []
    for constant in constants:
        found: list[Term] = []
        try:
            if problem.claim.limit:
                found += _suggested(problem, constant, prover)
            elif bound := _threshold(problem, constant):
                extreme = _extreme(problem, constant, bound, prover.deadline, seed)
                if extreme and abs(extreme[0]) < 10**30:
                    found += [
                        number(_rounded(extreme[0], 1, bound.side)),
                        number(int(extreme[0].ceil()) + bound.side * 2),
                    ]
        except (OutOfTime, ArithmeticError):
            pass
        usable = (str(term) for term in found if term.free.isdisjoint(constants))
        options.append(list(dict.fromkeys(chain(usable, _NUMBERS))))
    ranked = sorted(
        product(*map(enumerate, options[:4])), key=lambda pairs: sum(i for i, _ in pairs)
    )
    for pairs in ranked[:_MAX_CHOICES] if len(options) <= 4 else ():
        yield {constant.name: text for constant, (_, text) in zip(constants, pairs, strict=True)}


def exhibit_constants(
    problem: Problem, deadline: Deadline, seed: int, decide: Callable[[Claim, Deadline], Evidence]
) -> Evidence:
    """Try values for the constants; their own conditions become part of what must be proved."""
    claim, prover = problem.claim, Prover(deadline.share(0.25))
    sought = set(claim.exists)
    own = [text for text in claim.where if any(r.free_names & sought for r in claim.parse(text))]
    rest = [text for text in claim.where if text not in own]
    choices = list(_choices(problem, prover, seed))
    for seconds in (0.15, deadline.left / 3):
        for values in list(choices):
            statements = [*own, claim.statement]
            parts = []
            for text in statements:
                if deadline.left <= 0:
                    return Undecided("no constant was found before the time ran out")
                evidence = _decide_with(
                    claim, values, text, rest, decide, Deadline(min(seconds, deadline.left))
                )
                if not isinstance(evidence, Proved | Derived):
                    if not isinstance(evidence, Undecided):
                        choices.remove(values)
                    break
                parts.append(evidence)
            else:
                chosen = ", ".join(f"`{name} == {text}`" for name, text in values.items())
                first = ProofLine(0, claim.statement, (), f"take {chosen}")
                steps = [first, *(replace(line, depth=line.depth + 1) for line in parts[-1].steps)]
                return replace(parts[-1], method=f"with {chosen}: {parts[-1].method}", steps=steps)
    return Undecided("no constant that was tried gave a proof")


def _decide_with(
    claim: Claim,
    values: dict[str, str],
    statement: str,
    where: list[str],
    decide: Callable[[Claim, Deadline], Evidence],
    deadline: Deadline,
) -> Evidence | None:
    if any(
        name in claim.whole_names and not text.lstrip("-").isdigit()
        for name, text in values.items()
    ):
        return None
    # Trivial conditions keep each symbol in the claim, even if only the constants' ones named it.
    kept = [f"{name} == {name}" for name in claim.symbols if name not in values]
    changes = {"statement": statement, "where": [*where, *kept], "exists": ()}
    if statement != claim.statement:
        changes |= {"steps": (), "uses": (), "lemmas": ()}
    integers = [name for name in claim.integers if name not in values]
    try:
        return decide(
            replace(claim, let={**claim.let, **values}, integers=integers, **changes), deadline
        )
    except ClaimError:
        return None
