"""Each channel's mean over time. It takes the place of synchrony where there is none."""

import numpy as np
from bokeh.models import Range1d

from streamopn.view.page.panel import Changes, Choice, Layer, Panel
from streamopn.view.page.rows import Rows, chosen_rows
from streamopn.view.page.time_axis import TimeAxis, on_axis


class LevelsPanel(Panel):
    def __init__(self, axis: TimeAxis) -> None:
        plot = axis.plot(Range1d(-1, 0), scale=False)
        self._rows = Rows(plot, width=2)
        meaning = (
            "Each channel's mean over the window, on its own scale. Patterns are blind to a shift in level."
        )
        super().__init__("levels", "Levels", meaning, plot, wide=True)
        self.layers = [Layer(self._draw, ("group",))]

    def _draw(self, choice: Choice) -> Changes:
        course = choice.history.timeline.course
        levels = np.array([course.line(course.level_column(row)) for row in chosen_rows(choice)])
        changes, legend = self._rows.draw(choice, on_axis(choice.history, course.line_times()), levels)
        return changes | self.read(legend)
