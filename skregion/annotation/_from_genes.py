"""Where regions lie among gene models."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from skregion.annotation._lists import gene_contexts, join_distinct, nearest_starts
from skregion.exceptions import IdMismatchError
from skregion.genome import ProbeTable, intervals_of, refuse_mixed_builds
from skregion.genome._chromosomes import linear_coordinate

PROMOTER = (1500, 500)


def describe_by_genes(spans: ProbeTable, genes: pd.DataFrame, promoter: tuple[int, int]) -> dict[str, Any]:
    """Return the columns that gene models fill, with a row for each of `spans`."""
    from bioframe.core.arrops import closest_intervals, overlap_intervals  # Slow to import.

    reach = with_promoters(genes, promoter)
    refuse_mixed_builds({"the regions": spans.build, "the genes": reach.build})
    codes = spans.karyotype.codes_in(reach.karyotype)[spans.chrom_codes]
    if len(spans) and (codes < 0).all():
        raise IdMismatchError(
            f"The regions are on {list(spans.chromosomes[:3])}, the genes on {list(reach.chromosomes[:3])}.",
            "Use genes whose chromosomes are named as the regions' are, such as GENCODE's or Ensembl's.",
        )
    direction, tss = _starts(genes)
    names = pa.array(genes["gene"].astype(str).to_numpy(object), pa.string())

    def distances(owners: np.ndarray, found: np.ndarray) -> np.ndarray:
        return direction[found] * (
            np.clip(tss[found], spans.position[owners], spans.end[owners]) - tss[found]
        )

    def pairs(
        operation: Callable[..., Any], rows: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the regions, in order, and the genes among `rows` that `operation` pairs with them."""
        owners, found = operation(
            *_half_open(codes, spans.position, spans.end), *_half_open(reach.chrom_codes, start, end)[:, rows]
        )
        found = rows[found]
        kept = np.flatnonzero((codes[owners] == reach.chrom_codes[found]) & (codes[owners] >= 0))
        kept = kept[np.argsort(owners[kept] * len(genes) + found[kept], kind="stable")]
        return owners[kept], found[kept]

    owners, found = pairs(overlap_intervals, np.arange(len(genes)), reach.position, reach.end)
    away = distances(owners, found)
    is_near = (direction[found] != 0) & (away >= -promoter[0]) & (away <= promoter[1])
    columns = {
        "genes": join_distinct(owners, names.take(found), len(spans)),
        "gene_context": gene_contexts(owners[is_near], owners, len(spans)),
    }
    if direction.any():
        owners, found = pairs(closest_intervals, np.flatnonzero(direction), tss, tss)
        columns |= nearest_starts(owners, names.take(found), distances(owners, found), len(spans))
    return columns


def with_promoters(genes: pd.DataFrame, promoter: tuple[int, int]) -> ProbeTable:
    """Return the interval that each gene and its promoter cover."""
    direction, tss = _starts(genes)
    bounds = tss - direction * promoter[0], tss + direction * promoter[1]
    start, end = np.minimum.reduce([genes["start"], *bounds]), np.maximum.reduce([genes["end"], *bounds])
    return intervals_of(genes.assign(start=start.clip(1), end=end))


def _starts(genes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's direction, 1, -1 or 0 if it is not known, and its transcription start site."""
    strand = genes.get("strand", pd.Series(".", genes.index))
    direction = strand.isin(["+"]).to_numpy(np.int64) - strand.isin(["-"]).to_numpy(np.int64)
    return direction, np.where(direction < 0, genes["end"], genes["start"]).astype(np.int64)


def _half_open(codes: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Lay the chromosomes end to end, so that one call serves them all."""
    return linear_coordinate(codes, np.array([start - 1, end]))
