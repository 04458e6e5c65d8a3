"""A model trained on a whole array meets a tenth of its probes, or sequencing at a mean depth of 5.

"Biased" stands for another platform: the betas are also stretched by 10% about 0.5, and 1% are random.

Figures are means over the folds of repeated three-fold cross-validation: the root mean square error of the
values, and a ridge model's AUC or, for an age, its mean absolute error in years. A gain is ours over
the better of mean and kNN imputation, with its standard error over folds, which overlap. A star marks
the sets seen while choosing the imputer's or the selector's constants. Sets are cut to their first 7,000
probes, for kNN's sake.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import ElasticNet, RidgeClassifierCV, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import harness
from benchmarks.studies.tasks import TASKS, Task, with_error
from skregion import AClust, Cohort, DMRSelector, ProbeImputer

MOST_PROBES, DEPTH = 7_000, 5
PENALTIES = np.logspace(-2, 4, 13)
RIVALS = {"mean": SimpleImputer, "kNN": KNNImputer}


def _models(task: Task) -> dict[str, Pipeline]:
    ridge = RidgeCV if task.is_regression else RidgeClassifierCV
    models = {"ridge": make_pipeline(ridge(PENALTIES))}
    if task.name == "brain_age":
        models["elastic net"] = make_pipeline(StandardScaler(), ElasticNet(0.1, tol=1e-3))
        models["AClust, ridge"] = make_pipeline(AClust(task.probes), ridge(PENALTIES))
        models["DMRSelector, ridge"] = make_pipeline(DMRSelector(task.probes), ridge(PENALTIES))
    return models


def _damaged(X: pd.DataFrame, rng: np.random.Generator) -> dict[str, Cohort]:
    kept = rng.permutation(X.shape[1]) < X.shape[1] / 10
    cases = {"90% absent": Cohort(X * np.where(kept, 1, np.nan))}
    if np.nanmin(X) >= 0:
        reads = rng.poisson(DEPTH, X.shape)
        fractions = rng.binomial(reads, X.fillna(0)) / np.maximum(reads, 1)
        cases[f"depth {DEPTH}"] = Cohort(0 * X + fractions, coverage=reads)
        other = (1.1 * X - 0.05).clip(0, 1).mask(rng.random(X.shape) < 0.01, rng.random(X.shape))
        cases["90% absent, biased"] = Cohort(other * np.where(kept, 1, np.nan))
    return cases


def _fold(task: Task, train: np.ndarray, test: np.ndarray, seed: int) -> Iterator[dict[str, Any]]:
    X = task.X.iloc[:, :MOST_PROBES]
    X = X.loc[:, X.iloc[train].notna().any()]
    known, new, y = X.iloc[train], X.iloc[test], task.y.iloc[test]
    rivals = {name: kind().fit(known.to_numpy()) for name, kind in RIVALS.items()}
    ours = ProbeImputer(task.probes).fit(known)
    models = _models(task)
    with warnings.catch_warnings():  # Of the elastic net's convergence.
        warnings.simplefilter("ignore")
        for model in models.values():  # One model serves all imputers, so that only the imputation differs.
            model.fit(known.fillna(known.mean()), task.y.iloc[train])
    whole = {name: task.score(model, new.fillna(known.mean()), y) for name, model in models.items()}
    for case, damaged in _damaged(new, np.random.default_rng(seed)).items():
        filled = {name: rival.transform(damaged.values) for name, rival in rivals.items()}
        filled["ours"] = ours.transform(damaged)
        frames = {name: pd.DataFrame(values, new.index, new.columns) for name, values in filled.items()}
        errors = {name: np.sqrt(np.nanmean((frame - new) ** 2)) for name, frame in frames.items()}
        yield {"case": case, "measure": "RMSE of values", "whole": 0.0} | errors
        for name, model in models.items():
            measure = f"{'years' if task.is_regression else 'AUC'}, {name}"
            scores = {imputer: task.score(model, frame, y) for imputer, frame in frames.items()}
            yield {"case": case, "measure": measure, "whole": whole[name]} | scores


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    first_of_each_set = list({task.name: task for task in reversed(TASKS)}.values())[::-1]
    for task in TASKS[2:4] if quick else first_of_each_set:
        folds = enumerate(task.splits(3 if quick else 9))
        table = pd.DataFrame(row for seed, split in folds for row in _fold(task, *split, seed))
        for (case, name), rows in table.groupby(["case", "measure"], sort=False):
            sign = 1 if name.startswith("AUC") else -1
            best = (sign * rows[list(RIVALS)].mean()).idxmax()
            yield {
                "task": str(task),
                "case": case,
                "measure": name,
                "all probes": f"{rows['whole'].mean():.3f}",
                **{rival: f"{rows[rival].mean():.3f}" for rival in RIVALS},
                "ProbeImputer": with_error(rows["ours"]),
                "gain": with_error(sign * (rows["ours"] - rows[best]), signed=True),
            }
            if name.startswith("years"):
                ratios = with_error(rows["ours"] / rows["whole"], 2)
                yield {"task": str(task), "case": case, "measure": name, "error over that with all": ratios}


if __name__ == "__main__":
    harness.run(measure, __doc__)
