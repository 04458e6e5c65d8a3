"""Segments or bins of many samples, as one Cohort."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import DTypeLike

from skregion._utils.parameters import check_choice
from skregion._utils.words import count
from skregion.cohort import Cohort, SampleRuns
from skregion.exceptions import DataWarning, FileFormatError, InputError, LimitError
from skregion.genome import ProbesLike, ProbeTable
from skregion.io._copy_number.intervals import Intervals, read_intervals
from skregion.io._copy_number.segment_grid import FileSegments, load_markers
from skregion.io._file_names import Paths, list_files, load_sheet, name_files
from skregion.io._files import PathLike
from skregion.io._sites import POSITION_BITS, FileSites, SiteUnion

MOST_CELLS = 2**30


def read_copy_number(
    paths: Paths,
    *,
    markers: PathLike | ProbesLike | None = None,
    samples: Any = None,
    build: str | None = None,
    value: str | None = None,
    dtype: DTypeLike = np.float64,
) -> Cohort:
    """Read tables of segments, such as ``.seg`` and CNVkit's ``.cns``, or CNVkit's ``.cnr`` bins.

    Parameters
    ----------
    paths : path, list of paths, or dict of sample id to path
        A file with no sample column holds one sample, which is named after it.
    markers : path, ProbeTable or DataFrame, optional
        For segments: the probes to give values at, such as GISTIC's markers file. Without it, the genome is
        cut at every sample's breakpoints, and each piece is a probe with an end.
    samples : path or DataFrame, optional
        A sample sheet, joined by id.
    build : str, optional
        The genome build, which these files do not state.
    value : str, optional
        The column of log2 ratios, if its name is not a usual one.
    dtype : {float64, float32}, default=float64

    Returns
    -------
    Cohort
        NaN where a sample has no segment, or a bin no reads. For bins, `coverage` holds CNVkit's weights. For
        segments, `segmented` is True, and without `markers`, `coverage` shares out their marker counts.

    Examples
    --------
    >>> from pathlib import Path
    >>> path = Path(getfixture("tmp_path"), "cohort.seg")
    >>> _ = path.write_text("A,1,1,500,0.0\\nA,1,501,900,1.5\\nB,1,1,900,-0.5\\n")
    >>> read_copy_number(path).to_frame()
         0    1
    A  0.0  1.5
    B -0.5 -0.5
    """
    check_choice("dtype", np.dtype(dtype).name, ("float64", "float32"))
    tables = _read_alike(paths, value)
    if tables[0].is_bins and markers is not None:
        raise InputError("Markers were given, but the files hold bins.", "Leave the markers out.")
    tables, ids, sheet = _name_samples(tables, paths, samples)
    if tables[0].is_bins:
        values, probes, coverage = _join_bins(tables, ids, build, dtype)
    else:
        segments = FileSegments.gather(tables, ids, build)
        probes = segments.pieces() if markers is None else load_markers(markers, build)
        _refuse_too_many(len(ids), len(probes))
        values, coverage = segments.spread(probes, dtype, share_markers=markers is None)
    frame = pd.DataFrame(values, ids, probes.ids, copy=False)
    return Cohort(frame, probes, sheet, coverage, segmented=not tables[0].is_bins)


def read_segments(
    paths: Paths, *, samples: Any = None, build: str | None = None, value: str | None = None
) -> SampleRuns:
    """Read tables of segments as they are, in memory that grows only with their number.

    Parameters
    ----------
    paths, build, value
        As in `read_copy_number`.
    samples : path or DataFrame, optional
        A sample sheet, whose ids name files that have no sample column.

    Returns
    -------
    SampleRuns
        For `call_segments`, `write_seg`, `recurrence_scan` and the displays of copy number. Models need the
        matrix that `read_copy_number` makes.
    """
    tables = _read_alike(paths, value)
    if tables[0].is_bins:
        raise InputError(f"{tables[0].file} holds bins, not segments.", "Use read_copy_number.")
    tables, ids, _ = _name_samples(tables, paths, samples)
    return FileSegments.gather(tables, ids, build).as_runs()


def _read_alike(paths: Paths, value: str | None) -> list[Intervals]:
    tables = [read_intervals(file, value) for file in list_files(paths)]
    for other in (table for table in tables if table.is_bins != tables[0].is_bins):
        raise InputError(
            f"One of {tables[0].file} and {other.file} holds bins, and the other segments.",
            "Give the .cnr files or the .cns files, not both.",
        )
    return tables


def _name_samples(
    tables: list[Intervals], paths: Paths, samples: Any
) -> tuple[list[Intervals], pd.Index, pd.DataFrame | None]:
    """Give every table a sample column; return the ids in order of appearance, and the sheet."""
    listed = [table.rows["sample"].n_unique() if "sample" in table.rows else 0 for table in tables]
    if isinstance(paths, Mapping) and max(listed) > 1:
        raise InputError(
            f"{tables[listed.index(max(listed))].file} holds {max(listed):,} samples, but is given one name.",
            "Give a list of paths.",
        )
    unnamed = [at for at, n in enumerate(listed) if n == 0 or isinstance(paths, Mapping)]
    names: dict[int, str] = {}
    if unnamed:
        files = paths if isinstance(paths, Mapping) else [tables[at].file for at in unnamed]
        names = dict(zip(unnamed, name_files(files, samples)[1], strict=True))
    # An apostrophe keeps a name such as "=1" from running in a spreadsheet, and is no part of it.
    stated = pl.col("sample").str.replace(r"^'([-=+@])", "$1")
    tables = [
        Intervals(t.file, t.rows.with_columns(sample=pl.lit(names[at]) if at in names else stated), t.is_bins)
        for at, t in enumerate(tables)
    ]
    ids = list(dict.fromkeys(name for t in tables for name in t.rows["sample"].unique(maintain_order=True)))
    return tables, pd.Index(ids), load_sheet(samples, ids)


def _join_bins(
    tables: Sequence[Intervals], ids: pd.Index, build: str | None, dtype: DTypeLike
) -> tuple[np.ndarray, ProbeTable, np.ndarray | None]:
    """Match bins by their start. Those of one sample that start together are averaged by weight."""
    sites, site_of_row = {}, []
    for table in tables:
        names = table.rows["chrom"].unique(maintain_order=True)
        codes = table.rows["chrom"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
        keys, inverse = np.unique(
            (codes << POSITION_BITS) + table.rows["start"].to_numpy(), return_inverse=True
        )
        sites[table.file] = FileSites.from_keys(names.to_list(), keys)
        site_of_row.append(inverse)
    union = SiteUnion(sites)
    _refuse_too_many(len(ids), len(union))
    values = np.full((len(ids), len(union)), np.nan, dtype)
    weights, ends = np.zeros(values.shape, np.float32), np.zeros(len(union), np.int64)
    owners: dict[str, Intervals] = {}
    for table, site in zip(tables, site_of_row, strict=True):
        rows = table.rows.with_columns(column=union.columns(sites[table.file])[site]).filter(
            pl.col("column") >= 0
        )
        np.maximum.at(ends, rows["column"].to_numpy(), rows["end"].to_numpy())
        for (name,), own in rows.partition_by("sample", as_dict=True).items():
            if (first := owners.setdefault(name, table)) is not table:
                raise FileFormatError(
                    f"{first.file} and {table.file} both hold sample {name!r}.", "Give one file a sample."
                )
            own = own.with_columns(pl.col("weight").fill_nan(1))
            own = own.filter(pl.col("value").is_not_nan() & (pl.col("weight") > 0))
            if own.is_empty():
                problem = f"{table.file}: no bin of sample {name!r} has reads."
                warnings.warn(DataWarning(problem, "Check that sample.", subject=table.file), stacklevel=3)
            column, ratio, weight = (own[field].to_numpy() for field in ("column", "value", "weight"))
            total, row = np.bincount(column, weight, len(union)), ids.get_loc(name)
            values[row, column] = np.bincount(column, ratio * (weight / total[column]), len(union))[column]
            weights[row] = total
    has_weights = any(table.rows["weight"].is_not_nan().any() for table in tables)
    return values, union.probes(build, ends), weights if has_weights else None


def _refuse_too_many(n_samples: int, n_probes: int) -> None:
    if n_samples * n_probes > MOST_CELLS:
        raise LimitError(
            f"{count(n_samples, 'sample')} at {n_probes:,} places make more than {MOST_CELLS:,} values.",
            "Read fewer samples. Segments can be read by read_segments, or at fewer markers=.",
            command_remedy="Give fewer samples or, for segments, --markers at the spacing you need.",
        )
