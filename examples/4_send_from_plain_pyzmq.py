"""A sender needs nothing from streamopn: JSON on a PUB socket will do."""

import itertools
import math
import random
import threading
import time

import zmq

import streamopn as so

socket = zmq.Context().socket(zmq.PUB)
url = f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}"


def send():
    """Two sensors on one shaft, and one elsewhere, at 100 samples a second of signal."""
    for n in itertools.count():
        shaft = math.sin(2 * math.pi * 7 * n / 100)
        left, right, other = (level * shaft + random.gauss(0, 0.5) for level in (1, -1, 0))
        socket.send_json({"left": left, "right": right, "other": other})
        time.sleep(0.001)


threading.Thread(target=send, daemon=True).start()

# The same as: streamopn run URL --rate 100 --band 4-10
frame = next(so.watch(url, rate=100, band=(4, 10)))
print("In step:", [" + ".join(cluster.channels) for cluster in frame.sync[0].clusters])
