"""The papers' figures. Each function takes the seeds and returns a matplotlib figure."""

import numpy as np

import streamopn as so
from streamopn.simulate import samples

from . import clusters, networks
from .drawing import COLOURS, beside, draw_matrix, draw_network, draw_participation, panels

ROSSLER_ORDER = (1, 5, 6, 7, 8, 4, 3, 2)
COUPLED_ORDER = (1, 2, 4, 6, 8, 7, 5, 3)


def _by_pattern(axes, values, title):
    patterns = networks.pattern_sequence(values)
    for pattern in np.unique(patterns):
        points = values[:-1][patterns == pattern, :2]
        axes.plot(
            *points.T, ".", ms=1, color=COLOURS[pattern], label=f"π{pattern + 1}", zorder=2 + (pattern == 1)
        )
    axes.set(title=title, xlabel="x", ylabel="y")


def attractors(seeds):
    """Attractors coloured by pattern, over their networks"""
    figure, (top, bottom) = panels(2, 3, 7)
    _by_pattern(top[0], samples("henon", seconds=100), "Hénon map")
    draw_network(bottom[0], networks.henon_network(seeds[0]), "π4 is forbidden")
    for column, a, title in ((1, 0.165, "One route"), (2, 0.26, "A detour through π2")):
        _by_pattern(top[column], samples("rossler", a=a, rate=50, seconds=700), f"Rössler, a = {a}")
        draw_network(bottom[column], networks.rossler(a, seeds[0]).net, title, ROSSLER_ORDER)
    beside(top[2], markerscale=10)
    return figure


def simple_networks(seeds):
    """Networks of sawtooth waves and of noise"""
    figure, axes = panels(1, 3, 3.9)
    for panel, periods in zip(axes, ((2, 2, 3), (2, 3, 3)), strict=False):
        net = networks.network([networks.sawtooth_wave(periods)], 3)
        draw_network(panel, net, f"Sawtooth waves of periods {periods}")
    noise = networks.network(networks.stream("noise", channels=3, seconds=400), 3)
    draw_network(axes[2], noise, "Independent noise")
    return figure


def _sweep(run, values, seeds, name, critical):
    """Panels of f(π) and the entropies, and an empty third; also a function that draws a mean over seeds."""
    figure, axes = panels(3, 1, 7, sharex=True)

    def curve(panel, measure, label, colour, source=run, **style):
        table = np.array([[measure(source(value, seed)) for seed in seeds] for value in values])
        panel.fill_between(values, table.min(axis=1), table.max(axis=1), color=colour, alpha=0.2, linewidth=0)
        panel.plot(values, table.mean(axis=1), color=colour, label=label, linewidth=1.3, **style)

    for k in range(1, 9):
        # Dashes keep visible the curves that coincide.
        curve(
            axes[0], lambda r, k=k: r.f(k), f"π{k}", COLOURS[k - 1], linestyle="-" if k < 5 else (k, (3, 5))
        )
    curve(axes[1], lambda r: r.net.transition_entropy, "$H_T$", COLOURS[1])
    curve(axes[1], lambda r: r.net.pattern_entropy, "$H_O$", COLOURS[0])
    for label, value in critical.items():
        axes[0].text(value, 1.02, f"{label} = {value}", ha="center", transform=axes[0].get_xaxis_transform())
        for panel in axes:
            panel.axvline(value, color="grey", linestyle=":")
    axes[0].set(ylabel="f(π), without self-loops", ylim=(-0.01, 0.19))
    axes[1].set_ylabel("entropy (bits)")
    axes[2].set(xlabel=name, xlim=(values[0], values[-1]))
    beside(axes[0])
    beside(axes[1])
    return figure, axes[2], curve


def sweep_a(seeds):
    """One Rössler loses its phase coherence"""
    values = networks.grid(0.15, 0.25)
    figure, last, curve = _sweep(networks.rossler, values, seeds[:3], "a", {"$a_c$": 0.206})
    curve(last, float, "Hilbert phase of x", COLOURS[0], networks.hilbert_coherence_index)
    curve(last, lambda run: run.coherence_index[0], "phase of x + iy", COLOURS[1])
    last.set_ylabel("coherence index")
    beside(last)
    return figure


def sweep_kappa(seeds):
    """Three Rösslers lock, one after another"""
    critical = {"$κ_{c1}$": 0.036, "$κ_{c2}$": 0.077}
    figure, last, curve = _sweep(networks.three, networks.grid(0, 0.1), seeds[:3], "κ", critical)
    for k in range(3):
        curve(last, lambda run, k=k: run.omega[k], f"oscillator {k + 1}", COLOURS[k])
    last.set_ylabel("Ω (cycles per unit time)")
    beside(last)
    return figure


def locking_networks(seeds):
    """Networks on the way to synchrony"""
    figure, axes = panels(1, 3, 3.9)
    for panel, (kappa, state) in zip(axes, ((0.02, "none"), (0.06, "1–2"), (0.08, "all")), strict=True):
        draw_network(
            panel, networks.three(kappa, seeds[0]).net, f"κ = {kappa}: {state} locked", COUPLED_ORDER
        )
    return figure


def eigenvectors(seeds):
    """Matrices, their eigenvectors, and the clusters after trimming"""
    figure, rows = panels(2, 4, 5.4, width_ratios=(1.1, 0.8, 1.1, 1.3))
    numbers = np.arange(1, 13)
    for axes, between, title in zip(rows, (0, 0.2), ("Separate clusters", "Coupled clusters"), strict=True):
        matrix = clusters.three_clusters(between)
        found = so.eigen_clusters(matrix)
        draw_matrix(axes[0], matrix, title)
        axes[1].bar(numbers, found.eigenvalues, color=COLOURS[:3] + ["grey"] * 9)
        axes[1].axhline(1, color="grey", linestyle=":")
        axes[1].set(title="Eigenvalues", xlabel="rank", xticks=(1, 4, 8, 12), ylim=(0, 4.6))
        for k in range(3):
            axes[2].plot(numbers, found.eigenvectors[:, k], "o-", ms=4, color=COLOURS[k])
        axes[2].set(title="Their eigenvectors", xlabel="oscillator", xticks=(4, 8, 12), ylim=(-0.4, 0.7))
        draw_participation(axes[3], found, "After trimming")
    return figure


def single_cluster(seeds):
    """The single-cluster fit against participation"""
    figure, axes = panels(1, 1, 4)
    figure.set_figwidth(5)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(
        *np.hstack([clusters.one_cluster(seed) for seed in seeds]), "o", ms=3, color=COLOURS[0], alpha=0.6
    )
    axes.set(xlabel="ρ² of the single-cluster fit", ylabel="participation in the strongest cluster")
    axes.set_title(f"20 oscillators, 100 samples, {len(seeds)} runs")
    return figure


def chain(seeds):
    """The chain of 20 splits in two"""
    figure, rows = panels(2, 2, 5.6, width_ratios=(1, 2))
    titles = ("50,000 samples", "100 noisy samples")
    for axes, matrix, title in zip(rows, clusters.chain_matrices(seeds[0]), titles, strict=True):
        draw_matrix(axes[0], matrix, title)
        draw_participation(axes[1], so.eigen_clusters(matrix), "Clusters")
    return figure


FIGURES = [
    attractors,
    simple_networks,
    sweep_a,
    sweep_kappa,
    locking_networks,
    eigenvectors,
    single_cluster,
    chain,
]
