"""A-clustering of a chain of probes: independent batches, each read a window at a time."""

import numpy as np

from skregion._utils.parallel import batch_blocks, run_tasks, stop_if_abandoned
from skregion.exceptions import LimitError
from skregion.finders._aclust import kernels
from skregion.finders._aclust.kernels import SINGLE, SMALL, ClusterChain, Rule
from skregion.finders._aclust.large import LargeClusters
from skregion.finders._aclust.profiles import Profiles, ProfileSource
from skregion.genome import block_offsets

# The d-bp merge may have to compare a probe with every other in its reach.
MOST_IN_REACH = 5_000

# A window is a small share of X. A batch of ordinary blocks is under two windows long, and is read at once.
_WINDOWS_IN_X = 32
_WINDOW_CELLS = (2**17, 2**20)
_DEEPEST_SEARCH = 2048
_LOOK_AHEAD = 8
# In a handful of probes, chance can do little harm.
_PROBES_LEFT_TO_CHANCE = 10
# Probes that share this many samples are judged by the threshold alone. Data are dense, as sequencing is and
# arrays are not, if the d-bp merge compares the average probe with more than `_DENSE` later ones.
_ENOUGH_SAMPLES, _ENOUGH_IF_DENSE, _DENSE = 20, 40, 7


def find_cuts(
    source: ProfileSource,
    gaps: np.ndarray,
    cuts: np.ndarray,
    rule: Rule,
    *,
    merge_distance: float,
    linkable: np.ndarray,
    max_chance: float | None,
    n_jobs: int | None,
    verbose: int,
) -> np.ndarray:
    """Return which of the edges `cuts` are still cut after the d-bp merge and the clustering.

    `gaps` has the length of each edge, and `linkable` marks those that are within the gap limit.
    """
    n_samples = source.columns.n_samples
    apart = ~linkable & (gaps >= merge_distance)
    ahead = _count_in_reach(gaps, merge_distance)
    # A threshold of 1 or more asks to join probes that are not correlated at all.
    if max_chance is not None and rule.limit < 0.999:
        rule = _share_out_chance(rule, max_chance, ahead, linkable)

    # A probe that has no neighbour to join is never read.
    sizes = np.diff(block_offsets(apart & cuts))
    active = np.flatnonzero(np.repeat(sizes > 1, sizes))
    offsets = np.append(0, np.cumsum(sizes[sizes > 1]))
    batches = [active[offsets[first] : offsets[last]] for first, last in batch_blocks(offsets, n_samples)]
    cells = np.clip(len(active) * n_samples // _WINDOWS_IN_X, *_WINDOW_CELLS)
    width = int(max(cells // n_samples, 4 * SMALL, 2 * ahead.max()))

    cut_before, linkable_before = np.append(True, cuts), np.append(False, linkable)
    tasks = [
        (source[batch], cut_before[batch], linkable_before[batch], ahead[batch], rule, width)
        for batch in batches
    ]
    results = run_tasks(_cluster, tasks, n_jobs=n_jobs, progress="AClust" if verbose else None)
    for batch, cut in zip(batches, results, strict=True):
        cut_before[batch] = cut
    return cut_before[1:]


def _share_out_chance(rule: Rule, max_chance: float, ahead: np.ndarray, linkable: np.ndarray) -> Rule:
    """Give each pair the chance of a false join at which about `max_chance` of probes would be in one.

    A false join takes in all probes between the two. So the chance is shared out either evenly, which suits
    arrays, or mostly to near pairs, which leaves dense data something; a pair gets the larger share.
    """
    n_pairs = np.cumsum(np.bincount(ahead, minlength=2)[:0:-1])[::-1]
    n_pairs[0] = max(n_pairs[0], np.count_nonzero(linkable), 1)
    spans = np.arange(1, len(n_pairs) + 1)
    taken, allowed = n_pairs * (spans + 1.0), max(max_chance * len(ahead), _PROBES_LEFT_TO_CHANCE)
    return rule._replace(
        enough_samples=_ENOUGH_IF_DENSE if ahead.mean() > _DENSE else _ENOUGH_SAMPLES,
        any_chance=float(allowed / taken.sum()),
        near_chance=float(allowed / (taken / spans**2).sum()),
    )


def _count_in_reach(gaps: np.ndarray, merge_distance: float) -> np.ndarray:
    """Return how many of the probes after each one are less than `merge_distance` from it."""
    # Gaps are capped at the reach, so that those between chromosomes stay finite and out of it.
    reach = np.ceil(min(merge_distance, gaps[np.isfinite(gaps)].sum() + 1))
    position = np.append(0, np.cumsum(np.minimum(gaps, reach)))
    ahead = np.maximum(np.searchsorted(position, position + reach) - np.arange(1, len(position) + 1), 0)
    if ahead.max() > MOST_IN_REACH:
        raise LimitError(
            f"Within {merge_distance} bp, the d-bp merge would compare a probe with {ahead.max():,} others; "
            f"the limit is {MOST_IN_REACH:,}.",
            "Lower merge_distance, or set it to 0 and link distant probes with max_gap.",
            command_remedy="Lower --merge-distance, or set it to 0 and link distant probes with --max-gap.",
            subject="merge_distance",
        )
    return ahead.astype(np.int16)


class _Window:
    """The profiles of some of a batch's probes."""

    def __init__(self, source: ProfileSource) -> None:
        self._source = source
        self.probes = np.arange(0)
        self.profiles = Profiles.of(np.empty((0, source.n_samples)))

    def load(self, probes: np.ndarray) -> None:
        del self.profiles  # Two windows are never held at once.
        self.probes, self.profiles = probes, self._source[probes].load()


def _cluster(
    source: ProfileSource, cut: np.ndarray, linkable: np.ndarray, ahead: np.ndarray, rule: Rule, width: int
) -> np.ndarray:
    """Cluster one batch. `cut` and `linkable` describe the boundary before each probe."""
    cut, window = np.append(cut, True), _Window(source)
    if len(source) <= 2 * width:
        width = max(width, len(source))
    if len(source) <= width or ahead.any():
        _merge_nearby(window, cut, np.arange(len(source)) + ahead, rule, width)
    _link_clusters(
        window, ClusterChain.of(cut, np.append(linkable, False)), LargeClusters(source, rule), width
    )
    return cut[:-1]


def _merge_nearby(window: _Window, cut: np.ndarray, reach: np.ndarray, rule: Rule, width: int) -> None:
    start = 0
    while start < len(reach):
        stop = min(start + width, len(reach))
        window.load(np.arange(start, stop))
        served = reach[start : np.searchsorted(reach, stop)] - start
        done = 0
        while done < len(served):
            stop_if_abandoned()
            done = kernels.merge_nearby(window.profiles, served, cut[start:], rule, done)
        start += done


def _link_clusters(window: _Window, chain: ClusterChain, large: LargeClusters, width: int) -> None:
    depth = min(width // 4, _DEEPEST_SEARCH if large.rule.linkage == SINGLE else 2 * SMALL)
    status, verdicts = kernels.PAUSED, np.empty(0, bool)
    while status != kernels.DONE:
        stop_if_abandoned()
        status = kernels.sweep(chain, window.profiles, window.probes, depth, large.rule, verdicts)
        verdicts = large.judge(chain) if status == kernels.TOO_LARGE else verdicts[:0]
        if status == kernels.NOT_LOADED:
            window.load(_needed_next(chain, depth, width))


def _needed_next(chain: ClusterChain, depth: int, width: int) -> np.ndarray:
    """Choose up to `width` probes, in order, for the tests at the front of the queue."""
    boundaries = chain.upcoming(width)
    boundaries = boundaries[: np.argmax(np.append(np.diff(boundaries) < 0, True)) + 1]  # This pass alone.
    starts = np.maximum(chain.previous[boundaries], boundaries - depth)
    # A join leads straight to a test with the next cluster, and a long cluster tends to keep growing.
    stops = np.minimum(chain.following[boundaries], boundaries + depth) + _LOOK_AHEAD
    stops[0] += boundaries[0] - starts[0]
    stops = np.minimum(np.maximum.accumulate(stops), len(chain.cut) - 1)
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    ends = np.minimum(np.cumsum(stops - starts), width)
    lengths = np.diff(ends, prepend=0)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1])
