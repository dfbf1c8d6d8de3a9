import numpy as np
import pytest
from mne.time_frequency import tfr_array_morlet
from mne_connectivity import spectral_connectivity_time
from numpy.testing import assert_allclose

from streamopn.simulate import samples
from streamopn.sync.matrix import SyncMatrix
from streamopn.sync.wpli import WpliMatrix


@pytest.mark.parametrize(("kind", "name"), [(SyncMatrix, "plv"), (SyncMatrix, "ciplv"), (WpliMatrix, "wpli")])
def test_agrees_with_mne_connectivity_on_the_same_analytic_signal(kind, name):
    signals = samples("clusters", channels=6, sizes=[4], seconds=8)
    signals[:, 1] = np.roll(signals[:, 1], 4)
    epochs, wavelet = signals.T[None], {"sfreq": 250, "freqs": [10.0], "n_cycles": 5, "verbose": "error"}
    theirs = spectral_connectivity_time(epochs, method=name, mode="cwt_morlet", **wavelet).get_data("dense")
    analytic = tfr_array_morlet(epochs, output="complex", **wavelet)[0, :, 0].T
    ours = kind(6, window=len(analytic))
    for block in np.array_split(np.vstack([analytic[::-1] * 3, analytic]), 13):
        ours.update_many(block)
        matrix = getattr(ours, name)
    assert_allclose(np.tril(matrix, -1), np.tril(theirs[0, :, :, 0], -1), atol=1e-5, rtol=0)
