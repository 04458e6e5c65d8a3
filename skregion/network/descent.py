"""Block coordinate descent for the graphical lasso on one dense block.

The method climbs the dual: W, the estimated covariance, stays within the penalty of S while its determinant
grows. The best row j, given the others, is W times the coefficients of a lasso regression of j on the rest.
Only j's neighbours have a coefficient, so a sweep costs edges x nodes rather than nodes cubed.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skregion.jit import kernel

# Rows are updated a strip at a time, and then mirrored into columns in whole cache lines.
_STRIP = 32
_FEWEST_ADDED = 8
_MOST_LASSO_PASSES = 200


class Solution(NamedTuple):
    precision: sparse.coo_array
    n_sweeps: int
    converged: bool


def solve_block(S: np.ndarray, alpha: float, weights: np.ndarray, tol: float, max_iter: int) -> Solution:
    """Find the precision matrix of the correlation matrix S.

    The pair (i, j) has the penalty `alpha * weights[i] * weights[j]`. S is float32 or float64, C-ordered.
    """
    size, alpha = len(S), float(alpha)
    weights = weights.astype(S.dtype)
    W = np.empty_like(S)
    _start(S, alpha, weights, W)
    firsts = range(0, size, _STRIP)
    none = np.empty(0, np.int64), np.empty(0)
    strips = [(np.zeros(min(_STRIP, size - first), np.int64), *none) for first in firsts]
    residuals = np.empty(size)
    change, n_sweeps = np.inf, 0
    while change > tol and n_sweeps < max_iter:
        n_sweeps += 1
        # Early regressions are soon out of date, so they need not be exact.
        slack = 0.03 * min(change, alpha * float(weights.min()) ** 2)
        change = 0.0
        for number, first in enumerate(firsts):
            moved, strips[number] = _update_strip(
                S, W, alpha, weights, slack, first, *strips[number], residuals
            )
            change = max(change, moved)
        if not (residuals > 0).all():
            raise ValueError("S is not positive semi-definite.")
    counts, neighbors, coefficients = map(np.concatenate, zip(*strips, strict=True))
    rows = np.repeat(np.arange(size), counts)
    half = sparse.csr_array((-coefficients / residuals[rows] / 2, (rows, neighbors)), shape=S.shape)
    return Solution((half + half.T + sparse.diags_array(1 / residuals)).tocoo(), n_sweeps, change <= tol)


@kernel
def _start(S: np.ndarray, alpha: float, weights: np.ndarray, W: np.ndarray) -> None:
    # Shrinking S towards its diagonal as far as the penalty allows makes it definite even if S is singular.
    keep = max(0.0, 1 - alpha * weights.min() ** 2)
    for i in range(len(S)):
        for j in range(len(S)):
            W[i, j] = keep * S[i, j]
        W[i, i] = 1


@kernel
def _update_strip(
    S: np.ndarray,
    W: np.ndarray,
    alpha: float,
    weights: np.ndarray,
    slack: float,
    first: int,
    counts: np.ndarray,
    neighbors: np.ndarray,
    coefficients: np.ndarray,
    residuals: np.ndarray,
) -> tuple[float, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    size = len(S)
    last = first + len(counts)
    new_counts = np.empty(len(counts), np.int64)
    new_neighbors, new_coefficients = np.empty(len(counts) * size, np.int64), np.empty(len(counts) * size)
    row, excess = np.empty(size, S.dtype), np.empty(size, S.dtype)
    read = written = 0
    change = 0.0
    for node in range(first, last):
        active, beta = new_neighbors[written:], new_coefficients[written:]
        n_active = counts[node - first]
        for k in range(n_active):
            active[k], beta[k] = neighbors[read + k], coefficients[read + k]
        read += n_active
        penalty = alpha * weights[node]
        n_tried = 0
        while True:
            for k in range(n_active):
                for fresh in range(first, node):
                    W[active[k], fresh] = W[fresh, active[k]]
            n_active = _lasso(S[node], W, penalty, weights, slack, active[:n_active], beta)
            _combine_rows(W, active[:n_active], beta, row)
            n_added = _add_violators(S[node], row, penalty, weights, slack, node, active, n_active, excess)
            n_tried += 1
            if n_added == 0 or n_tried > 50:
                break
            for k in range(n_active, n_active + n_added):
                beta[k] = 0.0
            n_active += n_added
        explained = 0.0
        for k in range(n_active):
            explained += beta[k] * row[active[k]]
        residuals[node] = 1 - explained
        row[node] = 1
        for fresh in range(first, node):
            W[node, fresh] = W[fresh, node]
        change = max(change, _replace(W[node], row))
        for other in range(first, last):
            W[other, node] = row[other]
        new_counts[node - first] = n_active
        written += n_active
    for other in range(size):
        target = W[other, first:last]
        for step in range(last - first):
            target[step] = W[np.uintp(first + step), other]
    return change, (new_counts, new_neighbors[:written].copy(), new_coefficients[:written].copy())


@kernel
def _lasso(
    s: np.ndarray,
    W: np.ndarray,
    penalty: float,
    weights: np.ndarray,
    slack: float,
    active: np.ndarray,
    beta: np.ndarray,
) -> int:
    n = len(active)
    gram, gradient, order = np.empty((n, n)), np.empty(n), np.empty(n, np.int64)
    for k in range(n):
        source = W[active[k]]
        total = float(s[active[k]])
        for other in range(n):
            gram[k, other] = source[np.uintp(active[other])]
            total -= gram[k, other] * beta[other]
        gradient[k], order[k] = total, k
    state = 1
    for _ in range(_MOST_LASSO_PASSES):
        largest = 0.0
        for turn in range(n):
            state = (state * 1103515245 + 12345) & 0x7FFFFFFF
            pick = turn + ((state * (n - turn)) >> 31)
            k = order[pick]
            order[pick], order[turn] = order[turn], k
            free, limit = beta[k] + gradient[k], penalty * weights[active[k]]
            step = free - min(max(free, -limit), limit) - beta[k]
            if step != 0:
                beta[k] += step
                for other in range(n):
                    gradient[other] -= step * gram[k, other]
                largest = max(largest, abs(step))
        if largest <= slack / 2:
            break
    kept = 0
    for k in range(n):
        if beta[k] != 0:
            active[kept], beta[kept] = active[k], beta[k]
            kept += 1
    return kept


@kernel
def _combine_rows(W: np.ndarray, active: np.ndarray, beta: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(row)):
        row[i] = 0
    real = W.dtype.type
    in_fours = len(active) - len(active) % 4
    for k in range(0, in_fours, 4):
        w0, w1, w2, w3 = W[active[k]], W[active[k + 1]], W[active[k + 2]], W[active[k + 3]]
        b0, b1, b2, b3 = real(beta[k]), real(beta[k + 1]), real(beta[k + 2]), real(beta[k + 3])
        for i in range(len(row)):
            row[i] += b0 * w0[i] + b1 * w1[i] + b2 * w2[i] + b3 * w3[i]
    for k in range(in_fours, len(active)):
        w0, b0 = W[active[k]], real(beta[k])
        for i in range(len(row)):
            row[i] += b0 * w0[i]


@kernel
def _add_violators(
    s: np.ndarray,
    row: np.ndarray,
    penalty: float,
    weights: np.ndarray,
    slack: float,
    node: int,
    active: np.ndarray,
    n_active: int,
    excess: np.ndarray,
) -> int:
    real = s.dtype.type
    limit, floor = real(penalty), real(slack)
    for i in range(len(s)):
        excess[i] = abs(s[i] - row[i]) - limit * weights[i]
    excess[node] = 0
    for k in range(n_active):
        excess[active[k]] = 0
    n_over = 0
    for i in range(len(s)):
        n_over += excess[i] > floor
    if n_over == 0:
        return 0
    room = min(n_over, max(_FEWEST_ADDED, n_active))
    worst = active[n_active:]
    n_found = 0
    for i in range(len(s)):
        if excess[i] > floor:
            place = min(n_found, room - 1)
            while place > 0 and excess[worst[place - 1]] < excess[i]:
                worst[place] = worst[place - 1]
                place -= 1
            worst[place] = i
            n_found += 1
            if n_found >= room:
                floor = excess[worst[room - 1]]
    return room


@kernel
def _replace(old: np.ndarray, new: np.ndarray) -> float:
    squares = old.dtype.type(0)
    for i in range(len(old)):
        squares += (new[i] - old[i]) ** 2
        old[i] = new[i]
    return np.sqrt(squares)
