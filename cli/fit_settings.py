"""The options of `stickbreak fit` as the settings of estimators."""

import re
from typing import Any

from .. import numerics
from ..numerics.compositions.blocks import find_block, match_columns
from ..numerics.shared_gamma.pattern import Pattern

# The value of --model, and its estimator in `numerics`.
MODELS = {
    "dirichlet": "DirichletMixture",
    "shared-gamma": "SharedGammaMixture",
    "copula": "CopulaMixture",
    "kernel": "KernelMixture",
}

_OWN_OPTIONS = {
    "pattern": ("--share", "shared-gamma"),
    "shrinkage": ("--shrinkage", "copula"),
    "method": ("--method", "kernel"),
    "kernel": ("--kernel", "kernel"),
    "bandwidth": ("--bandwidth", "kernel"),
    "n_resamples": ("--resamples", "kernel"),
}


def class_counts(text: str) -> Any:
    if text == "auto":
        return text
    match = re.fullmatch(r"(\d{1,3})(?:[:-](\d{1,3}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise ValueError(f"-k must be a number from 1 to 999 or a range like 1:8, got {text!r}")
    return range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])


def model_names(text: str) -> list[str]:
    names = list(MODELS)[:3] if text.lower() == "all" else text.lower().replace(" ", "").split(",")
    if not set(names) <= set(MODELS):
        raise ValueError(
            f"--model must be one of {', '.join(MODELS)}, several with commas, or all; got {text!r}"
        )
    return list(dict.fromkeys(names))


def make_estimators(names: list[str], algorithm: str | None, **settings: Any) -> dict[str, Any]:
    """Each model with the settings that it has. One that is `None` keeps each model's default."""

    estimators = {name: getattr(numerics, MODELS[name])() for name in names}
    offering = [e for e in estimators.values() if algorithm in e.algorithms]
    for estimator in offering or estimators.values():
        estimator.set_params(algorithm=algorithm)
    for setting, value in settings.items():
        takers = [e for e in estimators.values() if setting in e.get_params()]
        if value is not None and not takers:
            option, model = _OWN_OPTIONS[setting]
            raise ValueError(f"{option} is an option of --model {model}")
        for estimator in takers if value is not None else []:
            estimator.set_params(**{setting: value})
    return estimators


def sharing_pattern(shares: list[str], blocks: dict[str, list[str]]) -> Any:

    columns = [column for own in blocks.values() for column in own]
    groups = [[columns.index(name) for name in match_columns(spec, columns)] for spec in shares]
    for spec, group in zip(shares, groups, strict=True):
        if len(set(group)) < 2:
            raise ValueError(f"--share needs two columns or more, as in a_x,b_x; got {spec!r}")
    return Pattern.joining(groups, [len(own) for own in blocks.values()]).blocks


def count_marks(marked: list[str], blocks: dict[str, list[str]]) -> Any:

    if "all" in marked or "none" in marked:
        return "all" in marked
    return {find_block(text, blocks): True for text in marked} or "auto"


def detection_limits(specs: list[str], blocks: dict[str, list[str]]) -> dict[str, float] | None:

    limits = {}
    for spec in sorted(specs, key=lambda spec: "=" in spec):
        name, _, text = spec.rpartition("=")
        try:
            limit = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ValueError(f"--detection-limit needs a share, got {spec!r}") from None
        limits |= dict.fromkeys([find_block(name, blocks)] if name else blocks, limit)
    return limits or None
