"""What a run reports: one JSON object a record. Lists follow the header's order."""

import math
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from streamopn.model.errors import SourceError

RESULTS_FORMAT = 1

# An undefined value is NaN in Python and null in JSON; `decode` turns the one into the other.
if TYPE_CHECKING:
    Real = float
else:
    Real = float | None


class _Record(Struct, tag_field="type", omit_defaults=True):
    stream: str

    def to_dict(self) -> dict[str, Any]:
        """The record as it is written to a results file, with None for NaN."""
        return msgspec.json.decode(encode(self))


class Header(_Record, tag="header"):
    format: int
    channels: list[str]
    rate: float
    # Every setting, with the defaults filled in.
    settings: dict[str, Any]
    # Per band: the engine keeps the phasors of samples whose index is a multiple of this.
    thinning: list[int]
    # Further measures in each frame and in each band, with what each has a value per.
    measures: dict[str, str] = {}
    band_measures: dict[str, str] = {}
    kinds: list[str] = []
    units: list[str] = []
    set_aside: dict[str, str] = {}
    notes: list[str] = []


class Cluster(Struct):
    id: int
    since: int
    channels: list[str]
    strength: float
    participation: list[float]


class BandFrame(Struct, omit_defaults=True):
    """Synchrony in one band. `band` is None for phases that are given directly."""

    band: list[float] | None
    mean_plv: Real
    chance_plv: Real
    mean_ciplv: Real
    frequency: list[Real]
    amplitude: list[Real]
    clustered_at: int
    clusters: list[Cluster]
    # Channels without a phase in this band, with the reason for each.
    unusable: dict[str, str] = {}
    plv: list[list[Real]] | None = None
    measures: dict[str, Any] = {}


class Frame(_Record, tag="frame", dict=True):
    """The window of samples that ends just before `sample`."""

    sample: int
    time: float
    h_o: list[Real]
    h_t: list[Real]
    permutation_entropy: list[Real]
    mean: list[Real]
    sd: list[Real]
    sync: list[BandFrame]
    # Samples of this window that never arrived.
    lost: int
    # Channels that lack their ordinal values or a band's phase; `reasons` says why, by name.
    unusable: list[str]
    reasons: dict[str, str] = {}
    # The alerts' baseline is still being learned.
    learning: bool = False
    # Per group: a count for each pattern, and a matrix of counts from row to column.
    pattern_counts: list[list[int]] | None = None
    transition_counts: list[list[list[int]]] | None = None
    measures: dict[str, Any] = {}

    @property
    def alerts(self) -> list["Alert"]:
        """The alerts that this frame raised. In files and on sockets they are records of their own."""
        return self.__dict__.setdefault("raised", [])


class Gap(_Record, tag="gap"):
    """`count` samples from `sample` on were lost. A count of 0 is a break of unknown length."""

    sample: int
    count: int


class Marker(_Record, tag="marker", omit_defaults=False):
    sample: int
    time: float
    label: str
    duration: float = 0.0


class Alert(_Record, tag="alert"):
    sample: int
    time: float
    metric: str
    message: str
    channels: list[str] = []
    # The time at which the change began to show, and the metric's level before and after.
    since: float | None = None
    before: float | None = None
    after: float | None = None


class End(_Record, tag="end"):
    received: int
    lost: int
    rejected: int


class Status(_Record, tag="status"):
    """What depends on timing. It is shown and published, and kept out of results files."""

    # "running" is the periodic report; the others are events, and come with a message.
    state: Literal["running", "waiting", "stalled", "resumed", "restarted", "notice"]
    message: str = ""
    # Samples on the clock so far, and in all if that is known.
    sample: int = 0
    samples: int | None = None
    # Samples a second that really arrive, and seconds of signal that wait to be analysed.
    rate: float = 0.0
    lag: float = 0.0
    received: int = 0
    lost: int = 0
    rejected: int = 0


class Detail(_Record, tag="detail"):
    """What displays draw beyond the frames. It is made only on demand, and kept out of results files."""

    sample: int
    time: float
    # Per band: the latest frame's matrix.
    plv: list[list[list[Real]]]
    # Per group: a count for each pattern, and a [from, to, count] for each link that occurred.
    pattern_counts: list[list[int]]
    links: list[list[list[int]]]
    # Per channel: recent samples, `trace_step` seconds apart, ending at `time`.
    traces: list[list[Real]]
    trace_step: float


Record = Header | Frame | Gap | Marker | Alert | End | Status | Detail

encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
_decoder = msgspec.json.Decoder(Record)


def decode(line: bytes | str) -> Record:
    """One record from its JSON."""
    try:
        record: Record = _decoder.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise SourceError(f"not a streamopn record: {error}") from None
    if isinstance(record, Header) and record.format > RESULTS_FORMAT:
        raise SourceError(f"these results have format {record.format}: upgrade streamopn to read them")
    if isinstance(record, Frame):
        _restore_nan(record, "h_o", "h_t", "permutation_entropy", "mean", "sd", "measures")
        for band in record.sync:
            _restore_nan(band, "mean_plv", "chance_plv", "mean_ciplv", "frequency", "amplitude", "measures")
            band.plv = band.plv and with_nan(band.plv)
    elif isinstance(record, Detail):
        _restore_nan(record, "plv", "traces")
    return record


def _restore_nan(struct: Struct, *fields: str) -> None:
    for field in fields:
        setattr(struct, field, with_nan(getattr(struct, field)))


def with_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_nan(item) for key, item in value.items()}
    if isinstance(value, list) and (None in value or (value and isinstance(value[0], list))):
        return [with_nan(item) for item in value]
    return math.nan if value is None else value
