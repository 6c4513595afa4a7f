import pytest

from tests.standards.simulate import healthy
from tests.standards.trials import build


@pytest.fixture(scope="session")
def heights():
    """A standard from 300 simulated children."""
    return build(healthy(300))


@pytest.fixture(scope="session")
def bmis():
    return build(healthy(120, measure="bmi"), measure="bmi", components=8)
