"""What can be known about a function. Every formula is text in the claim language."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Rule(NamedTuple):
    """A formula that applies where every condition in `when` holds."""

    formula: str
    when: tuple[str, ...] = ()


class Expansion(NamedTuple):
    """As the last argument tends to `point`, the function is main + O(error).

    `terms(order)` gives (main, error); the other arguments stay fixed.
    """

    point: Literal["oo", "-oo", "0", "1"]
    terms: Callable[[int], tuple[str, str]]


@dataclass(frozen=True)
class Function:
    """A function of the claim language.

    With a `definition` it is shorthand for that formula. Without one it is primitive: `verify`
    holds its enclosure, and the other fields are all that a proof may assume about it. A primitive
    is smooth in each argument that has a derivative, wherever its domain holds strictly, and
    continuous in it on the whole domain.
    """

    name: str
    parameters: tuple[str, ...]
    domain: tuple[str, ...] = ()
    definition: str | None = None
    derivatives: Mapping[str, str] = field(default_factory=dict)
    monotone: Mapping[str, int] = field(default_factory=dict)
    """+1 or -1 for each argument in which it increases or decreases."""
    extent: tuple[int | None, int | None] = (None, None)
    same_sign_as: str | None = None
    rewrites: tuple[Rule, ...] = ()
    steps: Mapping[str, str] = field(default_factory=dict)
    """The increase when an argument grows by 1."""
    lower_bounds: tuple[Rule, ...] = ()
    upper_bounds: tuple[Rule, ...] = ()
    expansions: tuple[Expansion, ...] = ()
    source: str = ""

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"
