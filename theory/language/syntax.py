"""Text to syntax trees. Only this grammar is accepted, and nothing is evaluated or simplified."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import NamedTuple

from ..errors import ClaimError, error_at

MAX_CHARACTERS = 100_000
MAX_NESTING = 100
MAX_NODES = 100_000
MAX_DIGITS = 4_000

POINTWISE = ("<", "<=", ">", ">=", "==", "!=")
ASYMPTOTIC = ("<<", ">>", "<~", ">~", "~~", "~")
BINDERS = ("sum", "prod", "vector")
CONSTANTS = ("pi", "E")

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
            |(?P<name>[A-Za-z_Ͱ-Ͽ][0-9A-Za-z_Ͱ-Ͽ]*)
            |(?P<mark>\*\*|<=|>=|==|!=|<<|>>|<~|>~|~~|\S))""",
    re.VERBOSE,
)
_SPELLINGS = {"^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "·": "*", "×": "*"}
_SPELLINGS |= {"≪": "<<", "≫": ">>", "≲": "<~", "≳": ">~", "≍": "~~", "π": "pi"}
_FUNCTION_SPELLINGS = {"product": "prod", "ln": "log", "ceiling": "ceil", "lgamma": "loggamma"}
_HINTS = {
    "=": "write == for equality",
    "!": "write factorial(n)",
    "|": "write abs(x)",
    "and": "give each condition separately",
}


@dataclass(frozen=True)
class Node:
    """One of number, name, call, list, element, add, mul, neg, inv, pow."""

    kind: str
    args: tuple["Node", ...] = ()
    name: str = ""
    value: Fraction | None = None
    text: str = field(default="", compare=False, repr=False)
    start: int = field(default=0, compare=False, repr=False)
    end: int = field(default=0, compare=False, repr=False)

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @cached_property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    @cached_property
    def free_names(self) -> frozenset[str]:
        if self.kind == "name":
            return frozenset() if self.name in CONSTANTS else frozenset([self.name])
        if self.binds:
            body, index, first, last = self.args
            return (body.free_names - {index.name}) | first.free_names | last.free_names
        return frozenset().union(*(arg.free_names for arg in self.args))

    @property
    def binds(self) -> bool:
        return self.kind == "call" and self.name in BINDERS and len(self.args) == 4

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def error(self, message: str) -> ClaimError:
        return error_at(self.text, self.start, message)


class Relation(NamedTuple):
    left: Node
    operator: str
    right: Node

    @property
    def free_names(self) -> frozenset[str]:
        return self.left.free_names | self.right.free_names

    def walk(self) -> Iterator[Node]:
        yield from self.left.walk()
        yield from self.right.walk()


def parse_expression(text: str, macros: Mapping[str, Node] | None = None) -> Node:
    """Parse one expression; a name in `macros` stands for its tree.

    >>> parse_expression("0.1 + 2^-1").value
    Fraction(3, 5)
    """
    parser = _Parser(text, macros or {})
    node = parser.sum()
    parser.finish()
    return node


def parse_relations(text: str, macros: Mapping[str, Node] | None = None) -> tuple[Relation, ...]:
    """Parse a relation or a chain of them.

    >>> [relation.operator for relation in parse_relations("0 < x <= 1")]
    ['<', '<=']
    """
    parser = _Parser(text, macros or {})
    relations, left = [], parser.sum()
    while parser.token in POINTWISE + ASYMPTOTIC:
        operator, right = parser.advance(), parser.sum()
        relations.append(Relation(left, operator, right))
        left = right
    parser.finish()
    if not relations:
        raise parser.error("expected a relation such as <= or ==")
    return tuple(relations)


class _Parser:
    def __init__(self, text: str, macros: Mapping[str, Node]) -> None:
        if len(text) > MAX_CHARACTERS:
            raise error_at(text, MAX_CHARACTERS, f"longer than {MAX_CHARACTERS:,} characters")
        self.text, self.macros = text, macros
        self.matches = _TOKEN.finditer(text.rstrip())
        self.kind, self.token, self.start, self.end, self.nesting = "", "", 0, 0, 0
        self.advance()

    def advance(self) -> str:
        consumed, match = self.token, next(self.matches, None)
        self.end = self.start + len(consumed)
        if match is None:
            self.kind, self.token, self.start = "end", "", len(self.text.rstrip())
        else:
            self.kind = match.lastgroup or ""
            self.token = _SPELLINGS.get(match[self.kind], match[self.kind])
            self.start = match.start(self.kind)
        return consumed

    def error(self, message: str) -> ClaimError:
        return error_at(self.text, self.start, message)

    def unexpected(self, wanted: str) -> ClaimError:
        found = "the end" if self.kind == "end" else repr(self.token[:20])
        hint = f"; {_HINTS[self.token]}" if self.token in _HINTS else ""
        return self.error(f"expected {wanted} but found {found}{hint}")

    def finish(self, closing: str = "") -> None:
        if self.token == closing:
            self.advance()
        elif self.token not in _HINTS and (self.kind in ("name", "number") or self.token == "("):
            raise self.error("an operator is missing; write * to multiply")
        else:
            raise self.unexpected(repr(closing) if closing else "an operator")

    def node(self, kind: str, start: int, *args: Node, name: str = "") -> Node:
        value = self.rational_value(kind, args, start)
        node = Node(kind, args, name, value, self.text, start, self.end)
        if node.size > MAX_NODES or node.depth > 3 * MAX_NESTING:
            raise node.error("too large or too deeply nested once the definitions are written out")
        return node

    def rational_value(self, kind: str, args: tuple[Node, ...], start: int) -> Fraction | None:
        """The value of plain arithmetic on numbers, refused before it can grow without bound."""
        values = [arg.value for arg in args if arg.value is not None]
        if len(values) < len(args) or kind not in ("add", "mul", "neg", "inv", "pow"):
            return None
        bits = [max(abs(v.numerator), v.denominator).bit_length() - 1 for v in values]
        size = bits[0] * abs(values[1]) if kind == "pow" else sum(bits)
        if size > MAX_DIGITS * 10 // 3:
            raise error_at(self.text, start, f"this number has more than {MAX_DIGITS:,} digits")
        match kind:
            case "add":
                return sum(values, Fraction(0))
            case "mul":
                return prod(values, start=Fraction(1))
            case "neg":
                return -values[0]
            case "inv":
                return 1 / values[0] if values[0] else None
        base, exponent = values
        defined = exponent.denominator == 1 and (base != 0 or exponent >= 0)
        return base ** int(exponent) if defined else None

    def sum(self) -> Node:
        start, terms = self.start, [self.product()]
        while self.token in ("+", "-"):
            sign, term = self.advance(), self.product()
            terms.append(term if sign == "+" else self.node("neg", term.start, term))
        return terms[0] if len(terms) == 1 else self.node("add", start, *terms)

    def product(self) -> Node:
        start, factors = self.start, [self.power()]
        while self.token in ("*", "/"):
            operator, factor = self.advance(), self.power()
            factors.append(factor if operator == "*" else self.node("inv", start, factor))
        return factors[0] if len(factors) == 1 else self.node("mul", start, *factors)

    def power(self) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.error(f"nested more than {MAX_NESTING} deep")
        start = self.start
        if self.token in ("+", "-"):
            sign, node = self.advance(), self.power()
            node = node if sign == "+" else self.node("neg", start, node)
        else:
            node = self.atom()
            if self.token == "[":
                node = self.node("element", start, node, *self.arguments("]"))
            if self.token == "**":
                self.advance()
                node = self.node("pow", start, node, self.power())
        self.nesting -= 1
        return node

    def atom(self) -> Node:
        start = self.start
        if self.kind == "number":
            digits, _, exponent = self.token.lower().partition("e")
            if len(exponent) > 6 or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS:
                raise self.error(f"this number has more than {MAX_DIGITS:,} digits")
            return Node("number", value=Fraction(self.advance()), text=self.text, start=start)
        if self.kind == "name":
            name = self.advance()
            if self.token == "(":
                name = _FUNCTION_SPELLINGS.get(name, name)
                return self.node("call", start, *self.arguments(")"), name=name)
            return self.macros.get(name) or self.node("name", start, name=name)
        if self.token == "[":
            return self.node("list", start, *self.arguments("]"))
        if self.token != "(":
            raise self.unexpected("a number, a name or '('")
        self.advance()
        node = self.sum()
        self.finish(")")
        return node

    def arguments(self, closing: str) -> list[Node]:
        self.advance()
        arguments = [self.sum()]
        while self.token == ",":
            self.advance()
            arguments.append(self.sum())
        self.finish(closing)
        return arguments
