"""What the dashboard keeps of a feed: a little of every stream, and the recent past of a few."""

import time
from collections import OrderedDict
from collections.abc import Collection
from typing import Protocol

from streamopn.model.errors import SourceError
from streamopn.model.limits import MAX_STREAMS
from streamopn.model.records import Detail, Frame, Header, Record, Status
from streamopn.view.history import History, check_fit
from streamopn.view.latest import Latest
from streamopn.view.moment import Moment

MOST_HISTORIES = 16
# An engine reports on its streams even while no samples arrive, if more rarely when they are thousands.
SILENT_SECONDS, SILENT_SECONDS_EACH = 5, 0.003
LOOK_SECONDS, MOST_EAGER_CHANNELS = 5, 128


class Feed(Protocol):
    """What the dashboard needs of a `Subscriber`."""

    url: str
    details: bool | Collection[str]

    @property
    def connected(self) -> bool: ...

    @property
    def refused(self) -> bool: ...

    def poll(self) -> list[Record]: ...


class Recent(History):
    """A stream's recent past, and its newest moment."""

    def __init__(self, latest: Latest) -> None:
        super().__init__(latest, whole=False)
        self._detail: Detail | None = None
        self._moment: Moment | None = None
        for record in (latest.frame, latest.alert):
            if record:
                self.add(record)

    def add(self, record: Record) -> None:
        super().add(record)
        if type(record) is Detail:
            self._detail = record
        if type(record) in (Frame, Detail):
            self._moment = None

    @property
    def moment(self) -> Moment | None:
        if self._moment is None and self.latest.frame:
            self._moment = Moment(self.latest.frame, self.labels, self._detail)
        return self._moment


class Following:
    """The first streams have a history from the start. Any other gets one when it is looked at.

    `eager` asks for a lone stream's details before any page is open, for a run that may end by then.
    """

    def __init__(self, feed: Feed, *, eager: bool = False) -> None:
        self.feed, self._eager = feed, eager
        self.streams: dict[str, Latest] = {}
        self.histories: OrderedDict[str, Recent] = OrderedDict()
        # Counts the records, so that a page can tell when there is something new.
        self.version = 0
        # What the engine last said of its own accord, such as what it is waiting for.
        self.message = ""
        self._heard = time.monotonic()
        self._looked: dict[str, float] = {}

    def read(self) -> bool:
        """Take what has arrived, and say whether anything had."""
        # Unless eager, only the streams that a page shows cost the engine any details.
        self._looked = {name: at for name, at in self._looked.items() if time.monotonic() < at + LOOK_SECONDS}
        self._eager &= len(self.streams) < 2 and all(
            len(latest.header.channels) <= MOST_EAGER_CHANNELS for latest in self.streams.values()
        )
        self.feed.details = self._eager or list(self._looked)
        records = self.feed.poll()
        for record in records:
            try:
                self._add(record)
            except SourceError as error:
                self.message = str(error)
        return bool(records)

    def _add(self, record: Record) -> None:
        self.version += 1
        self._heard = time.monotonic()
        latest = self.streams.get(record.stream)
        if type(record) is Status and record.message:
            self.message = record.message
        if type(record) is Header:
            # A feed repeats its headers for those who join late.
            if latest.header != record if latest else len(self.streams) < MAX_STREAMS:
                self._begin(record)
        elif latest:
            if type(record) is Frame:
                check_fit(latest.header, record)
                if latest.frame and record.sample <= latest.frame.sample:
                    latest = self._begin(latest.header)
            latest.add(record)
            if history := self.histories.get(record.stream):
                history.add(record)

    def history(self, stream: str) -> Recent:
        if stream not in self.histories:
            self.histories[stream] = Recent(self.streams[stream])
            if len(self.histories) > MOST_HISTORIES:
                self.histories.popitem(last=False)
        self.histories.move_to_end(stream)
        self._looked[stream] = time.monotonic()
        return self.histories[stream]

    @property
    def silence(self) -> float:
        return time.monotonic() - self._heard

    @property
    def absent(self) -> bool:
        """Whether the engine has gone, or hangs."""
        return not self.feed.connected or self.silence > SILENT_SECONDS + SILENT_SECONDS_EACH * len(
            self.streams
        )

    def _begin(self, header: Header) -> Latest:
        latest = self.streams[header.stream] = Latest(header)
        if header.stream in self.histories or len(self.histories) < MOST_HISTORIES:
            self.histories[header.stream] = Recent(latest)
        return latest
