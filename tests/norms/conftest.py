import pytest

from tests.norms.running import fit
from tests.norms.simulate import simulate_scans


@pytest.fixture(scope="package")
def scans():
    return simulate_scans(3000)


@pytest.fixture(scope="package")
def new_scans():
    return simulate_scans(2000, seed=1)


@pytest.fixture(scope="package")
def norm(scans):
    return fit(scans, compare=[{"strata": ["sex", "race"]}, {"covariates": ["weight_kg"]}])
