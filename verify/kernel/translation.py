"""Syntax trees to terms, with the requirements under which each tree is defined and real."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, reduce
from math import factorial
from typing import NamedTuple

from ...theory.functions import FUNCTIONS
from ...theory.functions.definition import Function
from ...theory.functions.gamma import MAX_POLYGAMMA_ORDER, polygamma_name
from ...theory.language.names import free_subscript
from ...theory.language.syntax import Node, Relation, parse_expression, parse_relations
from ...theory.moments import rising
from ...theory.quantities import QUANTITIES
from .facts import NONNEGATIVE, NONZERO, NULL, OPERATORS, POSITIVE, Fact, index_range
from .terms import (
    NUMBER,
    ONE,
    PI,
    Term,
    Undefined,
    add,
    binder,
    call,
    fresh_symbol,
    multiply,
    number,
    substitute,
    symbol,
)

MAX_WRITTEN_OUT = 2_000
_MAX_SYMBOLIC_FACTORS = 60
_CONSTANTS = {"pi": PI, "E": call("exp", ONE)}


class Vector(NamedTuple):
    length: Term
    entry: Callable[[Term], Term]

    @staticmethod
    def of(entries: Sequence[Term]) -> "Vector":
        def entry(position: Term) -> Term:
            if position.kind is not NUMBER:
                raise NeedsValue(position)
            if not (position.whole and 1 <= position.value <= len(entries)):
                raise Undefined
            return entries[int(position.value.p) - 1]

        return Vector(number(len(entries)), entry)

    @property
    def entries(self) -> list[Term] | None:
        if self.length.kind is not NUMBER:
            return None
        return [self.entry(number(i + 1)) for i in range(int(self.length.value.p))]


class NeedsValue(ArithmeticError):
    """A tree becomes a term only once the integer `args[0]` has a value."""


class Requirement(NamedTuple):
    """`fact` must hold wherever `scope` does, or else `node` is undefined."""

    fact: Fact
    node: Node
    meaning: str
    scope: tuple[Fact, ...] = ()
    of_process: bool = False


Environment = Mapping[str, Term | Vector]


class Translator:
    def __init__(self, values: Environment, samplers: Collection[str] = ()) -> None:
        self.values, self.samplers = values, samplers
        self.requirements: list[Requirement] = []
        self.scope: tuple[Fact, ...] = ()
        self.place: Node | None = None
        """The user's call that is being expanded, which takes the blame for any requirement."""
        self.keep_quantities = False
        """Leave quantities of the field as calls, even where a formula could replace them."""

    def within(self, values: Environment, *scope: Fact, place: Node | None = None) -> "Translator":
        inner = Translator(values, self.samplers)
        inner.requirements, inner.scope = self.requirements, (*self.scope, *scope)
        inner.place, inner.keep_quantities = self.place or place, self.keep_quantities
        return inner

    def over(self, name: str, first: Term, last: Term) -> tuple["Translator", Term]:
        """A translator in which `name` is a new index in first..last, and that index."""
        index = fresh_symbol(name, whole=True)
        return self.within({**self.values, name: index}, *index_range(index, first, last)), index

    def require(self, fact: Fact, node: Node, meaning: str, of_process: bool = False) -> None:
        if fact.negation().is_absurd:
            return
        self.requirements.append(
            Requirement(fact, self.place or node, meaning, self.scope, of_process)
        )

    def require_whole(self, term: Term, node: Node, meaning: str) -> None:
        if not term.whole:
            self.require(Fact(term - call("floor", term), NULL), node, meaning)

    def fact(self, relation: Relation) -> Fact:
        difference = self.term(relation.left) - self.term(relation.right)
        return Fact.of(difference, OPERATORS[relation.operator])

    def each(self, relation: Relation) -> list[tuple["Translator", Term | None, Term]]:
        """A translator for each case of a relation, with its index and length if it is generic."""
        subscript = free_subscript(relation, self.values)
        if subscript is None:
            return [(self, None, ONE)]
        name, nodes = subscript
        length, *others = (self.vector(node).length for node in nodes)
        for other in others:
            self.require(Fact(other - length, NULL), relation.left, "vectors of equal length")
        if length.kind is not NUMBER:
            return [(*self.over(name, ONE, length), length)]
        positions = range(1, int(length.value.p) + 1)
        return [(self.within({**self.values, name: number(i)}), None, ONE) for i in positions]

    def term(self, node: Node) -> Term:
        if node.value is not None:
            return number(node.value)
        if node.kind == "name":
            value = _CONSTANTS.get(node.name) or self.values[node.name]
            assert isinstance(value, Term)
            return value
        if node.kind == "element":
            vector, position = self.vector(node.args[0]), self.term(node.args[1])
            self.require_whole(position, node, "an integer subscript")
            for gap in (position - 1, vector.length - position):
                self.require(Fact(gap, NONNEGATIVE), node, "a subscript within the vector")
            return vector.entry(position)
        if node.binds:
            return self._accumulation(node)
        if node.kind == "call" and node.name in QUANTITIES:
            from .quantities import quantity_term

            return quantity_term(self, node)
        args = [self.term(arg) for arg in node.args]
        match node.kind:
            case "add":
                return add(args)
            case "mul":
                return multiply(args)
            case "neg":
                return -args[0]
            case "inv":
                return self._power(args[0], -ONE, node)
            case "pow":
                return self._power(args[0], args[1], node)
        if node.name in self.samplers:
            return call(node.name, *args)
        return self._call(node, args)

    def vector(self, node: Node) -> Vector:
        if node.kind == "list":
            return Vector.of([self.term(arg) for arg in node.args])
        if node.kind == "name":
            value = self.values[node.name]
            assert isinstance(value, Vector)
            return value
        first, last = self._range(node, empty_allowed=False)
        if (items := self._written_out(node, first, last)) is not None:
            return Vector.of(items)
        body, index = self._body(node, first, last)
        return Vector(last - first + 1, lambda at: substitute(body, {index: at + first - 1}))

    def _range(self, node: Node, empty_allowed: bool) -> tuple[Term, Term]:
        first, last = (self.term(end) for end in node.args[2:])
        for end in (first, last):
            self.require_whole(end, node, "integer limits (list their symbols in `integers`)")
        gap = last - first + int(empty_allowed)
        self.require(Fact(gap, NONNEGATIVE), node, "limits in increasing order")
        return first, last

    def _written_out(self, node: Node, first: Term, last: Term) -> list[Term] | None:
        count = last - first + 1
        if count.kind is not NUMBER or count.value > MAX_WRITTEN_OUT:
            return None
        body, index = node.args[:2]
        positions = (first + i for i in range(int(count.value.floor())))
        return [self.within({**self.values, index.name: i}).term(body) for i in positions]

    def _accumulation(self, node: Node) -> Term:
        first, last = self._range(node, empty_allowed=True)
        if (items := self._written_out(node, first, last)) is not None:
            return add(items) if node.name == "sum" else multiply(items)
        return binder(node.name, *self._body(node, first, last), first, last)

    def _body(self, node: Node, first: Term, last: Term) -> tuple[Term, Term]:
        inner, index = self.over(node.args[1].name, first, last)
        try:
            return inner.term(node.args[0]), index
        except NeedsValue as need:
            if index in need.args[0].free:
                raise NeedsValue(last if last.free else first) from None
            raise

    def _power(self, base: Term, exponent: Term, node: Node) -> Term:
        """Only an integer exponent allows a negative base, or gives 0^0 the value 1."""
        if not exponent.whole:
            self.require(Fact(base, NONNEGATIVE), node, "a base that is not negative")
        if exponent.kind is not NUMBER:
            either = call("max", call("abs", base), exponent + int(exponent.whole))
            self.require(Fact(either, POSITIVE), node, "a nonzero base or a positive exponent")
        elif exponent.value < 0:
            self.require(Fact(base, NONZERO), node, "a nonzero divisor")
        return base**exponent

    def _call(self, node: Node, args: list[Term]) -> Term:
        name = node.name
        if name == "polygamma":
            order, *args = args
            if order.kind is not NUMBER:
                raise NeedsValue(order)
            if not (order.whole and 0 <= order.value <= MAX_POLYGAMMA_ORDER):
                raise node.error(f"polygamma takes an order from 0 to {MAX_POLYGAMMA_ORDER}")
            name = polygamma_name(int(order.value.p))
        if len(args) > 2 and name in ("min", "max"):
            return reduce(lambda a, b: self._call(node, [a, b]), args)
        if name in ("rf", "binomial") and args[1].kind is NUMBER and args[1].whole:
            count = int(args[1].value.p)
            if 0 <= count <= (_MAX_SYMBOLIC_FACTORS if args[0].free else MAX_WRITTEN_OUT):
                falling = name == "binomial"
                value = rising(args[0], count, -1 if falling else 1)
                return value / factorial(count) if falling else value
        function = FUNCTIONS[name]
        inner = self.within(dict(zip(function.parameters, args, strict=True)), place=node)
        for condition in function.domain:
            meaning = "an argument that is not a pole" if name == "gamma" else condition
            for relation in parsed_relations(condition):
                inner.require(inner.fact(relation), node, f"{meaning} in {function.signature}")
        if function.definition is None:
            return call(name, *args)
        return inner.term(parsed_expression(function.definition))


parsed_expression, parsed_relations = cache(parse_expression), cache(parse_relations)


def _placeholders(function: Function) -> dict[str, Term]:
    return {name: symbol(name, tag=1) for name in function.parameters}


@cache
def _template(text: str, name: str) -> Term:
    return Translator(_placeholders(FUNCTIONS[name])).term(parsed_expression(text))


def formula(text: str, function: Function, args: Sequence[Term]) -> Term:
    """One of a function's formulas, at the given arguments."""
    values = dict(zip(_placeholders(function).values(), args, strict=True))
    return substitute(_template(text, function.name), values)


@cache
def conditions(texts: tuple[str, ...], name: str, args: tuple[Term, ...]) -> list[Fact]:
    """Some of a function's conditions, at the given arguments."""
    translator = Translator(dict(zip(FUNCTIONS[name].parameters, args, strict=True)))
    return [translator.fact(relation) for text in texts for relation in parsed_relations(text)]
