"""One browser's view of the dashboard."""

import time
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.events import DocumentReady
from bokeh.models import Toggle

from streamopn.model.text import rounded
from streamopn.view.following import Following
from streamopn.view.page import style
from streamopn.view.page.board import ALL_STREAMS, Board, apply, fact
from streamopn.view.page.panel import Changes, Choice, text

REDRAW_SECONDS, OVERVIEW_SECONDS = 0.25, 1.0
# A browser that has reconnected may never confirm the round that it missed.
PATIENCE_SECONDS = 20
OVERVIEW_ROWS = 60


def _same(old: Any, new: Any) -> bool:
    if isinstance(new, dict):
        return isinstance(old, dict) and old.keys() == new.keys() and all(_same(old[k], new[k]) for k in new)
    if isinstance(new, np.ndarray):
        return isinstance(old, np.ndarray) and old.shape == new.shape and old.tobytes() == new.tobytes()
    if isinstance(new, list) and new and isinstance(new[0], np.ndarray):
        return isinstance(old, list) and len(old) == len(new) and all(map(_same, old, new))
    return type(old) is type(new) and old == new


class LivePage:
    def __init__(self, document: Document, following: Following) -> None:
        self._following = following
        self._pause = Toggle(label="Pause", css_classes=["button"])
        self._board = board = Board(self._pause)
        self._streams: list[str] = []
        self._sent: Changes = {}
        self._drawn: tuple[int, str] | None = None
        self._due = self._patience = 0.0
        self._pause.on_change("active", self._paused)
        board.stream.on_change("value", self._chose_stream)
        for selector in (board.band, board.group):
            selector.on_change("value", self._chose)
        # The browser copies each round's tag back, and the next round waits for that. Bokeh alone would
        # let a slow browser fall ever further behind.
        board.root.js_link("tags", self._pause, "tags")
        self._pause.on_change("tags", lambda attr, old, new: self._caught_up())
        document.on_event(DocumentReady, lambda event: self._caught_up())
        self._draw()
        document.title, document.template = "streamopn", style.TEMPLATE
        document.add_root(board.root)
        document.add_periodic_callback(self._tick, 50)

    def _paused(self, attr: str, old: bool, new: bool) -> None:
        self._pause.update(label="Resume" if new else "Pause", button_type="primary" if new else "default")
        # It may have been zoomed meanwhile.
        self._sent, self._drawn = {}, None

    def _chose_stream(self, attr: str, old: str, new: str) -> None:
        self._board.band.value = self._board.group.value = "0"
        self._draw()

    def _chose(self, attr: str, old: str, new: str) -> None:
        self._draw()

    def _caught_up(self) -> None:
        self._patience = 0.0

    def _tick(self) -> None:
        if self._pause.active or time.monotonic() < max(self._due, self._patience):
            return
        if not self._streams or self._drawn != (self._following.version, self._trouble()):
            self._draw()

    def _trouble(self) -> str:
        following = self._following
        if not following.absent or all(latest.end for latest in following.streams.values()):
            return ""
        return fact(f"waiting for the engine, silent for {following.silence:,.0f} s", "worry")

    def _draw(self) -> None:
        following, board, started = self._following, self._board, time.monotonic()
        board.trouble = self._trouble()
        self._drawn = following.version, board.trouble
        if len(following.streams) > len(self._streams):
            several_now = len(self._streams) < 2 <= len(following.streams)
            self._streams = list(following.streams)
            apply(board.streams(self._streams))
            if several_now:
                board.stream.value = ALL_STREAMS
        # Bokeh sends a source's data whenever it is set, changed or not.
        changes = self._changes()
        apply({model: new for model, new in changes.items() if not _same(self._sent.get(model), new)})
        self._sent = changes
        board.root.tags = [started]
        # Drawing takes at most a third of the time, so that the feed is always read.
        rest = OVERVIEW_SECONDS if board.stream.value == ALL_STREAMS else REDRAW_SECONDS
        self._due = started + max(rest, 3 * (time.monotonic() - started))
        self._patience = started + PATIENCE_SECONDS

    def _awaited(self) -> str:
        feed = self._following.feed
        url = text(feed.url)
        if feed.refused:
            what, more = "to accept the connection", "Check <code>--key</code> and <code>--server-key</code>."
        elif feed.connected:
            what, more = "to receive a stream", text(self._following.message)
        else:
            what, more = "to start", f"Start it with <code>streamopn run SOURCE --publish {url}</code>"
        return f'<p>Waiting for the engine at {url} {what}.</p><p class="muted">{more}</p>'

    def _changes(self) -> Changes:
        following, board = self._following, self._board
        if not following.streams:
            return board.waiting("", self._awaited())
        if board.stream.value == ALL_STREAMS:
            return board.overview(list(following.streams.items()), OVERVIEW_ROWS)
        history = following.history(self._streams[int(board.stream.value)])
        header = history.header
        if history.moment is None:
            window = rounded(header.settings["window"])
            return board.waiting(
                header.stream,
                f"Waiting for the next frame. The first takes a full window, {window} s of signal.",
            )
        # The engine may have come back with fewer bands or groups.
        for selector, options in ((board.band, header.thinning), (board.group, header.settings["groups"])):
            if int(selector.value) >= len(options):
                selector.value = "0"
        choice = Choice(history, int(board.band.value), int(board.group.value), history.moment)
        return {
            model: change for layer in board.layers(history) for model, change in layer.draw(choice).items()
        }
