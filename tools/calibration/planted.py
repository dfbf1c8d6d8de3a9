"""How well planted clusters are found, and whether their ids last."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from streamopn.simulate import Simulation, samples

from .signals import bands
from .table import table

LAYOUTS = {
    "Equal: 4 × 8 channels": {"channels": 32, "sizes": (8, 8, 8, 8)},
    "Unequal: 16, 10 and 6": {"channels": 32, "sizes": (16, 10, 6)},
    "Coupled: 2 × 16, PLV 0.25 between": {"channels": 32, "sizes": (16, 16), "between": 0.25},
    "Bystanders: 12 and 8 of 64": {"channels": 64, "sizes": (12, 8)},
    "Few channels: 4 and 3 of 8": {"channels": 8, "sizes": (4, 3)},
}


def apart(labels):
    """Each channel without a cluster is one of its own."""
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def measure(seed, layout, window, windows, rule="significant"):
    """The mean adjusted Rand index, and how often a planted cluster changed its id while it was found."""
    parameters = {"plv": 0.7, "seconds": window * windows, "seed": seed, **layout}
    simulation = Simulation("clusters", **parameters)
    truth, names = simulation.system.labels, simulation.info.channels
    scores, changes, last = [], 0, {}
    for frame in bands(samples("clusters", **parameters), window=window, clusters=rule)[::2]:
        labels, ids = np.full(len(truth), -1), {}
        for cluster in frame.clusters:
            members = [names.index(name) for name in cluster.channels]
            labels[members] = cluster.id
            for planted in range(truth.max() + 1):
                shared = np.sum(truth[members] == planted)
                if 2 * shared > max(len(members), np.sum(truth == planted)):
                    ids[planted] = cluster.id
        scores.append(adjusted_rand_score(apart(truth), apart(labels)))
        changes += sum(last.get(planted, ids[planted]) != ids[planted] for planted in ids)
        last = ids
    return np.mean(scores), changes


def rows(seed, windows):
    scores = []
    for name, layout in LAYOUTS.items():
        ours = [measure(seed, layout, window, windows) for window in (2, 4, 10)]
        paper = [measure(seed, layout, window, windows, "paper") for window in (2, 4, 10)]
        scores.append([score for score, _ in ours + paper])
        yield [name, *(f"{score:.2f}" for score in scores[-1]), str(ours[1][1] + ours[2][1])]
    yield ["Mean", *(f"{score:.3f}" for score in np.mean(scores, axis=0)), ""]


def report(seed, quick):
    table(
        "Planted clusters with a PLV of 0.7: adjusted Rand index",
        ["Layout", "2 s", "4 s", "10 s", "Paper, 2 s", "Paper, 4 s", "Paper, 10 s", "Id changes, 4 and 10 s"],
        rows(seed, 5 if quick else 40),
    )
