"""Claim files: TOML with `[[claim]]` tables, and optional shared `[let]` and `[[result]]`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .claim import Claim, build
from .errors import ClaimError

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
    shared = document.get("let", {})
    results = {table.get("id"): table for table in document.get("result", [])}
    entries: dict[str, Claim | BadClaim] = {}
    for number, table in enumerate(document["claim"], start=1):
        name = str(table.get("id", f"{Path(path).name.split('.')[0]}-{number}"))
        if name in entries:
            raise ClaimError(f"{path}: two claims have the id {name!r}")
        try:
            entries[name] = _claim({**table, "id": name}, shared, results, entries)
        except ClaimError as error:
            entries[name] = BadClaim(name, f"{path}, claim {name}: {error}")
    return list(entries.values())


def _read_document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise ClaimError(f"{path} is larger than {MAX_BYTES:,} bytes")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ClaimError(f"{path} is not valid TOML in UTF-8: {error}") from None
    if document.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise ClaimError(f"{path} has format {document['format']!r}; upgrade stickbreak to read it")
    for key in document.keys() - {"format", "let", "result", "claim"}:
        raise ClaimError(f"{path}: unknown key {key!r}; start each claim with [[claim]]")
    for key in ("claim", "result"):
        tables = document.get(key, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ClaimError(f"{path}: start each {key} with [[{key}]], in double brackets")
    if not all(isinstance(table.get("id"), str) for table in document.get("result", [])):
        raise ClaimError(f"{path}: each [[result]] needs an id")
    if not document.get("claim"):
        raise ClaimError(f"{path} has no [[claim]]")
    return document


def _claim(
    table: dict[str, Any],
    shared: Any,
    results: Mapping[str, dict[str, Any]],
    earlier: Mapping[str, Claim | BadClaim],
) -> Claim:
    def with_shared(entry: dict[str, Any]) -> dict[str, Any]:
        own = entry.get("let", {})
        if not isinstance(own, dict) or not isinstance(shared, dict):
            raise ClaimError('let must be a table such as {y = "..."}')
        if "quantities" in entry:
            raise ClaimError("quantities are samplers, which only Python can supply")
        return {**entry, "let": shared | own}

    def resolve(key: str, item: Any) -> Any:
        if not isinstance(item, str):
            return with_shared(item) if isinstance(item, dict) else item
        if key == "uses" and item in results:
            return with_shared(results[item])
        if key == "lemmas" and isinstance(earlier.get(item), Claim):
            return earlier[item]
        kind = "a [[result]]" if key == "uses" else "a valid earlier [[claim]]"
        raise ClaimError(f"{key}: {item!r} is not the id of {kind}")

    resolved = with_shared(table)
    for key in ("uses", "lemmas"):
        items = table.get(key, [])
        resolved[key] = [resolve(key, i) for i in (items if isinstance(items, list) else [items])]
    return build(Claim, resolved)
