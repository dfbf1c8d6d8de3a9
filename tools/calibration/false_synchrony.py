"""How often independent channels show a cluster."""

from dataclasses import dataclass

import numpy as np

from .signals import RATE, bands, noise
from .table import table

SPECTRA = ("white", "brown", "peak")
# Runs are short, so that the start and the faults are in many of the windows.
WINDOWS_PER_RUN = 5


def offsets(random, signal):
    return signal + 1e5 * random.uniform(0.5, 1.5, signal.shape[1])


def zero_row(random, signal):
    signal = offsets(random, signal)
    signal[0] = 0
    return signal


def two_flat(random, signal):
    signal[:, :2] = 0, 187_500
    return signal


def dropout(random, signal):
    """For up to a window, to zeros, a rail, the last value or nothing; then back on new offsets."""
    signal = offsets(random, signal)
    window = len(signal) // WINDOWS_PER_RUN
    start = int(random.integers(window, 2 * window))
    stop = start + int(RATE / 50 * (window * 50 / RATE) ** random.random())
    signal[stop:] = offsets(random, signal[stop:] - 1e5)
    signal[start:stop] = (0, 187_500, signal[start - 1], np.nan)[random.integers(4)]
    return signal


def loud_electrode(random, signal):
    signal += noise(random, 1, len(signal) / RATE)
    signal[:, 3] *= 50
    return signal


FAULTS = {
    "Clean": lambda random, signal: signal,
    "Gains from 0.01 to 100": lambda random, signal: signal * 10 ** random.uniform(-2, 2, signal.shape[1]),
    "DC at 1e5 times the signal": offsets,
    "The same, and a first row of zeros": zero_row,
    "Two flat channels": two_flat,
    "All channels drop out together": dropout,
    "Average reference, one electrode 50 times too loud": loud_electrode,
}


@dataclass
class Outcome:
    """Shares of the frames with a cluster and of the healthy channels usable; chance_plv over mean_plv."""

    clustered: float
    usable: float
    chance: float


def measure(seed, fault, spectrum, channels, window, runs, **settings):
    random, frames = np.random.default_rng([seed, channels, window, SPECTRA.index(spectrum)]), []
    reference = "average" if fault is loud_electrode else "none"
    for _ in range(runs):
        signal = fault(random, noise(random, channels, WINDOWS_PER_RUN * window, spectrum))
        frames += bands(signal, window=window, reference=reference, **settings)
    flat = 2 if fault is two_flat else 0
    return Outcome(
        np.mean([bool(frame.clusters) for frame in frames]),
        1 - (np.mean([len(frame.unusable) for frame in frames]) - flat) / (channels - flat),
        np.nanmean([frame.chance_plv for frame in frames]) / np.nanmean([frame.mean_plv for frame in frames]),
    )


def row(seed, quick, name, fault):
    counts = (32, 64, 256) if fault is loud_electrode else (4, 8, 32, 64, 256)
    cases = [
        (spectrum, channels, window)
        for spectrum in SPECTRA
        for channels in (counts[:3:2] if quick else counts)
        for window in ((2, 10) if quick else (2, 4, 10))
    ]
    effort = 64 if quick else 512
    ours = [measure(seed, fault, *case, runs=min(max(effort // case[1], 2), 40)) for case in cases]
    paper = [measure(seed, fault, *case, runs=1, clusters="paper", hop=case[2] / 2) for case in cases]
    return [
        name,
        f"{np.mean([each.clustered for each in ours]):.1%}",
        f"{max(each.clustered for each in ours):.1%}",
        f"{np.mean([each.clustered for each in paper]):.0%}",
        f"{min(each.chance for each in ours):.2f}–{max(each.chance for each in ours):.2f}",
        f"{np.mean([each.usable for each in ours]):.1%}",
    ]


def report(seed, quick):
    table(
        "Windows of independent channels that show a cluster",
        ["Input", "Default rule", "Its worst case", "Paper's rule", "chance_plv / mean_plv", "Usable"],
        (row(seed, quick, name, fault) for name, fault in FAULTS.items()),
    )
