"""Reading a command's files into one Cohort, the quick checks first."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from skregion import io
from skregion._utils.words import count
from skregion.cli._arguments import (
    COUNT_OPTIONS,
    POSITION_OPTIONS,
    REGION_OPTIONS,
    given,
    option_for,
    settle_by_data,
)
from skregion.cli._console import Console
from skregion.cli._samples import check_columns, read_sheet
from skregion.cohort import Cohort, SampleRuns, detect_measurement
from skregion.exceptions import InputError
from skregion.genome import refuse_mixed_builds
from skregion.report import Study

# Past so many values at the breakpoints of all samples, `find` pools segments over windows instead.
_MOST_VALUES, _WINDOWS = 2**25, 4000
# A reader returns the data, and their manifest if they have one.
_Reader = Callable[[Namespace, Console], tuple[Cohort | SampleRuns, pd.DataFrame | None]]


def read_study(options: Namespace, console: Console) -> Study:
    """Read the values last, so that a mistake in a small file does not wait for them."""
    name = _name_of(options.files)
    read, kind = _choose_reader(options)
    regions = io.read_track(options.regions) if options.regions else None
    if regions is not None:
        if regions.empty:
            raise InputError(f"{options.regions} holds no regions.")
        options.replicates = regions["direction"].notna().any()
    if options.command == "scan":
        check_columns(options)
    gene_sets = io.read_gene_sets(options.gene_sets) if getattr(options, "gene_sets", None) else None
    genes = None
    if options.genes:
        console.step(f"Reading {options.genes}")
        genes = io.read_genes(options.genes)
    data, manifest = read(options, console)
    cohort = data.in_windows(_WINDOWS) if isinstance(data, SampleRuns) else data
    if gene_sets is not None and genes is None and "gene" not in getattr(manifest, "columns", ()):
        raise InputError(
            "--gene-sets needs genes, and no file names any.", "Add --genes with a GTF or BED file."
        )

    empty = _empty_samples(cohort.values)
    if empty.all():
        raise InputError(f"{name} has no values: every cell is missing.")
    ids = pd.Index(cohort.sample_ids)
    cohort = cohort[~empty] if empty.any() else cohort
    sheet = read_sheet(options, ids[~empty]) if options.command == "scan" else None
    cohort = Cohort.of(cohort, samples=sheet)

    measurement = detect_measurement(cohort, kind=kind)
    study = Study(name, cohort, measurement, manifest, genes, gene_sets, regions, options.command_line)
    study.segments = data.of_samples(~empty) if isinstance(data, SampleRuns) else None
    settle_by_data(options, measurement.is_copy_number, study.has_reads)
    if genes is not None:
        refuse_mixed_builds({"the data": study.probes.build, str(options.genes): genes.attrs.get("build")})
    console.step(f"{count(len(cohort), 'sample')} x {count(cohort.shape[1], study.unit)}")
    if kind is None:
        other = "methylation" if measurement.is_copy_number else "copy-number"
        console.step(f"Taken as {measurement} (if not, add --data {other})")
    study.warnings = console.warnings
    study.settings |= {
        "Data": name,
        "Positions": Path(options.manifest).name if options.manifest else "the data's own",
        "Genome build": study.probes.build or "not stated",
        "Values": measurement.scale if kind else f"{measurement.scale}: {measurement}",
    }
    study.leave_out("sample", f"no value at any {study.unit}", ids[empty])
    if sheet is not None:
        study.leave_out(
            "sample", "in the sample sheet but not in the data", sheet.index.difference(ids, False)
        )
    return study


def _name_of(files: list[Path]) -> str:
    return files[0].name + (f" and {count(len(files) - 1, 'more file')}" if len(files) > 1 else "")


def _choose_reader(options: Namespace) -> tuple[_Reader, str | None]:
    """Return the reader for the files, and what they measure if that is known before they are read."""
    first = options.files[0]
    reader: _Reader
    foreign: tuple[str, ...]
    if io.copy_number_layout(first):
        reader, kind, described, foreign = (
            _read_copy_number,
            "copy-number",
            "copy number",
            (*COUNT_OPTIONS, *POSITION_OPTIONS),
        )
    elif options.layout or io.holds_counts(first):
        reader, kind, described = _read_counts, "methylation", "read counts"
        foreign = ("manifest", *POSITION_OPTIONS)
    elif len(options.files) == 1:
        reader, kind, described, foreign = _read_matrix, options.data, "a matrix", COUNT_OPTIONS
    else:
        raise InputError(
            f"{count(len(options.files), 'file')} were given, but {first} holds neither read counts nor copy "
            "number in a known layout.",
            "Give one matrix with a column for each sample. A manifest goes after --manifest, and a "
            "sample sheet after --samples.",
        )
    for name in [*given(options, *foreign), *["data"] * (options.data not in (None, kind))]:
        raise InputError(
            f"{first} holds {described}, to which this {option_for(name)} does not apply.", "Leave it out."
        )
    return reader, kind


def _read_matrix(options: Namespace, console: Console) -> tuple[Cohort, pd.DataFrame]:
    [path], about_positions = options.files, given(options, *POSITION_OPTIONS)
    if options.manifest:
        console.step(f"Reading {options.manifest}")
        manifest = io.read_manifest(options.manifest, **about_positions)
        console.step(f"Reading {path}")
        X = io.read_matrix(path)
    else:
        console.step(f"Reading {path}")
        X, manifest = io.read_matrix_and_probes(path, **about_positions)
    if manifest is None:
        raise InputError(
            f"{path} has no chromosome and position columns, and its ids, such as {X.columns[0]!r}, do not "
            "spell positions.",
            "Add --manifest FILE, or 450k, epic or epicv2.",
        )
    refuse_mixed_builds({"the positions": manifest.attrs.get("build"), "--build": options.build})
    manifest.attrs |= given(options, "build")
    return Cohort(X, manifest), manifest


def _read_counts(options: Namespace, console: Console) -> tuple[Cohort, None]:
    console.step(f"Reading {_name_of(options.files)}")
    chosen = given(options, *COUNT_OPTIONS, "samples", "build")
    return io.read_counts(options.files, n_jobs=options.jobs, verbose=bool(console.verbose), **chosen), None


def _read_copy_number(options: Namespace, console: Console) -> tuple[Cohort | SampleRuns, None]:
    """Leave segments as they are if their matrix, which grows with the square of the samples, is large."""
    console.step(f"Reading {_name_of(options.files)}")
    chosen = given(options, "samples", "build")
    needs_matrix = options.command != "find" or given(options, "manifest", *REGION_OPTIONS)
    if not needs_matrix and io.copy_number_layout(options.files[0]) == "segments":
        segments = io.read_segments(options.files, **chosen)
        if segments.n_samples * len(segments.track) > _MOST_VALUES:
            console.warn(
                f"{count(segments.n_samples, 'sample')} break at {len(segments.track):,} places, so "
                f"features.tsv holds their means over about {_WINDOWS:,} windows. Segments, calls and peaks "
                "are exact. For other features, add --markers."
            )
            return segments, None
    return io.read_copy_number(options.files, markers=options.manifest, **chosen), None


def _empty_samples(values: np.ndarray) -> np.ndarray:
    empty = np.isnan(values[:, :: max(1, values.shape[1] // 1000)]).all(axis=1)
    empty[empty] = [np.isnan(values[row]).all() for row in np.flatnonzero(empty)]
    return empty
