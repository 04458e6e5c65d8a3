"""The FDR stage: from each locus's evidence to regions, with their extents and q-values."""

import numpy as np

from skregion._stats.fdr import weighted_q_values
from skregion._utils.jit import kernel
from skregion.association._dmr._evidence import Evidence
from skregion.association._dmr._loci import Calls, locus_weights
from skregion.genome import Track

# A region takes in the neighbours whose effect is, on average, this share of its best window's.
_EDGE_SHARE = 0.4
_LEAST_EDGE_SCORE = 1.0
_JOINED_P = 0.01
_MOST_PROBES_BRIDGED = 3


def call_regions(
    evidence: Evidence, offsets: np.ndarray, track: Track, max_gap: float
) -> tuple[Calls, np.ndarray, np.ndarray]:
    """Return a region for each tested locus, but one for an effect that runs through pieces of a long run.

    Also return each region's strongest locus, and that locus's share of the error rate.
    """
    loci = np.flatnonzero(~np.isnan(evidence.locus_p))
    weights = locus_weights(np.add.reduceat(~np.isnan(evidence.probe_p), offsets[:-1], dtype=np.intp)[loci])
    shares, p_values = weights / weights.sum(), evidence.locus_p[loci]
    first, last = evidence.peaks[loci, 0], evidence.peaks[loci].sum(axis=1) - 1
    directions = np.zeros((len(loci), evidence.scores.shape[1]))
    _find_extents(evidence.scores, track.gaps, offsets[loci], offsets[loci + 1], first, last, directions)

    is_apart = np.append(0, np.cumsum((track.gaps > max_gap) | np.isinf(track.gaps)))
    continues = (
        (first[1:] - last[:-1] <= _MOST_PROBES_BRIDGED + 1)
        & (is_apart[first[1:]] == is_apart[last[:-1]])
        & (np.maximum(p_values[1:], p_values[:-1]) <= _JOINED_P)
        & (np.sum(directions[1:] * directions[:-1], axis=1) > 0)
    )
    heads = strongest = np.flatnonzero(np.append(True, ~continues))
    if continues.any():
        strongest = np.lexsort((p_values / shares, np.cumsum(np.append(True, ~continues))))[heads]
    p_values, shares = p_values[strongest], shares[strongest]
    calls = Calls(
        first[heads], np.maximum.reduceat(last, heads), p_values, weighted_q_values(p_values, shares)
    )
    return calls, loci[strongest], shares


@kernel
def _find_extents(
    scores: np.ndarray,
    gaps: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    directions: np.ndarray,
) -> None:
    """Move each window's ends to the run around its strongest probe that is furthest above the edge."""
    along = np.empty(len(scores))
    for locus in range(len(starts)):
        squares, size = 0.0, last[locus] - first[locus] + 1
        for term in range(scores.shape[1]):
            for probe in range(first[locus], last[locus] + 1):
                directions[locus, term] += scores[probe, term] / size
            squares += directions[locus, term] ** 2
        height, centre = np.sqrt(squares), first[locus]
        for probe in range(starts[locus], ends[locus]):
            along[probe] = 0
            for term in range(scores.shape[1]):
                along[probe] += scores[probe, term] * directions[locus, term] / height
            if first[locus] <= probe <= last[locus] and along[probe] > along[centre]:
                centre = probe
        for step, limit in ((-1, starts[locus] - 1), (1, ends[locus])):
            gain, most, edge = 0.0, 0.0, centre
            for probe in range(centre + step, limit, step):
                inside = first[locus] <= probe <= last[locus]
                gain += along[probe] - max(_EDGE_SHARE * height, 0 if inside else _LEAST_EDGE_SCORE)
                if gain > most:
                    most, edge = gain, probe
            while edge + step != limit and gaps[min(edge, edge + step)] == 0:
                edge += step
            if step < 0:
                first[locus] = edge
            else:
                last[locus] = edge
