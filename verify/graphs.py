"""What a derivation rests on, all the way down, with the printed statements that it replaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..theory.catalogue import find_in_catalogue
from ..theory.claim import Claim
from .checking import check_each
from .result import Result

_REPAIR = "-repaired"


@dataclass(frozen=True)
class ProofNode:
    claim: Claim
    verdict: str
    below: Sequence["ProofNode"]
    printed: Result | None = None
    """The statement as printed, if this one is its repair and it is refuted."""

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "ProofNode"]]:
        """Each node with its depth, parents first. A node that was met before is not reopened."""
        seen: set[Claim] = set()
        pending = [(depth, self)]
        while pending:
            depth, node = pending.pop()
            yield depth, node
            if node.claim not in seen:
                seen.add(node.claim)
                pending += [(depth + 1, child) for child in reversed(node.below)]


def proof_graph(result: Result, beside: Sequence[Result] = ()) -> ProofNode:
    """The lemmas and cited results under a result.

    A claim `<id>-repaired` is shown with `<id>`, which is sought in `beside`, and else checked if
    both are in the catalogue.

    >>> from stickbreak.theory import catalogue_claim
    >>> from stickbreak.verify import check
    >>> graph = proof_graph(check(catalogue_claim("theorem7-event-sign-repaired")))
    >>> [(node.claim.id, node.verdict) for _, node in graph.walk()][1:], graph.printed.verdict
    ([('lemma6-evidence', 'derived'), ('jensen-chebyshev', 'cited')], 'refuted')
    """
    results = all_below([result])
    by_id = {other.id: other for other in beside}
    originals = [
        find_in_catalogue(claim.id.removesuffix(_REPAIR))
        for claim in results
        if claim.id.endswith(_REPAIR) and find_in_catalogue(claim.id) is claim
    ]
    for _, checked in check_each(c for c in originals if c and c.id not in by_id):
        by_id |= {checked.id: checked} if isinstance(checked, Result) else {}
    nodes: dict[Claim, ProofNode] = {}

    def node(claim: Claim) -> ProofNode:
        if claim not in nodes:
            parts = (*claim.lemmas, *claim.uses, *claim.needs)
            below = [node(part) for part in parts if part in results or part in claim.uses]
            printed = by_id.get(claim.id.removesuffix(_REPAIR))
            is_replaced = claim.id.endswith(_REPAIR) and printed and printed.verdict == "refuted"
            verdict = results[claim].verdict if claim in results else "cited"
            nodes[claim] = ProofNode(claim, verdict, below, printed if is_replaced else None)
        return nodes[claim]

    return node(result.claim)


def all_below(results: Sequence[Result]) -> dict[Claim, Result]:
    """The results and all that they rest on."""
    found, pending = {}, list(results)
    while pending:
        if (result := pending.pop()).claim not in found:
            found[result.claim] = result
            pending += result.rests_on
    return found
