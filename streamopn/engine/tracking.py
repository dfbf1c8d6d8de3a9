"""Giving clusters an identity that lasts from one clustering to the next."""

from collections import Counter
from collections.abc import Sequence

from streamopn.model.records import Cluster
from streamopn.model.state import Stateful
from streamopn.sync.clusters import Clusters


class ClusterTracker(Stateful):
    """Names clusters. One keeps the id and the `since` of the last one that it overlaps best.

    The two must share at least half the channels of the smaller. In a split or a merger the best overlap
    (Jaccard's index) inherits. An id is never used again once its cluster is gone.

    >>> import numpy as np
    >>> tracker = ClusterTracker(["a", "b", "c"])
    >>> for sample, labels in [(100, [0, 0, -1]), (200, [0, 0, 0])]:
    ...     (cluster,) = tracker.update(Clusters(np.array(labels), np.array([1.9]), np.ones(3)), sample)
    ...     print(cluster.id, cluster.since, cluster.channels)
    0 100 ['a', 'b']
    0 100 ['a', 'b', 'c']
    """

    _saved = ("_labels", "_identities", "_next_id")

    def __init__(self, channel_names: Sequence[str]) -> None:
        self._names = list(channel_names)
        # Of the last clustering: each channel's label, and each label's [id, since, size].
        self._labels = [-1] * len(self._names)
        self._identities: list[list[int]] = []
        self._next_id = 0

    def update(self, found: Clusters, sample: int) -> list[Cluster]:
        """The clusters found in the window that ends at `sample`, strongest first."""
        labels = found.labels.tolist()
        clusters = [Cluster(-1, sample, [], strength, []) for strength in found.strengths.tolist()]
        if clusters:
            for name, label, share in zip(self._names, labels, found.participation.tolist(), strict=True):
                if label >= 0:
                    clusters[label].channels.append(name)
                    clusters[label].participation.append(share)
            self._identify(clusters, labels)
        self._labels = labels
        self._identities = [[cluster.id, cluster.since, len(cluster.channels)] for cluster in clusters]
        return clusters

    def _identify(self, clusters: list[Cluster], labels: list[int]) -> None:
        matches = []
        for (old, new), shared in Counter(zip(self._labels, labels, strict=True)).items():
            if old >= 0 and new >= 0:
                sizes = self._identities[old][2], len(clusters[new].channels)
                if 2 * shared >= min(sizes):
                    matches.append((-shared / (sum(sizes) - shared), self._identities[old][:2], new))
        taken = set()
        for _, (identity, since), new in sorted(matches):
            if identity not in taken and clusters[new].id < 0:
                taken.add(identity)
                clusters[new].id, clusters[new].since = identity, since
        for cluster in clusters:
            if cluster.id < 0:
                cluster.id = self._next_id
                self._next_id += 1
