"""The centile curves of any growth reference, as callers get them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.core.options import invalid_option
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.references.conventions import WEIGHT_FOR_HEIGHT
from auxo.shared.references.reference import Centiles, Coverage, GrowthReference
from auxo.shared.references.table import LmsReference, WeightForHeight

NINE_CENTILES_Z: Floats = np.arange(-4, 5) * 2 / 3  # the UK's: 0.4th to 99.6th
MAX_CURVES, MAX_AGES, MAX_Z = 100, 10_000, 20


@published_as("CentileCurve")
@dataclass(frozen=True)
class CentileCurve:
    """Values at corrected ages, null where there is none. A fitted chart has a 95% band.

    Weight for height has no ages: its curves run along `height_cm`, in each `position`.
    """

    z: float
    centile: float
    age_years: Floats
    value: list[float | None]
    lower: list[float | None] | None = None
    upper: list[float | None] | None = None
    height_cm: list[float] | None = None
    position: str | None = None


@dataclass(frozen=True)
class CurvesByHeight:
    """Weight for height in one position. The ages of its `centiles` are heights in cm."""

    table: WeightForHeight
    position: str
    centiles: Centiles

    def applies_at(self, age_years: Floats) -> Bools:
        return self.table.holds(self.position, age_years)


@dataclass(frozen=True)
class CentileCurves:
    """The centile curves of one measure and sex."""

    measure: str
    sex: Sex
    group: str | None
    unit: str
    curves: list[CentileCurve]
    notices: list[Notice]


def centile_curves(
    reference: GrowthReference,
    measure: str,
    sex: Sex,
    z: Sequence[float] | None = None,
    ages_years: Sequence[float] | None = None,
    group: str | None = None,
    subgroup: str | None = None,
) -> CentileCurves:
    """By default the nine UK centiles, over the ages that the reference covers."""
    check_group(reference, group)
    levels = NINE_CENTILES_Z if z is None else _checked("z", z, MAX_CURVES, MAX_Z)
    ages = None if ages_years is None else _checked("ages_years", ages_years, MAX_AGES, 150)
    unit = Measure.named(measure).unit
    if measure != WEIGHT_FOR_HEIGHT:
        found = reference.centiles(measure, sex, levels, ages, group, subgroup)
        return CentileCurves(measure, sex, group, unit, _listed(found), list(found.notices))
    curves = [
        replace(
            curve, age_years=np.empty(0), height_cm=curve.age_years.tolist(), position=one.position
        )
        for one in curves_by_height(reference, sex, levels)
        if ages is None or one.applies_at(ages).any()
        for curve in _listed(one.centiles)
    ]
    return CentileCurves(measure, sex, group, unit, curves, [])


def _listed(found: Centiles) -> list[CentileCurve]:
    arrays = np.array([found.value, *(found.bands or ())])
    cells = np.ma.masked_invalid(arrays.swapaxes(0, 1)).tolist()
    return [
        CentileCurve(level, float(100 * ndtr(level)), found.age_years, *values)
        for level, values in zip(found.z.tolist(), cells, strict=True)
    ]


def curves_by_height(reference: GrowthReference, sex: Sex, z: Floats) -> list[CurvesByHeight]:
    """At every half centimetre, lying and then standing."""
    table = reference.weight_for_height if isinstance(reference, LmsReference) else None
    if not (table and (curves := [curve for curve in table.curves if curve.sex == sex])):
        message = f"The reference has no weight for height for {sex}s."
        raise NotFoundError(MEASURE_NOT_COVERED, message)
    found = []
    for curve in curves:
        halves = np.arange(np.ceil(2 * curve.start), 2 * curve.end) / 2
        cm = np.unique([curve.start, *halves, curve.end])
        values = curve.at(cm).value(z[:, None])
        found.append(CurvesByHeight(table, curve.measure, Centiles(z, cm, values)))
    return sorted(found, key=lambda one: one.position)


def check_group(reference: GrowthReference, group: str | None) -> None:
    """A sole group needs no naming, and a table has none. A chart refuses one that it lacks."""
    groups = reference.groups()
    if group is None and len(groups) > 1:
        message = f"The reference has {len(groups)} groups: give `group`."
        raise InputError("group_needed", message, option="group")
    if group is not None and isinstance(reference, LmsReference):
        raise NotFoundError("unknown_group", "The reference has no such group.", option="group")


def covered(
    reference: GrowthReference, group: str | None, subgroup: str | None = None
) -> list[Coverage]:
    """What the reference covers, a sex at a time. A class with no chart has its group's."""
    found: dict[tuple[str, Sex, float | None], Coverage] = {}
    for entry in reference.describe().coverage:
        if group in (None, entry.group) and entry.subgroup in (None, subgroup):
            for sex in SEXES if entry.sex is None else (entry.sex,):
                key = entry.measure, sex, entry.min_height_cm
                if key not in found or entry.subgroup:
                    found[key] = replace(entry, sex=sex)
    return list(found.values())


def _checked(option: str, numbers: Sequence[float], most: int, largest: float) -> Floats:
    array = np.array(numbers, np.float64)
    if not (0 < len(array) <= most and (np.abs(array) <= largest).all()):
        message = f"`{option}` takes 1 to {most:,} numbers, each within ±{largest}."
        raise invalid_option(message, option)
    return array
