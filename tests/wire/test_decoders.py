import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamopn.model.stream import Block
from streamopn.wire import messages as wire
from tests.wire.peers import indices, values
from tests.wire.targets import SEEDS

PIECES = [b"\xff" * 8, b"9" * 20, b"-1", b"1e999", b"null", b"[" * 3000, b'"\\ud800"', b"\0", b"{}", b"[]"]


def mutated(seed, rng):
    data = bytearray(seed)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(seed))
        piece = rng.choice(
            [rng.randbytes(1), b"%d" % rng.randrange(10), rng.choice(PIECES), seed[other : other + 40]]
        )
        data[at : at + rng.choice([0, 1, len(piece)])] = piece
    return bytes(data)


@pytest.mark.parametrize("target", SEEDS, ids=lambda target: target.__name__)
def test_damaged_input_neither_crashes_nor_allocates_much(target):
    rng = random.Random(0)
    for seed in SEEDS[target]:
        target(seed)
    tracemalloc.start()
    try:
        for _ in range(600):
            target(mutated(rng.choice(SEEDS[target]), rng))
        assert tracemalloc.get_traced_memory()[1] < 32 * 2**20
    finally:
        tracemalloc.stop()


@given(
    st.lists(st.sampled_from([0] * 20 + [-2, 2]), min_size=1, max_size=30), st.booleans(), st.integers(1, 3)
)
def test_decoding_a_batch_equals_decoding_one_by_one(jumps, stamped, count):
    rng, messages = np.random.default_rng(0), []
    for n, jump in enumerate(jumps, 2):
        times = rng.normal(size=count) if stamped else None
        messages.append(
            wire.encode_block(Block("s", n * count + jump, rng.normal(size=(count, 3)), times), 1)
        )
    batch, single = (
        [each.block for each in found] for found in (wire.decode_all(messages), map(wire.decode, messages))
    )
    assert np.array_equal(indices(batch), indices(single)) and np.array_equal(values(batch), values(single))
    if stamped:
        assert np.array_equal(*(np.concatenate([block.times for block in each]) for each in (batch, single)))
