"""From the terms of a prior to its contraction rate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import sympy

from ...theory.errors import ClaimError
from ...theory.language.to_sympy import as_sympy
from ..budget import DEFAULT_BUDGET, Deadline, OutOfTime
from ..checking import last_answer
from ..growth.limits import in_each_case
from ..growth.series import Monomial, monomial, scale_monomial
from ..kernel.terms import ONE, ZERO, Term, substitute
from ..proof.search import Prover
from ..result import Result
from .balances import LARGEST, SMALLEST, Balances, Solution
from .conditions import balance_claims, checked
from .orders import VARIABLE, order_of, rounded_up
from .rate import Imbalance, Rate
from .terms import RateTerms, names_in, term_text

_ROOT = ONE / 2


def solve_rate(
    *,
    prior_mass: Any = None,
    entropy: Any = None,
    remainder: Mapping[str, Any] | None = None,
    approximation: Mapping[str, Any] | None = None,
    largest_group: Any = "n",
    where: Sequence[Any] = (),
    budget: float = DEFAULT_BUDGET,
) -> Rate:
    """The least rate, in powers and logarithms, at which the terms of a prior balance.

    These are the conditions of Theorem 7 of Catalano, De Blasi, Lijoi and Prünster (2022), which
    for one group are the usual ones. Each term is text or SymPy, up to a constant factor. It may
    use eps, the size n of the smallest group, the size nmax of the largest, and positive
    parameters, which `where` can restrict.

    - `prior_mass`: minus the log prior mass of a Kullback-Leibler ball of radius eps.
    - `entropy`: the log covering number of the sieve at radius eps. Either of these two stands in
      for the other when it is left out.
    - `remainder`: for each size of the sieve, minus the log prior mass beyond it.
    - `approximation`: for each tuning variable of the prior mass, the error that it leaves.
    - `largest_group`: nmax as a function of n.

    >>> solve_rate(entropy="eps^(-d/beta)").power
    -beta/(2*beta + d)
    >>> solve_rate(entropy="k*log(1/eps)").expression
    sqrt(log(n))/sqrt(n)
    """
    if prior_mass is None and entropy is None:
        raise ClaimError("give the prior mass, the entropy, or both")
    if None in (prior_mass, entropy) and (remainder or approximation):
        raise ClaimError("with a remainder or an approximation, give both prior mass and entropy")
    if prior_mass is None:
        names_in(term_text(entropy), "the entropy")
    terms = RateTerms(
        term_text(entropy if prior_mass is None else prior_mass),
        term_text(prior_mass if entropy is None else entropy),
        {name: term_text(term) for name, term in (remainder or {}).items()},
        {name: term_text(term) for name, term in (approximation or {}).items()},
        term_text(largest_group),
        [term_text(condition) for condition in ([where] if isinstance(where, str) else where)],
    )
    return last_answer(partial(_ever_better, terms), budget)


def uniform_rate(terms: RateTerms, finer: RateTerms, budget: float) -> Rate:
    """The rate that serves every growth, beside any sharper one that `finer` terms give."""
    return last_answer(partial(_uniform_then_sharper, terms, finer), budget)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        raise TimeoutError("the time ran out before a rate was found; raise the budget") from None
    except ArithmeticError:
        raise ClaimError("one of the terms is undefined, or too large for the solver") from None


def _ever_better(terms: RateTerms, deadline: Deadline) -> Iterator[Rate]:
    with _plain_errors():
        balances = Balances(terms, Prover(deadline))
        growth = balances.growth()
        try:
            rate, _ = _for_this_growth(balances, growth, deadline)
        except ClaimError:
            # A symbolic growth may or may not be admissible; the general rate covers both.
            if not (general := _for_every_growth(balances, growth, deadline)):
                raise
            yield general[0]
            return
    yield rate
    with suppress(ClaimError, ArithmeticError, OutOfTime):
        if general := _for_every_growth(balances, growth, deadline.share(0.25)):
            yield replace(rate, general=general[0].general, imbalance=general[0].imbalance)


def _uniform_then_sharper(terms: RateTerms, finer: RateTerms, deadline: Deadline) -> Iterator[Rate]:
    with _plain_errors():
        balances = Balances(terms, Prover(deadline))
        growth = balances.growth()
        if not (general := _for_every_growth(balances, growth, deadline)):
            raise OutOfTime
    rate, order = general
    yield rate
    with suppress(ClaimError, ArithmeticError, OutOfTime):
        # Where the growth is symbolic, only the values at which the rate vanishes matter.
        admissible = [] if rate.vanishes else [f"{next(iter(order.exponents.values()), 0)} < 0"]
        balances = Balances(replace(finer, where=[*finer.where, *admissible]), Prover(deadline))
        direct, smaller = _for_this_growth(balances, growth, deadline)
        if direct.is_proved and _trends(balances, smaller * order**-ONE) == {-1}:
            yield replace(rate, sharper=direct.expression)


def _for_every_growth(
    balances: Balances, growth: Term, deadline: Deadline
) -> tuple[Rate, Monomial] | None:
    """Solve as if every group had nmax rows, and prove that this serves for fewer too."""
    try:
        solution = balances.solve(LARGEST, {SMALLEST: LARGEST, LARGEST: LARGEST})
    except ClaimError:
        return None
    y = balances.ask(lambda expander: rounded_up(expander, solution.y), LARGEST, "the rate")
    solution = solution._replace(y=y)
    if _trends(balances, y * VARIABLE**-ONE) != {-1}:
        return None
    conditions = checked(balance_claims(balances.terms, solution, LARGEST), deadline)
    if any(result.verdict != "proved" for result in conditions):
        return None
    squared = substitute(y.as_term(LARGEST), {LARGEST: growth}) / SMALLEST
    order = balances.ask(lambda e: order_of(e, squared), SMALLEST, "the rate") ** _ROOT
    rate = _described(balances, solution, LARGEST, order, conditions)
    general = _formula(y**_ROOT, LARGEST) / sympy.sqrt(sympy.Symbol("n"))
    return replace(rate, general=general, imbalance=_imbalance(y, balances.terms)), order


def _for_this_growth(balances: Balances, growth: Term, deadline: Deadline) -> tuple[Rate, Monomial]:
    solution = balances.solve(SMALLEST, {SMALLEST: SMALLEST, LARGEST: growth})
    order = (solution.y * VARIABLE**-ONE) ** _ROOT
    conditions = checked(balance_claims(balances.terms, solution, SMALLEST), deadline)
    return _described(balances, solution, SMALLEST, order, conditions), order


def _trends(balances: Balances, order: Monomial) -> set[int | None]:
    cases = in_each_case(lambda e: e.growth(order), SMALLEST, balances.region, balances.prover)
    return {trend for _, trend in cases}


def _described(
    balances: Balances, solution: Solution, t: Term, order: Monomial, conditions: list[Result]
) -> Rate:
    is_plain = all(isinstance(scale, int) and scale > 0 for scale in order.exponents)
    power, log_power = (
        _tidy(order.exponents.get(scale, ZERO)) if is_plain else None for scale in (1, 2)
    )
    trends = _trends(balances, order)
    choices = {**solution.tuning, **solution.sieve}
    return Rate(
        terms=balances.terms,
        expression=_formula(order, SMALLEST),
        power=power,
        log_power=log_power,
        vanishes=True if trends == {-1} else False if trends <= {0, 1} else None,
        general=None,
        prior_mass_rate=sympy.powsimp(
            _formula(solution.x**_ROOT, t) / sympy.sqrt(sympy.Symbol("n"))
        ),
        imbalance=None,
        choices={name: _formula(choice, t) for name, choice in choices.items()},
        conditions=conditions,
    )


def _imbalance(y: Monomial, terms: RateTerms) -> Imbalance | None:
    """The rate is sqrt(y(nmax)/n), so the leading exponent of y says how large nmax may be."""
    scale, exponent = next(iter(y.exponents.items()), (None, ONE))
    if scale not in (1, 2):
        return None
    stem = "a" if scale == 1 else "delta"
    taken = replace(terms, largest_group="n", where=()).parameters
    names = (stem + "_" * length for length in count())
    free, n = sympy.Symbol(next(name for name in names if name not in taken)), sympy.Symbol("n")
    if scale == 1:
        return Imbalance(n ** (1 + free), free, _tidy(1 / exponent - 1))
    return Imbalance(sympy.exp(n**free), free, _tidy(1 / exponent))


def _tidy(exponent: Term) -> sympy.Expr:
    """The shortest of a few forms, of which the last keeps only sums in its denominator."""
    value = sympy.factor(as_sympy(str(exponent)))
    below = sympy.Mul(*(part for part in sympy.Mul.make_args(sympy.denom(value)) if part.is_Add))
    forms = value, sympy.expand(value), sympy.expand(value * below) / below
    return min(forms, key=lambda form: len(str(form)))


def _formula(order: Monomial, t: Term) -> sympy.Expr:
    def factor(scale: int | Monomial, exponent: Term) -> sympy.Expr:
        if isinstance(scale, int) and scale > 0:
            return as_sympy(str(monomial({scale: ONE}).as_term(t))) ** _tidy(exponent)
        return sympy.exp(_tidy(exponent) * _formula(scale_monomial(scale), t))

    return sympy.Mul(*(factor(*pair) for pair in order.exponents.items()))
