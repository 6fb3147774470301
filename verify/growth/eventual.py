"""Proving that a comparison holds in the limit, for all parameters and all sequences."""

from collections.abc import Iterator
from dataclasses import replace

from ..kernel.calculus import Level, derivative
from ..kernel.facts import NONNEGATIVE, OPERATOR_FOR, OPERATORS, POSITIVE, Fact
from ..kernel.region import Region
from ..kernel.simplification import simplify
from ..kernel.terms import ONE, SUM, ZERO, Term, call, factors, in_order, substitute, summands
from ..problem import Comparison
from ..proof.forms import core, forms
from ..proof.goal import DEAR, Goal, regularity_goals
from ..proof.monotonicity import corridor
from ..proof.narration import lines_of
from ..proof.search import Prover
from ..result import ProofLine
from ..search.points import sampled_signs
from .limits import in_each_case
from .relations import Finding, judge
from .setting import Setting

Cases = list[tuple[Region, Finding | None]]
# The ends of a sequence's range at which a ratio that rises with it must be checked.
_DECISIVE_SIDES = {"<<": (-1,), "<~": (-1,), ">>": (1,), ">~": (1,), "~~": (1, -1), "~": (1, -1)}
_MAX_DERIVATIVES = 1


def as_comparison(fact: Fact) -> Comparison:
    return Comparison(fact.term, OPERATOR_FOR[fact.signs], ZERO)


def substituted(comparison: Comparison, values: dict[Term, Term]) -> Comparison:
    left, operator, right = comparison
    return Comparison(substitute(left, values), operator, substitute(right, values))


def findings(comparison: Comparison, setting: Setting, prover: Prover) -> Cases:
    """What the expansions say in each case of the parameters; there must be no sequence."""
    return in_each_case(lambda e: judge(e, comparison), setting.t, setting.parameters, prover)


def finding_text(finding: Finding, setting: Setting, region: Region) -> str:
    if finding.order is None:
        return finding.subject
    order = setting.shown(simplify(finding.order, region.given(*setting.eventually.facts)))
    return f"{finding.subject} `{order}`"


def _statement(comparison: Comparison, setting: Setting) -> str:
    return (
        f"{setting.shown(comparison.left)} {comparison.operator} {setting.shown(comparison.right)}"
    )


def prove_eventually(
    comparison: Comparison, setting: Setting, prover: Prover, derivatives: int = 0
) -> list[ProofLine] | None:
    if comparison.operator in OPERATORS and setting.eventually.holds(comparison.fact):
        return [ProofLine(0, _statement(comparison, setting), (), "by the signs of its parts")]
    if comparison.operator in OPERATORS and setting.eventually.holds(comparison.fact.negation()):
        return None
    present = in_order(setting.sequences & (comparison.left.free | comparison.right.free))
    if not present:
        cases = findings(comparison, setting, prover)
        if not all(finding and finding.holds for _, finding in cases):
            return None
        return [
            ProofLine(
                0,
                _statement(comparison, setting),
                [str(fact) for fact in region.facts if fact not in setting.parameters.facts],
                finding_text(finding, setting, region),
            )
            for region, finding in cases
            if finding
        ]
    for rule in (_term_by_term, _factor_by_factor):
        if lines := rule(comparison, setting, prover):
            return lines
    for sequence in present:
        try:
            for lines in _at_extremes(comparison, sequence, setting, prover, derivatives):
                return lines
        except ArithmeticError:
            continue
    return None


def _term_by_term(
    comparison: Comparison, setting: Setting, prover: Prover
) -> list[ProofLine] | None:
    """By the triangle inequality, a sum is of smaller order if each of its terms is."""
    left, operator, right = comparison
    if operator in (">>", ">~"):
        left, operator, right = right, operator.replace(">", "<"), left
    if operator not in ("<<", "<~") or left.kind is not SUM or len(summands(left)) < 2:
        return None
    lines = [ProofLine(0, _statement(comparison, setting), (), "it holds for each term")]
    for part, _ in summands(left):
        if not (below := prove_eventually(Comparison(part, operator, right), setting, prover)):
            return None
        lines += [replace(line, depth=line.depth + 1) for line in below]
    return lines


def _factor_by_factor(
    comparison: Comparison, setting: Setting, prover: Prover
) -> list[ProofLine] | None:
    if comparison.operator not in OPERATORS or not comparison.fact.is_inequality:
        return None
    region = setting.eventually
    coefficient, powers = factors(core(simplify(comparison.fact.term, region), region))
    if len(powers) < 2 and all(power == 1 for _, power in powers):
        return None
    sign = (coefficient > 0) - (coefficient < 0)
    for base, power in powers:
        signs = (1, -1) if power.q == 1 else (1,)
        found = (s for s in signs if prove_eventually(_positive(base * s), setting, prover))
        sign *= next(found, 0) ** (1 if power.p % 2 else 2)
    reason = "each factor has a fixed sign eventually"
    return [ProofLine(0, _statement(comparison, setting), (), reason)] if sign > 0 else None


def _positive(term: Term) -> Comparison:
    return Comparison(term, ">", ZERO)


def _is_positive(term: Term, setting: Setting, prover: Prover) -> bool:
    is_eventually = prove_eventually(_positive(term), setting, prover)
    return bool(is_eventually) or prover.shows(Fact(term, POSITIVE), setting.eventually)


def prove_uniformly(
    comparison: Comparison, setting: Setting, prover: Prover, depth: int
) -> list[ProofLine] | None:
    """Prove a pointwise inequality, for all large t, that implies the relation."""
    left, operator, right = comparison
    options = [[comparison.fact]] if operator in OPERATORS else []
    for constant in (1, 4, 1000) if operator in ("<~", ">~", "~~") else ():
        above, below = (
            Fact(call("abs", a) * constant - call("abs", b), NONNEGATIVE)
            for a, b in ((right, left), (left, right))
        )
        options.append({"<~": [above], ">~": [below], "~~": [above, below]}[operator])
    for limit in range(depth + 1):
        for facts in options:
            proofs = [prover.prove(Goal(fact, setting.eventually), limit, limit) for fact in facts]
            if all(proofs):
                return [
                    line
                    for proof in proofs
                    if proof
                    for line in lines_of(proof, setting.parameters)
                ]
    return None


def _at_extremes(
    comparison: Comparison, sequence: Term, setting: Setting, prover: Prover, derivatives: int
) -> Iterator[list[ProofLine]]:
    """If the comparison is monotone in a sequence, the extreme sequences decide it."""
    region, (left, operator, right) = setting.eventually, comparison
    if operator in OPERATORS:
        if not comparison.fact.is_inequality:
            return
        term = simplify(comparison.fact.term, region)
        candidates, sides = forms(term, sequence, region)[::-1], (1,)
    elif all(_is_positive(side, setting, prover) for side in (left, right)):
        candidates, sides = (
            [simplify(call("log", left) - call("log", right), region)],
            _DECISIVE_SIDES[operator],
        )
    else:
        return
    for form in candidates:
        slope = simplify(derivative(form, sequence), region)
        for trend in (1, -1):
            # A ratio must be checked at its decisive ends, and a gap at its lowest.
            parts = [
                _towards_end(
                    comparison,
                    form,
                    slope * trend,
                    sequence,
                    side * trend,
                    setting,
                    prover,
                    derivatives,
                )
                for side in sides
            ]
            if all(parts):
                reason = f"it is monotone in the sequence `{sequence}`, so the extreme one decides"
                below = [
                    replace(line, depth=line.depth + 1) for part in parts for line in part or ()
                ]
                yield [ProofLine(0, _statement(comparison, setting), (), reason), *below]


def _towards_end(
    comparison: Comparison,
    form: Term,
    slope: Term,
    sequence: Term,
    side: int,
    setting: Setting,
    prover: Prover,
    derivatives: int,
) -> list[ProofLine] | None:
    region = setting.eventually
    for end in (bound for bound in region.bounds(sequence) if bound.side == side):
        path = corridor(region, sequence, side, end._replace(strict=False))
        way = replace(
            setting,
            moving=[f for f in path.facts if f.term.free & (setting.sequences | {setting.t})],
        )

        def holds(goal: Goal, way: Setting = way, deeper: bool = True) -> bool:
            if goal.region.holds(goal.fact) or (
                deeper and prove_eventually(as_comparison(goal.fact), way, prover, derivatives + 1)
            ):
                return True
            if goal.region.holds(goal.fact.negation()):
                return False
            is_plausible = sampled_signs(goal.term, goal.region) <= goal.fact.signs
            return is_plausible and prover.shows(goal.fact, goal.region, DEAR)

        deeper = derivatives < _MAX_DERIVATIVES
        smooth = regularity_goals(form, sequence, Level.SMOOTH, path)
        if not all(
            holds(goal, deeper=deeper) for goal in (Goal(Fact(slope, NONNEGATIVE), path), *smooth)
        ):
            continue
        rest = region.without(sequence).facts
        remaining = replace(
            setting,
            sequences=setting.sequences - {sequence},
            moving=[fact for fact in rest if fact.term.free & (setting.sequences | {setting.t})],
        )
        values = {sequence: end.value}
        if comparison.operator in OPERATORS:
            at_end = as_comparison(Fact(form, comparison.fact.signs).at(values))
        else:
            at_end = Comparison(call("exp", substitute(form, values)), comparison.operator, ONE)
        if lines := prove_eventually(at_end, remaining, prover, derivatives):
            return lines
    return None
