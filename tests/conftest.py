import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import COMMAND, free_port, unavailable

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
# For hunting: pytest --hypothesis-profile=fresh
settings.register_profile("fresh", settings.get_profile("seeded"), derandomize=False, max_examples=500)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recordings():
    folder = Path(os.environ.get("STREAMOPN_RECORDINGS", Path(__file__).parents[2] / "shared" / "recordings"))
    if not folder.is_dir():
        unavailable("the public recordings are absent: set STREAMOPN_RECORDINGS to their folder")
    return folder


@pytest.fixture
def url():
    return f"tcp://127.0.0.1:{free_port()}"


@pytest.fixture
def start():
    """Start the command in the background; whatever still runs after the test is killed."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([*COMMAND, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
