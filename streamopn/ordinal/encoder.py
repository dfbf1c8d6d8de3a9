"""Samples in, one code per sample and lane out. A lane is a channel, or a group of channels.

A code is built from comparisons alone, with no sort: its i-th digit, of weight i!, counts the earlier points
that are larger than point i. `pattern_codes` maps the indices that users see to codes. Each loop runs
over a whole piece as one flat array, so it is vectorised whatever the number of channels.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamopn.model.arrays import Floats, Ints
from streamopn.model.kernel import kernel
from streamopn.model.state import Stateful
from streamopn.ordinal.labels import permutations
from streamopn.ordinal.tape import Tape

Codes = NDArray[np.uint32]

_TIE = 2**30
TIE_CODES = {"hold": _TIE, "rise": 0, "fall": 1}
_NO_GROUPS = np.zeros((0, 0), np.int64)
# Values compared at a time, so that all passes over them stay in the first cache.
_TILE = 2048


class Encoder(Stateful):
    """Codes run from 0 to `size` - 1, and `size` itself stands where there is no pattern.

    With `linked`, a code is that of a transition instead: previous * (size + 1) + current.
    """

    _saved = ("_finite", "_held", "latest")

    def __init__(
        self,
        channels: int,
        order: int,
        delay: int,
        ties: str = "rise",
        groups: Sequence[Sequence[int]] = (),
        linked: bool = False,
    ) -> None:
        widest = max(map(len, groups), default=1)
        radix = math.factorial(order)
        self.size = radix**widest
        self._rules = (order, delay, TIE_CODES[ties] if order == 2 else 0, radix, self.size, linked)
        # Narrower groups are padded in front with -1.
        padded = [[-1] * (widest - len(group)) + list(group) for group in groups]
        self._members = np.array(padded, np.int64) if groups else _NO_GROUPS
        # Per channel: how many of the latest samples were finite, and its latest code.
        self._finite = np.zeros(channels, np.int64)
        self._held = np.zeros(channels, np.uint32)
        # Per group: its latest pattern.
        self.latest = np.array([self.size] * len(groups), np.uint32)

    def encode(self, tape: Tape) -> Codes:
        """The codes of the tape's latest piece, row after row."""
        return _encode(
            tape.values,
            tape.remainders,
            tape.start,
            tape.stop,
            self._finite,
            self._held,
            self._members,
            self.latest,
            *self._rules,
        )

    def interrupt(self) -> None:
        self._finite[:] = 0


@functools.lru_cache(maxsize=32)
def pattern_codes(order: int, channels: int = 1) -> Ints:
    """The code of each pattern, by index."""
    ranks = np.argsort(permutations(order), axis=1)
    each = sum(math.factorial(i) * (ranks[:, :i] > ranks[:, i : i + 1]).sum(axis=1) for i in range(order))
    return functools.reduce(lambda top, low: np.add.outer(top * len(ranks), low).ravel(), [each] * channels)


@kernel
def _encode(
    tape: Floats,
    remainders: Floats | None,
    start: int,
    stop: int,
    finite: Ints,
    held: Codes,
    members: Ints,
    latest: Codes,
    order: int,
    delay: int,
    tie: int,
    radix: int,
    size: int,
    linked: bool,
) -> Codes:
    channels = tape.shape[1]
    values = tape.reshape(tape.size)
    first, count, step = start * channels, (stop - start) * channels, delay * channels
    codes = np.empty(count, np.uint32)
    for at in range(0, count, _TILE):
        _compare(values, remainders, first + at, step, order, tie, codes[at : at + _TILE])
    _blank(values[first : first + count], (order - 1) * delay, finite, size, codes)
    if tie == _TIE:
        codes = _hold(codes, held, size)
    if len(members):
        codes = _join(codes, channels, members, radix, size)
    if linked:
        codes = _link(codes, latest, size)
    return codes


@kernel
def _compare(
    values: Floats, remainders: Floats | None, first: int, step: int, order: int, tie: int, codes: Codes
) -> None:
    for n in range(len(codes)):
        codes[n] = 0
    weight = 1
    for i in range(1, order):
        weight *= i
        for j in range(i):
            late_at, early_at = first - (order - 1 - i) * step, first - (order - 1 - j) * step
            late, early = values[late_at:], values[early_at:]
            for n in range(len(codes)):
                falls, equal = early[n] > late[n], early[n] == late[n]
                if remainders is not None:
                    excess = remainders.flat[early_at + n] - remainders.flat[late_at + n]
                    falls, equal = falls | (equal & (excess > 0)), equal & (excess == 0)
                codes[n] += np.uint32(weight if falls else tie if equal else 0)


@kernel
def _blank(values: Floats, span: int, finite: Ints, blank: int, codes: Codes) -> None:
    """Blank each pattern that has a value that is not finite anywhere in its span."""
    channels, sound = len(finite), True
    for n in range(len(values)):
        sound &= abs(values[n]) < np.inf
    for channel in range(channels):
        run = finite[channel]
        if sound and run >= span:
            continue
        for row in range(len(values) // channels):
            at = np.uint64(row * channels + channel)
            run = run + 1 if abs(values[at]) < np.inf else 0
            if run <= span:
                codes[at] = blank
            elif sound:
                break
        finite[channel] = min(run, span)


@kernel
def _hold(codes: Codes, held: Codes, blank: int) -> Codes:
    """Give each tie its channel's last direction. Looking back twice as far in each pass keeps to vectors."""
    channels, count = len(held), len(codes)
    if count == 0:
        return codes
    _fill_ties(codes[:channels], held, blank, codes)
    tied = False
    for n in range(count):
        tied |= codes[n] == _TIE
    spare, back = np.empty(count if tied else 0, np.uint32), channels
    while tied:
        for n in range(back):
            spare[n] = codes[n]
        tied = _fill_ties(codes[back:], codes, blank, spare[back:])
        codes, spare, back = spare, codes, 2 * back
    for channel in range(channels):
        held[channel] = codes[count - channels + channel]
    return codes


@kernel
def _fill_ties(codes: Codes, earlier: Codes, blank: int, filled: Codes) -> bool:
    tied = False
    for n in range(len(codes)):
        code, last = codes[n], earlier[n]
        last = np.uint32(0) if last == np.uint32(blank) else last
        code = last if code == _TIE else code
        filled[n] = code
        tied |= code == _TIE
    return tied


@kernel
def _join(codes: Codes, channels: int, members: Ints, radix: int, blank: int) -> Codes:
    groups, rows = len(members), len(codes) // channels
    joint = np.zeros(rows * groups, np.uint32)
    for group in range(groups):
        for member in members[group]:
            if member >= 0:
                for row in range(rows):
                    at = np.uint64(row * groups + group)
                    joint[at] = joint[at] * radix + codes[np.uint64(row * channels + member)]
    # One blank digit is enough to reach `blank`.
    for n in range(len(joint)):
        joint[n] = min(joint[n], np.uint32(blank))
    return joint


@kernel
def _link(codes: Codes, latest: Codes, blank: int) -> Codes:
    groups, count = len(latest), len(codes)
    links = np.empty(count, np.uint32)
    for group in range(min(groups, count)):
        links[group] = latest[group] * (blank + 1) + codes[group]
        latest[group] = codes[count - groups + group]
    later, following = links[groups:], codes[groups:]
    for n in range(len(later)):
        later[n] = codes[n] * (blank + 1) + following[n]
    return links
