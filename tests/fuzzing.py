"""schemathesis, with all its checks, on every operation."""

import subprocess
import sys
from pathlib import Path

from tests.api import Api
from tests.servers import KEYS, Auxo

# A request can fit the schema and still be wrong, as a file without a sex column is. So a valid
# request may get a 4xx that the description lists; the other checks hold it to that description.
SETTINGS = """
[checks.positive_data_acceptance]
expected-statuses = [
    "2xx", "304", "400", "401", "404", "409", "410", "412", "414", "422", "428", "429",
]

[dictionaries]
datasets = {{ values = {datasets} }}
sources = {{ values = {sources} }}
jobs = {{ values = {jobs} }}

[parameters]
"header.Prefer" = "wait=0"
"path.reference" = {{ dictionary = "sources", probability = 0.8 }}
"path.id" = {{ dictionary = "jobs", probability = 0.5 }}
"body.dataset" = {{ dictionary = "datasets", probability = 0.9 }}
"""


def fuzz(folder, examples, seed, phases):
    with Auxo(folder, workers=1, AUXO_MAX_JOB_SECONDS=2) as service:
        api = Api(service)
        datasets = [api.upload(f"{name}.csv") for name in ("cohort", "healthy", "bone")]
        chart = api.run("chart", dataset=datasets[0], measures=["height"])["id"]
        known = {"datasets": datasets, "sources": ["uk-who", "turner", chart], "jobs": [chart]}
        (folder / "schemathesis.toml").write_text(SETTINGS.format(**known))
        options = f"""run {service.url}/openapi.yaml --checks all --phases {phases} --seed {seed}
            --max-examples {examples} --suppress-health-check all --generation-database none
            --request-timeout 60 --no-color --no-shrink"""
        key = f"Authorization: Bearer {KEYS['ada']}"
        command = [Path(sys.executable).with_name("st"), *options.split(), "--header", key]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert not service.events("part_crashed"), service.events("part_crashed")[0]
        return run
