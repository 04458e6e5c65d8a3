"""The positions that the SpaCC paper simulates on."""

import numpy as np
import pandas as pd

from benchmarks.real_data import load
from skregion import SpaCC


def chr17(n_probes: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the first 450K probes of chr17, and the regions that SpaCC finds there in real tissue."""
    cohort = load("tissue_chr17_18")
    probes = cohort.probes.iloc[:n_probes]
    return probes, SpaCC(probes).fit(cohort.X[probes.index]).labels_
