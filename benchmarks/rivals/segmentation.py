"""Other ways to cut a chain of probes into regions shared by all samples."""

import numpy as np
import pandas as pd
import ruptures
from scipy import sparse
from sklearn.cluster import FeatureAgglomeration


def ward(n_probes: int, n_clusters: int | None = None) -> FeatureAgglomeration:
    """Ward's linkage along the chain, down to a third of the probes unless told otherwise."""
    chain = sparse.eye(n_probes, k=1, format="csr")
    return FeatureAgglomeration(n_clusters or n_probes // 3, connectivity=chain + chain.T)


def kernel_cpd(X: pd.DataFrame | np.ndarray, penalty: float) -> np.ndarray:
    """Label probes by ruptures' exact least-squares segmentation with this cost for each cut."""
    signal = np.ascontiguousarray(np.asarray(X, dtype=np.float64).T)
    ends = ruptures.KernelCPD(kernel="linear", min_size=1).fit(signal).predict(pen=penalty)
    return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))


def ama(X: np.ndarray, penalties: np.ndarray, tol: float, max_iter: int = 100_000) -> np.ndarray:
    """Return the centroids by the SpaCC paper's Algorithm 1, once its relative duality gap is under `tol`.

    X is complete, samples x probes; `penalties` has one entry for each pair of neighbours.
    """
    values = np.ascontiguousarray(X.T)
    duals = np.zeros((len(values) + 1, values.shape[1]))
    inner = duals[1:-1]
    for _ in range(max_iter):
        moves = np.diff(duals, axis=0)
        jumps = np.diff(values + moves, axis=0)
        penalty = penalties @ np.sqrt(np.einsum("ij,ij->i", jumps, jumps))
        if penalty - np.vdot(inner, jumps) <= tol * (penalty + np.vdot(moves, moves) / 2):
            return (values + moves).T
        inner += 0.49 * jumps  # Steps under 1/2 converge on a chain.
        norms = np.sqrt(np.einsum("ij,ij->i", inner, inner))
        inner *= np.divide(penalties, norms, out=np.ones_like(norms), where=norms > penalties)[:, None]
    raise RuntimeError(f"AMA did not reach a gap of {tol} in {max_iter} iterations.")
