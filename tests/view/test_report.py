import math
import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import streamopn as so
from streamopn.model.errors import OutputError, SourceError
from streamopn.model.records import Alert, Detail, End, Gap, Marker
from streamopn.view.report import write_report
from tests.support import cli, wait_until
from tests.view.looking import IMAGE, SCRIPT, choose, drawn, point_at, shown_time, tooltips, values
from tests.view.made_up import cluster, frame, header


@pytest.fixture(scope="module")
def results():
    """Two channels with hostile names lock halfway through."""
    signal = np.random.default_rng(0).normal(size=(3000, 5))
    signal[1500:, 3] = signal[1500:, 0] + 0.1 * signal[1500:, 3]
    channels = [SCRIPT, "b", "c", IMAGE, "e"]
    return so.analyze(pd.DataFrame(signal, columns=channels), rate=100, band="alpha,beta", hop=2)


def opened(page, records, tmp_path):
    write_report(records, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")


def test_the_slider_and_selectors_show_the_records(page, results, tmp_path):
    opened(page, [*results.records, Marker(results.header.stream, 2000, 20.0, SCRIPT)], tmp_path)
    last = results.frames[-1]
    assert shown_time(page) == 30
    assert values(page, "entropy") == [f"{last.h_o[0]:.2f}", f"{last.h_t[0]:.2f}"]
    expect(page.locator(".events")).to_contain_text(SCRIPT)
    expect(page.locator(".appendix")).to_contain_text("8-12, 13-30")

    # The cluster's two channels come first in the matrix, though two others lie between them.
    detail = [record for record in results.records if isinstance(record, Detail)][-1]
    expected = {SCRIPT, IMAGE, f"PLV {detail.plv[0][0][3]:.2f}"}
    wait_until(lambda: point_at(page, "matrix", 0.5, 0.36) and tooltips(page) == expected)

    choose(page, "Band", "beta, 13-30 Hz")
    choose(page, "Group", f"{IMAGE}, e")
    page.locator(".noUi-handle").press("Home")
    expect(page.locator(".fact.now")).to_have_text("window ending at 10 s")
    first = results.frames[0]
    assert values(page, "entropy") == [f"{first.h_o[1]:.2f}", f"{first.h_t[1]:.2f}"]
    assert values(page, "synchrony")[2] == f"{first.sync[1].mean_plv:.2f}"
    np.testing.assert_allclose(drawn(page, "h_t"), results.h_t[:, 1], 1e-6)
    expect(page.locator(".network .readings")).to_contain_text("0 of 4 patterns never seen")
    expect(page.locator(".clusters .readings")).to_have_text("No cluster beats chance.")


def test_a_timeline_zooms_and_comes_back(page, results, tmp_path):
    def time_at_the_left():
        point_at(page, "entropy", 0.5, 0.5)
        point_at(page, "entropy", 0.06, 0.5)
        return tooltips(page)

    opened(page, results.records, tmp_path)
    whole = wait_until(time_at_the_left)
    assert f"{results.h_t[0, 0]:.3f} bits" in "".join(whole)
    point_at(page, "entropy", 0.6, 0.5)
    page.mouse.down()
    place = point_at(page, "entropy", 0.9, 0.5)
    page.mouse.up()
    wait_until(lambda: time_at_the_left() not in (whole, set()))
    page.mouse.dblclick(*place, delay=20)
    wait_until(lambda: time_at_the_left() == whole)


def test_a_notebook_shows_the_same_page(page, results):
    page.set_content(results.plot()._repr_html_())
    expect(page.frame_locator("iframe").locator(".entropy .readings")).to_contain_text(
        f"{results.h_t[-1, 0]:.2f}"
    )


def test_several_streams_of_every_kind(page, tmp_path):
    plant, single, short = header(4, "plant", bands=()), header(1, "single"), header(2, "short")
    records = [plant, single, short, End("short", 5, 0, 0)]
    records += [frame(plant, n, h_t=math.nan, start=1.6e9) for n in range(3)] + [frame(single, 0, h_t=1.0)]
    for n in range(8):
        head = header(stream="pump")
        records += [head, frame(head, 0, h_t=n), Alert("pump", 1000, 10.0, "h_t", f"change {n}")]
    opened(page, records, tmp_path)
    expect(page.locator("h1")).to_have_text("11 streams")
    for n in range(8):
        expect(page.locator(".appendix")).to_contain_text(f"change {n}")
    page.mouse.click(*point_at(page, "tiles", 0.1, 0.1))
    expect(page.locator(".fact.now")).to_have_text("window ending at 2020-09-13 12:26:51")
    expect(page.locator(".levels")).to_be_visible()
    expect(page.locator(".matrix")).to_be_hidden()
    assert values(page, "entropy") == ["2.50", "–"]
    choose(page, "Stream", "pump (3)")
    expect(page.locator(".matrix .note")).to_contain_text("Run with --matrices")
    assert values(page, "entropy") == ["2.50", "2.00"]
    for name, words in (("short", "before it filled one window"), ("pump (8)", "--stream")):
        choose(page, "Stream", name)
        expect(page.locator(".waiting")).to_contain_text(words)


def test_eight_hours_of_64_channels_are_small_and_hide_no_alert(tmp_path):
    sample = so.analyze("sim://clusters?channels=64&rate=100&seconds=20&seed=1", band="alpha", matrices=True)
    name = sample.header.stream

    def records():
        yield sample.header
        for n in range(57_600):
            when = {"sample": 1000 + 50 * n, "time": 10 + n / 2}
            yield replace(sample.frames[n % len(sample)], **when)
            if n % 48 == 0:
                yield Alert(name, metric="h_t", message=f"change {n}. " + "More words. " * 15, **when)
            if n % 3 == 0:
                yield from (Marker(name, label="stimulus", **when), Gap(name, when["sample"], 12))

    write_report(records(), tmp_path / "night.html")
    page = (tmp_path / "night.html").read_text(encoding="utf-8")
    assert len(page.encode()) < 20e6
    assert {int(n) for n in re.findall(r"change (\d+)\. ", page)} == set(range(0, 57_600, 48))
    assert "These results hold no matrices" not in page


def test_large_networks_and_many_channels_say_what_is_left_out(tmp_path):
    head = header(300)
    head.settings["groups"] = [head.channels[:10], head.channels[10:16]]
    links = [[n, (7 * n + 1) % 64, n + 1] for n in range(64)] + [[n, (n + 2) % 64, 1] for n in range(64)]
    plv, counts = [np.eye(300).tolist()], [[1] * 1000 + [0] * 24, [1] * 64]
    detail = Detail("bench", 1000, 10.0, plv, counts, [links, links], [[0.0, math.nan]] * 300, 0.1)
    write_report(
        [head, frame(head, 0, clusters=[cluster(head.channels[:9])]), detail], tmp_path / "wide.html"
    )
    page = (tmp_path / "wide.html").read_text(encoding="utf-8")
    for words in (
        "24 of 1,024 patterns never",
        "36 commonest patterns",
        "120 heaviest",
        "150 of 300 channels",
    ):
        assert words in page


def test_the_command_takes_results_or_a_recording(results, tmp_path):
    results.save(tmp_path / "results.jsonl")
    cli("report", tmp_path / "results.jsonl", "--out", tmp_path / "a.html")
    cli("report", "sim://henon?seconds=700&seed=1", "--window", 650, "--out", tmp_path / "b.html")
    saved, analysed = ((tmp_path / name).read_text(encoding="utf-8") for name in ("a.html", "b.html"))
    assert "These results hold no counts" in saved
    assert "window 650 s" in analysed
    assert "1 of 4 patterns never seen" in analysed


def test_refusals_come_first_and_harm_no_file(tmp_path):
    def never_read():
        raise AssertionError
        yield

    (tmp_path / "old.html").write_text("old")
    for name, words in (
        ("old.html", "already exists"),
        ("a.jsonl", "end the name"),
        ("no/a.html", "no folder"),
    ):
        with pytest.raises(OutputError, match=words):
            write_report(never_read(), tmp_path / name)
    head = header()
    for records, words in (
        ([], "no stream"),
        ([frame(head, 0)], "header"),
        ([head, frame(header(5), 0)], "match"),
    ):
        with pytest.raises(SourceError, match=words):
            write_report(records, tmp_path / "old.html", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
