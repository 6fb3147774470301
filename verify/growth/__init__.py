"""Orders of growth: asymptotic expansions with symbolic exponents, and what they decide."""
