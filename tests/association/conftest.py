import numpy as np
import pandas as pd
import pytest

from skregion import RegionAggregator


@pytest.fixture
def small():
    """24 samples and 10 regions of 3 probes; the cases are higher in the first region."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"TCGA-{number:02d}" for number in range(24)])
    samples = pd.DataFrame(
        {
            "type": ["case", "control"] * 12,
            "tissue": np.repeat(["liver", "blood", "skin"], 8),
            "pair": np.arange(24) // 2,
            "age": rng.normal(60, 10, 24),
            "days": rng.exponential(100, 24),
            "died": rng.random(24) < 0.7,
        },
        index=ids,
    )
    values = 0.5 + np.repeat(rng.normal(0, 0.05, (24, 10)), 3, axis=1) + rng.normal(0, 0.02, (24, 30))
    values[::2, :3] += 0.2
    X = pd.DataFrame(values, index=ids, columns=[f"cg{number}" for number in range(30)])
    return RegionAggregator(np.arange(30) // 3).fit(X), X, samples
