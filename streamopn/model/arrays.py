"""Array types, and the checks that every accumulator applies to its arguments."""

from datetime import UTC, datetime
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamopn.model.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Complexes = NDArray[np.complex128]


def as_block(values: ArrayLike, channels: int, *, allow_complex: bool = False) -> np.ndarray:
    """View `values` as (samples, channels), keeping an array's dtype and layout.

    A 1-D array is one sample, or a block if there is one channel. None and masked values become NaN.
    """
    try:
        if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values * 1.0, np.nan)
        block = np.asarray(values)
        if block.dtype.kind == "O":
            block = block.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"samples must be rows of {channels} numbers: {error}") from None
    if block.dtype.kind not in ("fiubc" if allow_complex else "fiub"):
        raise InputError(f"samples must be real numbers, not {block.dtype}: convert them first")
    if block.ndim == 2 and block.shape[1] == channels:
        return block
    if block.ndim < 2 and (channels == 1 or block.size in (0, channels)):
        return block.reshape(-1, channels)
    remedy = "transpose it" if block.ndim == 2 and block.shape[0] == channels else "check the channel count"
    raise InputError(f"expected an array of shape (samples, {channels}), got {block.shape}: {remedy}")


def as_times(times: ArrayLike, count: int, rate: float) -> Floats:
    """Seconds for each of `count` samples, from seconds or dates: one for each, or one for the first."""
    stamps = np.asarray(times)
    if stamps.dtype.kind == "O" and all(isinstance(each, datetime) for each in stamps.flat):
        # A time without a zone counts as UTC, as in tables. Only pandas' NaT differs from itself.
        seconds = [t.replace(tzinfo=t.tzinfo or UTC).timestamp() if t == t else np.nan for t in stamps.flat]
        stamps = np.reshape(seconds, stamps.shape)
    if stamps.dtype.kind == "M":
        stamps = (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if stamps.dtype.kind not in "fiu" or stamps.shape not in ((), (count,)) or not np.isfinite(stamps).all():
        raise InputError(
            f"times must be finite seconds: one for each of the {count} samples, or one for the first"
        )
    return stamps.astype(np.float64) if stamps.ndim else float(stamps) + np.arange(count) / rate


def for_kernel(array: np.ndarray, dtype: type) -> np.ndarray:
    """`array` in the one form that a kernel is compiled for; a copy only if need be."""
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as an int, if it is a whole number in range."""
    if type(value) is int:
        number = value
    elif isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()):
        number = int(value)
    else:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if number < least:
        raise InputError(f"{name} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise InputError(f"{name} must be at most {most:,}, not {number:,}")
    return number
