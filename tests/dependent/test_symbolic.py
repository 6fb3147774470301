"""The derivations in `theory`, against the densities and gradients of `numerics`."""

import numpy as np
import pytest
import sympy
from scipy import special
from stickbreak import theory
from stickbreak.numerics import Dirichlet, DirichletMixture, SharedGammaDirichlet
from stickbreak.numerics.copula.family import CopulaFamily
from stickbreak.numerics.mixtures.family import Mixture
from stickbreak.numerics.mixtures.quasi_newton import score

ALPHA = sympy.symbols("a:6", positive=True)
Y = sympy.symbols("y:5", positive=True)
Z = sympy.symbols("z:2", positive=True)


def value(expression, **points):
    symbols = {"alpha": ALPHA, "y": Y}
    known = {s: x for name, xs in points.items() for s, x in zip(symbols[name], xs, strict=False)}
    return float(expression.subs(known))


def test_jacobians():
    assert [theory.block_jacobian(m, Z[0]) for m in range(2, 6)] == [Z[0] ** k for k in range(1, 5)]


def test_the_dirichlet_density_and_its_m_step():
    law = Dirichlet([0.5, 2.5, 4])
    density = value(theory.dirichlet_density(ALPHA[:3], Y[:2]), alpha=law.alpha, y=[0.2, 0.3])
    assert np.log(density) == pytest.approx(law.logpdf([0.2, 0.3, 0.5]))
    X = law.sample(50, rng=0)
    equations = theory.dirichlet_m_step(ALPHA[:3], np.log(X).mean(axis=0))
    assert max(abs(value(e, alpha=Dirichlet.fit(X).alpha)) for e in equations) < 1e-8
    assert max(abs(value(e, alpha=law.alpha)) for e in equations) > 1e-2


@pytest.mark.parametrize("pattern", [[[0, 1], [1, 2]], [[0, 1, 2], [3, 0], [4, 5]]])
def test_shared_gamma_densities(pattern):
    law = SharedGammaDirichlet([0.7, 3, 2.5, 1, 2, 4][: np.max(pattern[-1]) + 1], pattern)
    row, symbols = law.sample(rng=0)[0], iter(Y)
    free = [[next(symbols) for _ in block[1:]] for block in pattern]
    density = theory.shared_gamma_density(ALPHA[: len(law.alpha)], pattern, free)
    y = np.delete(row, np.cumsum([len(block) for block in pattern]) - 1)
    assert np.log(value(density, alpha=law.alpha, y=y)) == pytest.approx(law.logpdf(row))


def test_a_cycle_has_no_density():
    with pytest.raises(ValueError, match="cycle"):
        theory.shared_gamma_density(ALPHA[:4], [[0, 1, 2], [0, 1, 3]], [Y[:2], Y[2:4]])


def test_the_copula_density_and_its_m_step(copula):
    law, row = copula([[2, 3], [1.5, 4]], [(0, 2, 0.5)]), np.array([0.3, 0.7, 0.4, 0.6])
    c = sympy.Symbol("c")
    sigma = sympy.eye(4)
    sigma[0, 2] = sigma[2, 0] = c
    joint = theory.copula_joint_density([ALPHA[:2], ALPHA[2:4]], sigma, [Y[:1], Y[1:2]], Z)
    functions = {"lowergamma": lambda a, x: special.gammainc(a, x) * special.gamma(a)}
    evaluate = sympy.lambdify([ALPHA[:4], c, Y[:2], Z], joint, [functions, "scipy"])
    logs = np.linspace(-3, 3.4, 129)
    totals, alpha = np.exp(np.meshgrid(logs, logs)).reshape(2, -1), np.hstack(law.alphas)
    masses = evaluate(alpha, 0.5, row[::2], totals) * totals.prod(axis=0) * 0.05**2
    assert np.log(masses.sum()) == pytest.approx(law.logpdf(row, tol=1e-7), abs=1e-6)

    # Fisher's identity: the gradient is the mean of the complete-data score.
    gammas, x = sympy.symbols("x:4"), row[:, None] * np.repeat(totals, 2, axis=0)
    v, moved = (special.ndtri(special.gammainc(alpha[:, None] + h, x)) for h in (0, 1e-5))
    scores = [sympy.Function("V")(*pair) for pair in zip(gammas, ALPHA, strict=False)]
    slopes = [score_.diff(shape) for score_, shape in zip(scores, ALPHA, strict=False)]
    equations = list(theory.copula_m_step(ALPHA[:4], sigma, gammas).values())
    evaluate = sympy.lambdify([slopes, scores, gammas, ALPHA[:4], c], equations, "scipy")
    expected = np.array(evaluate((moved - v) / 1e-5, v, x, alpha, 0.5)) @ masses / masses.sum()
    rows = DirichletMixture(1, blocks=[2, 2]).fit(law.sample(9, rng=0)).rows([row])
    found = score(CopulaFamily(rows), Mixture(np.ones(1), law.parameters[None])).gradient[0]
    assert found[:5] / [*alpha, 1] == pytest.approx(expected, abs=2e-3)
