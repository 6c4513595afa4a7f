"""The installed forms: a wheel, a git URL, and what can be checked of the containers."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distribution, requires

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.api import EXAMPLES, Api
from tests.conftest import need
from tests.servers import ROOT, Auxo, sh

SECRETS = {"AUXO_API_KEYS": "a:b", "REDIS_PASSWORD": "c", "S3_SECRET": "d"}


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """The files that the image is built from."""
    folder = tmp_path_factory.mktemp("context")
    for name in re.findall(r"^!(.+)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.M):
        if (ROOT / name).is_dir():
            skip = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=skip)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def declared_libraries(name="auxo", extras=()):
    """The installed distributions that Auxo requires, directly or not."""
    for needed in map(Requirement, requires(name) or ()):
        if not needed.marker or any(
            needed.marker.evaluate({"extra": one}) for one in ("", *extras)
        ):
            yield needed.name
            yield from declared_libraries(needed.name, needed.extras)


def lend_libraries(environment):
    """Links to those at their pinned versions spare pip a minute of unpacking them again."""
    pins = map(Requirement, re.findall(r"^\w.*", (ROOT / "constraints.txt").read_text(), re.M))
    declared = set(map(canonicalize_name, declared_libraries()))
    [folder] = environment.glob("lib/*/site-packages")
    for pin in (pin for pin in pins if canonicalize_name(pin.name) in declared):
        library = distribution(pin.name)
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if library.version in pin.specifier and not (folder / top).exists():
                (folder / top).symlink_to(library.locate_file(top))


def test_the_images_commands_work_in_a_clean_environment(context, tmp_path):
    """The Dockerfile's own `pip install`, from a git URL, with only the declared libraries."""
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        sh("git", *who, *step, cwd=context)
    install = re.search(r"RUN pip (.*?) /src &&", (ROOT / "docker/Dockerfile").read_text())[1]
    options = install.replace("/src", str(context)).replace("--no-cache-dir", "--no-compile")
    sh(sys.executable, "-m", "venv", tmp_path / "env")
    lend_libraries(tmp_path / "env")
    sh(tmp_path / "env/bin/pip", *options.split(), f"git+file://{context}")
    auxo = tmp_path / "env/bin/auxo"
    env = {"PYTHONDONTWRITEBYTECODE": ""}
    options = ["--measures", "height"]
    sh(auxo, "run", "chart", EXAMPLES / "cohort.csv", *options, cwd=tmp_path, env=os.environ | env)
    assert json.loads((tmp_path / "auxo-out/chart/result.json").read_text())["charts"]
    with Auxo(tmp_path, auxo=auxo, **env) as service:
        api = Api(service)
        assert api.run("chart", dataset=api.upload("cohort.csv"))
        assert all(requests.get(service.url + path).ok for path in ("/", "/docs"))


def test_the_wheel_holds_every_source_file_and_the_real_description(context, tmp_path):
    sources = {
        f"auxo/{path.relative_to(context)}"
        for package in ("service", "worker", "shared")
        for path in (context / package).rglob("*")
        if not path.is_dir()
    }
    sh(sys.executable, "-m", "build", "--outdir", tmp_path, context)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert sources <= set(wheel.namelist())
        assert wheel.read("auxo/service/spec/openapi.yaml") == (ROOT / "openapi.yaml").read_bytes()


def test_the_compose_file_is_valid_and_needs_its_secrets():
    command = [need("docker-compose"), "-f", ROOT / "docker/compose.yaml", "config"]
    services = json.loads(sh(*command, "--format", "json", env=SECRETS))["services"]
    assert {"api", "worker", "redis", "s3"} <= set(services)
    published = [port["host_ip"] for one in services.values() for port in one.get("ports", ())]
    assert published == ["127.0.0.1"]
    assert subprocess.run(command, env={}, capture_output=True).returncode != 0
    assert re.search(r"^USER [1-9]", (ROOT / "docker/Dockerfile").read_text(), re.M)
