"""All streams at a glance: a tile for each, and a table."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from bokeh.models import GridBox, Range1d, TapTool

from streamopn.model.text import clock_time
from streamopn.view.latest import Latest, number
from streamopn.view.page import style
from streamopn.view.page.curves import H_T
from streamopn.view.page.events import table
from streamopn.view.page.panel import Changes, Panel, fill, html, key, short
from streamopn.view.page.plots import blank_plot, columns, hover, write

MOST_NAMES = 49
COLOURS = {
    "stalled": "#882255",
    "alerted": style.ALERT,
    "lacking samples or channels": style.GAP,
    "running": "#9fd0ee",
    "ended": style.NO_PHASE,
    "starting": style.RULE,
}
TITLES = ("stream", "state", H_T, "PLV", "clusters", "unusable", "lost", "lag", "alerts", "latest alert")


def _condition(latest: Latest) -> str:
    if latest.state == "stalled":
        return "stalled"
    if latest.alerted:
        return "alerted"
    if latest.impaired:
        return "lacking samples or channels"
    return latest.state


def _row(name: str, latest: Latest) -> list[tuple[str, bool]]:
    h_t, plv, clusters = latest.headline
    unusable, alert = len(latest.frame.unusable) if latest.frame else 0, latest.alert
    return [
        (short(name, 32), False),
        (latest.state, latest.state == "stalled"),
        *((words, False) for words in (number(h_t), number(plv), str(clusters))),
        *((f"{count:,}", count > 0) for count in (unusable, latest.lost)),
        (f"{latest.lag:,.1f} s", False),
        (f"{latest.alerts:,}", latest.alerts > 0),
        (f"{clock_time(alert.time)}: {alert.message}" if alert else "", False),
    ]


class Overview:
    def __init__(self) -> None:
        self.tiles, self._list = columns("x", "y", "size", "colour", "ink", "label", "words"), html("scroll")
        plot = blank_plot(Range1d(0, 1), Range1d(1, 0), "square")
        tiles = plot.rect("x", "y", "size", "size", source=self.tiles, fill_color="colour", line_color=None)
        write(plot, self.tiles, text_color="ink")
        hover(plot, tiles, "@words")
        plot.add_tools(TapTool(renderers=[tiles]))
        self._map = Panel(
            "tiles", "Streams", "A tile for each stream. Click one to open it.", plot, wide=False
        )
        meaning = (
            f"Stalled streams come first, then those that alerted lately. {H_T} is the mean of all groups."
        )
        self._table = Panel("table", "In need of a look", meaning, self._list, wide=True)
        self.root = GridBox(
            children=[(self._map.card, 0, 0), (self._table.card, 0, 1)], css_classes=["overview"]
        )

    def draw(self, streams: Sequence[tuple[str, Latest]], most_rows: int) -> Changes:
        side = math.ceil(math.sqrt(len(streams)))
        row, column = np.divmod(np.arange(len(streams)), side)
        conditions = [_condition(latest) for _, latest in streams]
        headlines = [(name, *latest.headline[:2]) for name, latest in streams]
        tiles = {
            "x": (column + 0.5) / side,
            "y": (row + 0.5) / side,
            "size": np.full(len(streams), 0.92 / side),
            "colour": [COLOURS[condition] for condition in conditions],
            "ink": [
                "white" if condition in ("stalled", "alerted") else style.INK for condition in conditions
            ],
            "label": [short(name, 70 // side) if len(streams) <= MOST_NAMES else "" for name, _ in streams],
            "words": [f"{name}: H_T {number(h_t)}, PLV {number(plv)}" for name, h_t, plv in headlines],
        }
        counts = Counter(conditions)
        legend = "".join(
            key(colour, name, f"{counts[name]:,}") for name, colour in COLOURS.items() if counts[name]
        )
        listed = sorted(streams, key=lambda stream: stream[1].concern)[:most_rows]
        share = f"{len(listed):,} of {len(streams):,}" if len(listed) < len(streams) else ""
        changes = {self.tiles: {"data": tiles}} | fill(
            self._list, table((_row(*each) for each in listed), TITLES)
        )
        return changes | self._map.read(legend) | self._table.read(share)
