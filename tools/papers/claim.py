"""One statement of a paper, beside what we measure."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Claim:
    what: str
    paper: str
    expected: str
    measured: str
    holds: bool


def spread(values, digits):
    low, high = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return low if low == high else f"{low} to {high}"


def near(what, paper, values, expected, tolerance):
    """Every one of `values` is within `tolerance` of `expected`."""
    values = np.ravel(values)
    digits = int(np.ceil(-np.log10(tolerance))) + 1
    shown = f"{round(expected, digits + 1):.8g} ± {np.format_float_positional(tolerance)}"
    return Claim(
        what, paper, shown, spread(values, digits), bool(all(abs(values - expected) <= tolerance + 1e-12))
    )


def above(what, paper, values, bound, digits=4):
    return Claim(what, paper, f"over {bound:g}", spread(values, digits), bool(np.min(values) > bound))


def below(what, paper, values, bound, digits=4):
    return Claim(what, paper, f"under {bound:g}", spread(values, digits), bool(np.max(values) < bound))


def same(what, paper, values, expected=None):
    """Every one of `values` is the text `expected`, which by default is the paper's."""
    expected = expected or paper
    measured = " or ".join(dict.fromkeys(values)) + (f" ({len(values)} runs)" if len(values) > 1 else "")
    return Claim(what, paper, expected, measured, set(values) == {expected})
