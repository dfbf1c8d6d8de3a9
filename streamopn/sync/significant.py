"""Clusters that beat chance."""

from dataclasses import dataclass

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from streamopn.model.arrays import Floats, Ints, for_kernel
from streamopn.model.errors import InputError
from streamopn.model.kernel import kernel
from streamopn.sync.arguments import as_mask
from streamopn.sync.blas import one_thread
from streamopn.sync.chance import (
    HALF_NORMAL,
    RAYLEIGH,
    Null,
    as_sync,
    mean_root,
    null_variance,
    spike_factor,
    standardised,
)
from streamopn.sync.clusters import Clusters, trim
from streamopn.sync.correlation import CorrelationMatrix
from streamopn.sync.eigen_groups import eigen_groups
from streamopn.sync.matrix import SyncMatrix
from streamopn.sync.small_clusters import add_small_clusters


@dataclass(frozen=True, eq=False)
class SignificantClusters(Clusters):
    """`Clusters`, with the level that they beat."""

    # The mean PLV (or absolute correlation) of independent channels with these spectra.
    chance: float


def significant_clusters(
    analytic: ArrayLike | SyncMatrix | CorrelationMatrix,
    chosen: ArrayLike | None = None,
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
    known = (sums.usable & as_mask(chosen, sums.channels) & ~np.isnan(matrix.diagonal())).nonzero()[0]
    if isinstance(sums, SyncMatrix):
        return _beat_chance(sums.phasors, matrix, known, RAYLEIGH)
    return _beat_chance(standardised(sums.signals), matrix, known, HALF_NORMAL)


def _beat_chance(window: np.ndarray, matrix: Floats, known: Ints, null: Null) -> SignificantClusters:
    groups, chance = np.full(len(known), -1), np.nan
    with one_thread:
        if len(known) > 1:
            variances = null_variance(window, known)
            chance = null.mean * mean_root(variances)
            if null is HALF_NORMAL:
                variances *= spike_factor(window.real[:, known], matrix[known][:, known])
            scores, variance = _score(variances, matrix, known, len(window), null.mean, null.sd)
            # A long window has power to spare, which is spent on fewer false clusters.
            margin = null.margin + max(1 - variance / 0.05, 0)
            groups = eigen_groups(scores, variance, margin)
            add_small_clusters(groups, scores, variances, matrix, known, null.parts, 2 + 2 * margin)
        return SignificantClusters(*trim(matrix, groups, known), chance)


@kernel(fastmath={"reassoc"})
def _score(
    variances: np.ndarray, matrix: Floats, known: Ints, rows: int, mean: float, sd: float
) -> tuple[np.ndarray, float]:
    """The z-scores of the known channels' couplings, and the mean of their null variances.

    The variances are corrected in place.
    """
    size, total, one = len(known), np.float64(0), np.float32(1)
    couplings, own = np.empty(size, np.float32), np.empty(size, np.float32)
    scores = np.empty((size, size), np.float32)
    # Steady oscillators have a variance near 1, so locking that lasts the window is taken at its word.
    # The shorter the window, the more often independent narrow peaks keep step, and the tighter it must be.
    locked, locked_variance = np.float32(1 - 0.1 * min(rows / 240, 1)), np.float32(max(0.05, 1 / rows))
    for i in range(size):
        own[i] = variances[i, i]
    for i in range(size):
        for j in range(size):
            couplings[j] = abs(matrix[uint64(known[i]), uint64(known[j])])
        for j in range(size):
            u, r = variances[i, j], couplings[j]
            defined = (i != j) & (u == u) & (r == r)
            # The estimate holds the pair's own coupling too, which this takes out.
            v = min(one, u * (one + u) / (one + r * r))
            most = locked_variance if r > locked else one
            total += min(v, most) if defined else 0
            # Its terms can also cancel by luck, so a high score must stand on the channels' own variances.
            v = max(v, min(own[i], own[j], np.float32(2) * r * r) / np.float32(4) / (one + r * r))
            variances[i, j] = v if defined else one
            score = (r / np.sqrt(min(v, most)) - np.float32(mean)) * np.float32(1 / sd)
            scores[i, j] = score if defined else 0
    return scores, total / (size * (size - 1))
