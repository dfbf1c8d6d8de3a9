"""A stream's headline values over time, in bounded memory."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamopn.model.arrays import Floats
from streamopn.model.records import Frame, Header


def has_synchrony(header: Header) -> bool:
    return bool(header.thinning) and len(header.channels) > 1


class _Bucket:
    """Consecutive frames: the extremes of their values, and the first one's time and cluster labels."""

    __slots__ = ("first", "high", "labels", "last", "low", "time")

    def __init__(self, frame: Frame, values: list[float], labels: list[NDArray[np.int32]]) -> None:
        self.first = self.last = frame.sample
        self.time = frame.time
        self.labels = labels
        self.low = self.high = np.array(values)

    def absorb(self, later: "_Bucket") -> "_Bucket":
        self.last = later.last
        self.low, self.high = np.fmin(self.low, later.low), np.fmax(self.high, later.high)
        return self


class Timeline:
    """At most `size` buckets of frames.

    With `whole`, neighbours merge to make room and keep their extremes, so that no excursion is
    hidden. Otherwise the oldest frame leaves.
    """

    def __init__(self, header: Header, size: int, *, whole: bool) -> None:
        self.header = header
        self.buckets: deque[_Bucket] = deque(maxlen=size)
        self.width = 1
        self._whole = whole
        self._frames = 0
        self._course: Course | None = None

    def add(self, frame: Frame, labels: list[NDArray[np.int32]]) -> None:
        rest = frame.mean
        if has_synchrony(self.header):
            rest = [value for b in frame.sync for value in (b.mean_plv, b.chance_plv, b.mean_ciplv)]
        bucket, buckets = _Bucket(frame, frame.h_o + frame.h_t + rest, labels), self.buckets
        if self._frames % self.width:
            buckets[-1].absorb(bucket)
        else:
            if self._whole and len(buckets) == buckets.maxlen:
                pairs = iter(buckets)
                merged = [earlier.absorb(later) for earlier, later in zip(pairs, pairs, strict=True)]
                buckets.clear()
                buckets.extend(merged)
                self.width *= 2
            buckets.append(bucket)
        self._frames += 1
        self._course = None

    @property
    def course(self) -> "Course":
        """The buckets as arrays. There must be a frame."""
        self._course = self._course or Course(self)
        return self._course


class Course:
    """A timeline ready to draw. Its columns are H_O, H_T, and then each band, or else each channel's mean."""

    def __init__(self, timeline: Timeline) -> None:
        header, buckets = timeline.header, timeline.buckets
        self._rate, self._hop = header.rate, header.settings["hop"]
        self._groups = len(header.settings["groups"])
        self._merged = timeline.width > 1
        self._buckets = list(buckets)
        self._first, self._last, times = np.array([(b.first, b.last, b.time) for b in buckets], float).T
        self._low, self._high = np.array([b.low for b in buckets]), np.array([b.high for b in buckets])
        # A clock that was set back cannot be an axis, so the sample clock stands in.
        self._times = times if np.all(np.diff(times) >= 0) else self._first / self._rate
        self._ends = self._times + (self._last - self._first) / self._rate
        self.start, self.stop = float(self._times[0]), float(self._ends[-1])
        # Uneven stamps must not break a line, so only a pause longer than a window does.
        pause = self._times[1:] - self._ends[:-1] > self._hop + header.settings["window"]
        self._breaks = (
            np.flatnonzero(pause | (self._first[1:] - self._last[:-1] > 1.5 * self._hop * self._rate)) + 1
        )

    def place(self, samples: ArrayLike) -> Floats:
        """The times of samples on this timeline's axis."""
        samples = np.asarray(samples, float)
        row = np.maximum(np.searchsorted(self._first, samples, "right") - 1, 0)
        return self._times[row] + (samples - self._first[row]) / self._rate

    def entropy_columns(self, group: int) -> tuple[int, int]:
        return group, self._groups + group

    def band_columns(self, band: int) -> range:
        """Mean PLV, its chance level and mean ciPLV."""
        return range(2 * self._groups + 3 * band, 2 * self._groups + 3 * band + 3)

    def level_column(self, channel: int) -> int:
        return 2 * self._groups + channel

    def extremes(self, columns: slice) -> tuple[float, float]:
        low, high = self._low[:, columns], self._high[:, columns]
        return float(np.fmin.reduce(low, axis=None)), float(np.fmax.reduce(high, axis=None))

    def line_times(self) -> Floats:
        return self._line(self._times, self._ends)

    def line(self, column: int) -> Floats:
        """A line through each bucket's lowest and highest value, broken where frames are missing."""
        return self._line(self._low[:, column], self._high[:, column])

    def _line(self, first: np.ndarray, second: np.ndarray) -> Floats:
        if self._merged:
            return np.insert(np.column_stack([first, second]).ravel(), 2 * self._breaks, np.nan)
        return np.insert(first, self._breaks, np.nan)

    def ribbon(self, columns: slice, *, from_zero: bool = False) -> tuple[Floats, Floats]:
        """Outlines, with NaN between them, of the area that holds every value of `columns`."""
        high = np.fmax.reduce(self._high[:, columns], axis=1)
        low = np.zeros_like(high) if from_zero else np.fmin.reduce(self._low[:, columns], axis=1)
        rows = np.flatnonzero(np.isfinite(high))
        cuts = np.flatnonzero((np.diff(rows) > 1) | np.isin(rows[1:], self._breaks)) + 1
        runs, cut = np.split(rows, cuts), np.full(1, np.nan)
        times = [part for run in runs for part in (self._times[run], self._ends[run][::-1], cut)]
        values = [part for run in runs for part in (high[run], low[run][::-1], cut)]
        return np.concatenate(times), np.concatenate(values).astype(np.float32)

    def labels(self, band: int, columns: int, missing: int) -> NDArray[np.int32]:
        """Each channel's label (rows) at evenly spaced times from `start` to `stop`."""
        times = self.start + (np.arange(columns) + 0.5) / columns * (self.stop - self.start)
        rows = np.searchsorted(self._times, times, "right") - 1
        labels = np.array([self._buckets[row].labels[band] for row in rows])
        labels[np.isin(rows + 1, self._breaks) & (times > self._ends[rows] + self._hop)] = missing
        return labels.T
