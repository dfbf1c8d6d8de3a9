"""The headline metrics as LSL streams, for neurofeedback."""

import time
from collections.abc import Sequence
from typing import Any

from streamopn.model.errors import OutputError, require
from streamopn.model.records import Frame, Header, Record
from streamopn.model.series import band_suffixes, mean_of
from streamopn.sinks.base import Sink

_ENTROPIES = ("h_o", "h_t", "permutation_entropy")
_BAND_FIELDS = ("mean_plv", "chance_plv", "mean_ciplv")


class MetricsOutlet(Sink):
    """An outlet of type "Metrics" for each stream, with a sample a frame, stamped as it is sent.

    The first is called `name`, and later ones `name-STREAM`. The channels are `h_o`, `h_t` and
    `permutation_entropy`, each averaged, then per band `mean_plv`, `chance_plv`, `mean_ciplv`, the mean
    `amplitude` and the count of `clusters`; and last the frame's `time` on the source's clock.
    """

    def __init__(self, name: str) -> None:
        self._lsl, self._name = require("pylsl", "eeg"), name
        self._names: dict[str, str] = {}
        self._outlets: dict[str, Any] = {}

    def write(self, records: Sequence[Record]) -> None:
        for record in records:
            if isinstance(record, Header):
                self._outlets[record.stream] = self._open(record)
            elif isinstance(record, Frame):
                values = [mean_of(getattr(record, field)) for field in _ENTROPIES]
                for band in record.sync:
                    values += [getattr(band, field) for field in _BAND_FIELDS]
                    values += [mean_of(band.amplitude), len(band.clusters)]
                self._outlets[record.stream].push_sample([*values, record.time])

    def _open(self, header: Header) -> Any:
        name = self._names.setdefault(
            header.stream, f"{self._name}-{header.stream}" if self._names else self._name
        )
        per_band = (*_BAND_FIELDS, "amplitude", "clusters")
        labels = [
            *_ENTROPIES,
            *(field + band for band in band_suffixes(header) for field in per_band),
            "time",
        ]
        try:
            # The source id lets inlets find the stream again after a restart.
            info = self._lsl.StreamInfo(
                name, "Metrics", len(labels), 1 / header.settings["hop"], "double64", f"streamopn-{name}"
            )
            info.set_channel_labels(labels)
            return self._lsl.StreamOutlet(info)
        except RuntimeError as error:
            raise OutputError(f"cannot open the LSL outlet {name!r} ({error}): check the network") from None

    def close(self) -> None:
        if any(outlet.have_consumers() for outlet in self._outlets.values()):
            # LSL drops what it has not sent when an outlet goes, and has no call that waits for it.
            time.sleep(0.3)
        self._outlets.clear()
