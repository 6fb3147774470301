"""Where a kernel mixture begins: the parametric fit, and groups of neighbouring rows."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.neighbors import kneighbors_graph

from ..compositions.layout import spans
from ..mixtures.dirichlet import DirichletFamily
from ..mixtures.driver import Search, fit_mixture, sample_rows
from ..mixtures.em import (
    accelerated_em,
    estimate,
    indicators,
    likelihood_and_entropy,
    responsibilities,
)
from ..mixtures.family import Family, Mixture
from .family import KernelFamily
from .forms import basis
from .points import place

LARGE_TABLE = 4000
_SMALL_TABLE = 800
_NEIGHBOURS = 10
_SOFTENING = 0.05


def kernel_starts(
    family: Family, classes: int, search: Search, rng: np.random.Generator
) -> list[Mixture]:
    """A large table starts from the kernel mixture of a sample of its rows."""
    assert isinstance(family, KernelFamily)
    rows = family.rows
    if not family.is_supported:
        return []
    if classes == 1:
        return [estimate(family, np.ones((1, len(rows))))]
    alone = len(family.factors) == 1
    softening = 0 if alone else _SOFTENING

    def start(chances: np.ndarray) -> Mixture:
        return estimate(family, (1 - softening) * hardened(chances) + softening / classes)

    if len(rows) > LARGE_TABLE:
        sample = family.on(sample_rows(rows, LARGE_TABLE, rng))
        if fit := fit_mixture(sample, classes, search):
            chances = responsibilities(family.after(sample), fit.mixture)
            return [start(chances) if alone else estimate(family, chances)]
    dirichlet, found = DirichletFamily(rows), []
    if fit := fit_mixture(dirichlet, classes, parametric_search(search)):
        found.append(start(responsibilities(dirichlet, fit.mixture)))
    # With several blocks and many rows, the sweeps follow curves by themselves.
    if len(rows) > (LARGE_TABLE if alone else _SMALL_TABLE):
        return found
    # Where Dirichlet classes fit as well as kernels, a rival start could win only by chance.
    if (
        fit
        and fit.log_likelihood - fit.n_parameters * rows.unit
        > likelihood_and_entropy(family, found[0])[0]
    ):
        return found
    chances = _neighbourhoods(family, classes, rng)
    return found if chances is None else [*found, start(chances)]


def hardened(memberships: np.ndarray) -> np.ndarray:
    return indicators(memberships.argmax(axis=0), len(memberships))


def parametric_search(search: Search, *, thorough: bool = False) -> Search:
    """For a Dirichlet mixture. One that only serves as a start need not converge closely."""
    settings = (search.n_init, 0.01, 10_000, search.seed)
    own = Search(DirichletFamily, accelerated_em, *settings, insists=search.insists)
    return (
        own if thorough else replace(own, tol=0.5, screening=(0.5, 30), finalists=1, most_effort=1)
    )


def _neighbourhoods(
    family: KernelFamily, classes: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Spectral clustering of nearest neighbours in log-ratios, which follows curves."""
    from sklearn.cluster import spectral_clustering

    rows = family.rows
    if len(rows) <= max(2 * _NEIGHBOURS, 3 * classes):
        return None
    points, parts = place(rows, range(len(rows.layout.blocks)))[0], []
    for size, span, present in zip(
        points.sizes, spans(points.sizes), points.present.T, strict=True
    ):
        ratios = points.logs[:, span] @ basis((size,)).T
        ratios = (ratios - ratios[present].mean(axis=0)) * present[:, None]
        parts.append(ratios / max(ratios[present].std(), 1e-300))
    graph = kneighbors_graph(np.hstack(parts), _NEIGHBOURS)
    with warnings.catch_warnings():
        # It warns of a graph that falls apart, which is the best case here.
        warnings.simplefilter("ignore")
        labels = spectral_clustering(
            graph + graph.T,
            n_clusters=classes,
            assign_labels="cluster_qr",
            random_state=int(rng.integers(2**31)),
        )
    return indicators(np.asarray(labels), classes)
