"""One group's transition network."""

from functools import lru_cache

import numpy as np
from bokeh.models import Range1d
from bokeh.transform import linear_cmap

from streamopn.ordinal.labels import pattern_labels, pattern_name
from streamopn.view.latest import counted
from streamopn.view.page import style
from streamopn.view.page.matrix import REMEDY
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, key, lacks_detail
from streamopn.view.page.plots import blank_plot, columns, hover, ring, write

MOST_NODES, MOST_LINKS, MOST_NAMES = 256, 120, 36
# Up to this many nodes are large enough to hold their labels.
MOST_ROOMY = 8


@lru_cache(maxsize=16)
def _labels(channels: int, order: int) -> list[str]:
    return [label.replace("+", "↑").replace("-", "↓") for label in pattern_labels(channels, order)]


def _floats(**values: np.ndarray) -> dict[str, np.ndarray]:
    return {name: column.round(3).astype(np.float32) for name, column in values.items()}


class NetworkPanel(Panel):
    def __init__(self) -> None:
        self._nodes = columns("x", "y", "radius", "fill", "line", "words")
        self._names = columns("x", "y", "label", "colour", "angle")
        self._links = columns(
            "x0", "y0", "x1", "y1", "cx", "cy", "x", "y", "angle", "weight", "width", "size", "words"
        )
        plot = blank_plot(Range1d(-1.25, 1.25), Range1d(-1.25, 1.25), "square")
        shade = linear_cmap("weight", style.RAMP[28:92], 0, 1)
        plot.quadratic(
            "x0", "y0", "x1", "y1", "cx", "cy", source=self._links, line_width="width", color=shade
        )
        arrows = plot.scatter(
            "x", "y", "size", marker="triangle", angle="angle", source=self._links, color=shade, line_width=0
        )
        nodes = plot.circle(
            "x", "y", "radius", source=self._nodes, fill_color="fill", line_color="line", line_width=1.5
        )
        self._inside = write(plot, self._names, rem=style.LARGE_TEXT, text_color="colour")
        self._outside = write(plot, self._names, rem=style.TINY_TEXT, text_color="colour", angle="angle")
        hover(plot, nodes, "@words")
        hover(plot, arrows, "@words")
        meaning = (
            "A node is a pattern of rises ↑ and falls ↓ in the group's channels. "
            "Thick arrows are frequent moves."
        )
        super().__init__("network", "Transition network", meaning, plot, wide=False)
        self.layers = [Layer(self._draw, ("group", "moment"))]

    def _draw(self, choice: Choice) -> Changes:
        if choice.moment.networks is None:
            return self.empty(lacks_detail(choice, "counts", REMEDY))
        counts, links = choice.moment.networks[choice.group]
        if not counts.any():
            return self.empty("This window holds no pattern of the group: one of its channels is unusable.")
        settings = choice.history.header.settings
        labels = _labels(len(settings["groups"][choice.group]), settings["order"])
        shown = np.arange(len(counts))
        if len(counts) > MOST_NODES:
            shown = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_NAMES, np.count_nonzero(counts))])
        places = np.zeros(len(counts), complex)
        places[shown] = ring(len(shown)) * (
            1 if len(shown) <= MOST_ROOMY else 0.8 if len(shown) <= MOST_NAMES else 1.15
        )
        moves = links[links[:, 0] != links[:, 1]]
        drawn = moves[np.isin(moves[:, :2], shown).all(axis=1)]
        drawn = drawn[np.argsort(drawn[:, 2], kind="stable")][-MOST_LINKS:]
        legend = key(style.H_T, counted(len(moves), "link"))
        legend += key(style.RULE, f"{np.count_nonzero(counts == 0):,} of {len(counts):,} patterns never seen")
        if len(shown) < len(counts):
            legend += f"<br>drawn: the {len(shown)} commonest patterns"
        elif len(drawn) < len(moves):
            legend += f"<br>drawn: the {len(drawn)} heaviest links"
        elif settings["order"] > 2:
            legend += "<br>digits list the samples from the lowest up"
        arrows = self._draw_links(places, drawn, moves[:, 2].sum(), 5.5 if len(shown) <= MOST_ROOMY else 2.5)
        return self.show(self._draw_nodes(places, counts, shown, labels) | arrows, legend)

    def _draw_nodes(
        self, places: np.ndarray, counts: np.ndarray, shown: np.ndarray, labels: list[str]
    ) -> Changes:
        places, shares = places[shown], counts[shown] / counts.sum()
        seen, roomy = shares > 0, len(shown) <= MOST_ROOMY
        radius = 0.22 if roomy else min(0.06, 2.2 / len(shown))
        sizes = 0.8 + 0.2 * np.sqrt(shares / shares.max())
        nodes = _floats(x=places.real, y=places.imag, radius=radius * sizes) | {
            "fill": np.where(seen, style.H_T, style.BLANK).tolist(),
            "line": np.where(seen, "white", style.NO_PHASE).tolist(),
            "words": [
                f"{pattern_name(n)} {labels[n]}: " + (f"{share:.1%} of the window" if share else "never seen")
                for n, share in zip(shown, shares, strict=True)
            ],
        }
        if roomy:
            words, spots, turns = [labels[n] for n in shown], places, np.zeros(len(shown))
        else:
            # Outside the ring, along its radius, and never upside down.
            words = [labels[n] if len(labels[n]) <= 7 else pattern_name(n) for n in shown]
            words = words if len(shown) <= MOST_NAMES else []
            spots = places[: len(words)] * 1.32
            turns = np.angle(np.where(spots.real < -1e-9, -spots, spots))
        inks = np.where(seen, "white" if roomy else style.INK, style.GREY)[: len(words)].tolist()
        return {
            self._nodes: {"data": nodes},
            self._names: {
                "data": _floats(x=spots.real, y=spots.imag, angle=turns) | {"label": words, "colour": inks}
            },
            self._inside: {"visible": roomy},
            self._outside: {"visible": not roomy},
        }

    def _draw_links(self, places: np.ndarray, links: np.ndarray, total: int, thickest: float) -> Changes:
        start, stop, weights = (
            places[links[:, 0]],
            places[links[:, 1]],
            links[:, 2] / links[:, 2].max(initial=1),
        )
        # Each bends to its own side, so that a link and its reverse lie apart.
        bend = (start + stop) / 2 + 0.13j * (stop - start)
        along = 0.64
        tip = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * stop
        heading = np.angle((1 - along) * (bend - start) + along * (stop - bend)) - np.pi / 2
        ends = _floats(x0=start.real, y0=start.imag, x1=stop.real, y1=stop.imag, cx=bend.real, cy=bend.imag)
        widths = 0.6 + thickest * weights
        arrows = _floats(
            x=tip.real, y=tip.imag, angle=heading, weight=weights, width=widths, size=5 + 2.2 * widths
        )
        words = [
            f"{pattern_name(a)} → {pattern_name(b)}: {n / total:.1%} of moves" for a, b, n in links.tolist()
        ]
        return {self._links: {"data": ends | arrows | {"words": words}}}
