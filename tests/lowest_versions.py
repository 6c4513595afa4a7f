"""python -m tests.lowest_versions [PYTEST OPTIONS]: the tests, on the oldest libraries allowed.

Each dependency in pyproject.toml is installed at its lower bound, in .tools/lowest. The tests of
the packaging are left out, as they install their own versions.
"""

import re
import subprocess
import sys
import tomllib

from tests.servers import ROOT

FOLDER = ROOT / ".tools/lowest"


def lowest_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in project["dependencies"]]


def main():
    subprocess.run([sys.executable, "-m", "venv", FOLDER], check=True)
    install = [FOLDER / "bin/pip", "install", "--quiet", "--only-binary", "numpy,scipy,pandas"]
    subprocess.run([*install, *lowest_pins(), "--editable", f"{ROOT}[dev]"], check=True)
    tests = [FOLDER / "bin/pytest", "--ignore=tests/test_packaging.py", *sys.argv[1:]]
    return subprocess.run(tests, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
