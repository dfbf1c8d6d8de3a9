"""Streams with every kind of fault, and ways to cut them."""

import numpy as np


def troubled(seed, samples, channels, rate):
    """Coupled noise with offsets, hum, holes, flat stretches, spikes and steps in random places."""
    random = np.random.default_rng(seed)
    signal = random.normal(size=(samples, channels)) + random.normal(size=(samples, 1))
    signal += random.choice([0, 1e4], channels)
    signal += random.choice([0, 30]) * np.sin(2 * np.pi * 50.05 * np.arange(samples) / rate)[:, None]
    for _ in range(random.integers(6)):
        start = random.integers(samples)
        rows = slice(start, start + random.choice([1, 12, 100, samples // 3]))
        columns = slice(None) if random.random() < 0.4 else random.integers(channels)
        signal[rows, columns] = random.choice([np.nan, np.nan, np.inf, 0, 1e8, -1e300])
    return signal


def ragged(signal, seed):
    """Blocks of random lengths, with empty ones and single samples among them."""
    random = np.random.default_rng(seed)
    edges = random.integers(len(signal), size=12)
    return np.split(signal, np.sort(np.concatenate([edges, edges[:2], edges[2:6] + 1])))
