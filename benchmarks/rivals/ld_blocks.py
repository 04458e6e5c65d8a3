"""Linkage disequilibrium blocks, which the SpaCC paper names but does not define."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import scale


def neighbour_correlations(X: ArrayLike) -> np.ndarray:
    """Return Pearson's r between each probe and the next. X is complete."""
    scores = scale(np.asarray(X))
    return np.mean(scores[:, 1:] * scores[:, :-1], axis=0)


def ld_blocks(X: ArrayLike, position: ArrayLike, window: float = 500, min_r2: float = 0.3) -> np.ndarray:
    """Extend a block while the next probe is within `window` bp of the last, with r^2 above `min_r2`."""
    joined = (np.abs(np.diff(position)) <= window) & (neighbour_correlations(X) ** 2 > min_r2)
    return np.append(0, np.cumsum(~joined))
