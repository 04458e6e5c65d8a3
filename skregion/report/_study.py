"""What every report describes: the data, how they were read, and what was left out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skregion._utils.words import count
from skregion.annotation import annotate
from skregion.cohort import Cohort, Measurement, SampleRuns
from skregion.genome import ProbeTable, members_of

_MOST_SITES_LISTED = 1_000_000


@dataclass(frozen=True)
class LeftOut:
    """Probes, samples or regions that were left out for one reason. Of many sites, `ids` has only some."""

    kind: str
    reason: str
    ids: pd.Index
    number: int

    def __str__(self) -> str:
        return f"{count(self.number, self.kind)}: {self.reason}"


@dataclass
class Study:
    """A cohort with what is known about it. Commands add to its settings and lists."""

    name: str
    cohort: Cohort
    measurement: Measurement
    manifest: pd.DataFrame | None = None
    genes: pd.DataFrame | None = None
    gene_sets: dict[str, list[str]] | None = None
    saved_regions: pd.DataFrame | None = None
    command_line: str = ""
    # Set if the cohort holds only their means over windows.
    segments: SampleRuns | None = None
    settings: dict[str, object] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _unused: list[np.ndarray] = field(default_factory=list)

    @property
    def probes(self) -> ProbeTable:
        assert self.cohort.probes is not None
        return self.cohort.probes

    @property
    def samples(self) -> pd.DataFrame:
        assert self.cohort.samples is not None
        return self.cohort.samples

    @property
    def has_reads(self) -> bool:
        return self.cohort.coverage is not None and not self.measurement.is_copy_number

    @property
    def unit(self) -> str:
        """What a column is called."""
        if self.cohort.segmented and self.cohort.probe_ids is None:
            return "interval"
        return "site" if self.has_reads else "probe"

    @property
    def lists_every_probe(self) -> bool:
        """Whether tables with a row for each column are of a size that anybody would open."""
        return self.cohort.probe_ids is not None or self.cohort.shape[1] <= _MOST_SITES_LISTED

    def probe_names(self, columns: np.ndarray) -> pd.Index:
        """Return the ids of these columns, or if they have none their positions, as ``chr1:100``."""
        if self.cohort.probe_ids is not None:
            return self.cohort.probe_ids[columns].rename("probe_id")
        chrom = pd.Index(self.probes.chromosomes).take(self.probes.chrom_codes[columns])
        return (chrom + ":" + pd.Index(self.probes.position[columns]).astype(str)).rename("probe_id")

    def annotated(self, regions: pd.DataFrame) -> pd.DataFrame:
        """Return a table of regions with their genes and islands, as far as those are known."""
        for source in self.manifest, self.genes:
            regions = regions if source is None else annotate(regions, source)
        return regions

    def manifest_in_use(self) -> pd.DataFrame:
        """Return the manifest's rows at the positions of the probes that were not left out."""
        assert self.manifest is not None
        kept = np.delete(np.arange(self.cohort.shape[1]), np.concatenate([np.empty(0, int), *self._unused]))
        return self.manifest.iloc[
            np.unique(members_of(self.probes.take(kept), ProbeTable.from_frame(self.manifest))[0])
        ]

    def leave_out(self, kind: str, reason: str, ids: pd.Index | np.ndarray | list[str]) -> None:
        """Account for these samples or regions, if there are any."""
        if len(ids):
            self.left_out.append(LeftOut(kind, reason, pd.Index(ids), len(ids)))

    def leave_out_probes(self, reason: str, columns: np.ndarray) -> None:
        """Account for these columns of the cohort, if there are any."""
        if len(columns):
            self._unused.append(columns)
            listed = columns if self.lists_every_probe else columns[:1000]
            self.left_out.append(LeftOut(self.unit, reason, self.probe_names(listed), len(columns)))

    def left_out_table(self) -> pd.DataFrame:
        """Return the kind and the reason by id."""
        parts = [
            pd.DataFrame({"kind": entry.kind, "reason": entry.reason}, entry.ids.astype(str))
            for entry in self.left_out
        ]
        return pd.concat(parts or [pd.DataFrame(columns=["kind", "reason"], dtype=str)]).rename_axis("id")
