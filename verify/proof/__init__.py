"""Proofs of pointwise facts. Each tactic is a sound rule; `search` only picks among them."""
