"""The timelines of the entropies and of synchrony."""

import numpy as np
from bokeh.models import ColumnDataSource, Range1d
from bokeh.plotting import figure

from streamopn.view.latest import number
from streamopn.view.page import style
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, key
from streamopn.view.page.plots import columns, hover
from streamopn.view.page.time_axis import TimeAxis, on_axis

H_O, H_T = "H<sub>O</sub>", "H<sub>T</sub>"
# In bits. A steady entropy then draws a steady line, and not its rounding noise.
LEAST_SPAN = 1.0


def _curves(plot: figure, lines: ColumnDataSource, area: ColumnDataSource, tip: str, **colours: str) -> None:
    """An area behind a line for each named column. The last line carries the hover."""
    plot.ygrid.grid_line_color = style.RULE
    plot.patch("x", "y", source=area, fill_color=style.FAINT, fill_alpha=0.3, line_color=None)
    for name, colour in colours.items():
        line = plot.line("x", name, source=lines, color=colour, line_width=2, line_join="round")
    hover(plot, line, tip, mode="vline", line_policy="nearest")


class EntropyPanel(Panel):
    def __init__(self, axis: TimeAxis) -> None:
        self._lines, self._spread, self._range = columns("x", "h_o", "h_t"), columns("x", "y"), Range1d(0, 1)
        plot = axis.plot(self._range, labelled=True)
        tip = f"{H_T} @h_t{{0.000}} bits<br>{H_O} @h_o{{0.000}} bits"
        _curves(plot, self._lines, self._spread, tip, h_o=style.H_O, h_t=style.H_T)
        meaning = (
            f"How varied the group's patterns ({H_O}) and its moves between them ({H_T}) are. "
            "Lower is more orderly."
        )
        super().__init__("entropy", "Entropy, in bits", meaning, plot, wide=True)
        self.layers = [
            Layer(self._all_groups),
            Layer(self._group, ("group",)),
            Layer(self._readings, ("group", "moment")),
        ]

    def _all_groups(self, choice: Choice) -> Changes:
        course, groups = choice.history.timeline.course, len(choice.moment.frame.h_t)
        values = np.nan_to_num(course.extremes(slice(2 * groups)))
        low, high = np.mean(values) + np.array([-0.6, 0.64]) * max(np.ptp(values), LEAST_SPAN)
        times, spread = course.ribbon(slice(groups, 2 * groups)) if groups > 1 else np.empty((2, 0))
        return {
            self._spread: {"data": {"x": on_axis(choice.history, times), "y": spread}},
            self._range: {"start": low, "end": high},
        }

    def _group(self, choice: Choice) -> Changes:
        course = choice.history.timeline.course
        h_o, h_t = (course.line(n).astype(np.float32) for n in course.entropy_columns(choice.group))
        return {
            self._lines: {"data": {"x": on_axis(choice.history, course.line_times()), "h_o": h_o, "h_t": h_t}}
        }

    def _readings(self, choice: Choice) -> Changes:
        frame, group = choice.moment.frame, choice.group
        spread = key(style.RULE, f"{H_T} of all groups") if len(frame.h_t) > 1 else ""
        return self.read(
            spread
            + key(style.H_O, H_O, number(frame.h_o[group]))
            + key(style.H_T, H_T, number(frame.h_t[group]))
        )


class SynchronyPanel(Panel):
    def __init__(self, axis: TimeAxis) -> None:
        self._lines, self._chance = columns("x", "plv", "chance", "ciplv"), columns("x", "y")
        plot = axis.plot(Range1d(0, 1.05))
        plot.yaxis.ticker = [0, 0.5, 1]
        tip = "PLV @plv{0.000}<br>ciPLV @ciplv{0.000}<br>chance @chance{0.000}"
        _curves(plot, self._lines, self._chance, tip, ciplv=style.CIPLV, plv=style.PLV)
        meaning = (
            "How well the channels' rhythms keep step, over all pairs: 1 is locked. "
            "ciPLV leaves out locking with no lag."
        )
        super().__init__("synchrony", "Phase locking", meaning, plot, wide=True)
        self.layers = [Layer(self._band, ("band",)), Layer(self._readings, ("band", "moment"))]

    def _band(self, choice: Choice) -> Changes:
        history, course = choice.history, choice.history.timeline.course
        where = dict(zip(("plv", "chance", "ciplv"), course.band_columns(choice.band), strict=True))
        times, area = course.ribbon(slice(where["chance"], where["chance"] + 1), from_zero=True)
        lines = {name: course.line(column).astype(np.float32) for name, column in where.items()}
        return {
            self._lines: {"data": {"x": on_axis(history, course.line_times()), **lines}},
            self._chance: {"data": {"x": on_axis(history, times), "y": area}},
        }

    def _readings(self, choice: Choice) -> Changes:
        band = choice.moment.frame.sync[choice.band]
        return self.read(
            key(style.RULE, "chance", number(band.chance_plv))
            + key(style.CIPLV, "ciPLV", number(band.mean_ciplv))
            + key(style.PLV, "mean PLV", number(band.mean_plv))
        )
