"""Telling betas from percentages and M-values, which a model fitted on the other would take silently."""

from enum import Enum

import numpy as np

from skregion.cohort import Cohort
from skregion.cohort._align import Alignment
from skregion.exceptions import InputError

_PROBES_LOOKED_AT, _FEWEST_VALUES = 128, 12
# Many M-values and percentages lie this far outside 0 to 1. Hardly a beta does, even after removing a batch.
_FAR, _LEAST_FAR_SHARE = 0.25, 0.25
_SLACK = 0.1


class Scale(Enum):
    FRACTIONS = "values from 0 to 1"
    WIDE = "values far outside 0 to 1, as percentages or M-values are"


def scale_of(cohort: Cohort) -> Scale | None:
    """Return the scale of the training values, or None if it is neither."""
    if cohort.segmented:
        return None
    cells = cohort.values[:, :: max(1, cohort.shape[1] // _PROBES_LOOKED_AT)]
    if _are_on(Scale.FRACTIONS, cells.reshape(1, -1))[0]:
        return Scale.FRACTIONS
    # Among log ratios some samples are wide and others quiet, and then a quiet one is no surprise.
    return Scale.WIDE if _are_on(Scale.WIDE, cells).mean() > 0.95 else None


def refuse_another_scale(fitted: Scale | None, cohort: Cohort, alignment: Alignment | None) -> None:
    """Judge each sample on its own, by some of the probes that it shares with the model."""
    if fitted is None:
        return
    if alignment is None:
        cells = cohort.values[:, :: max(1, cohort.shape[1] // _PROBES_LOOKED_AT)]
    else:
        shared = alignment.first[alignment.counts > 0]
        cells = cohort.values[:, alignment.columns[shared[:: max(1, len(shared) // _PROBES_LOOKED_AT)]]]
    other = Scale.WIDE if fitted is Scale.FRACTIONS else Scale.FRACTIONS
    if len(rows := np.flatnonzero(_are_on(other, cells))):
        names = rows if cohort.sample_ids is None else cohort.sample_ids[rows]
        raise InputError(
            f"The model was fitted on {fitted.value}, but samples such as {names[:3].tolist()} have "
            f"{other.value}.",
            "Bring X to the training scale: betas are percentages over 100, or 1 / (1 + 2**-M).",
            subject=names,
        )


def _are_on(scale: Scale, cells: np.ndarray) -> np.ndarray:
    if scale is Scale.WIDE:
        n_far = (np.abs(cells - 0.5) > 0.5 + _FAR).sum(axis=1)
        if not n_far.any():
            return n_far > 0
        return (n_far >= _FEWEST_VALUES) & (n_far > _LEAST_FAR_SHARE * np.isfinite(cells).sum(axis=1))
    inside = (cells > 0) & (cells < 1)  # Values of exactly 0 or 1 fit any scale.
    return (inside.sum(axis=1) >= _FEWEST_VALUES) & ~((cells < -_SLACK) | (cells > 1 + _SLACK)).any(axis=1)
