"""Clusters that beat chance."""

from dataclasses import dataclass

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from streamopn.model.arrays import Bools, Floats, Ints
from streamopn.model.errors import InputError
from streamopn.model.kernel import kernel
from streamopn.sync.blas import one_thread
from streamopn.sync.chance import (
    HALF_NORMAL,
    RAYLEIGH,
    Null,
    as_sync,
    mean_root,
    null_variance,
    standardised,
    usable_among,
)
from streamopn.sync.clusters import Clusters, trim
from streamopn.sync.correlation import CorrelationMatrix
from streamopn.sync.matrix import SyncMatrix, for_kernel
from streamopn.sync.small_clusters import add_small_clusters
from streamopn.sync.spectrum import eigenpairs_above


@dataclass(frozen=True, eq=False)
class SignificantClusters(Clusters):
    """`Clusters`, with the level that they beat."""

    # The mean PLV (or absolute correlation) of independent channels with these spectra.
    chance: float


def significant_clusters(
    analytic: ArrayLike | SyncMatrix | CorrelationMatrix,
    chosen: Bools | None = None,
    *,
    matrix: Floats | None = None,
) -> SignificantClusters:
    """Clusters of channels that are coupled more than their spectra would make them by chance.

    `analytic` is one window of shape (samples, channels), complex or in radians, with NaN in its holes.
    It may also be a sliding `SyncMatrix`, whose sums are then reused: that is the quick way. Given a sliding
    `CorrelationMatrix`, correlations of either sign are clustered. `chosen` is a mask of the channels to
    take, and `matrix` is the window's PLV or correlation matrix, if that is at hand.

    >>> random = np.random.default_rng(0)
    >>> phases = random.uniform(-np.pi, np.pi, (200, 6))
    >>> phases[:, 1:4] = phases[:, [1]] + random.normal(0, 0.5, (200, 3))
    >>> significant_clusters(phases).labels
    array([-1,  0,  0,  0, -1, -1])
    """
    sums = analytic if isinstance(analytic, CorrelationMatrix) else as_sync(analytic)
    if matrix is None:
        matrix = sums.plv if isinstance(sums, SyncMatrix) else sums.correlation
    matrix = for_kernel(np.asarray(matrix), np.float64)
    if matrix.shape != (sums.channels, sums.channels):
        raise InputError(f"matrix must have a row and a column for each of the {sums.channels} channels")
    known = usable_among(sums.usable & ~np.isnan(matrix.diagonal()), chosen)
    if isinstance(sums, SyncMatrix):
        return _beat_chance(sums.phasors, matrix, known, RAYLEIGH)
    return _beat_chance(standardised(sums.signals), matrix, known, HALF_NORMAL)


def _beat_chance(window: np.ndarray, matrix: Floats, known: Ints, null: Null) -> SignificantClusters:
    groups, chance = np.full(len(known), -1), np.nan
    with one_thread:
        if len(known) > 1:
            variances = null_variance(window, known)
            chance = null.mean * mean_root(variances)
            scores, threshold = _score(variances, matrix, known, len(window), null.mean, null.sd)
            values, vectors = eigenpairs_above(scores, threshold)
            if len(values):
                groups = _assign(scores, _rotate(values, vectors))
            add_small_clusters(groups, scores, variances, matrix, known, null.parts)
        return SignificantClusters(*trim(matrix, groups, known), chance)


@kernel(fastmath={"reassoc"})
def _score(
    variances: np.ndarray, matrix: Floats, known: Ints, rows: int, mean: float, sd: float
) -> tuple[np.ndarray, float]:
    """The z-scores of the known channels' couplings, and the eigenvalue of those that beats chance.

    The variances are corrected in place, since each estimate holds the pair's own coupling too.
    """
    size, total, one = len(known), np.float64(0), np.float32(1)
    couplings, scores = np.empty(size, np.float32), np.empty((size, size), np.float32)
    # Steady oscillators have a variance near 1, so locking that lasts the window is taken at its word.
    # The shorter the window, the more often independent narrow peaks keep step, and the tighter it must be.
    locked, locked_variance = np.float32(1 - 0.1 * min(rows / 240, 1)), np.float32(max(0.05, 1 / rows))
    # Channels with like spectra can cancel in the estimate by luck, so it is held to a share of their own.
    least = np.empty(size, np.float32)
    for i in range(size):
        least[i] = variances[i, i] / 4
    for i in range(size):
        for j in range(size):
            couplings[j] = abs(matrix[uint64(known[i]), uint64(known[j])])
        for j in range(size):
            u, r = variances[i, j], couplings[j]
            defined = (i != j) & (u == u) & (r == r)
            u = max(u, min(least[i], least[j]))
            v = min(one, u * (one + u) / (one + r * r))
            variances[i, j] = v if defined else one
            v = min(v, locked_variance) if r > locked else v
            scores[i, j] = (r / np.sqrt(v) - np.float32(mean)) * np.float32(1 / sd) if defined else 0
            total += v if defined else 0
    return scores, 2 * np.sqrt(size) + 2.5 * total / (size - 1)


def _rotate(values: Floats, vectors: Floats) -> Floats:
    """Loadings with one cluster in each column; eigenvectors would mix clusters of equal strength."""
    loadings = vectors * np.sqrt(values)
    if len(values) == 1:
        return np.ascontiguousarray(loadings)
    pivots = lapack.dgeqp3(vectors.T)[1][: len(values)] - 1
    left, _, right, _ = lapack.dgesvd(vectors[pivots].T)
    return loadings @ (left @ right)


@kernel
def _assign(scores: np.ndarray, loadings: Floats) -> Ints:
    """Each channel's column of largest loading, if it is well coupled to that column's core, or else -1."""
    size, count = loadings.shape
    groups, peaks = np.zeros(size, np.int64), np.zeros(count)
    for k in range(count):
        skew = 0.0
        for i in range(size):
            skew += loadings[i, k] ** 3
        for i in range(size):
            loadings[i, k] *= -1 if skew < 0 else 1
            if loadings[i, k] > loadings[i, groups[i]]:
                groups[i] = k
    for i in range(size):
        peaks[groups[i]] = max(peaks[groups[i]], loadings[i, groups[i]])
    cores, core_sizes = np.empty(size, np.int64), np.zeros(count)
    for i in range(size):
        central = loadings[i, groups[i]] >= peaks[groups[i]] / 2
        cores[i] = groups[i] if central else -1
        core_sizes[groups[i]] += central
    to_core, within = np.zeros(size), np.zeros(count)
    for i in range(size):
        total, group = 0.0, groups[i]
        for j in range(size):
            total += scores[i, j] if cores[j] == group else 0.0
        to_core[i] = total / max(core_sizes[group] - (cores[i] >= 0), 1)
        if cores[i] >= 0:
            within[group] += to_core[i] / core_sizes[group]
    for i in range(size):
        if to_core[i] < max(1.5, within[groups[i]] / 2):
            groups[i] = -1
    return groups
