"""Vectors of symbolic length as scalars.

F[i] becomes one symbol, for a typical entry. A sum over the vector is split by linearity, and what
cannot be split becomes a new symbol, as does a quantity of the field. The new symbols are
unconstrained, so what is proved of them holds for the sums and quantities that they stand for.
"""

from collections.abc import Iterator
from functools import cached_property, partial

from ...theory.claim import Claim
from ...theory.functions import FUNCTIONS
from ...theory.language.syntax import Relation
from ..kernel.facts import NONNEGATIVE, NONZERO, OPERATORS, POSITIVE, Fact, index_range
from ..kernel.polynomials import collect
from ..kernel.region import EVERYWHERE, Region, region_of
from ..kernel.simplification import simplify
from ..kernel.terms import (
    CALL,
    ENTRY,
    ONE,
    WHOLE_ENTRY,
    Term,
    add,
    binder,
    call,
    fresh_symbol,
    opened,
    rebuilt,
    substitute,
    symbol,
)
from ..kernel.translation import Requirement, Translator, Vector
from ..proof.goal import Goal


class Abstraction:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.values: dict[str, Term | Vector] = {
            name: symbol(name, name in claim.whole_names) for name in claim.symbols
        }
        self.index_of: dict[Term, Term] = {}
        """The typical index for each length of vector."""
        for name, node in claim.lengths.items():
            length = self.translator().term(node)
            ending = WHOLE_ENTRY if name in claim.whole_names else ENTRY
            self.values[name] = Vector(length, partial(call, name + ending))
            self.index_of.setdefault(length, fresh_symbol("i", whole=True))
        self.meaning: dict[Term, Term] = {}
        self._symbols: dict[Term, Term] = {}
        self._canonical: Region = EVERYWHERE

    def translator(self) -> Translator:
        translator = Translator(self.values, self.claim.own_functions)
        translator.keep_quantities = True
        return translator

    @cached_property
    def region(self) -> Region:
        facts = [Fact(length - 1, NONNEGATIVE) for length in self.index_of]
        # Conditions without sums come first: they give the signs that put sums in one form.
        for has_sums in (False, True):
            for relation in self.claim.conditions:
                if any(node.binds for node in relation.walk()) == has_sums:
                    facts += [fact for fact, _ in self.facts(self.translator(), relation)]
            self._canonical = region_of(facts)
        return region_of([*facts, *(total for fact in facts for total in self.summed(fact))])

    def facts(
        self, translator: Translator, relation: Relation
    ) -> Iterator[tuple[Fact, tuple[Term, Term]]]:
        """The relation as scalar facts, each with its two sides."""
        for case, index, length in translator.each(relation):
            if index is not None and length not in self.index_of:
                raise relation.left.error("a free subscript must run over a whole declared vector")
            typical = {index: self.index_of[length]} if index else {}
            left, right = (
                self.scalar(substitute(case.term(n), typical))
                for n in (relation.left, relation.right)
            )
            yield Fact.of(left - right, OPERATORS[relation.operator]), (left, right)

    def goal(self, requirement: Requirement, region: Region) -> Goal:
        typical: dict[Term, Term] = {}
        scope = []
        for lower, upper in zip(requirement.scope[::2], requirement.scope[1::2], strict=True):
            index = self.index_of.get(upper.term + lower.term + 1)
            if index and not (lower.term + 1).args and index not in typical.values():
                typical[lower.term + 1] = index
            scope += [lower, upper]
        fact, *scope = (
            Fact(self.scalar(f.at(typical).term), f.signs) for f in (requirement.fact, *scope)
        )
        return Goal(
            fact, region.given(*(f for f in scope if not fact.term.free.isdisjoint(f.term.free)))
        )

    def scalar(self, term: Term) -> Term:
        if term.binds:
            return self._accumulation(term)
        if term.kind is CALL and term.args and term.name not in (*FUNCTIONS, "pow"):
            return self._symbol(term)
        return rebuilt(term, self.scalar)

    def _symbol(self, term: Term) -> Term:
        if term not in self._symbols:
            self._symbols[term] = new = fresh_symbol(str(term), term.whole)
            self.meaning[new] = term
        return self._symbols[term]

    def indices_in(self, term: Term) -> set[Term]:
        """The typical indices that a term depends on."""
        variables = set().union(*(self.meaning.get(v, v).free for v in term.free))
        return variables & set(self.index_of.values())

    def _accumulation(self, term: Term) -> Term:
        body, index, first, last = opened(term)
        typical = self.index_of.get(last)
        if first is not ONE or typical is None or self.indices_in(term):
            return self._symbol(term)
        entry = self.scalar(substitute(body, {index: typical}))
        if term.name == "sum":
            return self._total(entry, last)
        if self._canonical.signs(entry := simplify(entry, self._canonical)) == POSITIVE:
            return call("exp", self._total(call("log", entry), last))
        return self._symbol(term)

    def _total(self, entry: Term, length: Term) -> Term:
        index = self.index_of[length]
        groups = collect(
            simplify(entry, self._canonical), lambda base: index in self.indices_in(base)
        )

        def total(part: Term) -> Term:
            body = substitute(part, self.meaning)
            new = self._symbol(binder("sum", body, index, ONE, length))
            return length if part is ONE else new

        return add(total(part) * coefficient for part, coefficient in groups.items())

    def summed(self, fact: Fact) -> Iterator[Fact]:
        """What holds for a typical entry holds for the sum over all of them."""
        for length, index in self.index_of.items():
            if self.indices_in(fact.term) == {index} and fact.signs != NONZERO:
                yield Fact(self._total(fact.term, length), fact.signs)

    def entry_by_entry(self, term: Term) -> Term | None:
        """What the term is the average of, if it is linear in sums over vectors of one length."""
        sums = {v: self.meaning[v] for v in term.free if self.meaning.get(v, v).calls("sum")}
        ranges = {total.args[2:] for total in sums.values()}
        parts = collect(term, lambda base: not base.free.isdisjoint(sums))
        if len(ranges) != 1 or self.indices_in(term) or not parts.keys() <= {*sums, ONE}:
            return None
        first, length = ranges.pop()
        if first is not ONE or length not in self.index_of:
            return None
        bodies = {
            v: substitute(s.args[0], {s.args[1]: self.index_of[length]}) for v, s in sums.items()
        }
        return substitute(term, {v: self.scalar(body) * length for v, body in bodies.items()})

    def index_facts(self, term: Term) -> list[Fact]:
        ranges = (
            index_range(i, ONE, length) for length, i in self.index_of.items() if i in term.free
        )
        return [fact for pair in ranges for fact in pair]
