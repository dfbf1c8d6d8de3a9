"""Files as their owners saved them, against what is known of each."""

import numpy as np
import pytest

from streamopn.model.errors import SourceError
from tests.sources.reading import read

# The file; its channels, how many of them `run` keeps, its rate and samples; and its first values.
DOWN_THE_FIRST_CHANNEL = [
    ("edf/S003R01.edf", 64, 64, 160, 9760, [153, 177, 130]),
    ("edf/S003R02.edf", 64, 64, 160, 9760, [-30, -36, -37]),
    ("edf/short_psg.edf", 3, 2, 100, 30_000, [5.0168, -2.5788, 1.3597]),
    ("bdf/biosemi_test.bdf", 72, 66, 2048, 2048, [14660.5823]),
    ("brainvision/test.vhdr", 32, 26, 1000, 7900, [-23.5, -23.5, -24]),
    ("fif/test_bin_raw.fif", 32, 32, 1000, 7900, [-23.5, -23.5, -24]),
    ("xdf/empty_streams.xdf", 1, 1, 1, 10, [0, 1, 2]),
    ("openbci/OpenBCI-RAW-2016-*.txt", 8, 8, 250, 6319, [-181153.02, -181243.41]),
    ("muse/*.csv", 5, 4, 256, 30_732, [10.742, 36.133]),
    ("brainflow/cyton_reading_0.csv", 8, 8, 250, 6723, [0, 7172.875961]),
    ("openbci/OpenBCI_GUI-v6-*.txt", 8, 8, 250, 22_490, [61379.36, 60973.46]),
    ("xdf/minimal.xdf", 3, 3, 10, 9, [192, 12]),
    ("industrial/skab_valve1_0.csv", 8, 8, 0.956, 1147, [0.0265878, 0.0261697]),
    ("industrial/skab_anomaly-free.csv", 8, 8, 0.9442, 9405, [0.202394]),
]


@pytest.fixture
def find(recordings):
    return lambda pattern: next(recordings.glob(pattern))


@pytest.mark.parametrize(("name", "channels", "kept", "rate", "samples", "first"), DOWN_THE_FIRST_CHANNEL)
def test_reads_whole_and_without_gaps(find, name, channels, kept, rate, samples, first):
    found = read(find(name))
    assert found.values.shape == (samples, channels)
    assert (found.info.rate, found.info.samples, found.stop) == (rate, samples, samples)
    assert found.values[: len(first), 0] == pytest.approx(first, abs=5e-5)
    assert not found.gaps and not found.breaks
    assert read(find(name), eeg_only=True).values.shape == (samples, kept)


def test_a_hypnogram_is_refused(find):
    with pytest.raises(SourceError, match="no signals, only 154 annotations"):
        read(find("edf/*Hypnogram.edf"))


def test_names_lose_their_padding_and_can_be_given_with_it(find):
    assert read(find("edf/S003R02.edf"), channels="cz..,FC5,o?").info.channels == (
        "Cz",
        "Fc5",
        "O1",
        "Oz",
        "O2",
    )


def test_slow_signals_of_a_sleep_recording_can_be_chosen(find):
    found = read(find("edf/short_psg.edf"), channels="resp*,temp*")
    assert (found.info.rate, found.values.shape) == (1, (300, 2))


def test_a_clock_reset_in_xdf_is_one_gap(find):
    found = read(find("xdf/clock_resets.xdf"))
    [(sample, count)] = found.gaps
    assert (found.values.shape, found.info.rate, len(found.markers), sample) == (
        (27_815, 8),
        100,
        175,
        12_876,
    )
    assert count / 100 == pytest.approx(273.9, abs=0.5)
    assert "92.88" in found.info.notes[-1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("brainflow/*.csv", {"delimiter": "\t"}),
        ("openbci/*2016*", {"delimiter": ",", "comments": "%"}),
        ("openbci/*v6*", {"delimiter": ",", "skiprows": 5}),
    ],
)
def test_channels_1_to_8_are_the_eeg(find, name, options):
    expected = np.loadtxt(find(name).read_text().splitlines()[:200], usecols=range(1, 9), **options)
    found = read(find(name), channels="1-8")
    assert np.array_equal(found.values[: len(expected)], expected)
    assert found.info.kinds == ("eeg",) * 8


def test_markers_and_faults(find):
    assert len(read(find("muse/*.csv")).markers) == 32
    assert read(find("bdf/*.bdf")).markers == [(589, "128", 0)]
    assert (573, "anomaly=1", round(401 / 0.956, 6)) in read(find("industrial/*valve*")).markers
    assert [each.reason for each in read(find("openbci/*2016*")).rejected] == [
        "line 6,325 is cut short, and is left out"
    ]


def test_a_plant_without_times_needs_its_rate(find):
    with pytest.raises(SourceError, match="give --rate"):
        read(find("industrial/tep*"))
    found = read(find("industrial/tep*"), rate=1 / 180)
    assert np.array_equal(found.values, np.loadtxt(find("industrial/tep*")))
