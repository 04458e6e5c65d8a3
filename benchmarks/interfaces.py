"""Every feature through every interface, small and large, with and without NaN, beside its fastest peer.

The figures are the peer's time over ours. A peer always gets a complete float64 array, since none takes NaN.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_regression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from benchmarks import harness
from benchmarks.r_peers import run_r
from benchmarks.real_data import tiled
from benchmarks.rivals.segmentation import kernel_cpd, ward
from skregion import AClust, ProbeTable, RegionAggregator, SpaCC
from skregion.association import cox_scan, gee_scan, linear_scan
from skregion.metrics import adjusted_rand_index
from skregion.network import RegionNetwork

Row = dict[str, Any]
Work = Callable[[], object]

FORMS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "C array": np.ascontiguousarray,
    "F array": np.asfortranarray,
    "pandas": lambda X: X,
    "polars": lambda X: pl.from_numpy(X.to_numpy(), schema=list(X.columns), orient="row"),
}
KINDS = {
    "float64": (0, "f8"),
    "float32": (0, "f4"),
    "float64, NaN": (0.05, "f8"),
    "float32, NaN": (0.05, "f4"),
}
GAMMA, THRESHOLD, ALPHA, NETWORK_NODES = 0.09, 0.1, 0.7, 1000


@dataclass(frozen=True)
class Input:
    X: Any
    probes: Any
    samples: pd.DataFrame


@cache
def _cohort(n_samples: int, n_probes: int, missing: float) -> Input:
    cohort, rng = tiled(n_samples, n_probes, missing), np.random.default_rng(0)
    columns = {"case": np.arange(n_samples) % 2, "days": rng.exponential(size=n_samples)}
    samples = pd.DataFrame(columns | {"died": rng.random(n_samples) < 0.5}, index=cohort.X.index)
    return Input(cohort.X, cohort.probes, samples)


def _input(size: tuple[int, int], form: str, kind: str) -> Input:
    missing, dtype = KINDS[kind]
    whole = _cohort(*size, missing)
    probes = ProbeTable(whole.probes["chrom"], whole.probes["position"]) if "array" in form else whole.probes
    return Input(FORMS[form](whole.X.astype(dtype)), probes, whole.samples)


def _features(given: Input) -> dict[str, Work]:
    X, probes, samples = given.X, given.probes, given.samples
    finder = SpaCC(probes, gamma=GAMMA, threshold=THRESHOLD).fit(X)
    pooled = finder.transform(X)
    return {
        "SpaCC fit, gamma given": partial(clone(finder).fit, X),
        "SpaCC fit, automatic": partial(SpaCC(probes).fit, X),
        "AClust fit": partial(AClust(probes).fit, X),
        "RegionAggregator fit_transform": partial(RegionAggregator(finder.regions_, probes).fit_transform, X),
        "transform": partial(finder.transform, X),
        "inverse_transform": partial(finder.inverse_transform, pooled),
        "gee_scan": partial(gee_scan, finder, X, samples, "case", min_probes=1),
        "linear_scan": partial(linear_scan, finder, X, samples, "days"),
        "cox_scan": partial(cox_scan, finder, X, samples, "days", "died"),
    }


def _peers(given: Input, repeats: int) -> dict[str, tuple[str, float]]:
    X, samples = given.X, given.samples
    finder = SpaCC(given.probes, gamma=GAMMA, threshold=THRESHOLD).fit(X)
    pooled, merged = finder.transform(X), ward(X.shape[1], len(finder.regions_)).fit(X)
    table = pd.DataFrame(X.T)
    seconds = harness.time_side_by_side(
        {
            "Ward": partial(ward(X.shape[1]).fit, X),
            "KernelCPD": partial(kernel_cpd, X, 2 * len(X) * THRESHOLD**2),
            "pandas groupby": lambda: table.groupby(finder.labels_).mean(),
            "FeatureAgglomeration.transform": partial(merged.transform, X),
            "FeatureAgglomeration.inverse_transform": partial(merged.inverse_transform, pooled),
            "pooling and f_regression": lambda: f_regression(merged.transform(X), samples["days"]),
        },
        repeats,
    )
    design = np.column_stack([np.ones(len(X)), samples["case"]])
    seconds["limma"] = float(run_r("limma", Y=pooled.T, design=design)["seconds"].item())
    some, survival = pooled.T[:2000], {"time": samples["days"], "event": samples["died"]}
    cox = run_r("coxph", Y=some, covariates=np.empty((len(X), 0)), **survival)
    seconds["coxph.fit"] = cox["seconds"].item() * pooled.shape[1] / len(some)
    pooling = ["pandas groupby", "FeatureAgglomeration.transform"]
    rivals = {
        "SpaCC fit, gamma given": ["Ward", "KernelCPD"],
        "SpaCC fit, automatic": ["Ward", "KernelCPD"],
        "AClust fit": ["Ward"],
        "RegionAggregator fit_transform": pooling,
        "transform": pooling,
        "inverse_transform": ["FeatureAgglomeration.inverse_transform"],
        "gee_scan": ["limma"],
        "linear_scan": ["limma", "pooling and f_regression"],
        "cox_scan": ["coxph.fit"],
    }
    return {
        feature: min(((name, seconds[name]) for name in names), key=lambda peer: peer[1])
        for feature, names in rivals.items()
    }


def _direct_calls(size: tuple[int, int], repeats: int) -> Iterator[Row]:
    peers = _peers(_input(size, "C array", "float64"), repeats)
    ours = {
        case: harness.time_side_by_side(_features(_input(size, *case)), repeats)
        for case in product(FORMS, KINDS)
    }
    for feature, (peer, theirs) in peers.items():
        yield {
            _title(size): feature,
            "ms, pandas float64": 1000 * ours["pandas", "float64"][feature],
            "peer": peer,
            **{form: theirs / ours[form, "float64"][feature] for form in FORMS},
            **{f"pandas {kind}": theirs / ours["pandas", kind][feature] for kind in list(KINDS)[1:]},
            "worst of all 16": theirs / max(times[feature] for times in ours.values()),
        }


def _classify(step: BaseEstimator, X: Any, y: pd.Series, search: bool) -> object:
    pipe = make_pipeline(step, PCA(5, random_state=0), GaussianNB())
    return (GridSearchCV(pipe, {"pca__n_components": [3, 5]}, cv=2) if search else pipe).fit(X, y)


def _composites(size: tuple[int, int], repeats: int) -> Iterator[Row]:
    plain = _input(size, "C array", "float64")
    y, inputs = plain.samples["case"], {kind: _input(size, "pandas", kind) for kind in KINDS}
    for interface, search in [("Pipeline", False), ("GridSearchCV", True)]:
        work = {"Ward": partial(_classify, ward(size[1]), plain.X, y, search)}
        for finder, (kind, given) in product((SpaCC, AClust), inputs.items()):
            work[f"{finder.__name__} {kind}"] = partial(_classify, finder(given.probes), given.X, y, search)
        seconds = harness.time_side_by_side(work, 1 if search else repeats)
        for name in ("SpaCC", "AClust"):
            ratios = {kind: seconds["Ward"] / seconds[f"{name} {kind}"] for kind in KINDS}
            yield {
                "with PCA and GaussianNB, x Ward": f"{name} in {interface}",
                "size": _title(size),
                **ratios,
            }


def _on_regions(size: tuple[int, int], repeats: int) -> Iterator[Row]:
    given = _input(size, "pandas", "float64")
    finder = SpaCC(given.probes, gamma=GAMMA, threshold=THRESHOLD).set_output(transform="pandas").fit(given.X)
    features = finder.transform(given.X).iloc[:, :NETWORK_NODES]
    network = RegionNetwork(alpha=ALPHA, n_subsamples=0)
    fits = {form: partial(network.fit, convert(features)) for form, convert in FORMS.items()}
    seconds = harness.time_side_by_side(fits, repeats)
    huge = run_r("huge", S=np.corrcoef(features.T), alpha=ALPHA)["seconds"].item()
    yield {
        "RegionNetwork, x huge": _title(features.shape),
        **{form: huge / taken for form, taken in seconds.items()},
    }
    labels = finder.labels_, AClust(given.probes).fit(given.X).labels_
    scores = {"ours": partial(adjusted_rand_index, *labels), "peer": partial(adjusted_rand_score, *labels)}
    seconds = harness.time_side_by_side(scores, repeats)
    yield {"adjusted_rand_index, probes": size[1], "x scikit-learn": seconds["peer"] / seconds["ours"]}


def _title(size: tuple[int, ...]) -> str:
    return f"{size[0]} x {size[1]:,}"


def measure(quick: bool) -> Iterator[Row]:
    for size, repeats in [((50, 1000), 5)] + ([] if quick else [((200, 100_000), 2)]):
        for part in (_direct_calls, _composites, _on_regions):
            yield from part(size, repeats)


if __name__ == "__main__":
    harness.run(measure, __doc__)
