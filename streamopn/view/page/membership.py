"""Which cluster each channel belongs to, over time."""

import math

import numpy as np
from bokeh.models import LinearColorMapper, Range1d

from streamopn.view.history import COLOURS, NO_CLUSTER, NO_PHASE
from streamopn.view.page import style
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, key, short
from streamopn.view.page.plots import columns, hover, write
from streamopn.view.page.time_axis import TimeAxis, on_axis

MOST_ROWS, MOST_NAMES = 256, 9
NO_FRAME = NO_PHASE - 1
PALETTE = ("white", style.NO_PHASE, style.BLANK, *style.CLUSTERS)


def shades(labels: np.ndarray) -> np.ndarray:
    """Each label's place in the palette."""
    return (np.where(labels < 0, labels, labels % COLOURS) - NO_FRAME).astype(np.uint8)


def standing(label: int) -> str:
    return {NO_CLUSTER: "in no cluster", NO_PHASE: "unusable"}.get(label, f"cluster {label // COLOURS}")


class MembershipPanel(Panel):
    def __init__(self, axis: TimeAxis) -> None:
        self._image, self._rows = columns("shade", "id", "x", "width"), columns("y0", "y1", "name")
        plot = axis.plot(Range1d(0, 1), scale=False)
        self._names = columns("y", "label", "width")
        plot.extra_x_ranges = {"card": Range1d(0, 1)}
        names = {"x_range_name": "card", "level": "overlay"}
        plot.hbar(
            "y", 0.1, "width", source=self._names, color="white", fill_alpha=0.85, line_color=None, **names
        )
        write(plot, self._names, 0.006, text_align="left", rem=style.SMALL_TEXT, **names)
        mapper = LinearColorMapper(PALETTE, low=-0.5, high=len(PALETTE) - 0.5)
        image = plot.image(
            "shade", "x", 0, "width", 1, source=self._image, color_mapper=mapper, level="image"
        )
        rows = plot.hstrip("y0", "y1", source=self._rows, color=None)
        hover(plot, image, "cluster @id{0}", attachment="right")
        hover(plot, rows, "@name", attachment="left", point_policy="follow_mouse")
        meaning = (
            "A row for each channel. Channels of one colour keep step together; a cluster keeps its colour."
        )
        super().__init__("membership", "Clusters over time", meaning, plot, wide=True)
        self.layers = [Layer(self._draw, ("band",))]

    def _draw(self, choice: Choice) -> Changes:
        history, course = choice.history, choice.history.timeline.course
        stride = math.ceil(len(history.header.channels) / MOST_ROWS)
        names = history.header.channels[::stride]
        labels = course.labels(choice.band, 1500 if history.whole else 600, NO_FRAME)[::stride][::-1]
        start, stop = on_axis(history, [course.start, course.stop])
        ids = np.where(labels < 0, np.nan, labels // COLOURS).astype(np.float32)
        edges = np.linspace(1, 0, len(names) + 1)
        named = [short(name, 24) for name in names] if len(names) <= MOST_NAMES else []
        tags = {"y": edges[: len(named)] - 0.5 / len(names), "label": named}
        tags["width"] = [0.014 + 0.0088 * len(name) for name in named]
        legend = key(style.BLANK, "in no cluster") + key(style.NO_PHASE, "unusable")
        changes: Changes = {
            self._image: {
                "data": {"shade": [shades(labels)], "id": [ids], "x": [start], "width": [stop - start]}
            },
            self._rows: {"data": {"y0": edges[1:], "y1": edges[:-1], "name": names}},
            self._names: {"data": tags},
        }
        return changes | self.read(legend)
