"""Channels drawn one above another, each on its own scale: the raw signal, and the levels over time."""

import numpy as np
from bokeh.models import Range1d
from bokeh.plotting import figure

from streamopn.model.arrays import Floats
from streamopn.view.page import style
from streamopn.view.page.panel import Changes, Choice, key, short
from streamopn.view.page.plots import columns, hover, write

# With more channels than this, only the chosen group is drawn.
MOST_ROWS = 10


def chosen_rows(choice: Choice) -> list[int]:
    header = choice.history.header
    if len(header.channels) <= MOST_ROWS:
        return list(range(len(header.channels)))
    return [header.channels.index(name) for name in header.settings["groups"][choice.group]]


class Rows:
    def __init__(self, plot: figure, width: float) -> None:
        self._range = plot.y_range
        self._group, self._others = columns("x", "y"), columns("x", "y")
        self._names = columns("y", "y0", "y1", "label", "words")
        for source, colour in ((self._others, style.GREY), (self._group, style.H_T)):
            plot.line("x", "y", source=source, color=colour, line_width=width, line_join="round")
        plot.extra_x_ranges = {"card": Range1d(0, 1)}
        write(plot, self._names, 0.008, x_range_name="card", text_align="left", rem=style.SMALL_TEXT)
        strips = plot.hstrip("y0", "y1", source=self._names, fill_color=None, line_color=style.BLANK)
        hover(plot, strips, "@words", point_policy="follow_mouse")

    def draw(self, choice: Choice, x: np.ndarray, values: Floats) -> tuple[Changes, str]:
        """The changes and a legend. `values` has a row for each of `chosen_rows`."""
        header, rows = choice.history.header, chosen_rows(choice)
        names, tops = [header.channels[row] for row in rows], -np.arange(len(rows))
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        scaled = (values - ((low + high) / 2)[:, None]) / np.where(high > low, high - low, 1)[:, None]
        # Few distinct heights pack well in a report. One line draws many channels, with a NaN after each.
        heights = np.round(96 * scaled) / 150 + tops[:, None] - 0.63
        heights = np.pad(heights, ((0, 0), (0, 1)), constant_values=np.nan).astype(np.float32)
        in_group = np.isin(names, header.settings["groups"][choice.group])
        changes: Changes = {
            source: {"data": {"x": np.tile(np.append(x, x[-1]), chosen.sum()), "y": heights[chosen].ravel()}}
            for source, chosen in ((self._group, in_group), (self._others, ~in_group))
        }
        units = [header.units[row] if header.units else "" for row in rows]
        spans = [
            f"{least:.5g} to {most:.5g} {unit}" if least == least else "no samples"
            for least, most, unit in zip(low, high, units, strict=True)
        ]
        labels = {
            "y": (tops - max(0.1, 0.018 * len(rows))).tolist(),
            "y0": (tops - 1).tolist(),
            "y1": tops.tolist(),
            "label": [
                f"{short(name, 24)}    {short(span, 32)}" for name, span in zip(names, spans, strict=True)
            ],
            "words": [f"{name}: {span}" for name, span in zip(names, spans, strict=True)],
        }
        legend = key(style.H_T, "the chosen group") if len(header.settings["groups"]) > 1 else ""
        legend += "" if in_group.all() else key(style.GREY, "other channels")
        return changes | {self._names: {"data": labels}, self._range: {"start": -len(rows)}}, legend
