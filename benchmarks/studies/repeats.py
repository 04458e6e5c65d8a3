"""Tuning on seeds that are never reported, and summing up the repeats that are."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.model_selection import ParameterGrid

# Reported repeats count their seeds from 0, and tuning from here.
TUNING_SEED = 10_000


def best_settings(loss: Callable[..., float], **grid: Sequence[Any]) -> dict[str, Any]:
    """Return the combination of settings with the least `loss`."""
    return min(ParameterGrid(grid), key=lambda settings: loss(**settings))


def spell(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def summarise(
    records: Iterable[Mapping[str, Any]], digits: int = 3, gain: tuple[str, str] | None = None
) -> Iterator[dict[str, Any]]:
    """Yield "mean ± standard deviation" of each number, for each combination of the records' text fields.

    `gain` names a number and a "method". It adds each row's mean difference from that method over the same
    repeats, with its standard error.
    """
    table = pd.DataFrame(list(records))
    keys = table.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    groups = {names: group.drop(columns=keys) for names, group in table.groupby(keys, sort=False)}
    for names, group in groups.items():
        row = dict(zip(keys, names, strict=True))
        cells = {name: f"{part.mean():.{digits}f} ± {part.std():.{digits}f}" for name, part in group.items()}
        if gain:
            number, method = gain
            baseline = groups[tuple((row | {"method": method}).values())]
            differences = group[number] - baseline[number].to_numpy()
            cells["difference (SE)"] = f"{differences.mean():+.{digits}f} ({differences.sem():.{digits}f})"
        yield row | cells
