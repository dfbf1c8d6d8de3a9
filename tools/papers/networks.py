"""Zhang et al. (2017): ordinal partition transition networks. Each case yields its claims."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import streamopn as so
from streamopn.phase.given import PairPhase
from streamopn.phase.rotation import Rotation
from streamopn.phase.wide import HilbertPhase
from streamopn.simulate import Simulation

from .claim import above, below, near, same

BLOCK = 20_000
LOG_6 = np.log2(6)
# Half a turn apart after the 1,500 time units of a run.
LOCKED = 3.3e-4


@dataclass
class Run:
    """What a stream left in its network, with each oscillator's mean frequency and coherence index."""

    net: so.TransitionNetwork
    omega: np.ndarray
    coherence_index: np.ndarray

    def f(self, pattern):
        return self.net.pattern_frequencies_without_self_loops[pattern - 1]


def network(blocks, channels):
    net = so.TransitionNetwork(channels)
    for block in blocks:
        net.update_many(block)
    return net


def stream(name, **parameters):
    return (block.values for block in Simulation(name, **parameters).blocks(BLOCK))


@cache
def rossler(a, seed):
    net, pairs, turning = so.TransitionNetwork(3), PairPhase(2), Rotation(1, rate=100)
    for block in stream("rossler", a=a, seed=seed):
        net.update_many(block)
        turning.update_many(pairs.transform(block[:, :2]))
    return Run(net, turning.mean_frequency, turning.coherence_index)


@cache
def hilbert_coherence_index(a, seed):
    """From the Hilbert phase of x, which needs only every tenth sample."""
    hilbert, turning = HilbertPhase(1, rate=10, band=(0.02, 2)), Rotation(1, rate=10)
    for block in stream("rossler", a=a, seed=seed, rate=10, variables="x"):
        turning.update_many(hilbert.transform(block))
    return turning.coherence_index[0]


@cache
def three(kappa, seed):
    net, pairs, turning = so.TransitionNetwork(3), PairPhase(6), Rotation(3, rate=100)
    for block in stream("rossler3", kappa=kappa, seed=seed, variables="xy"):
        net.update_many(block[:, ::2])
        turning.update_many(pairs.transform(block))
    return Run(net, turning.mean_frequency, turning.coherence_index)


@cache
def henon_network(seed):
    return network(stream("henon", seed=seed), 2)


def sawtooth_wave(periods):
    return np.arange(601)[:, None] % np.array(periods)


def pattern_sequence(values):
    """The index of the pattern from each sample to the next: the count that the sample raises."""
    net, counts = so.TransitionNetwork(values.shape[1]), []
    for sample in values:
        net.update(sample)
        counts.append(net.pattern_counts)
    return np.diff(counts, axis=0).argmax(axis=1)


def grid(first, last):
    return [n / 1000 for n in range(round(first * 1000), round(last * 1000) + 1)]


def onset(values, seeds, holds):
    """The least value from which on `holds(value, seed)` for most seeds."""
    failing = [n for n, value in enumerate(values) if np.mean([holds(value, seed) for seed in seeds]) <= 0.5]
    return values[failing[-1] + 1] if failing and failing[-1] + 1 < len(values) else np.nan


def route(patterns):
    return "-".join(str(pattern + 1) for pattern in patterns)


def edges(net):
    _, sources, targets, _ = net.links.changes()
    return ", ".join(f"{source + 1}→{target + 1}" for source, target in zip(sources, targets, strict=True))


def forbidden(net):
    return ", ".join(net.names[pattern] for pattern in net.forbidden_patterns) or "none"


def locking(run):
    first, second = np.abs(np.diff(run.omega)) < LOCKED
    return "all" if first and second else "1–2" if first else "2–3" if second else "none"


def sawtooth(seeds):
    """Sawtooth waves"""
    for periods, sequence in (((2, 2, 3), "1-7-2-7-1-8"), ((2, 3, 3), "1-5-4-5-1-8")):
        wave = sawtooth_wave(periods)
        entropy = network(np.array_split(wave, 7), 3).pattern_entropy
        yield near(f"H_O, periods {periods}", "1.92", entropy, 1.918296, 1e-6)
        yield same(f"Patterns, periods {periods}", "", [route(pattern_sequence(wave[:7]))], sequence)


def noise(seeds):
    """Three channels of noise"""
    nets = [network(stream("noise", channels=3, seconds=400, seed=seed), 3) for seed in seeds]
    yield near("H_O", "3", [net.pattern_entropy for net in nets], 3, 0.001)
    looped = [net.transition_entropy_with_self_loops for net in nets]
    yield near("H_T with self-loops", "6 (erratum)", looped, 5.7549, 0.015)
    yield near("H_T without", "", [net.transition_entropy for net in nets], 5.6235, 0.015)


def henon(seeds):
    """Hénon map"""
    nets = [henon_network(seed) for seed in seeds]
    yield near("H_O", "1.50", [net.pattern_entropy for net in nets], 1.5045, 0.005)
    yield near("H_T", "1.76", [net.transition_entropy for net in nets], 1.76, 0.007)
    yield same("Forbidden", "π4", [forbidden(net) for net in nets])
    yield same("Links", "", [edges(net) for net in nets], "1→3, 2→1, 2→3, 3→2")
    loops = [route(np.flatnonzero(net.transition_counts.diagonal())) for net in nets]
    yield same("Self-loop at", "", loops, "1")


def coherent_rossler(seeds):
    """Rössler, a = 0.165"""
    runs = [rossler(0.165, seed) for seed in seeds]
    nets = [run.net for run in runs]
    yield near("H_O", "2.283", [net.pattern_entropy for net in nets], 2.2833, 0.003)
    yield near("H_T", "2.585", [net.transition_entropy for net in nets], LOG_6, 1e-4)
    yield same("Route", "1-5-6-8-4-3", [route(net.dominant_route) for net in nets])
    yield same("Links", "the route's", [edges(net) for net in nets], "1→5, 3→1, 4→3, 5→6, 6→8, 8→4")
    loops = [net.transition_counts.trace() / net.transition_counts.sum() for net in nets]
    yield near("Share of self-loops", "0.99", loops, 0.9901, 1e-4)
    yield near("Ω", "", [run.omega for run in runs], 0.1646, 3e-4)


def funnel_rossler(seeds):
    """Rössler, a = 0.26"""
    runs = [rossler(0.26, seed) for seed in seeds]
    yield same("Forbidden", "π7", [forbidden(run.net) for run in runs])
    detours = [min(run.net.transition_counts[3, 1], run.net.transition_counts[1, 0]) for run in runs]
    yield above("Passes through 4→2→1", "some", detours, 50, 0)
    yield near("f(π2)", "", [run.f(2) for run in runs], 0.030, 0.005)
    yield near("H_T", "", [run.net.transition_entropy for run in runs], 2.812, 0.025)
    rare = np.mean([run.net.transition_counts[5, 1] for run in runs])
    yield above("Mean passes through 6→2", "none", [rare], 0, 1)


def coherence_sweep(seeds):
    """Sweep of a"""
    critical = onset(grid(0.2, 0.212), seeds, lambda a, seed: rossler(a, seed).f(2) > 0)
    yield near("a_c, where π2 appears", "0.206", critical, 0.206, 0.002)
    yield same("f(π2) at 0.205", "0", [f"{rossler(0.205, seed).f(2):g}" for seed in seeds])
    yield above("f(π2) at 0.207", "over 0", [rossler(0.207, seed).f(2) for seed in seeds], 0.002)
    yield below("CI at 0.165", "near 0", [hilbert_coherence_index(0.165, seed) for seed in seeds], 0.001)
    yield above("CI at 0.21", "over 0", [hilbert_coherence_index(0.21, seed) for seed in seeds], 0.01)


def periodic_windows(seeds):
    """Periodic windows"""
    # The second window is level from 0.244 to 0.245.
    for paper, where, slack, height in (("0.227 (erratum)", 0.226, 5e-4, 2.85), ("0.245", 0.245, 1e-3, 2.89)):
        entropy = {
            a: np.mean([rossler(a, seed).net.transition_entropy for seed in seeds])
            for a in grid(where - 0.004, where + 0.004)
        }
        yield near("H_T peaks at a", paper, max(entropy, key=entropy.get), where, slack)
        yield near(f"H_T at {where:g}", "", entropy[where], height, 0.01)


def coupling_sweep(seeds):
    """Three Rösslers, sweep of κ"""
    first = onset(grid(0.03, 0.042), seeds, lambda kappa, seed: locking(three(kappa, seed)) == "1–2")
    second = onset(grid(0.071, 0.083), seeds, lambda kappa, seed: locking(three(kappa, seed)) == "all")
    yield near("κ_c1", "0.036", first, 0.036, 0.002)
    yield near("κ_c2", "0.077", second, 0.077, 0.002)
    for kappa, locked in ((0.034, "none"), (0.038, "1–2"), (0.075, "1–2"), (0.08, "all")):
        yield same(f"Locked at {kappa}", locked, [locking(three(kappa, seed)) for seed in seeds])


def frequencies(runs, omegas):
    for k, omega in enumerate(omegas):
        yield near(f"Ω{k + 1}", "", [run.omega[k] for run in runs], omega, 5e-4)


def unlocked(seeds):
    """Three Rösslers, κ = 0.02"""
    runs = [three(0.02, seed) for seed in seeds]
    yield near("Each f(π)", "0.125", [run.f(k) for run in runs for k in range(1, 9)], 0.125, 0.025)
    yield near("H_T", "", [run.net.transition_entropy for run in runs], 4.51, 0.08)
    yield from frequencies(runs, (0.1609, 0.1661, 0.1737))


def partly_locked(seeds):
    """Three Rösslers, κ = 0.06"""
    runs = [three(0.06, seed) for seed in seeds]
    yield same("Locked", "1–2", [locking(run) for run in runs])
    yield near("H_O", "", [run.net.pattern_entropy for run in runs], 2.618, 0.015)
    yield near("H_T", "", [run.net.transition_entropy for run in runs], 3.715, 0.09)
    yield from frequencies(runs, (0.1636, 0.1636, 0.1698))


def locked(seeds):
    """Three Rösslers, κ = 0.08"""
    runs = [three(0.08, seed) for seed in seeds]
    yield near("H_T", "2.585", [run.net.transition_entropy for run in runs], 2.585, 0.002)
    yield same("Forbidden", "π3, π6", [forbidden(run.net) for run in runs])
    yield near("Each other f(π)", "1/6", [run.f(k) for run in runs for k in (1, 2, 4, 5, 7, 8)], 1 / 6, 0.002)
    yield same("Route", "one", [route(run.net.dominant_route) for run in runs], "1-2-4-8-7-5")


CASES = [
    sawtooth,
    noise,
    henon,
    coherent_rossler,
    funnel_rossler,
    coherence_sweep,
    periodic_windows,
    coupling_sweep,
    unlocked,
    partly_locked,
    locked,
]
