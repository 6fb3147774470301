# %% [markdown]
# # Pitman–Yor moments, and where Lemma 12 goes wrong
#
# Lemma 12 of Catalano, De Blasi, Lijoi and Prünster (JMLR 23, 2022) bounds
# $E\prod_i P(A_i)^{n_i}$ from below, for a Pitman–Yor process $P$ with discount $\alpha$ and
# strength $\theta$, and disjoint sets of base mass $F_i$. This notebook computes the moment, finds
# the slip, repairs it, and compares both bounds with simulation.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy
from stickbreak.numerics import PitmanYor
from stickbreak.theory import Claim, catalogue_claim, lemma12_bound, py_moment
from stickbreak.verify import check

alpha, theta, F = sympy.symbols("alpha theta F")

# %% [markdown]
# ## The second moment
#
# $E\,P(A)^2$ is the chance that two draws both fall in $A$. They share an atom with probability
# $(1-\alpha)/(\theta+1)$, and that atom lies in $A$ with probability $F$. Otherwise two independent
# atoms must.

# %%
moment = py_moment(alpha, theta, [2], [F])
by_the_urn = ((1 - alpha) * F + (theta + alpha) * F**2) / (theta + 1)
domain = ["0 < alpha < 1", "theta > 0", "0 < F < 1"]
assert check(Claim(sympy.Eq(moment, by_the_urn, evaluate=False), where=domain)).verdict == "proved"
sympy.factor(moment)

# %% [markdown]
# ## The printed bound
#
# The proof keeps only the term in which all draws in a set share one atom. That term carries the
# generalised Stirling number $S(n, 1) = (1-\alpha)_{n-1}$, which the proof takes to be 1.

# %%
printed = lemma12_bound(alpha, theta, [2], [F])
sympy.factor(moment - printed)

# %% [markdown]
# The difference is negative whenever $F < \alpha/(\theta+\alpha)$, and the checker finds such a
# point.

# %%
result = check(Claim(moment >= printed, where=domain))
print(result.verdict, {name: str(value) for name, value in result.witness.items()})
print("moment and bound there:", [side.exact for side in result.evidence.sides])

# %% [markdown]
# ## The repair
#
# Restoring the factor $\prod_i (1-\alpha)_{n_i-1}$ gives a true bound. For given exponents the
# difference is a polynomial with a plain sign; for all exponents at once it is derived from the
# paper's formula (11).

# %%
repaired = lemma12_bound(alpha, theta, [2], [F], repaired=True)
general = check(catalogue_claim("lemma12-moment-bound-repaired"), budget=60)
print(check(Claim(moment >= repaired, where=domain)).verdict, "for n = 2")
print(general.verdict, "in general, from:")
for citation in general.evidence.cited:
    print(" -", citation.source)
sympy.factor(moment - repaired)

# %% [markdown]
# ## Against simulation
#
# The sampler draws $P(A)$ exactly and shares no code with the formulas. Bars are two standard
# errors. The repaired bound becomes sharp as $F \to 0$, which is where the printed one fails.

# %%
process, rng = PitmanYor(discount=0.5, strength=1.0), np.random.default_rng(0)
grid, simulated_at = np.geomspace(0.005, 1, 200), np.geomspace(0.007, 0.9, 9)
draws = [process.sample_masses([mass], size=400_000, rng=rng)[:, 0] for mass in simulated_at]

figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for axes, n in zip(panels, (2, 3), strict=True):
    curves = {
        "exact moment": py_moment("1/2", 1, [n], [F]),
        "Lemma 12 as printed": lemma12_bound("1/2", 1, [n], [F]),
        "repaired": lemma12_bound("1/2", 1, [n], [F], repaired=True),
    }
    values = [sympy.lambdify(F, curve)(grid) for curve in curves.values()]
    for label, value, style in zip(curves, values, ("k-", "r--", "b-."), strict=True):
        axes.loglog(grid, value, style, label=label)
    axes.fill_between(grid, *values[:2], where=values[1] > values[0], color="red", alpha=0.15)
    means = [np.mean(sample**n) for sample in draws]
    errors = [2 * np.std(sample**n) / np.sqrt(sample.size) for sample in draws]
    axes.errorbar(simulated_at, means, errors, fmt="o", color="grey", ms=4, label="simulation")
    axes.set(xlabel="base mass F", title=rf"$E\,P(A)^{n}$ at $\alpha = 1/2$, $\theta = 1$")
panels[0].legend(frameon=False)
plt.show()

# %% [markdown]
# ## The rates survive
#
# Each set loses at most a factor $1-\alpha$. Over $N+1$ sets that is $e^{-O(N)}$, while the proof
# of Proposition 8 can afford $e^{-O(N\log(1/\varepsilon))}$.

# %%
cost = Claim("rf(1 - alpha, n - 1) >= 1 - alpha", ["0 < alpha < 1", "n >= 1"], integers=["n"])
print(check(cost).verdict)
