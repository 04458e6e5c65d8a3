"""What the scans share: choosing regions, running a model over them, and the table of results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd

from skregion._stats.fdr import FDR_METHODS, q_values
from skregion._stats.inference import Tests
from skregion._stats.least_squares import Terms
from skregion._stats.spread import Spread
from skregion._stats.status import STATUS_NAMES, Status
from skregion._utils.parallel import run_tasks
from skregion._utils.parameters import check_choice, check_number
from skregion.association._baselines import with_baselines_of
from skregion.association._design import ScanDesign, Units
from skregion.base import RegionTransformer
from skregion.cohort import Cohort
from skregion.cohort._columns import Columns
from skregion.exceptions import InputError, InputTypeError
from skregion.pooling import Pooling

# Given a batch of regions and their probes: each region's number of samples, and the tests of each contrast.
Model: TypeAlias = Callable[[Pooling, Columns], tuple[np.ndarray, list[Tests]]]
Chosen: TypeAlias = pd.DataFrame | Iterable[str] | str

_BATCH_CELLS = 2**20
_PROBES_A_REGION_COSTS = 4
# The study's spread is measured on about this many cells, in a number of probes between these.
_SPREAD_CELLS, _SPREAD_PROBES = 2**14, (64, 256)


def check_matrix(finder: RegionTransformer, X: Any) -> Cohort:
    if not isinstance(finder, RegionTransformer):
        raise InputTypeError(
            f"finder must be a fitted SpaCC, AClust or RegionAggregator; got {type(finder).__name__}.",
            "Pass that step of a Pipeline, or for known regions RegionAggregator(regions, probes).fit(X).",
            subject="finder",
        )
    return finder.check_matrix(X)


def require_columns(**columns: str | None) -> list[str]:
    """Return the names of the tested columns, which have a default only so that `samples` can have one."""
    for parameter, name in columns.items():
        if name is None:
            raise InputTypeError(
                f"{parameter} is missing.",
                f"Name a column of the sample sheet with {parameter}=.",
                subject=parameter,
            )
    return cast(list[str], list(columns.values()))


@dataclass(frozen=True)
class RegionScan:
    """The options that every scan takes."""

    name: str
    inference: str
    fdr: str
    min_probes: int
    probes_of: Chosen | None
    n_jobs: int | None
    verbose: int

    def __post_init__(self) -> None:
        check_choice("inference", self.inference, ("calibrated", "paper"))
        check_choice("fdr", self.fdr, FDR_METHODS)
        check_number("min_probes", self.min_probes, integer=True)

    def spreads(
        self,
        finder: RegionTransformer,
        matrix: Cohort,
        units: Units,
        contrasts: list[Terms],
        min_depth: int = 0,
    ) -> list[Spread]:
        """Measure each contrast's spread on probes along the genome, whichever regions are tested."""
        if self.inference == "paper":
            return [Spread() for _ in contrasts]
        columns = finder.pooling_.columns
        n_probes = min(max(_SPREAD_CELLS // len(matrix), _SPREAD_PROBES[0]), _SPREAD_PROBES[1], len(columns))
        chosen = columns[np.arange(n_probes) * len(columns) // max(n_probes, 1)]
        values = units.merge(units.select(matrix.columns(chosen).at_depth(min_depth).read()))
        return [Spread.of(values, terms) for terms in contrasts]

    def run(
        self,
        finder: RegionTransformer,
        matrix: Cohort,
        design: ScanDesign,
        model: Model,
        contrasts: Sequence[str],
        *,
        pooled: bool,
        min_depth: int = 0,
    ) -> pd.DataFrame:
        """Test every region; `pooled` says whether `model` reads pooled values rather than probes."""
        if self.probes_of is None:
            pooling, table = _regions(finder, np.flatnonzero(finder.n_probes_ >= max(self.min_probes, 1)))
            if pooled:
                pooling = with_baselines_of(matrix.values, pooling, self.n_jobs)
        else:
            pooling, table = _probes(finder, self.probes_of)
        numbers = np.empty((len(Tests._fields) - 1, len(pooling)))
        status, contrast, n_samples = (np.empty(len(pooling), kind) for kind in (np.int8, np.int32, np.int64))
        source = matrix.columns(pooling.columns).at_depth(min_depth)
        tasks = [(model, part, replace(source, index=part.columns)) for part in _batches(pooling, matrix)]
        done = 0
        for counts, chosen, tests in run_tasks(
            _test_batch, tasks, n_jobs=self.n_jobs, progress=self.name if self.verbose else None
        ):
            batch = slice(done, done := done + len(counts))
            n_samples[batch], contrast[batch] = counts, chosen
            status[batch], numbers[:, batch] = tests[0], tests[1:]

        index = table.pop("index")
        table |= {"n_samples": n_samples, **dict(zip(Tests._fields[1:], numbers, strict=True))}
        if self.probes_of is None:
            table["q_value"] = q_values(table["p_value"], self.fdr)
        table |= {"status": _spell(STATUS_NAMES, status), "contrast": _spell(contrasts, contrast)}
        result = pd.DataFrame(table, index=index, copy=False)
        result.attrs = {
            "scan": self.name,
            "contrast": "; ".join(contrasts),
            "inference": self.inference,
            "fdr": self.fdr,
            "min_probes": int(self.min_probes),
            "build": finder.regions_.build,
            **design.describe(),
            **({"min_depth": int(min_depth)} if source.min_depth else {}),
        }
        return result


def _batches(pooling: Pooling, matrix: Cohort) -> list[Pooling]:
    # A batch's time and memory go more with its regions than with its probes.
    if 0 < (len(pooling.columns) + _PROBES_A_REGION_COSTS * len(pooling)) * len(matrix) < _BATCH_CELLS:
        return [pooling]
    work = (pooling.offsets + _PROBES_A_REGION_COSTS * np.arange(len(pooling) + 1)) * len(matrix.values)
    bounds = np.unique(np.searchsorted(work, np.linspace(0, work[-1], 2 + work[-1] // _BATCH_CELLS)))
    return [pooling.part(first, last) for first, last in pairwise(bounds)]


def _test_batch(model: Model, pooling: Pooling, probes: Columns) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each region's number of samples, its strongest contrast, and that contrast's test."""
    with np.errstate(all="ignore"):  # Untestable regions divide by 0, and are blanked below.
        n_samples, contrasts = model(pooling, probes)
        tests = np.array(contrasts)
        np.copyto(tests[:, 1:], np.nan, where=tests[:, :1] != Status.OK)
        if len(tests) == 1:
            return n_samples, np.zeros(len(pooling), int), tests[0]
        chosen = np.nan_to_num(tests[:, -1], nan=np.inf).argmin(axis=0)
        best = np.take_along_axis(tests, chosen[None, None], axis=0)[0]
        best[-1] = -np.expm1(len(tests) * np.log1p(-best[-1]))  # Sidak's correction for the choice.
    return n_samples, chosen, best


def _regions(finder: RegionTransformer, kept: np.ndarray) -> tuple[Pooling, dict[str, Any]]:
    pooling, regions = finder.pooling_, finder.regions_
    if len(kept) < len(pooling):
        pooling, regions = pooling.take(kept), regions[kept]
    return pooling, {
        "index": regions.feature_names,
        "chrom": _spell(regions.chromosomes, regions.chrom_codes),
        "start": regions.start.copy(),
        "end": regions.end.copy(),
        "n_probes": finder.n_probes_[kept],
    }


def _probes(finder: RegionTransformer, chosen: Chosen) -> tuple[Pooling, dict[str, Any]]:
    names = finder.regions_.feature_names
    if isinstance(chosen, pd.DataFrame):
        chosen = chosen.index
    wanted = pd.Index([chosen] if isinstance(chosen, str) else list(chosen), dtype=names.dtype)
    if len(unknown := wanted.difference(names)):
        raise InputError(
            f"probes_of names regions that the finder lacks, such as {unknown[:3].tolist()}.",
            "Pass rows of a result from the same finder, or their names.",
            subject="probes_of",
        )
    kept = np.flatnonzero(names.isin(wanted))
    pooling, probes = finder.pooling_.take(kept), finder.probes_
    columns = pooling.columns
    return pooling.by_probe(), {
        "index": pd.Index(columns if probes.ids is None else probes.ids[columns], name="probe_id"),
        "region": names.array.take(kept[pooling.segments.regions]),
        "chrom": _spell(probes.chromosomes, probes.chrom_codes[columns]),
        "position": probes.position[columns],
    }


def _spell(names: Sequence[str], codes: np.ndarray) -> Any:
    return _as_text(tuple(names)).take(codes)


@lru_cache(16)
def _as_text(names: tuple[str, ...]) -> Any:
    return pd.Index(names).array
