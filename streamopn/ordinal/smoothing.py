"""A causal low-pass for the ordinal measures, which noise would otherwise swamp."""

import functools
import math

import numpy as np

from streamopn.model.arrays import Floats
from streamopn.model.errors import InputError
from streamopn.model.kernel import kernel
from streamopn.model.state import Stateful

# The share of a step that still rings when a held value is taken as reached.
_SETTLED = 1e-6


class Smoother(Stateful):
    """A Butterworth-4 low-pass of each channel.

    It starts at rest on the first sample, and again after a NaN, so an offset causes no transient. It also
    comes to rest on a value that is held, where ringing and rounding would otherwise make patterns for ever.

    >>> step = np.array([[500.0], [500], [501], [501], [501]])
    >>> Smoother(channels=1, cutoff=20, rate=100).transform(step).ravel().round(1)
    array([500. , 500. , 500. , 500.3, 500.7])
    """

    _saved = ("_state",)

    def __init__(self, channels: int, cutoff: float, rate: float) -> None:
        if not 0 < cutoff < rate / 2:
            raise InputError(f"smooth must be below {rate / 2:g} Hz, half the rate, not {cutoff:g}: lower it")
        self._sections, self._settling = _design(cutoff / rate)
        # Rows: the last input, how long it has been held, the level at rest, and two delays per section.
        self._state = np.zeros((7, channels))
        self.interrupt()

    def transform(self, block: Floats) -> Floats:
        return _smooth(block, self._sections, self._settling, self._state)

    def interrupt(self) -> None:
        self._state[0] = np.nan


@functools.lru_cache(maxsize=64)
def _design(cutoff: float) -> tuple[Floats, float]:
    from scipy import signal

    sections = signal.butter(4, cutoff, fs=1, output="sos")
    # A section's last coefficient is the square of its poles' radius.
    return sections, 2 * math.log(_SETTLED) / math.log(min(sections[:, 5].max(), 1 - 1e-15))


@kernel
def _smooth(block: Floats, sections: Floats, settling: float, state: Floats) -> Floats:
    smooth = np.empty(block.shape)
    b0, b1, b2, _, a1, a2 = sections[0]
    d0, d1, d2, _, c1, c2 = sections[1]
    last, held, level, s1, s2, t1, t2 = state[0], state[1], state[2], state[3], state[4], state[5], state[6]
    for row in range(len(block)):
        for channel in range(block.shape[1]):
            value, before = block[row, channel], last[channel]
            still = held[channel] + 1 if value == before else 0.0
            running = (before == before) & (still < settling)
            rest = level[channel] if running else value
            x = value - rest
            y = b0 * x + (s1[channel] if running else 0.0)
            z = d0 * y + (t1[channel] if running else 0.0)
            s1[channel] = b1 * x - a1 * y + (s2[channel] if running else 0.0)
            t1[channel] = d1 * y - c1 * z + (t2[channel] if running else 0.0)
            s2[channel] = b2 * x - a2 * y
            t2[channel] = d2 * y - c2 * z
            held[channel], level[channel] = still, rest
            last[channel] = value if abs(z) < np.inf else np.nan
            smooth[row, channel] = rest + z
    return smooth
