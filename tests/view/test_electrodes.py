import numpy as np
import pytest

from streamopn.view.electrodes import position


def test_positions_agree_with_mne():
    montage = pytest.importorskip("mne").channels.make_standard_montage("biosemi64")
    theirs = montage.get_positions()["ch_pos"]
    ours = np.array([complex(*position(name)) for name in theirs])
    x, y, z = np.array(list(theirs.values())).T
    # The ring through Fpz and Oz lies 92 degrees from the top of their cap, and at 0.8 here.
    flat = np.degrees(np.arctan2(np.hypot(x, y), z)) / 92 * 0.8 * np.exp(1j * np.arctan2(y, x))
    assert np.abs(ours - flat).max() < 0.08
