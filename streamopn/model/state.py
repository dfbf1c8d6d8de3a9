"""Saving and restoring whatever changes as samples pass, without pickle."""

from typing import Any, ClassVar

import numpy as np

from streamopn.model.errors import InputError

State = dict[str, Any]


class Stateful:
    """An object whose changing attributes are named in `_saved`.

    Each is an array of fixed shape, a `Stateful`, a list of those, or plain data (None, numbers, text,
    lists, dicts). The names are part of the checkpoint format: renaming one needs a migration.
    """

    _saved: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        """A copy of all that `restore` needs to make a twin, built with the same arguments, carry on."""
        return {name: _copy(getattr(self, name)) for name in self._saved}

    def restore(self, state: State) -> None:
        for name in self._saved:
            setattr(self, name, _restored(getattr(self, name), state[name], name))


def _copy(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_copy(item) for item in value]
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return value


def _restored(current: Any, saved: Any, name: str) -> Any:
    if isinstance(current, Stateful):
        current.restore(saved)
    elif isinstance(current, np.ndarray):
        # Kernels check no bounds, and other attributes may be views, so arrays are filled in place.
        if np.shape(saved) != current.shape:
            raise InputError(f"the saved {name} has another shape: build the object with the same arguments")
        current[...] = saved
    elif isinstance(current, list) and current and isinstance(current[0], Stateful | np.ndarray):
        for item, saved_item in zip(current, saved, strict=True):
            _restored(item, saved_item, name)
    else:
        return _copy(saved)
    return current
