"""Syntax trees as SymPy expressions, for users to work with. No verdict depends on them."""

from collections.abc import Collection, Mapping
from typing import Any

import sympy

from ..functions import FUNCTIONS
from ..moments import FORMULAS, apply_formula
from ..quantities import QUANTITIES, Quantity
from .syntax import Node, parse_expression

SAME_NAME = (
    *("exp", "log", "sqrt", "floor", "erf", "erfc", "factorial", "binomial"),
    *("gamma", "loggamma", "digamma", "polygamma", "beta"),
    *("sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "coth", "asinh", "acosh", "atanh"),
)
OTHER_NAME = {"abs": "Abs", "min": "Min", "max": "Max", "ceil": "ceiling", "rf": "RisingFactorial"}
_BUILDERS: dict[str, Any] = {
    **{name: getattr(sympy, OTHER_NAME.get(name, name)) for name in (*SAME_NAME, *OTHER_NAME)},
    "gammainc": lambda a, x: sympy.lowergamma(a, x) / sympy.gamma(a),
    "betainc": lambda a, b, x: sympy.betainc_regularized(a, b, 0, x),
    "rgamma": lambda x: 1 / sympy.gamma(x),
}


def as_sympy(value: Any) -> Any:
    """A number, a list, a SymPy object, or text in the claim language, which is never evaluated."""
    if isinstance(value, str):
        return to_sympy(parse_expression(value), {})
    if isinstance(value, list | tuple | sympy.Tuple):
        return sympy.Tuple(*map(as_sympy, value))
    return sympy.sympify(value, strict=True)


def to_sympy(node: Node, values: Mapping[str, Any], vectors: Collection[str] = ()) -> Any:
    if node.value is not None:
        return sympy.Rational(node.value.numerator, node.value.denominator)
    if node.kind == "name":
        if node.name in values:
            return as_sympy(values[node.name])
        plain = sympy.IndexedBase(node.name) if node.name in vectors else sympy.Symbol(node.name)
        return {"pi": sympy.pi, "E": sympy.E}.get(node.name, plain)
    if node.binds:
        return _binder(node, values, vectors)
    args = [to_sympy(arg, values, vectors) for arg in node.args]
    match node.kind:
        case "add" | "mul" | "pow" | "list":
            return {"add": sympy.Add, "mul": sympy.Mul, "pow": sympy.Pow, "list": sympy.Tuple}[
                node.kind
            ](*args)
        case "neg":
            return -args[0]
        case "inv":
            return 1 / args[0]
        case "element":
            if isinstance(args[0], sympy.Lambda):
                return args[0](args[1])
            return args[0][args[1] - 1] if isinstance(args[0], sympy.Tuple) else args[0][args[1]]
    if builder := _BUILDERS.get(node.name) or QUANTITY_FUNCTIONS.get(node.name):
        return builder(*args)
    function = FUNCTIONS.get(node.name)
    if function and function.definition:
        return to_sympy(
            parse_expression(function.definition), dict(zip(function.parameters, args, strict=True))
        )
    return sympy.Function(node.name)(*args)


def _binder(node: Node, values: Mapping[str, Any], vectors: Collection[str]) -> Any:
    body, index = node.args[0], sympy.Symbol(node.args[1].name, integer=True)
    first, last = (to_sympy(end, values, vectors) for end in node.args[2:])

    def at(position: Any) -> Any:
        return to_sympy(body, {**values, index.name: position}, vectors)

    if first.is_Integer and last.is_Integer:
        join = {"sum": sympy.Add, "prod": sympy.Mul, "vector": sympy.Tuple}[node.name]
        return join(*map(at, range(first, last + 1)))
    if node.name == "vector":
        return sympy.Lambda(index, at(index + first - 1))
    return (sympy.Sum if node.name == "sum" else sympy.Product)(at(index), (index, first, last))


class QuantityFunction(sympy.Function):
    """Becomes its formula once the exponents are numbers; `doit` also applies closed forms."""

    quantity: Quantity

    def __new__(cls, *args: Any, **options: Any) -> Any:
        return super().__new__(cls, *map(as_sympy, args), **options)

    @classmethod
    def _formula(cls, args: tuple[Any, ...], closed_forms: bool) -> Any:
        quantity = cls.quantity
        values = dict(zip(quantity.parameters, args, strict=True))
        if not all(isinstance(values[name], sympy.Tuple) for name in quantity.vectors):
            return None
        sizes = {f"size_{name}": len(values[name]) for name in quantity.vectors}
        special = quantity.closed_forms.get(tuple(sizes.values())) if closed_forms else None
        if text := quantity.definition or special:
            return to_sympy(parse_expression(text), values | sizes)
        counts = sympy.flatten([values[name] for name in quantity.whole])
        if quantity.name not in FORMULAS or not all(count.is_Integer for count in counts):
            return None
        for name in quantity.whole:
            values[name] = (
                [int(n) for n in values[name]] if name in quantity.vectors else int(values[name])
            )
        return apply_formula(quantity.name, list(values.values()))

    @classmethod
    def eval(cls, *args: Any) -> Any:  # type: ignore[override]
        return cls._formula(args, closed_forms=False)

    def doit(self, **hints: Any) -> Any:
        formula = self._formula(self.args, closed_forms=True)
        return self if formula is None else formula

    def _eval_evalf(self, prec: int) -> Any:
        formula = self._formula(self.args, closed_forms=True)
        return None if formula is None else formula._eval_evalf(prec)


QUANTITY_FUNCTIONS: dict[str, Any] = {
    name: type(name, (QuantityFunction,), {"quantity": quantity, "nargs": len(quantity.parameters)})
    for name, quantity in QUANTITIES.items()
}
