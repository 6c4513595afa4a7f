"""openapi.yaml is valid, current, and true of the service."""

import copy

import msgspec
from openapi_spec_validator import validate

from auxo.service.spec.document import describe
from auxo.service.spec.validation import spec
from auxo.shared.jobs.registry import all_kinds
from tests.api import check_schema
from tests.fuzzing import fuzz


def test_it_is_valid_openapi():
    validate(copy.deepcopy(spec()))
    assert spec()["openapi"].startswith("3.1")


def test_it_is_what_the_code_declares():
    schemas = spec()["components"]["schemas"]
    examples = {
        name: schema["examples"][0] for name, schema in schemas.items() if "examples" in schema
    }
    current = msgspec.json.decode(msgspec.json.encode(describe(examples)))
    assert current == spec(), "run: python docs/write_openapi.py"


def test_the_examples_fit_their_schemas():
    schemas = spec()["components"]["schemas"]
    assert all("examples" in schemas[kind.result.__name__] for kind in all_kinds())
    for name, schema in schemas.items():
        for example in schema.get("examples", ()):
            check_schema({"$ref": f"#/components/schemas/{name}"}, example)
    for item in spec()["paths"].values():
        for operation in item.values():
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                check_schema(body["schema"], body["example"])


def test_generated_requests_get_only_described_answers(tmp_path):
    """The `operations` benchmark adds the long phases, which try every bound and sequence."""
    run = fuzz(tmp_path, examples=4, seed=1, phases="examples,fuzzing")
    assert run.returncode == 0, run.stdout[-6000:]
