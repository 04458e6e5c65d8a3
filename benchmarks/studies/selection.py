"""Prediction from the 50 regions that DMRSelector picks inside each split, against prediction from probes.

Figures are the AUC, or for an age the mean absolute error in years, over the folds of repeated three-fold
cross-validation: 9 folds, or 45 for a task of under 60 samples. Standard errors are in brackets: over folds,
which share samples and so understate them, or for a mean of tasks over tasks. A star marks the tasks that
were looked at while choosing the method.
"""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNetCV, RidgeClassifierCV, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import harness
from benchmarks.studies.tasks import TASKS, Task, with_error
from skregion import DMRSelector, ProbeImputer, SpaCC

N_FEATURES, N_COMPONENTS = 50, 5
PENALTIES = np.logspace(-1, 5, 13)
_FEW_SAMPLES = 60
COMPARISONS = {
    "PCA and GaussianNB": ("regions, NB", ["probes, NB", "SpaCC, NB"]),
    "linear": ("regions, ridge", ["SelectKBest, ridge", "elastic net"]),
}


def elastic_net() -> ElasticNetCV:
    return ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], alphas=15, eps=0.01, cv=3, tol=1e-3)


class ElasticNetClassifier(BaseEstimator):
    """A tuned elastic net on the indicator of each class, as RidgeClassifier is for ridge."""

    def fit(self, X: np.ndarray, y: pd.Series) -> Self:
        self.classes_ = np.unique(y)
        self.models_ = [
            elastic_net().fit(X, 1.0 * (y == name)) for name in self.classes_[len(self.classes_) == 2 :]
        ]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = np.column_stack([model.predict(X) for model in self.models_])
        return scores[:, 0] if len(self.models_) == 1 else scores


def _on(task: Task, train: np.ndarray, test: np.ndarray, features: np.ndarray, *steps: Any) -> float:
    model = make_pipeline(*steps).fit(features[train], task.y.iloc[train])
    return task.score(model, features[test], task.y.iloc[test])


def _ridge(task: Task) -> list[Any]:
    return [(RidgeCV if task.is_regression else RidgeClassifierCV)(PENALTIES)]


def _bayes(train: np.ndarray) -> list[Any]:
    return [PCA(min(N_COMPONENTS, len(train) // 2), random_state=0), GaussianNB()]


def score_regions(task: Task, train: np.ndarray, test: np.ndarray, **options: Any) -> dict[str, float]:
    selector = DMRSelector(task.probes, **{"n_regions": N_FEATURES} | options)
    features = selector.fit(task.X.iloc[train], task.y.iloc[train]).transform(task.X)
    scores = {"regions, ridge": _on(task, train, test, features, *_ridge(task))}
    return (
        scores
        if task.is_regression
        else scores | {"regions, NB": _on(task, train, test, features, *_bayes(train))}
    )


def score_rivals(task: Task, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    probes = (
        SimpleImputer(keep_empty_features=True).fit(task.X.to_numpy()[train]).transform(task.X.to_numpy())
    )
    best = SelectKBest(f_regression if task.is_regression else f_classif, k=N_FEATURES)
    net = elastic_net() if task.is_regression else ElasticNetClassifier()
    with (
        warnings.catch_warnings()
    ):  # Of constant probes, and of the net's convergence at its least penalties.
        warnings.simplefilter("ignore")
        scores = {
            "SelectKBest, ridge": _on(task, train, test, probes, best, StandardScaler(), *_ridge(task)),
            "elastic net": _on(task, train, test, probes, StandardScaler(), net),
        }
    if not task.is_regression:
        pooled = SpaCC(task.probes).fit(task.X.iloc[train]).transform(task.X)
        scores["probes, NB"] = _on(task, train, test, probes, *_bayes(train))
        scores["SpaCC, NB"] = _on(task, train, test, pooled, *_bayes(train))
    return scores


def _shuffled(task: Task, n_splits: int) -> pd.Series:
    """Return the AUC of each fold, with the labels shuffled anew for each."""
    scores = []
    for seed, (train, test) in enumerate(task.splits(n_splits)):
        y = task.y.to_numpy().copy()
        for side in (train, test):
            y[side] = np.random.default_rng([seed, len(side)]).permutation(y[side])
        model = make_pipeline(DMRSelector(task.probes), *_ridge(task)).fit(task.X.iloc[train], y[train])
        scores.append(task.score(model, task.X.iloc[test], y[test]))
    return pd.Series(scores)


def _batch_effect(task: Task) -> float:
    """Score held-out samples on a tenth of the probes, one by one and together."""
    train, test = next(task.splits(1))
    model = make_pipeline(ProbeImputer(task.probes), DMRSelector(task.probes), *_ridge(task))
    model.fit(task.X.iloc[train], task.y.iloc[train])
    score, new = getattr(model, "decision_function", model.predict), task.X.iloc[test[:10], ::10]
    return np.abs(np.concatenate([score(new[row : row + 1]) for row in range(len(new))]) - score(new)).max()


def _row(title: str, name: str, scores: pd.DataFrame, ours: str, rivals: list[str]) -> dict[str, Any]:
    row = {title: name, ours: with_error(scores[ours])}
    for rival in rivals:
        row |= {
            rival: f"{scores[rival].mean():.3f}",
            f"less {rival}": with_error(scores[ours] - scores[rival], signed=True),
        }
    return row


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    tasks, n_splits = (TASKS[2:4], 3) if quick else (TASKS, 9)
    results = {
        task: pd.DataFrame(
            score_regions(task, *split) | score_rivals(task, *split)
            for split in task.splits(n_splits * (5 if len(task.y) < _FEW_SAMPLES else 1))
        )
        for task in tasks
    }
    classified = [task for task in tasks if not task.is_regression]
    means = pd.DataFrame({task: results[task].mean() for task in classified}).T
    for title, (ours, rivals) in COMPARISONS.items():
        yield from (_row(f"AUC, {title}", str(task), results[task], ours, rivals) for task in classified)
        groups = {
            "mean of all": means,
            "mean of those without a star": means[[not t.set_constants for t in classified]],
            "mean where the first rival is under 0.9": means[means[rivals[0]] < 0.9],
        }
        yield from (
            _row(f"AUC, {title}", name, rows, ours, rivals) for name, rows in groups.items() if len(rows)
        )
    ceilings = {"the best method above, picked for each task": means.max(axis=1), "an AUC of 1": 1}
    for name, best in ceilings.items():
        yield {
            "ceiling": name,
            "mean gain over probes, NB": with_error(best - means["probes, NB"], signed=True),
        }
    for task in tasks:
        if task.is_regression:
            yield _row("error in years", str(task), results[task], *COMPARISONS["linear"])
            wide = [score_regions(task, *split, n_regions=400) for split in task.splits(n_splits)]
            scores = results[task].assign(**pd.DataFrame(wide))
            yield _row("error in years", f"{task}, 400 regions", scores, *COMPARISONS["linear"])
    nulls = {str(task): _shuffled(task, n_splits) for task in classified}
    nulls["all folds"] = pd.concat(nulls)
    yield from ({"shuffled labels": name, "AUC": with_error(scores)} for name, scores in nulls.items())
    yield {"largest change in a score, alone or in a batch": max(map(_batch_effect, tasks))}


if __name__ == "__main__":
    harness.run(measure, __doc__)
