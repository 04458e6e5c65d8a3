"""Reading matrices, manifests, sample sheets and BED files, and writing tables."""

from skregion.io.bed import read_bed
from skregion.io.manifest import read_manifest
from skregion.io.matrix import read_matrix, read_matrix_and_probes
from skregion.io.samples import read_samples
from skregion.io.spreadsheet import write_table

__all__ = [
    "read_bed",
    "read_manifest",
    "read_matrix",
    "read_matrix_and_probes",
    "read_samples",
    "write_table",
]
