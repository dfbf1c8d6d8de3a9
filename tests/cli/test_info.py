import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import streamopn as so
from streamopn.cli import streamopn


def info(*arguments):
    done = CliRunner().invoke(streamopn, ["info", *map(str, arguments)], catch_exceptions=False)
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


@pytest.fixture
def table(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 3))
    rows = [f"{n / 100},{a},{b},{c},{'rest' if n < 50 else 'task'}" for n, (a, b, c) in enumerate(values)]
    del rows[100:110]
    (tmp_path / "t.csv").write_text("\n".join(["time,Cz,Pz,ECG\x1b[2J,condition", *rows, "2.0,1."]))
    return tmp_path / "t.csv"


def test_json(table):
    found = info(table, "--json")
    assert (found["channels"][:2], found["rate"], found["samples"], found["duration"]) == (
        ["Cz", "Pz"],
        100,
        190,
        2,
    )
    assert (found["gaps"], found["lost"], found["rejected"]) == ([{"sample": 100, "count": 10}], 10, 1)
    assert (found["marker_labels"], list(found["set_aside"])) == (
        {"rest": 1, "task": 1},
        ["time", "condition"],
    )
    assert found["left_out_by_run"] == found["channels"][2:]


def test_text(table):
    text = info(table)
    for words in (
        "t: 3 channels at 100 Hz",
        r"`run` leaves out ECG\x1b[2J",
        "10 at sample 100",
        "line 192 is cut",
    ):
        assert words in text


def test_without_a_rate(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((50, 2)))
    found = info(tmp_path / "x.npy", "--json")
    assert (found["channels"], found["rate"], found["samples"]) == (["ch1", "ch2"], None, 50)


def test_a_pipe_that_never_ends_is_described(start):
    rows = "import time\nwhile True: print(time.time() % 0.007, 1.5, flush=True); time.sleep(0.01)"
    with subprocess.Popen(
        [sys.executable, "-c", rows], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as sensor:
        found = json.loads(start("info", "-", "--rate", 100, "--json", stdin=sensor.stdout).communicate()[0])
        sensor.kill()
    assert (found["channels"], found["samples"]) == (["ch1", "ch2"], None)


def test_a_simulator_and_a_socket(url):
    assert len(info("sim://rossler3", "--json")["channels"]) == 3
    with so.Publisher(url, channels=["a", "b"], rate=250) as out:
        out.send(np.zeros((10, 2)))
        found = info(url, "--json")
    assert (found["channels"], found["rate"]) == (["a", "b"], 250)
