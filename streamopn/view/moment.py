"""One frame, with whatever detail there is of it, as compact arrays."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamopn.model.records import Detail, Frame


class Moment:
    """Matrices and counts come from `detail`, or else from the frame. They are None if neither has them."""

    def __init__(self, frame: Frame, labels: list[NDArray[np.int32]], detail: Detail | None) -> None:
        bands = [msgspec.structs.replace(band, plv=None, measures={}) for band in frame.sync]
        self.frame = msgspec.structs.replace(
            frame, sync=bands, pattern_counts=None, transition_counts=None, measures={}
        )
        self.labels = labels
        matrices = detail.plv if detail else [band.plv for band in frame.sync]
        self.plv = [np.array(matrix, np.float16) if matrix else None for matrix in matrices]
        self.traces = np.array(detail.traces) if detail else None
        self.trace_step = detail.trace_step if detail else 0.0
        # Per group: each pattern's count, and a row of (from, to, count) for each link.
        self.networks: list[tuple[np.ndarray, np.ndarray]] | None = None
        if detail:
            self.networks = [
                (np.array(counts), np.array(links, np.int64).reshape(-1, 3))
                for counts, links in zip(detail.pattern_counts, detail.links, strict=True)
            ]
        elif frame.pattern_counts and frame.transition_counts:
            self.networks = [
                (np.array(counts), np.column_stack([np.argwhere(moves), moves[moves > 0]]))
                for counts, moves in zip(
                    frame.pattern_counts, map(np.array, frame.transition_counts), strict=True
                )
            ]

    @property
    def nbytes(self) -> int:
        arrays = [*self.plv, self.traces, *(array for pair in self.networks or () for array in pair)]
        return sum(array.nbytes for array in arrays if array is not None)
