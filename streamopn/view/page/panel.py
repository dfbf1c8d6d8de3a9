"""What a panel is: a card whose layers turn a choice of stream, band, group and moment into changes.

The dashboard applies the changes as records arrive. The report stores them for every choice.
"""

from collections.abc import Callable
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
from bokeh.model import Model
from bokeh.models import Column, ColumnDataSource, HoverTool, Pane, Range1d, UIElement
from bokeh.models.dom import HTML
from bokeh.plotting import figure

from streamopn.model.arrays import Complexes
from streamopn.model.text import printable
from streamopn.view.history import History
from streamopn.view.moment import Moment
from streamopn.view.page import style

Changes = dict[Model, dict[str, Any]]


class Choice(NamedTuple):
    history: History
    band: int
    group: int
    moment: Moment


class Layer(NamedTuple):
    """`draw` depends on the stream, and on those parts of the choice that it `follows`."""

    draw: Callable[[Choice], Changes]
    follows: tuple[Literal["band", "group", "moment"], ...] = ()


def text(words: str) -> str:
    """Words from a stream, for HTML."""
    return escape(printable(words))


def short(name: str, most: int) -> str:
    """A name from a stream, for a plot. Its hover has the whole."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most - 1]}…"


def key(colour: str, label: str, value: str = "") -> str:
    """One entry of a legend, from HTML."""
    return f'<span class="key"><i style="background:{colour}"></i>{label} <b>{value}</b></span> '


def html(*classes: str, markup: str = "") -> Pane:
    """A place for HTML. A `Div` would lay out every plot anew whenever its text changed."""
    return Pane(elements=[HTML(html=markup)], css_classes=list(classes))


def fill(pane: Pane, markup: str) -> Changes:
    return {pane.elements[0]: {"html": markup}}


def columns(*names: str) -> ColumnDataSource:
    return ColumnDataSource({name: [] for name in names})


def ring(count: int) -> Complexes:
    """Points on the unit circle as x + iy, clockwise from the top."""
    return 1j * np.exp(-2j * np.pi * np.arange(count) / count)


def blank_plot(x_range: Range1d, y_range: Range1d, *classes: str) -> figure:
    """A plot that fills its card, with no axes, grid or tools."""
    plot = figure(
        x_range=x_range,
        y_range=y_range,
        tools="",
        toolbar_location=None,
        sizing_mode="stretch_both",
        min_border=0,
        outline_line_color=None,
        css_classes=list(classes),
    )
    for axis in plot.axis:
        axis.update(
            visible=False,
            axis_line_color=None,
            major_tick_line_color=None,
            minor_tick_line_color=None,
            major_label_standoff=2,
            major_label_text_color=style.MUTED,
            major_label_text_font=style.FONT,
        )
    plot.grid.grid_line_color = None
    return plot


def write(plot: figure, source: ColumnDataSource, x: Any = "x", y: Any = "y", **options: Any) -> Any:
    """Draw the source's `label` column."""
    look = {"text_color": style.MUTED, "text_align": "center", "text_baseline": "middle"}
    font = {"text_font": {"value": style.FONT}, "text_font_size": style.TEXT}
    return plot.text(x, y, text="label", source=source, **look | font | options)


def hover(plot: figure, renderer: Any, tooltip: str, **options: Any) -> None:
    """Bokeh escapes the values that it puts into `tooltip`."""
    page = f'<div style="font:0.8rem {style.FONT};color:{style.INK};max-width:24rem">{tooltip}</div>'
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=page, visible=False, **options))


def lacks_detail(choice: Choice, what: str, remedy: str) -> str:
    if choice.history.whole:
        return f"These results hold no {what}. {remedy}"
    if choice.history.latest.end:
        return f"The engine sends {what} only to a page that is open, and this stream ended before."
    return f"Waiting for the engine's next {what}."


class Panel:
    """A card with a title, a line on what it means, readings, and a body that can give way to a note."""

    layers: list[Layer]

    def __init__(self, name: str, title: str, meaning: str, body: UIElement, *, wide: bool) -> None:
        self._body, self._note = body, html("note")
        self._note.visible = False
        self._legend = html("readings", "beside" if wide else "under")
        self.classes = ["card", name]
        self.card = Column(
            html("title", markup=f'<h2>{title}</h2><p class="meaning">{meaning}</p>'),
            Column(body, self._note, css_classes=["holder"]),
            self._legend,
            css_classes=self.classes,
        )

    def show(self, changes: Changes, readings: str, *, instead: str = "") -> Changes:
        """`changes`, and those that show the body, or a note `instead` of it."""
        shown: Changes = {self._body: {"visible": not instead}, self._note: {"visible": bool(instead)}}
        return shown | fill(self._note, instead) | changes | self.read(readings)

    def read(self, readings: str) -> Changes:
        return fill(self._legend, readings)

    def empty(self, why: str) -> Changes:
        return self.show({}, "", instead=why)
