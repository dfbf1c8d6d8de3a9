"""What the panels know of one stream's past: its timeline, its events and its clusters' colours."""

from collections import deque
from itertools import groupby

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamopn.model.errors import SourceError
from streamopn.model.records import Alert, BandFrame, Cluster, Frame, Gap, Header, Marker, Record
from streamopn.view.latest import Latest
from streamopn.view.timeline import Timeline

# A channel's label is its cluster's id * COLOURS + its colour, or one of these.
COLOURS = 7
NO_CLUSTER, NO_PHASE = -1, -2

LIVE_FRAMES, LIVE_EVENTS = 1200, 500
WHOLE_BUCKETS, WHOLE_EVENTS, WHOLE_GROUPS = 2000, 4000, 100


class Run(Struct):
    """Markers or gaps that lie too close together to be told apart; mostly just one."""

    first: Marker | Gap
    stop: int
    events: int
    lost: int


class Runs:
    """Markers or gaps. With `whole`, neighbours merge to make room; otherwise the oldest leaves."""

    def __init__(self, *, whole: bool) -> None:
        self.items: deque[Run] = deque(maxlen=None if whole else LIVE_EVENTS)
        self.total = 0

    def add(self, event: Marker | Gap) -> None:
        self.total += 1
        lost = event.count if isinstance(event, Gap) else 0
        self.items.append(Run(event, event.sample + lost, 1, lost))
        if len(self.items) > WHOLE_EVENTS:
            items = sorted(self.items, key=lambda run: run.first.sample)
            reach = 2 * (items[-1].first.sample - items[0].first.sample) // WHOLE_EVENTS + 1
            near = (list(runs) for _, runs in groupby(items, lambda run: run.first.sample // reach))
            self.items = deque(
                Run(runs[0].first, runs[-1].stop, sum(r.events for r in runs), sum(r.lost for r in runs))
                for runs in near
            )


class Membership:
    """One band's labels. A cluster keeps its colour; a new one takes the colour that has rested longest."""

    def __init__(self, channels: list[str]) -> None:
        self._rows = {name: row for row, name in enumerate(channels)}
        self._colours: dict[int, int] = {}
        self._rested = list(range(COLOURS))
        self._seen: tuple[list[Cluster], dict[str, str]] | None = None
        self._labels = np.empty(0, np.int32)

    def labels(self, band: BandFrame) -> NDArray[np.int32]:
        if self._seen != (band.clusters, band.unusable):
            self._seen = band.clusters, band.unusable
            self._labels = np.full(len(self._rows), NO_CLUSTER, np.int32)
            self._labels[[self._rows[name] for name in band.unusable]] = NO_PHASE
            for cluster in sorted(band.clusters, key=lambda cluster: cluster.id not in self._colours):
                colour = self._colours[cluster.id] = self._colours.pop(cluster.id, self._rested[0])
                self._rested.sort(key=colour.__eq__)
                self._labels[[self._rows[name] for name in cluster.channels]] = cluster.id * COLOURS + colour
            # A cluster may be absent for a while and come back, so recent ids are remembered.
            self._colours = dict(list(self._colours.items())[-len(band.clusters) - 64 :])
        return self._labels


def check_fit(header: Header, frame: Frame) -> None:
    """Refuse a frame of another run than the header's."""
    groups, bands = len(header.settings["groups"]), len(header.thinning)
    shape = len(frame.h_o), len(frame.h_t), len(frame.sync), len(frame.mean)
    if shape != (groups, groups, bands, len(header.channels)):
        raise SourceError(f"a frame of {frame.stream!r} does not match its header: use one run's results")


class History:
    """With `whole`, all of a run, and every alert; otherwise its recent past."""

    def __init__(self, latest: Latest, *, whole: bool) -> None:
        self.latest = latest
        self.header = header = latest.header
        self.whole = whole
        # How many groups can be chosen. A report has to store each one's panels.
        self.most_groups = WHOLE_GROUPS if whole else None
        self.timeline = Timeline(header, WHOLE_BUCKETS if whole else LIVE_FRAMES, whole=whole)
        self.alerts: deque[Alert] = deque(maxlen=None if whole else LIVE_EVENTS)
        self.markers, self.gaps = Runs(whole=whole), Runs(whole=whole)
        # Per band, for the newest frame.
        self.labels: list[NDArray[np.int32]] = []
        self._memberships = [Membership(header.channels) for _ in header.thinning]

    def add(self, record: Record) -> None:
        if type(record) is Frame:
            check_fit(self.header, record)
            self.labels = [
                each.labels(band) for each, band in zip(self._memberships, record.sync, strict=True)
            ]
            self.timeline.add(record, self.labels)
        elif type(record) is Alert:
            self.alerts.append(record)
        elif type(record) is Marker:
            self.markers.add(record)
        elif type(record) is Gap:
            self.gaps.add(record)
