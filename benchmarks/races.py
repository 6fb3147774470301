"""Each comparison with a peer, as a sentence: `python benchmarks/races.py NAME MATERIAL RSCRIPT`.

Both sides run in the same process, or for R right after, in CPU time on one thread.
"""

import sys
from importlib.util import find_spec
from pathlib import Path


def times(ratio):
    return f"**{float(f'{ratio:.2g}'):,g}x**"


def claims(material, _):
    import checking

    if not (path := material / "claims/benchmark.toml").exists():
        return ""
    ours, theirs = checking.claim_set(path)
    return (
        f"{times(theirs.median / ours.median)} SymPy in the median of 40 claims;"
        f" {ours.right} right and {ours.wrong} wrong, against {theirs.right} and {theirs.wrong}"
    )


def pitman_yor(*_):
    import samplers

    sticks = samplers.microseconds_each(samplers.numpy_sticks, 0.5, 1, 1e-3, size=800)
    ratio = sticks / samplers.pitman_yor_cost(0.5, 1)
    return f"{times(ratio)} NumPy sticks cut at a leftover of 1e-3, for discount 1/2"


def quadrature(*_):
    import distances

    ours, theirs, gap = distances.beside_quad(distances.hellinger, 5)
    return f"{times(theirs / ours)} SciPy's `quad`, which agrees to {gap:.0e}"


def monte_carlo(*_):
    import distances

    ours, theirs, _ = distances.beside_monte_carlo(distances.hellinger, 10)
    return f"{times(theirs / ours)} plain Monte Carlo of equal error"


def dirichlet_mle(_, rscript):
    import mixtures

    if not rscript:
        return ""
    found = mixtures.mle(rscript)
    return f"{times(found['peer seconds'] / found['seconds'])} Rfast, for 100,000 rows at K = 1"


def dirichlet_mixture(*_):
    import mixtures

    if not find_spec("nongaussian_mixtures"):
        return ""
    mixtures.warm_up()
    sweep, found = mixtures.iteration(), mixtures.convergence()
    peer = found["peer one start seconds"]
    return (
        f"{times(sweep['peer seconds'] / sweep['seconds'])} nongaussian-mixtures an iteration,"
        f" {times(peer / found['one start seconds'])} for one start to convergence,"
        f" {times(peer / found['default seconds'])} with our default starts"
    )


def _baseline(material):
    import dependent

    dependent.warm_up()
    path = material / "reference/copula_baseline.py"
    return dependent, str(path) if path.exists() else None


def copula_density(material, _):
    dependent, baseline = _baseline(material)
    if not baseline:
        return ""
    found = dependent.density(baseline)
    ratio = found["peer seconds a row"] / found["seconds a row"]
    return f"{times(ratio)} plain NumPy, for the density"


def copula_fit(material, _):
    dependent, baseline = _baseline(material)
    if not baseline:
        return ""
    found = dependent.fit(baseline)
    one, default = (
        found["K=2 peer seconds"] / found[f"K=2 {name} seconds"]
        for name in ("one start", "default")
    )
    return f"{times(one)} plain NumPy MCEM at 2,000 rows; {times(default)} with our default starts"


def kernel_mixture(_, rscript):
    import kernels

    if not rscript:
        return ""
    kernels.warm_up()
    found = kernels.peer(rscript)
    whole = found["seconds"] + found["stability seconds"]
    return (
        f"{times(found['peer seconds'] / found['seconds'])} mixtools' mvnpEM, at ARI"
        f" {found['ARI']:.2f} against {found['peer ARI']:.2f};"
        f" {times(found['peer seconds'] / whole)} with the command's stability refits"
    )


def hdp(*_):
    import hdp

    if not find_spec("pyrichlet"):
        return ""
    found = hdp.peer()
    return (
        f"{times(found['density_ratio'].min())} pyrichlet in effective draws a second of the"
        f" density, and {times(found['clusters_ratio'].min())} of the number of clusters;"
        " the least of three sets of 1,000 rows"
    )


if __name__ == "__main__":
    name, material, rscript = sys.argv[1:]
    print(globals()[name](Path(material), rscript))
