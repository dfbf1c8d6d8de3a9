"""The list of alerts, markers and gaps."""

from collections.abc import Iterable, Sequence

from streamopn.model.records import Gap
from streamopn.model.text import clock_time, rounded
from streamopn.view.history import History, Run
from streamopn.view.latest import counted
from streamopn.view.page import style
from streamopn.view.page.panel import Changes, Choice, Layer, Panel, fill, html, key, text

# Of markers, and of gaps. The timelines draw them all, and every alert is listed.
MOST_LISTED = 200


def describe(run: Run, history: History) -> str:
    if not isinstance(run.first, Gap):
        return run.first.label + (f" and {run.events - 1:,} more" if run.events > 1 else "")
    if not run.lost:
        return "a break of unknown length"
    lost = f"{counted(run.lost, 'sample')} lost ({rounded(run.lost / history.header.rate)} s)"
    return lost + (f" in {run.events:,} gaps" if run.events > 1 else "")


def table(rows: Iterable[Sequence[tuple[str, bool]]], titles: Sequence[str] = ()) -> str:
    """HTML from rows of plain text. Each cell comes with whether it is a worry."""
    head = "".join(f"<th>{title}</th>" for title in titles)
    cells = (
        "".join(f"<td{' class=worry' * worry}>{text(words)}</td>" for words, worry in row) for row in rows
    )
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


class EventsPanel(Panel):
    def __init__(self) -> None:
        self._list = html("scroll")
        meaning = "An alert is a lasting change from the learned baseline, or a channel going bad."
        super().__init__("events", "Alerts and events", meaning, self._list, wide=True)
        self.layers = [Layer(self._draw)]

    def _draw(self, choice: Choice) -> Changes:
        history, course = choice.history, choice.history.timeline.course
        alerts = [(alert.sample, alert.time, "alert", alert.message) for alert in history.alerts]
        others = []
        readings = key(style.ALERT, "alerts", f"{history.latest.alerts:,}")
        for kind, colour, runs in (
            ("marker", style.FAINT, history.markers),
            ("gap", style.GAP, history.gaps),
        ):
            for run in list(runs.items)[-MOST_LISTED:]:
                time = float(course.place(run.first.sample)) if isinstance(run.first, Gap) else run.first.time
                others.append((run.first.sample, time, kind, describe(run, history)))
            readings += key(colour, f"{kind}s", f"{runs.total:,}")
        # Alerts come first, so that no flood of markers pushes one out of sight.
        events = [*sorted(alerts, reverse=not history.whole), *sorted(others, reverse=not history.whole)]
        rows = (
            [(clock_time(time), False), (kind, kind == "alert"), (words, False)]
            for _, time, kind, words in events
        )
        quiet = "There were none." if history.whole else "None so far."
        return self.show(fill(self._list, table(rows)), readings, instead="" if events else quiet)
