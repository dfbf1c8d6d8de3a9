"""Ordinal measures in plain numpy: encode a whole stream, then count one window. It shares no code with ours.

A stream is (samples, channels), with NaN for what was lost. `breaks` are the samples that do not continue the
one before. A window is the samples from `start` to `stop - 1`.
"""

import itertools
import math

import numpy as np
from scipy import signal


def channel_patterns(values, order=2, delay=1, ties="rise", breaks=()):
    """The index of the pattern that ends at each sample of one channel, or -1."""
    values, span = np.asarray(values), (order - 1) * delay
    found = np.full(len(values), -1)
    if len(values) <= span:
        return found
    points = np.lib.stride_tricks.sliding_window_view(values, span + 1)[:, ::delay]
    index = {label: n for n, label in enumerate(itertools.permutations(range(order)))}
    found[span:] = [index[tuple(label)] for label in np.argsort(points, axis=1, kind="stable").tolist()]
    holes = np.cumsum(np.r_[0, ~np.isfinite(values)])
    found[span:][holes[span + 1 :] > holes[: -span - 1]] = -1
    for sample in breaks:
        found[sample : sample + span] = -1
    if order == 2 and ties != "rise":
        for t in span + np.flatnonzero((points[:, 0] == points[:, 1]) & (found[span:] >= 0)):
            found[t] = 1 if ties == "fall" else max(found[t - 1], 0)
    return found


def joint_patterns(stream, order=2, delay=1, ties="hold", breaks=()):
    """The same for all channels together, the first on top."""
    each = np.array([channel_patterns(column, order, delay, ties, breaks) for column in stream.T])
    joint = np.ravel_multi_index(np.maximum(each, 0), [math.factorial(order)] * len(each))
    return np.where((each < 0).any(axis=0), -1, joint)


def window_counts(patterns, size, span, start=0, stop=None):
    """Pattern counts and the transition matrix of one window of encoded patterns."""
    inside = patterns[max(start, 0) + span : stop]
    transitions = np.zeros((size, size), int)
    both = (inside[:-1] >= 0) & (inside[1:] >= 0)
    np.add.at(transitions, (inside[:-1][both], inside[1:][both]), 1)
    return np.bincount(inside[inside >= 0], minlength=size), transitions


def network_counts(stream, start=0, stop=None, order=2, delay=1, ties="hold", breaks=()):
    size = math.factorial(order) ** stream.shape[1]
    patterns = joint_patterns(stream[:stop], order, delay, ties, breaks)
    return window_counts(patterns, size, (order - 1) * delay, start)


def permutation_counts(stream, start=0, stop=None, order=3, delay=1, breaks=(), weighted=False):
    """(channels, order!) counts, or sums of the patterns' variances."""
    span, counts = (order - 1) * delay, []
    for column in stream[:stop].T:
        patterns = channel_patterns(column, order, delay, breaks=breaks)
        ends = np.flatnonzero(patterns >= 0)
        ends = ends[ends >= max(start, 0) + span]
        weights = column[ends[:, None] - delay * np.arange(order)].var(axis=1) if weighted else None
        counts.append(np.bincount(patterns[ends], weights, math.factorial(order)))
    return np.array(counts)


def entropy(counts):
    """Bits, or NaN if nothing was counted."""
    shares = counts[counts > 0] / (counts.sum() or 1)
    return -(shares * np.log2(shares)).sum() if len(shares) else math.nan


def transition_entropy(transitions):
    return entropy(transitions - np.diag(np.diag(transitions)))


def permutation_entropy(stream, start=0, stop=None, **options):
    return [entropy(counts) for counts in permutation_counts(stream, start, stop, **options)]


def smoothed(stream, cutoff, rate, breaks=()):
    """Each unbroken stretch through a Butterworth-4 low-pass that starts at rest on its first sample."""
    sections = signal.butter(4, cutoff, fs=rate, output="sos")
    result = np.full(stream.shape, np.nan)
    for column, out in zip(stream.T, result.T, strict=True):
        edges = {0, len(column), *breaks, *(np.flatnonzero(np.diff(np.isfinite(column))) + 1)}
        for start, stop in itertools.pairwise(sorted(edges)):
            if np.isfinite(column[start]):
                out[start:stop] = column[start] + signal.sosfilt(sections, column[start:stop] - column[start])
    return result
