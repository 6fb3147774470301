"""Which columns make which block, from sizes, patterns or lists of names."""

import os
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

SEPARATORS = "_.:/ -"


def fold(name: str) -> str:
    """A name without its differences of case, spacing, underscores and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def abridge(names: Sequence[str], most: int = 8) -> str:
    """Names for a message, with the middle of a long list left out."""
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])


def find_columns(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The column of each name: the same text or, failing that, the same up to case and spacing."""
    exact, alike = set(columns), {}
    for column in columns:
        alike.setdefault(fold(column), []).append(column)
    found = []
    for name in names:
        matches = [name] if name in exact else alike.get(fold(name), [])
        if len(matches) != 1:
            raise ValueError(f"there is no column {name!r}; the columns are {abridge(columns, 30)}")
        found += matches
    return found


def find_block(text: str, blocks: dict[str, list[str]]) -> str:
    """A block given by its name, or by the pattern that defined it."""
    for name, columns in blocks.items():
        if fold(text).rstrip("*" + SEPARATORS) == fold(name) or text.split(",") == columns:
            return name
    raise ValueError(f"there is no block {text!r}; the blocks are {', '.join(blocks)}")


def match_columns(spec: Any, columns: Sequence[str]) -> list[str]:
    """The columns that a glob, a comma-separated list or a list of names stands for.

    >>> match_columns("age_*,other", ["id", "Age_young", "Age_old", "other"])
    ['Age_young', 'Age_old', 'other']
    """
    if not isinstance(spec, str):
        return find_columns([str(name) for name in spec], columns)
    if spec in columns:
        return [spec]
    matched = []
    for part in spec.split(","):
        globbed = []
        if part not in columns and set(part) & set("*?["):
            globbed = [name for name in columns if fnmatchcase(name, part.strip())]
            globbed = globbed or [name for name in columns if fnmatchcase(fold(name), fold(part))]
        matched += globbed or find_columns([part], columns)
    return matched


def resolve_blocks(blocks: Any, columns: Sequence[str]) -> dict[str, list[str]]:
    """Each block's name and columns. `blocks` lists sizes or patterns, or maps names to them.

    >>> resolve_blocks([2, 2], ["a_x", "a_y", "b_x", "b_y"])
    {'a': ['a_x', 'a_y'], 'b': ['b_x', 'b_y']}
    """
    if blocks is None:
        groups = [list(columns)]
    else:
        specs = [blocks] if isinstance(blocks, str | Integral) else blocks
        specs = list(specs.values() if isinstance(specs, dict) else specs)
        if all(isinstance(size, Integral) for size in specs):
            groups = _cut(specs, columns)
        elif any(isinstance(spec, int | float) for spec in specs):
            raise ValueError(f"blocks must be all whole sizes or all patterns, got {blocks!r}")
        else:
            groups = [match_columns(spec, columns) for spec in specs]
    used = set()
    for group in groups:
        if len(group) < 2:
            raise ValueError(f"a block needs at least two columns, got {group}")
        for column in group:
            if column in used:
                raise ValueError(f"column {column!r} is listed twice in the blocks")
            used.add(column)
    names = [str(name) for name in blocks] if isinstance(blocks, dict) else _names(groups)
    return dict(zip(names, groups, strict=True))


def common_prefix(columns: Sequence[str]) -> str:
    """The whole words with which all the names start, separator included."""
    # A point or a hyphen ends a word only after a letter; elsewhere it belongs to a number.
    match = re.match(r".*(?:[_:/ ]|(?<=[^\W\d_])[.-])", os.path.commonprefix(list(columns)))
    return match[0] if match else ""


def _cut(sizes: list[Any], columns: Sequence[str]) -> list[list[str]]:
    if sum(sizes) != len(columns) or min(sizes) < 2:
        raise ValueError(
            f"block sizes must be at least 2 and add up to the {len(columns)} columns, got {sizes}"
        )
    remaining = iter(columns)
    return [[next(remaining) for _ in range(size)] for size in sizes]


def _names(groups: list[list[str]]) -> list[str]:
    names = [common_prefix(group).rstrip(SEPARATORS) for group in groups]
    return [
        name if name and names.count(name) == 1 else f"block{position}"
        for position, name in enumerate(names, start=1)
    ]
