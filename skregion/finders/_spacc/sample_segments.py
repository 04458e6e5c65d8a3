"""Cutting one sample into flat segments, by least squares with a penalty for each cut.

A sample is given as running `totals` of shape (3, n + 1): of precision times value, of precision, and of
probes. Place `i` lies before item `i`, which is a probe or a region. Penalties are in chi-squared units.
"""

import numpy as np

from skregion._utils.jit import kernel

# A window is proposed if it stands out by this much more than the best of its width would by chance.
_PROPOSAL_MARGIN = 4.0
# A place this cheap is weighed even if no window points to it.
_CHEAP = 7.0
_FEWEST_PROBES = 2
# Narrower windows are most of the work, so they wait until no wider one stands out.
_WIDE = 32


def segment(totals: np.ndarray, chromosomes: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the places where segments start or end, which include the offsets of the `chromosomes`."""
    is_cut = penalties < _CHEAP
    is_cut[chromosomes] = True
    _propose(totals, chromosomes, is_cut)
    is_edge = np.zeros(len(penalties), bool)
    is_edge[chromosomes] = True
    places = np.flatnonzero(is_cut)
    _relocate(totals, places, is_edge | (penalties < _CHEAP), penalties)
    places = places[_select(totals, places, is_edge, penalties)]
    _relocate(totals, places, is_edge, penalties)
    return places


@kernel
def _propose(totals: np.ndarray, chromosomes: np.ndarray, is_cut: np.ndarray) -> None:
    """Mark the ends of the window that differs most from the rest of its stretch, then search the parts."""
    sums, weights = totals[0], totals[1]
    narrowest = 1 if totals[2, -1] >= len(sums) else _FEWEST_PROBES
    pending = [(chromosomes[i], chromosomes[i + 1]) for i in range(len(chromosomes) - 1)]
    while pending:
        first, last = pending.pop()
        whole = weights[last] - weights[first]
        if whole <= 0:
            continue
        mean, least = (sums[last] - sums[first]) / whole, 1e-9 * whole
        best, found, left, right, width = 0.0, 0.0, first, first, narrowest
        while 2 * width < last - first:
            width *= 2
        while narrowest <= width < last - first and (width >= _WIDE or best == 0 or right - left < _WIDE):
            chance = 2 * np.log((last - first) / width) + _PROPOSAL_MARGIN
            bar, stride = (chance + best) / whole, max(1, width // 4)
            for step in range((last - first - width + stride - 1) // stride + 1):
                start = np.uintp(min(first + step * stride, last - width))
                stop = start + np.uintp(width)
                inside = weights[stop] - weights[start]
                excess = sums[stop] - sums[start] - mean * inside
                if excess * excess > bar * inside * (whole - inside) and least < inside < whole - least:
                    bar = found = excess * excess / (inside * (whole - inside))
                    best, left, right = bar * whole - chance, np.intp(start), np.intp(stop)
            width //= 2
        if best == 0:
            continue
        for turn in range(3):  # Each end in turn moves to its best place.
            reach = right - left
            fixed, moving = (left, right) if turn % 2 else (right, left)
            for signed in range(max(first, moving - reach), min(last, moving + reach) + 1):
                place = np.uintp(signed)
                inside = abs(weights[place] - weights[fixed])
                excess = sums[place] - sums[fixed] - mean * (weights[place] - weights[fixed])
                if excess * excess > found * inside * (whole - inside) and least < inside < whole - least:
                    found = excess * excess / (inside * (whole - inside))
                    left, right = min(signed, fixed), max(signed, fixed)
        is_cut[left] = is_cut[right] = True
        pending.append((first, left))
        pending.append((left, right))
        pending.append((right, last))


@kernel
def _relocate(totals: np.ndarray, places: np.ndarray, is_fixed: np.ndarray, penalties: np.ndarray) -> None:
    """Move each cut to the best place between its neighbours, unless one is so near as to push it off."""
    sums, weights, probes = totals[0], totals[1], totals[2]
    for cut in range(1, len(places) - 1):
        first, last = places[cut - 1], places[cut + 1]
        whole = weights[last] - weights[first]
        room = min(probes[places[cut]] - probes[first], probes[last] - probes[places[cut]])
        if is_fixed[places[cut]] or room < _FEWEST_PROBES or whole <= 0:
            continue
        mean, best = (sums[last] - sums[first]) / whole, -np.inf
        for step in range(last - first):
            # The present place goes first, so that few others are better and the branch is easy to predict.
            place = np.uintp(first + step if step else places[cut])
            before = weights[place] - weights[first]
            excess = sums[place] - sums[first] - mean * before
            if (
                excess * excess * whole > (best + penalties[place]) * before * (whole - before)
                and min(probes[place] - probes[first], probes[last] - probes[place]) >= _FEWEST_PROBES
                and 0 < before < whole
            ):
                best = excess * excess * whole / (before * (whole - before)) - penalties[place]
                places[cut] = place


@kernel
def _select(totals: np.ndarray, places: np.ndarray, is_edge: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return which of the `places` give the best penalised fit, by PELT's dynamic programming."""
    sums, weights, probes = totals[0], totals[1], totals[2]
    scores, tried = np.zeros(len(places)), np.zeros(len(places))
    previous, live = np.zeros(len(places), np.intp), np.zeros(len(places), np.intp)
    n_live, edge = 1, 0
    for cut in range(1, len(places)):
        last, best = places[cut], -np.inf
        previous[cut] = edge
        for entry in range(n_live):
            first = places[live[entry]]
            weight = weights[last] - weights[first]
            tried[entry] = np.inf
            if probes[last] - probes[first] >= _FEWEST_PROBES and weight > 0:
                tried[entry] = scores[live[entry]] + (sums[last] - sums[first]) ** 2 / weight
                if tried[entry] > best:
                    best, previous[cut] = tried[entry], live[entry]
        kept = 0
        if is_edge[last]:
            edge = cut
        else:
            scores[cut] = best - penalties[last]
            for entry in range(n_live):
                if tried[entry] >= scores[cut]:
                    live[kept] = live[entry]
                    kept += 1
        live[kept], n_live = cut, kept + 1
    chosen, cut = np.zeros(len(places), np.bool_), len(places) - 1
    while cut > 0:
        chosen[cut], cut = True, previous[cut]
    chosen[0] = True
    return chosen
