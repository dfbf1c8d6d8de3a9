"""Reproduce both papers with streamopn's simulators and accumulators: print each claim, and draw the figures.

Usage: python tools/reproduce_papers.py [--seeds N] [--out FOLDER]
"""

import argparse
import sys
from pathlib import Path

from papers import clusters, figures, networks
from rich.console import Console
from rich.progress import Progress

PAPERS = {"Zhang et al. 2017": networks.CASES, "Allefeld et al. 2007": clusters.CASES}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10, metavar="N", help="runs of each case; default: 10")
    parser.add_argument("--out", type=Path, default="build/papers", metavar="FOLDER", help="for the figures")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    seeds, lines, claims = range(arguments.seeds), [], []
    arguments.out.mkdir(parents=True, exist_ok=True)
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=sum(map(len, PAPERS.values())) + len(figures.FIGURES))
        for paper, cases in PAPERS.items():
            lines += [
                f"\n### {paper}\n",
                "| Case | Quantity | Paper | Measured | Required |",
                "|---|---|---|---|---|",
            ]
            for case in cases:
                progress.update(task, description=case.__doc__)
                for n, claim in enumerate(case(seeds)):
                    required = claim.expected if claim.holds else f"{claim.expected} **missed**"
                    cells = "" if n else case.__doc__, claim.what, claim.paper, claim.measured, required
                    lines.append(f"| {' | '.join(cells)} |")
                    claims.append(claim.holds)
                progress.advance(task)
        for figure in figures.FIGURES:
            progress.update(task, description=figure.__doc__)
            figure(seeds).savefig(arguments.out / f"paper-{figure.__name__.replace('_', '-')}.png", dpi=85)
            progress.advance(task)
    print(
        *lines, f"\n{sum(claims)} of {len(claims)} claims hold. The figures are in {arguments.out}.", sep="\n"
    )
    return not all(claims)


if __name__ == "__main__":
    sys.exit(main())
