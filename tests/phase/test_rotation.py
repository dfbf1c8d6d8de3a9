import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamopn.phase.rotation import Rotation
from tests.phase.signals import ragged


@given(st.integers(0, 2**31), st.sampled_from([None, 1, 2, 7, 64, 500]), st.booleans())
def test_equals_numpy_on_the_window_however_it_is_fed(seed, window, radians):
    random = np.random.default_rng(seed)
    angles = np.cumsum(random.normal(0.5, 0.6, (300, 3)), axis=0)
    angles[random.random(angles.shape) < 0.05] = np.nan
    sizes = np.ones_like(angles) if radians else random.uniform(1, 2, angles.shape)
    sizes[20] *= 1 if radians else 1e12
    values = angles if radians else sizes * np.exp(1j * angles)
    whole, cut = Rotation(3, 10, window), Rotation(3, 10, window)
    whole.update_many(values)
    for block in ragged(values, seed):
        cut.update_many(block)
    assert cut.results().tobytes() == whole.results().tobytes()

    kept = np.ma.masked_invalid((sizes * np.exp(1j * angles))[-(window or 300) :])
    steps = np.angle(kept[1:] * kept[:-1].conj())
    for ours, terms in [
        (whole.mean_frequency, steps * 10 / (2 * np.pi)),
        (whole.coherence_index, 1.0 * (steps < 0)),
        (whole.amplitude, np.abs(kept)),
    ]:
        expected = terms.mean(axis=0).filled(np.nan) if len(terms) else np.nan
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-8)


def test_a_frequency_above_half_the_rate_is_found_near_the_expected_one():
    rotation = Rotation(1, rate=25, near=38)
    rotation.update_many(2 * np.pi * 41.5 * np.arange(100) / 25)
    np.testing.assert_allclose([rotation.mean_frequency, rotation.coherence_index], [[41.5], [0]])


def test_no_step_spans_an_interruption():
    rotation = Rotation(1, rate=1)
    rotation.update_many([0.0, 1.0])
    rotation.interrupt()
    rotation.update_many([0.0, 1.0])
    np.testing.assert_allclose(rotation.mean_frequency, 1 / (2 * np.pi))
