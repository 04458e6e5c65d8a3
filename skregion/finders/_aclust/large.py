"""Exact linkage tests for clusters too large to compare pair by pair, or to hold in memory."""

import numpy as np

from skregion.exceptions import LimitError
from skregion.finders._aclust.bounds import Radii, centre_of
from skregion.finders._aclust.kernels import AVERAGE, LINKAGES, SINGLE, SMALL, ClusterChain, Rule, tally
from skregion.finders._aclust.profiles import ProfileSource

# Clusters up to this size are compared however loose they are; larger ones need the bounds to save work.
ALWAYS_COMPARED = 10_000
# All the tests of a batch together get this many pairs for each probe. Reading a probe counts as several.
_PAIRS_A_PROBE = 4 * ALWAYS_COMPARED
_PAIRS_A_READ = 32
# Probes are compared a few at a time at first, as the first few often settle a test.
_FIRST_CHUNK, _LONGEST_CHUNK = 16, 256


class LargeClusters:
    """Answers the tests that `sweep` hands back."""

    def __init__(self, source: ProfileSource, rule: Rule) -> None:
        self.source, self.rule = source, rule
        self._budget = _PAIRS_A_PROBE * (len(source) + ALWAYS_COMPARED)
        self._sums: dict[tuple[int, int], np.ndarray] = {}
        self._searched: dict[int, tuple[int, int]] = {}

    def judge(self, chain: ClusterChain) -> np.ndarray:
        """Return the answer to the first test in the queue, and maybe to those that its joins lead to."""
        boundary = int(chain.upcoming(1)[0])
        start, stop = int(chain.previous[boundary]), int(chain.following[boundary])
        if self.source.n_samples < self.rule.min_shared:
            return np.array([False])
        with np.errstate(divide="ignore", invalid="ignore"):  # NaN stands for an undefined r or bound.
            if self.rule.linkage == SINGLE:
                return np.array([self._has_close_pair(start, boundary, stop)])
            # A test may read the whole cluster, so it tries to double it.
            joins, size = None, boundary - start
            if self.rule.linkage == AVERAGE and not self.rule.absolute:
                ahead = min(size, self.source.tile_width)
                joins = self._join_by_sums(start, _next_cuts(chain, boundary, ahead))
            if joins is None:
                joins = self._join_by_bounds(start, _next_cuts(chain, boundary, size))
        return joins[: _n_leading(joins) + 1]

    def _join_by_sums(self, start: int, cuts: np.ndarray) -> np.ndarray | None:
        """Use that mean r is a product of summed unit vectors. Return None if a probe has NaN."""
        first = self._sum_of(start, cuts[0])
        if first is None:
            return None
        if len(cuts) == 2:
            if (only := self._sum_of(cuts[0], cuts[1])) is None:
                return None
            sums = only[None]
        else:
            profiles = self.source[cuts[0] : cuts[-1]].load()
            if not profiles.observed.all():
                return None
            sums = np.add.reduceat(profiles.units(), cuts[:-1] - cuts[0])
        running = np.cumsum(np.vstack([first, sums]), axis=0)
        mean_r = np.einsum("ij,ij->i", running[:-1], sums) / ((cuts[:-1] - start) * np.diff(cuts))
        joins = 1 - mean_r < self.rule.limit
        if n_joined := _n_leading(joins):
            self._sums.pop((start, cuts[0]), None)
            self._sums.pop((cuts[0], cuts[1]), None)
            self._sums[start, cuts[n_joined]] = running[n_joined].copy()
        return joins

    def _sum_of(self, start: int, stop: int) -> np.ndarray | None:
        if (start, stop) in self._sums:
            return self._sums[start, stop]
        total = np.zeros(self.source.n_samples)
        for tile in self.source[start:stop].tiles():
            if not tile.observed.all():
                return None
            total += tile.units().sum(axis=0)
        if stop - start > SMALL:
            self._sums[start, stop] = total
        return total

    def _join_by_bounds(self, start: int, cuts: np.ndarray) -> np.ndarray:
        """Test each cluster between `cuts` against all from `start` up to it, as far as the first refusal."""
        radii = self._radii(self.source[start : cuts[-1]], cuts[0] - start, cuts[1] - start, self.rule)
        sizes = np.diff(cuts)
        cluster = np.repeat(np.arange(len(sizes)), sizes)
        n_before = cuts[cluster] - start
        angles = np.nan_to_num(radii.angles[-1], nan=np.inf)
        # A probe must be compared with the members whose angle is at least its `room`.
        if self.rule.linkage == AVERAGE:
            allowance = self.rule.limit * sizes * (cuts[:-1] - start)
            sure = np.bincount(cluster, radii.most_totals(n_before)) < allowance
            room = np.where(sure[cluster], np.nan, 0)
        else:
            allowance, room = np.ones(len(sizes)), self._widest_angle() - angles[n_before[0] :]
        doubtful = np.flatnonzero(np.maximum.accumulate(angles)[n_before - 1] >= room)

        totals, n_pairs = np.zeros(len(sizes)), 0
        for chunk in _chunks(doubtful):
            members = np.flatnonzero(angles[: n_before[chunk[-1]]] >= room[chunk].min())
            for part in self._parts(members):
                wanted = (part < n_before[chunk, None]) & (angles[part] >= room[chunk, None])
                np.add.at(totals, cluster[chunk], self._tally(cuts[0] + chunk, start + part, wanted))
                n_pairs += int(np.count_nonzero(wanted))
            if (totals >= allowance).any():
                break
            self._refuse_beyond(n_pairs * len(cluster) / (chunk[-1] + 1))
        return totals < allowance

    def _has_close_pair(self, start: int, boundary: int, stop: int) -> bool:
        """Search the pairs across `boundary` that no earlier test of it has."""
        old_start, old_stop = self._searched.get(boundary, (boundary, boundary))
        self._searched[boundary] = start, stop
        new_left, old_left = np.arange(start, old_start), np.arange(old_start, boundary)
        right, new_right = np.arange(boundary, stop), np.arange(old_stop, stop)
        return self._search(new_left, right) or self._search(old_left, new_right)

    def _in_doubt(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Leave out the probes whose angle to a centre differs too much from all on the other side."""
        both = self.source[np.append(left, right)]
        if min(len(left), len(right)) <= _FIRST_CHUNK or not both.is_complete():
            return left, right
        angles = self._radii(both, len(left), len(both), self.rule._replace(absolute=True)).angles[0]
        on_left, on_right = np.split(angles, [len(left)])
        return left[self._is_near(on_left, on_right)], right[self._is_near(on_right, on_left)]

    def _is_near(self, angles: np.ndarray, others: np.ndarray) -> np.ndarray:
        margin = self._widest_angle() + 1e-6
        return (angles < np.fmax.reduce(others) + margin) & (angles > np.fmin.reduce(others) - margin)

    def _search(self, left: np.ndarray, right: np.ndarray) -> bool:
        left, right = self._in_doubt(left, right)
        probes, members = (left[::-1], right) if len(left) < len(right) else (right, left[::-1])
        for chunk in _chunks(probes):
            for part in self._parts(members):
                if self._tally(chunk, part, np.ones((len(chunk), len(part)), bool)).any():
                    return True
            self._refuse_beyond(len(probes) * len(members))
        return False

    def _widest_angle(self) -> float:
        return np.arccos(min(1 - self.rule.limit, 1))

    def _radii(self, probes: ProfileSource, boundary: int, stop: int, rule: Rule) -> Radii:
        """Measure `probes` from the centre of the larger of their first two clusters."""
        self._spend(_PAIRS_A_READ * len(probes))
        return Radii.about(
            centre_of(max(probes[:boundary], probes[boundary:stop], key=len), rule), probes, rule
        )

    def _parts(self, members: np.ndarray) -> list[np.ndarray]:
        return np.split(members, range(self.source.tile_width, len(members), self.source.tile_width))

    def _tally(self, probes: np.ndarray, members: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        self._spend(int(np.count_nonzero(wanted)) + _PAIRS_A_READ * len(members))
        totals = np.zeros(len(probes))
        tally(self.source[np.append(probes, members)].load(), wanted, self.rule, totals)
        return totals

    def _spend(self, n_pairs: int) -> None:
        self._budget -= n_pairs
        if self._budget < 0:
            self._refuse_beyond(np.inf)

    def _refuse_beyond(self, n_pairs: float) -> None:
        """Refuse a test that is on course to take `n_pairs`, if that is too many."""
        if n_pairs > ALWAYS_COMPARED**2:
            raise LimitError(
                f"Regions of many thousand probes are forming, and {LINKAGES[self.rule.linkage]} linkage "
                f"would have to correlate over {ALWAYS_COMPARED:,} x {ALWAYS_COMPARED:,} pairs of them.",
                "Lower threshold or max_gap, pass probes= so that gaps end regions, or use SpaCC. On data "
                "without NaN, linkage='average' with absolute=False has no such limit.",
                command_remedy="Lower --threshold or --max-gap, or use --method spacc.",
            )


def _chunks(probes: np.ndarray) -> list[np.ndarray]:
    return np.split(probes, range(_FIRST_CHUNK, len(probes), _LONGEST_CHUNK)) if len(probes) else []


def _next_cuts(chain: ClusterChain, boundary: int, n_probes: int) -> np.ndarray:
    """Return the cuts around the clusters that a run of joins could add: one, or all in `n_probes`."""
    stop = chain.following[boundary]
    ends = stop + np.flatnonzero(chain.cut[stop : max(stop, boundary + n_probes) + 1])
    return np.append(boundary, ends[: _n_leading(chain.linkable[ends]) + 1])


def _n_leading(mask: np.ndarray) -> int:
    return int(np.argmin(np.append(mask, False)))
