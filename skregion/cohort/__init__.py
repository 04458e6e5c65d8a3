"""Values, probes and samples as one object, with every join by id and the encoding of variables."""

from skregion.cohort._cohort import Cohort
from skregion.cohort._columns import Columns
from skregion.cohort._measurement import Measurement, detect_measurement
from skregion.cohort._sample_runs import SampleRuns

__all__ = ["Cohort", "Columns", "Measurement", "SampleRuns", "detect_measurement"]
