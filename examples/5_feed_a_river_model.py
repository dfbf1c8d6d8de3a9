"""Give streamopn's measures to one of river's anomaly detectors."""

from river import anomaly, preprocessing

from streamopn.river import Features
from streamopn.simulate import samples

# Three oscillators whose coupling weakens at 3,000 s, sampled at 2 Hz.
stream = samples("rossler3", kappa=(0.08, 0.02), at=3000, seconds=3600, rate=2, seed=1)
model = Features(rate=2, window=120) | preprocessing.StandardScaler() | anomaly.LODA(seed=1)

scores = {}
for n, row in enumerate(stream):
    sample = dict(zip("abc", row, strict=True))
    if n >= 2000:
        scores[n / 2] = model.score_one(sample)
    model.learn_one(sample)

print(f"The most unusual moment is at {max(scores, key=scores.get):.0f} s.")
