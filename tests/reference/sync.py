"""Synchrony of one window in plain numpy, pair by pair, written straight from the definitions."""

import math

import numpy as np
import scipy.linalg


def unit_phasors(values):
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        if np.iscomplexobj(values):
            values = values.astype(complex)
            return np.where(np.isfinite(values) & (values != 0), values / np.abs(values), np.nan)
        return np.exp(1j * values.astype(float))


def pairwise(window, measure):
    valid = np.isfinite(window)
    rows, channels = window.shape
    usable = 2 * valid.sum(axis=0) >= max(rows, 1)
    matrix = np.full((channels, channels), np.nan)
    for i in np.flatnonzero(usable):
        for j in np.flatnonzero(usable):
            both = valid[:, i] & valid[:, j]
            if 4 * both.sum() >= rows:
                matrix[i, j] = measure(window[both, i], window[both, j])
    return matrix


def plv(values):
    return pairwise(unit_phasors(values), lambda a, b: abs(np.mean(a * b.conj())))


def ciplv(values):
    def measure(a, b):
        mean = np.mean(a * b.conj())
        return abs(mean.imag) / np.sqrt(1 - mean.real**2) if 1 - mean.real**2 > 1e-11 else 0

    return pairwise(unit_phasors(values), measure)


def wpli(analytic):
    def measure(a, b):
        lag = a.imag * b.real - a.real * b.imag
        return abs(lag.sum()) / abs(lag).sum() if lag.any() else 0

    return pairwise(np.asarray(analytic, complex), measure)


def correlation(signals):
    def measure(a, b):
        return np.corrcoef(a, b)[0, 1] if np.ptp(a) and np.ptp(b) else np.nan

    return pairwise(np.asarray(signals, float), measure)


def trimmed(matrix, groups):
    """Labels, strengths and participation from the matrix with zeros between the groups."""
    labels, participation, found = np.full(len(matrix), -1), np.zeros(len(matrix)), []
    for group in set(groups) - {-1}:
        members = np.flatnonzero(groups == group)
        values, vectors = np.linalg.eigh(matrix[np.ix_(members, members)])
        if values[-1] > 1 + 1e-9:
            participation[members] = values[-1] * vectors[:, -1] ** 2
            found.append((values[-1], members))
    found.sort(key=lambda cluster: -cluster[0])
    for label, (_, members) in enumerate(found):
        labels[members] = label
    return labels, np.array([strength for strength, _ in found]), participation


def paper_clusters(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return trimmed(matrix, (values * vectors**2)[:, values > 1].argmax(axis=1))


def null_variance(phasors):
    n = len(phasors)
    spectra = np.fft.fft(phasors, 2 * n, axis=0)
    r = np.fft.ifft(abs(spectra) ** 2, axis=0)[1:n] / n
    weighted = r / (1 - np.arange(1, n) / n)[:, None]
    return np.clip((1 + 2 * (weighted.T @ r.conj()).real) / n, 1 / n, 1)


def margin(variance):
    return max(1 - variance / 0.05, 0)


def eigen_groups(scores, variance):
    channels = len(scores)
    groups, apart = np.full(channels, -1), ~np.eye(channels, dtype=bool)
    values, vectors = np.linalg.eigh(scores)
    kept = values > 2 * np.sqrt(channels) + 2.5 * channels * variance + margin(variance)
    if not kept.any():
        return groups
    values, vectors = values[kept], vectors[:, kept]
    pivots = scipy.linalg.qr(vectors.T, pivoting=True)[2][: len(values)]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    loadings = vectors * np.sqrt(values) @ left @ right
    loadings *= np.sign((loadings**3).sum(axis=0))
    for k in set(loadings.argmax(axis=1)):
        members = np.flatnonzero(loadings.argmax(axis=1) == k)
        core = members[loadings[members, k] >= loadings[members, k].max(initial=0) / 2]
        if len(core):
            to_core = scores[:, core].sum(axis=1) / np.maximum(apart[:, core].sum(axis=1), 1)
            members = members[to_core[members] >= max(1.5, to_core[core].mean() / 2)]
            parts = np.zeros(len(members), int)
            if ((scores < 1.5) & apart)[np.ix_(core, core)].mean() > 0.2 and 3 < len(members) < channels:
                split = eigen_groups(scores[np.ix_(members, members)], variance)
                parts = split if split.max() > 0 else parts
            groups[members] = np.where(parts < 0, -1, parts + groups.max() + 1)
    rest = np.flatnonzero(groups < 0)
    if 1 < len(rest) < channels and scores[np.ix_(rest, rest)].max() > 6:
        parts = eigen_groups(scores[np.ix_(rest, rest)], variance)
        groups[rest] = np.where(parts < 0, -1, parts + groups.max() + 1)
    return groups


def small_cluster(matrix, scores, variances, free, variance):
    """The best run of channels grown from the best free pair, if its evidence is enough."""
    grown, best, surplus = [free[scores[np.ix_(free, free)].max(axis=1).argmax()]], [], 0
    while rest := [channel for channel in free if channel not in grown]:
        pull = scores[np.ix_(rest, grown)].mean(axis=1)
        own = scores[np.ix_(grown, grown)].sum() / max(len(grown) * (len(grown) - 1), 1)
        if pull.max() < max(1.5, own / 2):
            break
        grown.append(rest[pull.argmax()])
        k, block = len(grown), np.ix_(grown, grown)
        apart = ~np.eye(k, dtype=bool)
        model = np.where(apart, min(matrix[block][apart].mean(), 0.75), 1)
        ratio = -(1 / variances[block][apart].mean() - 1) * np.linalg.slogdet(model)[1]
        if (evidence := ratio - math.log(math.comb(len(free), k)) - 2 * (k + 1 + margin(variance))) > surplus:
            best, surplus = grown[:], evidence
    return best


def significant_clusters(analytic):
    """The default rule for a window without holes, in float64 and with a full eigendecomposition."""
    phasors = unit_phasors(analytic)
    rows, channels = phasors.shape
    matrix = abs(phasors.T @ phasors.conj()) / rows
    apart = ~np.eye(channels, dtype=bool)
    u = null_variance(phasors)
    v = np.minimum(1, u * (1 + u) / (1 + matrix**2))
    most = np.where(matrix > 1 - 0.1 * min(rows / 240, 1), max(0.05, 1 / rows), 1)
    least = np.minimum(np.minimum.outer(u.diagonal(), u.diagonal()), 2 * matrix**2) / 4 / (1 + matrix**2)
    variances = np.maximum(v, least)
    scores = (matrix / np.sqrt(np.minimum(variances, most)) - 0.8862) / 0.4633 * apart
    variance = np.minimum(v, most)[apart].mean()
    groups = eigen_groups(scores, variance)
    while len(free := np.flatnonzero(groups < 0)) > 1 and (
        small := small_cluster(matrix, scores, variances, free, variance)
    ):
        groups[small] = groups.max() + 1
    return trimmed(matrix, groups)
