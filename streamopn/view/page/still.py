"""The report: the board's changes for every choice, stored in the page and replayed by its selectors."""

from itertools import product
from typing import Any

import numpy as np
from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from bokeh.embed import file_html
from bokeh.models import CustomJS, Slider
from bokeh.resources import Resources

from streamopn.model.text import printable
from streamopn.view.finished import MOST_DRAWN, Finished, Retold
from streamopn.view.moment import Moment
from streamopn.view.page import style
from streamopn.view.page.appendix import appendix
from streamopn.view.page.board import ALL_STREAMS, Board, apply
from streamopn.view.page.panel import Changes, Choice, Layer, html

# What the stored changes may take. The slider gets as many steps as fit.
BUDGET_BYTES, FEWEST_MOMENTS = 14_000_000, 5

# `tables` holds, for each stream, each layer's changes by the values that it follows.
_REPLAY = """
if (cb_obj === stream) band.value = group.value = "0"
const table = tables[stream.value]
const choice = {band: band.value, group: group.value, moment: Math.min(moment.value, table.last)}
const moved = Object.entries({band, group, moment}).find(([, widget]) => widget === cb_obj)?.[0]
for (const [follows, stored] of table.layers)
  if (!moved || follows.includes(moved))
    for (const [model, change] of stored[`at ${follows.map((name) => choice[name])}`]) model.setv(change)
"""

Stored = list[tuple[tuple[str, ...], dict[str, Changes]]]


def _store(layers: list[Layer], history: Retold, moments: list[Moment]) -> Stored:
    counts = {
        "band": max(len(history.header.thinning), 1),
        "group": len(history.header.settings["groups"][: history.most_groups]),
        "moment": len(moments),
    }
    stored: Stored = []
    for draw, follows in layers:
        stored.append((follows, {}))
        for values in product(*(range(counts[name]) for name in follows)):
            at = dict(zip(follows, values, strict=True))
            choice = Choice(history, at.get("band", 0), at.get("group", 0), moments[at.get("moment", 0)])
            stored[-1][1][f"at {','.join(map(str, values))}"] = draw(choice)
    return stored


def _size(stored: Stored) -> int:
    changes = [list(each.values()) for _, table in stored for each in table.values()]
    # Each change also names its model.
    return len(serialize_json(Serializer(deferred=False).encode(changes))) + 20 * sum(map(len, changes))


class _Still:
    def __init__(self, finished: Finished) -> None:
        self.slider = Slider(start=0, end=1, value=0, step=1, title="Time", show_value=False, tooltips=False)
        self.slider.css_classes = ["slider"]
        self.board = Board(self.slider, html("appendix", markup=appendix(finished)))
        self._budget = BUDGET_BYTES / len(finished.histories)

    def stream(self, title: str, history: Retold | None) -> tuple[Stored, int]:
        """A stream's changes, and its slider's last step."""
        if history is None:
            words = (
                f"A report draws the first {MOST_DRAWN} streams. Choose this one with <code>--stream</code>."
            )
            return self.fixed(self.board.waiting(title, words))
        if not (moments := history.moments):
            return self.fixed(self.board.waiting(title, "This stream ended before it filled one window."))
        layers = self.board.layers(history)
        timed = [layer for layer in layers if "moment" in layer.follows]
        stored = _store([layer for layer in layers if layer not in timed], history, moments)
        each = max(
            _size(_store(timed, history, [moments[n]])) for n in {0, len(moments) // 2, len(moments) - 1}
        )
        count = min(len(moments), max(int((self._budget - _size(stored)) / each), FEWEST_MOMENTS))
        moments = [moments[n] for n in np.linspace(0, len(moments) - 1, count).round().astype(int)]
        stored += _store(timed, history, moments)
        # Last, since moving the slider replays the layers that follow it.
        steps: Changes = {self.slider: {"end": max(count - 1, 1), "value": count - 1, "visible": True}}
        return [*stored, ((), {"at ": steps})], count - 1

    def fixed(self, changes: Changes) -> tuple[Stored, int]:
        return [((), {"at ": changes | {self.slider: {"visible": False}}})], 0


def still_page(finished: Finished) -> str:
    still, streams = _Still(finished), list(finished.streams.items())
    board = still.board
    tables = {
        str(n): still.stream(title, finished.histories.get(title)) for n, (title, _) in enumerate(streams)
    }
    if len(streams) > 1:
        tables[ALL_STREAMS] = still.fixed(board.overview(streams, len(streams)))
        board.stream.value = ALL_STREAMS
    apply(board.streams(list(finished.streams)))
    stored, last = tables[board.stream.value]
    for follows, table in stored:
        apply(table["at " + ",".join(str(last if name == "moment" else 0) for name in follows)])
    widgets = {"stream": board.stream, "band": board.band, "group": board.group, "moment": still.slider}
    plain = {stream: {"layers": _plain(stored), "last": last} for stream, (stored, last) in tables.items()}
    replay = CustomJS(args={"tables": plain, **widgets}, code=_REPLAY)
    for widget in widgets.values():
        widget.js_on_change("value", replay)
    title = f"{printable(streams[0][0]) if len(streams) == 1 else 'All streams'} · streamopn"
    resources = Resources("inline", log_level="warn")
    return file_html(board.root, resources, title, template=style.TEMPLATE)


def _plain(stored: Stored) -> list[Any]:
    return [(follows, {at: list(each.items()) for at, each in table.items()}) for follows, table in stored]
