"""SpaCC's Figure 5: the error of PCA and Naive Bayes, with regions learned inside each split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import KernelPCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB

from benchmarks import harness
from benchmarks.real_data import load
from benchmarks.studies.planted import in_class
from benchmarks.studies.repeats import summarise
from skregion import AClust, SpaCC

# The set, the column to predict, one of its classes, and the number of training samples.
TASKS = [
    ("tcga_brca_chr1", "ER_status", "Positive", 200),
    ("tcga_brca_chr1", "ER_status", "Positive", 40),
    ("dmseg_chr10", "type", "case", 42),
    ("spaccr_methy_chr19", "tissue", "normal", 32),
    ("skin_sun_genes", "expo", "exposed", 52),
    ("clustermodel_chr1_mvalues", "disease", "T", 46),
]
COMPONENTS = (2, 5, 10, 20)


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    for name, column, level, n_training in TASKS[1:3] if quick else TASKS:
        cohort = load(name)
        y = in_class(cohort, column, level)
        splits = StratifiedShuffleSplit(2 if quick else 40, train_size=n_training, random_state=1)
        records, task = [], f"{name}, {column}, {n_training} to train"
        for seed, (train, test) in enumerate(splits.split(y, y)):
            for method, features in _features(cohort.X, cohort.probes, train, seed).items():
                share = features.shape[1] / cohort.X.shape[1]
                errors = _errors(features, y, train, test)
                records.append({"task": task, "method": method, "% of probes": 100 * share} | errors)
        yield from summarise(records, digits=1, gain=("mean % error", "raw probes"))


def _features(X: pd.DataFrame, probes: pd.DataFrame, train: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    training, values = X.iloc[train], X.to_numpy()
    spacc = SpaCC(probes).fit(training)
    raw, pooled = SimpleImputer().fit(values[train]).transform(values), spacc.transform(X)
    fitted = SpaCC(probes, gamma=spacc.gamma_, threshold=spacc.threshold_)
    remedies = {
        "SpaCC, center=True": SpaCC(probes, center=True),
        "SpaCC, threshold=0": SpaCC(probes, gamma=spacc.gamma_, threshold=0),
        'SpaCC, pooling="pca"': fitted.set_params(pooling="pca"),
        "AClust": AClust(probes),
    }
    return {
        "raw probes": raw,
        "SpaCC": pooled,
        "as many probes, at random": np.random.default_rng(seed).choice(raw, pooled.shape[1], False, axis=1),
        # With these weights PCA sees the probes less their differences within regions.
        "SpaCC, weighted by size": pooled * np.sqrt(spacc.n_probes_),
        "SpaCC, min_probes=2": pooled[:, spacc.n_probes_ > 1],
    } | {method: finder.fit(training).transform(X) for method, finder in remedies.items()}


def _errors(features: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    # A linear kernel gives exact principal components, sooner than PCA does with so few samples.
    scores = KernelPCA(max(COMPONENTS), eigen_solver="dense").fit(features[train]).transform(features)
    errors = {
        f"{k} PCs": 100 - 100 * GaussianNB().fit(scores[train, :k], y[train]).score(scores[test, :k], y[test])
        for k in COMPONENTS
    }
    return errors | {"mean % error": np.mean(list(errors.values()))}


if __name__ == "__main__":
    harness.run(measure, __doc__)
