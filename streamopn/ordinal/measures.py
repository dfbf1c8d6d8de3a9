"""Pure functions of pattern counts.

Each takes counts, weights or frequencies along the last axis, with a place for every possible pattern, and
gives one value for each row. A row of zeros gives NaN. Entropies are in bits.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from streamopn.model.arrays import Floats
from streamopn.model.errors import InputError


def frequencies(counts: ArrayLike) -> Floats:
    """Each pattern's share of its row.

    >>> frequencies([3, 1, 0])
    array([0.75, 0.25, 0.  ])
    """
    counts = np.asarray(counts, np.float64)
    if not counts.ndim or (counts < 0).any():
        raise InputError("counts must be an array with no negative value, and a pattern in each column")
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=-1, keepdims=True)


def entropy(counts: ArrayLike) -> Floats:
    """Shannon entropy.

    >>> entropy([[2, 2, 0, 0], [5, 0, 0, 0]])
    array([1., 0.])
    """
    shares = frequencies(counts)
    return 0.0 - _mean_log(shares, shares)


def normalized_entropy(counts: ArrayLike) -> Floats:
    """Shannon entropy over its largest possible value: 0 to 1."""
    return entropy(counts) / math.log2(_size(counts))


def renyi_entropy(counts: ArrayLike, alpha: float = 2, *, normalized: bool = False) -> Floats:
    """Rényi entropy of order `alpha`, from 0 to infinity. Order 1 is Shannon's."""
    if _exponent("alpha", alpha) == 1:
        bits = entropy(counts)
    else:
        # Powers are taken relative to the largest share, so that a high order cannot underflow.
        shares = frequencies(counts)
        top = shares.max(axis=-1)
        relative = np.log2(_power_sum(shares / top[..., None], alpha) * top)
        bits = relative / (1 - alpha) - np.log2(top) + 0.0
    return bits / math.log2(_size(counts)) if normalized else bits


def tsallis_entropy(counts: ArrayLike, q: float = 2, *, normalized: bool = False) -> Floats:
    """Tsallis entropy (1 - Σp^q) / (q - 1). It has no unit; at `q` = 1 it is Shannon's, in nats."""
    if _exponent("q", q) == 1:
        value = entropy(counts) * math.log(2)
    else:
        value = (1 - _power_sum(frequencies(counts), q)) / (q - 1) + 0.0
    return value / tsallis_entropy(np.ones(_size(counts)), q) if normalized else value


def statistical_complexity(counts: ArrayLike) -> Floats:
    """Normalised entropy times the normalised Jensen–Shannon divergence from equal shares: 0 to 1."""
    size = _size(counts)
    uniform = np.full(size, 1 / size)
    largest = _divergence(np.eye(1, size)[0], uniform)
    return normalized_entropy(counts) * _divergence(frequencies(counts), uniform) / largest


def fisher_information(counts: ArrayLike) -> Floats:
    """How much the shares of neighbouring patterns differ: 0 to 1, and 1 for a single pattern."""
    shares = frequencies(counts)
    steps = np.square(np.diff(np.sqrt(shares))).sum(axis=-1) / 2
    return np.where(shares.max(axis=-1) == 1, 1.0, steps)[()]


def js_distance(counts: ArrayLike, other: ArrayLike) -> Floats:
    """The Jensen–Shannon distance: 0 for equal shares, 1 with no pattern in common.

    >>> js_distance([[1, 1, 0], [0, 0, 3]], [2, 2, 0])
    array([0., 1.])
    """
    if _size(counts) != _size(other):
        raise InputError(f"cannot compare {_size(counts)} patterns with {_size(other)}: use the same order")
    return np.sqrt(_divergence(frequencies(counts), frequencies(other)))


def missing_share(counts: ArrayLike) -> Floats:
    """The share of the possible patterns that never occurred."""
    return 1 - np.sign(frequencies(counts)).mean(axis=-1)


def _size(counts: ArrayLike) -> int:
    shape = np.shape(counts)
    if not shape or shape[-1] < 2:
        raise InputError(f"counts need a column for each of two or more patterns, not the shape {shape}")
    return shape[-1]


def _exponent(name: str, value: float) -> float:
    if not value >= 0:
        raise InputError(f"{name} must be 0 or more, not {value}")
    return value


def _mean_log(shares: Floats, values: Floats) -> Floats:
    return (shares * np.log2(np.where(shares > 0, values, 1))).sum(axis=-1)


def _power_sum(shares: Floats, power: float) -> Floats:
    # The sign leaves out absent patterns at a power of 0.
    return (np.sign(shares) * shares**power).sum(axis=-1)


def _divergence(first: Floats, second: Floats) -> Floats:
    middle = np.maximum((first + second) / 2, np.finfo(np.float64).tiny)
    return np.maximum((_mean_log(first, first / middle) + _mean_log(second, second / middle)) / 2, 0)
