"""What tests of several packages share."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

COMMAND = [sys.executable, "-m", "streamopn"]


def unavailable(reason):
    """Skip for want of something outside the project. In CI nothing may be missing."""
    (pytest.fail if os.environ.get("STREAMOPN_NO_SKIPS") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def cli(*arguments, check=True, **options):
    """Run the command to its end."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def parse(text, kind=None):
    """The records in JSON Lines, all or of one type."""
    return [record for record in map(json.loads, text.splitlines()) if kind in (None, record["type"])]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def loopback_only(*command):
    """`command`, wrapped to run in a new network namespace that has loopback alone."""
    wrapper = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        unavailable("needs unshare and ip, to make a network namespace with loopback alone")
    return [*wrapper, *map(str, command)]
