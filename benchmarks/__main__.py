"""Run every speed and scale benchmark."""

from collections.abc import Iterator
from typing import Any

from benchmarks import (
    aclust_speed,
    association_speed,
    command_speed,
    harness,
    interfaces,
    network_speed,
    reading_speed,
    scaling,
    spacc_speed,
)

BENCHMARKS = [
    interfaces,
    spacc_speed,
    aclust_speed,
    association_speed,
    network_speed,
    reading_speed,
    command_speed,
    scaling,
]


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    for benchmark in BENCHMARKS:
        yield from benchmark.measure(quick)


if __name__ == "__main__":
    harness.run(measure, __doc__)
