"""The statements of Catalano, De Blasi, Lijoi and Pruenster (JMLR 23, 2022), as claim files."""

from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ..claim import Claim
from ..claim_files import load_claims
from ..errors import ClaimError

FAMILIES = {
    "moments": "Pitman-Yor moments",
    "small_balls": "Dirichlet small balls",
    "sieve": "The sieve of Proposition 9",
    "slides": "The slides of Emilion (SDA 2017)",
}


@cache
def family_claims(family: str) -> tuple[Claim, ...]:
    return tuple(load_claims(Path(__file__).with_name(f"{family}.toml")))


def catalogue_claims(prefix: str = "") -> list[Claim]:
    """The built-in claims whose id starts with `prefix`.

    >>> catalogue_claims("lemma12")[0].id
    'lemma12-moment-bound'
    """
    return [c for family in FAMILIES for c in family_claims(family) if c.id.startswith(prefix)]


def catalogue_claim(id: str) -> Claim:
    """The built-in claim with exactly this id."""
    for claim in catalogue_claims(id):
        if claim.id == id:
            return claim
    close = get_close_matches(id, [claim.id for claim in catalogue_claims()], n=1, cutoff=0.4)
    hint = f"did you mean {close[0]}?" if close else "`stickbreak check --list` shows them"
    raise ClaimError(f"the catalogue has no claim {id[:60]!r}; {hint}")
