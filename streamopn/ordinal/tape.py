"""The latest samples as float64, after as many earlier ones as a pattern reaches back."""

import numpy as np

from streamopn.model.arrays import Floats
from streamopn.model.state import Stateful

# Values in a piece: few enough to stay in cache, enough to hide the cost of a call.
_PIECE = 2**15
# Integers below this size are exact in float64.
EXACT_INTEGERS = 2.0**53


class Tape(Stateful):
    """Rows `start` to `stop` of `values` are the latest piece, and `reach` earlier rows lie before them.

    Once a sample comes that float64 cannot hold, `remainders` has what each value lost in rounding.
    """

    _saved = ("history",)

    def __init__(self, channels: int, reach: int) -> None:
        self.reach = self.start = self.stop = reach
        self.values = np.zeros((reach, channels))
        self.remainders: Floats | None = None
        # The rows to write at a time.
        self.piece_rows = max(_PIECE // channels, 32)

    @staticmethod
    def size(channels: int, reach: int) -> int:
        """The bytes that a tape needs for its reach."""
        return 2 * 8 * channels * reach

    def write(self, piece: np.ndarray) -> None:
        count = len(piece)
        if self.stop + count > len(self.values):
            self._rewind(count)
        self.start = start = self.stop
        self.stop = stop = start + count
        rows = self.values[start:stop]
        if count > 256 and piece.shape[1] < 8 and not piece.flags.c_contiguous:
            # numpy would copy a few values at a time, along the rows.
            for channel in range(piece.shape[1]):
                rows[:, channel] = piece[:, channel]
        else:
            rows[...] = piece
        if piece.dtype is not rows.dtype and _rounds(piece):
            if self.remainders is None:
                self.remainders = np.zeros_like(self.values)
            self.remainders[start:stop] = _remainders(piece, rows)
        elif self.remainders is not None:
            self.remainders[start:stop] = 0

    def _rewind(self, rows: int) -> None:
        # With room for a whole reach, moving the history costs each sample at most one more copy.
        length = self.reach + max(rows, self.reach)
        self.values = self._rewound(self.values, length)
        if self.remainders is not None:
            self.remainders = self._rewound(self.remainders, length)
        self.stop = self.reach

    def _rewound(self, old: Floats, length: int) -> Floats:
        new = old if len(old) >= length else np.zeros((length, old.shape[1]))
        new[: self.reach] = old[self.stop - self.reach : self.stop]
        return new

    @property
    def history(self) -> Floats:
        """The last `reach` values, and their remainders."""
        rows = slice(self.stop - self.reach, self.stop)
        values = self.values[rows]
        return np.stack([values, np.zeros_like(values) if self.remainders is None else self.remainders[rows]])

    @history.setter
    def history(self, saved: Floats) -> None:
        self.values, self.remainders = saved[0], saved[1] if saved[1].any() else None
        self.start = self.stop = self.reach


def _rounds(piece: np.ndarray) -> bool:
    if piece.itemsize < 8 or not piece.size:
        return False
    if piece.dtype.kind == "f":
        return piece.itemsize > 8
    return piece.max() >= EXACT_INTEGERS or piece.min() <= -EXACT_INTEGERS


def _remainders(piece: np.ndarray, rounded: Floats) -> np.ndarray:
    if piece.dtype.kind == "f":
        return np.subtract(piece, rounded, out=np.zeros_like(piece), where=np.isfinite(rounded))
    # Without its lowest 11 bits, a 64-bit integer is exact in float64.
    low = piece & 2047
    return (piece - low - rounded) + low
