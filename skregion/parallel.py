"""Batches of blocks, run on joblib."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm import tqdm

_Result = TypeVar("_Result")

# A batch is long enough to hide joblib's overhead, and a small enough share of X to bound memory.
_FEWEST_CELLS = 2**17
_MOST_CELLS = 2**20
_BATCHES_WANTED = 32


def batch_blocks(offsets: np.ndarray, n_samples: int) -> list[tuple[int, int]]:
    """Group consecutive blocks into batches of similar size.

    Block `i` holds the probes `offsets[i]:offsets[i + 1]`. A batch `(first, last)` holds the blocks
    `first:last`. Batches depend on the sizes alone, never on the number of workers.
    """
    cells = np.clip(int(offsets[-1]) * n_samples // _BATCHES_WANTED, _FEWEST_CELLS, _MOST_CELLS)
    marks = np.arange(0, offsets[-1], max(1, cells // n_samples))
    # Cutting before the block under each mark, and after it if it is oversized, leaves such a block alone.
    under_marks = np.searchsorted(offsets, marks, side="right") - 1
    oversized = np.flatnonzero(np.diff(offsets) * n_samples > cells)
    bounds = np.unique(np.concatenate([[0, len(offsets) - 1], under_marks, oversized + 1]))
    return list(pairwise(bounds.tolist()))


def run_tasks(
    function: Callable[..., _Result],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[_Result]:
    """Yield `function(*task)` for each task, in order, under a progress bar titled `progress` if given.

    Tasks run on threads unless `joblib.parallel_config` names another backend, so they must return their
    results rather than write to shared arrays.
    """
    if len(tasks) > 1:
        pool = Parallel(resolve_n_jobs(n_jobs), prefer="threads", return_as="generator", batch_size=1)
        results = pool(delayed(function)(*task) for task in tasks)
    else:
        results = (function(*task) for task in tasks)
    return iter(tqdm(results, desc=progress, total=len(tasks), unit="batch")) if progress else results


def resolve_n_jobs(n_jobs: int | None) -> int:
    """Read None as what `joblib.parallel_config` says, else one job inside a worker, else all cores."""
    if n_jobs is not None:
        return n_jobs
    backend, configured = get_active_backend()
    return configured or (1 if backend.nesting_level else -1)
