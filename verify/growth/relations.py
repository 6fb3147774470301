"""Whether an asymptotic relation holds, and the order of growth that says so."""

from typing import NamedTuple

from ..kernel.facts import OPERATORS
from ..kernel.terms import ONE, ZERO, Term, call
from ..problem import Comparison
from .expansion import Expander, NoExpansion
from .series import NeedsMoreTerms, Series

# For each relation, the trends of |left/right| that it allows: -1 to 0, 1 to oo, 0 to neither.
_TRENDS = {"<<": {-1}, "<~": {-1, 0}, "~~": {0}, "~": {0}, ">~": {0, 1}, ">>": {1}}


class Finding(NamedTuple):
    holds: bool
    subject: str
    order: Term | None
    """What the subject is asymptotic to, in the variable t."""


def judge(expander: Expander, comparison: Comparison) -> Finding:
    left, operator, right = comparison
    left, right = expander.simplify(left), expander.simplify(right)
    if operator in OPERATORS:
        return _eventually(expander, left, operator, right)
    try:
        return _by_logarithms(expander, left, operator, right)
    except NeedsMoreTerms:
        if operator not in (">>", ">~"):
            return _by_upper_bound(expander, left, operator, right)
    mirrored = _by_upper_bound(expander, right, operator.replace(">", "<"), left)
    return mirrored._replace(subject=mirrored.subject.replace("left/right", "right/left"))


def _asymptote(expander: Expander, term: Term) -> tuple[int, Term]:
    leading = expander.leading(expander.series(expander.simplify(term)))
    if leading is None:
        return 0, ZERO
    return expander.sign(leading[0]), leading[0] * leading[1].as_term(expander.t)


def _eventually(expander: Expander, left: Term, operator: str, right: Term) -> Finding:
    try:
        subject, (sign, order) = "left - right ~", _asymptote(expander, left - right)
    except NeedsMoreTerms:
        if _sign(expander, left) != 1 or _sign(expander, right) != 1:
            raise
        gap = call("log", left) - call("log", right)
        subject, (sign, order) = "log(left/right) ~", _asymptote(expander, gap)
    return Finding(sign in OPERATORS[operator], subject, order)


def _sign(expander: Expander, term: Term) -> int:
    """The eventual sign; an exponential is positive even where its series is out of reach."""
    known = expander.eventually.signs(term)
    return min(known) if len(known) == 1 else expander.eventual_sign(term)


def _by_logarithms(expander: Expander, left: Term, operator: str, right: Term) -> Finding:
    signs = _sign(expander, left), _sign(expander, right)
    if signs == (0, 0):
        raise NoExpansion
    if 0 in signs:
        trend = -1 if signs[0] == 0 else 1
        return Finding(
            trend in _TRENDS[operator], f"the {'left' if trend < 0 else 'right'} side is", ZERO
        )
    gap = expander.simplify(call("log", left * signs[0]) - call("log", right * signs[1]))
    series = expander.series(gap)
    large, constant, small = expander.parts(series)
    if expander.leading(large):
        trend, order = _asymptote(expander, gap)
        subject = "log|left/right| ~"
        if all(expander.growth(error) < 0 for error in series.errors):
            subject, order = "left/right ~", _ratio(expander, signs, large, constant)
        return Finding(trend in _TRENDS[operator], subject, order)
    if expander.vanishes(small):
        is_one = operator != "~" or (signs[0] == signs[1] and expander.sign(constant) == 0)
        limit = call("exp", constant) * (signs[0] * signs[1])
        return Finding(is_one and 0 in _TRENDS[operator], "left/right tends to", limit)
    if operator == "~" or any(expander.growth(error) > 0 for error in series.errors):
        raise NeedsMoreTerms
    return Finding(0 in _TRENDS[operator], "|left/right| stays between positive constants", None)


def _ratio(expander: Expander, signs: tuple[int, int], large: Series, constant: Term) -> Term:
    exponent = sum((c * item.as_term(expander.t) for item, c in large.terms.items()), constant)
    return call("exp", exponent) * (signs[0] * signs[1])


def _by_upper_bound(expander: Expander, left: Term, operator: str, right: Term) -> Finding:
    """For a left side that oscillates, an upper bound may be all that can be had."""
    if operator not in ("<<", "<~", "~") or _sign(expander, right) == 0:
        raise NeedsMoreTerms
    series = expander.series(expander.simplify(left / right - int(operator == "~")))
    if expander.vanishes(series):
        return Finding(True, "left/right tends to", ONE if operator == "~" else ZERO)
    if operator == "<~" and all(expander.growth(item) <= 0 for item in series.monomials):
        return Finding(True, "left/right is bounded", None)
    raise NeedsMoreTerms
