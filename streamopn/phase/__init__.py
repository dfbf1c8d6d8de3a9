"""Causal phase estimation."""
