"""What a reader must know about a standard, or about a screening against it."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.standards.build import FEWEST_CHILDREN, StandardSettings
from auxo.shared.standards.grid import covered
from auxo.shared.standards.readings import OUTSIDE_STANDARD, Readings
from auxo.shared.standards.screen import ScreeningSettings
from auxo.shared.standards.standard import SexStandard

PUBLISHED = Notice(
    "published_loadings",
    "Published loadings support only the `fdr` test. They do not say how much variation they "
    "leave out, so intervals from them are too narrow.",
)
_FDR = Notice(
    "uncalibrated_test",
    "The `fdr` test flags fewer healthy children than alpha when they have few measurements, and "
    "can flag many more when they have many.",
)


def too_few(sex: Sex | None) -> Notice:
    return Notice(
        "too_few_children",
        f"A standard needs at least {FEWEST_CHILDREN} {sex or 'same-sex'} children who were each "
        "measured more than once, at ages that it and its reference cover.",
    )


def too_small(standard: SexStandard, alpha: float) -> Notice:
    children = standard.calibration.children if standard.calibration else 0
    return Notice(
        "cohort_too_small",
        f"The standard has {children} {standard.components.sex} children to compare with. A "
        f"calibrated verdict at an alpha of {alpha:g} needs {math.ceil(1 / alpha) - 1}.",
    )


def cohort_caveats(
    standard: SexStandard, readings: Readings, settings: StandardSettings
) -> list[Notice]:
    ages, sex = standard.components.ages_years, standard.components.sex
    used = readings.take(readings.reasons.ok)
    notices = screening_caveats([standard], ScreeningSettings())
    if len(thin := ages[~covered(ages, used.child, used.age_years)]):
        message = f"Few {sex} children were seen near {_listed(thin)} years"
        notices.append(Notice("thin_ages", f"{message}: the standard there rests on other ages."))
    if settings.ages_years is not None and len(lost := np.setdiff1d(settings.ages_years, ages)):
        message = f"The {sex} standard leaves out {_listed(lost)} years"
        notices.append(Notice("ages_not_covered", f"{message}: beyond its cohort or reference."))
    return notices


def screening_caveats(standards: list[SexStandard], settings: ScreeningSettings) -> list[Notice]:
    if settings.test == "fdr":
        return [_FDR] if all(one.calibration for one in standards) else [_FDR, PUBLISHED]
    return [
        too_small(one, settings.alpha)
        for one in standards
        if one.calibration and not one.calibration.supports(settings.alpha)
    ]


def outside_caveats(excluded: pa.Table) -> list[Notice]:
    count = pc.sum(pc.equal(excluded["reason"], OUTSIDE_STANDARD)).as_py()
    if not count:
        return []
    message = f"Measurements at ages that the standard does not cover were left out: {count:,}."
    return [Notice(OUTSIDE_STANDARD, f"{message} A verdict says nothing of growth at those ages.")]


def _listed(ages: Floats) -> str:
    return ", ".join(f"{age:.3g}" for age in ages)
