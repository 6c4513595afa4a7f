"""The growth models by name, and what a caller asks of a model job and of predictions."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, Self, TypeAlias

import msgspec
import numpy as np

from auxo.shared.core import codec
from auxo.shared.core.errors import FitError, InputError
from auxo.shared.core.options import About, OneMeasure, SourceName, invalid_option
from auxo.shared.models.functional.fcr import Fcr
from auxo.shared.models.functional.fpca import Fpca
from auxo.shared.models.gp.process import GaussianProcess
from auxo.shared.models.lme.mixed_model import Lme
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import TOO_FEW, Visits

MAX_NAME_LENGTH = 40
MODELS: dict[str, type[GrowthModel]] = {
    "lme": Lme,
    "fpca": Fpca,
    "fcr": Fcr,
    "gp": GaussianProcess,
}


@dataclass(frozen=True)
class ModelSpec:
    """A model as a request names it. Every model is fitted through `fit`."""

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

    def check(self, visits: Visits) -> None:
        """Raises InputError for an option that these visits rule out."""
        if getattr(self.options, "scale", None) == "log" and visits.value.min() <= 0:
            raise invalid_option("The log scale needs every value to be above zero.", "model")

    def fit(self, visits: Visits) -> GrowthModel:
        if not visits.enough_to_fit:
            raise FitError(TOO_FEW.code, TOO_FEW.message)
        if not np.ptp(visits.value):
            raise FitError("no_variation", "Every measurement has the same value.")
        try:
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                return MODELS[self.type].fit(visits, self.options)
        except (np.linalg.LinAlgError, FloatingPointError) as error:
            message = f"These measurements cannot fix the parameters of `{self.type}`."
            raise FitError("singular_fit", message) from error


def _options(kind: str, given: Mapping[str, Any]) -> Any:
    shape = MODELS[kind].options
    known = [field.name for field in fields(shape)]
    if given.keys() - known:
        raise InputError("invalid_option", f"The options of `{kind}` are: {', '.join(known)}.")
    try:
        return codec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise InputError("invalid_option", f"{error}.") from error


def model_request(given: Any) -> dict[str, Any]:
    """A type's name, or `{type, name, ...options}`, as the latter with every default."""
    if not isinstance(given, str | dict):
        raise invalid_option("Give a model's type, or an object that has one.")
    return ModelSpec.parse(given).as_request()


def _json_schema(kind: str) -> dict[str, Any]:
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


ModelRequest: TypeAlias = Annotated[
    str | dict[str, Any],
    About(
        "A model's type, or `{type, name, ...options}`.",
        parse=model_request,
        forms=[{"type": "string", "enum": list(MODELS)}, *map(_json_schema, MODELS)],
    ),
]


Clean: TypeAlias = Annotated[
    bool, About("Leave out values that are judged to be recording errors.")
]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    measure: OneMeasure = "height"
    model: ModelRequest = field(default_factory=lambda: model_request("gp"))
    clean: Clean = True


@dataclass(frozen=True, kw_only=True)
class PredictionOptions:
    model: Annotated[SourceName, About("The fitted model to predict from.", role="model")]
    ages_years: Annotated[
        list[Annotated[float, About("", -1000, 1000)]],
        About("The ages to predict at, since birth.", 1, 1000),
    ]
    level: Annotated[
        float, About("The chance that a new measurement falls inside its interval.", 0.01, 0.9999)
    ] = 0.95
    clean: Clean = True
    withhold_unusual: Annotated[
        bool,
        About("Give no prediction over two years ahead for growth that the model finds unusual."),
    ] = True
