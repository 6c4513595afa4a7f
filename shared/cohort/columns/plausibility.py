"""Checks of whole columns against the usual size of a child.

A column contradicts its unit, as metres do under `height_cm`, if most of its values are far from
any usual size, and in another unit nearly all would be ordinary. One strange value proves nothing,
and neither does a cohort that is merely small. A real child can be as small as one a twelfth of
its age, or weigh in kilograms what others do in pounds. Where too few children show this, or too
few young ones, or where they grow as their stated ages say, their values are kept, with a notice.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from auxo.shared.cohort.cells import FEW_CELLS, is_number
from auxo.shared.cohort.columns.ages import GESTATION_WEEKS, STEP_YEARS, whole_steps
from auxo.shared.cohort.columns.children import ChildIndex
from auxo.shared.cohort.columns.layout import ask_role
from auxo.shared.cohort.columns.quantities import MappedTable, QuantityColumn
from auxo.shared.cohort.measures import MEASURES, USUAL_AGES_YEARS, UsualSize
from auxo.shared.cohort.options import Ages, Question
from auxo.shared.cohort.units import SIZES
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice

_FEWEST_VALUES = 3
_FEWEST_CHILDREN = {"months": 2, "lb": 5}  # to refuse a column that looks like these
_FEWEST_WITH_WHOLE_AGES = 5  # children: fewer may all have been seen on their birthdays
_FEWEST_WHOLE_YEARS = 10  # distinct values, for a notice
_NEGLIGIBLE_SD = 0.1
_FULL_PANEL = 0.9  # the share of all children at all ages that a study of set ages has seen
_MOST, _NEARLY_ALL = 0.6, 0.75
_DECISIVE = np.log(20)  # a ratio of likelihoods
_MOST_ROWS = 5_000
_SURELY_ADULT_YEARS = 30
_YOUNG_YEARS = 8


@dataclass(frozen=True)
class SizesForAge:
    """Up to `_MOST_ROWS` of one measure's values, with their ages."""

    column: QuantityColumn
    usual: UsualSize
    rows: Ints
    values: Floats
    age_years: Floats  # since birth
    early_years: Floats  # by how much each was born before term

    @property
    def distinct(self) -> int:
        return len(np.unique(self.values + 1j * self.age_years))

    @property
    def has_heavy_young(self) -> bool:
        """Older children in an obesity clinic weigh in kilograms just what others do in pounds."""
        young = self.strange()[self.age_years < _YOUNG_YEARS]
        return len(young) > len(self.values) / 20 and young.mean() > _MOST

    def usual_at(self, age_years: Floats) -> Floats:
        return np.interp(age_years - self.early_years, USUAL_AGES_YEARS, self.usual.values)

    def strange(self) -> Bools:
        ratio = self.values / self.usual_at(self.age_years)
        small_adult = (self.age_years > _SURELY_ADULT_YEARS) & (ratio < self.usual.ordinary[0])
        return ~_between(ratio, self.usual.credible) | small_adult | (self.age_years > 100)

    def ordinary(self, value_factor: float = 1, age_factor: float = 1) -> Bools:
        ratio = self.values * value_factor / self.usual_at(self.age_years * age_factor)
        return _between(ratio, self.usual.ordinary)

    def scatter(self, age_factor: float = 1) -> float:
        """The variance of the log sizes about the usual curve, scaled to the cohort's own size."""
        ratio = self.values / self.usual_at(self.age_years * age_factor)
        return float(np.log(ratio.clip(0.1, 10)).var())

    def growth_sd(self, years: Floats) -> float:
        """How far the usual child grows in each row's time, on average, and at most 1."""
        ratio = self.usual_at(self.age_years + years[self.rows]) / self.usual_at(self.age_years)
        return float(np.minimum(np.log(ratio) / self.usual.cv, 1).mean())


def check_sizes(
    table: MappedTable,
    measures: Collection[QuantityColumn],
    age: QuantityColumn,
    gestation: QuantityColumn,
    index: ChildIndex,
) -> None:
    """Note each column that contradicts its unit, and ask about ages that may be cut short."""
    if table.rows < _FEWEST_VALUES or _is_plainly_ordinary(table, measures, age, gestation):
        return
    found = (_sizes_for_age(column, age, gestation) for column in measures)
    samples = [each for each in found if each and each.distinct >= _FEWEST_VALUES]
    children = index.count
    if "id" not in table.parts:  # so that copies of a row count once
        ages = len(table["age"].raw.unique()) if "age" in table.parts else 0
        children = max((each.distinct for each in samples), default=ages)
    if table.options.check_units:
        for column, unit in _contradicted(table, samples, age, gestation):
            is_sure = children >= _FEWEST_CHILDREN.get(unit, 0)
            if column is age:
                is_sure &= _are_strange(samples) and _evidence(samples, age, unit) > -_DECISIVE
            if unit == "lb":
                is_sure &= any(each.has_heavy_young for each in samples if each.column is column)
            _report_unit(table, column, unit, is_sure)
    if not table.options.ages and "age" in table.parts:
        _check_whole_ages(table, samples, age, index, children)


def _is_plainly_ordinary(
    table: MappedTable,
    measures: Iterable[QuantityColumn],
    age: QuantityColumn,
    gestation: QuantityColumn,
) -> bool:
    """A quick look, which saves a call about one child a third of its time."""
    if table.rows > FEW_CELLS or table.faults or age.reasons.known or gestation.reasons.known:
        return False
    if max(age.values.tolist()) > _SURELY_ADULT_YEARS:
        return False
    if (
        table.rows >= _FEWEST_WITH_WHOLE_AGES
        and "age" in table.parts
        and whole_steps(table, age) is not None
    ):
        return False
    years = age.values - _early_years(gestation.values) if gestation.header else age.values
    for column in measures:
        if usual := MEASURES[column.quantity].usual:
            ratios = column.values / np.interp(years, USUAL_AGES_YEARS, usual.values)
            if any(r < usual.ordinary[0] or r > usual.credible[1] for r in ratios.tolist()):
                return False
    return True


def _early_years(gestation_weeks: Floats) -> Floats:
    return np.where(np.isnan(gestation_weeks), 0, 40 - gestation_weeks) / 52


def _sizes_for_age(
    column: QuantityColumn, age: QuantityColumn, gestation: QuantityColumn
) -> SizesForAge | None:
    if not (usual := MEASURES[column.quantity].usual):
        return None
    rows = np.flatnonzero(np.isfinite(column.values) & np.isfinite(age.values))
    rows = rows[:: len(rows) // _MOST_ROWS + 1].copy()  # a view would hold them all
    weeks = np.where(gestation.reasons.index[rows] < 0, gestation.values[rows], np.nan)
    early_years = _early_years(weeks)
    return SizesForAge(column, usual, rows, column.values[rows], age.values[rows], early_years)


def _contradicted(
    table: MappedTable, samples: list[SizesForAge], age: QuantityColumn, gestation: QuantityColumn
) -> Iterator[tuple[QuantityColumn, str]]:
    """Each column that contradicts its unit, with the unit that it looks like."""
    if gestation.reasons.known and _looks_like_days(gestation):
        yield gestation, "days"
    if samples and "birth_date" not in table.parts and (unit := _likelier_age_unit(age, samples)):
        yield age, unit
        return
    yield from ((each.column, unit) for each in samples if (unit := _likelier_unit(each)))


def _looks_like_days(gestation: QuantityColumn) -> bool:
    weeks = gestation.values[np.isfinite(gestation.values)] / 7
    return len(weeks) >= _FEWEST_VALUES and _share([_between(weeks, GESTATION_WEEKS)]) > _NEARLY_ALL


def _likelier_age_unit(age: QuantityColumn, samples: list[SizesForAge]) -> str | None:
    is_strange = _are_strange(samples)
    if not is_strange and _share([sample.ordinary() for sample in samples]) > _MOST:
        return None
    for unit, factor in _other_units(age).items():
        if _share([sample.ordinary(age_factor=factor) for sample in samples]) > _NEARLY_ALL:
            is_likelier = is_strange or _evidence(samples, age, unit) > _DECISIVE
            return unit if is_likelier else None
    return None


def _are_strange(samples: list[SizesForAge]) -> bool:
    return _share([sample.strange() for sample in samples]) > _MOST


def _evidence(samples: list[SizesForAge], age: QuantityColumn, unit: str) -> float:
    """The log likelihood ratio that the ages are in `unit`, by the shape of the growth curve alone.

    Children with primordial dwarfism have the sizes of infants, but stay at one share of the usual
    size from year to year. Infants whose months are taken for years fall ever further behind.
    """
    factor = _other_units(age)[unit]
    scatters = np.array([(each.scatter(), each.scatter(factor)) for each in samples]) + 1e-12
    counts = np.array([each.distinct for each in samples])
    return float(np.mean(counts / 2 * np.log(scatters[:, 0] / scatters[:, 1])))


def _likelier_unit(sample: SizesForAge) -> str | None:
    if sample.strange().mean() <= _MOST:
        return None
    others = _other_units(sample.column).items()
    return next((u for u, factor in others if sample.ordinary(factor).mean() > _NEARLY_ALL), None)


def _report_unit(table: MappedTable, column: QuantityColumn, unit: str, is_sure: bool) -> None:
    name, role = column.quantity.replace("_", " "), f"{column.quantity}_{unit}"
    message = (
        f"`{column.header}` gives the {name} in {column.unit}, but its values look like {unit}. "
        f"Map it to `{role}` in `columns`, or correct any `unit` column. "
        "If the values are right, set `check_units` to false."
    )
    if not is_sure:
        table.notices.append(Notice("doubtful_unit", message))
        return
    prompt = f"The values of “{column.header}” look like {unit}, not {column.unit}. Are they?"
    question = ask_role(column.header, prompt, [role])
    table.ask("contradicted_unit", message, question, column=column.header)


def _check_whole_ages(
    table: MappedTable,
    samples: list[SizesForAge],
    age: QuantityColumn,
    index: ChildIndex,
    children: int,
) -> None:
    """Ask where half a unit of age would move the mean z by over 0.1 and over its standard error.

    While the ages' unit is itself in question it is asked all the same, to save another refusal.
    """
    cells = table["age"]
    if any(fault.column == cells.header for fault in table.faults):
        numbers = [text for text in cells.distinct()[0][:_MOST_ROWS] if is_number(text)]
        are_whole = all(text.removesuffix(".0").isdecimal() for text in numbers)
        if are_whole and children >= _FEWEST_WITH_WHOLE_AGES:
            _ask_about_ages(table, cells.header, "numbers")
        return
    steps = whole_steps(table, age)
    if steps is None or np.nanmax(age.usable, initial=0) == 0:
        return
    unit = " or ".join(name for name, step in STEP_YEARS.items() if step in steps)
    shift = max((sample.growth_sd(steps / 2) for sample in samples), default=np.nan)
    is_open = any(fault.code == "missing_unit" for fault in table.faults)
    matters = is_open or shift > max(_NEGLIGIBLE_SD, children**-0.5)
    is_one_age = np.nanmin(age.usable) == np.nanmax(age.usable)  # as of a check at a set age
    matters &= children >= _FEWEST_WITH_WHOLE_AGES
    if matters and not is_one_age and not _is_by_design(samples, age, index, steps.max()):
        _ask_about_ages(table, cells.header if age.unit == "days" else age.header, unit)
    elif matters or (
        shift > _NEGLIGIBLE_SD and max(s.distinct for s in samples) >= _FEWEST_WHOLE_YEARS
    ):
        message = (
            f"The ages are whole numbers of {unit}, and are taken as exact. If they are completed "
            f"{unit}, the children will seem larger than they are: set `ages` to `completed`."
        )
        table.notices.append(Notice("whole_years", message))


def _is_by_design(
    samples: list[SizesForAge], age: QuantityColumn, index: ChildIndex, step_years: float
) -> bool:
    """Whether the children were all seen at the same set ages, and have the sizes of those ages.

    Ages that were cut short differ from child to child, or else fill every month, or give a child
    two sizes at one age. And the children are larger than their ages would have them.
    """
    known = np.isfinite(age.usable)
    ages, at = np.unique(age.usable[known], return_inverse=True)
    visits = index.child[known] * len(ages) + at
    seen = len(np.unique(visits))
    if not samples or len(ages) < 3 or seen < _FULL_PANEL * index.count * len(ages):
        return False
    if step_years < 1 and np.median(np.diff(ages)) < 1.5 * step_years:
        return False
    sample = next((each for each in samples if MEASURES[each.column.quantity].skeletal), samples[0])
    values = sample.column.values[known]
    sizes = len(np.unique((visits + 1j * values)[np.isfinite(values)]))
    midway = sample.usual_at(sample.age_years + step_years / 4)
    return sizes <= seen and bool(np.median(sample.values / midway) < 1)


def _ask_about_ages(table: MappedTable, header: str, unit: str) -> None:
    message = (
        f"The ages in `{header}` are all whole {unit}. If they were cut short, the children will "
        "seem larger than they are. Set `ages` to `completed` if so, or to `exact` if they are "
        "exact or rounded to the nearest."
    )
    prompt = f"Are the ages in “{header}” exact, or completed (cut short, as birthdays count them)?"
    question = Question("ages", None, prompt, list(get_args(Ages)))
    table.ask("ambiguous_ages", message, question, column=header)


def _share(parts: list[Bools]) -> float:
    return float(np.concatenate(parts).mean())


def _other_units(column: QuantityColumn) -> dict[str, float]:
    """Each with the factor by which the values would grow if they were in it."""
    sizes = SIZES[column.quantity]
    return {unit: size / sizes[column.unit] for unit, size in sizes.items() if unit != column.unit}


def _between(values: Floats, bounds: tuple[float, float]) -> Bools:
    return (values >= bounds[0]) & (values <= bounds[1])
