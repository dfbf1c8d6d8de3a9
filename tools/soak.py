"""Check for drift and growth: a billion samples through the accumulators, ten million messages through `run`.

Usage: python tools/soak.py [--samples N] [--messages N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import streamopn as so

sys.path.append(str(Path(__file__).parents[1]))
from tests.reference import ordinal, sync

CHANNELS, WINDOW, BLOCK, RATE = 3, 10_000, 100_003, 1000
# In MiB, from the end of the first fifth of a run to its end.
MOST_GROWTH = 8


def noise(rng, rows):
    """Correlated channels, with ties and a few NaN."""
    values = (rng.normal(size=(rows, CHANNELS)) + rng.normal(size=(rows, 1))).round(2)
    values[rng.integers(rows, size=3), rng.integers(CHANNELS, size=3)] = np.nan
    return values


def check_memory(sizes):
    settled = sizes[len(sizes) // 5 :]
    growth = (max(settled) - settled[0]) / 2**20
    print(
        f"  memory: {settled[0] / 2**20:.0f} MiB after the warm-up, and at most {growth:.1f} MiB more",
        flush=True,
    )
    assert growth < MOST_GROWTH


def check_window(last, patterns, transitions, entropy, plv, phasors):
    expected = ordinal.network_counts(last, len(last) - WINDOW)
    assert np.array_equal(patterns, expected[0]) and np.array_equal(transitions, expected[1])
    np.testing.assert_allclose(entropy, ordinal.permutation_entropy(last, len(last) - WINDOW), atol=1e-9)
    error = np.abs(plv - sync.plv(phasors)).max()
    print(f"  counts equal a fresh computation of the last window; PLV differs by {error:.1e}")
    assert error < 1e-5


def soak_accumulators(samples):
    rng, sizes = np.random.default_rng(1), []
    pool = noise(rng, 20 * BLOCK)
    network, entropy = so.TransitionNetwork(CHANNELS, WINDOW), so.PermutationEntropy(CHANNELS, WINDOW)
    phase, matrix = so.PhaseEstimator(CHANNELS, RATE, "alpha"), so.SyncMatrix(CHANNELS, WINDOW)
    blocks = -(-samples // BLOCK)
    for start in rng.integers(len(pool) - BLOCK, size=blocks):
        block = pool[start : start + BLOCK]
        network.update_many(block)
        entropy.update_many(block)
        matrix.update_many(phase.transform(block))
        sizes.append(psutil.Process().memory_info().rss)
    print(f"{blocks * BLOCK:,} samples through the accumulators")
    fresh = so.PhaseEstimator(CHANNELS, RATE, "alpha").transform(block)[-WINDOW:]
    counts = network.pattern_counts, network.transition_counts.toarray()
    check_window(block, *counts, entropy.entropy, matrix.plv, fresh)
    check_memory(sizes)


def soak_run(messages, folder):
    rng, sizes, out = np.random.default_rng(2), [], folder / "soak.jsonl"
    flags = ["--band", "alpha", "--hop", "10", "--matrices", "--state", folder / "state", "--out", out]
    with so.Publisher("tcp://127.0.0.1:*", CHANNELS, RATE, linger=300) as publisher:
        command = [
            sys.executable,
            "-m",
            "streamopn",
            "run",
            publisher.url,
            *flags,
            "--record",
            folder / "soak.mcap",
        ]
        process = psutil.Popen(command, stderr=subprocess.DEVNULL)
        while publisher.sample < messages:
            for sample in (block := noise(rng, 6 * WINDOW)):
                publisher.send(sample)
            while not out.exists():
                time.sleep(0.1)
            sizes.append(process.memory_info().rss)
    with process:
        assert process.wait() == 0
    results = so.load(out)
    print(f"{publisher.sample:,} messages through `run`: {results.end.lost} lost")
    assert results.end.received == publisher.sample
    frame, (thinning,) = results.frames[-1], results.header.thinning
    fresh = so.PhaseEstimator(CHANNELS, RATE, "alpha").transform(block)[-WINDOW:]
    counts = frame.pattern_counts[0], frame.transition_counts[0]
    kept = fresh[(WINDOW - publisher.sample) % thinning :: thinning]
    check_window(block, *counts, frame.permutation_entropy, frame.sync[0].plv, kept)
    check_memory(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=float, default=1e9)
    parser.add_argument("--messages", type=float, default=1e7)
    arguments = parser.parse_args()
    soak_accumulators(int(arguments.samples))
    with tempfile.TemporaryDirectory() as folder:
        soak_run(int(arguments.messages), Path(folder))


if __name__ == "__main__":
    main()
