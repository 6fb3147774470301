"""A claim: a statement, the domain on which it is made, and where it comes from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from difflib import get_close_matches
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, NamedTuple

from .errors import ClaimError
from .language.names import check_names, free_subscript, is_built_in
from .language.syntax import (
    ASYMPTOTIC,
    CONSTANTS,
    Node,
    Relation,
    parse_expression,
    parse_relations,
)
from .quantities import QUANTITIES, Mean

if TYPE_CHECKING:
    import sympy

VERDICTS = ("proved", "derived", "cited", "supported", "undecided", "contradicted", "refuted")
FINDINGS = ("error", "misprint")
_LIMIT = re.compile(r"(.+?)(?:->|→)(.+?)([+-]?)")


class Limit(NamedTuple):
    """`variable` tends to `point`, or to infinity if that is None, with the signs in `sides`."""

    variable: str
    point: Node | None
    sides: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement about every point of a domain. Text is parsed, never evaluated.

    >>> claim = Claim("log(1 + x) <= x", where=["x > -1"])
    >>> claim.symbols
    ('x',)
    >>> claim.sides(x=1)
    (log(2), 1)
    """

    statement: Any
    """Text or a SymPy relation; it is stored as text."""
    where: Sequence[Any] = ()
    _: KW_ONLY
    integers: Sequence[Any] = ()
    limit: str | None = None
    let: Mapping[str, Any] = field(default_factory=dict)
    vectors: Mapping[str, Any] = field(default_factory=dict)
    exists: Sequence[Any] = ()
    quantities: Mapping[str, Mean] = field(default_factory=dict)
    uses: Sequence[Any] = ()
    """Cited results that a derivation assumes: claims with a source."""
    lemmas: Sequence[Any] = ()
    """Claims that a derivation may use once they have been checked."""
    steps: Sequence[Any] = ()
    needs: Sequence[Any] = ()
    """Claims that the proof of a cited result relies on; it is trusted only if they hold."""
    unknowns: Sequence[Any] = ()
    """Functions and constants of one fixed problem, of which only cited results say anything."""
    id: str = ""
    expect: str = "proved"
    source: str = ""
    note: str = ""
    finding: str = ""

    def __post_init__(self) -> None:
        self._store_as_text()
        for name in ("id", "source", "note", "expect", "finding"):
            _require_text(name, getattr(self, name))
        _require_one_of("expect", self.expect, VERDICTS)
        _require_one_of("finding", self.finding, ("", *FINDINGS))
        for name, quantity in self.quantities.items():
            if is_built_in(name) or not isinstance(quantity, Mean):
                raise ClaimError(f"quantities: {name} must be a new name for a Mean or Probability")
        self._check_relations()
        self._store("id", self.id or self.statement)
        for name in ("uses", "lemmas", "needs"):
            self._store(name, tuple(_as(Claim, item) for item in listed(getattr(self, name))))
        self._store("steps", tuple(_as(Step, step) for step in listed(self.steps)))
        self._check_derivation()
        self._check_unknowns()

    @cached_property
    def macros(self) -> dict[str, Node]:
        """The trees of `let`, written out."""
        needs = {name: parse_expression(text).free_names for name, text in self.let.items()}
        macros: dict[str, Node] = {}
        try:
            for name in TopologicalSorter(needs).static_order():
                if name in self.let:
                    macros[name] = parse_expression(self.let[name], macros)
        except CycleError as error:
            raise ClaimError(f"let is circular: {' -> '.join(error.args[1])}") from None
        return macros

    @cached_property
    def relations(self) -> tuple[Relation, ...]:
        return self.parse(self.statement)

    @cached_property
    def conditions(self) -> tuple[Relation, ...]:
        return tuple(relation for text in self.where for relation in self.parse(text))

    @cached_property
    def lengths(self) -> dict[str, Node]:
        return {name: parse_expression(text, self.macros) for name, text in self.vectors.items()}

    @cached_property
    def whole_names(self) -> frozenset[str]:
        """Symbols and vectors that take integer values; a vector's length is always one."""
        return frozenset(self.integers).union(*(n.free_names for n in self.lengths.values()))

    @cached_property
    def approach(self) -> Limit | None:
        if self.limit is None:
            return None
        match = _LIMIT.fullmatch(_require_text("limit", self.limit).strip())
        if not match or parse_expression(match[1]).kind != "name":
            raise ClaimError(f"limit must look like 'n -> oo' or 'eps -> 0+', not {self.limit!r}")
        variable, end, side = match[1].strip(), match[2].strip(), match[3]
        if re.fullmatch(r"[+-]?(oo|∞|inf|infinity)", end, re.IGNORECASE):
            return Limit(variable, None, (-1 if end[0] == "-" else 1,))
        point = parse_expression(end, self.macros)
        check_names(point, self.vectors, ())
        if variable in point.free_names or variable in self.whole_names:
            raise ClaimError(f"limit: {variable} cannot tend to {end}")
        return Limit(variable, point, {"+": (1,), "-": (-1,), "": (1, -1)}[side])

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The scalar symbols, in alphabetical order."""
        names = set().union(*(length.free_names for length in self.lengths.values()))
        for relation in self.relations + self.conditions:
            subscript = free_subscript(relation, self.whole_names)
            names |= relation.free_names - {subscript[0] if subscript else ""}
        if self.approach and self.approach.point:
            names |= self.approach.point.free_names
        return tuple(sorted(names - set(self.vectors)))

    @property
    def is_random(self) -> bool:
        """Whether the statement mentions a quantity of the field or a user's sampler."""
        names = QUANTITIES.keys() | self.quantities.keys()
        return any(node.name in names for node in self.calls())

    @cached_property
    def unknown_functions(self) -> frozenset[str]:
        """An unknown such as beta may be a constant, but it does not hide the built-in function."""
        return frozenset(name for name in self.unknowns if not is_built_in(name))

    @property
    def own_functions(self) -> frozenset[str]:
        """The names that only this claim may call: its samplers and its unknowns."""
        return frozenset((*self.quantities, *self.unknown_functions))

    @cached_property
    def mentioned_unknowns(self) -> tuple[str, ...]:
        names = {*self.symbols, *(node.name for node in self.calls())}
        return tuple(name for name in dict.fromkeys(self.unknowns) if name in names)

    @cached_property
    def is_about_unknowns(self) -> bool:
        """Whether it speaks of one fixed problem. Otherwise its constants are ordinary symbols."""
        cited = (*self.uses, *([self] if self.expect == "cited" else ()))
        return (
            any(node.name in self.unknown_functions for node in self.calls())
            or any(result.mentioned_unknowns for result in cited)
            or any(lemma.is_about_unknowns for lemma in self.lemmas)
        )

    @cached_property
    def sequences(self) -> frozenset[str]:
        """The symbols that the conditions tie to the limit variable; the others stay fixed.

        They stand alone on a side of a condition that mentions it, or another sequence. Where none
        does in a condition on the variable alone, all the symbols of that condition are sequences.
        """
        if self.approach is None:
            return frozenset()
        variable, point, _ = self.approach
        fixed = {*self.exists, *CONSTANTS, *(point.free_names if point else ())}
        fixed |= {*self.unknowns} if self.is_about_unknowns else set()
        moving = {variable}
        while True:
            tied = [relation for relation in self.conditions if moving & relation.free_names]
            sides = (side for relation in tied for side in (relation.left, relation.right))
            found = {side.name for side in sides if side.kind == "name"} - fixed - moving
            if not found:
                alone = (r.free_names for r in tied if r.free_names & moving == {variable})
                found = set().union(*alone) - fixed - moving
            if not found:
                return frozenset(moving - {variable})
            moving |= found

    @cached_property
    def known_conditions(self) -> tuple[Relation, ...]:
        """The conditions that call no unknown function, so that a point can be tested on them."""
        return tuple(
            relation
            for relation in self.conditions
            if not any(
                n.kind == "call" and n.name in self.unknown_functions for n in relation.walk()
            )
        )

    @property
    def prerequisites(self) -> tuple["Claim", ...]:
        """The claims whose verdicts this one's depends on."""
        cited = (need for result in (self, *self.uses) for need in result.needs)
        return tuple(dict.fromkeys((*self.lemmas, *cited)))

    def calls(self) -> Iterator[Node]:
        for relation in self.relations + self.conditions:
            yield from (node for node in relation.walk() if node.kind == "call")

    def parse(self, text: str) -> tuple[Relation, ...]:
        """Parse a relation with this claim's definitions and vectors."""
        relations = parse_relations(text, self.macros)
        for relation in relations:
            check_names(relation.left, self.vectors, self.own_functions)
            check_names(relation.right, self.vectors, self.own_functions)
        return relations

    def sides(self, **values: Any) -> tuple["sympy.Expr", ...]:
        """The sides as SymPy expressions, with symbols or vectors replaced by `values`."""
        nodes = (self.relations[0].left, *(relation.right for relation in self.relations))
        return tuple(self._to_sympy(node, values) for node in nodes)

    def definition(self, name: str, /, **values: Any) -> "sympy.Expr":
        """What `let` defines under a name, as a SymPy expression."""
        return self._to_sympy(self.macros[name], values)

    def _to_sympy(self, node: Node, values: Mapping[str, Any]) -> "sympy.Expr":
        from .language.to_sympy import to_sympy

        known = dict(values)
        for name, length in self.lengths.items():
            if name in values and length.kind == "name":
                known.setdefault(length.name, len(values[name]))
        return to_sympy(node, known, self.vectors)

    def _store(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _store_as_text(self) -> None:
        implied_conditions: dict[str, None] = {}
        implied_integers: dict[str, None] = {}

        def text_of(item: object) -> str:
            if isinstance(item, str | int | float) and not isinstance(item, bool):
                return str(item).strip()
            from .language.from_sympy import from_sympy

            text, conditions, integers = from_sympy(item)
            implied_conditions.update(dict.fromkeys(conditions))
            implied_integers.update(dict.fromkeys(integers))
            return text

        self._store("statement", text_of(self.statement))
        for name in ("let", "vectors"):
            table = getattr(self, name)
            if not isinstance(table, Mapping):
                raise ClaimError(f'{name} must be a table such as {{y = "..."}}')
            self._store(name, {_plain_name(name, k): text_of(v) for k, v in table.items()})
        where = [text_of(condition) for condition in listed(self.where)]
        self._store("where", (*where, *implied_conditions))
        self._store("integers", (*listed(self.integers), *implied_integers))
        for name in ("integers", "exists", "unknowns"):
            self._store(name, tuple(_plain_name(name, s) for s in listed(getattr(self, name))))

    def _check_relations(self) -> None:
        for relation in self.conditions + (() if self.approach else self.relations):
            if relation.operator in ASYMPTOTIC:
                raise relation.right.error(
                    f"{relation.operator} belongs in the statement of a claim with a limit,"
                    " such as 'n -> oo'"
                )
        for length in self.lengths.values():
            check_names(length, self.vectors, ())
        used = {*self.symbols, *self.vectors}
        limit_variable = [self.approach.variable] if self.approach else []
        for key, names in (("integers", self.integers), ("exists", self.exists)):
            for name in set(names) - used:
                raise ClaimError(f"{key}: {name} is not a symbol of the claim")
        for name in set(limit_variable) - (set(self.symbols) - set(self.exists)):
            raise ClaimError(f"limit: {name} is not a free symbol of the claim")
        for name in self.let.keys() & self.vectors.keys():
            raise ClaimError(f"{name} is in both `let` and `vectors`")

    def _check_unknowns(self) -> None:
        called = {node.name for node in self.calls()} - self.unknown_functions
        for name in sorted({*self.unknowns} & {*called, *self.quantities}):
            raise ClaimError(f"unknowns: {name} is a function already; give yours another name")
        variable = self.approach and self.approach.variable
        if variable in self.unknowns and self.is_about_unknowns:
            raise ClaimError(f"limit: {variable} is an unknown constant, so it cannot vary")

    def _check_derivation(self) -> None:
        for result in self.uses:
            if not result.source.strip():
                raise ClaimError(f"uses: {result.id!r} has no source")
        known = [result.id for result in (*self.uses, *self.lemmas)]
        for step in self.steps:
            self.parse(step.statement)
            if step.by:
                _require_one_of("by", step.by, known)


@dataclass(frozen=True)
class Step:
    """One line of a derivation, on the claim's domain.

    `by` names a result from `uses` or `lemmas`. `substitute` gives its symbols their values here;
    a symbol left out keeps its name.
    """

    statement: str
    by: str = ""
    substitute: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require_text("a step's statement", self.statement)
        _require_text("by", self.by)
        if not isinstance(self.substitute, Mapping):
            raise ClaimError('substitute must be a table such as {x = "1 + y"}')
        for value in self.substitute.values():
            parse_expression(str(value))


def _as(kind: type, item: Any) -> Any:
    if isinstance(item, kind):
        return item
    return build(kind, item) if isinstance(item, Mapping) else kind(item)


def build(kind: type, table: Mapping[str, Any]) -> Any:
    """A `Claim` or `Step` from a table, refusing keys that it does not have."""
    keys = [item.name for item in fields(kind)]
    for key in table.keys() - keys:
        close = get_close_matches(key.lower(), keys, n=1)
        raise ClaimError(f"unknown key {key!r}" + (f"; did you mean {close[0]}?" if close else ""))
    if "statement" not in table:
        raise ClaimError("the key `statement` is missing")
    return kind(**table)


def listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple | set | frozenset) else [value]


def _plain_name(key: str, name: object) -> str:
    node = parse_expression(str(name))
    if node.kind != "name" or not node.free_names or isinstance(name, bool):
        raise ClaimError(f"{key}: {str(name)!r} is not a name that a symbol can have")
    return node.name


def _require_text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise ClaimError(f"{key} must be text, not {value!r}")
    return value


def _require_one_of(key: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ClaimError(f"{key} is {value!r}; choose from: {', '.join(filter(None, choices))}")
