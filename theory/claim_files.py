"""Claim files: TOML with `[[claim]]` tables, which may share `unknowns`, `[let]`, `[[result]]`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .claim import Claim, build, listed
from .errors import ClaimError
from .toml_files import read_toml

FORMAT_VERSION = 1
MAX_BYTES = 10_000_000


class BadClaim(NamedTuple):
    """A claim that could not be read or checked, and why."""

    id: str
    message: str


def load_claims(path: str | Path) -> list[Claim]:
    """The claims of a file; the first bad one raises `ClaimError`."""
    claims = []
    for entry in read_entries(path):
        if isinstance(entry, BadClaim):
            raise ClaimError(entry.message)
        claims.append(entry)
    return claims


def read_entries(path: str | Path) -> list[Claim | BadClaim]:
    """The claims of a file, with each bad one in its place so that the others survive."""
    document = _read_document(Path(path))
    results = {table.get("id"): table for table in document.get("result", [])}
    entries: dict[str, Claim | BadClaim] = {}
    for number, table in enumerate(document["claim"], start=1):
        name = str(table.get("id", f"{Path(path).name.split('.')[0]}-{number}"))
        if name in entries:
            raise ClaimError(f"{path}: two claims have the id {name!r}")
        try:
            entries[name] = _claim({**table, "id": name}, document, results, entries)
        except ClaimError as error:
            entries[name] = BadClaim(name, f"{path}, claim {name}: {error}")
    return list(entries.values())


def _read_document(path: Path) -> dict[str, Any]:
    try:
        document = read_toml(path, most_bytes=MAX_BYTES)
    except ValueError as error:
        raise ClaimError(f"{path}: {error}") from None
    if document.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise ClaimError(f"{path} has format {document['format']!r}; upgrade stickbreak to read it")
    for key in document.keys() - {"format", "unknowns", "let", "result", "claim"}:
        raise ClaimError(f"{path}: unknown key {key!r}; start each claim with [[claim]]")
    for key in ("claim", "result"):
        tables = document.get(key, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ClaimError(f"{path}: start each {key} with [[{key}]], in double brackets")
    if not all(isinstance(table.get("id"), str) for table in document.get("result", [])):
        raise ClaimError(f"{path}: each [[result]] needs an id")
    ids = Counter(table["id"] for table in document.get("result", []))
    for id in (id for id, count in ids.items() if count > 1):
        raise ClaimError(f"{path}: two results have the id {id!r}")
    if not document.get("claim"):
        raise ClaimError(f"{path} has no [[claim]]")
    return document


def _claim(
    table: dict[str, Any],
    document: Mapping[str, Any],
    results: Mapping[str, dict[str, Any]],
    earlier: Mapping[str, Claim | BadClaim],
) -> Claim:
    def completed(entry: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
        shared, own = document.get("let", {}), entry.get("let", {})
        if not isinstance(own, dict) or not isinstance(shared, dict):
            raise ClaimError('let must be a table such as {y = "..."}')
        if "quantities" in entry:
            raise ClaimError("quantities are samplers, which only Python can supply")
        unknowns = [*listed(document.get("unknowns", [])), *listed(entry.get("unknowns", []))]
        links = {key: [resolve(key, item) for item in listed(entry.get(key, []))] for key in keys}
        return {**entry, "let": shared | own, "unknowns": unknowns, **links}

    def resolve(key: str, item: Any) -> Any:
        if isinstance(item, dict):
            return completed(item, ("needs",))
        if not isinstance(item, str):
            raise ClaimError(f"{key} takes ids or tables, not {item!r}")
        if key == "uses":
            if item not in results:
                raise ClaimError(f"uses: {item!r} is not the id of a [[result]]")
            return completed(results[item], ("needs",))
        from .catalogue import find_in_catalogue

        found = earlier[item] if item in earlier else find_in_catalogue(item)
        if not isinstance(found, Claim):
            raise ClaimError(
                f"{key}: {item!r} is not the id of a valid earlier [[claim]], or in the catalogue"
            )
        return found

    return build(Claim, completed(table, ("uses", "lemmas", "needs")))
