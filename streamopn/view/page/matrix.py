"""The matrix of phase locking, ordered by cluster."""

import math
from itertools import accumulate

import numpy as np
from bokeh.models import LinearColorMapper, Range1d

from streamopn.view.page import style
from streamopn.view.page.membership import PALETTE, shades
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, lacks_detail, short
from streamopn.view.page.plots import blank_plot, columns, hover, write

MOST_ROWS, MOST_NAMES, MOST_VALUES = 256, 20, 6
# The bars that mark the clusters lie between these distances from the matrix.
BAR = (0.012, 0.035)
REMEDY = "Run with <code>--matrices</code>, or make the report from the recording."


class MatrixPanel(Panel):
    def __init__(self) -> None:
        self._image, self._blocks = columns("plv"), columns("start", "stop", "colour")
        self._rows, self._values = (
            columns("start", "stop", "name", "ruled"),
            columns("x", "y", "label", "colour"),
        )
        self._names = columns("at", "label")
        self._across, self._down = Range1d(0, 1), Range1d(1, 0)
        plot = blank_plot(self._across, self._down, "square")
        mapper = LinearColorMapper(style.RAMP, low=0, high=1, nan_color=style.NO_PHASE)
        image = plot.image("plv", 0, 0, 1, 1, source=self._image, color_mapper=mapper)
        blocks = {"source": self._blocks, "color": "colour"}
        plot.quad(left="start", right="stop", top=-BAR[1], bottom=-BAR[0], **blocks)
        plot.quad(left=-BAR[1], right=-BAR[0], top="start", bottom="stop", **blocks)
        plot.quad("start", "stop", "start", "stop", fill_alpha=0, line_width=2, **blocks)
        write(plot, self._values, text_color="colour")
        write(plot, self._names, -0.05, "at", style.SMALL_TEXT, text_align="right")
        write(plot, self._names, "at", -0.05, style.SMALL_TEXT, text_align="left", angle=math.pi / 2)
        strips = {"source": self._rows, "fill_color": None, "line_color": "white", "line_alpha": "ruled"}
        rows = plot.quad(left=0, right=1, top="start", bottom="stop", **strips)
        across = plot.quad(left="start", right="stop", top=0, bottom=1, **strips)
        hover(plot, image, "PLV @plv{0.00}", attachment="right")
        hover(plot, rows, "@name", attachment="left", point_policy="follow_mouse")
        hover(plot, across, "@name", attachment="above", point_policy="follow_mouse")
        meaning = "The locking of each pair of channels. Sorted by cluster, so that each is a dark block."
        super().__init__("matrix", "Who keeps step with whom", meaning, plot, wide=False)
        self.layers = [Layer(self._draw, ("band", "moment"))]

    def _draw(self, choice: Choice) -> Changes:
        if (matrix := choice.moment.plv[choice.band]) is None:
            return self.empty(lacks_detail(choice, "matrices", REMEDY))
        channels, clusters = choice.history.header.channels, choice.moment.frame.sync[choice.band].clusters
        rows = {name: row for row, name in enumerate(channels)}
        members = [
            sorted(rows[name] for name in cluster.channels)
            for cluster in sorted(clusters, key=lambda c: c.id)
        ]
        order = list(dict.fromkeys([*(row for each in members for row in each), *range(len(channels))]))
        order = order[:: math.ceil(len(order) / MOST_ROWS)]
        plv = matrix[np.ix_(order, order)].astype(np.float32).round(2)
        edges = np.linspace(0, 1, len(order) + 1, dtype=np.float32)
        middles = (edges[1:] + edges[:-1]) / 2
        bounds = [count / len(channels) for count in accumulate(map(len, members), initial=0)]
        colours = [
            PALETTE[shade] for shade in shades(choice.moment.labels[choice.band][[m[0] for m in members]])
        ]
        names = [channels[row] for row in order]
        labels = [short(name, 10) for name in names] if len(names) <= MOST_NAMES else []
        ruled = np.full(len(names), bool(labels), np.uint8)
        margin = 0.06 + 0.023 * max(map(len, labels), default=-1)
        cells = [(y, x, v) for (y, x), v in np.ndenumerate(plv) if v == v] if len(plv) <= MOST_VALUES else []
        values = {
            "x": [float(middles[x]) for _, x, _ in cells],
            "y": [float(middles[y]) for y, _, _ in cells],
            "label": [f"{value:.2f}" for *_, value in cells],
            "colour": ["white" if value > 0.55 else style.INK for *_, value in cells],
        }
        ramp = f'<i class="ramp" style="background:linear-gradient(90deg,{",".join(style.RAMP[::33])})"></i>'
        thinned = f"<br>{len(order)} of {len(channels):,} channels" if len(order) < len(channels) else ""
        changes: Changes = {
            self._image: {"data": {"plv": [plv]}},
            self._blocks: {"data": {"start": bounds[:-1], "stop": bounds[1:], "colour": colours}},
            self._rows: {"data": {"start": edges[:-1], "stop": edges[1:], "name": names, "ruled": ruled}},
            self._names: {"data": {"at": middles[: len(labels)], "label": labels}},
            self._values: {"data": values},
            self._across: {"start": -margin, "end": 1.01},
            self._down: {"start": 1.01, "end": -margin},
        }
        return self.show(changes, f'<span class="key">PLV 0{ramp}1</span>{thinned}')
