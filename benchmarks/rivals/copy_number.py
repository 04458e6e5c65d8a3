"""Copy-number segmentation by DNAcopy, by a consensus of its breakpoints, and by ruptures."""

import numpy as np
from scipy.stats import median_abs_deviation

from benchmarks.r_peers import run_r
from benchmarks.rivals.segmentation import kernel_cpd


def dnacopy(X: np.ndarray, chrom: np.ndarray) -> np.ndarray:
    """Segment each sample on its own with DNAcopy's defaults; return labels in the shape of X.

    `chrom` holds ascending codes. A missing cell joins the segment before it.
    """
    starts = run_r("dnacopy", X=X.T, chrom=chrom)["starts"].T > 0
    # A chromosome's first segment starts at its first observed probe, which differs between samples.
    for code in np.unique(chrom):
        part = starts[:, np.searchsorted(chrom, code) : np.searchsorted(chrom, code, "right")]
        part[np.arange(len(X)), part.argmax(axis=1)] = False
        part[:, 0] = True
    return np.cumsum(starts, axis=1) - 1


def consensus(labels: np.ndarray, votes: int = 1) -> np.ndarray:
    """Cut wherever at least `votes` samples have a breakpoint. With one vote this is CNTools' rule."""
    return np.append(0, np.cumsum(np.count_nonzero(np.diff(labels, axis=1), axis=0) >= votes))


def ruptures_bic(X: np.ndarray, factor: float = 1.0) -> np.ndarray:
    """Label probes by ruptures at `factor` times the BIC penalty; a cut adds a place, and a mean a sample."""
    noise = median_abs_deviation(np.diff(X, axis=1), axis=1, scale="normal") / np.sqrt(2)
    return kernel_cpd(X / noise[:, None], factor * (len(X) + 1) * np.log(X.shape[1]))
