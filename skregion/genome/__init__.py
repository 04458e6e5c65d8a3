"""Where probes and regions lie on the genome."""

from skregion.genome.probes import ProbesLike, ProbeTable
from skregion.genome.regions import Regions
from skregion.genome.track import Track, block_offsets

__all__ = ["ProbeTable", "ProbesLike", "Regions", "Track", "block_offsets"]
