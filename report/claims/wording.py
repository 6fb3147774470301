"""The sentences that explain a result. Formulas stand between backticks."""

from collections.abc import Iterator, Sequence

from ...theory.claim import Claim
from ...theory.language.syntax import parse_expression, parse_relations
from ...verify.result import (
    Cited,
    Contradicted,
    Derived,
    Estimate,
    ProofLine,
    Proved,
    Refuted,
    Result,
    Side,
    Supported,
    Trial,
    point_text,
)

MEANINGS = {
    "proved": "exact or ball arithmetic covers the whole domain",
    "derived": "follows by checked steps from the cited results",
    "cited": "taken from the literature, unchecked",
    "supported": "simulation agrees, or some cases are proved; not a proof",
    "undecided": "neither proved nor refuted",
    "contradicted": "simulation disagrees",
    "refuted": "certainly false, at an exact witness or by a proved order",
}
FINDINGS = {"error": "mathematical error", "misprint": "harmless misprint"}


def side_text(side: Side) -> str:
    if side.exact is None or side.exact == side.decimal:
        return side.decimal
    return (
        f"{side.exact} = {side.decimal}"
        if len(side.decimal) < 8
        else f"{side.exact} (about {side.decimal})"
    )


def estimate_text(estimate: Estimate) -> str:
    sampler = f"sampler [{estimate.low:.4g}, {estimate.high:.4g}] from {estimate.draws:,} draws"
    formula = "" if estimate.formula is None else f"formula {estimate.formula:.4g}, "
    return f"`{estimate.quantity}`: {formula}{sampler}"


def trials_of(result: Result) -> Sequence[Trial]:
    evidence = result.evidence
    if isinstance(evidence, Contradicted):
        return [evidence.trial]
    return result.trials or (evidence.trials if isinstance(evidence, Supported) else ())


def proof_lines(result: Result) -> Sequence[ProofLine]:
    return result.evidence.steps if isinstance(result.evidence, Proved | Derived) else ()


def definitions_used(claim: Claim) -> dict[str, str]:
    """The entries of `let` that the claim mentions, directly or through others."""
    texts = (claim.statement, *claim.where, *(step.statement for step in claim.steps))
    pending = [n for text in texts for r in parse_relations(text) for n in sorted(r.free_names)]
    used: dict[str, str] = {}
    while pending:
        if (name := pending.pop(0)) in claim.let and name not in used:
            used[name] = claim.let[name]
            pending += sorted(parse_expression(used[name]).free_names)
    return used


def setting_rows(claim: Claim) -> Iterator[tuple[str, str]]:
    for name, text in definitions_used(claim).items():
        yield "with", f"`{name} == {text}`"
    if claim.where:
        yield "where", ", ".join(f"`{condition}`" for condition in claim.where)
    if claim.vectors:
        yield "vectors", ", ".join(f"`{name}` of length `{n}`" for name, n in claim.vectors.items())
    for label, names in (("integers", claim.integers), ("for some", claim.exists)):
        if names:
            yield label, ", ".join(f"`{name}`" for name in names)
    if claim.is_about_unknowns:
        yield "unknowns", ", ".join(f"`{name}`" for name in claim.mentioned_unknowns)
    if claim.limit and claim.approach:
        yield "as", claim.limit
        varying = {*claim.sequences, claim.approach.variable, *claim.exists}
        for label, names in (("sequences", claim.sequences), ("fixed", {*claim.symbols} - varying)):
            if names:
                yield label, ", ".join(f"`{name}`" for name in sorted(names))


def evidence_rows(result: Result) -> Iterator[tuple[str, str]]:
    evidence = result.evidence
    yield "method", evidence.method
    if isinstance(evidence, Refuted):
        if evidence.witness:
            yield "witness", point_text(evidence.witness)
        yield from zip(("left", "right"), map(side_text, evidence.sides), strict=False)
        if evidence.miss:
            yield "miss", "none: the sides are equal" if evidence.miss == "0" else evidence.miss
    if isinstance(evidence, Supported) and evidence.proved_cases:
        yield "cases", "; ".join(map(point_text, evidence.proved_cases[:40]))
    if result.rests_on:
        yield "rests on", ", ".join(f"{part.id} ({part.verdict})" for part in result.rests_on)
    if isinstance(evidence, Derived | Cited):
        for citation in evidence.cited:
            yield "cites", f"`{citation.statement}` ({citation.source})"
    if tightness := result.tightness:
        yield (
            "tightness",
            (
                f"larger side / smaller side is {tightness.least:.4g} at the closest"
                f" of {tightness.points:,} points, {tightness.median:.4g} at the median"
            ),
        )
    for trial in trials_of(result)[:3]:
        for estimate in trial.estimates:
            yield "simulation", estimate_text(estimate)
    if result.claim.note:
        yield "note", result.claim.note


def brief(result: Result) -> str:
    """The evidence in a few words."""
    evidence = result.evidence
    text = (
        point_text(evidence.witness)
        if isinstance(evidence, Refuted) and evidence.sides
        else evidence.method
    )
    both_ways = "; sampler agrees" if result.trials else ""
    return (
        text + both_ways
        if text
        else " vs ".join(side.decimal for side in getattr(evidence, "sides", ()))
    )
