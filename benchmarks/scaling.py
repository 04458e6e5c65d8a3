"""Memory, growth, start-up and Ctrl-C at the size of whole genomes, each case in a process of its own."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks import harness
from benchmarks.real_data import Cohort, load, tiled
from skregion import AClust, ProbeTable, RegionAggregator, SpaCC
from skregion.association import cox_scan, gee_scan, linear_scan
from skregion.datasets import make_copy_number

Row = dict[str, Any]
Work = Callable[[], Any]
MB = 1e6


def _samples(X: pd.DataFrame) -> pd.DataFrame:
    rng, size = np.random.default_rng(0), len(X)
    columns = {"group": np.arange(size) % 2, "age": rng.normal(size=size), "days": rng.exponential(size=size)}
    return pd.DataFrame(columns | {"died": rng.random(size) < 0.6}, index=X.index)


def _prepare(case: str, n_samples: int, n_probes: int) -> tuple[Work, int]:
    """Return the work of a case, and the bytes of its X."""
    if case == "SpaCC fit, copy number in one block":
        segments = make_copy_number(n_samples, n_probes, random_state=0)
        return lambda: SpaCC(segments.probes, decay="cnv").fit(segments.X), segments.X.to_numpy().nbytes
    cohort = tiled(n_samples, n_probes)
    X, probes = cohort.X, cohort.probes
    fits = {
        "SpaCC fit": SpaCC(probes),
        "SpaCC fit, one block": SpaCC(),
        "AClust fit": AClust(probes),
        "AClust fit, one block": AClust(),
        "RegionAggregator fit, pca": RegionAggregator(np.arange(n_probes) // 4, pooling="pca"),
    }
    if case in fits:
        return lambda: fits[case].fit(X), X.to_numpy().nbytes
    finder, samples = SpaCC(probes, gamma=0.1, threshold=0.1).fit(X), _samples(X)
    uses: dict[str, Work] = {
        "transform": lambda: finder.transform(X),
        "gee_scan": lambda: gee_scan(finder, X, samples, exposure="group", covariates=["age"]),
        "linear_scan": lambda: linear_scan(finder, X, samples, outcome="days", covariates=["age"]),
        "cox_scan": lambda: cox_scan(finder, X, samples, time="days", event="died", covariates=["age"]),
    }
    return uses[case], X.to_numpy().nbytes


def _watch(work: Work) -> tuple[float, float, Any]:
    """Return the seconds that `work` takes, the most bytes that it adds to the process, and its result."""
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def read() -> None:
        while not done.wait(0.002):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=read)
    watcher.start()
    try:
        started, result = time.perf_counter(), work()
        seconds = time.perf_counter() - started
    finally:
        done.set()
        watcher.join()
    return seconds, max(*readings, process.memory_info().rss) - readings[0], result


def _cost(case: str, n_samples: int, n_probes: int) -> Row:
    _prepare(case, 40, 6000)[0]()  # Loads the compiled code.
    work, size = _prepare(case, n_samples, n_probes)
    _, added, result = _watch(work)
    output = result.memory_usage().sum() if isinstance(result, pd.DataFrame) else getattr(result, "nbytes", 0)
    del result
    return {
        "seconds": harness.time_side_by_side({case: work}, 2)[case],
        "X": size,
        "added": added,
        "output": output,
    }


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _growth(n_samples: int, n_probes: int) -> Iterator[Row]:
    for case in [
        "SpaCC fit",
        "SpaCC fit, one block",
        "SpaCC fit, copy number in one block",
        "AClust fit",
        "AClust fit, one block",
        "RegionAggregator fit, pca",
        "transform",
        "gee_scan",
        "linear_scan",
        "cox_scan",
    ]:
        sizes = (n_samples, n_probes), (n_samples, 10 * n_probes), (10 * n_samples, n_probes)
        base, longer, wider = (_alone(_cost, case, *size) for size in sizes)
        yield {
            f"from {n_samples} x {n_probes:,}": case,
            "seconds": base["seconds"],
            "time, 10x probes": longer["seconds"] / base["seconds"],
            "time, 10x samples": wider["seconds"] / base["seconds"],
            "MB added": base["added"] / MB,
            "MB, 10x probes": longer["added"] / MB,
            "MB, 10x samples": wider["added"] / MB,
            "most added beyond output, over X": max(
                (run["added"] - run["output"]) / run["X"] for run in (base, longer, wider)
            ),
        }


def _write_memmap(path: Path, n_samples: int, n_probes: int) -> ProbeTable:
    values = np.lib.format.open_memmap(path, "w+", np.float64, (n_samples, n_probes))
    for start in range(0, n_samples, 100):
        part = tiled(min(100, n_samples - start), n_probes, seed=start)
        values[start : start + 100] = part.X.to_numpy()
    values.flush()
    return ProbeTable(part.probes["chrom"], part.probes["position"])


def _under_cap(path: Path, probes: ProbeTable, cap: int) -> list[Row]:
    # This limit counts all memory that the process allocates, but not a file that it maps read-only.
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    X = np.load(path, mmap_mode="r")
    samples, spacc, aclust = (
        _samples(pd.DataFrame(index=range(len(X)))),
        SpaCC(probes),
        AClust(probes, min_probes=2),
    )
    steps: dict[str, Work] = {
        "SpaCC fit": lambda: spacc.fit(X),
        "AClust fit": lambda: aclust.fit(X),
        "transform, AClust": lambda: aclust.transform(X),
        "gee_scan, SpaCC": lambda: gee_scan(spacc, X, samples, exposure="group", min_probes=1),
    }
    title = f"{len(X):,} x {len(probes):,} memmap of {X.nbytes / 1e9:.1f} GB, capped at {cap / 1e9:.1f} GB"
    return [{title: name, "seconds": _watch(work)[0]} for name, work in steps.items()]


def _sequencing(n_sites: int) -> list[Row]:
    source: Cohort = load("bs_wgbs_lister_chr21")
    copy, row = np.divmod(np.arange(n_sites), source.X.shape[1])
    position = source.probes["position"].to_numpy()
    probes = ProbeTable(1 + copy % 22, position[row] + copy // 22 * position.max())
    X = source.X.to_numpy()[:, row]
    rows = []
    for finder in (SpaCC, AClust):
        finder().fit(X[:, :1000])
        seconds, added, _ = _watch(lambda finder=finder: finder(probes).fit(X))
        title = f"{len(X)} x {n_sites:,} sequenced sites"
        rows.append(
            {title: f"{finder.__name__} fit", "seconds": seconds, "bytes added a site": added / n_sites}
        )
    return rows


_FIRST_CALL = """
import time, numpy as np
started = time.perf_counter()
from skregion import {finder} as Finder, ProbeTable
imported = time.perf_counter()
X, probes = np.random.default_rng(0).random((50, 1000)), ProbeTable("1", 100 * np.arange(1, 1001))
Finder(probes=probes).fit_transform(X)
first = time.perf_counter()
Finder(probes=probes).fit_transform(X)
print(imported - started, first - imported, time.perf_counter() - first)
"""


def _start_up(finder: str) -> Row:
    with TemporaryDirectory() as cache:
        command = [sys.executable, "-c", _FIRST_CALL.format(finder=finder)]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        fresh, later = (
            [*map(float, subprocess.check_output(command, env=environment).split())] for _ in "12"
        )
    return {
        "50 x 1,000 fit_transform, seconds": finder,
        "import": later[0],
        "first call, fresh install": fresh[1],
        "first call, later process": later[1],
        "second call": later[2],
    }


_LONG_FIT = """
import numpy as np
from skregion import {finder} as Finder
X = np.random.default_rng(0).random((200, {n_probes}), dtype=np.float32)
Finder().fit(X[:, :3000])
print(flush=True)
while True:
    Finder({options}).fit(X)
"""


def _interrupt(finder: str, options: str, n_probes: int) -> Row:
    program = _LONG_FIT.format(finder=finder, options=options, n_probes=n_probes)
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as fit:
        fit.stdout.readline()
        time.sleep(1)
        started = time.perf_counter()
        fit.send_signal(signal.SIGINT)
        fit.wait()
    return {
        "Ctrl-C in one giant block": f"{finder}({options})",
        "seconds to exit": time.perf_counter() - started,
    }


def measure(quick: bool) -> Iterator[Row]:
    shrink = 10 if quick else 1
    yield from _growth(100, 90_000 // shrink)
    with TemporaryDirectory() as folder:
        path = Path(folder, "X.npy")
        probes = _alone(_write_memmap, path, 1000 // shrink, 900_000 // shrink)
        yield from _alone(_under_cap, path, probes, 3_000_000_000)
    yield from _alone(_sequencing, 28_000_000 // shrink**2)
    yield from map(_start_up, ["SpaCC", "AClust", "RegionAggregator"])
    yield _interrupt("SpaCC", "gamma=3, threshold=0", 2_000_000 // shrink)
    yield _interrupt("AClust", "", 2_000_000 // shrink)


if __name__ == "__main__":
    harness.run(measure, __doc__)
