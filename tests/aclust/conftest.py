"""A-clustering transcribed from its definition, with no thought for speed."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import rankdata


def _distances(X, metric, absolute, min_shared_samples):
    """Return 1 - r for all pairs of columns, and inf where r is undefined."""
    n_probes = X.shape[1]
    distances = np.empty((n_probes, n_probes))
    for probe in range(n_probes):
        shared = ~np.isnan(X[:, [probe]]) & ~np.isnan(X)
        centred, defined = [], shared.sum(axis=0) >= min_shared_samples
        for side in (X[:, [probe]], X):
            values = np.where(shared, side, np.inf)
            defined &= values.min(axis=0) < np.where(shared, side, -np.inf).max(axis=0)
            values = np.where(shared, rankdata(values, axis=0) if metric == "spearman" else values, 0)
            centred.append(shared * (values - values.sum(axis=0) / np.maximum(shared.sum(axis=0), 1)))
        x, y = centred
        r = (x * y).sum(axis=0) / np.sqrt(np.where(defined, (x * x).sum(axis=0) * (y * y).sum(axis=0), 1))
        distances[probe] = np.where(defined, 1 - (np.abs(r) if absolute else r), np.inf)
    return distances


def _labels(
    X,
    position,
    *,
    metric="spearman",
    linkage="average",
    threshold=0.2,
    merge_distance=999,
    max_gap=1000,
    absolute=False,
    min_shared_samples=3,
    initial_regions=None,
    distances=None,
):
    """Cluster the columns of X, which are in order on one chromosome."""
    if distances is None:
        distances = _distances(X, metric, absolute, min_shared_samples)
    threshold -= 1e-11  # A distance equal to the threshold but for rounding is not below it.
    cuts = np.diff(position) > 0
    if initial_regions is not None:
        cuts &= (np.diff(initial_regions) != 0) | (initial_regions[1:] < 0)
    near = np.abs(position[:, None] - position) < merge_distance
    for first, second in np.argwhere(near & (distances < threshold)):
        cuts[first:second] = False

    clusters = list(pairwise([0, *np.flatnonzero(cuts) + 1, len(position)]))
    link = {"single": np.min, "average": np.mean, "complete": np.max}[linkage]
    while True:
        merged = clusters[:1]
        for boundary, stop in clusters[1:]:
            start = merged[-1][0]
            close = max_gap is None or position[boundary] - position[boundary - 1] <= max_gap
            if close and link(distances[start:boundary, boundary:stop]) < threshold:
                merged[-1] = (start, stop)
            else:
                merged.append((boundary, stop))
        if merged == clusters:
            return np.repeat(np.arange(len(clusters)), [stop - start for start, stop in clusters])
        clusters = merged


@pytest.fixture(scope="session")
def naive_distances():
    return _distances


@pytest.fixture(scope="session")
def naive_labels():
    return _labels
