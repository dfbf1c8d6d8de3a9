import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

import streamopn as so
from streamopn.model.records import Alert
from streamopn.model.stream import Block
from tools.calibration.alerts import STEPS, false_alerts, step_alerts

NAMES = ["a", "b", "c", "d", "e", "f"]


def noise(seconds, channels=6, seed=1):
    return np.random.default_rng(seed).normal(size=(100 * seconds, channels))


def alerts_of(values, **settings):
    engine = so.Engine(NAMES if values.shape[1] == 6 else values.shape[1], 100, **{"window": 5} | settings)
    return [alert for frame in engine.feed(values) for alert in frame.alerts]


def slowed(values, start, channels):
    values[100 * start :, channels] = uniform_filter1d(uniform_filter1d(values, 4, 0), 4, 0)[
        100 * start :, channels
    ]
    return values


@pytest.mark.parametrize("name", ["3 channels of noise", "64 channels of noise"])
def test_steady_inputs_raise_no_alert(name):
    assert false_alerts(name, 2500, seed=1) == 0


@pytest.mark.parametrize("name", STEPS)
def test_a_step_raises_one_alert_within_three_windows(name):
    (delay,) = step_alerts(name, seed=1)
    assert 0 < delay <= 3


def test_an_alert_says_what_moved_and_then_the_new_level_is_learned():
    values = slowed(noise(300), 100, [4])
    frames = so.Engine(NAMES, 100, window=5).feed(values)
    (alert,) = [alert for frame in frames for alert in frame.alerts]
    assert 100 < alert.since < 105 < alert.time < 115
    assert "e" in alert.channels
    assert "a" not in alert.channels
    after = next(frame for frame in frames if frame.alerts).permutation_entropy[4]
    assert f"permutation entropy of e fell from 2.58 to {after:.3g}" in alert.message
    learning = [frame.time for frame in frames if frame.learning]
    assert all(time <= 56 or alert.time <= time <= alert.time + 52 for time in learning)
    assert len(learning) > 350


def test_other_channels_stay_watched_while_one_is_learned_again():
    values = slowed(slowed(noise(200, 30), 100, [0]), 120, [20])
    first, second = alerts_of(values)
    assert ("ch1" in first.channels, "ch21" in second.channels) == (True, True)


def test_a_brief_change_is_no_alert():
    values = noise(200)
    values[10_000:10_010] += 1e4
    assert alerts_of(values) == []


@pytest.mark.parametrize("band", ["none", "alpha"])
@pytest.mark.parametrize(("value", "reason"), [(3.0, "flat"), (np.nan, "missing")])
def test_a_channel_that_goes_bad_and_returns_is_one_alert(band, value, reason):
    values = noise(250)
    values[10_000:15_000, 2] = value
    (alert,) = alerts_of(values, band=band)
    assert (alert.metric, alert.channels) == ("unusable", ["c"])
    assert f"c ({reason})" in alert.message


def test_a_channel_that_keeps_going_flat_is_no_news_until_it_stays_so():
    values = noise(2000)
    values[:, 2] = np.cumsum(np.random.default_rng(3).random(len(values)) < 0.002) % 2
    values[150_000:, 2] = 0
    *early, last = (alert for alert in alerts_of(values, band="none") if alert.metric == "unusable")
    assert 1 <= len(early) <= 3 and early[-1].time < 300
    assert last.since == pytest.approx(1505, abs=15) and last.time - last.since == pytest.approx(160, abs=1)


@pytest.mark.parametrize("gap", [100, 100_000])
def test_loss_is_one_alert_and_a_late_start_is_none(gap):
    engine = so.Engine(NAMES, 100, window=5, band="alpha")
    records = engine.process(Block("stream", 77_777, noise(100)))
    records += engine.process(Block("stream", engine.sample + gap, noise(100, seed=2)))
    assert [record.metric for record in records if isinstance(record, Alert)] == ["lost"]


def test_a_level_shift_shows_only_when_the_mean_is_watched():
    values = noise(200) + 1000
    values[10_000:, 1] += 1
    assert alerts_of(values) == alerts_of(values, watch="mean:a") == []
    (alert,) = alerts_of(values, watch="mean")
    assert (alert.metric, alert.channels) == ("mean", ["b"])
    assert (alert.before, alert.after) == pytest.approx((1000, 1001), abs=0.2)


@pytest.mark.parametrize("detector", ["pagehinkley", "adwin", "kswin"])
def test_river_detectors_find_a_step_in_spite_of_nan(detector):
    values = slowed(noise(400), 250, [4])
    values[10_000:11_000, 4] = np.nan
    missing, change = alerts_of(values, detector=detector)
    assert missing.metric == "unusable"
    assert 250 < change.time < 350
    assert "e" in change.channels


def test_a_threshold_waits_for_its_hold_time_and_fires_once_a_spell():
    values = noise(100)
    values[1000:1600, 0] += 10
    values[4000:7000, 0] += 10
    (alert,) = alerts_of(values, alerts=False, threshold="mean:A > 5 for 10")
    assert (alert.since, alert.time) == pytest.approx((42.5, 52.5), abs=0.3)
    assert len(alerts_of(values, alerts=False, threshold="mean:a>5")) == 2


def test_a_baseline_lets_a_short_recording_alert(tmp_path):
    options = {"rate": 100, "window": 5, "band": "none"}
    normal = so.analyze(noise(60), out=tmp_path / "normal.csv", **options)
    changed = slowed(noise(20, seed=2), 0, [1])
    assert so.analyze(changed, **options).alerts == []
    assert so.analyze(noise(20, seed=2), baseline=tmp_path / "normal.csv", **options).alerts == []
    results = so.analyze(changed, baseline=tmp_path / "normal.csv", **options)
    assert "ch2" in results.alerts[0].channels
    assert not results[0].learning
    assert so.analyze(changed, baseline=normal, **options).alerts == results.alerts
    with pytest.raises(so.StreamopnError, match="baseline has window = 5"):
        so.analyze(changed, baseline=tmp_path / "normal.csv", **options | {"window": 4})


def test_closed_eyes_alert_against_open_ones(recordings, tmp_path):
    so.analyze(recordings / "edf/S003R01.edf", out=tmp_path / "open.jsonl")
    (alert,) = so.analyze(recordings / "edf/S003R02.edf", baseline=tmp_path / "open.jsonl").alerts
    assert "Oz" in alert.channels


def test_a_healthy_plant_raises_at_most_one_alert(recordings):
    assert len(so.analyze(recordings / "industrial/skab_anomaly-free.csv").alerts) <= 1
