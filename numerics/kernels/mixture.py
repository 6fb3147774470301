"""Mixtures whose classes are kernel density estimates."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..compositions.rows import Rows
from ..compositions.saved import saved_numbers, saved_value
from ..mixtures.driver import Search
from ..mixtures.em import estimate, responsibilities, share_out
from ..mixtures.estimator import MixtureEstimator, one_thread
from ..mixtures.family import Family, Mixture
from ..mixtures.selection import CRITERIA, Candidate
from ..sampling.streams import check_count
from .family import SMALLEST_MEMBERSHIP, Classes, KernelFamily
from .joint import JointKernel
from .npem import nonparametric_em
from .selection import choose_classes
from .smoothing import Smoothing, describe_kernel
from .stability import Stability, measure_stability
from .starts import kernel_starts

MOST_COPULA_ROWS = 5000


class KernelMixture(MixtureEstimator):
    """A mixture whose classes may have any shape (Emilion 2017, part IV).

    Args:
        method: 1 multiplies a kernel estimate for each block (npEM, mvnpEM). 2 and 3 use one
            kernel over all blocks: a copula or a shared-gamma Dirichlet density.
        kernel, bandwidth, base: As in `DirichletKernelDensity`. What is left to cross-validation
            is chosen for each class and block, and again as the classes change.
        criterion: "heldout" scores kernel mixtures, and "bic" and "icl" the Dirichlet mixtures
            that they start from. With one kernel for the whole row, every K gives about the same
            density, so "auto" is "bic" there and "heldout" otherwise.
        n_resamples: The bootstrap refits behind `stability_`; 0 turns it off.
        n_init: The number of fresh starts of the Dirichlet mixture that starts the fit.
        tol: A run ends when less than this share of the membership moves in a sweep.

    The other settings are those of `MixtureEstimator`, but counts are read as shares.

    Attributes:
        weights_, selection_, layout_: As in `DirichletMixture`.
        log_likelihood_: Of the training rows, each without the kernel that is centred on it.
        kernels_: `kernels_[k][j]` has the `form` and `bandwidth` of class k in block j.
        stability_: The mean adjusted Rand index between the classes and those of bootstrap
            refits. `class_stability_` has each class's mean Jaccard index. The refits run when
            either is first read, as reports and saving do.

    >>> from stickbreak.numerics import Dirichlet
    >>> ends = [Dirichlet(alpha).sample(60, 0) for alpha in ([40, 5, 5], [5, 5, 40], [5, 40, 5])]
    >>> X = np.vstack([np.hstack([ends[0], ends[1][::-1]]), np.hstack([ends[2], ends[0]])[:40]])
    >>> model = KernelMixture(2, blocks=[3, 3], n_resamples=3, random_state=0).fit(X)
    >>> model.weights_.round(2), model.stability_
    (array([0.6, 0.4]), 1.0)
    """

    title = "Kernel mixture"
    notice = "contains the training rows, as shares, so share it only as you would the data."
    algorithms = {"npem": nonparametric_em}
    criteria = ("auto", *CRITERIA)

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        blocks: Any = None,
        method: int = 1,
        kernel: str = "auto",
        bandwidth: Any = "cv",
        base: Any = None,
        n_resamples: int = 10,
        algorithm: str | None = None,
        criterion: str = "auto",
        counts: Any = False,
        detection_limit: Any = None,
        renormalise: bool = False,
        n_init: int = 3,
        tol: float = 1e-4,
        max_iter: int = 10_000,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_components,
            blocks=blocks,
            algorithm=algorithm,
            criterion=criterion,
            counts=counts,
            detection_limit=detection_limit,
            renormalise=renormalise,
            n_init=n_init,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.method = method
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.base = base
        self.n_resamples = n_resamples

    @property
    def criterion_(self) -> str:
        return self._criterion(self.n_kernels_)

    @property
    def n_kernels_(self) -> int:
        """How many kernel estimates a class multiplies. Three or more identify the classes."""
        return len(self.kernels_[0])

    @property
    def kernels_(self) -> list[list[Any]]:
        check_is_fitted(self)
        return self._classes.kernels

    @property
    def stability_(self) -> float:
        measured = self._measured_stability()
        return np.nan if measured is None else float(np.mean(measured.adjusted_rand))

    @property
    def class_stability_(self) -> np.ndarray:
        measured = self._measured_stability()
        return np.array(measured.jaccard if measured else [np.nan] * self.n_components_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. A training row's own kernel has no say in it."""
        return self._shared_out(self.rows(X), leave_out=True)[0].T

    def score_samples(self, X: Any) -> np.ndarray:
        """The log-density of each row. A training row's includes its own kernel."""
        return self._shared_out(self.rows(X))[1]

    def describe_parameters(self) -> dict[str, Any]:
        measured = self._measured_stability()
        return {
            "method": self._smoothing.method,
            "kernels": [list(map(describe_kernel, kernels)) for kernels in self.kernels_],
            "base": self._smoothing.describe_base(),
            "stability": measured and self.stability_,
            "resampling": measured and asdict(measured),
        }

    def parameter_table(self) -> pd.DataFrame:
        """One row for each class and kernel."""
        names = [block.name for block in self.layout_.blocks]
        covered = [", ".join(names[b] for b in factor.blocks) for factor in self._classes.factors]
        records = [
            (member, weight, block, kernel.form, kernel.bandwidth)
            for member, weight in enumerate(self.weights_)
            for block, kernel in zip(covered, self.kernels_[member], strict=True)
        ]
        return pd.DataFrame(records, columns=["class", "weight", "block", "kernel", "bandwidth"])

    def to_state(self) -> dict[str, Any]:
        state, rows = super().to_state(), self._classes.factors[0].rows
        return {
            "notice": f"This file {self.notice}",
            **state,
            "rows": rows.all_shares().tolist(),
            "row_weights": rows.weights.tolist(),
            "memberships": self._classes.memberships.tolist(),
        }

    def _family(self, rows: Rows) -> KernelFamily:
        if counted := [block.name for block in rows.layout.blocks if block.counts]:
            raise ValueError(
                f"block {counted[0]!r} is marked as multinomial counts, but kernels model shares; "
                "pass --counts none (counts=False), or fit a Dirichlet mixture"
            )
        check_count("n_resamples", self.n_resamples)
        settings = (self.method, self.kernel, self.bandwidth, self.base)
        smoothing = Smoothing.checked(rows.layout.sizes, *settings)
        if self.method == 2 and len(rows) > MOST_COPULA_ROWS:
            raise ValueError(
                f"method 2 needs a quadrature for each pair of rows, and takes at most "
                f"{MOST_COPULA_ROWS:,} distinct rows, not {len(rows):,}; use method 1 or 3"
            )
        return KernelFamily(rows.detached(), smoothing)

    def _search(self, seed: int) -> Search:
        return replace(
            super()._search(seed),
            optimiser=partial(nonparametric_em, tol=self.tol),
            search_rows=np.iinfo(int).max,
            screening=(0.05, self.max_iter),
            starts=kernel_starts,
        )

    def _criterion(self, factors: int) -> str:
        return self.criterion if self.criterion != "auto" else "heldout" if factors > 1 else "bic"

    def _choose(
        self, family: Family, choices: list[int] | None, search: Search
    ) -> tuple[Candidate | None, list[Candidate]]:
        assert isinstance(family, KernelFamily)
        for factor in family.factors:
            factor.require_support(family.settings)
        self._last_search = search
        return choose_classes(family, choices, self._criterion(len(family.factors)), search)

    def _store(self, family: Family, parameters: np.ndarray) -> None:
        assert isinstance(family, KernelFamily)
        self._smoothing, self._classes = family.smoothing, family.classes(parameters)
        self._stability: Stability | Callable[[], Stability] | None = None
        if self.n_resamples and hasattr(self, "_last_search"):
            labels = responsibilities(family, Mixture(self.weights_, parameters)).argmax(axis=0)
            settings = (self.n_components_, self._last_search, self.n_resamples)
            # A fresh family, so that the model does not hold on to the kernel matrices.
            self._stability = partial(measure_stability, family.on(family.rows), labels, *settings)

    def _restore(self, state: dict[str, Any]) -> None:
        shares = saved_numbers(state, "rows", (None, self.n_features_in_), 0, 1 + 1e-9)
        shape = (self.n_components_, len(shares))
        memberships = saved_numbers(state, "memberships", shape, 0, 1 + 1e-9)
        weights = saved_numbers(state, "row_weights", shape[1:], 1e-300, 1e100)
        totals = np.array([shares[:, span].sum(axis=1) for span in self.layout_.slices])
        if np.any((totals != 0) & (np.abs(totals - 1) > 1e-6)):
            raise ValueError("each block of the 'rows' must add up to 1, or be all zero")
        if len(saved_value(state, "kernels", list)) != self.n_components_:
            raise ValueError("the kernels do not match the weights")
        method = saved_numbers(state, "method", (), 1, 3).item()
        if method > 1 and state["base"] is None:
            raise ValueError(f"method {method:g} needs its 'base'")
        if method == 3:
            saved_numbers(state["base"], "alpha", (None,), 0)
        smoothing = Smoothing.checked(self.layout_.sizes, method, "auto", "cv", state["base"])
        factors = KernelFamily(Rows.of(self.layout_, shares, weights), smoothing).factors
        kernels = [
            [smoothing.restore_kernel(f.points.sizes, k) for f, k in zip(factors, own, strict=True)]
            for own in state["kernels"]
        ]
        self._smoothing = smoothing
        self._classes = Classes(factors, kernels, np.maximum(memberships, SMALLEST_MEMBERSHIP))
        measured = state["resampling"]
        self._stability = None if measured is None else Stability.from_state(measured, shape[0])

    def _measured_stability(self) -> Stability | None:
        check_is_fitted(self)
        if callable(self._stability):
            with one_thread():
                self._stability = self._stability()
        return self._stability

    def _restart(self, rows: Rows) -> tuple[Family, Mixture | None]:
        family = KernelFamily(rows, self._smoothing)
        chances = self._shared_out(rows, leave_out=True)[0]
        return family, estimate(family, chances) if family.is_supported else None

    def _parameters(self) -> NoReturn:
        raise TypeError("a kernel mixture is scored through its training rows")

    def _criteria(self, rows: Rows) -> NoReturn:
        raise ValueError("a kernel mixture has no BIC or ICL; use `score` on held-out rows")

    def _posterior(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        chances, densities = self._shared_out(rows)
        if len(known := np.flatnonzero(self._classes.factors[0].knows(rows))):
            chances[:, known] = self._shared_out(rows.take(known), leave_out=True)[0]
        return chances, densities

    def _shared_out(self, rows: Rows, *, leave_out: bool = False) -> tuple[np.ndarray, np.ndarray]:
        with one_thread():
            logs = self._classes.log_densities(rows, leave_out=leave_out)
        return share_out(logs + np.log(self.weights_)[:, None], np.ones(len(rows)))

    def _draw(self, member: int, size: int, rng: np.random.Generator) -> np.ndarray:
        weights = self._classes.weights[member]
        pairs = zip(self._classes.factors, self.kernels_[member], strict=True)
        return np.hstack([factor.draw(kernel, weights, size, rng) for factor, kernel in pairs])

    def _draw_given(
        self, member: int, rows: Rows, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        if not isinstance(kernel := self.kernels_[member][0], JointKernel):
            return super()._draw_given(member, rows, size, rng)
        weights = self._classes.weights[member]
        return self._classes.factors[0].draw_given(kernel, weights, rows, size, rng)
