"""Reading matrices, manifests, sample sheets and BED files, and writing tables."""

from skregion.io._bed import read_bed
from skregion.io._copy_number import (
    call_segments,
    copy_number_layout,
    read_copy_number,
    read_segments,
    write_seg,
)
from skregion.io._counts import COUNT_LAYOUTS, holds_counts, read_counts
from skregion.io._gene_sets import read_gene_sets
from skregion.io._genes import read_genes
from skregion.io._manifest import read_manifest
from skregion.io._matrix import read_matrix, read_matrix_and_probes
from skregion.io._samples import read_samples
from skregion.io._spreadsheet import write_table
from skregion.io._store import read_cohort, write_cohort
from skregion.io._track import read_track, write_track

__all__ = [
    "COUNT_LAYOUTS",
    "call_segments",
    "copy_number_layout",
    "holds_counts",
    "read_bed",
    "read_cohort",
    "read_copy_number",
    "read_counts",
    "read_gene_sets",
    "read_genes",
    "read_manifest",
    "read_matrix",
    "read_matrix_and_probes",
    "read_samples",
    "read_segments",
    "read_track",
    "write_cohort",
    "write_seg",
    "write_table",
    "write_track",
]
