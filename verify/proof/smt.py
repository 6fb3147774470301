"""Polynomial arguments by Z3. Each call becomes an unknown, held only by what is known of it."""

from typing import Any

import z3
from flint import fmpq

from ..kernel.balls import Point, is_moderate, rational_near
from ..kernel.facts import ANY, OPERATOR_FOR, Fact, Signs
from ..kernel.region import Region
from ..kernel.terms import NUMBER, PRODUCT, SUM, SYMBOL, Term, call, product, summands

_MAX_POWER = 40
_MAX_ROOT = 6
_COMPARE = {
    ">": "__gt__",
    ">=": "__ge__",
    "<": "__lt__",
    "<=": "__le__",
    "==": "__eq__",
    "!=": "__ne__",
}


class _Encoding:
    def __init__(self, region: Region, integers: bool) -> None:
        self.region, self.integers = region, integers
        self.known: dict[Term, Any] = {}
        self.axioms: list[Any] = []
        self.is_exact = True

    def has_signs(self, value: Any, signs: Signs) -> Any:
        if signs == ANY or not signs:
            return z3.BoolVal(bool(signs))
        return getattr(value, _COMPARE[OPERATOR_FOR[signs]])(0)

    def encode(self, term: Term) -> Any:
        if term not in self.known:
            self.known[term] = self._encoded(term)
        return self.known[term]

    def _encoded(self, term: Term) -> Any:
        if term.kind is NUMBER or term.kind is SUM:
            return z3.Sum(
                [_constant(term.value), *(_constant(w) * self.encode(a) for a, w in term.pairs)]
            )
        if term.kind is PRODUCT and len(term.args) > 1:
            return z3.Product([self.encode(product([pair])) for pair in term.pairs])
        args = list(term.args)
        if term.calls("abs") or term.calls("max"):
            a, b = map(self.encode, term.args if term.name == "max" else (args[0], -args[0]))
            return z3.If(a >= b, a, b)
        if (
            term.kind is PRODUCT
            and abs(term.weights[0].p) <= _MAX_POWER
            and term.weights[0].q <= _MAX_ROOT
        ):
            return self._power(args[0], term.weights[0])
        name = f"t{term.serial}"
        unknown = z3.ToReal(z3.Int(name)) if term.whole and self.integers else z3.Real(name)
        if term.kind is not SYMBOL:
            self._constrain(term, unknown)
        return unknown

    def _power(self, base: Term, power: fmpq) -> Any:
        if power.p > 1 or power.p < -1:
            unit = self.encode(product([(base, power / abs(power.p))]))
            return z3.Product([unit] * abs(int(power.p)))
        unknown = z3.Real(f"t{product([(base, power)]).serial}")
        if power < 0:
            self.axioms.append(unknown * self.encode(product([(base, -power)])) == 1)
        else:
            self.axioms += [unknown >= 0, z3.Product([unknown] * int(power.q)) == self.encode(base)]
        return unknown

    def _constrain(self, term: Term, unknown: Any) -> None:
        self.known[term], self.is_exact = unknown, False
        self.axioms.append(self.has_signs(unknown, self.region.signs(term)))
        for end, side in zip(self.region.enclosure(term), (1, -1), strict=True):
            if is_moderate(end) and abs(end) < 1e12:
                rounded = fmpq((side * rational_near(end) * 2**30).floor(), 2**30)
                self.axioms.append(side * unknown >= _constant(rounded))
        if term.name in ("exp", "log", "floor"):
            x = self.encode(term.args[0])
            self.axioms += {
                "exp": [unknown >= 1 + x, unknown * (1 - x) <= 1],
                "log": [x > 0, unknown <= x - 1, x * unknown >= x - 1],
                "floor": [unknown <= x, x < unknown + 1],
            }[term.name]
        elif term.calls("sin"):
            cosine = self.encode(call("cos", *term.args))
            self.axioms.append(unknown * unknown + cosine * cosine == 1)


def _constant(value: fmpq) -> Any:
    return z3.RealVal(str(value))


def is_unsatisfiable(
    region: Region, extra: list[Fact], seconds: float, integers: bool = False
) -> bool:
    """Whether Z3 shows that no point of the region has all the extra facts defined and true."""
    return _posed(region, extra, seconds, integers)[0].check() == z3.unsat


def is_linear_consequence(fact: Fact, premises: list[Fact], region: Region) -> bool:
    """Whether the fact follows when each product and call is an unknown of known sign."""
    encoding, solver = _Encoding(region, integers=False), z3.SimpleSolver()
    solver.set("timeout", 200)
    for term, signs in (fact.negation(), *premises):
        for part, _ in summands(term):
            if part.kind is not NUMBER and part not in encoding.known:
                encoding.known[part] = unknown = z3.Real(f"t{part.serial}")
                solver.add(encoding.has_signs(unknown, region.signs(part)))
        solver.add(encoding.has_signs(encoding.encode(term), signs))
    return solver.check() == z3.unsat


def proposed_point(region: Region, seconds: float) -> tuple[Point, bool] | None:
    """A rational point near Z3's solution, and whether that solution shows the region inhabited."""
    solver, encoding = _posed(region, [], seconds, any(variable.whole for variable in region.free))
    if solver.check() != z3.sat:
        return None
    values = {}
    for variable in region.free:
        value = solver.model().eval(encoding.encode(variable), model_completion=True)
        value = value.approx(30) if z3.is_algebraic_value(value) else value
        values[variable] = fmpq(value.numerator_as_long(), value.denominator_as_long())
    return Point(values), encoding.is_exact


def _posed(
    region: Region, extra: list[Fact], seconds: float, integers: bool
) -> tuple[Any, _Encoding]:
    encoding = _Encoding(region, integers)
    solver = z3.Solver() if integers else z3.Tactic("qfnra-nlsat").solver()
    solver.set("timeout", max(1, int(1000 * seconds)))
    for fact in (*region.facts, *extra):
        solver.add(encoding.has_signs(encoding.encode(fact.term), fact.signs))
    solver.add(*encoding.axioms)
    return solver, encoding
