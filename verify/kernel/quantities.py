"""Quantities of the field as terms: a formula where there is one, else an opaque call."""

from typing import Any

from ...theory.language.syntax import Node
from ...theory.moments import FORMULAS, MAX_SYMBOLIC_EXPONENT, MAX_TOTAL_EXPONENT, apply_formula
from ...theory.quantities import QUANTITIES, Quantity
from .polynomials import TooLarge
from .terms import NUMBER, ONE, Term, Undefined, as_term, binder, call, fresh_symbol
from .translation import NeedsValue, Translator, Vector, parsed_expression, parsed_relations


def quantity_term(translator: Translator, node: Node) -> Term:
    quantity = QUANTITIES[node.name]
    args = {
        name: translator.vector(arg) if name in quantity.vectors else translator.term(arg)
        for name, arg in zip(quantity.parameters, node.args, strict=True)
    }
    inner = translator.within(_with_sizes(args), place=node)
    _require_domain(inner, quantity, node)
    value = None if translator.keep_quantities else _by_definition(inner, quantity, args)
    return value or call(quantity.name, *map(_packed, args.values()))


def written_out(opaque: Term) -> Term | None:
    """The formula of a quantity that was kept as a call, if it has one."""
    quantity = QUANTITIES[opaque.name]
    values = (Vector.of(arg.args) if arg.calls("list") else arg for arg in opaque.args)
    args = dict(zip(quantity.parameters, values, strict=True))
    return _by_definition(Translator(_with_sizes(args)), quantity, args)


def _with_sizes(args: dict[str, Term | Vector]) -> dict[str, Term | Vector]:
    return args | {f"size_{name}": v.length for name, v in args.items() if isinstance(v, Vector)}


def _by_definition(
    translator: Translator, quantity: Quantity, args: dict[str, Term | Vector]
) -> Term | None:
    sizes = [arg.length for arg in args.values() if isinstance(arg, Vector)]
    for size in sizes:
        if size.kind is not NUMBER:
            raise NeedsValue(size)
    lengths = tuple(int(size.value.p) for size in sizes)
    if text := quantity.definition or quantity.closed_forms.get(lengths):
        return translator.term(parsed_expression(text))
    return _by_formula(quantity, args) if quantity.name in FORMULAS else None


def _require_domain(translator: Translator, quantity: Quantity, node: Node) -> None:
    meanings = {text: text.replace("size_", "length of ") for text in quantity.domain}
    for name in quantity.whole:
        entry = f"{name}[i]" if name in quantity.vectors else name
        meanings[f"{entry} == floor({entry})"] = f"an integer {entry}"
    for text, meaning in meanings.items():
        for relation in parsed_relations(text):
            for case, _, _ in translator.each(relation):
                fact = case.fact(relation)
                case.require(fact, node, f"{meaning} in {quantity.signature}", of_process=True)
                if fact.is_absurd:
                    raise Undefined


def _packed(arg: Term | Vector) -> Term:
    if isinstance(arg, Term):
        return arg
    if (entries := arg.entries) is not None:
        return call("list", *entries)
    index = fresh_symbol("i", whole=True)
    return binder("vector", arg.entry(index), index, ONE, arg.length)


def _by_formula(quantity: Quantity, args: dict[str, Term | Vector]) -> Term:
    lists = {name: [a] if isinstance(a, Term) else a.entries or [] for name, a in args.items()}
    counts = [term for name in quantity.whole for term in lists[name]]
    for count in counts:
        if count.kind is not NUMBER:
            raise NeedsValue(count)
    numeric = all(term.kind is NUMBER for terms in lists.values() for term in terms)
    if sum(n.value for n in lists["n"]) > (
        MAX_TOTAL_EXPONENT if numeric else MAX_SYMBOLIC_EXPONENT
    ):
        raise TooLarge(f"the exponents of {quantity.name} are too large to write it out")

    def unpacked(name: str) -> Any:
        terms = lists[name]
        if name in quantity.whole:
            values = [int(term.value.p) for term in terms]
        else:
            values = [term.value for term in terms] if numeric else terms
        return values if name in quantity.vectors else values[0]

    return as_term(apply_formula(quantity.name, [unpacked(name) for name in quantity.parameters]))
