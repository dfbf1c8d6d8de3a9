"""Time streamopn beside its peers, on one thread, and print the ratios as Markdown.

Usage: python tools/benchmark.py [--quick] [SUITE...]
"""

import argparse
import importlib
import os
import pkgutil

import benchmarks


def duration(seconds):
    unit, scale = next(
        ((u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * s >= 1), ("ns", 1e9)
    )
    return f"{figure(seconds * scale)} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row):
    if row.theirs is None:
        return [row.work, duration(row.ours), "", "", "", row.remark]
    ratio = row.theirs / row.ours
    target = f"{row.target:,g}×{'' if ratio >= row.target else ' **missed**'}" if row.target else ""
    peer = f"{row.peer}: {duration(row.theirs)}"
    return [row.work, duration(row.ours), peer, f"{figure(ratio)}×", target, row.remark]


def main():
    # Before numpy loads, and inherited by the commands that are timed.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"))
    suites = [
        m.name for m in pkgutil.iter_modules(benchmarks.__path__) if not m.name.endswith(("harness", "peers"))
    ]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}; default: all"
    )
    parser.add_argument("--quick", action="store_true", help="smaller inputs, for a first look")
    arguments = parser.parse_args()
    for name in arguments.suites or suites:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| Work | streamopn | Peer | Ratio | Target | Remark |\n|---|---|---|---|---|---|")
        for row in suite.rows(arguments.quick):
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
