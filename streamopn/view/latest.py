"""How each stream stands now: what the terminal and the overview of many streams show."""

import math

from streamopn.model.records import Alert, End, Frame, Header, Record, Status
from streamopn.model.series import mean_of
from streamopn.model.text import rounded

LATELY_WINDOWS = 20


def number(value: float, digits: int = 2) -> str:
    """A value for people, or a dash if it is undefined."""
    return f"{value:,.{digits}f}" if math.isfinite(value) else "–"


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "alert"), counted(1200, "alert")
    ('1 alert', '1,200 alerts')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def faults(frame: Frame) -> list[str]:
    """Each unusable channel, with its reason."""
    reasons = {name: why for band in frame.sync for name, why in band.unusable.items()} | frame.reasons
    return [f"{name} ({reasons[name]})" if name in reasons else name for name in frame.unusable]


class Latest:
    """A stream's newest record of each kind. Its size does not grow with the run."""

    __slots__ = ("alert", "alerts", "end", "frame", "header", "stalled", "status")

    def __init__(self, header: Header) -> None:
        self.header = header
        self.frame: Frame | None = None
        self.status: Status | None = None
        self.end: End | None = None
        self.alert: Alert | None = None
        self.alerts = 0
        self.stalled = False

    def add(self, record: Record) -> None:
        if type(record) is Frame:
            self.frame, self.end, self.stalled = record, None, False
        elif type(record) is Status:
            if record.state == "running":
                self.status = record
            elif record.state != "notice":
                self.stalled = record.state == "stalled"
        elif type(record) is Alert:
            self.alert = record
            self.alerts += 1
        elif type(record) is End:
            self.end = record

    @property
    def state(self) -> str:
        if self.end:
            return "ended"
        if self.stalled:
            return "stalled"
        return "running" if self.frame else "starting"

    @property
    def lost(self) -> int:
        counts = self.end or self.status
        return counts.lost if counts else 0

    @property
    def lag(self) -> float:
        return self.status.lag if self.status and not self.end else 0.0

    @property
    def headline(self) -> tuple[float, float, int]:
        """H_T over all groups, and the first band's mean PLV and number of clusters."""
        if self.frame is None:
            return math.nan, math.nan, 0
        bands = self.frame.sync
        return mean_of(self.frame.h_t), *(
            (bands[0].mean_plv, len(bands[0].clusters)) if bands else (math.nan, 0)
        )

    @property
    def alerted(self) -> bool:
        """Whether it has alerted lately, or at all once it has ended."""
        if not (self.alert and self.frame) or self.end:
            return bool(self.alert)
        return self.frame.time - self.alert.time < LATELY_WINDOWS * self.header.settings["window"]

    @property
    def impaired(self) -> bool:
        """Whether it lacks samples or channels now, or lost any once it has ended."""
        return bool((self.frame and (self.frame.unusable or self.frame.lost)) or (self.end and self.end.lost))

    @property
    def concern(self) -> tuple[bool, bool, bool, int]:
        """A key that sorts the streams in most need of a look first."""
        return self.state != "stalled", not self.alerted, not self.impaired, -self.alerts

    def health(self) -> list[tuple[str, bool]]:
        """Short facts about the stream's arrival, each with whether it is a worry."""
        facts = []
        if self.status and not self.end:
            facts.append((f"arriving at {rounded(self.status.rate)} Hz", self.stalled))
            facts.append((f"lag {self.lag:,.1f} s", self.lag > self.header.settings["window"]))
        if counts := self.end or self.status:
            facts.append((f"{counts.lost:,} lost of {counts.received + counts.lost:,}", counts.lost > 0))
            if counts.rejected:
                facts.append((f"{counts.rejected:,} rejected", True))
        return facts

    def outline(self) -> str:
        """The stream's shape in a line."""
        channels, window = counted(len(self.header.channels), "channel"), self.header.settings["window"]
        return f"{channels} at {rounded(self.header.rate)} Hz, window {rounded(window)} s"
