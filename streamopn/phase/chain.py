"""The compiled chain from samples to the analytic signal.

Every sample passes a gate, the notches, a high-pass and the band-pass, with no branch. The chain works on
differences, so an offset never enters it, and it has no oscillator, so nothing drifts. Whether a channel can
be trusted is reviewed at ticks, which are fixed on the sample clock.

The state is a row of values for each tile of LANES channels. Its fields lie at constant offsets, which lets
the compiler see that they do not overlap, and vectorise across channels.
"""

import numpy as np

from streamopn.model.arrays import Complexes, Floats
from streamopn.model.kernel import kernel

LANES = 64

# Fields of the state. These describe the input, and outlast a restart.
LAST, RUN, GONE, REASON = range(0, 4 * LANES, LANES)
# The gate: the level that the next step starts from, what it tolerates, and what it has seen since the tick.
LEVEL, STEP, PREDICTED, ROUGHNESS, SLACK, PEAK, RISE, REFUSED, LOST, DEBT = range(
    4 * LANES, 14 * LANES, LANES
)
# Settling and output. AGE counts response times since the restart.
AGE, EARLY, LATE, POWER, VALID, SHARE, REAL, IMAGINARY = range(14 * LANES, 22 * LANES, LANES)
# The latest two values of five resonators: the high-pass, then the band-pass.
RESONATORS = 22 * LANES
# For each notch section: two delays, and the running power of what it removes.
SECTIONS, SECTION = 32 * LANES, 3 * LANES

# Places in the constants; lengths are in samples.
TICK, PER_UNIT, LONGEST_HOLE, LONGEST_COAST, LONGEST_RUN = range(5)
ROUGHNESS_KEPT, WHITE_POWER, AVERAGE, STEP_GAIN = range(5, 9)
FEEDBACK, WEIGHTS, NOTCHES, PER_SECTION = 9, 19, 39, 5

REASONS = ("missing", "flat", "settling", "hum")
_MISSING, _FLAT, _SETTLING, _HUM = range(4)

# Ages: the input fades in until 1, the gate learns its size until _LEARNED, and phases count from _SETTLED.
_LEARNED, _SETTLED = 2.0, 3.25
# The gate refuses a step of this many times the recent peak. While it learns, only what would overflow.
_JUMP, _HUGE = 4.0, 1e100
# Hum may add this share to a band's power.
_HUM_SHARE = 0.02

_FUSED = {"contract"}


@kernel
def stop(state: Floats, c: int, reason: int) -> None:
    """Clear a channel, and shut its gate until its value changes."""
    for field in range(LEVEL, len(state), LANES):
        state[field + c] = 0.0
    state[SLACK + c], state[RUN + c], state[REASON + c] = -np.inf, np.inf, reason
    if reason == _MISSING:
        state[LAST + c], state[GONE + c] = np.nan, np.inf


@kernel
def _restart(state: Floats, c: int, reason: int) -> None:
    """Fade a channel in from its next value, whatever step leads there. The notches keep their lock."""
    for field in range(LEVEL, SECTIONS, LANES):
        state[field + c] = 0.0 if field != PREDICTED else state[field + c]
    state[LEVEL + c], state[SLACK + c], state[REASON + c] = np.nan, _HUGE, reason


@kernel(fastmath=_FUSED)
def _filter(samples: Floats, start: int, end: int, first: int, state: Floats, constants: Floats) -> None:
    """Pass some rows of one tile's channels, which begin at column `first`, through the chain."""
    width = min(samples.shape[1] - first, LANES)
    kept, per_unit = constants[ROUGHNESS_KEPT], constants[PER_UNIT]
    f0, f1, f2, f3, f4, f5, f6, f7, f8, f9 = constants[FEEDBACK:WEIGHTS]
    for t in range(start, end):
        row = samples[t, first:]
        for c in range(width):
            value, level, last = row[c], state[LEVEL + c], state[LAST + c]
            predicted, roughness = state[PREDICTED + c], state[ROUGHNESS + c]
            present = abs(value) < _HUGE
            state[LOST + c] += 0.0 if present else 1.0
            state[LAST + c] = value if present else last
            run = state[RUN + c] + (1.0 if value == last else 0.0)
            state[RUN + c] = 0.0 if present & (abs(value - last) > 0) else run
            # What the notches would put out: the step without its hum.
            step = value - level + predicted
            passes = abs(step) <= _JUMP * state[PEAK + c] + state[SLACK + c]
            state[REFUSED + c] += 0.0 if passes else 1.0
            # A hole is filled with the recent mean, plus the hum that the notches expect.
            step = step if passes else -roughness
            state[ROUGHNESS + c] = kept * (roughness + step)
            state[LEVEL + c] = value if passes | (present & (level != level)) else level + (step - predicted)
            state[STEP + c], state[PREDICTED + c] = step - predicted, 0.0
        for pair in range((len(state) - SECTIONS) // (2 * SECTION)):
            at = NOTCHES + 2 * PER_SECTION * pair
            b1, a1, a2 = constants[at], constants[at + 1], constants[at + 2]
            d1, c1, c2 = (
                constants[at + PER_SECTION],
                constants[at + PER_SECTION + 1],
                constants[at + PER_SECTION + 2],
            )
            delays = state[SECTIONS + 2 * SECTION * pair :]
            for c in range(width):
                x = state[STEP + c]
                y = x + delays[c]
                z = y + delays[SECTION + c]
                one = b1 * x + delays[LANES + c] - a1 * y
                two = d1 * y + delays[SECTION + LANES + c] - c1 * z
                delays[c], delays[LANES + c] = one, x - a2 * y
                delays[SECTION + c], delays[SECTION + LANES + c] = two, y - c2 * z
                state[STEP + c] = z
                state[PREDICTED + c] += one + two
        for c in range(width):
            age = state[AGE + c] + per_unit
            state[AGE + c] = age
            fade = age * age * (3 - 2 * age) if age < 1 else 1.0
            step = fade * state[STEP + c]
            before = state[RESONATORS + c]
            high = _resonate(state, RESONATORS + c, step, f0, f1) - before
            _resonate(state, RESONATORS + 2 * LANES + c, high, f2, f3)
            _resonate(state, RESONATORS + 4 * LANES + c, high, f4, f5)
            _resonate(state, RESONATORS + 6 * LANES + c, high, f6, f7)
            _resonate(state, RESONATORS + 8 * LANES + c, high, f8, f9)
            state[RISE + c] = max(state[RISE + c], abs(step))
            state[PEAK + c] = max(state[PEAK + c], abs(high))


@kernel(inline="always")
def _resonate(state: Floats, at: int, value: float, first: float, second: float) -> float:
    before = state[at]
    value = value + second * state[at + LANES] + first * before
    state[at], state[at + LANES] = value, before
    return value


@kernel(fastmath=_FUSED)
def _read_out(state: Floats, width: int, constants: Floats) -> None:
    for c in range(width):
        real = imaginary = 0.0
        for k in range(10):
            real += constants[WEIGHTS + 2 * k] * state[RESONATORS + k * LANES + c]
            imaginary += constants[WEIGHTS + 2 * k + 1] * state[RESONATORS + k * LANES + c]
        state[REAL + c], state[IMAGINARY + c] = real, imaginary


@kernel
def _review(state: Floats, width: int, constants: Floats) -> None:
    """Decide for each channel whether it has a phase until the next tick, and whether to start it again."""
    tick = constants[TICK]
    elapsed = tick * constants[PER_UNIT]
    notches = (len(state) - SECTIONS) // (2 * SECTION)
    for c in range(width):
        age, rise, refused, lost = state[AGE + c], state[RISE + c], state[REFUSED + c], state[LOST + c]
        state[RISE + c] = state[REFUSED + c] = state[LOST + c] = 0.0
        state[GONE + c] = state[GONE + c] + tick if lost >= tick or np.isnan(state[LAST + c]) else 0.0
        if state[GONE + c] > constants[LONGEST_COAST]:
            stop(state, c, _MISSING)
            continue
        if state[RUN + c] >= constants[LONGEST_RUN]:
            stop(state, c, _FLAT)
            continue
        if state[SLACK + c] < 0:
            _restart(state, c, _SETTLING)
            continue
        # Running means start from the end of learning, and then span four response times.
        weight = elapsed / min(age - 1.5, 4.0) if age > _LEARNED else 1.0
        weight = min(weight, 1.0)
        power = state[POWER + c]
        power += weight * (state[REAL + c] ** 2 + state[IMAGINARY + c] ** 2 - power)
        state[POWER + c] = power
        state[PEAK + c] = max(state[PEAK + c] * (1 - 0.1 * elapsed), rise / 2)
        # Good samples pay off refused ones, so that many short holes count as a long one.
        debt = state[DEBT + c] + refused
        state[DEBT + c] = max(debt - (tick - refused) / 4, 0.0)
        # Filling a hole in something far rougher than the band, such as harmonics of hum, would ring.
        rough = refused > 0 and age > _SETTLED and rise * rise * constants[WHITE_POWER] > 81 * power
        if debt > constants[LONGEST_HOLE] or rough:
            _restart(state, c, _MISSING if lost else _SETTLING)
            continue
        hum = 0.0
        for n in range(2 * notches):
            at, b1 = SECTIONS + n * SECTION + c, constants[NOTCHES + n * PER_SECTION]
            one, two = state[at], state[at + LANES]
            removed = (one * one + two * two - b1 * one * two) / (1 - b1 * b1 / 4)
            state[at + 2 * LANES] += weight * (removed - state[at + 2 * LANES])
            if n >= notches:
                # The second notch leaves the same share of its input as the first one did.
                first, second = state[at + 2 * LANES - notches * SECTION], state[at + 2 * LANES]
                if first > 8 * constants[NOTCHES + n * PER_SECTION + 4] * power:
                    hum += constants[NOTCHES + n * PER_SECTION + 3] * second * min(second / first, 1.0)
        if age - elapsed < _SETTLED:
            if age - elapsed < _LEARNED:
                state[EARLY + c] = max(state[EARLY + c], rise)
                state[SLACK + c] = _HUGE if age < _LEARNED else 0.0
            else:
                state[LATE + c] = max(state[LATE + c], rise)
            if age < _SETTLED:
                continue
            if state[EARLY + c] > 5 * state[LATE + c]:
                # What the gate learned from was a transient, and the filters still ring with it.
                _restart(state, c, _SETTLING)
                continue
        empty = power <= 1e-12 * state[PEAK + c] ** 2
        state[VALID + c] = not empty and hum <= _HUM_SHARE * power
        if not state[VALID + c]:
            state[REASON + c] = _FLAT if empty else _HUM


@kernel
def _choose_reference(states: Floats, channels: int) -> None:
    """Share the average among the valid channels within 3 times the median amplitude."""
    powers, count = np.empty(channels), 0
    for n in range(channels):
        powers[count] = states[n // LANES, POWER + n % LANES]
        count += states[n // LANES, VALID + n % LANES] > 0
    loudest = 9 * np.median(powers[:count]) if count else 0.0
    for n in range(channels):
        state, c = states[n // LANES], n % LANES
        state[SHARE + c] = state[VALID + c] if state[POWER + c] <= loudest else 0.0


@kernel
def _emit(states: Floats, constants: Floats, row: Complexes) -> None:
    longest_run, step_gain = constants[LONGEST_RUN], constants[STEP_GAIN]
    for tile in range(len(states)):
        state, part = states[tile], row[tile * LANES :]
        for c in range(min(len(part), LANES)):
            valid = (state[VALID + c] > 0) & (state[RUN + c] < longest_run)
            real = step_gain * state[STEP + c] if step_gain else state[REAL + c]
            imaginary = 0.0 if step_gain else state[IMAGINARY + c]
            part[c] = complex(real if valid else np.nan, imaginary if valid else np.nan)
    if constants[AVERAGE]:
        total, count = 0j, 0
        for n in range(len(row)):
            if states[n // LANES, SHARE + n % LANES] and row[n] == row[n]:
                total, count = total + row[n], count + 1
        mean = total * (1 / max(count, 1))
        # What is left of a channel that is the average is rounding.
        least = 1e-24 * (mean.real**2 + mean.imag**2)
        for n in range(len(row)):
            value = row[n] - mean
            row[n] = value if value.real**2 + value.imag**2 >= least else complex(np.nan, np.nan)


@kernel
def run(samples: Floats, clock: int, stride: int, states: Floats, constants: Floats, out: Complexes) -> int:
    """Take samples from index `clock` on, and write the rows whose index is a multiple of `stride`."""
    count, channels = samples.shape
    tick, start, written = int(constants[TICK]), 0, 0
    while start < count:
        to_row, to_tick = -(clock + start) % stride, -(clock + start) % tick
        due = start + min(to_row, to_tick) + 1
        for tile in range(len(states)):
            width = min(channels - tile * LANES, LANES)
            _filter(samples, start, min(due, count), tile * LANES, states[tile], constants)
            if due <= count:
                _read_out(states[tile], width, constants)
                if to_tick <= to_row:
                    _review(states[tile], width, constants)
        if due <= count and to_tick <= to_row and constants[AVERAGE]:
            _choose_reference(states, channels)
        if due <= count and to_row <= to_tick:
            _emit(states, constants, out[written])
            written += 1
        start = due
    return written


@kernel
def stop_all(states: Floats) -> None:
    for tile in range(len(states)):
        for c in range(LANES):
            stop(states[tile], c, _MISSING)
