"""AClust beside scikit-learn's Ward clustering, with and without NaN, and as its input grows tenfold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import norm

from benchmarks import harness, real_data
from benchmarks.rivals.segmentation import ward
from skregion import AClust, ProbeTable

Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """Probes that share one signal, or none, at random spacing."""

    name: str
    signal: float
    spacing: tuple[int, int] = (50, 150)
    missing: float = 0
    parameters: dict[str, Any] = field(default_factory=dict)

    def make(self, n_samples: int, n_probes: int) -> tuple[AClust, np.ndarray]:
        rng = np.random.default_rng(0)
        # The same at any size: near the threshold, a few percent more signal makes regions far longer.
        shared = norm.ppf((np.arange(n_samples) + 0.5) / n_samples)[:, None]
        X = rng.normal(size=(n_samples, n_probes)) + self.signal * shared / shared.std()
        X[rng.random(X.shape) < self.missing] = np.nan
        position = np.cumsum(rng.integers(*self.spacing, n_probes, endpoint=True))
        return AClust(ProbeTable("chr1", position), **self.parameters), X


CASES = [
    Case("one giant block", signal=1.76),
    Case("one giant block", signal=1.76, missing=0.05),
    Case("dense sites, unrelated", signal=0, spacing=(2, 10)),
    Case("dense sites, one region", signal=10, spacing=(2, 10)),
    *(
        Case(
            f"one region, {linkage}",
            10,
            missing=missing,
            parameters={"linkage": linkage, "merge_distance": 0},
        )
        for linkage in ("single", "average", "complete")
        for missing in (0, 0.05)
    ),
]


def against_ward(n_samples: int, n_probes: int, repeats: int) -> Iterator[Row]:
    cohort = real_data.tiled(n_samples, n_probes)
    by_id = AClust(cohort.probes)
    by_column = AClust(ProbeTable(cohort.probes["chrom"].to_numpy(), cohort.probes["position"].to_numpy()))
    fits: dict[str, Callable[[], object]] = {
        "DataFrame": partial(by_id.fit, cohort.X),
        "DataFrame, float32": partial(by_id.fit, cohort.X.astype(np.float32)),
        "array, C order": partial(by_column.fit, np.ascontiguousarray(cohort.X)),
        "array, F order": partial(by_column.fit, np.asfortranarray(cohort.X)),
    }
    times = harness.time_side_by_side({"Ward": partial(ward(n_probes).fit, cohort.X), **fits}, repeats)
    for name in fits:
        yield {
            "size": f"{n_samples:,} x {n_probes:,}",
            "input": name,
            "AClust s": times[name],
            "Ward s": times["Ward"],
            "times faster": times["Ward"] / times[name],
        }


def with_nan(n_samples: int, n_probes: int, repeats: int) -> Iterator[Row]:
    cohorts = {
        "complete": real_data.tiled(n_samples, n_probes),
        "NaN": real_data.tiled(n_samples, n_probes, 0.05),
    }
    for metric in "pearson", "spearman":
        fits = {name: partial(AClust(c.probes, metric=metric).fit, c.X) for name, c in cohorts.items()}
        times = harness.time_side_by_side(fits, repeats)
        yield {
            "size": f"{n_samples:,} x {n_probes:,}",
            "metric": metric,
            "complete s": times["complete"],
            "5% NaN s": times["NaN"],
            "times slower": times["NaN"] / times["complete"],
        }


def growth(case: Case, n_samples: int, n_probes: int, repeats: int) -> Row:
    sizes = {
        "base": (n_samples, n_probes),
        "probes": (n_samples, 10 * n_probes),
        "samples": (10 * n_samples, n_probes),
    }
    inputs = {name: case.make(*size) for name, size in sizes.items()}
    fits = {name: partial(model.fit, X) for name, (model, X) in inputs.items()}
    times = harness.time_side_by_side(fits, repeats)
    peaks = {name: harness.peak_bytes(fit) for name, fit in fits.items()}
    return {
        "case": case.name,
        "NaN": case.missing,
        "size": f"{n_samples:,} x {n_probes:,}",
        "largest region": int(inputs["probes"][0].n_probes_.max()),
        "s": times["base"],
        "time, 10x probes": times["probes"] / times["base"],
        "time, 10x samples": times["samples"] / times["base"],
        "memory, 10x": max(peaks["probes"], peaks["samples"]) / peaks["base"],
        "peak / X": max(peaks[name] / X.nbytes for name, (_, X) in inputs.items()),
    }


def measure(quick: bool) -> Iterator[Row]:
    shrink, repeats = (10, 1) if quick else (1, 2)
    for n_samples, n_probes in (80, 120_000), (1000, 24_000), (12, 120_000):
        yield from against_ward(n_samples, n_probes // shrink, repeats)
        yield from with_nan(n_samples, n_probes // shrink, repeats)
    for case in CASES:
        yield growth(case, 80, 10_000 // shrink, 1)


if __name__ == "__main__":
    harness.run(measure, __doc__)
