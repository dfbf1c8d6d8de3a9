"""False alerts on steady inputs, and the delay of true ones."""

import statistics

import streamopn as so
from streamopn.simulate import Simulation

from .table import table

STEADY = {
    "3 channels of noise": ("noise", {"channels": 3, "rate": 100}),
    "64 channels of noise": ("noise", {"channels": 64, "rate": 100}),
    "64 channels with a narrow peak": ("noise", {"channels": 64, "rate": 100, "spectrum": "peak"}),
    "64 channels in planted clusters": ("clusters", {"channels": 64, "rate": 100, "sizes": "16,16,8"}),
    "Three Rösslers, κ = 0.02": ("rossler3", {"kappa": 0.02}),
    "Three Rösslers, κ = 0.06": ("rossler3", {"kappa": 0.06}),
    "Three Rösslers, κ = 0.08": ("rossler3", {"kappa": 0.08}),
}
STEPS = {
    "κ 0.02 → 0.08": ("rossler3", {"kappa": "0.02,0.08"}),
    "κ 0.08 → 0.02": ("rossler3", {"kappa": "0.08,0.02"}),
    "a 0.165 → 0.25": ("rossler", {"a": "0.165,0.25"}),
}
STEP_AFTER = 14


def _alerts(system, parameters, windows, seed, **settings):
    """The times of the alerts, in window lengths."""
    band, window = ((0.08, 0.25), 240) if system.startswith("rossler") else ("alpha", 10)
    simulation = Simulation(system, seconds=windows * window, seed=seed, **parameters)
    engine = so.Engine(simulation.info.channels, simulation.info.rate, band=band, window=window, **settings)
    frames = (frame for block in simulation.blocks() for frame in engine.feed(block.values))
    return [alert.time / window for frame in frames for alert in frame.alerts]


def false_alerts(name, frames, seed, **settings):
    """In runs of 5,000 frames at most, since a young baseline errs most."""
    lengths = [min(5000, frames - done) for done in range(0, frames, 5000)]
    return sum(len(_alerts(*STEADY[name], 1 + n / 20, seed + k, **settings)) for k, n in enumerate(lengths))


def step_alerts(name, seed, **settings):
    """The alerts of one run, in window lengths after its step."""
    system, parameters = STEPS[name]
    stepping = parameters | {"every": STEP_AFTER * 240}
    return [time - STEP_AFTER for time in _alerts(system, stepping, 2 * STEP_AFTER, seed, **settings)]


def _steady_row(name, frames, seed):
    return [name, f"{frames:,}", f"{false_alerts(name, frames, seed) * 1e4 / frames:.1f}"]


def _step_row(name, runs, seed):
    each = [step_alerts(name, seed + run) for run in range(runs)]
    delays = [delay for times in each if (delay := next((t for t in times if t > 0), None))]
    found, median = sum(delay <= 3 for delay in delays), statistics.median(delays or [float("nan")])
    return [name, f"{found} of {runs}", f"{median:.1f}", str(sum(map(len, each)) - len(delays))]


def report(seed, quick):
    frames, runs = (5000, 5) if quick else (50_000, 30)
    columns = ["Input", "Frames", "Alerts per 10,000 frames"]
    table("Alerts on steady inputs", columns, (_steady_row(name, frames, seed) for name in STEADY))
    columns = ["Step", "Alert within 3 windows", "Median delay, in windows", "Other alerts"]
    table("Alerts on steps", columns, (_step_row(name, runs, seed) for name in STEPS))
