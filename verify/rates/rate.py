"""What the solver returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from ...theory.errors import ClaimError
from ...theory.language.to_sympy import as_sympy
from ..result import Result
from .terms import RateTerms


class Imbalance(NamedTuple):
    """The rate tends to 0 if nmax is at most `growth`, with `symbol` below `bound`."""

    growth: sympy.Expr
    symbol: sympy.Symbol
    bound: sympy.Expr


@dataclass(frozen=True)
class Rate:
    """A contraction rate. n is the size of the smallest group, and nmax that of the largest."""

    terms: RateTerms
    expression: sympy.Expr
    """The rate when nmax grows as `terms.largest_group`."""
    power: sympy.Expr | None
    log_power: sympy.Expr | None
    """The exponents of n and log(n) in `expression`; None if it is no such product."""
    vanishes: bool | None
    """Whether `expression` tends to 0; None if that depends on the parameters."""
    general: sympy.Expr | None
    """The rate in n and nmax, where one formula is proved to serve every growth."""
    prior_mass_rate: sympy.Expr
    """epsbar: the rate that the prior mass alone allows."""
    imbalance: Imbalance | None
    choices: Mapping[str, sympy.Expr]
    """The orders of the tuning variables and of the sieve's sizes."""
    conditions: Sequence[Result]
    """The balances, each as a claim with its verdict."""
    sharper: sympy.Expr | None = None
    """A smaller rate that is proved to meet the conditions for this growth."""

    @property
    def is_proved(self) -> bool:
        """Whether the rate is proved to meet every condition, given the terms."""
        return all(result.verdict == "proved" for result in self.conditions)

    def at(self, **values: Any) -> float:
        """The rate's value, without its unknown constant. `nmax` overrides the growth."""
        formula = self.general if "nmax" in values else self.expression
        if formula is None:
            raise ClaimError("this rate holds for the given growth only, so nmax cannot be set")
        names = {symbol.name for symbol in formula.free_symbols}  # type: ignore[attr-defined]
        for name in sorted(names - values.keys()):
            raise ClaimError(f"the rate needs a value for {name}")
        for name in sorted(values.keys() - names - {"n", "nmax"}):
            raise ClaimError(f"the rate has no symbol {name}")
        point = {name: as_sympy(value) for name, value in values.items()}
        for name in (name for name, value in point.items() if not value.is_positive):
            raise ClaimError(f"{name} must be a positive number, not {values[name]}")
        if not 1 < point.get("n", 2) <= point.get("nmax", sympy.oo):
            raise ClaimError("the sizes must have 1 < n <= nmax")
        value = formula.evalf(30, subs={sympy.Symbol(k): v for k, v in point.items()})
        if not 0 < float(value) < math.inf:
            raise ClaimError(f"the rate there, {value.evalf(3)}, is beyond the range of a float")
        return float(value)

    def to_json(self) -> dict[str, Any]:
        formulas = {
            "rate": self.expression,
            "power": self.power,
            "log_power": self.log_power,
            "general": self.general,
            "prior_mass_rate": self.prior_mass_rate,
            "sharper": self.sharper,
        }
        return {name: formula_text(value) for name, value in formulas.items()} | {
            "largest_group": self.terms.largest_group,
            "vanishes": self.vanishes,
            "imbalance": self.imbalance
            and {name: formula_text(value) for name, value in self.imbalance._asdict().items()},
            "choices": {name: formula_text(value) for name, value in self.choices.items()},
            "proved": self.is_proved,
            "conditions": [result.to_json() for result in self.conditions],
        }


def formula_text(formula: sympy.Expr | None) -> str | None:
    """In the claim language, with a rate's powers side by side and not as a fraction."""
    if formula is None:
        return None
    factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(formula)]
    if not any(symbol.name in ("n", "nmax") for symbol in formula.atoms(sympy.Symbol)):
        factors = [(formula, sympy.S.One)]
    factors.sort(key=lambda pair: (sympy.count_ops(pair[0]), str(pair[0])))
    pieces = (
        str(base**exponent)
        if exponent == 1 or base is sympy.E
        else f"{base}^{exponent if str(exponent).isalnum() else f'({exponent})'}"
        for base, exponent in factors
    )
    return "*".join(pieces).replace("**", "^").replace("Max(", "max(").replace("Min(", "min(")
