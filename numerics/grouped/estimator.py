"""The scikit-learn shell of the boosted HDP mixture."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..compositions.blocks import find_columns
from ..processes.boosted_hdp import BoostedHDP
from ..sampling.streams import check_count
from .chains import Plan, Progress, run_chains
from .clustering import cluster_atoms
from .diagnostics import SCALARS, Probes
from .draws import pack_draws, unpack_draws
from .posterior import Posterior
from .priors import run_pilot
from .resuming import Store
from .schema import Schema, learn_schema

_BAND_POINTS = 200
_DEFAULT_WORK, _FEWEST_ROUNDS, _MOST_SWEEPS = 500_000_000, 2, 300_000


class Waic(NamedTuple):
    """The estimated log predictive density of as many new rows; higher is better.

    `unreliable_rows` counts those whose log-density has a posterior variance above 0.4.
    """

    elpd: float
    standard_error: float
    effective_parameters: float
    unreliable_rows: int


class BoostedHDPMixture(DensityMixin, BaseEstimator):
    """Gaussian mixtures for several groups, which share their atoms and have a covariance each.

    This is model (3) of Catalano, De Blasi, Lijoi and Prünster (JMLR 23, 2022), fitted by MCMC.

    Args:
        concentration: Of the groups' Dirichlet processes. `None` learns it.
        discount: Of their Pitman-Yor parent; 0 gives the HDP. `None` learns it.
        strength: Of the parent. `None` learns it.
        covariance_type: "full" or "diag".
        resolution: The step to which values were rounded, or a mapping from columns to steps.
            `None` infers it from ties, with heaps and copied rows; 0 takes values as exact.
        n_chains: At least 2, so that they can be compared.
        n_draws: The draws of each chain on which convergence is judged.
        max_rhat, min_ess: The run doubles until every watched quantity meets both.
        max_sweeps: The cap for each chain. `None` is lower for more data.
        random_state: A seed, a NumPy generator or `None`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(np.repeat([0, 10, 10, 20], 50))
    >>> model = BoostedHDPMixture(random_state=0).fit(X, groups=np.repeat(["a", "b"], 100))
    >>> model.converged_, model.n_clusters_, int(model.sharing_.round().sum().max())
    (True, 3, 2)
    """

    # With scikit-learn's metadata routing on, a grid search passes groups to these methods.
    __metadata_request__fit = {"groups": True}
    __metadata_request__score = {"groups": True}

    def __init__(
        self,
        *,
        concentration: float | None = None,
        discount: float | None = None,
        strength: float | None = None,
        covariance_type: str = "full",
        resolution: Any = None,
        n_chains: int = 4,
        n_draws: int = 500,
        max_rhat: float = 1.01,
        min_ess: float = 400,
        max_sweeps: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.concentration = concentration
        self.discount = discount
        self.strength = strength
        self.covariance_type = covariance_type
        self.resolution = resolution
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.max_rhat = max_rhat
        self.min_ess = min_ess
        self.max_sweeps = max_sweeps
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        checkpoint: Store | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Self:
        """Fit the rows of `X`, in which NaN is missing.

        `groups` has a label for each row, or names a column of `X`; `None` is one group.
        A `stickbreak.files.Checkpoint` saves the run as it goes, and resumes one that it holds.
        """
        if y is not None and groups is None:
            raise ValueError("the second argument is not used; pass group labels as groups=")
        fixed = self._checked_process()
        schema, rows, notes = learn_schema(X, groups, self.resolution)
        plan = self._checked_plan(rows.recorded.size)
        rows, prior, clusters = run_pilot(rows, full=self.covariance_type == "full", fixed=fixed)
        probes = Probes.of(rows)
        run = run_chains(
            rows, prior, probes, replace(plan, clusters=clusters), checkpoint, progress
        )
        owners = cluster_atoms(rows, run.labels, run.draws)
        self._adopt(schema, Posterior(run.draws, owners, schema.scales))
        self.converged_, self.n_iter_, self.notes_ = run.converged, run.sweeps, notes
        self.diagnostics_ = run.diagnostics.set_axis(probes.names(schema.groups))
        self.trace_ = {name: run.traces[..., place] for place, name in enumerate(SCALARS)}
        self.failed_moves_ = run.failures
        self.covariance_prior_ = prior.scale * np.outer(schema.spread, schema.spread)
        self.degrees_of_freedom_prior_ = prior.degrees
        self.labels_ = self.predict(X, groups)
        if not self.converged_:
            warnings.warn(self.convergence_message(), ConvergenceWarning, stacklevel=2)
        return self

    def convergence_message(self) -> str:
        """One sentence on whether the draws can be trusted."""
        rhat, ess = self.diagnostics_["rhat"], self.diagnostics_["ess"]
        run = f"{self.n_chains} chains of {self.n_iter_:,} sweeps"
        if self.converged_:
            return (
                f"Converged: {run}, R-hat at most {rhat.max():.3f}, ESS at least {ess.min():.0f}."
            )
        return (
            f"NOT CONVERGED after {run}: R-hat is up to {rhat.max():.3f} (for {rhat.idxmax()}) and "
            f"ESS down to {ess.min():.0f}, against {self.max_rhat:g} and {self.min_ess:g}. "
            f"Treat the results as provisional, or allow {2 * self.n_iter_} sweeps or more."
        )

    def score_samples(self, X: Any, groups: Any = None) -> np.ndarray:
        """The posterior predictive log-density of each row. An unseen label is a new group."""
        points, numbers = self._read(X, groups)
        return self.posterior_.log_density(points, numbers) + self.schema_.log_jacobian(points)

    def score(self, X: Any, y: Any = None, groups: Any = None) -> float:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The mean log-density of the rows."""
        return float(self.score_samples(X, groups).mean())

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """Each row's probability of each cluster of the point estimate."""
        points, numbers = self._read(X, groups)
        return self.posterior_.memberships(points, numbers)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """The most probable cluster of each row, from 0 for the largest."""
        return self.predict_proba(X, groups).argmax(axis=1)

    def fit_predict(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        return self.fit(X, y, groups).labels_

    def predict_table(self, X: Any, groups: Any = None) -> pd.DataFrame:
        """Each row's cluster, log-density and cluster probabilities, under the row's own label."""
        chances = self.predict_proba(X, groups)
        columns = {"class": chances.argmax(axis=1), "log_density": self.score_samples(X, groups)}
        columns |= {f"p_{cluster}": column for cluster, column in enumerate(chances.T)}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def density_bands(
        self, group: Any = None, *, column: Any = 0, points: Any = None, level: float = 0.9
    ) -> pd.DataFrame:
        """A group's density of one column: its `mean`, and pointwise `lower` and `upper` bounds.

        `column` is a name or a position. `points` are by default a grid over the fitted range.
        Without `group`, the index has two levels, and holds every fitted group.
        """
        check_is_fitted(self)
        schema, labels = self.schema_, self.groups_ if group is None else [group]
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, got {level!r}")
        name = schema.columns[column] if isinstance(column, int) else column
        place = schema.columns.index(find_columns([name], schema.columns)[0])
        centre, spread = schema.centre[place], schema.spread[place]
        if points is None:
            points = centre + spread * np.linspace(-1.2, 1.2, _BAND_POINTS)
        grid = np.full((len(points), len(schema.columns)), np.nan)
        grid[:, place] = (np.asarray(points, dtype=float) - centre) / spread
        numbers = schema.numbers(labels).repeat(len(grid))
        bands = self.posterior_.bands(np.tile(grid, (len(labels), 1)), numbers, level) / spread
        index = pd.MultiIndex.from_product([labels, points], names=["group", "x"])
        table = pd.DataFrame(bands, index=index, columns=pd.Index(["mean", "lower", "upper"]))
        return table if group is None else table.droplevel("group")

    def sample(self, n_samples: int = 1, group: Any = None, random_state: Any = None) -> np.ndarray:
        """Rows from a group's posterior predictive law. An unseen label is a new group."""
        number, size = self._group_number(group), check_count("n_samples", n_samples)
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        return self.schema_.centre + self.schema_.spread * self.posterior_.sample(rng, number, size)

    def waic(self, X: Any, groups: Any = None) -> Waic:
        """WAIC of the fitted rows, on the scale of a log-likelihood."""
        fits, penalties = np.hstack(
            [
                [logsumexp(logs, axis=0, b=1 / len(logs)), logs.var(axis=0, ddof=1)]
                for logs in self._log_likelihoods(X, groups)
            ]
        )
        pointwise = fits - penalties
        error = float(np.sqrt(len(pointwise) * pointwise.var()))
        return Waic(
            float(pointwise.sum()), error, float(penalties.sum()), int(sum(penalties > 0.4))
        )

    def to_arviz(self, X: Any = None, groups: Any = None) -> Any:
        """The stored draws as an `xarray.DataTree`. The fitted rows add their log-likelihoods."""
        from .export import data_tree

        check_is_fitted(self)
        logs = None if X is None else np.hstack(list(self._log_likelihoods(X, groups)))
        return data_tree(self.schema_, self.posterior_.draws, self.n_chains, logs)

    @property
    def n_clusters_posterior_(self) -> pd.Series:
        """The posterior probability of each number of occupied atoms."""
        counts = pd.Series(self.trace_["n_clusters"].ravel().astype(int), name="n_clusters")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    def to_state(self) -> dict[str, Any]:
        """What a saved model holds beside the settings."""
        check_is_fitted(self)
        return {
            **self.schema_.to_state(),
            "draws": pack_draws(self.posterior_.draws),
            "owners": np.concatenate(self.posterior_.owners),
            "converged": self.converged_,
            "sweeps": self.n_iter_,
            "diagnostics": self.diagnostics_.to_dict("index"),
            "trace": self.trace_,
        }

    def restore_state(self, state: dict[str, Any]) -> Self:
        """Become the fitted model that `to_state` described."""
        schema = Schema.from_state(state)
        draws = unpack_draws(state["draws"], len(schema.groups) + 1, len(schema.columns))
        owners = np.array(state["owners"], dtype=np.int64)
        self._adopt(schema, Posterior.checked(draws, owners, schema.scales))
        self.converged_, self.n_iter_ = bool(state["converged"]), int(state["sweeps"])
        self.diagnostics_ = pd.DataFrame(state["diagnostics"]).T
        self.trace_ = {name: np.array(state["trace"][name], dtype=float) for name in SCALARS}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.one_d_array = True
        return tags

    def _adopt(self, schema: Schema, posterior: Posterior) -> None:
        self.schema_, self.posterior_, self.groups_ = schema, posterior, schema.groups
        self.n_features_in_, self.n_clusters_ = len(schema.columns), posterior.clusters
        vars(self).pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.columns, dtype=object)
        self.means_ = schema.centre + schema.spread * posterior.centres()
        scaled = np.mean([draw.covariances for draw in posterior.draws], axis=0)
        self.covariances_ = schema.covariances(scaled)
        counts, sharing = posterior.occupancy()
        index = pd.Index(schema.groups, name=schema.group_column or "group")
        self.group_sizes_ = pd.Series(
            posterior.draws[0].counts[:-1].sum(axis=1), index, name="rows"
        )
        self.weights_ = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), index)
        self.sharing_ = pd.DataFrame(sharing, index)

    def _read(self, X: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        return self.schema_.read(X, groups)

    def _group_number(self, group: Any) -> int:
        check_is_fitted(self)
        if group is None and len(self.groups_) > 1:
            raise ValueError("the model has several groups, so name one: pass group=")
        return 0 if group is None else int(self.schema_.numbers([group])[0])

    def _log_likelihoods(self, X: Any, groups: Any) -> Iterator[np.ndarray]:
        points, numbers = self._read(X, groups)
        kept = ~np.isnan(points).all(axis=1)
        points, numbers = points[kept], numbers[kept]
        for part, logs in self.posterior_.log_density_draws(points, numbers):
            yield logs + self.schema_.log_jacobian(points[part])

    def _checked_process(self) -> np.ndarray:
        """The fixed hyperparameters, with NaN for those that are learnt."""
        given = {name: getattr(self, name) for name in SCALARS[1:]}
        fixed = {name: value for name, value in given.items() if value is not None}
        for name, value in fixed.items():
            if not isinstance(value, Real):
                raise ValueError(f"{name} must be a number, or None to learn it, got {value!r}")
        BoostedHDP(**{"concentration": 1.0, "discount": 0.0, "strength": 1.0} | fixed)
        if max(fixed.values(), default=0) > 1e8:
            raise ValueError("the concentration and the strength can be at most 1e8 in a fit")
        return np.array(list(given.values()), dtype=float)

    def _checked_plan(self, values: int) -> Plan:
        if self.covariance_type not in ("full", "diag"):
            raise ValueError(f"covariance_type must be full or diag, got {self.covariance_type!r}")
        for name, least in (("max_rhat", 1), ("min_ess", 0)):
            if not (isinstance(value := getattr(self, name), Real) and float(value) >= least):
                raise ValueError(f"{name} must be a number of at least {least}, got {value!r}")
        draws, cap = check_count("n_draws", self.n_draws, 10), self.max_sweeps
        if cap is None:
            cap = max(min(_DEFAULT_WORK // values, _MOST_SWEEPS), 2 * draws * _FEWEST_ROUNDS)
        cap, seed = check_count("max_sweeps", cap, 20), self.random_state
        return Plan(
            chains=check_count("n_chains", self.n_chains, 2),
            draws=draws,
            max_sweeps=cap,
            max_rhat=self.max_rhat,
            min_ess=self.min_ess,
            seed=None if seed is None else int(np.random.default_rng(seed).integers(2**63)),
        )
