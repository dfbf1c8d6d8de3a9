"""What the figures share."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import FancyArrowPatch

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999933"]
GREY = "#c8c8c8"


def panels(rows, columns, height, **options):
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 11})
    return plt.subplots(rows, columns, figsize=(11, height), layout="constrained", **options)


def beside(axes, **options):
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, **options)


def draw_network(axes, net, title, order=None):
    """Patterns around a circle, in this `order` of their numbers; links as wide as they are frequent."""
    count = len(net.names)
    angles = np.pi / 2 - 2 * np.pi * np.argsort(order or range(count)) / count
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    _, sources, targets, counts = net.links.changes()
    for source, target, weight in zip(sources, targets, counts / counts.max(), strict=True):
        arrow = FancyArrowPatch(
            places[source],
            places[target],
            arrowstyle="-|>",
            connectionstyle="arc3,rad=0.07",
            mutation_scale=11,
            shrinkA=17,
            shrinkB=17,
            linewidth=0.3 + 2.2 * weight,
            color="#333333",
            alpha=0.35 + 0.65 * weight,
        )
        axes.add_patch(arrow)
    for pattern, place in enumerate(places):
        seen = pattern not in net.forbidden_patterns
        axes.scatter(*place, s=850, c="white", edgecolors=COLOURS[pattern] if seen else GREY, linewidths=2.5)
        label = f"{net.names[pattern]}\n{net.labels[pattern].replace('-', '−')}"
        axes.text(*place, label, ha="center", va="center", size=8, color="black" if seen else "#999999")
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect=1)
    axes.set_title(f"{title}\n$H_O$ = {net.pattern_entropy:.3f}, $H_T$ = {net.transition_entropy:.3f}")
    axes.axis("off")


def draw_matrix(axes, matrix, title):
    edge = len(matrix) + 0.5
    image = axes.imshow(matrix, vmin=0, vmax=1, cmap="viridis", extent=(0.5, edge, edge, 0.5))
    ticks = range(4, len(matrix) + 1, 4)
    axes.set(title=title, xticks=ticks, yticks=ticks, xlabel="oscillator")
    axes.figure.colorbar(image, shrink=0.7).ax.set_title("PLV", size=9)


def draw_participation(axes, found, title):
    for label, members in enumerate(found.members):
        strength = f"λ = {found.strengths[label]:.2f}"
        axes.bar(np.add(members, 1), found.participation[members], color=COLOURS[label], label=strength)
    axes.set(title=title, xlabel="oscillator", ylabel="participation", ylim=(0, 1.2), yticks=(0, 0.5, 1))
    axes.set_xticks(range(4, len(found.labels) + 1, 4))
    axes.legend(loc="upper center", ncols=3, frameon=False, fontsize=8, columnspacing=0.8, handlelength=1)
