"""The forms in which users give regions, brought to one."""

import os
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skregion.genome import Regions, Track, block_offsets

RegionsLike: TypeAlias = Regions | str | os.PathLike[str] | pd.DataFrame | pd.Series | ArrayLike


def place_on_track(given: RegionsLike, track: Track) -> tuple[np.ndarray, Regions]:
    """Return the region of each probe of `track` (-1 for none), and the regions."""
    if isinstance(given, str | os.PathLike):
        from skregion.io import read_bed  # The readers take a while to import.

        given = read_bed(given)
    elif isinstance(given, pd.DataFrame):
        given = Regions.from_frame(given)
    if not isinstance(given, Regions):
        return _from_labels(given, track)
    labels = given.assign(track.probes)[track.columns]
    if len(given) and labels.max() < 0:
        raise ValueError(
            f"No probe lies in any region. The regions are on {list(given.chromosomes[:3])}, the probes on "
            f"{list(track.probes.chromosomes[:3])}. Pass probes= with coordinates of the same genome build."
        )
    return labels, given


def _from_labels(given: pd.Series | ArrayLike, track: Track) -> tuple[np.ndarray, Regions]:
    labels = _labels_by_column(given, track).iloc[track.columns]
    codes, distinct = pd.factorize(labels.mask(labels == -1))
    # A replicate without a label follows the probes at its position.
    sites = block_offsets(track.gaps > 0)
    by_site = np.repeat(np.maximum.reduceat(codes, sites[:-1]), np.diff(sites))
    if len(split := np.flatnonzero((codes >= 0) & (codes != by_site))):
        column, probes = track.columns[split[0]], track.probes
        raise ValueError(
            f"The probes at {probes.chrom[column]}:{probes.position[column]} have different labels. "
            "Probes at one position belong to one region."
        )
    labelled = np.flatnonzero(by_site >= 0)
    if len(labelled) == 0:
        raise ValueError("No probe has a region label. Check that the labels are indexed by X's probe ids.")
    columns = track.columns[labelled]
    offsets = block_offsets(
        (np.diff(by_site[labelled]) != 0) | (np.diff(track.probes.chrom_codes[columns]) != 0)
    )
    if len(offsets) - 1 > len(distinct):
        broken = distinct[np.bincount(by_site[labelled[offsets[:-1]]]) > 1]
        raise ValueError(
            f"A region is a run of neighbouring probes on one chromosome, but labels such as "
            f"{broken[:3].tolist()} are not. Give each run a label of its own."
        )
    return by_site, Regions.spanning(track.probes, columns[offsets[:-1]], columns[offsets[1:] - 1])


def _labels_by_column(given: pd.Series | ArrayLike, track: Track) -> pd.Series:
    if isinstance(given, pd.Series) and given.index.inferred_type == "string":
        if track.probes.ids is None:
            raise ValueError(
                "Labels indexed by probe id need X as a DataFrame with probe ids as its columns."
            )
        return given.reindex(track.probes.ids)
    if np.shape(given) != (len(track.probes),):
        raise ValueError(
            f"Region labels of shape {np.shape(given)} do not fit X's {len(track.probes):,} probes. Give one "
            "label a column, or a Series indexed by probe id."
        )
    return pd.Series(given)
