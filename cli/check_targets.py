"""From what was typed after `stickbreak check` to claims."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..theory.catalogue import FAMILIES, catalogue_claim, catalogue_claims, family_claims
from ..theory.claim import Claim
from ..theory.claim_files import BadClaim, read_entries

Groups = dict[str, list[Claim | BadClaim]]


def assignments(option: str, items: Sequence[str] | None) -> dict[str, str]:
    """NAME=VALUE pairs, given one to an option or separated by commas."""
    pairs = {}
    for item in (part for text in items or () for part in re.split(r",(?=\s*[\w\[\]]+\s*=)", text)):
        name, equals, value = item.partition("=")
        if not equals or not name.strip() or name.strip() in pairs:
            raise ValueError(f"{option} takes NAME=VALUE, once for each name, not {item!r}")
        pairs[name.strip()] = value.strip()
    return pairs


def resolve_targets(targets: Sequence[str], statement_parts: Mapping[str, Any]) -> Groups:
    """The claims, under the titles of their files or families."""
    groups: Groups = {}
    for target in targets or [""]:
        if re.match(r"--[a-z]{2,}[\w-]*(=|$)", target):
            raise ValueError(f"no such option: {target}")
        if os.path.isfile(target) or target.lower().endswith(".toml"):
            groups[target] = read_entries(target)
        elif not re.fullmatch(r"[\w.-]*", target):
            groups.setdefault("Statements", []).append(Claim(target, **statement_parts))
        elif not target and targets:
            raise ValueError("a target is empty")
        else:
            _add_from_catalogue(groups, target.lower())
    if statement_parts and "Statements" not in groups:
        raise ValueError(
            "--where, --integer, --limit, --let, --vector and --exists need a statement"
        )
    return groups


def _add_from_catalogue(groups: Groups, prefix: str) -> None:
    matches = catalogue_claims(prefix)
    if not matches or any(claim.id == prefix for claim in matches):
        matches = [catalogue_claim(prefix)]
    for family, title in FAMILIES.items():
        for claim in family_claims(family):
            if claim in matches and claim not in groups.setdefault(title, []):
                groups[title].append(claim)
