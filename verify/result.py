"""What a check returns. Each verdict has its own kind of evidence, and cannot be had without it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from statistics import median
from typing import Any, ClassVar

from ..theory.claim import Claim

Values = Mapping[str, Fraction]
_STRENGTHS = (("supported", "derived", "proved"), ("contradicted", "refuted"))


class InconsistencyError(RuntimeError):
    """A formula and its independent sampler disagree. This is a fault in stickbreak."""


@dataclass(frozen=True)
class ProofLine:
    """`statement` holds where `given` does. Formulas in `reason` stand between backticks."""

    depth: int
    statement: str
    given: Sequence[str]
    reason: str


@dataclass(frozen=True)
class Citation:
    statement: str
    source: str


@dataclass(frozen=True)
class Side:
    """The value of one side at a point: exact if it is a short fraction, else certain digits."""

    exact: str | None
    decimal: str


@dataclass(frozen=True)
class Estimate:
    """A quantity at a point: a sampler's confidence interval, beside its formula if it has one."""

    quantity: str
    low: float
    high: float
    draws: int
    formula: float | None = None


@dataclass(frozen=True)
class Trial:
    """One point of a simulation. `holds` is None where the intervals leave the sides level."""

    point: Values
    estimates: Sequence[Estimate]
    holds: bool | None


@dataclass(frozen=True)
class Evidence:
    verdict: ClassVar[str]
    method: str


@dataclass(frozen=True)
class Proved(Evidence):
    verdict = "proved"
    steps: Sequence[ProofLine]


@dataclass(frozen=True)
class Derived(Evidence):
    verdict = "derived"
    steps: Sequence[ProofLine]
    cited: Sequence[Citation]


@dataclass(frozen=True)
class Cited(Evidence):
    verdict = "cited"
    cited: Sequence[Citation]


@dataclass(frozen=True)
class Supported(Evidence):
    verdict = "supported"
    proved_cases: Sequence[Values] = ()
    trials: Sequence[Trial] = ()


@dataclass(frozen=True)
class Undecided(Evidence):
    verdict = "undecided"
    undefined_at: Values | None = None


@dataclass(frozen=True)
class Contradicted(Evidence):
    verdict = "contradicted"
    trial: Trial


@dataclass(frozen=True)
class Refuted(Evidence):
    """For an asymptotic claim the witness fixes the parameters, and `method` gives the order."""

    verdict = "refuted"
    witness: Values
    sides: Sequence[Side] = ()
    miss: str | None = None


@dataclass(frozen=True)
class Tightness:
    """The larger side over the smaller, at the points that were tried."""

    least: float
    median: float
    points: int

    @staticmethod
    def of(margins: Sequence[float]) -> "Tightness | None":
        """From gaps relative to the sum of the sides."""
        ratios = [(1 + margin) / (1 - margin) for margin in margins if 0 <= margin < 1]
        return Tightness(min(ratios), median(ratios), len(ratios)) if len(ratios) > 1 else None

    @staticmethod
    def pooled(parts: Sequence["Tightness"]) -> "Tightness | None":
        if not parts:
            return None
        least, middle = min(p.least for p in parts), median(p.median for p in parts)
        return Tightness(least, middle, sum(part.points for part in parts))


@dataclass(frozen=True)
class Result:
    claim: Claim
    evidence: Evidence
    seconds: float
    trials: Sequence[Trial] = ()
    """The cross-check of formulas against samplers, for a claim that mentions a random quantity."""
    tightness: Tightness | None = None
    rests_on: Sequence["Result"] = ()
    """The results of its lemmas, and of what its cited results need."""

    @property
    def id(self) -> str:
        return self.claim.id

    @property
    def verdict(self) -> str:
        return self.evidence.verdict

    @property
    def method(self) -> str:
        return self.evidence.method

    @property
    def witness(self) -> Values | None:
        return self.evidence.witness if isinstance(self.evidence, Refuted) else None

    @property
    def as_expected(self) -> bool | None:
        """True for the expected verdict or a stronger one, False for an opposite one, else None."""
        expect = self.claim.expect
        if self.verdict in (expect, "cited"):
            return True
        for scale, opposite in (_STRENGTHS, _STRENGTHS[::-1]):
            if self.verdict in scale and expect in scale:
                return scale.index(self.verdict) > scale.index(expect) or None
            if self.verdict in scale:
                return not (expect in opposite or (expect == "cited" and "refuted" in scale))
        return None

    def to_json(self) -> dict[str, Any]:
        record = {
            "id": self.id,
            "verdict": self.verdict,
            "witness": None,
            "seconds": round(self.seconds, 4),
            "statement": self.claim.statement,
            "expect": self.claim.expect,
            "as_expected": self.as_expected,
            "finding": self.claim.finding or None,
            "source": self.claim.source or None,
            "tightness": self.tightness and asdict(self.tightness),
            "sequences": sorted(self.claim.sequences),
            "rests_on": {result.id: result.verdict for result in self.rests_on},
            "cross_check": [asdict(trial) for trial in self.trials],
        }
        return plain_json(record | asdict(self.evidence))


def plain_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    is_infinite = isinstance(value, float) and value - value != 0
    return str(value) if isinstance(value, Fraction) or is_infinite else value


def point_text(values: Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
