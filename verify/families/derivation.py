"""Checking a derivation: each step, each use of a cited result, and that the claim follows."""

from collections.abc import Sequence

from ...theory.claim import Claim, Step
from ...theory.errors import ClaimError
from ...theory.language.names import check_names, free_subscript
from ...theory.language.syntax import Node, Relation, parse_expression
from ..domain import needs
from ..growth.eventual import as_comparison, prove_eventually
from ..growth.setting import Setting
from ..kernel.facts import NONNEGATIVE, NULL, OPERATORS, POSITIVE, Fact, index_range
from ..kernel.region import Region
from ..kernel.simplification import simplify
from ..kernel.terms import Term, call, fresh_symbol, opened, substitute, summands
from ..kernel.translation import Translator, Vector
from ..proof.forms import logarithmic_forms
from ..proof.goal import DEAR, FREE, USUAL, Goal
from ..proof.narration import methods_of
from ..proof.search import Prover
from ..result import ProofLine
from .abstraction import Abstraction
from .chains import in_logarithms, remainders
from .limits import approach_conditions, moving_parameter

_DEPTH = 3 * DEAR
_MAX_EXPANDED = 2
_LARGE_TERM = 80


class Gap(Exception):
    """The derivation does not go through here."""


class Derivation:
    def __init__(self, claim: Claim, prover: Prover, setting: Setting | None = None) -> None:
        self.claim, self.prover, self.setting = claim, prover, setting
        self.scalars = Abstraction(claim)
        self.domain = self.region = self.scalars.region
        if setting:
            on_unknowns = [
                self._fact(fact)
                for relation in claim.conditions
                if relation not in claim.known_conditions
                for fact, _ in self.scalars.facts(self.scalars.translator(), relation)
            ]
            self.domain = self.region = setting.eventually.given(*on_unknowns)
        self.results = {result.id: result for result in (*claim.uses, *claim.lemmas)}
        self.lines: list[ProofLine] = []
        self.used: dict[str, Claim] = {}
        self.place = "the start"
        self._shown: dict[Fact, str] = {}

    def run(self) -> None:
        if any(relation.operator not in OPERATORS for relation in self.claim.relations):
            raise Gap("it cannot conclude an order; state the claim with a constant")
        named = {step.by for step in self.claim.steps}
        for result in (r for r in self.results.values() if r.id not in named):
            self.place = f"the use of {result.id}"
            self._learn(
                self._instance(Step("", by=result.id), self.scalars.translator(), self.region)
            )
            self.lines.append(ProofLine(0, result.statement, (), f"by {result.id}"))
        for number, step in enumerate(self.claim.steps, start=1):
            self.place = f"step {number}"
            self._step(step)
        self.place = "the conclusion"
        self._step(Step(self.claim.statement))
        if (self.used or self.claim.is_about_unknowns) and self.prover.shows_empty(self.region):
            raise Gap("its conditions and the results that it uses contradict each other")

    def _fact(self, fact: Fact) -> Fact:
        return fact.at(self.setting.values) if self.setting else fact

    def _prove(self, fact: Fact, region: Region, what: str) -> str:
        region = region.given(*self.scalars.index_facts(fact.term))
        # Facts that a step does not need only slow the search, so fewer are tried first.
        recent = self.domain.given(*[f for f in region.facts if f not in self.region.facts])
        if recent is not self.domain:
            return self._method(fact, region, recent, what)
        # The region only gains facts, so what it showed once stays true.
        if fact not in self._shown:
            self._shown[fact] = self._method(fact, region, recent, what)
        return self._shown[fact]

    def _method(self, fact: Fact, region: Region, recent: Region, what: str) -> str:
        if recent.holds(fact):
            return "exact algebra and signs"
        rests = remainders(fact, [f for f in region.facts if f not in self.domain.facts])
        if any(self.domain.holds(rest) for rest in rests[1:]):
            return "a chain of inequalities"
        if recent is self.domain and self._holds_eventually(rests[:1]):
            return "orders of growth"
        for depth in range(_DEPTH + 1):
            for part in dict.fromkeys([recent, region] if depth else [region]):
                if proof := self.prover.prove(Goal(fact, part), depth, depth):
                    return methods_of(proof)
            if depth == 0 and self._holds_eventually(rests[1:]):
                return "orders of growth"
        raise Gap(f"{what} was not proved")

    def _holds_eventually(self, facts: Sequence[Fact]) -> bool:
        """Whether the orders of growth prove one of the facts that mention nothing opaque."""
        if self.setting is None:
            return False
        # A sum's index is not fixed as the limit is taken, and neither is an opaque call.
        own = {self.setting.t, *(v for v in self.scalars.values.values() if isinstance(v, Term))}
        plain = [fact for fact in facts if fact.term.free <= own]
        for fact in sorted(plain, key=lambda fact: fact.term.size)[:_MAX_EXPANDED]:
            has_exponentials = any(part.calls("exp") for part, _ in summands(fact.term))
            form = in_logarithms(fact, self.domain) if has_exponentials else fact
            if prove_eventually(as_comparison(form), self.setting, self.prover):
                return True
        return False

    def _defined(self, translator: Translator, region: Region) -> None:
        requirements, translator.requirements[:] = list(translator.requirements), []
        for requirement in requirements:
            fact, inside, _ = self.scalars.goal(requirement, region)
            self._prove(self._fact(fact), inside, needs(requirement) + ", which")

    def _learn(self, facts: list[Fact]) -> None:
        self.region = self.region.given(*facts, *(s for f in facts for s in self.scalars.summed(f)))

    def _step(self, step: Step) -> None:
        methods = []
        for relation in self.claim.parse(step.statement):
            if relation.operator not in OPERATORS or _has_foreign_names(relation, self.scalars):
                raise Gap("a step must be a plain relation in the claim's own symbols")
            translator = self.scalars.translator()
            stated = list(self.scalars.facts(translator, relation))
            self._defined(translator, self.region)
            region = self.region.given(*self._support(step, relation))
            for fact, sides in stated:
                methods.append(
                    self._entry_by_entry(fact) or self._prove(self._fact(fact), region, "it")
                )
                self._learn([self._fact(fact), *self._in_logarithms(fact, relation, sides)])
        reason = f"by {step.by}" if step.by else ", ".join(dict.fromkeys(methods))
        self.lines.append(ProofLine(0, step.statement, (), reason))

    def _entry_by_entry(self, fact: Fact) -> str | None:
        """With no steps to go on, see whether a comparison of sums or products holds termwise."""
        if self.claim.steps or self.results or self.setting or not fact.is_inequality:
            return None
        term = simplify(fact.term, self.region)
        for form in (term, *logarithmic_forms(term, self.region)):
            if entry := self.scalars.entry_by_entry(form):
                region = self.region.given(*self.scalars.index_facts(entry))
                if self.prover.shows(Fact(entry, fact.signs), region, 2 * DEAR):
                    return "it holds entry by entry"
        return None

    def _in_logarithms(
        self, fact: Fact, relation: Relation, sides: tuple[Term, Term]
    ) -> list[Fact]:
        """So that an inequality between positive entries carries over to their products."""
        signs = {self.region.signs(simplify(side, self.region)) for side in sides}
        if not self.scalars.indices_in(fact.term) or signs != {POSITIVE}:
            return []
        gap = call("log", sides[0]) - call("log", sides[1])
        return list(self.scalars.summed(Fact.of(gap, OPERATORS[relation.operator])))

    def _support(self, step: Step, relation: Relation) -> list[Fact]:
        """What the step may assume: its cited instance, and that a sum exceeds its first term."""
        translator = self.scalars.translator()
        if subscript := free_subscript(relation, self.scalars.values):
            index = self.scalars.index_of.get(translator.vector(subscript[1][0]).length)
            translator = translator.within(
                {**translator.values, **({subscript[0]: index} if index else {})}
            )
        facts, cited = [], not step.by
        for node in relation.walk():
            if node.binds and node.name == "sum" and node.free_names <= translator.values.keys():
                cited |= self._bound_sum(node, step, translator, facts)
        return facts if cited else facts + self._instance(step, translator, self.region)

    def _bound_sum(self, node: Node, step: Step, translator: Translator, facts: list[Fact]) -> bool:
        """Whether the step's result was used for the terms of this sum."""
        total = self.scalars.translator().within(translator.values).term(node)
        if not total.binds or self.scalars.scalar(total) not in self.scalars.meaning:
            return False
        body, index, first, last = opened(total)
        name = node.args[1].name
        per_term = (
            bool(step.by) and name in self._names_used(step) and name not in translator.values
        )
        if not per_term:
            return False
        low, high = map(self.scalars.scalar, (first, last))
        inside = self.region.given(*index_range(index, low, high))
        inner = self.scalars.translator().within({**translator.values, name: index})
        inside = inside.given(*self._instance(step, inner, inside))
        self._prove(Fact(self.scalars.scalar(body), NONNEGATIVE), inside, "that each term is >= 0")
        self._prove(Fact(high - low, NONNEGATIVE), self.region, "that the sum has a term")
        facts.append(
            Fact(self.scalars.scalar(total - substitute(body, {index: first})), NONNEGATIVE)
        )
        return True

    def _arguments(self, step: Step) -> dict[str, Node]:
        result = self.results[step.by]
        names = [*result.symbols, *result.vectors]
        for name in step.substitute.keys() - set(names):
            raise ClaimError(f"{self.place}: {result.id} has no symbol {name}")
        return {
            n: parse_expression(str(step.substitute.get(n, n)), self.claim.macros) for n in names
        }

    def _names_used(self, step: Step) -> set[str]:
        return {name for node in self._arguments(step).values() for name in node.free_names}

    def _instance(self, step: Step, translator: Translator, region: Region) -> list[Fact]:
        """The statement of a result at the step's values, once its hypotheses are proved."""
        result, values = self.results[step.by], {}
        if result.exists or any(r.operator not in OPERATORS for r in result.relations):
            raise ClaimError(
                f"{self.place}: {result.id} has `exists` or compares orders, so it cannot be used"
            )
        called = {node.name for node in result.calls()} & result.unknown_functions
        if foreign := called - self.claim.unknown_functions:
            raise ClaimError(f"{self.place}: list {min(foreign)} in `unknowns` to use {result.id}")
        for name, node in self._arguments(step).items():
            if missing := node.free_names - translator.values.keys():
                raise Gap(f"{result.id} needs a value for {min(missing)}; give it in `substitute`")
            is_same = node.kind == "name" and node.name == name and name in self.claim.unknowns
            is_particular = result.is_about_unknowns or result in self.claim.uses
            if is_particular and name in result.unknowns and not is_same:
                raise Gap(f"{result.id} holds only for the unknown constant {name} itself")
            check_names(
                node, self.claim.vectors, self.claim.own_functions, as_vector=name in result.vectors
            )
            values[name] = (translator.vector if name in result.vectors else translator.term)(node)
        inner = translator.within(values)
        if result.limit:
            self._require_approach(result, inner)
        given = [term for value in values.values() for term in _typical_entries(value)]
        if result.vectors and any(map(self.scalars.indices_in, given)):
            raise Gap(f"{result.id} is about whole vectors, so it cannot be used entry by entry")
        for name, value in values.items():
            if name in result.whole_names and not all(
                term.whole for term in _typical_entries(value)
            ):
                raise Gap(f"{result.id} needs an integer for {name}")
            if isinstance(value, Vector):
                gap = self.scalars.scalar(value.length - inner.term(result.lengths[name]))
                self._prove(Fact(gap, NULL), region, f"that {name} has the right length")
        for relation in result.conditions:
            for fact, _ in self.scalars.facts(inner, relation):
                self._prove(self._fact(fact), region, f"the hypothesis {fact} of {result.id}")
        facts = [self._fact(f) for r in result.relations for f, _ in self.scalars.facts(inner, r)]
        self._defined(inner, region)
        if result in self.claim.uses or result.expect == "cited":
            self._refuse_restatement(step, facts)
        self.used[result.id] = result
        return facts

    def _require_approach(self, result: Claim, values: Translator) -> None:
        if self.setting is None or result.vectors:
            raise Gap(f"{result.id} holds only in a limit, so it needs one here, and no vectors")
        if name := moving_parameter(result, values, self.setting):
            raise Gap(f"{result.id} is for a fixed {name}, but its value here varies")
        for condition in approach_conditions(result, values, self.setting):
            is_plain = self.scalars.scalar(condition.left) is condition.left
            if not (is_plain and prove_eventually(condition, self.setting, self.prover)):
                raise Gap(f"that {result.limit} in {result.id} was not proved")

    def _refuse_restatement(self, step: Step, facts: list[Fact]) -> None:
        """A result that is equivalent to the claim on its domain is the claim."""
        translator = self.scalars.translator()
        claimed = [
            self._fact(f)
            for r in self.claim.relations
            for f, _ in self.scalars.facts(translator, r)
        ]

        # Searching among large terms is slow, and algebra alone sees through a rearrangement.
        depth = USUAL if max(fact.term.size for fact in (*facts, *claimed)) < _LARGE_TERM else FREE

        def implies(premises: list[Fact], conclusions: list[Fact]) -> bool:
            region = self.domain.given(*premises)
            return all(self.prover.shows(fact, region, depth) for fact in conclusions)

        weak = [
            Fact(fact.term, fact.signs | NULL) if fact.is_inequality else fact for fact in facts
        ]
        if any(implies(claimed, [fact]) for fact in weak) and implies(facts, claimed):
            raise Gap(f"{step.by} only restates the claim")


def _typical_entries(value: Term | Vector) -> list[Term]:
    if isinstance(value, Term):
        return [value]
    return value.entries or [value.entry(fresh_symbol("i", whole=True))]


def _has_foreign_names(relation: Relation, scalars: Abstraction) -> bool:
    subscript = free_subscript(relation, scalars.values)
    return bool(relation.free_names - scalars.values.keys() - {subscript[0] if subscript else ""})
