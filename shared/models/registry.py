"""Every growth model, by the name that requests use."""

from auxo.shared.models.model import GrowthModel

MODELS: dict[str, type[GrowthModel]] = {}
