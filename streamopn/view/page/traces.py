"""The raw signal behind the numbers."""

import numpy as np
from bokeh.models import PrintfTickFormatter, Range1d

from streamopn.view.page import style
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, lacks_detail
from streamopn.view.page.plots import blank_plot
from streamopn.view.page.rows import Rows, chosen_rows

REMEDY = "Make the report from the recording to see them."


class TracesPanel(Panel):
    def __init__(self) -> None:
        self._range = Range1d(-1, 0)
        plot = blank_plot(self._range, Range1d(-1, 0))
        plot.update(min_border_left=4, min_border_right=12)
        plot.xaxis[0].update(visible=True, formatter=PrintfTickFormatter(format="%f s"))
        plot.xaxis.ticker.desired_num_ticks = 4
        plot.xgrid.grid_line_color = style.RULE
        self._rows = Rows(plot, width=1.3)
        meaning = "The latest stretch of the signal as it arrived, each channel on its own scale."
        super().__init__("traces", "Signal", meaning, plot, wide=False)
        self.layers = [Layer(self._draw, ("group", "moment"))]

    def _draw(self, choice: Choice) -> Changes:
        traces, step = choice.moment.traces, choice.moment.trace_step
        if traces is None or not traces.size:
            return self.empty(lacks_detail(choice, "samples", REMEDY))
        times = (np.arange(1 - traces.shape[1], 1) * step).astype(np.float32)
        changes, legend = self._rows.draw(choice, times, traces[chosen_rows(choice)])
        return self.show(changes | {self._range: {"start": -traces.shape[1] * step}}, legend)
