"""SymPy objects as text in the claim language, so that they take the same path as typed claims."""

from typing import Any

import sympy

from ..errors import ClaimError
from .to_sympy import OTHER_NAME, QUANTITY_FUNCTIONS, SAME_NAME

_NAMES = {name: name for name in (*SAME_NAME, *QUANTITY_FUNCTIONS)}
_NAMES |= {theirs: ours for ours, theirs in OTHER_NAME.items()}
_ASSUMPTIONS = {
    "positive": "> 0",
    "negative": "< 0",
    "nonnegative": ">= 0",
    "nonpositive": "<= 0",
    "nonzero": "!= 0",
}


def from_sympy(item: Any) -> tuple[str, list[str], list[str]]:
    """The text, the conditions that its symbols' assumptions imply, and its integer symbols."""
    if item is True or item is False or item is sympy.true or item is sympy.false:
        raise ClaimError(f"SymPy has already reduced this relation to {item}; give it as text")
    if not isinstance(item, sympy.Basic):
        raise ClaimError(f"expected text or a SymPy object, not {item!r}")
    symbols: list[Any] = sorted((s for s in item.free_symbols if type(s) is sympy.Symbol), key=str)
    if len({symbol.name for symbol in symbols}) < len(symbols):
        raise ClaimError("two different SymPy symbols have the same name")
    conditions = []
    for symbol in symbols:
        known = [text for name, text in _ASSUMPTIONS.items() if getattr(symbol, f"is_{name}")]
        conditions += [f"{symbol.name} {text}" for text in known[:1]]
        if symbol.is_integer and symbol.is_even is not None:
            conditions.append(f"{symbol.name} - 2*floor({symbol.name}/2) == {int(symbol.is_odd)}")
        if symbol.is_prime or symbol.is_noninteger or symbol.is_real is False:
            raise ClaimError(f"the assumptions on {symbol.name} cannot be written as conditions")
    return _text(item), conditions, [symbol.name for symbol in symbols if symbol.is_integer]


def _text(item: Any) -> str:
    kind = type(item).__name__
    if item.is_Rational or item in (sympy.pi, sympy.E):
        return str(item)
    if item.is_Float:
        return repr(float(item)) if item._prec <= 53 else str(item)
    if (
        kind in ("Symbol", "IndexedBase")
        and item.name.isidentifier()
        and item.name not in ("pi", "E")
    ):
        return item.name
    if kind in ("Sum", "Product"):
        text = _text(item.function)
        for limits in item.limits:
            text = f"{'sum' if kind == 'Sum' else 'prod'}({text}, {', '.join(map(_text, limits))})"
        return text
    args = [_text(arg) for arg in item.args]
    if item.is_Relational:
        return f" {item.rel_op} ".join(args)
    if kind in ("Add", "Mul", "Pow"):
        grouped = [text if text.replace("_", "").isalnum() else f"({text})" for text in args]
        return " + ".join(args) if kind == "Add" else ("*" if kind == "Mul" else "^").join(grouped)
    if kind in ("Tuple", "Indexed"):
        return f"[{', '.join(args)}]" if kind == "Tuple" else f"{args[0]}[{', '.join(args[1:])}]"
    if kind in ("lowergamma", "uppergamma"):
        share = f"gammainc({args[0]}, {args[1]})"
        return f"gamma({args[0]})*({share if kind == 'lowergamma' else f'1 - {share}'})"
    if kind in ("betainc", "betainc_regularized"):
        a, b, low, high = args
        mass = f"(betainc({a}, {b}, {high}) - betainc({a}, {b}, {low}))"
        return f"beta({a}, {b})*{mass}" if kind == "betainc" else mass
    if kind in _NAMES or isinstance(item, sympy.core.function.AppliedUndef):
        return f"{_NAMES.get(kind, kind)}({', '.join(args)})"
    raise ClaimError(f"the claim language has no counterpart of SymPy's {kind}: {item}")
