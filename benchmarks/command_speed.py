"""`skregion scan` on a whole 450K array, from process start to report, beside pandas loading the same CSV.

Also `skregion --help` beside importing scikit-learn's estimators and numba. Needs Linux or macOS.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import harness, real_data

N_SAMPLES, N_PROBES = 100, 485_512
COMMAND = [sys.executable, "-m", "skregion"]

# pandas is timed from inside, so that its start-up and imports do not count in our favour.
_LOAD = """import sys, time, pandas
started = time.perf_counter()
matrix = pandas.read_csv(sys.argv[1], index_col=0)
print(time.perf_counter() - started)"""
# A child starts with its parent's peak memory, so the command gets a small parent.
_WATCH = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def write_study(folder: Path, n_probes: int, decimals: list[int]) -> None:
    """Write real, tiled betas with probes out of genome order, an annotated manifest and a sample sheet."""
    rng, cohort = np.random.default_rng(0), real_data.tiled(N_SAMPLES, n_probes)
    annotation = real_data.load_probes("tcga_brca_chr1")[["gene", "island_relation"]]
    manifest = cohort.probes.assign(
        **{name: np.resize(column, n_probes) for name, column in annotation.items()}
    )
    manifest.to_csv(folder / "manifest.csv")
    samples = {"type": rng.choice(["case", "control"], N_SAMPLES), "age": rng.integers(30, 80, N_SAMPLES)}
    pd.DataFrame(samples, cohort.X.index).to_csv(folder / "samples.csv", index_label="sample_id")
    order = rng.permutation(n_probes)
    # The source has two decimals; noise fills in the others.
    values = np.clip(cohort.X.to_numpy()[:, order] + rng.uniform(-0.005, 0.005, cohort.X.shape), 0, 1)
    ids = pl.Series(cohort.X.columns[order].tolist())
    table = pl.DataFrame({"probe_id": ids} | dict(zip(cohort.X.index, values, strict=True)))
    for digits in decimals:
        table.write_csv(folder / f"betas_{digits}.csv", float_precision=digits)


def measure_scan(folder: Path, n_probes: int, decimals: int, repeats: int) -> dict[str, Any]:
    matrix = folder / f"betas_{decimals}.csv"
    scan = [
        *COMMAND,
        "scan",
        matrix,
        "--manifest",
        folder / "manifest.csv",
        "--samples",
        folder / "samples.csv",
    ]
    scan += ["--exposure", "type", "--covariates", "age", "--out", folder / "out", "--quiet"]
    runs = np.array([[*_numbers_from(_WATCH, *scan), *_numbers_from(_LOAD, matrix)] for _ in range(repeats)])
    scan_seconds, peak, pandas_seconds = runs.min(axis=0)  # The first scan ever also compiles.
    peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    return {
        "input": f"{n_probes:,} x {N_SAMPLES}, {decimals} decimals, {matrix.stat().st_size / 1e6:,.0f} MB",
        "regions": len((folder / "out" / "regions.bed").read_text().splitlines()),
        "scan (s)": scan_seconds,
        "read_csv (s)": pandas_seconds,
        "time ratio": scan_seconds / pandas_seconds,
        "time goal": "at most 2" if n_probes == N_PROBES else "none at this size",
        "peak (GB)": peak_bytes / 1e9,
        "peak over matrix": peak_bytes / (8 * N_SAMPLES * n_probes),
        "memory goal": "under 3" if n_probes == N_PROBES else "none at this size",
    }


def measure_help(repeats: int) -> dict[str, Any]:
    def run(*command: str) -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    seconds = harness.time_side_by_side(
        {
            "--help (s)": lambda: run(*COMMAND, "--help"),
            "imports (s)": lambda: run(sys.executable, "-c", "import sklearn.base, numba"),
        },
        repeats,
    )
    return seconds | {"ratio": seconds["--help (s)"] / seconds["imports (s)"], "goal": "under 0.1"}


def _numbers_from(program: str, *arguments: object) -> list[float]:
    output = subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], text=True)
    return [float(word) for word in output.split()]


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    # R's write.csv gives 15 digits. The fewer there are, the quicker pandas is, and the harder the goal.
    n_probes, decimals, repeats = (20_000, [6], 2) if quick else (N_PROBES, [15, 6, 3], 3)
    with TemporaryDirectory() as folder:
        write_study(Path(folder), n_probes, decimals)
        for digits in decimals:
            yield measure_scan(Path(folder), n_probes, digits, repeats)
    yield measure_help(repeats)


if __name__ == "__main__":
    harness.run(measure, __doc__)
