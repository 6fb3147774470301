"""The scikit-learn shell that every mixture of probability vectors shares."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import asdict
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from ..compositions.cells import as_frame, row_weights
from ..compositions.layout import Layout, learn_layout
from ..compositions.rows import Rows
from ..compositions.saved import saved_numbers, saved_value
from .calibration import LEVELS, calibration_rows, measure_margins, widened
from .driver import Search
from .em import EM_VARIANTS, likelihood_and_entropy, posterior
from .family import Family, Mixture, Optimiser
from .prediction import Forecast, check_draws, find_blocks, forecast, without_blocks
from .runs import Run
from .selection import CRITERIA, Candidate, compare_classes, held_out, information_criteria

MOST_CLASSES = 1000
PENALISED = (
    "The rows hardly support this many classes: every free run collapsed onto a few rows, so a "
    "weak prior keeps the small classes wide. Fewer classes would be more reliable."
)
_thread_pools = cache(ThreadpoolController)


def one_thread() -> Any:
    """Chunks are too small for BLAS threads to pay, and spinning ones slow a busy machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


class UnsupportedError(ValueError):
    """The rows support none of the numbers of classes that were asked for."""


class MixtureEstimator(DensityMixin, BaseEstimator, ABC):
    """Fitting, prediction, sampling and saving, for a subclass that names its family.

    Args:
        n_components: The number of classes K; several to choose from, such as `range(1, 9)`;
            or "auto", which tries ever more, up to 100, while the criterion improves.
        blocks: Block sizes or, for a data frame, column patterns. The default is one block.
        algorithm: A key of `algorithms`; the default is the first.
        criterion: What chooses K: "bic", "icl" or "heldout" (five-fold likelihood).
        counts: Whether blocks are multinomial counts: one value, a list with one for each
            block, or a mapping from block names. "auto" means whole numbers with zeros whose
            totals are typically below 1,000 and are not percentages.
        detection_limit: The share below which a value reads zero, given like `counts`.
            `None` infers it.
        renormalise: Accept rows whose total is far from the one that the other rows share.
        n_init: The number of fresh starts. Above 1, the best are also rearranged.
        tol: A run ends when it is projected to gain less than this many nats in all.
        max_iter: The most sweeps over the rows in one run.
        random_state: A seed, a NumPy generator or `None`.
    """

    algorithms: ClassVar[dict[str, Optimiser]] = EM_VARIANTS
    criteria: ClassVar[tuple[str, ...]] = CRITERIA
    title: ClassVar[str]
    # What to know before sharing a saved model.
    notice: ClassVar[str] = ""
    _search_effort: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        blocks: Any = None,
        algorithm: str | None = None,
        criterion: str = "bic",
        counts: Any = "auto",
        detection_limit: Any = None,
        renormalise: bool = False,
        n_init: int = 10,
        tol: float = 1e-4,
        max_iter: int = 10_000,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.blocks = blocks
        self.algorithm = algorithm
        self.criterion = criterion
        self.counts = counts
        self.detection_limit = detection_limit
        self.renormalise = renormalise
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    @abstractmethod
    def _family(self, rows: Rows) -> Family: ...

    @abstractmethod
    def _store(self, family: Family, parameters: np.ndarray) -> None:
        """Set the fitted attributes from the driver's parameters."""

    @abstractmethod
    def _parameters(self) -> np.ndarray:
        """The driver's parameters, from the fitted attributes."""

    @abstractmethod
    def _draw(self, member: int, size: int, rng: np.random.Generator) -> np.ndarray:
        """Rows of shares from one class, blocks side by side."""

    def _draw_given(
        self, member: int, rows: Rows, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Rows by draws by bins, from one class, of what each row lacks given what it has.

        This is for blocks that are independent within a class.
        """
        return self._draw(member, len(rows) * size, rng).reshape(len(rows), size, -1)

    @abstractmethod
    def describe_parameters(self) -> dict[str, Any]:
        """The fitted class parameters as JSON values."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Set the fitted attributes from what `describe_parameters` gave, checking it."""

    @abstractmethod
    def parameter_table(self) -> pd.DataFrame:
        """The fitted parameters, one row for each class and bin."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the rows of `X`. A weight counts as that many copies of its row."""
        choices = self._checked_choices()
        weights = row_weights(sample_weight, as_frame(X).index)
        if (choices is None or len(choices) > 1) and weights[weights > 0].mean() < 0.25:
            raise ValueError(
                "weights count as copies of rows, and these are too small to choose the number "
                "of classes; scale them to add up to the number of observations"
            )
        seed = int(np.random.default_rng(self.random_state).integers(2**63))
        with one_thread():
            layout, cells = learn_layout(
                X,
                blocks=self.blocks,
                counts=self.counts,
                detection_limit=self.detection_limit,
                renormalise=self.renormalise,
                sample_weight=weights,
            )
            rows = Rows.of(layout, cells.values, weights).merged()
            del weights
            family = self._family(rows)
            best, candidates = self._choose(family, choices, self._search(seed))
        if best is None or best.fit is None:
            raise UnsupportedError(_unsupported(rows, candidates))
        self._adopt(layout, best.fit.mixture.proportions)
        with one_thread():
            self._store(family, best.fit.mixture.parameters)
        self.algorithm_ = self._algorithm()
        # Until they are needed, the margins are the rows to measure them on.
        self._margins: np.ndarray | Rows | None = calibration_rows(rows)
        self.log_likelihood_ = best.fit.log_likelihood
        self.n_parameters_ = best.fit.n_parameters
        self.converged_ = best.fit.converged
        self.penalised_ = best.fit.penalised
        self.n_iter_ = best.fit.sweeps
        self.objective_trace_ = np.array(best.fit.trace)
        self.selection_ = pd.DataFrame(
            [candidate.scores for candidate in candidates],
            index=pd.Index([candidate.classes for candidate in candidates], name="n_components"),
        )
        if self.penalised_:
            warnings.warn(PENALISED, stacklevel=2)
        if not self.converged_:
            message = f"the fit had not converged after {self.n_iter_} sweeps"
            message += "; raise max_iter" * (self.n_iter_ >= self.max_iter)
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def criterion_(self) -> str:
        """The criterion in `selection_` that chose K."""
        check_is_fitted(self)
        return self.criterion

    def rows(self, X: Any, sample_weight: Any = None) -> Rows:
        """The checked rows of `X`. A data frame's columns are matched by name."""
        check_is_fitted(self)
        cells = self.layout_.read(X, renormalise=self.renormalise)
        return Rows.of(self.layout_, cells.values, row_weights(sample_weight, cells.index))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class for each row."""
        return self._posterior(self.rows(X))[0].T

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row, from 0."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Each row's class, log-density and class probabilities, under the row's own label."""
        chances, densities = self._posterior(self.rows(X))
        columns = {"class": chances.argmax(axis=0), "log_density": densities}
        columns |= {f"p_{member}": row for member, row in enumerate(chances)}
        return pd.DataFrame(columns, index=as_frame(X).index)

    def predict_blocks(
        self,
        X: Any,
        blocks: Any,
        *,
        level: float = 0.9,
        draws: int = 2000,
        calibrated: bool = True,
        random_state: Any = 0,
    ) -> pd.DataFrame:
        """The shares of some blocks, named or numbered from 0, given each row's other blocks.

        Each bin gets its mean and, as `<bin>_low` and `<bin>_high`, an interval of probability
        `level`, from `draws` simulations a row. It is `calibrated` to cover that share of
        held-out training rows, or else takes the fitted model as true. `X` need not have these
        blocks, and what it has of them is ignored.
        """
        check_is_fitted(self)
        targets = find_blocks(self.layout_, blocks)
        check_draws(level, draws)
        rows = self.rows(without_blocks(X, self.layout_, targets))
        bins = np.r_[tuple(self.layout_.slices[block] for block in targets)]
        rng = np.random.default_rng(random_state)
        means, medians, bounds = self._forecast(rows, bins, [level], draws, rng)
        if calibrated and (margins := self._measured_margins()) is not None:
            bounds = widened(medians, bounds, level, margins[:, bins])
        columns = self.layout_.columns
        names = [columns[at] + suffix for at in bins for suffix in ("", "_low", "_high")]
        table = np.stack([means, *bounds[:, 0]], axis=2).reshape(len(rows), -1)
        return pd.DataFrame(table, as_frame(X).index, pd.Index(names))

    def is_calibrated(self) -> bool:
        """Whether `predict_blocks` can calibrate: that takes two blocks and 20 training rows."""
        return self._measured_margins() is not None

    def held_out(self, rows: Rows, classes: int, seed: int) -> np.ndarray:
        """Five-fold log-densities with these settings; NaN if a fold has too few rows for K."""
        with one_thread():
            densities = held_out(rows, classes, self._search(seed))
        return np.full(len(rows), np.nan) if densities is None else densities

    def score_samples(self, X: Any) -> np.ndarray:
        """The log-density of each row."""
        parts = posterior(self._family(self.rows(X)).precise(), self._mixture())
        return np.concatenate([densities for _, _, densities in parts])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The mean log-density of the rows."""
        weights = row_weights(sample_weight, as_frame(X).index)
        return float(np.average(self.score_samples(X), weights=weights))

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion on `X`; lower is better."""
        return self._criteria(self.rows(X, sample_weight))["bic"]

    def icl(self, X: Any, sample_weight: Any = None) -> float:
        """BIC plus twice the entropy of the memberships; lower is better."""
        return self._criteria(self.rows(X, sample_weight))["icl"]

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Rows of shares, blocks side by side, and the class of each."""
        check_is_fitted(self)
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        labels = rng.choice(self.n_components_, size=n_samples, p=self.weights_)
        shares = np.empty((n_samples, self.n_features_in_))
        for member in np.unique(labels):
            shares[labels == member] = self._draw(member, int(np.sum(labels == member)), rng)
        return shares, labels

    def to_state(self) -> dict[str, Any]:
        """What a saved model holds beside the settings, as JSON values."""
        margins = self._measured_margins()
        return {
            "blocks": [asdict(block) for block in self.layout_.blocks],
            "named_columns": self.layout_.named,
            "weights": self.weights_.tolist(),
            **self.describe_parameters(),
            "interval_margins": None if margins is None else margins.tolist(),
            "algorithm": self.algorithm_,
            "log_likelihood": self.log_likelihood_,
            "n_parameters": self.n_parameters_,
            "converged": self.converged_,
        }

    def restore_state(self, state: dict[str, Any]) -> Self:
        """Become the fitted model that `to_state` described."""
        weights = saved_numbers(state, "weights", (None,), 0, 1)
        if not (weights.all() and abs(weights.sum() - 1) < 1e-8):
            raise ValueError("the weights must be positive and add up to 1")
        self._adopt(Layout.from_state(state), weights)
        self.algorithm_ = saved_value(state, "algorithm", str)
        self.log_likelihood_ = float(saved_numbers(state, "log_likelihood"))
        self.n_parameters_ = float(saved_numbers(state, "n_parameters", (), 0))
        self.converged_ = saved_value(state, "converged", bool)
        self._margins = None
        if state.get("interval_margins") is not None:
            shape = (len(LEVELS), self.n_features_in_)
            self._margins = saved_numbers(state, "interval_margins", shape, -2, 2)
        with np.errstate(over="raise", invalid="raise"):
            self._restore(state)
        self._family(Rows.of(self.layout_, np.ones((1, self.n_features_in_))))  # Checks settings.
        return self

    def __getstate__(self) -> Any:
        if hasattr(self, "_margins"):
            self._measured_margins()  # So that a pickle holds none of the rows kept for that.
        return super().__getstate__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        return tags

    def _algorithm(self) -> str:
        return self.algorithm or next(iter(self.algorithms))

    def _search(self, seed: int) -> Search:
        settings = (self.algorithms[self._algorithm()], self.n_init, self.tol, self.max_iter, seed)
        fixed = np.size(self.n_components) == 1 and not isinstance(self.n_components, str)
        return Search(self._family, *settings, insists=fixed, **self._search_effort)

    def _choose(
        self, family: Family, choices: list[int] | None, search: Search
    ) -> tuple[Candidate | None, list[Candidate]]:
        """The best number of classes, if the rows support any, and all that were tried."""
        candidates = compare_classes(family, choices, self.criterion, search)
        best = min(candidates, key=lambda candidate: candidate.loss(self.criterion))
        return best if self.criterion in best.scores else None, candidates

    def _adopt(self, layout: Layout, proportions: np.ndarray) -> None:
        self.layout_ = layout
        self.weights_ = proportions
        self.n_components_ = len(proportions)
        self.n_features_in_ = len(layout.columns)
        vars(self).pop("feature_names_in_", None)
        if layout.named:
            self.feature_names_in_ = np.array(layout.columns, dtype=object)

    def _mixture(self) -> Mixture:
        return Mixture(self.weights_, self._parameters())

    def _posterior(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        memberships, densities = np.empty((self.n_components_, len(rows))), np.empty(len(rows))
        for chunk, chances, part in posterior(self._family(rows).precise(), self._mixture()):
            memberships[:, chunk], densities[chunk] = np.where(chances > 1e-120, chances, 0), part
        return memberships, densities

    def _forecast(
        self, rows: Rows, bins: np.ndarray, levels: Any, draws: int, rng: np.random.Generator
    ) -> Forecast:
        return forecast(rows, self._posterior(rows)[0], self._draw_given, bins, levels, draws, rng)

    def _measured_margins(self) -> np.ndarray | None:
        check_is_fitted(self)
        if isinstance(self._margins, Rows):
            with one_thread(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "for some rows the finest quadrature")
                self._margins = measure_margins(self._margins, self._refitted_forecast)
        return self._margins

    def _refitted_forecast(self, rows: Rows) -> Any:
        """The `_forecast` of a model that starts from this one and is fitted to other rows."""
        twin, search = type(self)(**self.get_params()), self._search(0)
        family, start = self._restart(rows)
        if start is None:
            return None
        run = Run(family, start, search.optimiser, search.seed)
        run.advance(*search.screening)
        if not np.isfinite(run.objective):
            return None
        twin._adopt(rows.layout, run.mixture.proportions)
        twin._store(family, run.mixture.parameters)
        return twin._forecast

    def _restart(self, rows: Rows) -> tuple[Family, Mixture | None]:
        """The family of other rows, and where a fit to them starts, if they allow one."""
        return self._family(rows), self._mixture()

    def _criteria(self, rows: Rows) -> dict[str, float]:
        rows = rows.merged()
        totals = likelihood_and_entropy(self._family(rows).precise(), self._mixture())
        return information_criteria(*totals, self.n_parameters_, float(rows.weights.sum()))

    def _checked_choices(self) -> list[int] | None:
        """Check every setting, and return the numbers of classes to try; `None` is automatic."""
        allowed = {
            "algorithm": (self.algorithm in (None, *self.algorithms), ", ".join(self.algorithms)),
            "criterion": (self.criterion in self.criteria, ", ".join(self.criteria)),
            "n_init": (isinstance(self.n_init, Integral) and self.n_init >= 1, "1, 2, ..."),
            "max_iter": (isinstance(self.max_iter, Integral) and self.max_iter >= 1, "1, 2, ..."),
            "tol": (isinstance(self.tol, Real) and self.tol >= 0, "the numbers from 0 up"),
        }
        for name, (valid, options) in allowed.items():
            if not valid:
                raise ValueError(f"{name} must be one of {options}, got {getattr(self, name)!r}")
        if isinstance(self.n_components, str) and self.n_components == "auto":
            return None
        choices = np.unique(self.n_components)
        if choices.dtype.kind not in "iu" or not 1 <= choices[0] <= choices[-1] <= MOST_CLASSES:
            raise ValueError(
                f"n_components must be 'auto' or whole numbers from 1 to {MOST_CLASSES}, "
                f"got {self.n_components!r}"
            )
        return choices.tolist()


def _unsupported(rows: Rows, candidates: list[Candidate]) -> str:
    for position, block in enumerate(rows.layout.blocks):
        groups = rows.tie_groups(position)
        if not block.counts and len(np.unique(groups[groups > 0])) == 1:
            return f"block {block.name!r} has the same shares in every row, so it has no fit"
    fewest = candidates[0].classes
    if fewest == 1:
        return f"the {len(rows)} distinct rows are too few or too nearly identical to fit"
    return (
        f"the {len(rows)} distinct rows do not support {fewest} classes: a class needs "
        "about three; ask for fewer classes, or let the number be chosen"
    )
