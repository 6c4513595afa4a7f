"""Every growth model, by the name that requests use."""

from auxo.shared.models.gp import GaussianProcess
from auxo.shared.models.model import GrowthModel

MODELS: dict[str, type[GrowthModel]] = {"gp": GaussianProcess}
