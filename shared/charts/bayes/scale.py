"""A baseline's curves of one measure, as the scale on which a chart is fitted and drawn."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from auxo.shared.charts.bayes.knots import AGES, KNOTS, KNOTS_YEARS, Placement
from auxo.shared.cohort.cohort import SEXES, Cohort
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import Scores
from auxo.shared.references.segments import BEFORE_JOIN_YEARS
from auxo.shared.references.table import LmsReference

_GROWN_YEARS = 16  # a baseline that ends sooner does not reach adult size
_STANDING_YEARS = (1.9, 3.1)  # a table changes from length to height at a join in this range
NOT_POSITIVE = Notice("no_z_score", "A chart has only values above zero.")


@dataclass(frozen=True)
class Grid:
    """One sex's baseline at close ages, with both sides of each join."""

    age_years: Floats
    power: Floats
    median: Floats
    cv: Floats
    is_height: bool

    @cached_property
    def from_knots(self) -> Floats:
        """(knots of one sex, ages): takes a curve at the knots to these ages."""
        zeros = np.zeros(len(self.age_years))
        placement = Placement.of(zeros.astype(np.int64), zeros, self.age_years)
        return placement.design(np.eye(KNOTS, AGES), slice(None)).T

    @cached_property
    def standing(self) -> Floats:
        """The share of its lying length that a child measures: less than 1 once it stands."""
        ages, steps = self.age_years[1:], np.minimum(self.median[1:] / self.median[:-1], 1)
        joins = (np.diff(self.age_years) < 2 * BEFORE_JOIN_YEARS) & self.is_height
        joins &= (ages > _STANDING_YEARS[0]) & (ages < _STANDING_YEARS[1])
        return np.cumprod(np.append(1.0, np.where(joins, steps, 1)))


@dataclass(frozen=True, eq=False)
class Scale:
    baseline: LmsReference
    measure: Measure

    @classmethod
    def of(cls, baseline: LmsReference, measure: str) -> "Scale":
        """The same object for the same table and measure, so that its grids are made once."""
        return _first_seen(cls(baseline, Measure.named(measure)))

    def __hash__(self) -> int:
        return hash(self.measure)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scale):
            return NotImplemented
        return other.baseline is self.baseline and other.measure == self.measure

    def lms(self, male: Floats | float, age_years: Floats) -> LMS:
        """Lengths start from the Normal, which is what keeps their centiles from falling."""
        lms = self.baseline.lms(self.measure.name, male, age_years)
        return replace(lms, power=np.ones_like(lms.power)) if self.measure.skeletal else lms

    @cached_property
    def grids(self) -> list[Grid]:
        """For each sex. That of a sex which the baseline lacks is empty."""
        grids = []
        for male, sex in enumerate(SEXES):
            curve = self.baseline.curve(self.measure.name, sex)
            lms = self.lms(male, ages := curve.grid() if curve else np.empty(0))
            columns = np.array([ages, lms.power, lms.median, lms.cv])
            ages, power, median, cv = columns[:, np.isfinite(lms.median)]
            grids.append(Grid(ages, power, median, cv, self.measure.name == "height"))
        return grids

    @cached_property
    def at_knots(self) -> tuple[Floats, Floats]:
        """L and S, from the nearest age and sex that the baseline has."""
        girls, boys = self.grids
        grids = (girls if len(girls.cv) else boys), (boys if len(boys.cv) else girls)
        power = [np.interp(KNOTS_YEARS, grid.age_years, grid.power) for grid in grids]
        cv = [np.interp(KNOTS_YEARS, grid.age_years, grid.cv) for grid in grids]
        return np.concatenate(power), np.concatenate(cv)

    @cached_property
    def log_cv_levelling(self) -> Floats:
        """At the knots, the log of the factor that would make S the same at every age."""
        log_cv = np.log(self.at_knots[1])
        levelling: Floats = log_cv.mean() - log_cv
        return levelling

    def stretch(self, departure: Floats) -> Floats:
        """At the knots, the log of the size of one baseline z, in units of S, at this departure."""
        power, cv = self.at_knots
        return -power * cv * departure

    @cached_property
    def adult_years(self) -> Floats:
        """For each sex, the age at which adults count; infinite where they do not."""
        curves = (self.baseline.curve(self.measure.name, sex) for sex in SEXES)
        ends = np.array([curve.end if curve else 0 for curve in curves])
        return np.where((ends >= _GROWN_YEARS) & self.measure.skeletal, ends, np.inf)

    def age_on_chart(self, male: Floats, age_years: Floats) -> Floats:
        """Bones keep their length after growth ends, so adults count at the baseline's last age."""
        ages: Floats = np.minimum(
            age_years, np.where(male == 1, self.adult_years[1], self.adult_years[0])
        )
        return ages


@lru_cache(maxsize=16)
def _first_seen(scale: Scale) -> Scale:
    return scale


def score_with_adults(baseline: LmsReference, cohort: Cohort) -> tuple[Scores, Floats]:
    """Scores on the baseline, with the flag `adult`, and each one's age on a chart."""
    scores, found = baseline.score(cohort), cohort.measurements
    ages, z = scores.corrected_age_years.copy(), scores.z.copy()
    old = np.flatnonzero(found.reasons.ok & ~scores.reasons.ok & (ages > _GROWN_YEARS))
    for place in np.unique(found.measure[old]):
        name, at = cohort.measure_names[place], old[found.measure[old] == place]
        male = cohort.male[found.row[at]]
        ages[at] = Scale.of(baseline, name).age_on_chart(male, ages[at])
        z[at] = baseline.lms(name, male, ages[at]).z(found.value[at])
    adult = (ages < scores.corrected_age_years) & np.isfinite(z)
    reasons = Reasons(np.where(adult, -1, scores.reasons.index), scores.reasons.known)
    reasons = reasons.add(found.value <= 0, NOT_POSITIVE)
    flags = {**scores.flags, "adult": adult}
    return replace(scores, z=np.where(reasons.ok, z, np.nan), reasons=reasons, flags=flags), ages
