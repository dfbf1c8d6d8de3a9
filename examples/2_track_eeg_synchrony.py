"""Follow alpha synchrony live over a socket, and react when it rises."""

import threading
import time

import streamopn as so
from streamopn.simulate import samples

names = ["Fp1", "Fp2", "C3", "C4", "P3", "P4", "O1", "O2"][::-1]
amplifier = so.Publisher("tcp://127.0.0.1:*", channels=names, rate=250, kinds="eeg")


def acquire():
    """Stands in for a headset, at 20 times its speed: after 20 s the four rear channels lock."""
    eeg = samples("clusters", channels=8, sizes=4, plv=(0.0, 0.85), at=20, seconds=40, seed=1)
    with amplifier:
        for start in range(0, len(eeg), 25):
            amplifier.send(eeg[start : start + 25])
            time.sleep(0.005)


threading.Thread(target=acquire).start()

was_high = False
for frame in so.watch(amplifier.url, window=5):
    alpha = frame.sync[0]
    is_high = bool(alpha.clusters) and alpha.mean_plv > 1.5 * alpha.chance_plv
    if is_high and not was_high:
        print(f"{frame.time:.1f} s: synchrony is high in {', '.join(alpha.clusters[0].channels)}")
    was_high = is_high
