"""The axis that the timelines share, with the alerts, markers, gaps and cursor drawn across them."""

import numpy as np
from bokeh.models import (
    AdaptiveTicker,
    BoxZoomTool,
    DatetimeTicker,
    DatetimeTickFormatter,
    NumeralTickFormatter,
    PrintfTickFormatter,
    Range1d,
)
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from streamopn.model.arrays import Floats
from streamopn.model.text import clock_time, is_date
from streamopn.view.history import History
from streamopn.view.page import style
from streamopn.view.page.events import describe
from streamopn.view.page.panel import Changes, Choice, Layer, short
from streamopn.view.page.plots import blank_plot, columns, hover, write

# About how many small letters fit across a timeline.
LETTERS = 100


def on_axis(history: History, times: ArrayLike) -> Floats:
    """Bokeh counts dates in milliseconds."""
    return np.asarray(times, float) * (1000 if is_date(history.timeline.course.start) else 1)


def _reach(history: History) -> tuple[float, float]:
    course = history.timeline.course
    times = [course.start, course.stop]
    if history.whole:
        # A report hides no event, though it lie before the first frame or after the last.
        runs = (*history.markers.items, *history.gaps.items)
        times += course.place(
            [event.sample for event in (*history.alerts, *(run.first for run in runs))]
        ).tolist()
    margin = max(max(times) - min(times), history.header.settings["window"]) / 200
    return min(times) - margin, max(times) + margin


class TimeAxis:
    def __init__(self) -> None:
        self.range = Range1d(0, 1)
        self.layers = [Layer(self._span), Layer(self._events), Layer(self._cursor, ("moment",))]
        self._plots: list[figure] = []
        self._alerts, self._markers = columns("x", "words"), columns("x", "words", "label", "label_x")
        self._gaps, self._now = columns("x0", "x1", "words"), columns("x")
        day = dict.fromkeys(("minutes", "hourmin", "hours"), "%H:%M") | {"days": "%b %d"}
        second = dict.fromkeys(("seconds", "minsec"), "%H:%M:%S")
        self._dates = {"ticker": DatetimeTicker(), "formatter": DatetimeTickFormatter(**day, **second)}
        self._seconds = {"ticker": AdaptiveTicker(), "formatter": PrintfTickFormatter(format="%f s")}

    def plot(self, y_range: Range1d, *, labelled: bool = False, scale: bool = True) -> figure:
        """A timeline, which may be `labelled` with the markers. A drag zooms in on all of them."""
        plot = blank_plot(self.range, y_range)
        plot.update(
            min_border_left=32,
            min_border_right=12,
            min_border_top=6,
        )
        plot.xaxis[0].update(visible=True, **self._seconds)
        plot.yaxis[0].update(visible=True, formatter=NumeralTickFormatter(format="0.0"))
        plot.yaxis.ticker.desired_num_ticks = 4
        if not scale:
            # Unseen, but as wide as the other timelines' scales, so that they all line up.
            plot.yaxis[0].update(major_label_text_color="white", ticker=[0])
        plot.add_tools(BoxZoomTool(dimensions="width"))
        plot.extra_y_ranges = {"card": Range1d(0, 1)}
        card = {"y_range_name": "card"}
        gaps = plot.vstrip("x0", "x1", source=self._gaps, color=style.GAP, fill_alpha=0.2, line_alpha=0.45)
        markers = plot.vspan("x", source=self._markers, line_color=style.FAINT, line_dash="dotted")
        plot.vspan("x", source=self._alerts, line_color=style.ALERT, line_width=1.2, **card)
        alerts = plot.scatter(
            "x", 0.035, source=self._alerts, marker="triangle", size=11, color=style.ALERT, **card
        )
        plot.vspan("x", source=self._now, line_color=style.INK, line_width=2, line_alpha=0.6, **card)
        if labelled:
            place = {"text_align": "left", "x_offset": 3}
            write(plot, self._markers, "label_x", 0.95, rem=style.SMALL_TEXT, **place, **card)
        for renderer in (gaps, markers, alerts):
            hover(plot, renderer, "@words", point_policy="follow_mouse", attachment="vertical")
        self._plots.append(plot)
        return plot

    def _span(self, choice: Choice) -> Changes:
        history = choice.history
        start, end = on_axis(history, _reach(history)).tolist()
        ticks = self._dates if is_date(history.timeline.course.start) else self._seconds
        changes: Changes = {self.range: {"start": start, "end": end}}
        return changes | {plot.below[0]: ticks for plot in self._plots}

    def _events(self, choice: Choice) -> Changes:
        history, course = choice.history, choice.history.timeline.course
        markers, gaps = history.markers.items, history.gaps.items
        times = course.place([run.first.sample for run in markers])
        # A label is cut to the room on its right. That of the last marker to scroll out stays at the edge.
        start, end = _reach(history)
        label_times = np.maximum(times, start)
        room = np.diff(label_times, append=end) * LETTERS / (end - start)
        alerts = {
            "x": on_axis(history, course.place([alert.sample for alert in history.alerts])),
            "words": [f"{clock_time(alert.time)}: {alert.message}" for alert in history.alerts],
        }
        marked = {
            "x": on_axis(history, times),
            "label_x": on_axis(history, label_times),
            "words": [describe(run, history) for run in markers],
            "label": [
                short(describe(run, history), int(min(letters, 24))) if letters >= 3 else ""
                for run, letters in zip(markers, room, strict=True)
            ],
        }
        lost = {
            "x0": on_axis(history, course.place([run.first.sample for run in gaps])),
            "x1": on_axis(history, course.place([run.stop for run in gaps])),
            "words": [describe(run, history) for run in gaps],
        }
        return {self._alerts: {"data": alerts}, self._markers: {"data": marked}, self._gaps: {"data": lost}}

    def _cursor(self, choice: Choice) -> Changes:
        history = choice.history
        times = history.timeline.course.place([choice.moment.frame.sample] if history.whole else [])
        return {self._now: {"data": {"x": on_axis(history, times).tolist()}}}
