"""Stream equals batch, and chunking never matters."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamopn import PermutationEntropy, TransitionNetwork
from tests.reference import ordinal as reference

DTYPES = ["f8", ">f8", "f4", "f2", "g", "i2", "u1", "i8", "?"]
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    lambda values: values[::-1].copy()[::-1],
    lambda values: np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape),
]
seeds = st.integers(0, 2**32)
spare_samples = st.none() | st.integers(0, 150)


def events(rng, channels):
    """Blocks of any kind, with ties and holes, and counts of lost samples."""
    for _ in range(rng.integers(1, 9)):
        if rng.random() < 0.2:
            yield int(rng.choice([0, 0, 1, 3, 200]))
        values = rng.integers(0, rng.choice([1, 2, 4, 200]), (rng.choice([0, 1, 2, 7, 60, 300]), channels))
        values = values.astype(rng.choice(DTYPES))
        if values.dtype.kind == "f":
            values[rng.random(values.shape) < rng.choice([0, 0.01, 0.2])] = rng.choice(
                [np.nan, np.inf, -np.inf]
            )
        yield LAYOUTS[rng.integers(len(LAYOUTS))](values)


def follow(make, seed):
    """Yield after each event: an accumulator fed by block, one fed by sample, and what a batch needs."""
    rng, by_block, by_sample = np.random.default_rng(seed), make(), make()
    stream, breaks = np.empty((0, by_block.channels)), []
    for event in events(rng, by_block.channels):
        if isinstance(event, int):
            by_block.skip(event)
            breaks.append(len(stream))
            event = np.full((event, by_block.channels), np.nan)
            if not len(event):
                by_sample.skip(0)
        else:
            by_block.update_many(event)
        for row in event:
            by_sample.update([row, row.tolist(), tuple(row)][rng.integers(3)])
        saved, by_block = by_block.state(), make()
        by_block.restore(saved)
        by_sample = pickle.loads(pickle.dumps(by_sample))
        stream = np.vstack([stream, event.astype(float)])
        start = len(stream) - by_block.window if by_block.window else 0
        yield by_block, by_sample, {"stream": stream, "start": start, "breaks": breaks}


@settings(max_examples=150)
@given(
    seeds,
    st.sampled_from([(1, 2), (2, 2), (3, 2), (5, 2), (8, 2), (1, 3), (2, 3), (3, 3), (1, 4), (1, 5)]),
    st.sampled_from([1, 1, 2, 3, 17]),
    st.sampled_from(["hold", "hold", "rise", "fall"]),
    spare_samples,
)
def test_network(seed, shape, delay, ties, spare):
    channels, order = shape
    window = None if spare is None else (order - 1) * delay + 2 + spare
    for net, twin, batch in follow(lambda: TransitionNetwork(channels, window, order, delay, ties), seed):
        patterns, transitions = reference.network_counts(**batch, order=order, delay=delay, ties=ties)
        for each in (net, twin):
            assert_array_equal(each.pattern_counts, patterns)
            assert_array_equal(each.transition_counts.toarray(), transitions)
        entropies = [net.pattern_entropy, net.transition_entropy]
        expected = [reference.entropy(patterns), reference.transition_entropy(transitions)]
        assert_allclose(entropies, expected, atol=1e-12)
        assert_array_equal(entropies, [twin.pattern_entropy, twin.transition_entropy])


@settings(max_examples=100)
@given(seeds, st.sampled_from([1, 2, 9]), st.integers(2, 6), st.integers(1, 4), spare_samples, st.booleans())
def test_permutation_entropy(seed, channels, order, delay, spare, weighted):
    window = None if spare is None else (order - 1) * delay + 1 + spare
    for pe, twin, batch in follow(lambda: PermutationEntropy(channels, window, order, delay, weighted), seed):
        options = batch | {"order": order, "delay": delay}
        assert_array_equal(pe.pattern_counts, reference.permutation_counts(**options))
        assert_allclose(pe.entropy, reference.permutation_entropy(**options, weighted=weighted), atol=1e-12)
        assert_array_equal(pe.pattern_counts, twin.pattern_counts)
        assert_array_equal(pe.entropy, twin.entropy)


@settings(max_examples=6)
@given(seeds, st.sampled_from(LAYOUTS), st.sampled_from([None, 30_001]), st.sampled_from([1, 12_000]))
def test_blocks_longer_than_a_piece(seed, layout, window, delay):
    rng = np.random.default_rng(seed)
    stream = rng.integers(0, 3, (50_000, 3)).astype(float)
    stream[9000:24_000, 1] = 7
    stream[rng.integers(0, 5000, 5), 0] = np.nan
    net, pe = TransitionNetwork(3, window, delay=delay), PermutationEntropy(3, window, delay=delay)
    net.update_many(layout(stream))
    pe.update_many(layout(stream))
    start = len(stream) - window if window else 0
    assert_array_equal(
        net.transition_counts.toarray(), reference.network_counts(stream, start, delay=delay)[1]
    )
    assert_array_equal(pe.pattern_counts, reference.permutation_counts(stream, start, delay=delay))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "offset"), [("f8", 0), (">f8", 0), ("f4", 0), ("f2", 0), ("?", 0), ("i8", 0), ("i8", 2**60)]
)
@pytest.mark.parametrize("delay", [1, 12_000])
def test_a_long_block_equals_its_parts_and_is_neither_changed_nor_kept(layout, dtype, offset, delay):
    values = (np.random.default_rng(5).integers(0, 9, (40_000, 3)) + offset).astype(dtype)
    if values.dtype.kind == "f":
        values[:9000:1013, 1] = np.nan
    whole, parts = (TransitionNetwork(3, window=35_000, delay=delay) for _ in range(2))
    for stretch in (values[:5], values[5:30_000], values[30_000:30_003], values[30_003:]):
        block = layout(stretch.copy())
        whole.update_many(block)
        assert_array_equal(block, stretch)
        if block.flags.writeable:
            block[:] = 0
        for part in np.array_split(stretch, 40):
            parts.update_many(part)
    assert whole.pattern_counts.sum() > 10_000
    assert_array_equal(whole.transition_counts.toarray(), parts.transition_counts.toarray())
