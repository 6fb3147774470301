"""Induction on the length of a claim's vectors, where every condition is about single entries."""

from fractions import Fraction

from ...theory.claim import Claim
from ..kernel.facts import NONNEGATIVE, OPERATORS, Fact
from ..kernel.region import Region
from ..kernel.terms import ONE, Term, binder, fresh_symbol, opened, rebuilt, substitute, subterms
from ..problem import Problem
from ..proof.goal import DEAR, Goal
from ..proof.narration import lines_of
from ..proof.search import Prover
from ..result import ProofLine, Proved
from ..single_case import decide_case
from .abstraction import Abstraction

_DEPTH = 2 * DEAR


def by_induction_on_length(claim: Claim, prover: Prover) -> Proved | None:
    """The statement holds for one entry, and adding an entry keeps it true."""
    if not _holds_for_prefixes(claim):
        return None
    scalars = Abstraction(claim)
    ((length, typical),) = scalars.index_of.items()
    translator = scalars.translator()
    stated = [
        Fact.of(translator.term(r.left) - translator.term(r.right), OPERATORS[r.operator])
        for r in claim.relations
    ]
    region = scalars.region
    for requirement in translator.requirements:
        fact, inside, _ = scalars.goal(requirement, region)
        if not prover.shows(fact, inside):
            return None
    step = _Step(scalars, length, typical)
    given = [Fact(step.abstracted(fact.term), fact.signs) for fact in stated]
    goals = [Fact(step.abstracted(step.lengthened(fact.term)), fact.signs) for fact in stated]
    region = region.given(*given, *step.ranges(prover, region))
    first = decide_case(
        Problem(claim, {length.name: Fraction(1)}), prover.deadline.share(0.3), 0, 0
    )
    if not isinstance(first.evidence, Proved):
        return None
    lines = [ProofLine(0, claim.statement, [f"{length} == 1"], first.evidence.method)]
    for goal in goals:
        if not (proof := prover.prove(Goal(goal, region), _DEPTH)):
            return None
        lines += lines_of(proof, scalars.region)
    return Proved(f"induction on the length `{length}`", lines)


def _holds_for_prefixes(claim: Claim) -> bool:
    """Whether the first entries of vectors in the domain are in the domain too."""
    lengths = {node.name if node.kind == "name" else "" for node in claim.lengths.values()}
    if len(lengths) != 1 or "" in lengths or claim.limit:
        return False
    fixed = {*claim.symbols}
    for relation in claim.conditions:
        subscripts = [node.args[1] for node in relation.walk() if node.kind == "element"]
        if (
            relation.free_names & lengths
            or any(node.binds or node.kind == "list" for node in relation.walk())
            or any(node.kind != "name" or node.name in fixed for node in subscripts)
        ):
            return False
    return all(relation.free_names <= {*fixed, *claim.vectors} for relation in claim.relations)


class _Step:
    """From length k to k + 1, with the new entry as the typical one."""

    def __init__(self, scalars: Abstraction, length: Term, typical: Term) -> None:
        self.scalars, self.length, self.typical = scalars, length, typical
        self.accumulations: dict[Term, Term] = {}

    def lengthened(self, term: Term) -> Term:
        return self._peeled(substitute(term, {self.length: self.length + 1}))

    def _peeled(self, term: Term) -> Term:
        if not term.binds:
            return rebuilt(term, self._peeled)
        body, index, first, last = opened(term)
        if term.name == "vector" or first is not ONE or last is not self.length + 1:
            return term
        rest, new = (
            binder(term.name, body, index, ONE, self.length),
            substitute(body, {index: last}),
        )
        return rest + self._peeled(new) if term.name == "sum" else rest * self._peeled(new)

    def abstracted(self, term: Term) -> Term:
        if term.binds:
            return self.accumulations.setdefault(term, fresh_symbol(str(term)))
        if term.name.endswith("]") and term.args:
            if term.args[0] is not self.length + 1:
                return self.accumulations.setdefault(term, fresh_symbol(str(term)))
            return self.scalars.scalar(rebuilt(term, lambda _: self.typical))
        return rebuilt(term, self.abstracted)

    def ranges(self, prover: Prover, region: Region) -> list[Fact]:
        """Sums and products of nonnegative terms are nonnegative, and products keep to [0, 1]."""
        facts = []
        for term, name in self.accumulations.items():
            if not term.binds or term.args[2:] != (ONE, self.length):
                continue
            body, index, _, _ = opened(term)
            if any(part.binds for part in subterms(body)):
                continue
            entry = self.scalars.scalar(substitute(body, {index: self.typical}))
            if prover.shows(Fact(entry, NONNEGATIVE), region):
                facts.append(Fact(name, NONNEGATIVE))
                if term.name == "prod" and prover.shows(Fact(1 - entry, NONNEGATIVE), region):
                    facts.append(Fact(1 - name, NONNEGATIVE))
        return facts
