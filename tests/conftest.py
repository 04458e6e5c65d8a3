import os

import pytest
from hypothesis import settings

from benchmarks import real_data

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data. Without it a test skips, or in CI fails."""
    if not (real_data.SHARED / "data").is_dir():
        reason = f"No real data at {real_data.SHARED}; set SKREGION_SHARED."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return real_data.SHARED


@pytest.fixture(scope="session")
def load(shared):
    """Load a real data set by name. The result is cached, so copy it before changing it."""
    return real_data.load
