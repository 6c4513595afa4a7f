"""The request field that names a growth model. Its schema follows from the models' options."""

from typing import Any

import msgspec
from marshmallow import ValidationError, fields

from auxo.shared.core.errors import InputError
from auxo.shared.models.registry import MODELS
from auxo.shared.models.spec import MAX_NAME_LENGTH, ModelSpec


class ModelField(fields.Raw):
    """A type's name, or `{type, name, ...options}`. It loads as the latter, with every default."""

    def __init__(self, description: str, **kwargs: Any) -> None:
        forms = [{"type": "string", "enum": list(MODELS)}, *map(_schema, MODELS)]
        super().__init__(metadata={"description": description, "anyOf": forms}, **kwargs)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, str | dict):
            raise ValidationError("Give a model's type, or an object that has one.")
        try:
            return ModelSpec.parse(value).as_request()
        except InputError as error:
            raise ValidationError(error.message) from error


def _schema(kind: str) -> dict[str, Any]:
    shape = MODELS[kind].options
    own: dict[str, Any] = msgspec.json.schema_components([shape])[1][shape.__name__]
    naming = {
        "type": {"const": kind},
        "name": {"type": "string", "minLength": 1, "maxLength": MAX_NAME_LENGTH},
    }
    return own | {
        "properties": naming | own["properties"],
        "required": ["type"],
        "additionalProperties": False,
    }
