"""The entropies as river statistics, and the engine's frames as features for river's models."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river import base, compose, stats

from streamopn.engine.engine import Engine
from streamopn.model.errors import InputError
from streamopn.model.options import unknown
from streamopn.model.records import Frame
from streamopn.model.series import Series, series_of
from streamopn.model.settings import Settings
from streamopn.ordinal import network, permutation_entropy

_USUAL_FEATURES = ("h_o", "h_t", "permutation_entropy", "mean_plv", "mean_ciplv")


class _Rolling(stats.base.RollingUnivariate):
    _window: int | None

    @property
    def window_size(self) -> Any:
        return self._window


class PermutationEntropy(stats.base.Univariate):
    """The permutation entropy of one variable since the start, in bits; None until there is a pattern.

    >>> statistic = PermutationEntropy(order=3)
    >>> for x in [4, 7, 9, 10, 6, 11, 3]:
    ...     statistic.update(x)
    >>> statistic
    PermutationEntropy: 1.521928
    """

    _window: int | None = None

    def __init__(self, order: int = 3, delay: int = 1, weighted: bool = False) -> None:
        self.order, self.delay, self.weighted = order, delay, weighted
        self._patterns = permutation_entropy.PermutationEntropy(1, self._window, order, delay, weighted)

    def update(self, x: float) -> None:
        self._patterns.update(x)

    def get(self) -> float | None:
        # Several delays give their mean, as in antropy.
        entropies = self._patterns.entropy.ravel().tolist()
        return _defined(sum(entropies) / len(entropies))


class RollingPermutationEntropy(PermutationEntropy, _Rolling):
    """`PermutationEntropy` of the last `window_size` values."""

    def __init__(self, window_size: int, order: int = 3, delay: int = 1, weighted: bool = False) -> None:
        self._window = window_size
        super().__init__(order, delay, weighted)


class _NetworkStatistic(stats.base.Univariate):
    _window: int | None = None

    def __init__(self, order: int = 2, delay: int = 1, ties: str = "hold") -> None:
        self.order, self.delay, self.ties = order, delay, ties
        # A network of one channel checks the arguments, and stands in until the first sample shows how many.
        self._network = self._build(1)
        self._channels: _Channels | None = None
        self._started = False

    def update(self, x: Any) -> None:
        if not self._started:
            self._channels = _Channels(x) if isinstance(x, Mapping) else None
            self._network = self._build(len(x) if self._channels else np.size(x))
            self._started = True
        self._network.update(self._channels.values(x) if self._channels else x)

    def _build(self, channels: int) -> network.TransitionNetwork:
        return network.TransitionNetwork(channels, self._window, self.order, self.delay, self.ties)


class _RollingNetworkStatistic(_NetworkStatistic, _Rolling):
    def __init__(self, window_size: int, order: int = 2, delay: int = 1, ties: str = "hold") -> None:
        self._window = window_size
        super().__init__(order, delay, ties)


class PatternEntropy(_NetworkStatistic):
    """H_O since the start, in bits. A sample is a number, or a sequence or dict with one for each channel.

    >>> statistic = PatternEntropy()
    >>> for x in [(0, 0), (1, 1), (2, 0)]:
    ...     statistic.update(x)
    >>> statistic.get()
    1.0
    """

    def get(self) -> float | None:
        return _defined(self._network.pattern_entropy)


class TransitionEntropy(_NetworkStatistic):
    """H_T since the start, in bits; None until the pattern has changed. Samples are as for `PatternEntropy`.

    >>> statistic = TransitionEntropy()
    >>> for x in [0, 1, 0, 1]:
    ...     statistic.update({"flow": x, "level": 5 - x})
    >>> statistic.get()
    1.0
    """

    def get(self) -> float | None:
        return _defined(self._network.transition_entropy)


class RollingPatternEntropy(PatternEntropy, _RollingNetworkStatistic):
    """`PatternEntropy` of the last `window_size` samples."""


class RollingTransitionEntropy(TransitionEntropy, _RollingNetworkStatistic):
    """`TransitionEntropy` of the last `window_size` samples."""


class Features(base.Transformer):
    """Turns samples, each a dict with a value per channel, into the measures of the latest window.

    `learn_one` takes the next sample; `transform_one` only reads. `channels` defaults to the first sample's
    keys, sorted. `include` adds further fields of a frame, such as "mean" and "sd". The other keywords are
    the engine's settings; at the default `rate` of 1, their lengths are in samples.

    A value that is undefined is left out, never NaN, and "unusable" counts the channels that lack one.

    >>> rng = np.random.default_rng(1)
    >>> features = Features(window=200)
    >>> for flow, level in rng.normal(size=(200, 2)):
    ...     features.learn_one({"flow": flow, "level": level})
    >>> list(features.transform_one({}))
    ['h_o:flow+level', 'h_t:flow+level', 'permutation_entropy:flow', 'permutation_entropy:level', 'unusable']
    """

    def __init__(
        self,
        rate: float = 1.0,
        channels: Sequence[Hashable] | None = None,
        include: Sequence[str] | None = None,
        **settings: Any,
    ) -> None:
        self.rate, self.channels, self.include, self.settings = rate, channels, include, settings
        Settings.of(settings)
        # The latest frame, with its clusters and all else that is not a feature.
        self.frame: Frame | None = None
        self._channels: _Channels | None = None
        self._columns: dict[Series, list[str]] = {}
        self._features: dict[str, float] = {}
        if channels is not None:
            self._start(_Channels(channels, chosen=True))

    @property
    def ready(self) -> bool:
        """Whether the first window is full. Until then every feature is 0."""
        return self.frame is not None

    def learn_one(self, x: dict[Any, Any]) -> None:
        channels = self._channels or self._start(_Channels(x))
        for frame in self._engine.feed(channels.values(x)):
            self.frame = frame
            self._features = {
                name: value
                for series, names in self._columns.items()
                for name, value in zip(names, series.flat(frame), strict=False)
                if math.isfinite(value)
            } | {"unusable": float(len(frame.unusable))}

    def transform_one(self, x: dict[Any, Any]) -> dict[str, float]:
        return self._features.copy()

    def __or__(self, other: Any) -> compose.Pipeline:
        later = other.steps.items() if isinstance(other, compose.Pipeline) else [other]
        return _WaitingPipeline(self, *later)

    def _start(self, channels: "_Channels") -> "_Channels":
        settings: dict[str, Any] = self.settings | {"alerts": False}
        self._engine = Engine([str(key) for key in channels.keys], self.rate, **settings)
        header = self._engine.header
        offered = series_of(header)
        included = [self.include] if isinstance(self.include, str) else self.include or ()
        for name in set(included) - {series.name for series in offered}:
            raise unknown("feature", name, dict.fromkeys(series.name for series in offered))
        self._columns = {
            series: series.columns(header)
            for series in offered
            if series.is_measure or series.name in (*_USUAL_FEATURES, *included)
        }
        # Some models fix their inputs at the first sample, so every name is there from the start.
        self._features = {name: 0.0 for names in (*self._columns.values(), ["unusable"]) for name in names}
        self._channels = channels
        return channels

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"window": 20}
        yield {"rate": 100, "band": "beta", "window": 1}

    def _unit_test_skips(self) -> set[str]:
        return {"check_emerging_features"}


class _WaitingPipeline(compose.Pipeline):
    """The steps after `Features` learn nothing until its first window is full."""

    def learn_one(self, x: dict[Any, Any], y: object = None, **params: object) -> None:
        first = next(iter(self.steps.values()))
        if isinstance(first, Features) and not first.ready and not self._LEARN_UNSUPERVISED_DURING_PREDICT:
            first.learn_one(x)
        else:
            super().learn_one(x, y, **params)


class _Channels:
    """The keys that are channels, in order. Unless they were `chosen`, any other key is a mistake."""

    def __init__(self, keys: Any, chosen: bool = False) -> None:
        if isinstance(keys, str) or not isinstance(keys, Collection) or not len(keys):
            raise InputError(f"cannot take channels from {keys!r}: give a list or dict with at least one key")
        self.keys = list(keys) if chosen else sorted(keys, key=str)
        self._allowed = None if chosen else frozenset(keys)

    def values(self, x: Mapping[Any, Any]) -> list[Any]:
        if self._allowed and not self._allowed.issuperset(x):
            new = next(key for key in x if key not in self._allowed)
            raise InputError(
                f"the first sample fixed the channels, and had no {new!r}: give it one, even NaN"
            )
        return [x.get(key, math.nan) for key in self.keys]


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
