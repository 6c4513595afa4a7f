"""JSON Schemas of answers, from the dataclasses that they are written from."""

import inspect
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import msgspec.inspect as shapes
import numpy as np

from auxo.shared.core.names import later_fields, public_name

Json: TypeAlias = dict[str, Any]

_SCALARS: dict[type, Json] = {
    shapes.AnyType: {},
    shapes.BoolType: {"type": "boolean"},
    shapes.DateTimeType: {"type": "string", "format": "date-time"},
    shapes.FloatType: {"type": "number"},
    shapes.IntType: {"type": "integer"},
    shapes.NoneType: {"type": "null"},
    shapes.StrType: {"type": "string"},
}
_ARRAY = {
    "description": "Numbers or booleans, or lists of them. Null stands where there is no value.",
    "type": "array",
    "items": {},
}


def reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


@dataclass
class AnswerSchemas:
    components: dict[str, Json] = field(default_factory=lambda: {"Numbers": _ARRAY})
    _names: dict[type, str] = field(default_factory=dict)

    def of(self, shape: type) -> Json:
        return self._schema(shapes.type_info(shape))

    def _schema(self, shape: shapes.Type, every_field: bool = True) -> Json:
        match shape:
            case shapes.DataclassType():
                return self._component(shape, every_field)
            case shapes.Metadata(extra={"row": row}):
                return {"type": "array", "items": self._component(shapes.type_info(row))}
            case shapes.UnionType(types=members):
                return _either([self._schema(member, every_field) for member in members])
            case shapes.LiteralType(values=values):
                return {"enum": list(values)}
            case shapes.CollectionType(item_type=item):
                return {"type": "array", "items": self._schema(item, every_field)}
            case shapes.TupleType(item_types=items):
                return self._tuple([self._schema(item) for item in items])
            case shapes.DictType(value_type=value):
                return {"type": "object", "additionalProperties": self._schema(value)}
            case shapes.CustomType(cls=cls):
                return reference("Numbers") if cls is np.ndarray else {"type": "array", "items": {}}
        return dict(_SCALARS[type(shape)])

    @staticmethod
    def _tuple(items: list[Json]) -> Json:
        size = {"type": "array", "minItems": len(items), "maxItems": len(items)}
        is_uniform = all(item == items[0] for item in items)
        return size | ({"items": items[0]} if is_uniform else {"prefixItems": items})

    def _component(self, shape: Any, every_field: bool = False) -> Json:
        """A dataclass is written with every field; a table may lack those with defaults."""
        cls = shape.cls
        if cls not in self._names:
            name = self._names[cls] = public_name(cls)
            if list(self._names.values()).count(name) > 1:
                raise TypeError(f"Two classes are published as {name}: give one another name.")
            about = inspect.cleandoc(cls.__doc__)
            self.components[name] = {
                **({} if about.startswith(f"{cls.__name__}(") else {"description": about}),
                "type": "object",
                "required": [
                    item.name
                    for item in shape.fields
                    if item.required or (every_field and item.name not in later_fields(cls))
                ],
                "properties": {
                    item.name: self._schema(item.type, every_field) for item in shape.fields
                },
            }
        return reference(self._names[cls])


def _either(members: list[Json]) -> Json:
    if all(list(member) == ["type"] for member in members):
        return {"type": [member["type"] for member in members]}
    return {"anyOf": members}
