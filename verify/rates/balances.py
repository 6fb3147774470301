"""Solving the three conditions of Theorem 7 of Catalano et al. (2022) for the least rate.

With x = n epsbar^2 and y = n eps^2, they are: the prior mass at radius sqrt(x/nmax) is at least
exp(-C x); the mass outside the sieve is at most exp(-C' x); its entropy is at most y; and x <= y.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from ...theory.claim import Claim
from ...theory.errors import ClaimError
from ..decision import decide
from ..domain import require_inhabited
from ..growth.expansion import Expander
from ..growth.limits import in_each_case
from ..growth.series import UNIT, Monomial
from ..kernel.facts import Fact
from ..kernel.region import region_of
from ..kernel.terms import ONE, Term, fresh_symbol, substitute, symbol
from ..kernel.translation import Translator, parsed_expression, parsed_relations
from ..proof.search import Prover
from ..result import Proved
from .orders import VARIABLE, balance, least_bound, order_of
from .terms import RESERVED, RateTerms

T = TypeVar("T")
EPS, SMALLEST, LARGEST = map(symbol, RESERVED)


class Solution(NamedTuple):
    """Orders of growth in one variable: nmax, or n where nmax is a function of it."""

    x: Monomial
    y: Monomial
    sieve: Mapping[str, Monomial]
    tuning: Mapping[str, Monomial]


class Balances:
    def __init__(self, terms: RateTerms, prover: Prover) -> None:
        self.terms, self.prover = terms, prover
        names = (*RESERVED, *terms.parameters, *terms.remainder, *terms.approximation)
        self._translator = Translator({name: symbol(name) for name in names})
        self.region = region_of(
            self._translator.fact(relation)
            for text in terms.conditions
            for relation in parsed_relations(text)
        )
        if doubt := require_inhabited(self.region, prover):
            raise ClaimError(doubt.method)

    def term(self, text: str) -> Term:
        return self._translator.term(parsed_expression(text))

    def growth(self) -> Term:
        """nmax as a function of n."""
        text = self.terms.largest_group
        claim = Claim(f"{text} >= n", self.terms.conditions, limit="n -> oo")
        if not isinstance(decide(claim, self.prover.deadline.share(0.3), 0).evidence, Proved):
            raise ClaimError(f"the largest group, {text}, must be at least n when n is large")
        return self.term(text)

    def ask(self, question: Callable[[Expander], T], t: Term, what: str, *given: Fact) -> T:
        """The one answer that holds for all values of the parameters."""
        region = self.region.given(*given)
        cases = in_each_case(question, t, region, self.prover)
        answers = [answer for _, answer in cases]
        if all(answer is None for answer in answers):
            raise ClaimError(f"{what} cannot be balanced by powers and logarithms")
        if any(answer != answers[0] for answer in answers):
            added = [fact for fact in cases[0][0].facts if fact not in region.facts]
            raise ClaimError(
                f"the order of {what} depends on the parameters; add a condition that decides"
                f" whether {' and '.join(map(str, added))}"
            )
        return answers[0]  # type: ignore[return-value]

    def solve(self, t: Term, groups: Mapping[Term, Term], *given: Fact) -> Solution:
        """`groups` gives n and nmax in terms of t, which tends to infinity."""
        terms, unknown = self.terms, fresh_symbol("x")

        def at(text: str, values: Mapping[Term, Term]) -> Term:
            return substitute(substitute(self.term(text), values), groups)

        def radius(count: Term, size: Term) -> Term:
            return (count / groups[size]) ** (ONE / 2)

        tuning = {
            symbol(name): self._tuned(name, 1 / radius(unknown, LARGEST))
            for name in terms.approximation
        }
        mass = at(terms.prior_mass, {EPS: radius(unknown, LARGEST), **tuning})
        x = self.ask(lambda e: least_bound(e, mass, unknown, UNIT), t, "the prior mass", *given)
        sieve: dict[str, Monomial] = {}
        sizes: dict[Term, Term] = {}
        for name, text in terms.remainder.items():
            left = at(text, {EPS: radius(x.as_term(t), SMALLEST), **sizes})
            sieve[name] = self.ask(
                lambda e, left=left, name=name: balance(e, left, x, symbol(name)),
                t,
                f"the remainder for {name}",
                *given,
            )
            sizes[symbol(name)] = sieve[name].as_term(t)
        entropy = at(terms.entropy, {EPS: radius(unknown, SMALLEST), **sizes})
        y = self.ask(lambda e: least_bound(e, entropy, unknown, x), t, "the entropy", *given)

        def order(value: Term) -> Monomial:
            at_x = substitute(value, {unknown: x.as_term(t)})
            return self.ask(lambda e: order_of(e, at_x), t, "the approximation", *given)

        return Solution(x, y, sieve, {v.name: order(value) for v, value in tuning.items()})

    def _tuned(self, name: str, precision: Term) -> Term:
        """The value of a tuning variable at which the error of approximation is 1/precision."""
        t, error = fresh_symbol("t"), self.term(self.terms.approximation[name])
        order = self.ask(
            lambda e: balance(e, error, VARIABLE**-ONE, symbol(name)),
            t,
            f"the approximation for {name}",
        )
        return substitute(order.as_term(t), {t: precision})
