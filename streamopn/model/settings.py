"""The settings of the analysis."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from streamopn.model.errors import InputError
from streamopn.model.options import NUMBER, Options, about, lower, repeated, several

BANDS = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 12), "beta": (13, 30), "gamma": (30, 45)}

MAINS = (50.0, 60.0)
# With these the channels are phases already, so there is no band.
GIVEN_PHASES = ("angles", "pairs")

Positive = Annotated[float, Meta(gt=0, le=1e15)]
Count = Annotated[int, Meta(ge=1)]
Band = tuple[float, float]


def parse_bands(value: Any) -> list[Any]:
    """Bands from names, "8-12", pairs, or a list of those; "none" for no band."""
    if isinstance(value, list) and len(value) == 2 and all(isinstance(v, int | float) for v in value):
        return [value]
    bands: list[Any] = []
    for item in map(lower, several(value)):
        if isinstance(item, list):
            bands.append(item)
        elif str(item) in BANDS:
            bands.append(BANDS[item])
        elif edges := re.fullmatch(rf"({NUMBER})\s*[-–:]\s*({NUMBER})\s*(?:hz)?", str(item)):
            bands.append([float(edge) for edge in edges.groups()])
        elif item != "none":
            raise InputError(f"band cannot be {item!r}: give LOW-HIGH in Hz, {', '.join(BANDS)} or none")
    return bands


def band_name(band: Any) -> str:
    """A band as users type it.

    >>> band_name((8, 12)), band_name((0.08, 0.25)), band_name(None)
    ('alpha', '0.08-0.25', 'given')
    """
    if band is None:
        return "given"
    return next((n for n, edges in BANDS.items() if edges == tuple(band)), f"{band[0]:g}-{band[1]:g}")


def _groups(value: Any) -> list[Any]:
    return [several(group) for group in repeated(value)]


def _names(value: Any) -> list[Any]:
    return [lower(item) for item in several(value)]


def _frequencies(value: Any) -> list[Any]:
    return [item for item in _names(value) if item != "none"]


def _cutoff(value: Any) -> Any:
    return 0 if lower(value) == "none" else value


class Settings(Options, frozen=True, kw_only=True):
    """What to compute (lengths in seconds, frequencies in Hz)."""

    window: Annotated[
        Positive | None, about("Window length. Default: 40 / bandwidth, or 500 samples with no band.", "S")
    ] = None
    hop: Annotated[Positive | None, about("Time between frames. Default: window / 20.", "S")] = None
    band: Annotated[
        tuple[Band, ...] | None,
        about("Band for synchrony: delta, theta, alpha, beta, gamma, LOW-HIGH or none.", "BAND", parse_bands),
    ] = None
    groups: Annotated[
        tuple[tuple[str | int, ...], ...] | None,
        about("Channels that share a network. Default: consecutive groups of up to 3.", "A,B,C", _groups),
    ] = None
    order: Annotated[Count, about("Samples in a pattern of the networks.", "N")] = 2
    delay: Annotated[Count, about("Samples between the points of a network's pattern.", "N")] = 1
    ties: Annotated[
        Literal["hold", "rise", "fall"], about("Direction of a tie at order 2.", "hold|rise|fall", lower)
    ] = "hold"
    pe_order: Annotated[Count, about("Order of each channel's permutation entropy.", "N")] = 3
    pe_delay: Annotated[
        tuple[Count, ...], about("Delay of the permutation entropy; several may be given.", "N", several)
    ] = (1,)
    smooth: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        about("Low-pass the signal before the ordinal measures; none for no smoothing.", "HZ", _cutoff),
    ] = None
    notch: Annotated[
        tuple[Positive, ...] | None,
        about("Mains hum to remove, or none. Default: 50 and 60, if outside the band.", "HZ", _frequencies),
    ] = None
    reference: Annotated[
        Literal["average", "none"] | None, about("Re-reference before taking phases.", "average|none", lower)
    ] = None
    phase: Annotated[
        Literal["band", "hilbert", "curvature", "angles", "pairs"] | None,
        about(
            "Where phases come from: a narrow band, the wide-band Hilbert or curvature phase, "
            "channels that are angles in radians, or x and y pairs of channels. Default: band.",
            "band|hilbert|curvature|angles|pairs",
            lower,
        ),
    ] = None
    coupling: Annotated[
        Literal["plv", "correlation"], about("The matrix that is clustered.", "plv|correlation", lower)
    ] = "plv"
    clusters: Annotated[
        Literal["significant", "paper"] | None,
        about(
            "Keep only clusters that beat chance (the default), or every eigenvalue over 1.",
            "significant|paper",
            lower,
        ),
    ] = None
    recluster: Annotated[Positive | None, about("Time between clusterings. Default: window / 10.", "S")] = (
        None
    )
    matrices: Annotated[bool, about("Add the PLV matrix and the counts to each frame.")] = False
    measure: Annotated[
        tuple[str, ...], about("Further measures, by name; `streamopn measures` lists them.", "NAME", _names)
    ] = ()
    alerts: Annotated[bool, about("Alert on lasting changes and on channels that go bad.")] = True
    watch: Annotated[
        tuple[str, ...],
        about("Further metrics to alert on, such as mean, sd or mean:Pressure.", "METRIC", several),
    ] = ()
    threshold: Annotated[
        tuple[str, ...],
        about("A fixed limit, with a hold time in seconds: 'h_t < 3 for 10'.", "RULE", repeated),
    ] = ()
    detector: Annotated[
        Literal["baseline", "pagehinkley", "adwin", "kswin"],
        about("What decides that a metric has changed.", "baseline|pagehinkley|adwin|kswin", lower),
    ] = "baseline"

    def __post_init__(self) -> None:
        for low, high in self.band or ():
            if not 0 < low < high:
                raise InputError(f"band {low:g}-{high:g} Hz must have 0 < LOW < HIGH")
