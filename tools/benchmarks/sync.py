"""Synchronization matrices, clustering and simulators."""

import itertools

import numpy as np
from scipy.integrate import odeint

import streamopn as so
from benchmarks.harness import Row, best
from streamopn.simulate import samples
from streamopn.sync.correlation import CorrelationMatrix
from streamopn.sync.wpli import WpliMatrix
from tests.reference import sync as reference

WINDOW, HOP = 4000, 100


def analytic(rows, channels, sizes=()):
    """Complex noise, correlated over a few rows as thinned phasors are, with clusters of these sizes."""
    real, imaginary = (
        samples("clusters", channels=channels, sizes=sizes or 1, rate=1, seconds=rows + 4, seed=seed)
        for seed in (1, 2)
    )
    return np.lib.stride_tricks.sliding_window_view(real + 1j * imaginary, 5, axis=0).sum(axis=-1)


def hopping(kind, read, values, window, hop):
    """A call that feeds the next hop of `values`, over and over, and reads the result."""
    accumulator, hops = kind(values.shape[1], window), itertools.cycle(np.split(values, len(values) // hop))
    accumulator.update_many(np.resize(values, (-(-window // len(values)) * len(values), values.shape[1])))

    def step():
        accumulator.update_many(next(hops))
        return read(accumulator)

    return step


def per_call(call, count):
    return best(lambda: [call() for _ in range(count)]) / count


def numpy_hopping(values, hop):
    """Like `hopping` for the means of PLV and ciPLV over all of `values`: a ring of one product per hop."""
    blocks, pairs = np.split(values, len(values) // hop), np.triu_indices(values.shape[1], 1)
    flat, turns = np.ravel_multi_index(pairs, values.shape[1:] * 2), itertools.cycle(range(len(blocks)))

    def product(block):
        phasors = block / np.abs(block)
        return (phasors.T @ phasors.conj()).take(flat)

    ring = [product(block) for block in blocks]
    total = sum(ring)

    def step():
        nonlocal total
        turn = next(turns)
        total -= ring[turn]
        ring[turn] = product(blocks[turn])
        total += ring[turn]
        mean = total / len(values)
        return np.abs(mean).mean(), (np.abs(mean.imag) / np.sqrt(1 - mean.real**2)).mean()

    return step


def sliding_plv():
    for channels, window, hop in ((8, 240, 3), (64, 240, 3), (256, 240, 3), (64, WINDOW, HOP)):
        values = analytic(window, channels)
        ours, theirs = (
            hopping(so.SyncMatrix, so.SyncMatrix.means, values, window, hop),
            numpy_hopping(values, hop),
        )
        assert np.allclose(ours(), theirs(), atol=1e-5)
        work = f"Mean PLV and ciPLV, {channels} channels, {hop} new rows of {window:,}"
        yield Row(work, per_call(ours, 20), "incremental numpy", per_call(theirs, 20), 2)
    short, long = (
        per_call(hopping(so.SyncMatrix, so.SyncMatrix.means, values, window, HOP), 50)
        for window in (WINDOW, 10 * WINDOW)
    )
    yield Row("The same with ten times the window", long, "the shorter window", short)


def whole_plv(quick):
    for channels, rows, radians in (
        (3, 10**6, True),
        (64, 10**5, True),
        (64, 10**5, False),
        (8, 1000, False),
    ):
        values = analytic(rows // 10 if quick else rows, channels)
        values = np.angle(values) if radians else values

        def ours(values=values):
            sync = so.SyncMatrix(values.shape[1])
            sync.update_many(values)
            return sync.plv

        def theirs(values=values, radians=radians):
            phasors = np.exp(1j * values) if radians else values / np.abs(values)
            return np.abs(phasors.T @ phasors.conj()) / len(values)

        assert np.allclose(ours(), theirs(), atol=1e-5)
        work = f"PLV of {len(values):,} samples of {channels} channels, {'radians' if radians else 'complex'}"
        yield Row(work, best(ours), "numpy", best(theirs), 2)


def by_sample():
    for channels in (3, 64):
        phases = list(np.angle(analytic(2000, channels)))

        def ours(phases=phases):
            sync = so.SyncMatrix(len(phases[0]))
            for sample in phases:
                sync.update(sample)
            return sync.plv

        def theirs(phases=phases):
            total = np.zeros((len(phases[0]),) * 2, complex)
            for sample in phases:
                phasors = np.exp(1j * sample)
                total += phasors[:, None] * phasors.conj()
            return np.abs(total) / len(phases)

        assert np.allclose(ours(), theirs(), atol=1e-5)
        yield Row(
            f"`SyncMatrix.update`, {channels} channels", best(ours) / 2000, "numpy", best(theirs) / 2000, 2
        )


def sliding_wpli_and_correlation():
    from hypyp.sync.wpli import WPLI

    # Long enough to take in the sums' periodic restart.
    hops = 8 * WINDOW // HOP
    values, hypyp = analytic(WINDOW, 64), WPLI(optimization="numba")
    ours, epoch = hopping(WpliMatrix, lambda m: m.wpli, values, WINDOW, HOP), values.T.copy()[None, None]

    def theirs():
        return hypyp.compute(epoch, WINDOW, (0, 1, 3, 2))[0, 0]

    assert np.allclose(ours(), theirs(), atol=1e-5)
    yield Row(
        "Sliding wPLI, 64 channels, 100 new rows of 4,000",
        per_call(ours, hops),
        "HyPyP, numba",
        best(theirs),
        10,
    )

    signals = values.real.copy()
    ours = hopping(CorrelationMatrix, lambda m: m.correlation, signals, WINDOW, HOP)
    assert np.allclose(ours(), np.corrcoef(signals.T))
    afresh = best(lambda: np.corrcoef(signals.T))
    yield Row("Sliding correlation, the same sizes", per_call(ours, hops), "numpy.corrcoef", afresh, 2)


def reclustering(quick):
    for (channels, target), planted in itertools.product(
        ((8, None), (64, None), (256, 2), (1024, 5)), (False, True)
    ):
        if quick and channels > 256:
            return
        values = analytic(240, channels, (channels // 2, channels // 4) if planted else ())
        sync = so.SyncMatrix(channels, 240)
        sync.update_many(values)
        found, exact, plv = so.significant_clusters(sync), reference.significant_clusters(values), sync.plv
        assert np.array_equal(found.labels, exact[0])
        assert np.allclose(found.strengths, exact[1], rtol=1e-5)
        yield Row(
            f"Default reclustering, {channels:,} channels, {'two clusters' if planted else 'noise'}",
            best(lambda sync=sync: so.significant_clusters(sync)),
            "the paper's rule with `eigh`",
            best(lambda plv=plv: reference.paper_clusters(plv)),
            target,
        )


def simulators():
    def slope(state, _):
        x, y, z = state
        return -y - z, x + 0.165 * y, 0.4 + z * (x - 8.5)

    ours, times = samples("rossler", seconds=1000), np.arange(100_000) / 100
    assert np.allclose(odeint(slope, ours[0], times[:1000]), ours[:1000], atol=1e-3)
    theirs = best(lambda: odeint(slope, ours[0], times))
    yield Row(
        "100,000 samples of a Rössler",
        best(lambda: samples("rossler", seconds=1000)),
        "scipy's odeint",
        theirs,
        2,
    )


def rows(quick):
    yield from sliding_plv()
    yield from whole_plv(quick)
    yield from by_sample()
    yield from sliding_wpli_and_correlation()
    yield from reclustering(quick)
    yield from simulators()
