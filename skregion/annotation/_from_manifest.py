"""What a manifest says about the probes of each region."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from skregion.annotation._lists import gene_contexts, join_distinct, nearest_starts, split_words
from skregion.genome import ProbeTable, members_of
from skregion.genome._builds import warn_if_few_meet

_PLURALS = {"gene": "genes", "island_relation": "island_relations"}
# Illumina's names for the parts of a gene near its start, on EPIC v2 too.
_PROMOTER_GROUPS = r"(?i)^(tss\w*|5'?UTR|1stExon|exon_1)$"


def describe_by_manifest(
    spans: ProbeTable, manifest: pd.DataFrame, promoter: tuple[int, int]
) -> dict[str, Any]:
    """Return the columns that the manifest can fill, with a row for each of `spans`."""
    rows, offsets = members_of(spans, probes := ProbeTable.from_frame(manifest))
    if not (spans.build and probes.build):
        warn_if_few_meet(int(np.count_nonzero(np.diff(offsets))), len(spans))
    region = np.repeat(np.arange(len(spans)), np.diff(offsets))

    def words_of(column: str) -> tuple[np.ndarray, Any]:
        cells, words = split_words(manifest[column].iloc[rows])
        return region[cells], words

    columns = {
        plural: join_distinct(*words_of(column), len(spans))
        for column, plural in _PLURALS.items()
        if column in manifest
    }
    if {"transcript_genes", "tss_distances"} <= {*manifest}:
        (owners, genes), (_, written) = words_of("transcript_genes"), words_of("tss_distances")
        if len(written) == len(genes):
            distances = pd.to_numeric(written.to_pandas(), errors="coerce").to_numpy(
                np.float64, na_value=np.nan
            )
            is_near = (distances >= -promoter[0]) & (distances <= promoter[1])
            columns["gene_context"] = gene_contexts(owners[is_near], owners[distances > 0], len(spans))
            columns |= nearest_starts(owners, genes, distances, len(spans))
    elif "gene_group" in manifest:
        owners, groups = words_of("gene_group")
        is_near = pc.match_substring_regex(groups, _PROMOTER_GROUPS).to_numpy(zero_copy_only=False)
        is_named = pc.not_equal(groups, "").to_numpy(zero_copy_only=False)
        columns["gene_context"] = gene_contexts(owners[is_near], owners[is_named], len(spans))
    return columns
