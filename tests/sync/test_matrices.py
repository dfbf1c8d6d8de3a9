import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from streamopn.model.errors import InputError
from streamopn.sync.correlation import CorrelationMatrix
from streamopn.sync.matrix import SyncMatrix
from streamopn.sync.wpli import WpliMatrix
from tests.reference import sync as reference

# The accumulator, the matrix, and the dtypes that it takes.
MEASURES = [
    (SyncMatrix, "plv", ["c16", "c8", "f8", "f4", "i2"]),
    (SyncMatrix, "ciplv", ["c16", "c8", "f8", "f4"]),
    (WpliMatrix, "wpli", ["c16", "c8"]),
    (CorrelationMatrix, "correlation", ["f8", "f4", "i2", "u1"]),
]
every_measure = pytest.mark.parametrize(("kind", "name", "dtypes"), MEASURES, ids=[m[1] for m in MEASURES])


def signals(random, rows, channels, dtype, holes=0.0):
    """Coupled noise; with `holes`, also scattered NaN, an infinity, a gap and a channel that drops out."""
    values = random.normal(size=(rows, channels, 2)) + random.normal(size=(rows, 1, 2))
    values = values @ [1, 1j] if dtype[0] == "c" else values[..., 0] * 9 + 100
    if holes and dtype[0] in "cf" and rows:
        values[random.random(values.shape) < holes] = np.nan
        values[random.integers(rows), 0] = np.inf
        values[random.integers(rows) :][: rows // 10] = np.nan
        values[random.integers(rows) :, -1][: rows // 3] = np.nan
    return values.astype(dtype)


def whole(kind, values, window=None):
    accumulator = kind(values.shape[1], window)
    accumulator.update_many(values)
    return accumulator


@every_measure
@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    channels=st.sampled_from([1, 2, 3, 4, 9, 18]),
    window=st.none() | st.sampled_from([1, 2, 7, 40, 333, 2100]),
    sizes=st.lists(st.sampled_from([0, 1, 1, 2, 3, 16, 17, 60, 501, 1100]), min_size=1, max_size=9),
    holes=st.sampled_from([0, 0.02, 0.4]),
)
@example(seed=0, channels=35, window=40, sizes=[40, 3, 17, 3], holes=0.02)
@example(seed=0, channels=3, window=2100, sizes=[2100, 1000, 1000, 16, 1000], holes=0)
def test_stream_equals_batch_however_it_is_cut(kind, name, dtypes, seed, channels, window, sizes, holes):
    random = np.random.default_rng(seed)
    values = signals(random, sum(sizes), channels, random.choice(dtypes), holes)
    strided = np.asfortranarray(np.repeat(values, 2, axis=0))[::2]
    stream, stop = kind(channels, window), 0
    for size in sizes:
        stream.update_many(strided[stop : stop + size])
        stop += size
        if random.random() < 0.3:
            twin = kind(channels, window)
            twin.restore(stream.state())
            stream = twin
        if random.random() < 0.7:
            assert (
                getattr(stream, name).tobytes() == getattr(whole(kind, values[:stop], window), name).tobytes()
            )
    last, allowed = values[-(window or stop) :], 1e-5
    if name == "ciplv":
        # It divides by 1 - (Re C)², which magnifies the rounding of phasors as a pair nears zero lag.
        real = reference.pairwise(reference.unit_phasors(last), lambda a, b: np.mean(a * b.conj()).real)
        allowed = np.fmax(allowed, np.where(np.eye(channels), 0, 1e-6 / np.maximum(1 - real**2, 1e-11)))
    assert np.isclose(getattr(stream, name), getattr(reference, name)(last), 0, allowed, equal_nan=True).all()


@every_measure
@pytest.mark.parametrize("window", [None, 50, 2100])
def test_single_samples_give_the_same_bytes(kind, name, dtypes, window):
    values = signals(np.random.default_rng(1), 2600, 4, dtypes[0], 0.01)
    stream = kind(4, window)
    for sample in values:
        stream.update(sample)
        last = getattr(stream, name)
    assert last.tobytes() == getattr(whole(kind, values, window), name).tobytes()


@every_measure
@pytest.mark.parametrize("window", [None, 30])
@pytest.mark.parametrize("count", [0, 7, 1000])
def test_skipping_equals_nan(kind, name, dtypes, window, count):
    values = signals(np.random.default_rng(2), 3000, 3, dtypes[0])
    stream = whole(kind, values, window)
    stream.skip(count)
    stream.update_many(values[:20])
    padded = np.vstack([values, np.full((count, 3), np.nan), values[:20]])
    assert getattr(stream, name).tobytes() == getattr(whole(kind, padded, window), name).tobytes()


@every_measure
def test_a_window_recovers_after_a_gap_of_any_length(kind, name, dtypes):
    values = signals(np.random.default_rng(3), 30, 3, dtypes[0])
    stream = whole(kind, values, 30)
    stream.skip(10**14)
    assert np.isnan(getattr(stream, name)).all()
    stream.update_many(values)
    assert_allclose(getattr(stream, name), getattr(reference, name)(values), atol=1e-5)


@every_measure
@pytest.mark.parametrize("outlier", [1e4, 1e8, 1e60, 1e300])
@pytest.mark.parametrize("position", [0, 130])
def test_exact_again_once_an_outlier_has_left(kind, name, dtypes, outlier, position):
    values = 0.3 + 0.01 * (signals(np.random.default_rng(4), position + 101, 3, dtypes[0]) - 0.3)
    values[position, 1] = outlier
    tolerance = 1e-5 if kind is SyncMatrix else 1e-11
    expected = getattr(reference, name)(values[-100:])
    assert_allclose(getattr(whole(kind, values, 100), name), expected, atol=tolerance, rtol=0)


def test_correlation_ignores_an_outlier_that_the_other_channel_missed():
    values = np.random.default_rng(5).normal(0.3, 0.01, (800, 3))
    values[790, :2] = 1e8, np.nan
    assert_allclose(whole(CorrelationMatrix, values, 100).correlation, reference.correlation(values[-100:]))


@pytest.mark.parametrize("window", [None, 100])
def test_correlation_on_large_offsets_and_flat_channels(window):
    values = np.random.default_rng(6).normal(size=(450, 3)) + np.array([6e9, -4e9, 0])
    values[:, 2] = 0.1
    values[0, :2] = 0
    expected = reference.correlation(values[-(window or 450) :])
    assert np.isnan(expected[2]).all()
    assert_allclose(whole(CorrelationMatrix, values, window).correlation, expected, atol=1e-9)


def test_sliding_leaves_no_trace_of_earlier_samples():
    random, stream = np.random.default_rng(7), SyncMatrix(3, 4000)
    for _ in range(300):
        stream.update_many(random.normal(0, 0.3, (1999, 3)))
        stream.means()
    last = random.normal(size=(4000, 3))
    for block in np.split(last, 400):
        stream.update_many(block)
        stream.means()
    assert stream.plv.tobytes() == whole(SyncMatrix, last).plv.tobytes()


def test_two_frequencies_a_shift_and_a_copy():
    time = np.arange(1000) / 250
    analytic = np.exp(2j * np.pi * np.outer(time, [10, 11, 10, 10])) * [1, 1, np.exp(1j), 1]
    analytic = np.column_stack([analytic, 2.7 * analytic[:, 0]])
    sync = whole(SyncMatrix, analytic)
    assert_allclose(sync.plv[0], [1, 0, 1, 1, 1], atol=1e-6)
    assert_allclose(sync.ciplv[0], [0, 0, 1, 0, 0], atol=1e-6)
    assert sync.ciplv[0, 3] == 0
    assert_allclose(whole(WpliMatrix, analytic).wpli[0], [0, 0, 1, 0, 0], atol=1e-9)


def test_ciplv_holds_for_nearly_identical_channels():
    random = np.random.default_rng(8)
    phases = random.uniform(-3, 3, (400, 1)) + random.normal([0, 0.002], 0.003, (400, 2))
    assert_allclose(whole(SyncMatrix, phases).ciplv, reference.ciplv(phases), atol=1e-5)


def test_under_half_a_window_is_unusable_and_a_thin_overlap_is_undefined():
    phases = np.zeros((10, 4))
    phases[:5, 1] = phases[5:, 2] = phases[:6, 3] = np.nan
    sync = whole(SyncMatrix, phases, 10)
    assert sync.usable.tolist() == [True, True, True, False]
    assert_allclose(sync.plv[1], [1, 1, np.nan, np.nan])
    assert np.isnan(whole(SyncMatrix, np.zeros((10, 2), complex)).plv).all()


@pytest.mark.parametrize("channels", [2, 7, 8, 40])
def test_means_are_those_of_the_matrices(channels):
    random = np.random.default_rng(channels)
    sync = whole(SyncMatrix, signals(random, 100, channels, "c16", 0.05), 80)
    for chosen in (np.ones(channels, bool), np.arange(channels) % 3 != 2):
        pairs = np.triu(np.outer(chosen, chosen), 1)
        assert_allclose(
            sync.means(chosen), [np.nanmean(sync.plv[pairs]), np.nanmean(sync.ciplv[pairs])], 1e-6
        )
    assert np.isnan(sync.means(np.arange(channels) == 0)).all()


@pytest.mark.parametrize("rows", [0, 5, 20, 27, 95])
def test_the_window_comes_back_in_time_order(rows):
    values = signals(np.random.default_rng(9), rows, 3, "f8", 0.1)
    assert_allclose(whole(SyncMatrix, values, 20).phasors, reference.unit_phasors(values[-20:]), atol=1e-6)
    assert_allclose(
        whole(CorrelationMatrix, values, 20).signals, np.where(np.isinf(values), np.nan, values)[-20:]
    )


@pytest.mark.parametrize("kind", [SyncMatrix, WpliMatrix, CorrelationMatrix])
def test_bad_input_is_refused_before_anything_is_allocated(kind):
    tracemalloc.start()
    with pytest.raises(InputError, match="over the limit"):
        kind(1024, 10**7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6
    with pytest.raises(InputError, match="window must be at least 1"):
        kind(3, 0)
    with pytest.raises(InputError, match="transpose"):
        kind(3).update_many(np.zeros((3, 10)))


def test_the_wrong_kind_of_input_is_named():
    with pytest.raises(InputError, match="complex analytic signal"):
        WpliMatrix(2).update([0.1, 0.2])
    with pytest.raises(InputError, match="real numbers"):
        CorrelationMatrix(2).update([1j, 2])
    with pytest.raises(InputError, match="True or False"):
        SyncMatrix(2).means([0, 1])
