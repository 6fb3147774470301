"""The verdict of a derivation, with all that it takes on trust."""

from collections.abc import Callable, Sequence

from ...theory.claim import Claim
from ..budget import OutOfTime
from ..growth.setting import Setting
from ..proof.search import Prover
from ..result import Citation, Cited, Derived, Evidence, Proved, Undecided
from .derivation import Derivation, Gap


def _trusted_by(evidence: Evidence, what: str) -> Sequence[Citation]:
    if not isinstance(evidence, Proved | Derived | Cited):
        raise Gap(f"{what} is {evidence.verdict}")
    return () if isinstance(evidence, Proved) else evidence.cited


def citations(result: Claim, decide: Callable[[Claim], Evidence]) -> list[Citation]:
    """All that trusting a result takes; raises `Gap` if its proof needs a claim that fails."""
    below = [_trusted_by(decide(need), f"it needs {need.id}, which") for need in result.needs]
    own = Citation(result.statement, result.source)
    return list(dict.fromkeys([own, *(citation for part in below for citation in part)]))


def derive(
    claim: Claim,
    prover: Prover,
    decide: Callable[[Claim], Evidence],
    doubt: Callable[[Claim], str | None],
    setting: Setting | None = None,
) -> Evidence:
    """`decide` checks a lemma; `doubt` looks for a counterexample to a cited result."""
    derivation = Derivation(claim, prover, setting)
    try:
        derivation.run()
        cited = []
        for result in derivation.used.values():
            derivation.place = result.id
            if result in claim.uses:
                if where := doubt(result):
                    raise Gap(f"it is false at {where}")
                cited += citations(result, decide)
            else:
                cited += _trusted_by(decide(result), "this lemma")
    except Gap as gap:
        return Undecided(f"the derivation fails at {derivation.place}: {gap}")
    except OutOfTime:
        return Undecided(f"the derivation ran out of time at {derivation.place}")
    except ArithmeticError:
        return Undecided(
            f"the derivation fails at {derivation.place}: it cannot be written for all sizes"
        )
    count = len(claim.steps)
    without_steps = "reasoning on a typical entry" if claim.vectors else "a checked conclusion"
    method = f"{count} checked step{'s' * (count != 1)}" if count else without_steps
    if not cited:
        return Proved(method, derivation.lines)
    cited = list(dict.fromkeys(cited))
    return Derived(
        f"{method} from {len(cited)} cited result{'s' * (len(cited) > 1)}", derivation.lines, cited
    )
