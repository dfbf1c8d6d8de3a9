"""Noise, the faults that real equipment adds to it, and the engine's view of both."""

import numpy as np

import streamopn as so
from streamopn.simulate import samples

RATE = 250


def noise(random, channels, seconds, spectrum="white", rate=RATE):
    """Independent channels of unit variance."""
    seed = int(random.integers(2**31))
    return samples("noise", channels=channels, seconds=seconds, spectrum=spectrum, rate=rate, seed=seed)


def with_hum(random, signal, frequency, size=100, rate=RATE):
    """Hum whose SD is about `size`, with its own gain and phase in each channel."""
    time, channels = np.arange(len(signal))[:, None] / rate, signal.shape[1]
    gains = np.sqrt(2) * size * random.uniform(0.8, 1.2, channels)
    return signal + gains * np.cos(2 * np.pi * frequency * time + random.uniform(0, 2 * np.pi, channels))


def with_loss(random, signal, share=0.01, packet=12):
    """Whole packets of rows are NaN."""
    packets = len(signal) // packet
    lost = np.isin(np.arange(len(signal)) // packet, random.permutation(packets)[: round(share * packets)])
    return np.where(lost[:, None], np.nan, signal)


def bands(signal, band="alpha", rate=RATE, **settings):
    """Each frame's synchrony in one band."""
    engine = so.Engine(signal.shape[1], rate, band=band, alerts=False, **settings)
    return [frame.sync[0] for frame in engine.feed(signal)]
