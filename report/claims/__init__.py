"""Verdicts on claims, for the terminal, LaTeX and HTML."""
