"""Every `sh` and `python` block in the docs runs, and every link leads somewhere."""

import multiprocessing
import os
import re
import sys
from pathlib import Path

import pytest

from tests.api import EXAMPLES
from tests.servers import KEYS, ROOT, sh

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = (ROOT / "tests/stored/released-examples.md").read_text().split("\n## ")[1:]
TEXTS = {str(page.relative_to(ROOT)): page.read_text() for page in PAGES} | {
    f"released {text.split()[0]}": text for text in RELEASED
}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", TEXTS[page], re.M | re.S)


def run_block(language, code, folder, env):
    """A Python block gets a process of its own, which has loaded the libraries already."""
    if language == "sh":
        sh("bash", "-euo", "pipefail", "-c", code, cwd=folder, env=env)
        return
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["pandas", "scipy.stats", "matplotlib.figure", "auxo.shared.jobs.runner"]
    )
    start = f"import os; os.chdir({str(folder)!r}); os.environ.update({env!r}); del os\n"
    process = context.Process(target=exec, args=(start + code, {"__name__": "__main__"}))
    process.start()
    process.join()
    assert process.exitcode == 0, code


@pytest.mark.parametrize("page", list(filter(blocks, TEXTS)))
def test_the_examples_run(page, tmp_path, service):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "auxo-data").mkdir()
    (tmp_path / "auxo-data/api-key").write_text(KEYS["bo"])
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"AUXO_URL": service.url, "AUXO_API_KEY": KEYS["bo"], "PATH": path}
    for language, code in blocks(page):
        run_block(language, code.replace("http://127.0.0.1:8000", service.url), tmp_path, env)
    if page.endswith("README.md"):
        assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
