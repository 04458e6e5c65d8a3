"""Batches of blocks, run on joblib."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Result = TypeVar("_Result")

# A batch is long enough to hide joblib's overhead, and a small enough share of X to bound memory.
_FEWEST_CELLS = 2**17
_MOST_CELLS = 2**20
_BATCHES_WANTED = 32

_worker = threading.local()
_blas_lock = threading.RLock()  # Collecting an abandoned run's results takes it again.
_blas_limits: list[Any] = []


def batch_blocks(offsets: np.ndarray, n_samples: int) -> list[tuple[int, int]]:
    """Group consecutive blocks into batches of similar size.

    Block `i` holds the probes `offsets[i]:offsets[i + 1]`. A batch `(first, last)` holds the blocks
    `first:last`. Batches depend on the sizes alone, never on the number of workers.
    """
    cells = min(max(int(offsets[-1]) * n_samples // _BATCHES_WANTED, _FEWEST_CELLS), _MOST_CELLS)
    if 0 < offsets[-1] * n_samples <= cells:
        return [(0, len(offsets) - 1)]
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
    shared_memory: bool = False,
) -> Iterator[_Result]:
    """Yield `function(*task)` for each task, in order, under a progress bar titled `progress` if given.

    Tasks run on threads unless `joblib.parallel_config` names another backend, so they must return their
    results rather than write to shared arrays. `shared_memory` keeps them on threads whatever the backend,
    for work that is quicker done than sent.
    """
    n_jobs = resolve_n_jobs(n_jobs) if len(tasks) > 1 else 1
    results: Iterable[_Result]
    if n_jobs == 1:
        results = (function(*task) for task in tasks)
    elif shared_memory or type(backend := get_active_backend(prefer="threads")[0]) is ThreadingBackend:
        results = _run_on_threads(function, tasks, _thread_count(n_jobs))
    else:
        form = "generator" if backend.supports_return_generator else "list"
        # Bare arrays would be scattered over Dask's workers, and lost for good with one that dies.
        calls = (delayed(partial(function, *task))() for task in tasks)
        results = Parallel(n_jobs, return_as=form, batch_size=1)(calls)
    if len(tasks) > 1:
        results = _with_one_blas_thread(results)
    return iter(tqdm(results, desc=progress, total=len(tasks), unit="batch") if progress else results)


def stop_if_abandoned() -> None:
    """End this task if Ctrl-C or another task's error has ended its run. Call it between long kernels."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from adding its threads to ours. Between small products they only spin, on the cores we need.

    The limit holds for the whole process, so the last caller to leave lifts it.
    """
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - It brings a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")


def _with_one_blas_thread(results: Iterable[_Result]) -> Iterator[_Result]:
    with one_blas_thread():
        yield from results


def _run_on_threads(
    function: Callable[..., _Result], tasks: Sequence[tuple[Any, ...]], n_threads: int
) -> Iterator[_Result]:
    # joblib's own threads are polled every 10 ms, which is as long as many whole runs take.
    abandoned, errors = threading.Event(), []

    def run(task: tuple[Any, ...]) -> _Result:
        _worker.abandoned = abandoned
        try:
            stop_if_abandoned()
            with parallel_config(n_jobs=1):
                return function(*task)
        except BaseException as error:
            errors.append(error)
            abandoned.set()
            raise

    pool = ThreadPoolExecutor(n_threads)
    try:
        pending = deque(pool.submit(run, task) for task in tasks)
        while pending:
            is_done = wait([pending[0]], timeout=0.1).done  # An endless wait can sleep through Ctrl-C.
            if errors:
                raise errors[0]
            if is_done:
                yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


@cache
def _thread_count(n_jobs: int) -> int:
    return ThreadingBackend().effective_n_jobs(n_jobs)  # Counting the cores reads several files.


def resolve_n_jobs(n_jobs: int | None) -> int:
    """Read None as what `joblib.parallel_config` says, else one job inside a worker, else all cores."""
    if n_jobs is not None:
        return n_jobs
    backend, configured = get_active_backend()
    return configured or (1 if backend.nesting_level else -1)
