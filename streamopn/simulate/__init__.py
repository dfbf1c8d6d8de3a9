"""Seeded systems whose right answers are known."""

from streamopn.simulate.simulation import Simulation, samples

__all__ = ["Simulation", "samples"]
