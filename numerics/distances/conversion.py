"""Fitted models and SciPy's Gaussians as mixture densities."""

from typing import Any

import numpy as np

from .mixture import GaussianMixtureDensity
from .posterior import posterior_mean


def mixture_density(model: Any, group: Any = None) -> GaussianMixtureDensity:
    """The density of a fitted model, or of a frozen `scipy.stats` normal or multivariate normal.

    The model is scikit-learn's `GaussianMixture` or `BayesianGaussianMixture`, at its estimates,
    or a `BoostedHDPMixture`, for which this is the posterior mean density of `group`.

    >>> from sklearn.mixture import GaussianMixture
    >>> mixture_density(GaussianMixture(2).fit(np.random.default_rng(0).normal(size=(99, 3))))
    <mixture of 2 Gaussian(s) in dimension 3>
    """
    if isinstance(model, GaussianMixtureDensity):
        return model
    if hasattr(model, "groups_"):
        return posterior_mean(model, group)
    if hasattr(model, "precisions_cholesky_"):
        covariances, identity = model.covariances_, np.eye(model.means_.shape[1])
        if model.covariance_type in ("diag", "spherical"):
            covariances = covariances.reshape(len(covariances), 1, -1) * identity
        return GaussianMixtureDensity(
            weights=model.weights_, means=model.means_, covariances=covariances
        )
    if type(model).__name__ == "multivariate_normal_frozen":
        return GaussianMixtureDensity(weights=1, means=model.mean, covariances=model.cov)
    if getattr(getattr(model, "dist", None), "name", None) == "norm":
        if np.size(model.mean()) != 1:
            raise ValueError("a scipy.stats.norm must have one mean and one scale")
        return GaussianMixtureDensity(weights=1, means=model.mean(), covariances=model.var())
    raise ValueError(
        "expected a GaussianMixtureDensity, a fitted BoostedHDPMixture or GaussianMixture, or a "
        f"frozen SciPy normal; got {'an unfitted ' * _unfitted(model)}{type(model).__name__}"
    )


def _unfitted(model: Any) -> bool:
    return hasattr(model, "get_params") and not hasattr(model, "n_features_in_")
