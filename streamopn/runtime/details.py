"""Details spread over a whole recording, for a report's time slider."""

from streamopn.engine.engine import Engine
from streamopn.model.records import Record
from streamopn.model.stream import Block

_MOST, _MOST_VALUES = 100, 1_000_000


class SpreadDetails:
    """Feeds an engine, pausing at some frames for a `Detail`: evenly, or ever more rarely if endless."""

    def __init__(self, engine: Engine, length: int | None) -> None:
        self._engine, plan = engine, engine.plan
        size = len(plan.channels) * (400 + len(plan.channels) * len(engine.header.thinning))
        self._count = min(max(_MOST_VALUES // size, 2), _MOST)
        self._hops = max((length - plan.window) // plan.hop, 1) if length else None
        self._made = 0
        self._due = plan.window
        engine.keep_traces()

    def process(self, block: Block) -> list[Record]:
        records: list[Record] = []
        while self._due <= block.stop:
            due, self._due = self._due, self._following()
            if due > block.start:
                records += *self._engine.process(block.part(block.start, due)), self._engine.detail()
                if due == block.stop:
                    return records
                block = block.part(due, block.stop)
        return records + self._engine.process(block)

    def _following(self) -> int:
        plan = self._engine.plan
        hops, self._made = (self._due - plan.window) // plan.hop, self._made + 1
        if self._hops and hops < self._hops:
            target = self._hops * self._made // (self._count - 1)
        else:
            target = hops + hops * 8 // self._count
        return plan.window + plan.hop * max(target, hops + 1)
