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

# Fields of the state; lengths are in samples. The first ones outlast a stop: the last value, for how long it
# has been repeated and been missing, and why the channel last had no phase.
LAST, RUN, GONE, REASON = range(0, 4 * LANES, LANES)
# These outlast a restart: minus the step that the notches expect, how long they have had to lock on, the
# band's power when the channel was last settled, and whether hum was too much of it.
PREDICTED, LOCKED, SETTLED_POWER, HUMMING = range(4 * LANES, 8 * LANES, LANES)
# The gate: where the next step starts from, the step, how far the signal is from its recent mean, what is
# tolerated, and how many refused samples are not yet paid off.
LEVEL, STEP, ROUGHNESS, SLACK, PEAK, DEBT = range(8 * LANES, 14 * LANES, LANES)
# Since the last tick: the largest step, and the samples refused and lost.
RISE, REFUSED, LOST = range(14 * LANES, 17 * LANES, LANES)
# Response times since the restart, the largest steps while learning and after it, and the band's power.
AGE, EARLY, LATE, POWER, RECENT_POWER = range(17 * LANES, 22 * LANES, LANES)
# At the last tick: its weight in running means, the most that a notch removed, and the hum that got past.
WEIGHT, STRONGEST, LEAKED = range(22 * LANES, 25 * LANES, LANES)
SETTLED, VALID, IN_AVERAGE, REAL, IMAGINARY = range(25 * LANES, 30 * LANES, LANES)
# The latest two values of five resonators: the high-pass, then the band-pass.
RESONATORS = 30 * LANES
# For each notch section: two delays, and the running power of what it removes.
SECTIONS, SECTION, REMOVED = 40 * LANES, 3 * LANES, 2 * LANES

# Places in the constants.
TICK, PER_UNIT, LONGEST_HOLE, LONGEST_RUN, LOCK_TIME = range(5)
ROUGHNESS_KEPT, WHITE_POWER, AVERAGE, STEP_GAIN = range(5, 9)
FEEDBACK, WEIGHTS, NOTCHES = 9, 19, 39
# For each notch section: its coefficients; the band's gain in power at its frequency; and what it removes
# from white noise, per unit of power in the band.
B1, A1, A2, LEAK, WHITE_SHARE, PER_SECTION = range(6)

REASONS = ("missing", "flat", "settling", "hum", "reference")
_MISSING, _FLAT, _SETTLING, _HUM, _REFERENCE = range(5)

# The input fades in until an age of 1, and the gate learns its size meanwhile and a little longer.
_LEARNING_AGE, _SETTLING_AGE = 2.0, 3.25
# The gate refuses a step of this many times the recent peak. While it learns, only what would overflow.
_JUMP, _HUGE = 3.0, 1e100
# Devices fill holes with zeros, so a step to exactly 0 is refused sooner.
_JUMP_TO_ZERO = 1.5
# The shares of a band's power at which hum is too much, and is gone again. With one limit a channel would
# flicker, and a window with fewer phasors has a higher PLV.
_HUM_ON, _HUM_OFF = 0.05, 0.007

_FUSED = {"contract"}


@kernel
def stop(state: Floats, c: int, reason: int) -> None:
    """Clear a channel, and shut its gate until its value changes."""
    for field in range(PREDICTED, len(state), LANES):
        state[field + c] = 0.0
    state[SLACK + c], state[RUN + c], state[REASON + c] = -np.inf, np.inf, reason
    if reason == _MISSING:
        state[LAST + c], state[GONE + c] = np.nan, np.inf


@kernel
def _restart(state: Floats, c: int, reason: int) -> None:
    """Fade a channel in from its next value, whatever step leads there. The notches keep their lock."""
    for field in range(LEVEL, SECTIONS, LANES):
        state[field + c] = 0.0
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
            passes = abs(step) <= (_JUMP if value else _JUMP_TO_ZERO) * state[PEAK + c] + state[SLACK + c]
            state[REFUSED + c] += 0.0 if passes else 1.0
            # A hole is filled with the recent mean, plus the hum that the notches expect.
            step = step if passes else -roughness
            state[ROUGHNESS + c] = kept * (roughness + step)
            state[LEVEL + c] = value if passes | (present & (level != level)) else level + (step - predicted)
            state[STEP + c], state[PREDICTED + c] = step - predicted, 0.0
        for pair in range((len(state) - SECTIONS) // (2 * SECTION)):
            this = NOTCHES + 2 * PER_SECTION * pair
            other = this + PER_SECTION
            b1, a1, a2 = constants[this + B1], constants[this + A1], constants[this + A2]
            d1, c1, c2 = constants[other + B1], constants[other + A1], constants[other + A2]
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


@kernel(inline="always")
def _removed(delays: Floats, c: int, b1: float) -> float:
    """The squared amplitude of the tone that a notch section's two delays hold."""
    one, two = delays[c], delays[LANES + c]
    return (one * one + two * two - b1 * one * two) * (1 / (1 - b1 * b1 / 4))


@kernel(inline="always")
def _is_hum(state: Floats, c: int, held: float, white_share: float) -> bool:
    """Hum stands well above the noise, and above what a notch picks up of its neighbour's hum."""
    return held > max(8 * white_share * state[POWER + c], state[STRONGEST + c] / 8)


@kernel
def _track(state: Floats, width: int, constants: Floats) -> None:
    """Bring the running means up to this tick."""
    tick = constants[TICK]
    elapsed = tick * constants[PER_UNIT]
    for c in range(width):
        # They start from the end of learning, and grow to span four response times.
        age = state[AGE + c]
        weight = min(elapsed / min(age - 1.5, 4.0), 1.0) if age > _LEARNING_AGE else 1.0
        now = state[REAL + c] ** 2 + state[IMAGINARY + c] ** 2
        recent, power = state[RECENT_POWER + c], state[POWER + c]
        recent += max(weight, min(elapsed, 1.0)) * (now - recent)
        # The cap makes the mean forget a burst soon.
        state[RECENT_POWER + c], state[POWER + c] = recent, min(power + weight * (now - power), 30 * recent)
        state[PEAK + c] = max(state[PEAK + c] * (1 - 0.1 * elapsed), state[RISE + c] / 2)
        state[LOCKED + c] += tick
        state[WEIGHT + c], state[STRONGEST + c], state[LEAKED + c] = weight, 0.0, 0.0
    notches = (len(state) - SECTIONS) // (2 * SECTION)
    for n in range(2 * notches):
        section, b1 = state[SECTIONS + n * SECTION :], constants[NOTCHES + n * PER_SECTION + B1]
        for c in range(width):
            mean = section[REMOVED + c] + state[WEIGHT + c] * (
                _removed(section, c, b1) - section[REMOVED + c]
            )
            section[REMOVED + c], state[STRONGEST + c] = mean, max(state[STRONGEST + c], mean)
    for n in range(notches):
        once, again = state[SECTIONS + n * SECTION :], state[SECTIONS + (n + notches) * SECTION :]
        known = NOTCHES + n * PER_SECTION
        gain, white_share = constants[known + LEAK], constants[known + WHITE_SHARE]
        for c in range(width):
            first, second = once[REMOVED + c], again[REMOVED + c]
            # The second notch lets through the same share of its input as the first one did.
            leak = gain * second * min(second / first, 1.0)
            state[LEAKED + c] += leak if _is_hum(state, c, max(first, second), white_share) else 0.0


@kernel
def _notches_ring(state: Floats, c: int, constants: Floats) -> bool:
    """Whether a notch is still locking on to hum, or dying away after a step, within reach of the band."""
    notches, rings = (len(state) - SECTIONS) // (2 * SECTION), False
    for n in range(notches):
        once, again = state[SECTIONS + n * SECTION :], state[SECTIONS + (n + notches) * SECTION :]
        known, held = NOTCHES + n * PER_SECTION, max(once[REMOVED + c], again[REMOVED + c])
        now = max(_removed(once, c, constants[known + B1]), _removed(again, c, constants[known + B1]))
        # Ringing spills much further than steady hum does.
        near = 1e4 * constants[known + LEAK] * held > state[POWER + c]
        if near and _is_hum(state, c, held, constants[known + WHITE_SHARE]):
            rings |= now < held / 2 or state[LOCKED + c] < constants[LOCK_TIME]
    return rings


@kernel
def _review(state: Floats, width: int, constants: Floats) -> None:
    """Decide for each channel whether it has a phase until the next tick, and whether to start it again."""
    tick, longest_hole, longest_run = constants[TICK], constants[LONGEST_HOLE], constants[LONGEST_RUN]
    for c in range(width):
        rise, refused, lost = state[RISE + c], state[REFUSED + c], state[LOST + c]
        state[RISE + c] = state[REFUSED + c] = state[LOST + c] = 0.0
        state[GONE + c] = state[GONE + c] + tick if lost >= tick or np.isnan(state[LAST + c]) else 0.0
        stopped, settled, power = state[SLACK + c] < 0, state[SETTLED + c], state[POWER + c]
        if state[GONE + c] > longest_hole:
            stop(state, c, _MISSING)
            continue
        if state[RUN + c] >= longest_run:
            # A channel's very first value has had no time to change.
            stop(state, c, _SETTLING if stopped and state[REASON + c] == _MISSING else _FLAT)
            continue
        if stopped:
            _restart(state, c, _SETTLING)
            continue

        state[SETTLED_POWER + c] = power if settled else state[SETTLED_POWER + c]
        if refused or state[DEBT + c]:
            # Good samples pay off refused ones, so that many short holes count as a long one.
            debt = state[DEBT + c] + refused
            state[DEBT + c] = max(debt - (tick - refused) / 4, 0.0)
            # Filling a hole in something far rougher than the band, such as harmonics of hum, would ring.
            rough = rise * rise * constants[WHITE_POWER] > 81 * state[SETTLED_POWER + c] > 0
            if debt > longest_hole or (rough and (refused if settled else lost) > 0):
                state[LOCKED + c] = state[LOCKED + c] if lost else 0.0
                _restart(state, c, _MISSING if lost else _SETTLING)
                continue

        if not settled:
            largest = (EARLY if state[SLACK + c] else LATE) + c
            state[largest] = max(state[largest], rise)
            state[SLACK + c] = _HUGE if state[AGE + c] < _LEARNING_AGE else 0.0
            if state[AGE + c] < _SETTLING_AGE:
                continue
            # If the steps have shrunk, the gate learned from a transient, and the filters ring with it.
            if state[EARLY + c] > 5 * state[LATE + c] or _notches_ring(state, c, constants):
                _restart(state, c, _SETTLING)
                continue
            state[SETTLED + c] = True

        empty = state[REAL + c] ** 2 + state[IMAGINARY + c] ** 2 <= 1e-14 * state[PEAK + c] ** 2
        humming = state[LEAKED + c] > (_HUM_OFF if state[HUMMING + c] else _HUM_ON) * power
        state[HUMMING + c], state[VALID + c] = humming, not (empty or humming)
        if empty or humming:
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
        state[IN_AVERAGE + c] = state[VALID + c] if state[POWER + c] <= loudest else 0.0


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
            if states[n // LANES, IN_AVERAGE + n % LANES] and row[n] == row[n]:
                total, count = total + row[n], count + 1
        mean = total * (1 / max(count, 1))
        # What is left of a channel that is the average is rounding.
        least = 1e-24 * (mean.real**2 + mean.imag**2)
        for n in range(len(row)):
            row[n] -= mean
            if row[n].real ** 2 + row[n].imag ** 2 < least:
                row[n], states[n // LANES, REASON + n % LANES] = complex(np.nan, np.nan), _REFERENCE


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
                    _track(states[tile], width, constants)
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
