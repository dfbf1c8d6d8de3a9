"""Seeded test systems."""
