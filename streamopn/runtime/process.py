"""Settings for a process that is ours alone. A user's own program keeps Python's defaults."""

import atexit
import gc
import os


def tune_process() -> None:
    # Our linear algebra runs on one thread, so a pool of them would only cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # numba and scipy load over 100,000 lasting objects. Searching them for cycles, as they load and
    # again on the way out, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
