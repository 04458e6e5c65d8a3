"""Each sample's segments as a table, with calls, and as a file for IGV and GISTIC."""

import re
from typing import Any

import numpy as np
import pandas as pd

from skregion._utils.parameters import check_number
from skregion.cohort._placeholders import MISSING
from skregion.cohort._sample_runs import CALL_THRESHOLD, SampleRuns
from skregion.exceptions import InputError
from skregion.genome import ProbesLike
from skregion.genome._chromosomes import linear_coordinate
from skregion.io._files import PathLike
from skregion.io._spreadsheet import write_table

_SEG_HEADER = ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]


def call_segments(
    X: Any, probes: ProbesLike | None = None, *, threshold: float = CALL_THRESHOLD
) -> pd.DataFrame:
    """List each sample's segments, and call each a gain, a loss or neutral.

    Parameters
    ----------
    X : Cohort, SampleRuns, or array-like of shape (n_samples, n_probes)
        Segmented log2 ratios, from `read_copy_number` or `SpaCC.segment`. A run of one value is a segment.
    probes : ProbeTable or DataFrame, optional
        Not needed for a Cohort that has its own.
    threshold : float, default=0.2
        A gain lies above this, and a loss below its negative.

    Returns
    -------
    DataFrame
        Columns ``sample``, ``chrom``, ``start`` and ``end`` (1-based and inclusive), ``n_markers``,
        ``log2_ratio`` and ``call``.

    Examples
    --------
    >>> probes = pd.DataFrame({"chrom": "chr7", "position": [100, 200, 300]})
    >>> call_segments(pd.DataFrame([[0.05, 1.2, 1.2]], index=["A"]), probes)
      sample chrom  start  end  n_markers  log2_ratio     call
    0      A  chr7    100  100          1        0.05  neutral
    1      A  chr7    200  300          2        1.20     gain
    """
    check_number("threshold", threshold)
    segments = SampleRuns.of(X, probes)
    segments.refuse_other_scales()
    table = _as_table(segments)
    ratio = table["log2_ratio"]
    table["call"] = np.select([ratio > threshold, ratio < -threshold], ["gain", "loss"], "neutral")
    return table


def write_seg(X: Any, path: PathLike, probes: ProbesLike | None = None) -> None:
    """Write each sample's segments as a ``.seg`` file that IGV, GISTIC and `read_copy_number` take.

    Parameters
    ----------
    X : Cohort, SampleRuns, or array-like of shape (n_samples, n_probes)
        Segmented log2 ratios, from `read_copy_number` or `SpaCC.segment`. A run of one value is a segment,
        and missing values get no row.
    path : str or path
    probes : ProbeTable or DataFrame, optional
        Not needed for a Cohort that has its own.
    """
    segments = SampleRuns.of(X, probes)
    names = _sample_names(segments)
    for name in (name for name in names if name in MISSING or re.search(r"^[#\s]|[\t\r\n]|\s$", name)):
        raise InputError(f"A .seg file cannot hold the sample name {name!r}.", "Rename that sample.")
    for name in names[names.duplicated()]:
        raise InputError(f"Two samples are named {name!r}.", "Give each a name of its own.")
    table = _as_table(segments)
    table["chrom"] = table["chrom"].str.replace(r"^chr(\d+|X|Y)$", r"\1", regex=True)  # As GISTIC has them.
    write_table(table.set_axis(_SEG_HEADER, axis=1), path)


def _sample_names(segments: SampleRuns) -> pd.Index:
    if segments.sample_ids is None:
        return pd.Index([f"sample{row}" for row in range(segments.n_samples)])
    return segments.sample_ids.astype(str)


def _as_table(segments: SampleRuns) -> pd.DataFrame:
    probes, columns = segments.track.probes, segments.track.columns
    seen = ~np.isnan(segments.value)
    sample, first, last = (
        segments.sample[seen],
        columns[segments.first[seen]],
        columns[segments.stop[seen] - 1],
    )
    start, end = probes.position[first], probes.end[last]
    # Bins may overlap, but a segment ends before the next bin that is not in it.
    where = linear_coordinate(probes.chrom_codes, probes.position)
    following = np.append(where[columns], np.iinfo(np.int64).max)
    following = following[np.searchsorted(following, where[last], "right")]
    end = np.minimum(end - probes.position[last], following - where[last] - 1) + probes.position[last]
    chrom = np.array(probes.chromosomes, object)[probes.chrom_codes[first]]
    for row in np.flatnonzero((np.diff(sample) == 0) & (where[first[1:]] == where[last[:-1]])) + 1:
        raise InputError(
            f"Probes at {chrom[row]}:{start[row]} differ within a sample, so the values are not segmented.",
            'Pass what SpaCC(decay="cnv").fit(X).segment(X) returns.',
        )
    table = pd.DataFrame(
        {
            "sample": _sample_names(segments)[sample],
            "chrom": chrom,
            "start": start,
            "end": end,
            "n_markers": np.maximum(segments.n_markers[seen], 1),
            "log2_ratio": segments.value[seen],
        }
    )
    table.attrs = {} if probes.build is None else {"build": probes.build}
    return table
