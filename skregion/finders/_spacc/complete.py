"""A shortcut for short blocks in which every cell is observed and weighs the same.

All samples then share their variances (see `kernels`), so a sweep divides once an edge. And the steps depend
on the distances between probes alone, so m probes can trade their samples for m - 1 coordinates.
"""

import numpy as np

from skregion._utils.jit import kernel

# Longer blocks gain little, and their tables would leave the cache.
_LONGEST_BLOCK = 256
# Keeps the Cholesky factor stable when a block's differences are linearly dependent.
_RIDGE = 1e-12
# A vector instruction takes this many numbers.
_LANES = 4


@kernel
def solve_complete_blocks(
    values: np.ndarray,
    index: np.ndarray,
    slack: np.ndarray,
    steps: np.ndarray,
    offsets: np.ndarray,
    tol: float,
    max_iter: int,
    solved: np.ndarray,
) -> tuple[int, float]:
    """Fill `steps` from zeros and mark the blocks `solved`; return the most sweeps and the worst violation.

    The probes are ``values[index]``. `slack` is 1 over the penalties, as multiplying is quicker in a sweep.
    """
    n_samples, rows = values.shape[1], 0
    for block in range(len(offsets) - 1):
        rows = max(rows, min(offsets[block + 1] - offsets[block], _LONGEST_BLOCK) + 1)
    differences, factor = np.empty((rows, n_samples)), np.empty((rows, rows))
    points, means, variances = np.empty((rows, n_samples)), np.empty((rows, n_samples)), np.empty(rows)
    most_sweeps, worst = 0, 0.0
    for block in range(len(offsets) - 1):
        first, last = offsets[block], offsets[block + 1]
        n_edges, own = last - first - 1, points[: last - first]
        if n_edges >= _LONGEST_BLOCK:
            continue
        total = 0.0
        for edge in range(n_edges):
            left, right = np.uintp(index[first + edge]), np.uintp(index[first + edge + 1])
            for sample in range(n_samples):
                differences[edge, sample] = values[right, sample] - values[left, sample]
                total += differences[edge, sample]
            if np.isnan(total):
                break
        if np.isnan(total):
            continue
        width = (n_edges + _LANES - 1) // _LANES * _LANES
        if 2 * width <= n_samples:
            _inner_products(differences, n_edges, factor)
            _embed(factor, width, own)
        else:
            width = n_samples
            for probe in range(n_edges + 1):
                row = np.uintp(index[first + probe])
                for sample in range(n_samples):
                    own[probe, sample] = values[row, sample]
        sweeps, violation = _descend(
            own, width, slack[first : last + 1], steps[first : last + 1], means, variances, tol, max_iter
        )
        most_sweeps, worst, solved[block] = max(most_sweeps, sweeps), max(worst, violation), True
    return most_sweeps, worst


@kernel
def _inner_products(rows: np.ndarray, n_rows: int, out: np.ndarray) -> None:
    """Fill the lower triangle of `out`, two rows by two, which halves the loads. A row more is scratch."""
    for i in range(0, n_rows, 2):
        for j in range(0, i + 1, 2):
            upper, lower, left, right = rows[i], rows[i + 1], rows[j], rows[j + 1]
            a = b = c = d = 0.0
            for k in range(len(upper)):
                a += upper[k] * left[k]
                b += upper[k] * right[k]
                c += lower[k] * left[k]
                d += lower[k] * right[k]
            out[i, j], out[i, j + 1], out[i + 1, j], out[i + 1, j + 1] = a, b, c, d


@kernel
def _embed(products: np.ndarray, width: int, points: np.ndarray) -> None:
    """Write points whose successive differences have these inner `products`, by Cholesky's method."""
    for k in range(width):
        points[0, k] = 0.0
    for i in range(len(points) - 1):
        for j in range(i + 1):
            rest = products[i, j] * (1 + _RIDGE * (i == j))
            for k in range(j):
                rest -= products[i, k] * products[j, k]
            if i == j:
                products[i, j] = np.sqrt(max(rest, 0.0))
            else:
                products[i, j] = rest / products[j, j] if products[j, j] > 0 else 0.0
        for k in range(width):
            points[i + 1, k] = points[i, k] + (products[i, k] if k <= i else 0.0)


@kernel
def _descend(
    points: np.ndarray,
    width: int,
    slack: np.ndarray,
    steps: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    tol: float,
    max_iter: int,
) -> tuple[int, float]:
    """Sweep to and fro over the first `width` columns of `points`, as `kernels.sweep` does."""
    n_probes = len(points)
    for k in range(width):
        means[0, k] = means[n_probes, k] = 0.0
    # Until the first sweep, each probe alone stands for all that lies to its right.
    for edge in range(1, n_probes):
        variances[edge] = 1.0
        for k in range(width):
            means[edge, k] = points[edge, k]
    sweeps, direction, violation = 0, 1, np.inf
    while violation > tol and sweeps < max_iter:
        behind, shrink, violation = 0 if direction > 0 else n_probes, 0.0, 0.0 if sweeps else np.inf
        for _ in range(n_probes - 1):
            edge = abs(behind + direction)
            probe, squares = min(behind, edge), 0.0
            for k in range(width):
                mean = points[probe, k] + shrink * (means[behind, k] - points[probe, k])
                squares += (mean - means[edge, k]) ** 2
                means[edge, k] = mean
            gain = 1.0 - shrink
            at_rest = gain + variances[edge]
            step = max(0.0, np.sqrt(squares) * slack[edge] - at_rest)
            violation = max(violation, abs(step - steps[edge]) / (at_rest + steps[edge]))
            variances[edge], steps[edge] = gain, step
            shrink, behind = 1.0 / (gain + step + 1.0), edge
        sweeps, direction = sweeps + 1, -direction
    return sweeps, violation
