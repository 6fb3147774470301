"""When a result with a limit applies along another claim's limit."""

from collections.abc import Iterator

from ...theory.claim import Claim
from ..growth.setting import Setting
from ..kernel.terms import ONE, ZERO, Term, substitute
from ..kernel.translation import Translator
from ..problem import Comparison


def moving_parameter(result: Claim, values: Translator, setting: Setting) -> str | None:
    """A symbol that the result holds fixed, but whose value here changes along the limit."""
    assert result.approach is not None
    moving = {setting.t, *setting.values, *setting.sequences}
    fixed = set(result.symbols) - result.sequences - {result.approach.variable}
    return min((name for name in fixed if _value(values, name).free & moving), default=None)


def approach_conditions(
    result: Claim, values: Translator, setting: Setting
) -> Iterator[Comparison]:
    """What makes the value of the result's variable tend to the result's limit."""
    assert result.approach is not None
    variable, point, sides = result.approach
    gap = _value(values, variable) - (values.term(point) if point else ZERO)
    gap = substitute(gap, setting.values)
    yield Comparison(gap * sides[0], ">", ZERO) if len(sides) == 1 else Comparison(gap, "!=", ZERO)
    yield Comparison(gap * sides[0], "<<" if point else ">>", ONE)


def _value(values: Translator, name: str) -> Term:
    value = values.values[name]
    assert isinstance(value, Term)
    return value
