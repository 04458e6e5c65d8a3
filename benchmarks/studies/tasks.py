"""What there is to predict in the real data sets, and how they are split."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.naive_bayes import GaussianNB

from benchmarks.real_data import load
from skregion import ProbeTable

N_FOLDS = 3
# Samples of one person stay on one side of a split.
_PERSON: dict[str, Callable[[pd.DataFrame], Any]] = {
    "brain_age": lambda sheet: sheet["age"],
    "skin_sun_genes": lambda sheet: sheet["sex"] + sheet["age"].astype(str),
    "spaccr_methy_chr19": lambda sheet: sheet.index.str[:12],
    "tissue_chr17_18": lambda sheet: sheet["donor"],
}


@dataclass(frozen=True)
class Task:
    """A column of a set's sheet, or several joined. `classes` are the beginnings of the levels to keep."""

    name: str
    column: str
    classes: tuple[str, ...] | None = None
    n_training: int | None = None
    set_constants: bool = False

    def __str__(self) -> str:
        size = f", {self.n_training} to train" if self.n_training else ""
        return f"{self.name}: {self.column}{size}{' *' if self.set_constants else ''}"

    @cached_property
    def y(self) -> pd.Series:
        sheet = load(self.name).samples.loc[load(self.name).X.index]
        columns = sheet[self.column.split(" x ")].dropna()
        y = columns.iloc[:, 0] if columns.shape[1] == 1 else columns.agg(" ".join, axis=1)
        return y[y.str.startswith(self.classes)] if self.classes else y

    @cached_property
    def X(self) -> pd.DataFrame:
        return load(self.name).X.loc[self.y.index].dropna(axis=1, how="all")

    @cached_property
    def probes(self) -> ProbeTable:
        return ProbeTable.from_frame(load(self.name).probes)

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind in "if"

    def splits(self, n_splits: int, first_seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the folds of repeated cross-validation, but those that lack a class on either side."""
        sheet = load(self.name).samples.loc[self.y.index]
        people = _PERSON.get(self.name, lambda sheet: sheet.index)(sheet)
        kind, y = GroupKFold if self.is_regression else StratifiedGroupKFold, self.y.to_numpy()
        for seed in range(first_seed, first_seed + 10 * n_splits):
            for train, test in kind(N_FOLDS, shuffle=True, random_state=seed).split(y, y, people):
                train = np.sort(np.random.default_rng(seed).permutation(train)[: self.n_training])
                if self.is_regression or len(set(y[train])) == len(set(y[test])) == len(set(y)):
                    yield train, test
                    if (n_splits := n_splits - 1) == 0:
                        return

    def score(self, model: Any, X: Any, y: pd.Series) -> float:
        """Return the mean absolute error, or the AUC: with more than two classes, the mean over classes."""
        if self.is_regression:
            return float(mean_absolute_error(y, model.predict(X)))
        if isinstance(model[-1], GaussianNB):  # Its probabilities round to 0 and 1, and would tie.
            joint = model[-1].predict_joint_log_proba(model[:-1].transform(X))
            others = [np.logaddexp.reduce(np.delete(joint, at, 1), axis=1) for at in range(joint.shape[1])]
            scores = joint - np.transpose(others)
        else:
            scores = model.decision_function(X)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return float(
            np.mean([roc_auc_score(y == name, scores[:, at]) for at, name in enumerate(model.classes_)])
        )


_SIGNS = ("Positive", "Negative")
TASKS = [
    Task("tcga_brca_chr1", "ER_status", set_constants=True),
    Task("tcga_brca_chr1", "ER_status", n_training=40, set_constants=True),
    Task("dmseg_chr10", "type", set_constants=True),
    Task("skin_sun_genes", "expo", set_constants=True),
    Task("skin_sun_genes", "histo x expo", set_constants=True),
    Task("brain_age", "age", set_constants=True),
    Task("tcga_brca_chr1", "PGR_status", set_constants=True),
    Task("tcga_brca_chr1", "her2_status", _SIGNS, set_constants=True),
    Task("tcga_brca_chr1", "race", ("WHITE", "BLACK"), set_constants=True),
    Task("tcga_brca_chr1", "menopause_status", ("Pre", "Post"), set_constants=True),
    Task("tcga_brca_chr1", "age_diagnosis"),
    Task("skin_sun_genes", "histo"),
    Task("dmseg_chr10", "age"),
    Task("spaccr_methy_chr19", "tissue", ("tumour", "normal"), set_constants=True),
    Task("clustermodel_chr1_mvalues", "disease"),
    Task("clustermodel_chr1_mvalues", "gender"),
    Task("blood_chrX_sex", "gender"),
    Task("tcga_glioma_chr9", "idh"),
    Task("tcga_glioma_chr9", "project", set_constants=True),
    Task("tcga_glioma_chr9", "mgmt"),
    Task("tissue_chr17_18", "tissue"),
    Task("bs_rrbs_apl", "group"),
]


def with_error(values: pd.Series, digits: int = 3, signed: bool = False) -> str:
    """Return the mean, with its standard error in brackets."""
    return f"{values.mean():{'+' if signed else ''}.{digits}f} ({values.sem():.{digits}f})"
