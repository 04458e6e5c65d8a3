"""What copy number needs beyond the convex problem: its segments are long, flat and noisy."""

from dataclasses import replace

import numpy as np

from skregion.cohort._columns import Columns
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.sample_segments import segment
from skregion.finders._spacc.sample_totals import SampleTotals, running
from skregion.genome import block_offsets

# Shrinkage spreads a step over a few edges, so a jump of this share of the threshold is worth checking.
_CANDIDATE_SHARE = 0.5
_MAD_TO_SD = 1.4826
_FEWEST_FOR_OFFSETS = 11
_NOISE_EDGES = 512
_SIMILAR_NOISE = 1.7
_FALSE_BOUNDARY_RATE = 0.05
# A sample steps at a cut if its chi-squared passes this.
_STEPPING = 3.84
# Real offsets drift along the genome by less than their own scatter, and by less than this log2 ratio.
_HIGHEST_WAVE = 0.3


def probe_effects(chain: Chain, means: np.ndarray) -> np.ndarray | None:
    """Return the offset that each probe adds to every sample, or None if the data show none.

    Left in, each large offset would look like a boundary that all samples agree on.
    """
    if len(chain) < _FEWEST_FOR_OFFSETS:
        return None
    differences, precision = _some_differences(chain)
    total = precision.sum(axis=1)
    shares = np.nan_to_num(differences) * precision / np.where(total > 0, total, np.nan)[:, None]
    # With every other sample's sign turned, offsets cancel, and noise of whatever kind is left.
    signs = np.stack([np.ones(shares.shape[1]), (-1.0) ** np.arange(shares.shape[1])], axis=1)
    roughness, from_averaging = _noise(shares @ signs)
    if not 0 < 2 * from_averaging**2 < roughness**2:
        return None
    if chain.probes.coverage is not None:
        means = chain.probes.weighted_means()
    return means


def steps_of_all(levels: np.ndarray, gaps: np.ndarray, cuts: np.ndarray, threshold: float) -> np.ndarray:
    """Return the edges, besides `cuts`, at which the mean of the samples steps beyond `threshold` and waves.

    Taking the probes' means away also takes away a gain or loss that all samples have.
    """
    chromosomes = block_offsets(np.isinf(gaps))
    mean = Chain(Columns(levels[None], np.arange(len(levels))), np.empty(0))
    (totals,) = SampleTotals(mean, chromosomes, 1).map(np.copy)
    price = 2 * np.log(len(levels) / _FALSE_BOUNDARY_RATE)
    places = segment(totals, chromosomes, np.pad(np.select([cuts, gaps > 0], [0, price], np.inf), 1))
    sums, weights, _ = np.diff(totals[:, places])
    steps = np.zeros(len(gaps), bool)
    threshold = max(threshold, min(_noise(np.diff(levels)[:, None])[0], _HIGHEST_WAVE))
    steps[places[1:-1] - 1] = np.abs(np.diff(sums / np.where(weights > 0, weights, np.nan))) > threshold
    return steps & ~cuts


def weigh_samples(chain: Chain) -> tuple[Chain, float]:
    """Weigh samples by one over their variance, up to 1 for the quietest quarter; return its noise too."""
    differences, precision = _some_differences(chain)
    usual = np.median(precision[precision > 0]) if precision.any() else 1
    noise = _noise(differences * np.sqrt(precision / usual))
    if not (noise > 0).any():
        return chain, np.inf
    quiet = float(np.quantile(noise[noise > 0], 0.25))
    if np.nanmax(noise) < _SIMILAR_NOISE * quiet:  # The solver is quicker without weights.
        return chain, quiet
    return replace(chain, sample_weights=(quiet / np.fmax(noise, quiet)) ** 2), quiet


def confirmed_cuts(
    chain: Chain, samples: SampleTotals, jumps: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Drop candidate cuts, weakest first, until each one left parts segments whose own means differ.

    They must differ by more than `threshold`, as a root mean square over the weighted samples, and by more
    than noise would anywhere on the chain. Returns the cuts, and how many samples step at each edge.
    """
    say = np.ones(chain.probes.n_samples) if chain.sample_weights is None else chain.sample_weights
    # Noisy samples hardly jump in the convex solution, and so dilute the jumps of the others.
    places = block_offsets((jumps > _CANDIDATE_SHARE * threshold * say.mean()) | (chain.weights == 0))
    sums = samples.between(places)
    is_fixed = np.pad(chain.weights, 1)[places] == 0
    surprise = np.log(len(chain) / _FALSE_BOUNDARY_RATE)
    cuts, n_stepping = chain.weights == 0, np.zeros(len(chain.weights))
    for run in chain.batches():
        first, last = np.searchsorted(places, [run.start, run.stop])
        part = np.stack([running(own[:2, first:last].copy()) for own in sums], axis=2)
        kept, chi_squares = _prune(part, is_fixed[first : last + 1], threshold, say, surprise)
        edges = places[first + kept[1:-1]] - 1
        cuts[edges], n_stepping[edges] = True, np.count_nonzero(chi_squares > _STEPPING, axis=1)
    return cuts, n_stepping


def _prune(
    totals: np.ndarray, is_fixed: np.ndarray, threshold: float, say: np.ndarray, surprise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return which places stay, and each sample's chi-squared at the inner ones.

    `totals` run along the places, and have shape (2, n_places, n_samples).
    """
    kept = np.arange(len(is_fixed))
    while True:
        sums, precision = np.diff(totals[:, kept], axis=1)
        squares = np.diff(sums / np.where(precision > 0, precision, 1), axis=0) ** 2
        both = precision[1:] + precision[:-1]
        support = precision[1:] * precision[:-1] / np.where(both > 0, both, 1)
        compared = np.maximum(np.count_nonzero(support, axis=1), 1)
        # A chi-squared statistic over the Laurent-Massart bound on its tail.
        evidence = np.sum(support * squares, axis=1) / (
            compared + 2 * np.sqrt(compared * surprise) + 2 * surprise
        )
        small = np.where(support > 0, squares - threshold**2, 0) @ say <= 0
        weak = ((evidence <= 1) | small) & ~is_fixed[kept[1:-1]]
        if not weak.any():
            return kept, support * squares
        # Dropping a cut changes the evidence for its two neighbours, so they wait for the next round.
        rank = np.pad(np.where(weak, evidence, np.inf), 1, constant_values=np.inf)
        dropped = weak & (rank[1:-1] <= rank[:-2]) & (rank[1:-1] <= rank[2:])
        kept = kept[~np.pad(dropped, 1)]


def _some_differences(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """Return differences of neighbours, shape (n_edges, n_samples), and their weights, 0 where missing."""
    edges = np.arange(0, len(chain) - 1, 1 + len(chain) // _NOISE_EDGES)
    left, right = (chain.probes[edges + side].read_weights() for side in (0, 1))
    precision = np.divide(2 * left * right, left + right, out=np.zeros(left.shape), where=left * right > 0)
    return chain.read(edges + 1) - chain.read(edges), precision


def _noise(differences: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.vstack([np.abs(differences), np.full(differences.shape[1], np.nan)]), axis=0)
    middle = np.count_nonzero(~np.isnan(ordered), axis=0) // 2
    return _MAD_TO_SD / np.sqrt(2) * ordered[middle, np.arange(len(middle))]
