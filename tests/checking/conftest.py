"""An oracle for the claim language in mpmath, which shares no arithmetic with the prover."""

import operator
from fractions import Fraction

import mpmath as mp
import pytest
from stickbreak.theory.language.syntax import parse_expression

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARE |= {"==": operator.eq, "!=": operator.ne}


class Undefined(Exception):
    pass


def _positive(function):
    def checked(*args):
        if args[-1] <= 0:
            raise Undefined
        return function(*args)

    return checked


FUNCTIONS = {
    "abs": abs,
    "min": min,
    "max": max,
    "Phi": mp.ncdf,
    "loggamma": _positive(mp.loggamma),
    "polygamma": lambda m, x: mp.psi(int(m), x),
    "gammainc": lambda a, x: mp.gammainc(a, 0, x, regularized=True),
    "betainc": lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
}


def _value(node, values):
    if node.value is not None:
        return mp.mpf(node.value.numerator) / node.value.denominator
    if node.kind == "name":
        value = {"pi": +mp.pi, "E": +mp.e, **values}[node.name]
        return (
            mp.mpf(value.numerator) / value.denominator
            if isinstance(value, Fraction)
            else mp.mpf(value)
        )
    if node.binds:
        body, index, *ends = node.args
        first, last = (int(mp.nint(_value(end, values))) for end in ends)
        if last - first > 5000:
            raise OverflowError
        items = [_value(body, {**values, index.name: i}) for i in range(first, last + 1)]
        return mp.fsum(items) if node.name == "sum" else mp.fprod(items)
    args = [_value(arg, values) for arg in node.args]
    if node.kind in ("call", "pow") and node.name != "log" and max(map(abs, args)) > 1e40:
        raise OverflowError
    # Rounding may have put a value such as erf(40) on the integer that it only approaches.
    is_step = node.name in ("floor", "ceil") and any(p.kind == "call" for p in node.args[0].walk())
    if is_step and mp.almosteq(args[0], mp.nint(args[0]), 1e-50):
        raise OverflowError
    if node.name.startswith("polygamma_"):
        return mp.psi(int(node.name.partition("_")[2]), *args)
    plain = {"add": lambda *a: mp.fsum(a), "mul": lambda *a: mp.fprod(a), "neg": operator.neg}
    plain |= {"inv": lambda x: 1 / x, "pow": mp.power}
    try:
        result = (plain.get(node.kind) or FUNCTIONS.get(node.name) or getattr(mp, node.name))(*args)
    except (ZeroDivisionError, ValueError):
        raise Undefined from None
    if isinstance(result, mp.mpc) or not mp.isfinite(result):
        raise Undefined
    return result


class Oracle:
    Undefined = Undefined

    def value(self, expression, values=None, digits=60):
        node = parse_expression(expression) if isinstance(expression, str) else expression
        with mp.workdps(digits):
            return _value(node, values or {})

    def truth(self, relation, values, digits=60):
        """True or False, or None where the sides agree to nearly all the digits."""
        left, right = (self.value(side, values, digits) for side in (relation.left, relation.right))
        with mp.workdps(digits):
            if abs(left - right) <= (abs(left) + abs(right) + 1) * mp.mpf(10) ** (20 - digits):
                return None
            return COMPARE[relation.operator](left, right)


@pytest.fixture(scope="session")
def oracle():
    return Oracle()
