"""Run `fleet` and `batch` on a two-node Ray cluster, kill an actor and a node, and compare with single runs.

Ray reaches for other addresses as it starts, so this runs only where loopback is the one interface:

    unshare --map-root-user --net sh -c 'ip link set lo up && python tools/cluster_trial.py --streams 200'
"""

import argparse
import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

import streamopn as so

COMMAND = [sys.executable, "-m", "streamopn"]
HEAD, FEED = "127.0.0.1:6379", "tcp://127.0.0.1:7000"
SETTINGS = {"band": "alpha", "window": 4}
SOURCES, RATE, SECONDS = 4, 100, 120


def wait_until(condition, what):
    deadline = time.monotonic() + 150
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


def family(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return []


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def titled(node, title):
    found = []
    for process in family(node):
        with contextlib.suppress(psutil.Error):
            found += [process] * " ".join(process.cmdline()).startswith(f"ray::{title}")
    return found


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
    stack.callback(lambda: kill(family(process)) if process.poll() is None else None)
    return process


def start_node(stack, folder, *arguments):
    log = folder / f"node{len(list(folder.glob('node*')))}.log"
    ray = Path(sys.executable).with_name("ray")
    common = ["--block", "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats"]
    output = stack.enter_context(log.open("w"))
    node = start(
        stack, ray, "start", *common, "--node-ip-address=127.0.0.1", *arguments, stdout=output, stderr=output
    )
    wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, "a Ray node")
    assert node.poll() is None, log.read_text()
    return node


def by_stream(paths):
    lines = defaultdict(list)
    for path in paths:
        for line in path.read_bytes().splitlines():
            lines[line.split(b'"')[7].decode()].append(line)
    return lines


def try_fleet(stack, folder, files, nodes, seconds):
    config = f'ray = "{HEAD}"\nactors = 4\nfolder = "{folder / "fleet"}"\npublish = "{FEED}"\n'
    config += 'band = "alpha"\nwindow = 4\n'
    replays = []
    for n in range(SOURCES):
        url, pace = (
            f"tcp://127.0.0.1:{7001 + n}",
            ["--rate", RATE, "--speed", SECONDS / seconds, "--chunk", 25],
        )
        config += f'[[source]]\nname = "line-{n}"\nurl = "{url}"\n'
        replays.append(start(stack, *COMMAND, "replay", *files[n::SOURCES], "--bind", url, *pace))
    (folder / "fleet.toml").write_text(config)
    published = defaultdict(list)

    def listen():
        for record in so.subscribe(FEED, stay=True):
            if isinstance(record, so.Frame):
                published[record.stream].append(record.sample)

    threading.Thread(target=listen, daemon=True).start()
    fleet = start(stack, *COMMAND, "fleet", folder / "fleet.toml")
    for share, name in ((0.1, "an actor"), (0.35, "the worker node")):
        wait_until(lambda: len(published) == len(files), "every stream in the feed")
        wait_until(lambda: min(s[-1] for s in published.values()) > share * RATE * SECONDS, "progress")  # noqa: B023
        placed = [len(titled(node, "Worker")) for node in nodes]
        assert placed == [2, 2], f"the two nodes hold {placed} actors"
        assert min(samples[-1] for samples in published.values()) < RATE * SECONDS, "it is already over"
        kill(titled(nodes[0], "Worker")[:1] if name == "an actor" else family(nodes[1]))
        print(f"killed {name}", flush=True)
    assert [process.wait(200) for process in (fleet, *replays)] == [0] * (1 + SOURCES)
    assert all(samples == sorted(set(samples)) for samples in published.values()), "the feed doubled a frame"
    return by_stream((folder / "fleet").glob("*.jsonl"))


def try_batch(stack, folder, files, nodes):
    flags = ["--rate", RATE, "--band", "alpha", "--window", 4, "--out", folder / "batch", "--ray", HEAD]
    batch = start(stack, *COMMAND, "batch", *files, *flags, stderr=subprocess.DEVNULL)
    kill(wait_until(lambda: titled(nodes[0], "analyse"), "a batch task"))
    print("killed a batch worker", flush=True)
    assert batch.wait(200) == 0
    return by_stream((folder / "batch").glob("*.jsonl"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=40, help="how long the replay takes")
    arguments = parser.parse_args()
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] != ["lo"]:
        sys.exit(__doc__)
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    # Ray takes about half a minute to give a node up; a trial need not wait so long.
    os.environ.update(
        RAY_health_check_initial_delay_ms="0", RAY_health_check_period_ms="1000", PYTHONUNBUFFERED="1"
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        files = [folder / f"pump-{n}.npy" for n in range(arguments.streams)]
        for seed, path in enumerate(files):
            np.save(path, np.random.default_rng(seed).normal(size=(RATE * SECONDS, 8)))
            so.analyze(path, rate=RATE, out=path.with_suffix(".jsonl"), **SETTINGS)
        single = by_stream(folder.glob("*.jsonl"))
        head = ["--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={folder / 'ray'}"]
        nodes = [start_node(stack, folder, *head), start_node(stack, folder, f"--address={HEAD}")]
        assert try_batch(stack, folder, files, nodes) == single, "batch differs from single runs"
        assert try_fleet(stack, folder, files, nodes, arguments.seconds) == single, (
            "fleet differs from single runs"
        )
    print(f"{len(single)} streams, {sum(map(len, single.values())):,} records: the same as single runs")


if __name__ == "__main__":
    main()
