"""A study as tables of text, which the terminal and the page both show."""

import math
from typing import Any

from ...verify.studies.case import Measure
from ...verify.studies.results import StudyResult
from ..mixtures.sections import Section


def headline(result: StudyResult) -> list[str]:
    """What was run and, first of all, what did not converge."""
    table: Any = result.replicates
    failed, total = int(table["failure"].notna().sum()), len(table)
    unconverged = int((~table["converged"]).sum()) - failed
    problems = [
        f"{unconverged:,} of {total:,} replicates DID NOT CONVERGE. They count in the means."
    ] * bool(unconverged)
    problems += [f"{failed:,} of {total:,} replicates FAILED, and are left out."] * bool(failed)
    return [*problems, f"{total:,} replicates with seed {result.seed}. Intervals are of 95%."]


def notes(result: StudyResult) -> list[str]:
    """The commonest reasons for which replicates failed, and the bounds that say nothing."""
    counts = result.replicates["failure"].value_counts().head(5)
    lines = [f"{count:,} failed because {reason}" for reason, count in counts.items()]
    for case in result.study.cases if result.measures[0].power_law else ():
        if case.name not in result.bounds:
            lines.append(f"The rate solver proved no bound for the case {case.name!r}.")
        elif result.bounds[case.name].power >= 0:
            lines.append(f"The bound for the case {case.name!r} does not tend to 0.")
    return lines


def slope_section(result: StudyResult, measure: Measure) -> list[Section]:
    """The fitted slopes of one measure, if it has any."""
    slopes: Any = result.slopes[result.slopes["measure"] == measure.name]
    rows = [
        [
            line.case if line.fitted_to == "all" else "  converged only",
            f"{line.largest:,}",
            f"{line.slope:.3f}",
            f"{line.lower:.3f} to {line.upper:.3f}",
            _number(line.power, ".3f"),
            _number(line.bound_slope, ".3f"),
        ]
        for line in slopes.itertuples()
    ]
    caption = (
        "Theory gives an upper bound, n^power times a power of log n. Its slope over the same "
        "sizes is under 'with log'. A steeper fitted slope does not contradict it."
    )
    header = ["case", "to n", "slope", "interval", "power", "with log"]
    title = f"Log-log slope: {measure.meaning[0].lower()}{measure.meaning[1:]}"
    return [Section(title, header, rows, (1, 2, 3, 4, 5), caption)] if rows else []


def mean_section(result: StudyResult, measure: Measure) -> Section:
    """One measure by case and size. Columns that would be empty are left out."""
    means: Any = result.means[result.means["measure"] == measure.name]
    size = result.study.cases[0].size_name
    columns = {
        "case": means["case"].mask(means["case"].duplicated(), ""),
        size: means["size"].map("{:,}".format),
        "mean": means["mean"].map(_number),
        "±": (means["upper"] - means["mean"]).map(lambda half: _number(half, ".2g")),
        "exact": means["exact"].map(_number),
        "runs": means["replicates"].map("{:,}".format),
        "unconverged": means["unconverged"].map(_count),
        "failed": means["failed"].map(_count),
    }
    columns = {name: list(cells) for name, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    caption = f"{size}: {result.study.cases[0].size_meaning}."
    return Section(measure.meaning, list(columns), rows, (*range(1, len(columns)),), caption)


def case_section(result: StudyResult) -> Section:
    """The settings of each case that are not defaults, and its bound."""
    rows = [
        [case.name, _settings(case.model_dump(exclude_defaults=True, exclude={"name"}))]
        + ([result.bounds[case.name].formula] if case.name in result.bounds else [])
        for case in result.study.cases
    ]
    return Section("Cases", ["case", "settings", "bound"][: max(map(len, rows))], rows, ())


def _settings(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_nested(item)}" for key, item in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)


def _nested(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_nested, value))}]"
    return f"{{{_settings(value)}}}" if isinstance(value, dict) else _settings(value)


def _number(value: float, form: str = "#.4g") -> str:
    if math.isnan(value):
        return ""
    return (
        f"{value:,.0f}" if value == 0 or abs(value) >= 100 and form == ".2g" else f"{value:{form}}"
    )


def _count(count: int) -> str:
    return f"{count:,}" if count else ""
