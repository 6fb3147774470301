"""Terms as text in the claim language. No verdict depends on this file."""

from flint import fmpq

from .terms import NUMBER, ONE, PRODUCT, SUM, SYMBOL, ZERO, Term, add, factors, summands, total

_MIRROR = {">": "<", ">=": "<=", "==": "==", "!=": "!="}


def relation_text(term: Term, operator: str) -> str:
    """`term operator 0`, with what is subtracted moved to the other side."""
    left = total(pair for pair in summands(term) if pair[1] > 0)
    right = left - term
    if left.kind is NUMBER and right.kind is not NUMBER:
        left, right, operator = right, left, _MIRROR[operator]
    return f"{text(left)} {operator} {text(right)}"


def text(term: Term) -> str:
    if term.kind is SYMBOL:
        return term.name
    if term.kind is NUMBER:
        return str(term.value)
    parts = sorted(summands(term), key=lambda pair: pair[1] < 0)
    pieces = [("- " if weight < 0 else "+ ") + _product(p, abs(weight)) for p, weight in parts]
    joined = " ".join(pieces)
    return joined[2:] if joined[0] == "+" else "-" + joined[2:]


def _product(term: Term, weight: fmpq) -> str:
    above, below = ([str(part)] if part != 1 else [] for part in (weight.p, weight.q))
    for base, power in factors(term)[1]:
        pieces = _exponential(base.args[0]) if base.calls("exp") else [(_atom(base), power)]
        for piece, exponent in pieces:
            (above if exponent > 0 else below).append(_power(piece, abs(exponent)))
    top, bottom = "*".join(above) or "1", "*".join(below)
    return top if not below else f"{top}/{bottom}" if len(below) == 1 else f"{top}/({bottom})"


def _power(base: str, exponent: fmpq) -> str:
    if exponent == fmpq(1, 2):
        return f"sqrt{base}" if base[0] == "(" else f"sqrt({base})"
    return base if exponent == 1 else f"{base}^{exponent if exponent.q == 1 else f'({exponent})'}"


def _exponential(argument: Term) -> list[tuple[str, fmpq]]:
    """exp(a log b + loggamma c) reads better as b^a gamma(c)."""
    pieces, rest = [], []
    powers: dict[Term, list[Term]] = {}
    for part, weight in summands(argument):
        logs = [base for base, power in factors(part)[1] if base.calls("log") and power == 1]
        if part.calls("loggamma"):
            pieces.append((f"gamma({text(part.args[0])})", weight))
        elif logs:
            powers.setdefault(logs[-1].args[0], []).append(part / logs[-1] * weight)
        else:
            rest.append(part * weight)
    pieces += [(f"{_atom(base)}^{_atom(add(ps))}", fmpq(1)) for base, ps in powers.items()]
    if (left := add(rest)) is not ZERO:
        pieces.append(("E" if left is ONE else f"exp({text(left)})", fmpq(1)))
    return pieces


def _atom(term: Term) -> str:
    if term.kind is SYMBOL or (term.kind is NUMBER and term.whole and term.value >= 0):
        return text(term)
    if term.kind in (NUMBER, SUM, PRODUCT) or term.name == "exp":
        return f"({text(term)})"
    args = ", ".join(map(text, term.args))
    if term.name == "pow":
        return f"({_atom(term.args[0])}^{_atom(term.args[1])})"
    if term.name.startswith("polygamma_"):
        return f"polygamma({term.name.partition('_')[2]}, {args})"
    if term.name == "list":
        return f"[{args}]"
    if term.name.endswith("]"):
        return f"{term.name.partition('[')[0]}[{args}]"
    return f"{term.name}({args})" if term.args else term.name
