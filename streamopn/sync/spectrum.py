"""The top of a symmetric matrix's spectrum."""

import numpy as np
from scipy.linalg import lapack

from streamopn.model.arrays import Floats


def eigenpairs_above(matrix: np.ndarray, threshold: float) -> tuple[Floats, Floats]:
    """The eigenvalues over `threshold` of a float32 matrix, and their eigenvectors as columns."""
    values, vectors, count, _, _ = lapack.ssyevr(matrix.T, range="V", vl=threshold, vu=1e30)
    return values[:count].astype(float), vectors[:, :count].astype(float)
