"""Copy-number cohorts: SpaCC's profiles and speed beside DNAcopy's, recurrent peaks, and the round trip.

One truth is GISTIC's example of 227 gliomas at its 115,593 markers. CBS, DNAcopy's method, made it, so the
other is simulated: tumours of varied purity with whole and subclonal copies at 40,000 markers, and no shared
event. Each sample gets noise with an SD from 0.2 to 0.3, Gaussian or from a t distribution with 4 degrees of
freedom. A profile is ``inverse_transform(transform(X))``; "segments" is ``segment(X)``, which a .seg file
gets, and "plain means" averages X over ``labels_``. A focal event has 10 markers or more, under 3 Mb, and a
log2 ratio beyond 1.

DNAcopy (``smooth.CNA``, then ``segment``, with their defaults) takes seconds a sample. It runs on the samples
"compared", and errors are those samples'. SpaCC's method and constants were chosen on other gliomas and other
draws of tumours. DNAcopy's time for the whole cohort is scaled up. Times are CPU seconds on one thread. The
large .seg files repeat the gliomas with shifted breakpoints.
"""

import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.r_peers import run_r
from benchmarks.real_data import GLIOMA_GENES, glioma, load
from skregion import Cohort, RegionAggregator, SpaCC
from skregion.association import recurrence_scan
from skregion.genome import ProbeTable
from skregion.io import call_segments, read_copy_number, read_segments, write_seg

ARRAYS = ("cgh_breast_chr17", "cgh_cervical", "cgh_lymphoma", "cgh_bladder_nopos")


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    rng, truth = np.random.default_rng(2024), glioma(at_markers=True)
    if quick:
        yield from _profiles("gliomas", truth[::16], slice(1, None, 5), "Gaussian", rng)
        yield from _profiles("simulated", _tumours(4, rng), slice(2), "Gaussian", rng)
    else:
        yield from _profiles("gliomas", truth, slice(32, None, 7), "Gaussian", rng)
        yield from _profiles("gliomas", truth, slice(35, None, 20), "t", rng)
        others = np.random.default_rng(2025)
        yield from _profiles("simulated", _tumours(120, others), slice(30), "Gaussian", others)
    yield from _known_genes()
    yield _round_trip()
    yield from map(_large_file, [1] if quick else [1, 10, 40])
    yield from _rotations(truth, 3 if quick else 100, rng)
    yield _planted(5 if quick else 100, rng)


def _tumours(n_samples: int, rng: np.random.Generator) -> Cohort:
    length, at = 2000, np.arange(40_000)
    copies = np.full((n_samples, len(at) // length, length), 2.0)
    for genome in copies:
        for size in (10 ** rng.uniform(0.5, 3.6, int(10 ** rng.uniform(0.8, 2)))).astype(int):
            start, change = (
                rng.integers(1 - size, length),
                rng.choice([-1, -1, 1, 1, 2, 6 if size < 100 else 1]),
            )
            share_of_cells = 1 if rng.random() < 0.75 else rng.uniform(0.2, 0.8)
            genome[rng.integers(len(genome)), max(start, 0) : start + size] += change * share_of_cells
    purity = rng.uniform(0.35, 0.95, (n_samples, 1))
    ratios = np.log2(purity * copies.reshape(n_samples, -1).clip(0) / 2 + 1 - purity)
    names = [f"tumour{number}" for number in range(n_samples)]
    return Cohort(pd.DataFrame(ratios, names), ProbeTable(at // length + 1, (at % length + 1) * 30_000))


def _profiles(
    name: str, truth: Cohort, some: slice, kind: str, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    noise = rng.standard_t(4, truth.shape) / np.sqrt(2) if kind == "t" else rng.standard_normal(truth.shape)
    noisy = Cohort(truth.values + rng.uniform(0.2, 0.3, (len(truth), 1)) * noise, truth.probes)
    order = np.lexsort((truth.probes.position, truth.probes.chrom_codes))
    peer = run_r("dnacopy", X=noisy.values[some][:, order].T, chrom=truth.probes.chrom_codes[order])
    peer_errors = _errors(peer["means"].T, truth.values[some][:, order])
    for rows, compared in (slice(None), some), (some, slice(None)):
        cohort, finder = noisy[rows], SpaCC(decay="cnv", n_jobs=1)
        seconds, to_transform = (_seconds(partial(step, cohort)) for step in (finder.fit, finder.transform))
        plain = RegionAggregator(finder.regions_).fit(cohort)
        fitted, means = (step.inverse_transform(step.transform(cohort)) for step in (finder, plain))
        errors = _errors(fitted, truth.values[rows])[compared]
        of_segments = _errors(finder.segment(cohort[compared]).values, truth.values[rows][compared])
        heights, case = (
            focal_heights(truth[rows], fitted),
            {"truth": name, "noise": kind, "samples": len(cohort)},
        )
        yield case | {
            "regions": len(finder.regions_),
            "true regions": len(SpaCC(decay="cnv").fit(truth[rows]).regions_),
            "focal events": len(heights),
            "under half their height": np.sum(heights < 0.5),
            "with plain means": np.sum(focal_heights(truth[rows], means) < 0.5),
        }
        yield case | {
            "RMSE": errors.mean(),
            "DNAcopy's": peer_errors.mean(),
            "as close, of those compared": f"{np.sum(errors <= peer_errors)} of {len(errors)}",
            "worst ratio": np.max(errors / peer_errors),
            "RMSE of segments": of_segments.mean(),
            "segments as close": np.sum(of_segments <= peer_errors),
            "RMSE of plain means": _errors(means, truth.values[rows])[compared].mean(),
        }
        peer_seconds = float(peer["seconds"]) * len(cohort) / len(peer_errors)
        yield case | {
            "seconds": seconds,
            "DNAcopy": round(peer_seconds),
            "times": round(peer_seconds / seconds),
            "with transform": round(peer_seconds / (seconds + to_transform)),
        }


def _seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))


def _errors(fitted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean((fitted - truth) ** 2, axis=1))


def focal_heights(truth: Cohort, fitted: np.ndarray) -> np.ndarray:
    """Return the share of its height that each focal event keeps."""
    events = call_segments(truth).query("n_markers >= 10 and end - start < 3e6 and abs(log2_ratio) > 1")
    chrom, position = truth.probes.chrom, truth.probes.position
    on = {name: chrom == name for name in truth.probes.chromosomes}
    heights = [
        fitted[row, on[event.chrom] & (position >= event.start) & (position <= event.end)].mean()
        for row, event in zip(
            truth.sample_ids.get_indexer(events["sample"]), events.itertuples(), strict=True
        )
    ]
    return np.array(heights) / events["log2_ratio"].to_numpy()


def _known_genes() -> Iterator[dict[str, Any]]:
    peaks = recurrence_scan(glioma()).query("scale == 'focal'").sort_values("p_value")
    for gene, (chrom, position, kind) in GLIOMA_GENES.items():
        here = (peaks["chrom"] == chrom) & (peaks["kind"] == kind)
        found = peaks[here & (peaks["peak_start"] <= position) & (position <= peaks["peak_end"])].head(1)
        yield {
            "gene": gene,
            "peak that holds it": "".join(
                f"{kind} {chrom}:{p.peak_start}-{p.peak_end}" for p in found.itertuples()
            ),
            "q": found["q_value"].min(),
        }


def _round_trip() -> dict[str, Any]:
    cohort = glioma()
    with TemporaryDirectory() as folder:
        write_seg(cohort, Path(folder, "cohort.seg"))
        again = read_copy_number(Path(folder, "cohort.seg"))
    segments = call_segments(cohort)
    return {
        "segments written": len(segments),
        "read back the same": call_segments(again).equals(segments),
    }


def _large_file(n_copies: int) -> dict[str, Any]:
    table = call_segments(glioma()).drop(columns="call").rename(columns={"log2_ratio": "seg.mean"})
    copies = pd.concat(
        table.assign(
            sample=table["sample"] + f"_{n}", start=table["start"] + 997 * n, end=table["end"] + 997 * n
        )
        for n in range(n_copies)
    )
    with TemporaryDirectory() as folder:
        copies.to_csv(path := Path(folder, "cohort.seg"), sep="\t", index=False)

        def scan() -> pd.DataFrame:
            return recurrence_scan(read_segments(path))

        return {
            "samples in a .seg file": f"{copies['sample'].nunique():,}",
            "segments": f"{len(copies):,}",
            "seconds to read and scan": _seconds(scan, 1),
            "MB of arrays": round(harness.peak_bytes(scan) / 1e6),
        }


def _rotations(truth: Cohort, runs: int, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    def rotated(values: np.ndarray) -> np.ndarray:
        return np.array([np.roll(row, rng.integers(len(row))) for row in values])

    def through_a_file() -> pd.DataFrame:
        with TemporaryDirectory() as folder:
            write_seg(Cohort(rotated(means), truth.probes), Path(folder, "rotated.seg"))
            return recurrence_scan(read_copy_number(Path(folder, "rotated.seg")))

    def with_noise() -> pd.DataFrame:
        values = rotated(means[rng.choice(len(means), 12, replace=False)])
        return recurrence_scan(Cohort(values + rng.normal(0, 0.25, values.shape), truth.probes))

    means = truth.values.astype(np.float32)
    scans = {
        "gliomas, at their markers": lambda: recurrence_scan(Cohort(rotated(means), truth.probes)),
        "gliomas, through a .seg file": through_a_file,
        "12 gliomas with noise": with_noise,
    }
    for name in ARRAYS:
        data = load(name)
        raw = Cohort(data.X, data.probes)
        scans[f"{name}, not segmented"] = lambda raw=raw: recurrence_scan(
            Cohort(rotated(raw.values), raw.probes)
        )
    for name, scan in scans.items():
        yield {
            "rotated at random": name,
            "runs": runs,
            "with a peak at 5%": sum(len(scan()) > 0 for _ in range(runs)),
        }


def _planted(runs: int, rng: np.random.Generator) -> dict[str, Any]:
    """Plant 10 focal events, each in a tenth of 100 samples, among 30 random events a sample."""
    n_samples, n_probes, spacing = 100, 20_000, 100_000
    probes = ProbeTable(np.arange(n_probes) // 1000 + 1, (np.arange(n_probes) % 1000 + 1) * spacing)
    recall, false_share = [], []
    for _ in range(runs):
        values = np.zeros((n_samples, n_probes), np.float32)
        for row in values:
            for start, length in zip(
                rng.integers(n_probes, size=30), 10 ** rng.uniform(0.5, 3, 30), strict=True
            ):
                row[np.arange(start, start + int(length)) % n_probes] += rng.choice([-1, 1]) * rng.uniform(
                    0.3, 1
                )
        targets, signs = 2000 * np.arange(10) + rng.integers(100, 900, 10), rng.choice([-1, 1], 10)
        for target, sign in zip(targets, signs, strict=True):
            for row in rng.choice(n_samples, 10, replace=False):
                values[row, target - rng.integers(2, 20) : target + rng.integers(2, 20)] += (
                    sign * rng.uniform(0.5, 1.5)
                )
        peaks = recurrence_scan(values, probes)
        chrom, start, end, kind = (peaks[[name]].to_numpy() for name in ("chrom", "start", "end", "kind"))
        position = probes.position[targets]
        holds = (
            (chrom == probes.chrom[targets])
            & (start <= position)
            & (position <= end)
            & ((kind == "gain") == (signs > 0))
        )
        recall.append(holds.any(axis=0).mean())
        false_share.append(np.sum(~holds.any(axis=1)) / max(1, len(peaks)))
    return {
        "simulated cohorts": runs,
        "planted events found": np.mean(recall),
        "false share at 5%": np.mean(false_share),
    }


if __name__ == "__main__":
    harness.run(measure, __doc__)
