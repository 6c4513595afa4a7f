"""Every growth model, by the name that requests use."""

from auxo.shared.models.fcr import Fcr
from auxo.shared.models.fpca import Fpca
from auxo.shared.models.gp import GaussianProcess
from auxo.shared.models.lme import Lme
from auxo.shared.models.model import GrowthModel

MODELS: dict[str, type[GrowthModel]] = {
    "lme": Lme,
    "fpca": Fpca,
    "fcr": Fcr,
    "gp": GaussianProcess,
}
