"""How samples reach the tallies: one at a time, in blocks, or as a count of lost ones."""

from collections.abc import Sequence
from math import hypot
from struct import error as PackError
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamopn.model.arrays import as_block, whole_number
from streamopn.model.errors import InputError
from streamopn.model.state import State, Stateful
from streamopn.ordinal.tallies import Tally
from streamopn.ordinal.tape import Tape

_BUFFER_BYTES = 2**16
_EXACT = 2.0**53
_FLOAT64 = np.dtype(np.float64)


class Tallies(Stateful):
    """Tallies that read one tape."""

    _saved = ("_tape", "_tallies")

    def __init__(self, channels: int, tallies: Sequence[Tally]) -> None:
        self._channels = channels
        self._tallies = list(tallies)
        self._tape = Tape(channels, max([tally.span for tally in tallies]))

    def add(self, block: np.ndarray) -> None:
        tape = self._tape
        for piece in tape.pieces(block):
            tape.write(piece)
            for tally in self._tallies:
                tally.take(tape)

    def skip(self, count: int) -> None:
        """Pass `count` lost samples; 0 is a break."""
        # More than a window of them would change nothing further.
        emptying = min(count, max(tally.window or 0 for tally in self._tallies))
        for tally in self._tallies:
            tally.interrupt()
        if emptying:
            self.add(np.broadcast_to(np.nan, (emptying, self._channels)))
        for tally in self._tallies:
            tally.jump(count - emptying)


class Accumulator(Stateful):
    """The verbs of the ordinal accumulators. Single samples wait in a buffer until something is read."""

    _saved = ("_tallies",)

    def __init__(self, channels: int, tallies: Sequence[Tally]) -> None:
        self.channels = channels
        self.window = tallies[0].window
        self.order = tallies[0].order
        self._tallies = Tallies(channels, tallies)
        self._waiting = bytearray()
        self._shape, self._format = (channels,), f"{channels}d"

    def update(self, sample: ArrayLike) -> None:
        """Take one sample: a value for each channel."""
        values: Any = sample
        kind = type(values)
        try:
            if kind is np.ndarray and values.dtype is _FLOAT64 and values.shape == self._shape:
                packed = values.tobytes()
            else:
                if kind is not list and kind is not tuple:
                    values = values.tolist() if kind is np.ndarray and values.itemsize <= 8 else (values,)
                # Packing checks the count and the types. It would round a huge integer.
                packed = b"" if hypot(*values) >= _EXACT else pack(self._format, *values)
        except (PackError, TypeError, OverflowError):
            packed = b""
        if not packed:
            return self._update_unusual(sample)
        self._waiting += packed
        if len(self._waiting) > _BUFFER_BYTES:
            self._catch_up()
        return None

    def update_many(self, block: ArrayLike) -> None:
        """Take an array of shape (samples, channels)."""
        block = as_block(block, self.channels)
        self._catch_up()
        self._tallies.add(block)

    def skip(self, count: int) -> None:
        """Pass `count` lost samples, which keep their place in the window. 0 is a break of unknown length.

        No pattern or transition spans either.
        """
        count = whole_number("count", count, 0)
        self._catch_up()
        self._tallies.skip(count)

    def state(self) -> State:
        self._catch_up()
        return super().state()

    def restore(self, state: State) -> None:
        self._waiting = bytearray()
        super().restore(state)

    def _update_unusual(self, sample: ArrayLike) -> None:
        block = as_block(sample, self.channels)
        if len(block) != 1:
            raise InputError(f"update takes one sample, not {len(block):,}: give a block to update_many")
        self.update_many(block)

    def _catch_up(self) -> None:
        if self._waiting:
            waiting, self._waiting = self._waiting, bytearray()
            self._tallies.add(
                np.ndarray((len(waiting) // (8 * self.channels), self.channels), _FLOAT64, waiting)
            )
