"""What follows a report's panels: every alert in full, and each stream's settings."""

from typing import Any

from streamopn.model.records import Header
from streamopn.model.text import clock_time, listing
from streamopn.view.finished import Finished
from streamopn.view.page.events import table
from streamopn.view.page.panel import text


def _value(value: Any) -> str:
    """A setting, as it would be typed."""
    if isinstance(value, list):
        return listing([_value(item) for item in value], 8) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else "default" if value is None else str(value)


def _settings(title: str, header: Header) -> str:
    settings = header.settings | {
        "band": [f"{low:g}-{high:g}" for low, high in header.settings["band"] or ()],
        "groups": ["+".join(group) for group in header.settings["groups"]],
    }
    pairs = "".join(
        f"<div><dt>{text(name)}</dt><dd>{text(_value(v))}</dd></div>" for name, v in settings.items()
    )
    notes = [*header.notes, *(f"set aside {name}: {why}" for name, why in header.set_aside.items())]
    lines = "".join(f'<p class="muted">{text(note)}</p>' for note in notes)
    return f"<section><h2>Settings of {text(title)}</h2><dl>{pairs}</dl>{lines}</section>"


def appendix(finished: Finished) -> str:
    rows = [
        [(title, False), (clock_time(alert.time), False), (alert.metric, False), (alert.message, False)]
        for title, alert in finished.alerts
    ]
    alerts = (
        f"<section><h2>Every alert</h2>{table(rows, ('stream', 'time', 'metric', 'what changed'))}</section>"
    )
    settings = [_settings(title, history.header) for title, history in finished.histories.items()]
    return "".join([*settings, alerts if rows else ""])
