"""All that one run of the scan found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skregion._stats.factors import share_p_values
from skregion._stats.fdr import weighted_q_values
from skregion._stats.weighted import orthonormal, sum_squares
from skregion.association._dmr._effects import EffectModel
from skregion.association._dmr._loci import Calls
from skregion.cohort import Cohort
from skregion.cohort._sheet import join_sheet
from skregion.cohort._variables import covariate_terms, read_column
from skregion.exceptions import InputError
from skregion.genome import Regions, Track
from skregion.genome._intervals import members_of


@dataclass(frozen=True, eq=False, repr=False)
class DMRAnalysis:
    """The regions, hidden factors and probes of one scan, as `dmr_analysis` returns them.

    Attributes
    ----------
    regions : DataFrame
        What `dmr_scan` returns.
    labels : ndarray of shape (n_probes,)
        For each column of X, the number of its row in `regions`, or -1.
    factors : DataFrame of shape (n_samples_used, n_factors)
        Standardised scores. Repeats that were averaged share theirs.
    factor_summary : DataFrame
        By factor: its ``variance_share``; its absolute ``correlation`` with the exposure, given the
        covariates, with a ``p_value``; whether it ``tracks_exposure``; and whether it was ``adjusted``.
    left_out : dict of str to ndarray
        The columns of X that were not tested, by reason.
    """

    regions: pd.DataFrame
    labels: np.ndarray
    factors: pd.DataFrame
    factor_summary: pd.DataFrame
    left_out: dict[str, np.ndarray]
    _cohort: Cohort = field(repr=False)
    _track: Track
    _effects: EffectModel
    _probe_p: np.ndarray
    _adjusted_probe_p: np.ndarray | None
    _n_jobs: int | None

    def __repr__(self) -> str:
        found = int((self.regions["q_value"] <= 0.05).sum())
        return f"DMRAnalysis(regions at q <= 0.05: {found:,}, hidden factors: {self.factors.shape[1]})"

    def probe_results(self, regions: pd.DataFrame | Iterable[str] | None = None) -> pd.DataFrame:
        """Return the test of each probe alone, in genome order, under the scan's design and factors.

        Parameters
        ----------
        regions : DataFrame or list of str, optional
            Rows of `regions`, or their names. Only their probes are returned.

        Returns
        -------
        DataFrame
            Indexed by probe id, with the columns of `regions`, the ``position``, and the ``region`` that
            holds the probe. The q-values are over all probes.
        """
        track, n_tests = self._track, np.count_nonzero(~np.isnan(self._probe_p))
        q_values, places = weighted_q_values(self._probe_p, 1 / n_tests), np.arange(len(track))
        if regions is not None:
            names = regions.index if isinstance(regions, pd.DataFrame) else regions
            names = pd.Index([names] if isinstance(names, str) else [*names])
            if len(unknown := names.difference(self.regions.index)):
                raise InputError(
                    f"This scan has no regions such as {unknown[:3].tolist()}.",
                    "Pass rows of its own result.",
                )
            places = np.flatnonzero(
                np.append(self.regions.index.isin(names), False)[self.labels[track.columns]]
            )
        calls = Calls(places, places, self._probe_p[places], q_values[places])
        if self._adjusted_probe_p is not None:
            calls = calls._replace(q_adjusted=weighted_q_values(self._adjusted_probe_p, 1 / n_tests)[places])
        columns, probes, ids = track.columns[places], track.probes, self._cohort.probe_ids
        table = {
            "chrom": pd.Index(probes.chromosomes).array.take(probes.chrom_codes[columns]),
            "position": probes.position[columns],
            "start": probes.position[columns],
            "end": probes.end[columns],
            **self._effects.table(self._cohort.columns(track.columns), calls, self._n_jobs),
            "region": self.regions.index.array.take(self.labels[columns], allow_fill=True),
        }
        index = pd.Index(columns if ids is None else ids[columns], name="probe_id")
        result = pd.DataFrame(table, index, copy=False)
        result.attrs = self.regions.attrs | {"scan": "probe_scan"}
        return result

    def test_regions(self, regions: Regions) -> pd.DataFrame:
        """Test the mean of each of some given regions, under the scan's design and factors.

        Parameters
        ----------
        regions : Regions
            Chosen without these data, such as promoters. They may overlap.

        Returns
        -------
        DataFrame
            A row for each, with the columns of `regions`. The test is the t test, and the FDR is over them.
        """
        track = self._track
        places, offsets = members_of(regions, track.probes.take(track.columns, None))
        first = np.append(places, 0)[offsets[:-1]]
        last, probes = first + np.diff(offsets) - 1, self._cohort.columns(track.columns)
        result = regions.to_frame().assign(**self._effects.tested_table(probes, first, last, self._n_jobs))
        result.attrs = self.regions.attrs | {"scan": "test_regions", "fdr": "bh"}
        del result.attrs["inflation"]
        return result

    def factor_associations(self, samples: Any = None) -> pd.DataFrame:
        """Say how closely each factor follows each column of the sample sheet.

        Parameters
        ----------
        samples : DataFrame, optional
            By default the scan's own sheet. Columns that cannot be covariates, such as names, are skipped.

        Returns
        -------
        DataFrame
            Columns ``factor``, ``column``, ``r_squared`` and ``p_value``; a factor's closest column is first.
        """
        cohort, rows = self._cohort, []
        sheet = cohort.samples if samples is None else join_sheet(samples, cohort.sample_ids, len(cohort))
        assert sheet is not None
        for name in sheet.columns:
            try:
                column = read_column(sheet, name).iloc[np.sort(self._effects.model.rows)]
                seen = column.notna().to_numpy()
                terms = covariate_terms(column[seen]) if column.nunique() > 1 else None
            except InputError:
                continue
            if terms is not None and 2 * len(terms) <= seen.sum() and seen.sum() > 2:
                basis = orthonormal(terms.T - terms.mean(axis=1))
                scores = self.factors.to_numpy()[seen].T
                scores = scores - scores.mean(axis=1, keepdims=True)
                shares = sum_squares(scores @ basis) / sum_squares(scores)
                p_values = share_p_values(shares, basis.shape[1], seen.sum() - 1 - basis.shape[1])
                rows += [(at, p, name, r2) for at, (p, r2) in enumerate(zip(p_values, shares, strict=True))]
        rows.sort(key=lambda row: row[:2])
        ordered = [(self.factors.columns[at], name, share, p) for at, p, name, share in rows]
        return pd.DataFrame(ordered, columns=["factor", "column", "r_squared", "p_value"])
