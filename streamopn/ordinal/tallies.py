"""An encoder joined to a counter: each channel's patterns, or each group's network, read from a tape.

The accumulators and the engine are both made of these.
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from streamopn.model.arrays import Floats, Ints, whole_number
from streamopn.model.errors import InputError
from streamopn.model.limits import MAX_ORDER, check_memory
from streamopn.model.state import Stateful
from streamopn.ordinal.counter import Counter
from streamopn.ordinal.encoder import TIE_CODES, Encoder, pattern_codes
from streamopn.ordinal.entropies import network_entropies, row_entropies
from streamopn.ordinal.graph import Links
from streamopn.ordinal.labels import network_size
from streamopn.ordinal.tape import Tape
from streamopn.ordinal.weights import Weights


class Tally(Stateful):
    """A window of `window` samples holds the patterns that lie wholly inside it; None holds all."""

    _saved: ClassVar[tuple[str, ...]] = ("_encoder", "_counter")
    _encoder: Encoder
    _counter: Counter

    def __init__(self, window: int | None, order: int, delay: int, least: int) -> None:
        self.order = whole_number("order", order, 2, MAX_ORDER)
        self.delay = whole_number("delay", delay)
        self.span = (self.order - 1) * self.delay
        self.window = None if window is None else whole_number("window", window)
        if self.window and self.window < self.span + least:
            raise InputError(
                f"a window of {self.window:,} samples is too short for order {order} at delay {delay:,}: "
                f"use at least {self.span + least:,} samples"
            )
        self._patterns = self.window - self.span if self.window else 0

    def take(self, tape: Tape) -> None:
        """Count the tape's latest piece."""
        self._counter.add(self._encoder.encode(tape))

    def interrupt(self) -> None:
        self._encoder.interrupt()

    def jump(self, count: int) -> None:
        """Pass lost samples while the window holds no pattern."""


class ChannelPatterns(Tally):
    """Counts each channel's patterns, and with `weighted` also sums their variances."""

    _saved = (*Tally._saved, "_weights")

    def __init__(
        self,
        channels: int,
        window: int | None,
        order: int,
        delay: int,
        weighted: bool = False,
        copies: int = 1,
    ) -> None:
        """`copies` is how many such tallies share the limit on memory."""
        super().__init__(window, order, delay, least=1)
        self.size = math.factorial(self.order)
        shape = (channels, self.size + 1, self._patterns)
        needed = Counter.size(*shape) + weighted * Weights.size(*shape)
        check_memory(Tape.size(channels, self.span) + copies * needed, "the permutation entropy")
        self._encoder = Encoder(channels, self.order, self.delay)
        self._counter = Counter(*shape)
        self._weights = Weights(*shape, self.order, self.delay) if weighted else None

    def take(self, tape: Tape) -> None:
        codes = self._encoder.encode(tape)
        self._counter.add(codes)
        if self._weights:
            self._weights.add(codes, tape)

    def jump(self, count: int) -> None:
        if self._weights:
            self._weights.turn(count)

    def counts(self) -> Ints:
        return self._counter.counts.take(pattern_codes(self.order), axis=1)

    def weights(self) -> Floats | Ints:
        """The summed variances of each pattern if weighted, else its count."""
        return self._weights.sums.take(pattern_codes(self.order), axis=1) if self._weights else self.counts()

    def entropies(self) -> Floats:
        return row_entropies(self._counter.counts, self.size)


class GroupNetworks(Tally):
    """Counts transitions, from which the patterns follow.

    If a table of all transitions would dwarf the window, it counts patterns, and finds the transitions among
    the window's codes when they are read.
    """

    def __init__(
        self,
        channels: int,
        groups: Sequence[Sequence[int]],
        window: int | None,
        order: int,
        delay: int,
        ties: str,
    ) -> None:
        super().__init__(window, order, delay, least=2)
        if not isinstance(ties, str) or ties not in TIE_CODES:
            raise InputError(f"ties cannot be {ties!r}: give {', '.join(TIE_CODES)}")
        self.widths = [len(group) for group in groups]
        self._size = network_size(max(self.widths), self.order)
        cells = (self._size + 1) ** 2
        self._linked = not self.window or cells <= 16 * self.window + 8192
        width, rows = (
            (cells, max(self._patterns - 1, 0)) if self._linked else (self._size + 1, self._patterns)
        )
        check_memory(Tape.size(channels, self.span) + Counter.size(len(groups), width, rows), "the networks")
        self._encoder = Encoder(channels, self.order, self.delay, ties, groups, self._linked)
        self._counter = Counter(len(groups), width, rows)

    def entropies(self) -> Floats:
        """H_O and H_T, each with a value per group."""
        if self._linked:
            return network_entropies(self._counter.counts, self._encoder.latest, self._size)
        changes = (self._coded_links(group).changes().counts for group in range(len(self.widths)))
        h_t = [row_entropies(counts[None], len(counts))[0] for counts in changes]
        return np.array([row_entropies(self._counter.counts, self._size), h_t])

    def pattern_counts(self, group: int) -> Ints:
        counts = self._counter.counts[group]
        if self._linked:
            counts = counts.reshape(self._size + 1, -1).sum(axis=1)
            counts[self._encoder.latest[group]] += 1
        return counts[pattern_codes(self.order, self.widths[group])]

    def links(self, group: int) -> Links:
        coded = self._coded_links(group)
        indices = np.argsort(pattern_codes(self.order, self.widths[group]))
        sources, targets = indices[coded.sources], indices[coded.targets]
        by_row = np.argsort(sources * len(indices) + targets)
        return Links(len(indices), sources[by_row], targets[by_row], coded.counts[by_row])

    def _coded_links(self, group: int) -> Links:
        if self._linked:
            cells = np.flatnonzero(self._counter.counts[group])
            counts = self._counter.counts[group, cells]
        else:
            codes = self._counter.codes(group)
            cells, counts = np.unique(codes[:-1] * (self._size + 1) + codes[1:], return_counts=True)
        sources, targets = np.divmod(cells, self._size + 1)
        real = np.maximum(sources, targets) < self._size
        return Links(self._size, sources[real], targets[real], counts[real])
