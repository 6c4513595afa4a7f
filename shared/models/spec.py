"""A model as a request names it, and the one way in which any model is fitted."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import msgspec
import numpy as np

from auxo.shared.core import codec
from auxo.shared.core.errors import FitError, InputError
from auxo.shared.core.notices import Notice
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.registry import MODELS
from auxo.shared.models.visits import Visits

MAX_NAME_LENGTH = 40
_MIN_CHILDREN, _MIN_VISITS = 5, 20
TOO_LITTLE = Notice(
    "too_few_visits",
    f"A growth model needs {_MIN_VISITS} usable measurements, "
    f"and {_MIN_CHILDREN} children who were measured on more than one day.",
)
_NOT_CONVERGED = Notice(
    "not_converged", "The search for the parameters stopped early: treat the fit with caution."
)


@dataclass(frozen=True)
class ModelSpec:
    type: str
    name: str
    options: Any  # the model's own dataclass

    @classmethod
    def parse(cls, request: str | Mapping[str, Any]) -> Self:
        """From a type's name, or from `{type, name, ...options}`."""
        given = {"type": request} if isinstance(request, str) else dict(request)
        kind = given.pop("type", None)
        if not isinstance(kind, str) or kind not in MODELS:
            raise InputError("invalid_option", f"The type must be one of: {', '.join(MODELS)}.")
        name = given.pop("name", kind)
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH:
            raise InputError("invalid_option", f"A name has 1 to {MAX_NAME_LENGTH} characters.")
        return cls(kind, name, _options(kind, given))

    def as_request(self) -> dict[str, Any]:
        return {"type": self.type, "name": self.name} | asdict(self.options)

    @property
    def covariates(self) -> list[str]:
        return getattr(self.options, "covariates", [])

    @property
    def cost(self) -> float:
        return MODELS[self.type].cost

    def fit(self, visits: Visits) -> GrowthModel:
        if not enough_to_fit(visits):
            raise FitError(TOO_LITTLE.code, TOO_LITTLE.message)
        if not np.ptp(visits.value):
            raise FitError("no_variation", "Every measurement has the same value.")
        try:
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                return MODELS[self.type].fit(visits, self.options)
        except (np.linalg.LinAlgError, FloatingPointError) as error:
            message = f"These measurements cannot fix the parameters of `{self.type}`."
            raise FitError("singular_fit", message) from error


def enough_to_fit(visits: Visits) -> bool:
    days_each = np.bincount(visits.children.index[visits.days.starts])
    return len(visits) >= _MIN_VISITS and int(np.sum(days_each > 1)) >= _MIN_CHILDREN


def caveats(model: GrowthModel) -> list[Notice]:
    return model.notices() + ([] if model.convergence.converged else [_NOT_CONVERGED])


def _options(kind: str, given: Mapping[str, Any]) -> Any:
    shape = MODELS[kind].options
    known = [field.name for field in fields(shape)]
    if given.keys() - known:
        raise InputError("invalid_option", f"The options of `{kind}` are: {', '.join(known)}.")
    try:
        return codec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise InputError("invalid_option", f"{error}.") from error
