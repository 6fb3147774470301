"""Checks that each name in a tree is used as what it is: a function, a number or a vector."""

from collections.abc import Collection
from difflib import get_close_matches

from ..functions import FUNCTIONS
from ..quantities import QUANTITIES
from .syntax import BINDERS, CONSTANTS, Node, Relation

_SIGNATURES = {
    **{name: item.parameters for name, item in (FUNCTIONS | QUANTITIES).items()},
    **dict.fromkeys(BINDERS, ("term", "index", "first", "last")),
    "polygamma": ("order", "x"),
}


def is_built_in(name: str) -> bool:
    return name in (*_SIGNATURES, *CONSTANTS, "pow", "list")


def check_names(
    node: Node, vectors: Collection[str], samplers: Collection[str], *, as_vector: bool = False
) -> None:
    """Raise `ClaimError` at the first misused name."""
    is_vector = (
        node.kind == "list"
        or (node.kind == "name" and node.name in vectors)
        or (node.kind == "call" and node.name == "vector")
    )
    if is_vector and not as_vector:
        raise node.error("a vector stands where a number is needed")
    if as_vector and not is_vector:
        raise node.error("expected a list such as [a, b], or a name declared in `vectors`")
    if node.kind == "name" and node.name == "oo":
        raise node.error("oo can only be the end of a limit; sums are finite")
    vector_positions: Collection[int] = ()
    if node.kind == "element":
        if len(node.args) != 2:
            raise node.error("a vector takes one subscript")
        vector_positions = (0,)
    elif node.kind == "call" and node.name not in samplers:
        _check_call(node, vectors)
        if quantity := QUANTITIES.get(node.name):
            vector_positions = [quantity.parameters.index(name) for name in quantity.vectors]
    for position, arg in enumerate(node.args):
        check_names(arg, vectors, samplers, as_vector=position in vector_positions)


def _check_call(node: Node, vectors: Collection[str]) -> None:
    signature = _SIGNATURES.get(node.name)
    if signature is None:
        close = get_close_matches(node.name.lower(), _SIGNATURES, n=1, cutoff=0.7)
        hint = f"did you mean {close[0]}?" if close else "write * to multiply"
        raise node.error(f"unknown function {node.name[:40]!r}; {hint}")
    variadic = node.name in ("min", "max") and len(node.args) > 2
    if len(node.args) != len(signature) and not variadic:
        raise node.error(f"wrong number of arguments for {node.name}({', '.join(signature)})")
    if node.binds:
        _, index, *_ = list(node.args)
        if index.kind != "name" or index.name in CONSTANTS or index.name in vectors:
            raise index.error(f"the index of {node.name} must be a name of its own")


def free_subscript(relation: Relation, declared: Collection[str]) -> tuple[str, list[Node]] | None:
    """The subscript that `relation` leaves free, meaning "for each", and the vectors it reads."""
    found: dict[str, list[Node]] = {}

    def visit(node: Node, bound: frozenset[str]) -> None:
        if node.kind == "element":
            vector, subscript = node.args
            for name in subscript.free_names - bound - set(declared):
                if subscript.kind != "name":
                    raise subscript.error("a subscript that means 'for each' must stand alone")
                found.setdefault(name, []).append(vector)
        for position, arg in enumerate(node.args):
            visit(arg, bound | {node.args[1].name} if node.binds and position == 0 else bound)

    visit(relation.left, frozenset())
    visit(relation.right, frozenset())
    if len(found) > 1:
        raise relation.left.error("only one subscript in a relation may mean 'for each'")
    return next(iter(found.items()), None)
