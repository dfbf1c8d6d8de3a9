"""Checks of the arguments that the matrices and the cluster rules share."""

import numpy as np
from numpy.typing import ArrayLike

from streamopn.model.arrays import Bools, Floats
from streamopn.model.errors import InputError


def as_mask(chosen: ArrayLike | None, channels: int) -> Bools:
    """Which channels to take; None is all of them."""
    mask = np.ones(channels, bool) if chosen is None else np.array(chosen)
    if mask.shape != (channels,) or mask.dtype != bool:
        raise InputError(f"chosen must hold True or False for each of the {channels} channels")
    return mask


def as_matrix(values: ArrayLike) -> Floats:
    """A copy of a square, symmetric matrix, with NaN for whatever is undefined."""
    try:
        matrix = np.ma.filled(np.ma.asarray(values) * 1.0, np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the matrix must hold numbers: {error}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind != "f":
        raise InputError(
            f"expected a square real matrix like SyncMatrix.plv, got {matrix.dtype} of shape {matrix.shape}"
        )
    matrix = np.where(np.isfinite(matrix), matrix, np.nan).astype(np.float64, order="C")
    if (np.abs(matrix - matrix.T) > 1e-5).any():
        raise InputError("the matrix is not symmetric: if it holds one triangle, add its transpose")
    return matrix
