"""Ordinal pattern networks and phase-synchronization clusters of multichannel streams, live."""

import importlib
from typing import TYPE_CHECKING, Any

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "Analysis": "runtime.analysis",
    "CorrelationMatrix": "sync.correlation",
    "CurvaturePhase": "phase.wide",
    "Engine": "engine.engine",
    "Frame": "model.records",
    "HilbertPhase": "phase.wide",
    "PermutationEntropy": "ordinal.permutation_entropy",
    "PhaseEstimator": "phase.estimator",
    "Publisher": "sinks.publisher",
    "Rotation": "phase.rotation",
    "StreamopnError": "model.errors",
    "SyncMatrix": "sync.matrix",
    "TransitionNetwork": "ordinal.network",
    "WpliMatrix": "sync.wpli",
    "analyze": "runtime.analysis",
    "eigen_clusters": "sync.eigen",
    "load": "runtime.analysis",
    "significant_clusters": "sync.significant",
    "subscribe": "sources.feed",
    "watch": "runtime.analysis",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
