"""The weighted phase lag index between every two channels."""

from streamopn.model.arrays import Floats
from streamopn.sync.phasor_kernels import square
from streamopn.sync.running_sums import RunningSums, by_offset


class WpliMatrix(RunningSums):
    """wPLI of every pair (Vinck et al. 2011), over the last `window` samples or since the start.

    It takes the complex analytic signal, amplitude included. Holes are treated as in `SyncMatrix`.

    >>> import numpy as np
    >>> lagged = WpliMatrix(channels=3, window=100)
    >>> lagged.update_many(np.exp(1j * np.add.outer(np.arange(300) * 0.3, [0, 0, 1])))
    >>> lagged.wpli[0]
    array([0., 0., 1.])
    """

    _dtype = complex

    @property
    def wpli(self) -> Floats:
        """|Σ Im(a_i · conj a_j)| / Σ |Im(a_i · conj a_j)|; 0 for channels with no lag at all."""
        return square(by_offset(self._pairs, self._own, self.usable, self.samples, True), self.channels)
