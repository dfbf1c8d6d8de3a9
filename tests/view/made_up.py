"""Records with known values, for the displays."""

import math

from streamopn.model.records import BandFrame, Cluster, Frame, Header

RATE, WINDOW, HOP = 100, 1000, 50


def header(channels=3, stream="bench", bands=((8, 12),)):
    names = [f"ch{n + 1}" for n in range(channels)] if isinstance(channels, int) else channels
    settings = {
        "window": WINDOW / RATE,
        "hop": HOP / RATE,
        "order": 2,
        "clusters": "significant",
        "band": [list(band) for band in bands],
        "groups": [names[n : n + 3] for n in range(0, len(names), 3)],
    }
    return Header(stream, 1, names, float(RATE), settings, [1] * len(bands))


def cluster(names, id=0):
    return Cluster(id, WINDOW, list(names), 0.9 * len(names), [0.9] * len(names))


def frame(head, index, h_t=4.0, plv=0.5, clusters=(), start=0.0, **fields):
    sample, each, groups = WINDOW + index * HOP, [1.0] * len(head.channels), len(head.settings["groups"])
    sync = [
        BandFrame(b, plv, 0.13, math.nan, each, each, sample, list(clusters)) for b in head.settings["band"]
    ]
    fields = {"lost": 0, "unusable": [], **fields}
    time = start + sample / RATE
    return Frame(head.stream, sample, time, [2.5] * groups, [h_t] * groups, each, each, each, sync, **fields)
