"""Choosing gamma by cross-validation over held-out cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import tee
from typing import Any, NamedTuple

import numpy as np

from skregion._utils.jit import kernel
from skregion.exceptions import ParameterError
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.solver import Effort, Solver
from skregion.genome import block_offsets

# Gamma is one number, so a sample of the cells settles it: this share of X, within these bounds.
_SAMPLED_SHARE = 1 / 64
_FEWEST_CELLS, _MOST_CELLS = 2**18, 2**19
_FEWEST_PROBES, _LONGEST_PIECE = 4096, 1024
_ENOUGH_HELD_OUT = 2**13
# So many cells give a quantile or a scale.
_GLANCE = 2**12
# In units of `_unit_of_gamma`. The search goes up from `_START`, and down only if that proves the best.
_GRID = 2.0 ** np.arange(-4, 6.5, 0.5)
_START, _FLAT_START = 4, 10
# A rough solution gives the held-out error to a small part of its sampling error. Long flat stretches
# converge slowly, so the same violation leaves them further off.
_SEARCH_TOL, _FLAT_TOL = 0.1, 0.03
# A cell this many 10-90% ranges beyond that range is an outlier.
_FENCE = 5


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Held-out mean squared errors of shape (n_gammas, n_folds), for ascending `gammas`."""

    gammas: np.ndarray
    errors: np.ndarray
    unit: float = np.inf

    def within_noise(self) -> "CrossValidation":
        """Forget the gammas above `unit`, at which the noise of a single probe no longer opens an edge."""
        kept = self.gammas <= self.unit
        return CrossValidation(self.gammas[kept], self.errors[kept], self.unit)

    @property
    def gamma(self) -> float:
        return float(self.gammas[np.argmin(self.errors.sum(axis=1))])

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self.errors.mean(axis=1).min()))


def check_gammas(name: str, gammas: Any, alternative: str = "") -> np.ndarray:
    """Return one gamma or several as a flat array."""
    grid = np.atleast_1d(gammas)
    if (
        grid.dtype.kind not in "fiu"
        or grid.ndim != 1
        or not (len(grid) and (np.isfinite(grid) & (grid >= 0)).all())
    ):
        raise ParameterError(
            f"{name} must be {alternative}a finite number of at least 0, or a list of them; got {gammas!r}.",
            subject=name,
        )
    return grid.astype(np.float64)


def cross_validate(
    chain: Chain,
    gammas: np.ndarray | None,
    *,
    n_folds: int,
    solver: Solver,
    rng: np.random.Generator,
    within_noise: bool,
    flat: bool,
) -> CrossValidation:
    """Score `gammas`, or if None a grid scaled to the data, followed until the error rises.

    `within_noise` ends that grid at its unit. Few reads predict each other best when nearly all is fused,
    although the samples together still show where the level changes. `flat` is for data whose few
    boundaries leave the curve flat and noisy: it tries every other gamma from a higher start.
    """
    sample = _draw(chain, rng)
    _drop_outliers(sample.values, rng)
    _level_pileups(sample.coverage)
    search = Solver(max(solver.tol, _FLAT_TOL if flat else _SEARCH_TOL), solver.max_iter)
    held_out = _HeldOut(sample, n_folds, rng)
    unit, multiples = _unit_of_gamma(sample), _GRID[_GRID <= 1] if within_noise else _GRID
    grid = unit * multiples if gammas is None else np.unique(gammas)
    errors = np.full((len(grid), n_folds), np.inf)
    start, stride = (_FLAT_START, 2) if flat else (_START, 1)

    def worth_trying() -> Iterator[int]:
        if gammas is not None:
            yield from range(len(grid))
            return
        for number in range(start, len(grid), stride):
            yield number
            if errors[number].sum() > errors.sum(axis=1).min():
                break
        for number in reversed(range(0, start, stride)):
            if np.argmin(errors.sum(axis=1)) == number + stride:
                yield number

    to_solve, to_score = tee(worth_trying())
    path, efforts = search.path(*held_out.training, (grid[number] for number in to_solve)), []
    for number, (centroids, effort) in zip(to_score, path, strict=True):
        errors[number] = held_out.errors(centroids)
        efforts.append(effort)
    search.warn_unless_converged(Effort.worst(efforts))
    tried = np.isfinite(errors[:, 0])
    return CrossValidation(grid[tried], errors[tried], unit)


class _Excerpt(NamedTuple):
    """Part of a chain, in the form that the solver takes."""

    values: np.ndarray
    coverage: np.ndarray
    weights: np.ndarray


class _HeldOut:
    """Copies of an excerpt, end to end, each without a different `1 / n_folds` of its cells.

    With `n_folds` copies every cell is held out once. Fewer do if they hold out enough cells: neighbouring
    probes give up cells of different folds, so that even one copy scores them all.
    """

    def __init__(self, excerpt: _Excerpt, n_folds: int, rng: np.random.Generator) -> None:
        values, coverage, weights = excerpt
        n_probes, observed = len(values), ~np.isnan(values)
        copies = min(n_folds, -(-_ENOUGH_HELD_OUT * n_folds // max(1, int(np.count_nonzero(observed)))))
        dealt = rng.integers(n_folds, size=values.shape, dtype=np.min_scalar_type(n_folds))
        turns = ((np.arange(n_probes) + np.arange(copies)[:, None]) % n_folds).astype(dealt.dtype)
        cells = np.flatnonzero((dealt == turns[:, :, None]) & observed)
        training = np.tile(values, (copies, 1))

        self._cells, self._truth, self._n_folds = cells, training.take(cells), n_folds
        self._folds = dealt.take(cells, mode="wrap").astype(np.intp)
        training.put(cells, np.nan)
        if len(coverage) > 1:
            coverage = np.tile(coverage, (copies, 1))
        self._reads = coverage.take(cells if len(coverage) > 1 else cells % coverage.size)
        self.training = _Excerpt(training, coverage, np.tile(np.append(weights, 0), copies)[:-1])

    def errors(self, centroids: np.ndarray) -> np.ndarray:
        """Return each fold's mean squared error, weighted as the loss is."""
        sums, reads = np.zeros((2, self._n_folds))
        _add_errors(centroids.ravel(), self._cells, self._truth, self._reads, self._folds, sums, reads)
        return sums / np.where(reads > 0, reads, 1)


@kernel
def _add_errors(
    predicted: np.ndarray,
    cells: np.ndarray,
    truth: np.ndarray,
    reads: np.ndarray,
    folds: np.ndarray,
    fold_sums: np.ndarray,
    fold_reads: np.ndarray,
) -> None:
    for number in range(len(cells)):
        error = predicted[cells[number]] - truth[number]
        if not np.isnan(error):  # Else the sample has no other cell in the block.
            fold_sums[folds[number]] += reads[number] * error * error
            fold_reads[folds[number]] += reads[number]


def _draw(chain: Chain, rng: np.random.Generator) -> _Excerpt:
    """Draw samples and pieces of blocks."""
    probes = chain.probes
    cells = min(max(int(len(probes) * probes.n_samples * _SAMPLED_SHARE), _FEWEST_CELLS), _MOST_CELLS)
    samples = np.sort(rng.permutation(probes.n_samples)[: cells // min(len(probes), _FEWEST_PROBES)])
    wanted = cells // max(len(samples), 16)

    following = np.append(chain.weights, 0)
    if len(probes) > wanted:
        following[_LONGEST_PIECE::_LONGEST_PIECE] = 0
    offsets = block_offsets(following[:-1] == 0)
    sizes = np.diff(offsets)
    pieces = rng.permutation(np.flatnonzero(sizes > 1))  # Nothing predicts a probe that stands alone.
    chosen = np.zeros(len(sizes), dtype=bool)
    chosen[pieces[: np.searchsorted(np.cumsum(sizes[pieces]), wanted) + 1] if len(pieces) else 0] = True
    rows = np.flatnonzero(np.repeat(chosen, sizes))

    def gather(read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        if len(samples) == probes.n_samples:
            return read(rows)
        return np.concatenate([read(rows[tile]).take(samples, 1) for tile in probes[rows].tiles()])

    coverage = (
        chain.read_coverage().take(samples, 1) if probes.coverage is None else gather(chain.read_coverage)
    )
    return _Excerpt(gather(chain.read), coverage, following[rows[:-1]])


def _drop_outliers(values: np.ndarray, rng: np.random.Generator) -> None:
    """Blank wild cells, such as log ratios of -20, whose squared errors would decide gamma and threshold."""
    some = values.take(rng.integers(values.size, size=_GLANCE)) if values.size > _GLANCE else values
    ordered = np.sort(some[~np.isnan(some)])
    low, high = ordered[[len(ordered) // 10, -1 - len(ordered) // 10]] if len(ordered) else (0, 0)
    if high > low:
        values[(values < low - _FENCE * (high - low)) | (values > high + _FENCE * (high - low))] = np.nan


def _level_pileups(coverage: np.ndarray) -> None:
    """Cap the coverage of repeats, whose thousands of reads would decide gamma."""
    if len(coverage) > 1 and coverage.any():
        np.minimum(coverage, _FENCE * np.quantile(coverage[coverage > 0], 0.9), out=coverage)


def _unit_of_gamma(excerpt: _Excerpt) -> float:
    """Return the root mean square difference between neighbours, times that of the cells' weights."""
    values, coverage, weights = excerpt
    squared_weights = np.square(coverage).sum() if len(coverage) > 1 else np.count_nonzero(~np.isnan(values))
    depth = float(np.sqrt(squared_weights / values.size))
    edges = np.flatnonzero(weights > 0)
    for some in (edges[:: 1 + values.size // (2 * _GLANCE)], edges):
        squares = (values[some + 1] - values[some]) ** 2
        observed = squares[~np.isnan(squares)]
        if observed.any():
            return depth * float(np.sqrt(observed.mean()))
    return float(np.nanmax(np.abs(values), initial=0)) or 1.0  # No neighbours differ, so any scale will do.
