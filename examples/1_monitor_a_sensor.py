"""Watch a pump's sensors, and hear of it when one starts to behave differently."""

import numpy as np

import streamopn as so

rng = np.random.default_rng(1)


def read_sensors(second):
    """Stands in for the pump: after twenty minutes its bearing starts to ring."""
    readings = rng.normal([4.0, 0.2, 70.0], [0.1, 0.02, 0.5], size=(10, 3))
    if second >= 1200:
        readings[:, 1] += 0.1 * np.sin(2 * np.pi * 0.8 * (second + np.arange(10) / 10))
    return readings


engine = so.Engine(["pressure", "vibration", "temperature"], rate=10, window=60, watch="mean")
for second in range(1800):
    for frame in engine.feed(read_sensors(second)):
        for alert in frame.alerts:
            print(f"ALERT at {alert.time:.0f} s. {alert.message}")
