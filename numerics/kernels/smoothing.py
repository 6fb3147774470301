"""Which kernels an estimator may use, from its settings; and kernels as JSON values."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..compositions.rows import Rows
from ..compositions.saved import saved_numbers, saved_value
from ..copula.distribution import CopulaDirichlet
from ..shared_gamma.distribution import SharedGammaDirichlet
from .bandwidth import (
    LARGEST_BANDWIDTH,
    SMALLEST_BANDWIDTH,
    Guess,
    guess_aitchison_lauder,
    guess_joint,
    guess_matrix,
)
from .forms import AitchisonLauder, Kernel, MatrixKernel
from .joint import CopulaKernel, JointKernel, SharedGammaKernel

_GUESSES = {AitchisonLauder.form: guess_aitchison_lauder, MatrixKernel.form: guess_matrix}
_JOINT: dict[int, tuple[Any, type[JointKernel]]] = {
    2: (CopulaDirichlet, CopulaKernel),
    3: (SharedGammaDirichlet, SharedGammaKernel),
}
FORMS = (*_GUESSES, CopulaKernel.form, SharedGammaKernel.form)
_BASE_KEYS = {2: ("alphas", "correlation"), 3: ("alpha", "pattern")}


@dataclass(frozen=True)
class Smoothing:
    """Checked settings. `bandwidth` is `None` if it is to be chosen, and `base` if to be fitted."""

    method: int
    forms: tuple[str, ...]
    bandwidth: float | None
    shape: np.ndarray | None
    base: Any

    @classmethod
    def checked(
        cls, sizes: tuple[int, ...], method: Any, kernel: Any, bandwidth: Any, base: Any
    ) -> "Smoothing":
        if method not in (1, 2, 3):
            raise ValueError(f"method must be 1, 2 or 3, got {method!r}")
        if kernel not in ("auto", *_GUESSES):
            raise ValueError(f"kernel must be one of auto, {', '.join(_GUESSES)}, got {kernel!r}")
        if method == 1 and base is not None:
            raise ValueError("a base density is for methods 2 and 3, but method is 1")
        if method > 1 and kernel != "auto":
            raise ValueError(f"the kernel {kernel!r} is for method 1, but method is {method}")
        if method > 1 and len(sizes) < 2:
            raise ValueError(f"method {method} joins two blocks or more, but there is only one")
        forms = tuple(_GUESSES) if kernel == "auto" else (kernel,)
        base = None if base is None else _checked_base(base, method, sizes)
        if isinstance(bandwidth, str) and bandwidth == "cv":
            return cls(int(method), forms, None, None, base)
        if (
            np.ndim(bandwidth) == 2
            and method == 1
            and len(sizes) == 1
            and MatrixKernel.form in forms
        ):
            return cls(1, (MatrixKernel.form,), 1.0, _checked_shape(bandwidth, sizes), None)
        # The two forms measure bandwidth differently, so a number needs to mean one of them.
        return cls(int(method), forms[:1], _checked_bandwidth(bandwidth), None, base)

    def with_base(self, rows: Rows) -> "Smoothing":
        """Unless a joint kernel's base was given, it is the fit of one class to these rows."""
        if self.method == 1 or self.base is not None:
            return self
        base = _JOINT[self.method][0].fit(
            rows.all_shares(),
            rows.weights,
            blocks=list(rows.layout.sizes),
            counts=False,
            detection_limit=[block.detection_limit for block in rows.layout.blocks],
            random_state=0,
        )
        return replace(self, base=base)

    def guesses(self, sizes: tuple[int, ...]) -> list[Guess]:
        if self.method > 1:
            return [partial(guess_joint, _JOINT[self.method][1](sizes, 1.0, self.base))]
        if (shape := self.shape) is not None:
            return [lambda points, weights: MatrixKernel(sizes, 1.0, shape)]
        return [_GUESSES[form] for form in self.forms]

    def kernel(self, sizes: tuple[int, ...], form: str, bandwidth: float, shape: Any) -> Kernel:
        if self.method > 1:
            return _JOINT[self.method][1](sizes, bandwidth, self.base)
        if form == MatrixKernel.form:
            return MatrixKernel(sizes, bandwidth, shape)
        return AitchisonLauder(sizes, bandwidth)

    def restore_kernel(self, sizes: tuple[int, ...], state: dict[str, Any]) -> Kernel:
        """The kernel that `describe_kernel` described, checked."""
        form, shape = saved_value(state, "form", str), None
        if form == MatrixKernel.form:
            shape = _checked_shape(saved_numbers(state, "shape", (None, None), -1e12, 1e12), sizes)
        bandwidth = saved_numbers(
            state, "bandwidth", (), SMALLEST_BANDWIDTH / 2, 2 * LARGEST_BANDWIDTH
        )
        kernel = self.kernel(sizes, form, float(bandwidth), shape)
        if kernel.form != form:
            raise ValueError(f"method {self.method} has no kernel {form!r}")
        return kernel

    def describe_base(self) -> dict[str, Any] | None:
        """The arguments of the base density, which `checked` takes in its place."""
        return None if self.base is None else describe_base(self.base)


def describe_base(base: Any) -> dict[str, Any]:
    keys = _BASE_KEYS[2 if isinstance(base, CopulaDirichlet) else 3]
    return {key: [np.asarray(part).tolist() for part in getattr(base, key)] for key in keys}


def describe_kernel(kernel: Kernel) -> dict[str, Any]:
    shape = {"shape": kernel.shape.tolist()} if isinstance(kernel, MatrixKernel) else {}
    return {"form": kernel.form, "bandwidth": float(kernel.bandwidth), **shape}


def _checked_base(base: Any, method: int, sizes: tuple[int, ...]) -> Any:
    law = _JOINT[method][0]
    base = law(**base) if isinstance(base, dict) else base
    if not isinstance(base, law):
        raise ValueError(f"the base of method {method} is a {law.__name__}, got {base!r}")
    if (own := tuple(map(len, base.alphas))) != sizes:
        raise ValueError(f"the base has blocks of {own} bins, and the table of {sizes}")
    base.logpdf(np.repeat(1 / np.array(sizes), sizes))  # Refuses a pattern with a cycle.
    return base


def _checked_bandwidth(bandwidth: Any) -> float:
    low, high = SMALLEST_BANDWIDTH, LARGEST_BANDWIDTH
    if not (isinstance(bandwidth, Real) and low <= float(bandwidth) <= high):
        raise ValueError(
            f"bandwidth must be 'cv', a number from {low:g} to {high:g} or, for the matrix kernel "
            f"on one block, a matrix; got {bandwidth!r}"
        )
    return float(bandwidth)


def _checked_shape(matrix: Any, sizes: tuple[int, ...]) -> np.ndarray:
    shape, side = np.array(matrix, dtype=float), sum(sizes) - len(sizes)
    if not (
        shape.shape == (side, side)
        and np.isfinite(shape).all()
        and np.allclose(shape, shape.T)
        and np.linalg.eigvalsh(shape).min() > 1e-100
    ):
        raise ValueError(f"a bandwidth matrix is {side} by {side}, symmetric and positive definite")
    return shape
