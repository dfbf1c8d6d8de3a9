"""Joining small blocks, since whatever takes a block pays a fixed price for each."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamopn.model.stream import Block


def merged(events: Iterable[Any]) -> list[Any]:
    """The same events, with each stream's consecutive blocks joined. Any other event ends a run."""
    out: list[Any] = []
    runs: dict[str, list[Block]] = {}
    for event in events:
        if type(event) is not Block:
            runs.clear()
            out.append(event)
        elif (run := runs.get(event.stream)) and _continues(run[-1], event):
            run.append(event)
        else:
            runs[event.stream] = run = [event]
            out.append(run)
    return [item if type(item) is not list else item[0] if len(item) == 1 else _joined(item) for item in out]


def _continues(last: Block, block: Block) -> bool:
    # A late marker belongs to the block that brought it, so such a block keeps its edges.
    return (
        block.start == last.start + len(last.values)
        and not (block.broken or block.markers or last.markers)
        and block.values.dtype == last.values.dtype
        and (block.times is None) == (last.times is None)
    )


def _joined(run: list[Block]) -> Block:
    first = run[0]
    stamps = [block.times for block in run if block.times is not None]
    values = np.concatenate([block.values for block in run])
    return Block(
        first.stream, first.start, values, np.concatenate(stamps) if stamps else None, (), first.broken
    )
