"""The statements of Catalano, De Blasi, Lijoi and Pruenster (JMLR 23, 2022), as claim files."""

from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ..claim import Claim
from ..claim_files import load_claims
from ..errors import ClaimError

FAMILIES = {
    "priors": "Definitions and prior conditions",
    "testing": "Tests and the general theorem",
    "small_balls": "Dirichlet small balls",
    "moments": "Pitman-Yor moments",
    "prior_mass": "The prior mass of Proposition 8",
    "sieve": "The sieve of Proposition 9",
    "rates": "The rates of Theorems 3 and 4",
    "clusters": "The number of clusters",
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


def find_in_catalogue(id: str) -> Claim | None:
    """Families are read in order until the claim is found, so each may refer to earlier ones."""
    return next((c for family in FAMILIES for c in family_claims(family) if c.id == id), None)


def catalogue_claim(id: str) -> Claim:
    """The built-in claim with exactly this id."""
    if claim := find_in_catalogue(id):
        return claim
    close = get_close_matches(id, [claim.id for claim in catalogue_claims()], n=1, cutoff=0.4)
    hint = f"did you mean {close[0]}?" if close else "`stickbreak check --list` shows them"
    raise ClaimError(f"the catalogue has no claim {id[:60]!r}; {hint}")
