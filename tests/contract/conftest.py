from functools import partial

import numpy as np
import pytest

from skregion import AClust, RegionAggregator, SpaCC
from skregion.datasets import make_methylation


@pytest.fixture(scope="session")
def cohort():
    """Two chromosomes of simulated betas with a few gaps. Copy before changing."""
    cohort = make_methylation(24, 160, random_state=1)
    cohort.X = cohort.X.mask(np.random.default_rng(0).random(cohort.X.shape) < 0.03)
    second = (cohort.labels > cohort.labels.median()).to_numpy()
    cohort.probes["chrom"] = np.where(second, "chrX", "chr1")
    cohort.regions = RegionAggregator(cohort.labels, cohort.probes).fit(cohort.X).regions_
    return cohort


@pytest.fixture(params=["SpaCC", "AClust", "RegionAggregator"])
def make(request, cohort):
    """Each estimator, as a function of `probes` and further parameters."""
    aggregator = partial(RegionAggregator, cohort.regions)
    return {"SpaCC": SpaCC, "AClust": AClust, "RegionAggregator": aggregator}[request.param]
