"""Ordinal patterns: encoders, counters, and pure functions of the counts."""
