"""The pieces that every plot is made of."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, CustomJS, HoverTool, Range1d
from bokeh.plotting import figure

from streamopn.model.arrays import Complexes
from streamopn.view.page import style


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


def write(
    plot: figure,
    source: ColumnDataSource,
    x: Any = "x",
    y: Any = "y",
    rem: float = style.TEXT,
    **options: Any,
) -> Any:
    """Draw the source's `label` column, in type that grows with the page."""
    look = {"text_color": style.MUTED, "text_align": "center", "text_baseline": "middle"}
    renderer = plot.text(x, y, text="label", text_font={"value": style.FONT}, source=source, **look | options)
    # Bokeh measures text rightly only in pixels: given rem, it is off centre once the window is resized.
    resize = "glyph.text_font_size = `${rem * parseFloat(getComputedStyle(document.body).fontSize)}px`"
    plot.js_on_change("inner_width", CustomJS(args={"glyph": renderer.glyph, "rem": rem}, code=resize))
    return renderer


def hover(plot: figure, renderer: Any, tooltip: str, **options: Any) -> None:
    """Bokeh escapes the values that it puts into `tooltip`."""
    page = f'<div style="font:0.8rem {style.FONT};color:{style.INK};max-width:24rem">{tooltip}</div>'
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=page, visible=False, **options))
