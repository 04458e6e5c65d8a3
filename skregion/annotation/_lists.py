"""Cells that hold several words, joined by semicolons. pandas would call Python once a cell."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def split_words(cells: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return the number of the cell that each word came from, and the words, empty ones included."""
    text = pa.chunked_array([pa.array(cells.astype("string[pyarrow]"))]).combine_chunks()
    lists = pc.split_pattern(text, ";")
    return pc.list_parent_indices(lists).to_numpy(), pc.utf8_trim_whitespace(pc.list_flatten(lists))


def join_distinct(owners: np.ndarray, words: pa.Array, n_owners: int) -> Any:
    """Return a cell for each owner, of its distinct words. `owners` ascends."""
    coded = words.cast(pa.string()).dictionary_encode()
    keys = owners.astype(np.int64) * len(coded.dictionary) + coded.indices.to_numpy()
    kept = ~pd.Index(keys).duplicated() & pc.not_equal(words, "").to_numpy(zero_copy_only=False)
    offsets = np.searchsorted(owners[kept], np.arange(n_owners + 1))
    lists = pa.ListArray.from_arrays(offsets, coded.filter(pa.array(kept)).dictionary_decode())
    return pc.binary_join(lists, ";").to_pandas().array


def gene_contexts(in_promoter: np.ndarray, in_gene: np.ndarray, n_regions: int) -> Any:
    """Name each region's context, given the numbers of the regions in a promoter and in a gene."""
    codes = np.zeros(n_regions, np.intp)
    codes[in_gene], codes[in_promoter] = 1, 2
    return pd.Index(["intergenic", "body", "promoter"]).array.take(codes)


def nearest_starts(
    owners: np.ndarray, genes: pa.Array, distances: np.ndarray, n_regions: int
) -> dict[str, Any]:
    """Choose for each region the nearest of its candidate genes."""
    known = np.flatnonzero(~np.isnan(distances))
    ordered = known[np.lexsort((np.abs(distances[known]), owners[known]))]
    best = ordered[np.diff(owners[ordered], prepend=-1) > 0]
    chosen = np.full(n_regions, -1)
    chosen[owners[best]] = np.arange(len(best))
    columns = {
        "nearest_gene": genes.take(best).to_pandas().array,
        "tss_distance": pd.array(distances[best], "Int64"),
    }
    return {name: column.take(chosen, allow_fill=True) for name, column in columns.items()}
