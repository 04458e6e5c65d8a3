"""Solving a batch of blocks, in bounded memory however long a block is."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skregion._utils.convergence import NotConvergedWarning
from skregion._utils.parallel import stop_if_abandoned
from skregion._utils.parameters import check_number
from skregion.cohort._columns import in_order
from skregion.finders._spacc.chain import Chain
from skregion.finders._spacc.complete import solve_complete_blocks
from skregion.finders._spacc.kernels import UNKNOWN, solve_blocks, sweep
from skregion.genome import block_offsets

_WINDOW_CELLS = 2**17
_SHORTEST_WINDOW = 128
# Cells x sweeps in one kernel call, so that Ctrl-C is heard.
_CALL_CELLS = 2**28
# Stands for gamma = 0, so that missing cells still get the limit of the path.
_SMALLEST_GAMMA = 1e-30


class Effort(NamedTuple):
    """The most sweeps that any block took, and the largest violation of optimality that was left."""

    sweeps: int = 0
    violation: float = 0.0

    @classmethod
    def worst(cls, efforts: Iterable["Effort"]) -> "Effort":
        return cls(*map(max, zip(cls(), *efforts, strict=True)))


@dataclass(frozen=True)
class Solver:
    """When to stop."""

    tol: float
    max_iter: int

    def __post_init__(self) -> None:
        check_number("tol", self.tol)
        check_number("max_iter", self.max_iter, 1, integer=True)

    def path(
        self, values: np.ndarray, coverage: np.ndarray, weights: np.ndarray, gammas: Iterable[float]
    ) -> Iterator[tuple[np.ndarray, Effort]]:
        """Yield the centroids for each gamma, each started from the last and overwriting it.

        `values` has shape (n_probes, n_samples). A sample that lacks a whole block has NaN centroids there.
        """
        n_samples, blocks = values.shape[1], _blocks(block_offsets(weights == 0))
        steps, centroids = np.zeros(len(values) + 1), np.empty_like(values)
        space = blocks, _no_messages(n_samples), _scratch(blocks, n_samples)
        sweeps_a_call = max(8, _CALL_CELLS // values.size)
        last = 0.0
        for gamma in gammas:
            if 0 < last < gamma:  # A jump is its step times its penalty, and changes less than either.
                steps *= last / gamma
            problem, last = (values, coverage, _penalties(weights, gamma, n_samples), steps), gamma
            done, violation = 0, np.inf
            while violation > self.tol and done < self.max_iter:
                stop_if_abandoned()
                limit = min(sweeps_a_call, self.max_iter - done)
                sweeps, violation = solve_blocks(*problem, *space, self.tol, limit, centroids)
                done += sweeps
            yield centroids, Effort(done, violation)

    def jumps(
        self, chain: Chain, gamma: float, measure: Callable[[np.ndarray], np.ndarray] | None
    ) -> tuple[np.ndarray, Effort]:
        """Return the size of the centroids' jump after each probe, 0 after the last.

        The size is the root mean square over samples, or else `measure` of the centroids.
        """
        n_samples, windows = chain.probes.n_samples, _windows(chain)
        penalties, steps = _penalties(chain.weights, gamma, n_samples), np.zeros(len(chain) + 1)
        if measure is None and len(windows) == 1:
            sizes, effort = np.zeros(len(chain)), self._solve_at_once(chain, penalties, steps)
        else:
            sizes, effort = self._solve_in_windows(chain, windows, penalties, steps, measure)
        if measure is None:  # The jump is z times the dual vector, whose norm is the penalty.
            np.multiply(steps[1:], penalties[1:] / np.sqrt(n_samples), out=sizes, where=steps[1:] > 0)
        return sizes, effort

    def _solve_at_once(self, chain: Chain, penalties: np.ndarray, steps: np.ndarray) -> Effort:
        offsets, n_samples = chain.offsets(), chain.probes.n_samples
        efforts, solved = [], np.zeros(len(offsets) - 1, bool)
        # Short blocks are solved so quickly that copying their probes would add a third.
        values = None if chain.levels is None and chain.probes.lies_ready() else chain.read()
        if chain.probes.coverage is None and chain.sample_weights is None:
            rows = chain.probes.read_in_place() if values is None else in_order(values)
            slack = 1 / np.where(penalties > 0, penalties, 1.0)
            effort = solve_complete_blocks(*rows, slack, steps, offsets, self.tol, self.max_iter, solved)
            efforts.append(Effort(*effort))
        if not solved.all():
            blocks, no_centroids = _blocks(offsets)[~solved], np.empty((0, n_samples))
            problem = chain.read() if values is None else values, chain.read_coverage(), penalties, steps
            space = blocks, _no_messages(n_samples), _scratch(blocks, n_samples)
            efforts.append(Effort(*solve_blocks(*problem, *space, self.tol, self.max_iter, no_centroids)))
        return Effort.worst(efforts)

    def _solve_in_windows(
        self,
        chain: Chain,
        windows: list[tuple[int, int]],
        penalties: np.ndarray,
        steps: np.ndarray,
        measure: Callable[[np.ndarray], np.ndarray] | None,
    ) -> tuple[np.ndarray, Effort]:
        n_samples, sizes = chain.probes.n_samples, np.zeros(len(chain))
        outside = [_no_messages(n_samples) for _ in windows]
        messages = _scratch(_blocks(chain[slice(*windows[0])].offsets()), n_samples)

        def visit(number: int) -> Effort:
            stop_if_abandoned()
            first, last = windows[number]
            window = chain[first:last]
            problem = (
                window.read(),
                window.read_coverage(),
                penalties[first : last + 1],
                steps[first : last + 1],
            )
            centroids = np.empty((len(window) if measure else 0, n_samples))
            space = _blocks(window.offsets()), outside[number], messages
            effort = solve_blocks(*problem, *space, self.tol, self.max_iter, centroids)
            if measure:
                sizes[first : last - 1] = measure(centroids)
            # Each neighbour has one end inside this window, and gets from it the message that enters there.
            for side, direction in enumerate((1, -1)):
                if 0 <= number + direction < len(windows):
                    sweep(*problem, messages, 0, last - first, direction, False)
                    outside[number + direction][side] = messages[windows[number + direction][side] - first]
            return Effort(*effort)

        order, sweeps = range(len(windows)), 0
        while True:
            effort = Effort.worst(map(visit, order))
            sweeps, order = sweeps + effort.sweeps, order[::-1]
            settled = len(windows) == 1 or (effort.sweeps == 1 and sweeps > 1)
            if settled or sweeps >= self.max_iter:
                return sizes, Effort(sweeps, effort.violation if settled else np.inf)

    def warn_unless_converged(self, effort: Effort) -> None:
        if effort.violation > self.tol:
            warnings.warn(
                NotConvergedWarning(
                    f"SpaCC did not converge to tol={self.tol} in max_iter={self.max_iter} sweeps, so some "
                    "boundaries may be misplaced.",
                    "Raise max_iter or tol.",
                    command_remedy="",
                ),
                stacklevel=3,
            )


def _windows(chain: Chain) -> list[tuple[int, int]]:
    """Cover one long block with overlapping windows that fit in the cache; anything else is one window."""
    n_probes, width = len(chain), max(_SHORTEST_WINDOW, _WINDOW_CELLS // chain.cost_per_probe)
    if n_probes <= 2 * width or not chain.weights.all():
        return [(0, n_probes)]
    overlap = width // 4
    return [(first, min(first + width, n_probes)) for first in range(0, n_probes - overlap, width - overlap)]


def _penalties(weights: np.ndarray, gamma: float, n_samples: int) -> np.ndarray:
    return np.concatenate([[0], max(gamma, _SMALLEST_GAMMA) * np.sqrt(n_samples) * weights, [0]])


def _no_messages(n_samples: int) -> np.ndarray:
    return np.tile([[0.0], [UNKNOWN]], (2, 1, n_samples))


def _blocks(offsets: np.ndarray) -> np.ndarray:
    return np.column_stack([offsets[:-1], offsets[1:]])


def _scratch(blocks: np.ndarray, n_samples: int) -> np.ndarray:
    return np.ones(((blocks[:, 1] - blocks[:, 0]).max() + 1, 2, n_samples))
