"""What an earlier Auxo stored opens, whole, in this one."""

import json
import tarfile
from pathlib import Path

import pytest

from auxo.shared.core.codec import FORMAT
from tests.api import Api
from tests.servers import Auxo


def assert_kept(old, new, where):
    """Later versions may add fields, and state their own version."""
    if isinstance(old, dict):
        for name in old.keys() - {"version", "format"}:
            assert_kept(old[name], new[name], f"{where}.{name}")
    elif isinstance(old, list):
        for index, items in enumerate(zip(old, new, strict=True)):
            assert_kept(*items, f"{where}.{index}")
    else:
        assert old == new or new == pytest.approx(old, rel=1e-6, abs=1e-9), where


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_data_folder_opens(format, tmp_path):
    service = Auxo(tmp_path)
    with tarfile.open(Path(__file__).with_name(f"format-{format}.tar.xz")) as archive:
        archive.extractall(service.data, filter="data")
    expected = json.loads((service.data / "expected.json").read_text())
    with service:
        api = Api(service)
        for route, body, answer in expected["calls"]:
            assert_kept(answer, api.call(route, json=body).json(), route)
        assert api.wait(expected["waiting"])["status"] == "succeeded"
        for job in api.get("/v1/jobs")["items"]:
            for path in job["links"]["tables"].values():
                assert api.call(f"GET {path}").content
