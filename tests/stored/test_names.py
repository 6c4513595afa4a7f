"""Renaming or moving a class changes neither the stored form nor the OpenAPI description."""

import json
from pathlib import Path

from auxo.service.spec.validation import spec
from tests.stored.shapes import stored_fields

HERE = Path(__file__).parent
# Format 2 replaces the curves in this, through a migration that tests/standards checks.
MIGRATED = "standard.fitted.sexes.calibration"


def released_fields():
    paths = json.loads((HERE / "fields-1.json").read_text())
    return [path for path in paths if not path.startswith(f"{MIGRATED}.")]


def test_every_released_field_is_still_stored():
    released = released_fields()
    assert sorted(set(released) - stored_fields().keys()) == []


def test_a_new_field_of_a_released_value_has_a_default():
    released = released_fields()
    parents = {path.rpartition(".")[0] for path in released}
    new = {path for path, required in stored_fields().items() if required} - set(released)
    assert sorted(path for path in new if path.rpartition(".")[0] in parents) == []


def test_no_field_is_required_that_a_stored_result_may_lack():
    """The file has the required fields of each schema when the current format began."""
    schemas, began = (
        spec()["components"]["schemas"],
        json.loads((HERE / "required-2.json").read_text()),
    )
    newly = {
        name: set(schemas[name]["required"]) - set(began[name]) for name in began if name in schemas
    }
    assert {name: fields for name, fields in newly.items() if fields} == {}


def test_every_released_schema_keeps_its_name_and_properties():
    schemas = spec()["components"]["schemas"]
    released = json.loads((HERE / "schemas-1.json").read_text())
    del released["ComparisonFold"]  # the curves that the migration removes
    released["Calibration"].remove("folds")
    for name, properties in released.items():
        assert set(properties) <= set(schemas[name].get("properties", ())), name
