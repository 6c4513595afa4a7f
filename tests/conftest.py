import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
SLOW_FIRST = ("service", "test_packaging.py", "page", "test_docs.py")


def pytest_collection_modifyitems(items):
    """The quick files come last, so that the processes of a parallel run end together."""

    def place(item):
        top = item.path.relative_to(ROOT / "tests").parts[0]
        return (*SLOW_FIRST, top).index(top)

    items.sort(key=place)


@pytest.fixture(scope="session")
def real():
    """The folder of real cohorts (`data/`) and peers' results (`expected/`), which others own."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real cohorts in ../shared, which are not part of the project")
    return folder


def need(*names):
    """A program's path. Without it a test skips, except in CI."""
    from tests.servers import program

    if not (found := program(*names)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]}: see ./run.sh")
    return found


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    from tests.servers import S3

    need("weed")
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`auxo serve` with default settings, shared by the tests that do it no harm."""
    from tests.servers import Auxo

    with Auxo(tmp_path_factory.mktemp("auxo")) as server:
        yield server


@pytest.fixture(scope="session")
def service_on_s3(tmp_path_factory, s3):
    from tests.servers import Auxo

    with Auxo(tmp_path_factory.mktemp("auxo-s3"), **s3.settings("shared")) as server:
        yield server


@pytest.fixture(scope="session", params=["redis", "s3"])
def either_service(request):
    return request.getfixturevalue("service" if request.param == "redis" else "service_on_s3")


@pytest.fixture(scope="session")
def api(either_service):
    """A caller, once for each store."""
    from tests.api import Api

    return Api(either_service)
