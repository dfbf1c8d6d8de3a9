"""Agreement with ordpy and antropy, on a whole series and on a window that has slid along it."""

import math

import antropy
import numpy as np
import ordpy
import pytest

from streamopn import PermutationEntropy, TransitionNetwork
from streamopn.ordinal import measures
from streamopn.ordinal.graph import missing_link_share

NATS = math.log(2)
LENGTH, WINDOW = 500, 170

pytestmark = [
    pytest.mark.parametrize("order", [3, 4, 5, 6]),
    pytest.mark.parametrize("delay", [1, 2, 3]),
    pytest.mark.parametrize("ties", [False, True]),
    pytest.mark.parametrize("window", [None, WINDOW]),
]


def close(value):
    return pytest.approx(value, abs=1e-9, rel=0)


def fed(accumulator, ties, seed=0):
    """The accumulator after a noisy rhythm in blocks, and the samples that it should now cover."""
    series = 2 * np.sin(np.arange(LENGTH) / 3) + np.random.default_rng(seed).normal(size=LENGTH)
    series = series.round() if ties else series
    for block in np.array_split(series, 7):
        accumulator.update_many(block)
    return accumulator, series[-(accumulator.window or LENGTH) :]


def test_measures_of_patterns(order, delay, ties, window):
    pe, series = fed(PermutationEntropy(1, window, order, delay), ties)
    counts, embedding = pe.pattern_counts[0], {"dx": order, "taux": delay}
    patterns, shares = ordpy.ordinal_distribution(series, **embedding)
    theirs = {"".join(map(str, pattern)): share for pattern, share in zip(patterns, shares, strict=True)}
    assert pe.pattern_frequencies[0] == close([theirs.get(label, 0) for label in pe.labels])
    assert pe.entropy[0] == close(antropy.perm_entropy(series, order, delay))
    assert pe.entropy[0] == close(ordpy.permutation_entropy(series, base=2, normalized=False, **embedding))
    assert pe.normalized_entropy[0] == close(antropy.perm_entropy(series, order, delay, normalize=True))
    assert (measures.normalized_entropy(counts), measures.statistical_complexity(counts)) == close(
        ordpy.complexity_entropy(series, **embedding)
    )
    exponents = [0.5, 1, 2, 7]
    assert [measures.renyi_entropy(counts, alpha, normalized=True) for alpha in exponents] == close(
        ordpy.renyi_entropy(series, exponents, **embedding)
    )
    assert [measures.tsallis_entropy(counts, q, normalized=True) for q in exponents] == close(
        ordpy.tsallis_entropy(series, exponents, **embedding)
    )
    assert measures.fisher_information(counts) == close(ordpy.fisher_shannon(series, **embedding)[1])
    assert measures.missing_share(counts) == close(ordpy.missing_patterns(series, **embedding)[1])

    other, other_series = fed(PermutationEntropy(1, window, order, delay), ties, seed=1)
    assert measures.js_distance(counts, other.pattern_counts[0]) == close(
        ordpy.permutation_js_distance([series, other_series], **embedding)
    )
    weighted, _ = fed(PermutationEntropy(1, window, order, delay, weighted=True), ties)
    assert weighted.normalized_entropy[0] == close(ordpy.weighted_permutation_entropy(series, **embedding))
    several, _ = fed(PermutationEntropy(1, window, order, [delay, 4]), ties)
    assert several.entropy.mean() == close(antropy.perm_entropy(series, order, [delay, 4]))


def test_measures_of_networks(order, delay, ties, window):
    net, series = fed(TransitionNetwork(1, window, order, delay), ties)
    theirs = _, links, weights = ordpy.ordinal_network(series, dx=order, taux=delay)
    ours = {(source, target): weight for source, target, weight in net.to_networkx().edges(data="weight")}
    assert ours == close(dict(zip(relabelled(links), weights, strict=True)))
    assert net.node_entropy * NATS == close(ordpy.global_node_entropy(theirs))
    # ordpy finds missing links at delay 1 only, and is slow to list them.
    if delay == 1:
        share = ordpy.missing_links(theirs, dx=order, return_missing=False)
        assert missing_link_share(net.links, 1, order, delay) == close(share)
        assert len(net.forbidden_links) / (math.factorial(order) * order) == close(share)
    if delay == 1 and order < 5:
        labels, missing = net.labels, ordpy.missing_links(theirs, dx=order)[0]
        assert {(labels[a], labels[b]) for a, b in net.forbidden_links} == set(relabelled(missing))


def relabelled(links):
    return [(source.replace("|", ""), target.replace("|", "")) for source, target in links]
