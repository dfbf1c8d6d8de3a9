"""The last stage: it reads each finished frame and raises alerts."""

from collections.abc import Iterable

from streamopn.engine.changes import Changes
from streamopn.engine.health import Health
from streamopn.engine.stage import Plan
from streamopn.engine.thresholds import Threshold
from streamopn.model.arrays import Floats
from streamopn.model.records import Frame, Header, Record
from streamopn.model.state import Stateful


class Alerts(Stateful):
    """Fixed thresholds hold even where the automatic alerts are turned off."""

    _saved = ("_health", "_changes", "_thresholds")

    def __init__(self, plan: Plan, header: Header, baseline: Iterable[Record] | None) -> None:
        self._thresholds = [Threshold(rule, plan, header) for rule in plan.settings.threshold]
        self._health = Health(plan)
        self._changes = Changes(plan, header) if plan.settings.alerts else None
        if self._changes and baseline is not None:
            self._changes.learn_from(baseline, header)

    def judge(self, frame: Frame, valid: Floats, first: int) -> None:
        found = [threshold.judge(frame) for threshold in self._thresholds]
        if self._changes:
            found += self._health.judge(frame, valid, first), self._changes.judge(frame, self._health)
            frame.learning = self._changes.learning
        if any(found):
            frame.alerts.extend(filter(None, found))
