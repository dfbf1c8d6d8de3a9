"""What a panel is: a card whose layers turn a choice of stream, band, group and moment into changes.

The dashboard applies the changes as records arrive. The report stores them for every choice.
"""

from collections.abc import Callable
from html import escape
from typing import Any, Literal, NamedTuple

from bokeh.model import Model
from bokeh.models import Column, Pane, UIElement
from bokeh.models.dom import HTML

from streamopn.model.text import printable
from streamopn.view.history import History
from streamopn.view.moment import Moment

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
