"""Putting the segments of many samples on one set of probes."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import DTypeLike

from skregion._utils.words import count
from skregion.cohort._sample_runs import SampleRuns, pile_up
from skregion.exceptions import DataWarning, FileFormatError, InputError
from skregion.genome import ProbesLike, ProbeTable, Track, block_offsets, refuse_mixed_builds
from skregion.genome._chromosomes import UNPLACED, linear_coordinate
from skregion.io._cells import is_number
from skregion.io._copy_number.intervals import Intervals
from skregion.io._files import PathLike, reading
from skregion.io._manifest import read_manifest
from skregion.io._parquet_table import open_table

# A segment that does not say how many markers it has gets one for so many base pairs, or less on a
# genome too small to hold so many.
_PSEUDO_MARKER_BP, _FEWEST_PSEUDO_MARKERS = 10_000, 100_000
_POSITION_MASK = 2**40 - 1


@dataclass(frozen=True, eq=False)
class FileSegments:
    """Segments by sample and then in genome order, disjoint within a sample."""

    ids: pd.Index
    sample: np.ndarray
    places: ProbeTable
    value: np.ndarray
    n_markers: np.ndarray

    @classmethod
    def gather(cls, tables: Sequence[Intervals], ids: pd.Index, build: str | None) -> Self:
        """Check and order the rows of all files."""
        rows = pl.concat(
            [table.rows.with_columns(file=pl.lit(at, pl.Int32)) for at, table in enumerate(tables)],
            how="diagonal",
        ).filter(pl.col("value").is_not_nan())
        named = ProbeTable(rows["chrom"].to_numpy(), rows["start"].to_numpy(), build=build)
        rows = rows.with_columns(
            code=named.chrom_codes, row=rows["sample"].cast(pl.Enum(list(ids))).to_physical()
        )
        if n_unplaced := np.count_nonzero(named.chrom_codes == UNPLACED):
            _warn_of_lost(int(n_unplaced), "on no chromosome")
        place = ["row", "code", "start", "end"]
        rows = rows.filter(pl.col("code") != UNPLACED).unique([*place, "value"], keep="first").sort(place)
        if rows.is_empty():
            raise FileFormatError(f"{tables[0].file}: no segment has a value.", "Export the file again.")
        before = pl.col("end").shift().over("row", "code").fill_null(0)
        for row in rows.with_columns(before=before).filter(pl.col("start") < before).head(1).to_dicts():
            raise FileFormatError(
                f"{tables[row['file']].file}: in sample {row['sample']!r}, the segment {row['chrom']}:"
                f"{row['start']}-{row['end']} overlaps one that ends at {row['before']}.",
                "Give each sample one set of segments, under a name of its own.",
            )
        # Tools that count from 0, and probes at one position, let a segment start where the last one ends.
        rows = rows.with_columns(start=pl.max_horizontal("start", before + 1))
        if n_hidden := (rows["start"] > rows["end"]).sum():
            _warn_of_lost(int(n_hidden), "on the last base of another")
            rows = rows.filter(pl.col("start") <= pl.col("end"))
        start, end, given = (rows[name].to_numpy() for name in ("start", "end", "weight"))
        places = ProbeTable(rows["chrom"].to_numpy(), start, end=end, build=build)
        spacing = np.clip(np.sum(end - start) / len(ids) // _FEWEST_PSEUDO_MARKERS, 1, _PSEUDO_MARKER_BP)
        n_markers = np.where(given > 0, given, 1 + (end - start) // spacing)
        return cls(ids, rows["row"].to_numpy().astype(np.intp), places, rows["value"].to_numpy(), n_markers)

    def pieces(self) -> ProbeTable:
        """Cut the genome at both ends of every segment, and keep the pieces that some sample covers."""
        starts, stops = self._bounds(self.places.chrom_codes)
        cuts = np.union1d(starts, stops)
        depth = np.searchsorted(np.sort(starts), cuts, "right") - np.searchsorted(
            np.sort(stops), cuts, "right"
        )
        first, stop = cuts[:-1][depth[:-1] > 0], cuts[1:][depth[:-1] > 0]
        chrom = pd.Categorical.from_codes(first >> 40, list(self.places.chromosomes))
        return ProbeTable(
            chrom, first & _POSITION_MASK, end=(stop - 1) & _POSITION_MASK, build=self.places.build
        )

    def as_runs(self) -> SampleRuns:
        """Return what `SampleRuns.of` would find in the `pieces`' matrix, without making it."""
        pieces = self.pieces()
        track, where = (
            Track.along(pieces, np.zeros(len(pieces))),
            linear_coordinate(pieces.chrom_codes, pieces.position),
        )
        starts, stops = self._bounds(self.places.chrom_codes)
        first, stop = np.searchsorted(where, [starts, stops])
        density = pile_up(first, stop, self.n_markers / (stops - starts), len(pieces))
        markers = density / pile_up(first, stop, None, len(pieces)) * (pieces.end - pieces.position + 1)

        goes_on = (starts[1:] == stops[:-1]) & (np.diff(self.sample) == 0) & (np.diff(self.value) == 0)
        joined, origin = block_offsets(~goes_on), self.sample * len(pieces)
        first, stop = (origin + first)[joined[:-1]], (origin + stop)[joined[1:] - 1]
        chromosomes = np.arange(len(self.ids))[:, None] * len(pieces) + block_offsets(np.isinf(track.gaps))
        cells = np.unique(np.concatenate([first, stop, chromosomes.ravel()]))[:-1]
        value, n_markers, at = (
            np.full(len(cells), np.nan),
            np.zeros(len(cells), np.intp),
            np.searchsorted(cells, first),
        )
        value[at], n_markers[at] = self.value[joined[:-1]], np.add.reduceat(self.n_markers, joined[:-1])
        return SampleRuns.starting_at(track, markers, self.ids, cells, value, n_markers)

    def spread(
        self, probes: ProbeTable, dtype: DTypeLike, share_markers: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each sample's value at each probe, and if asked the probe's share of the markers."""
        where = linear_coordinate(probes.chrom_codes, probes.position)
        order = np.argsort(where, kind="stable")
        codes = self.places.karyotype.codes_in(probes.karyotype)[self.places.chrom_codes]
        first, stop = np.searchsorted(where[order], self._bounds(codes))
        stop = np.where(codes == UNPLACED, first, stop)
        if not (stop > first).any():
            raise InputError("No segment holds any of the markers.", "Check their chromosomes and build.")
        if n_lost := np.count_nonzero(stop == first):
            _warn_of_lost(int(n_lost), "between the markers")
        values = np.full((len(self.ids), len(probes)), np.nan, dtype)
        shares = np.zeros(values.shape, np.float32) if share_markers else None
        density = self.n_markers / (self.places.end - self.places.position + 1)
        widths = probes.end - probes.position + 1
        bounds = np.searchsorted(self.sample, np.arange(len(self.ids) + 1))
        for sample, own in enumerate(map(slice, bounds[:-1], bounds[1:])):
            sizes = stop[own] - first[own]
            columns = order[np.repeat(stop[own] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]
            values[sample, columns] = np.repeat(self.value[own], sizes)
            if shares is not None:
                shares[sample, columns] = np.repeat(density[own], sizes) * widths[columns]
        return values, shares

    def _bounds(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return linear_coordinate(codes, self.places.position), linear_coordinate(codes, self.places.end + 1)


def load_markers(markers: PathLike | ProbesLike, build: str | None) -> ProbeTable:
    """Return the markers as a table; a file is a manifest, or GISTIC's three columns with no header."""
    if isinstance(markers, str | os.PathLike):
        markers = _read_markers(markers)
    given = ProbeTable.coerce(markers)
    refuse_mixed_builds({"the segments": build, "the markers": given.build})
    if build is None or given.build is not None:
        return given
    frame = given.to_frame()
    frame.attrs["build"] = build
    return ProbeTable.from_frame(frame)


def _read_markers(path: PathLike) -> ProbesLike:
    with reading(path) as file:
        table = open_table(file, needs_header=False)
        if len(table.names) == 3 and (not table.has_header or is_number(table.names[2])):
            text, numbers = table.read_all([0, 1], [2])
            columns = [text["0"].to_list(), text["1"].to_list(), numbers[:, 0].tolist()]
            if table.has_header:  # The first marker was taken for one.
                columns = [[name, *cells] for name, cells in zip(table.names, columns, strict=True)]
            ids, chrom, position = columns
            return ProbeTable(chrom, position, ids if None not in ids and len(set(ids)) == len(ids) else None)
    return read_manifest(path)


def _warn_of_lost(n_segments: int, where: str) -> None:
    problem = f"Left out: {count(n_segments, 'segment')} {where}."
    warnings.warn(DataWarning(problem, "Check the coordinates if that is unexpected."), stacklevel=4)
