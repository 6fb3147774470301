"""A proof as lines that a person can read."""

from collections.abc import Iterator

from ..kernel.region import Region
from ..result import ProofLine
from .goal import Proof

_MAX_PARTS = 8
_METHODS = (
    ("induction", "induction"),
    ("falls with each step", "a recurrence"),
    ("creases with", "monotonicity"),
    ("rises and then falls", "concavity"),
    ("is monotone", "monotonicity"),
    ("use `", "known bounds"),
    ("asymptotic", "limits"),
    ("Z3", "Z3"),
    ("Arb", "Arb enclosures"),
    ("check each", "enumeration"),
)


def lines_of(proof: Proof, outer: Region, depth: int = 0) -> Iterator[ProofLine]:
    """Each line lists the conditions that it adds to those of the line above it."""
    fact, region, approach = proof.goal
    given = [str(f) for f in region.facts if f not in outer.facts]
    limit = f"in the limit `{approach.variable}` -> {_end(proof)}: " if approach else ""
    yield ProofLine(depth, str(fact), given, limit + proof.reason)
    for part in proof.parts[:_MAX_PARTS]:
        yield from lines_of(part, region, depth + 1)
    if len(proof.parts) > _MAX_PARTS:
        yield ProofLine(depth + 1, "", (), f"and {len(proof.parts) - _MAX_PARTS} more cases")


def _end(proof: Proof) -> str:
    assert proof.goal.approach is not None
    _, side, point = proof.goal.approach
    return f"`{point}`" if point is not None else "-oo" if side > 0 else "oo"


def methods_of(*proofs: Proof) -> str:
    reasons, pending, seen = set(), list(proofs), set()
    while pending:
        proof = pending.pop()
        if id(proof) not in seen:
            seen.add(id(proof))
            reasons.add(proof.reason)
            pending += proof.parts
    names = (name for phrase, name in _METHODS if any(phrase in reason for reason in reasons))
    return ", ".join(dict.fromkeys(names)) or "exact algebra and signs"
