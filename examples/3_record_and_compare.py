"""Record a session, analyse the recording again, and compare its two conditions in a table and a plot.

The plot needs the `view` extra. The files go in the current folder.
"""

import streamopn as so

live = so.analyze(
    "sim://rossler3?kappa=0.02,0.08&every=2400&seconds=4800", record="session.mcap", overwrite=True
)
again = so.analyze("session.mcap", measure="statistical_complexity")
assert (again.h_t == live.h_t).all()

print(again.summary()[["frames", "h_t", "mean_plv", "clusters", "statistical_complexity"]].round(3))
again.save("session.csv", overwrite=True)
again.report("session.html", overwrite=True)
print("Open session.html to see it.")
