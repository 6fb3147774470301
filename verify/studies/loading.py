"""Study files: TOML with `[[case]]` tables. They hold numbers and names, and no code."""

import difflib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError, field_validator

from ...theory.toml_files import read_toml
from .case import Case, Table
from .cluster_growth import ClusterGrowth
from .contraction import Contraction
from .refinement import Refinement
from .study import Study

FORMAT_VERSION = 1
MAX_BYTES, MOST_REPLICATES = 100_000, 200_000
KINDS: dict[str, type[Case]] = {
    "contraction": Contraction,
    "cluster-growth": ClusterGrowth,
    "refinement": Refinement,
}
_SHIPPED = Path(__file__).with_name("shipped")
_PLAINER = {
    "Value error, ": "",
    "Input should": "must",
    " after validation": "",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
    "a valid integer": "a whole number",
    "a valid ": "a ",
}
_Model = TypeVar("_Model", bound=BaseModel)


class _Grid(Table):
    sizes: list[Annotated[int, Field(ge=1, le=10**9)]] = Field(min_length=1, max_length=100)
    replicates: list[Annotated[int, Field(ge=2, le=MOST_REPLICATES)]]

    @field_validator("sizes")
    @classmethod
    def _check_order(cls, sizes: list[int]) -> list[int]:
        if sizes != sorted(set(sizes)):
            raise ValueError("must increase")
        return sizes

    @field_validator("replicates", mode="before")
    @classmethod
    def _one_for_each_size(cls, value: Any, known: Any) -> Any:
        count = len(known.data.get("sizes", [0]))
        if isinstance(value, list) and len(value) != count:
            raise ValueError(f"must be one number, or {count} of them, one for each size")
        return value if isinstance(value, list) else [value] * count


class _Document(_Grid):
    format: Literal[1]
    kind: Literal["contraction", "cluster-growth", "refinement"]
    title: Annotated[str, Field(max_length=200)] = ""
    quick: _Grid | None = None
    defaults: dict[str, Any] = {}
    case: list[dict[str, Any]] = Field(min_length=1, max_length=20)


def shipped_studies() -> dict[str, Path]:
    """The files of the studies that run by name. Copy one to make your own.

    >>> list(shipped_studies())
    ['cluster-growth', 'contraction', 'refinement']
    """
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def study_path(source: str | Path) -> Path:
    """A shipped study's name is never a file's: write ./contraction for that."""
    shipped = shipped_studies()
    if isinstance(source, str) and source in shipped:
        return shipped[source]
    if not Path(source).is_file():
        raise ValueError(f"{source} is not a file, nor a shipped study ({', '.join(shipped)})")
    return Path(source)


def load_study(source: str | Path, *, quick: bool = False) -> Study:
    """Read a shipped study by name, or a file. `quick` takes the sizes of its `[quick]` table.

    >>> load_study("contraction").sizes
    (100, 300, 1000, 3000, 10000, 30000)
    """
    path = study_path(source)
    try:
        return _study(_read(path), path.stem, quick)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _read(path: Path) -> dict[str, Any]:
    document = read_toml(path, most_bytes=MAX_BYTES)
    if type(version := document.get("format")) is int and version > FORMAT_VERSION:
        raise ValueError(f"it has format {version}; upgrade stickbreak to read it")
    if isinstance(document.get("case"), dict):
        raise ValueError("start each case with [[case]], in double brackets")
    return document


def _study(table: dict[str, Any], name: str, quick: bool) -> Study:
    document = _validated(_Document, table, lambda _: "")
    kind, cases = KINDS[document.kind], {}
    for number, own in enumerate(document.case, start=1):

        def place(key: Any, number: int = number, own: dict[str, Any] = own) -> str:
            return "defaults" if key in document.defaults.keys() - own else f"case {number}"

        case = _validated(kind, document.defaults | own, place)
        if cases.setdefault(case.name, case) is not case:
            raise ValueError(f"case {number}: another case has the name {case.name!r}")
    grid = document.quick if quick else document
    if grid is None:
        raise ValueError("there is no [quick] table, with the sizes and replicates of a quick run")
    for case in cases.values():
        for size in grid.sizes:
            try:
                case.check_size(size)
            except ValueError as error:
                raise ValueError(f"case {case.name!r} at size {size:,}: {error}") from None
    if (total := len(cases) * sum(grid.replicates)) > MOST_REPLICATES:
        raise ValueError(f"that makes {total:,} replicates, and the most is {MOST_REPLICATES:,}")
    return Study(
        name=name,
        kind=document.kind,
        title=document.title or kind.title,
        cases=tuple(cases.values()),
        sizes=tuple(grid.sizes),
        replicates=tuple(grid.replicates),
    )


def _validated(model: type[_Model], table: dict[str, Any], place: Callable[[Any], str]) -> _Model:
    """The checked table, or one error. `place` names the table that a key came from."""
    try:
        return model.model_validate(table)
    except ValidationError as errors:
        # A misspelt key is also a missing one, and the spelling is the cause.
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path, given = list(error["loc"]), error["input"]
    where = place(path[0] if path else None)
    if error["type"] == "extra_forbidden":
        key, known = str(path.pop()), _keys(model, path)
        close = difflib.get_close_matches(key.lower(), known, 1)
        advice = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
        problem = f"unknown key {key!r}; {advice}"
    elif error["type"] == "missing":
        problem = f"the key {path.pop()} is missing"
    else:
        problem = _reworded(error["type"], error["msg"]) + f", got {given!r:.60}" * bool(path)
    steps = _written_steps(table, path)
    where = ", ".join(filter(None, [where, *steps]))
    raise ValueError(f"{where}: {problem}" if where else problem)


def _written_steps(value: Any, path: list[Any]) -> Iterator[str]:
    """The path as far as the file spells it out; one number may stand for a list."""
    for step in path:
        if not isinstance(value, list | dict):
            return
        yield f"item {step + 1}" if isinstance(step, int) else step
        value = value[step]


def _reworded(kind: str, message: str) -> str:
    if kind in ("model_type", "dict_type"):
        return "must be a table"
    for old, new in _PLAINER.items():
        message = message.replace(old, new)
    return message[0].lower() + message[1:]


def _keys(model: Any, path: list[Any]) -> list[str]:
    for step in path:
        if isinstance(step, str):  # An optional table, or a list of tables.
            model = get_args(model.model_fields[step].annotation)[0]
    return list(model.model_fields)
