"""JSON and JSON Lines."""

from typing import Any

import msgspec

from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits


def parse_json(data: bytes, limits: Limits) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError as error:
        raise InputError("invalid_json", f"This is not valid JSON: {error}.") from None
