"""Finding the blocks of a table from its column names and totals, or refusing to guess."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .blocks import abridge, common_prefix, fold, resolve_blocks
from .cells import are_whole, as_frame
from .totals import SHARE_TOTALS, common_total

_SAMPLE_ROWS = 400
_MOST_BOUNDARIES = 60
_TOTAL = re.compile(r"(.*[\W_])?(totals?|sum)([\W_].*)?|n:.*")
_KEY = re.compile(r"(.*\W)?(id|index|code|fips|zip)|row|year|month|date|label|cluster")
_DESCRIPTIVE = re.compile(
    r"(.*\W)?(year|month|date|weight|class|group)|n|all|pop|population|size|count|age|sample|site"
)
_BOUND = re.compile(r"(.*?)[\W_]?(min|max|low|high|lower|upper|lo|hi|from|to)")
_LOWER = {"min": "max", "low": "high", "lower": "upper", "lo": "hi", "from": "to"}


def infer_blocks(X: Any) -> dict[str, list[str]]:
    """The blocks of a data frame, where its names and totals leave no doubt.

    Columns that add up to 1 or 100 are a block. So are counts or amounts whose names share a
    prefix, and whole-number columns when there is nothing else.

    >>> infer_blocks(pd.DataFrame({"depth": [7, 9], "sand": [0.7, 0.4], "clay": [0.3, 0.6]}))
    {'block1': ['sand', 'clay']}
    """
    frame = as_frame(X)
    numbers = number_like_columns(frame)
    totals = {name for name in numbers.columns if _TOTAL.fullmatch(fold(name))}
    # The bins of a variable such as total_bill are no totals.
    binned = {n for g in _families(list(numbers.columns)) if totals >= set(g) for n in g}
    binned -= {name for name in binned if name.startswith("n:")}
    names = [name for name in numbers.columns if name not in totals - binned]
    if len(names) < 2:
        raise ValueError(
            "the table has fewer than two columns of numbers; if it has one row for each unit "
            "and bin pass --long ID,BIN,VALUE, and for raw observations use `stickbreak table`"
        )
    shares = _share_blocks(numbers[names])
    used = {name for block in shares for name in block}
    rest = [name for name in names if name not in used | totals and not is_key(numbers[name])]
    in_family = {name for group in _families(rest) for name in group}
    rest = [name for name in rest if name in in_family or not _DESCRIPTIVE.fullmatch(fold(name))]
    if not shares:
        _refuse_other_shapes(frame, numbers, rest)
    bounds = {name for pair in interval_columns(rest).values() for name in pair}
    amounts = _amount_blocks(numbers[[name for name in rest if name not in bounds]], bool(shares))
    for block in amounts:
        if (numbers[block].to_numpy() < 0).mean() > 0.05:
            raise ValueError(
                f"the columns {abridge(block)} are often negative, so they are no histogram; "
                "for raw observations use `stickbreak table --by KEY`"
            )
    groups = sorted(shares + amounts, key=lambda block: names.index(block[0]))
    return resolve_blocks(groups, names)


def number_like_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A sample of the columns that hold numbers, or that would but for some stray text."""
    sample = frame.iloc[:: max(1, len(frame) // _SAMPLE_ROWS)]
    found = {}
    for name, column in sample.items():
        if column.dtype.kind in "bmM":
            continue
        numbers: Any = pd.to_numeric(column, errors="coerce")
        parsed, present = numbers.notna().sum(), column.notna().sum()
        if column.dtype.kind in "iuf":
            keep = frame[name].notna().to_numpy().any()
        else:
            text = column.dropna().astype(str)
            is_code = text.str.fullmatch(r"\d+").all() and text.str.fullmatch(r"0\d+").any()
            keep = parsed > 0.2 * present and not is_code
        if keep:
            values = numbers.to_numpy(dtype=float, na_value=np.nan)
            found[name] = np.where(np.isinf(values), np.nan, values)
    return pd.DataFrame(found)


def is_key(column: Any) -> bool:
    """Whether a column of numbers is named like an id or a date, or counts the rows."""
    steps = np.diff(column.to_numpy())
    counter = len(steps) > 5 and steps[0] > 0 and np.all(steps == steps[0])
    return bool(_KEY.fullmatch(fold(column.name)) or counter)


def interval_columns(columns: list[str]) -> dict[str, tuple[str, str]]:
    """The pairs named like `x_min` and `x_max`, by variable."""
    ends: dict[str, dict[str, str]] = {}
    for name in columns:
        if match := _BOUND.fullmatch(fold(name)):
            ends.setdefault(match[1], {})[match[2]] = name
    return {
        stem.replace(" ", "_") or "x": (found[low], found[high])
        for stem, found in ends.items()
        for low, high in _LOWER.items()
        if low in found
        and high in found
        and sum(fold(name).startswith(stem + " ") for name in columns) <= 2
    }


def _words(name: str) -> list[str]:
    """Split at separators or, in a name like `x12` that has none, before the final number."""
    words = re.split(r"[_:/ ]+|(?<=[^\W\d_])[.-]", fold(name))
    return words if len(words) > 1 else re.split(r"(?<=\D)(?=\d+$)", words[0])


def _by_word(names: list[str], position: int) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        words = _words(name)
        inside = len(words) > (position + 1 if position >= 0 else 1)
        groups.setdefault(words[position] if inside else f" {name}", []).append(name)
    return list(groups.values())


def _families(names: list[str], depth: int = 0) -> Iterator[list[str]]:
    """The groups of names that share their first word, their first two words, and so on."""
    for group in _by_word(names, depth):
        if len(group) > 1:
            yield group
            yield from _families(group, depth + 1)


def _share_blocks(numbers: Any) -> list[list[str]]:
    """Disjoint sets of columns that add up to 1 or 100, the most exact first."""
    names, values = list(numbers.columns), numbers.to_numpy()
    place = {name: position for position, name in enumerate(names)}
    named = [names, *_families(names), *(group for group in _by_word(names, -1) if len(group) > 1)]
    natural = {frozenset(place[name] for name in group) for group in named}
    everything = frozenset(range(len(names)))
    cuts = set(range(len(names) + 1))
    candidates = set(natural)
    if len(names) > _MOST_BOUNDARIES:
        cuts = {*range(10), *range(len(names) - 10, len(names) + 1)}
    else:
        candidates |= {everything - {position} for position in everything}
    candidates |= {frozenset(range(*ends)) for ends in combinations(sorted(cuts), 2)}
    errors = {c: _share_error(values[:, sorted(c)]) for c in candidates if len(c) > 1}
    errors = {
        c: error
        for c, error in errors.items()
        if error < 0.09 and common_total(values[:, sorted(c)]) in SHARE_TOTALS
    }
    blocks = []
    while errors:
        best = min(errors, key=lambda c: (errors[c], sorted(c)))
        # Totals are noisy, so a very small bin may seem not to belong.
        noisy = errors[best] > 1e-4
        wider = [
            c
            for c, error in errors.items()
            if c >= best
            and (error <= 1.2 * errors[best] + 1e-9 or (noisy and c in natural and error < 0.012))
        ]
        best = max(wider, key=lambda c: (len(c), -errors[c], sorted(c)))
        blocks.append([names[position] for position in sorted(best)])
        errors = {c: error for c, error in errors.items() if not c & best}
    # Part of a family can total 100 by chance, as counts out of 200 do.
    families = [group for group in _by_word(names, 0) if len(group) > 1]
    used = {name for block in blocks for name in block}
    return [
        block
        for block in blocks
        if _share_error(numbers[block].to_numpy()) < 0.012
        or not any(set(block) < set(group) and not used >= set(group) for group in families)
    ]


def _share_error(values: np.ndarray) -> float:
    """How far the complete rows are from totalling 1 or 100, leaving out the worst tenth."""
    totals = values.sum(axis=1)
    totals = totals[totals > 0]
    if not totals.size:
        return np.inf
    errors = np.sort(np.abs(totals[:, None] / SHARE_TOTALS - 1), axis=0)
    return float(np.minimum(errors[: len(errors) - len(errors) // 10], 0.1).mean(axis=0).min())


def _amount_blocks(numbers: Any, beside_shares: bool) -> list[list[str]]:
    names = list(numbers.columns)

    def whole(group: list[str]) -> bool:
        return are_whole(numbers[group].to_numpy())

    def split(group: list[str], depth: int) -> list[list[str]]:
        parts = _by_word(group, depth)
        if min(len(part) for part in parts) < 2:
            return [group]
        return [block for part in parts for block in split(part, depth + 1)]

    families = [block for g in _by_word(names, 0) if len(g) > 1 for block in split(g, 1)]
    blocks = [group for group in families if whole(group) or (len(group) > 2 and not beside_shares)]
    if beside_shares:
        # Beside shares, a pair like x_start and x_end is more likely a covariate than a block.
        blocks = [b for b in blocks if len(b) > 2 and not (numbers[b].to_numpy() < 0).any()]
    else:
        spare = [name for name in names if not any(name in block for block in blocks)]
        if not blocks and len(names) > 1 and (whole(names) or common_total(numbers.to_numpy())):
            blocks = [names]
        elif not blocks or len(spare) > (len(blocks) > 1):
            hint = f"{common_prefix(blocks[0])}*" if blocks else ",".join(names[:3]) or "a,b,c"
            raise ValueError(
                f"it is not clear which columns form a histogram ({abridge(names)}): none add up "
                f"to 1 or 100; name each block, as in --block '{hint}'"
            )
    return [_without_total(numbers[block]) for block in blocks]


def _without_total(numbers: Any) -> list[str]:
    values = numbers.dropna().to_numpy()
    is_sum = np.isclose(2 * values, values.sum(axis=1, keepdims=True), rtol=1e-3).all(axis=0)
    return list(numbers.columns[~is_sum] if is_sum.sum() == 1 < len(values) else numbers.columns)


def _refuse_other_shapes(frame: pd.DataFrame, numbers: Any, names: list[str]) -> None:
    if names and 2 * len(interval_columns(names)) == len(names):
        raise ValueError(
            f"the columns {abridge(names)} look like intervals, not histograms; "
            "turn them into histograms with `stickbreak table`"
        )
    for name in names if len(names) <= 3 else []:
        repeats = frame[name].value_counts()
        if len(repeats) > 1 and repeats.max() == repeats.min() >= 3:
            raise ValueError(
                f"column {name!r} takes each of its values equally often, like a bin or an id; "
                "pass --long ID,BIN,VALUE if there is a row for each unit and bin, or else --block"
            )
    if len(names) > 1 and len(numbers) == len(frame):
        totals = numbers[names].sum().to_numpy()
        # Each block of a transposed table adds 1 or 100 to the total of a column.
        targets = [100.0] if are_whole(numbers[names].to_numpy()) else SHARE_TOTALS
        if any(
            np.allclose(totals, target * blocks, rtol=0.03 / blocks)
            for target in targets
            for blocks in range(1, 1 + min(len(frame) // 2, 10))
        ):
            raise ValueError(
                "the columns add up to the same total and the rows do not; "
                "pass --transpose if each column is a histogram, or else --block"
            )
