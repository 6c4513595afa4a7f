"""Any children screened, as the nested table of a result."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.core.arrays import Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.standards.caveats import too_small
from auxo.shared.standards.readings import Readings
from auxo.shared.standards.screen import Screen, ScreeningSettings
from auxo.shared.standards.screening import ScreenedCurvePoint, ScreenedMeasurement
from auxo.shared.standards.standard import GrowthStandard
from auxo.shared.standards.visits import batches

_NO_STANDARD = Notice("no_standard_for_sex", "The standard has no components for this sex.")
_CENTILE_AGES = 120
_VERDICTS = pa.array(["usual", "unusual"])


def screen_children(
    cohort: Cohort, readings: Readings, standard: GrowthStandard, settings: ScreeningSettings
) -> tuple[pa.Table, pa.Table]:
    """A `ScreenedChild` for each child in `readings`, in their order, and the rows left out."""
    for sex in standard.sexes:
        readings = readings.inside(sex.components.male, sex.components.ages_years)
    covered = np.isin(readings.male, [sex.components.male for sex in standard.sexes])
    readings = readings.refuse(~covered, _NO_STANDARD)
    tables = []
    for sex in standard.sexes:
        usable = readings.take(readings.usable(sex.components.male))
        for rows in batches(usable.children):
            tables.append(
                _screened(cohort, Screen(sex, standard.scale, settings, usable.take(rows)))
            )
    tables.append(_unscreened(cohort, readings))
    return _named(cohort, pa.concat_tables(tables)), cohort.excluded(readings.row, readings.reasons)


def centile_table(standard: GrowthStandard) -> pa.Table:
    """The reference's nine centiles over the standard's ages, to draw children on."""
    scale, tables = standard.scale, []
    for components in (sex.components for sex in standard.sexes):
        ages = np.linspace(components.ages_years[0], components.ages_years[-1], _CENTILE_AGES)
        values = scale.lms(components.male, ages).value(NINE_CENTILES_Z[:, None])
        columns = {
            "sex": pa.repeat(components.sex, values.size),
            "z": np.repeat(NINE_CENTILES_Z, len(ages)),
            "age_years": np.tile(ages, len(values)),
            "value": values.ravel(),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _screened(cohort: Cohort, screen: Screen) -> pa.Table:
    readings, untested = screen.readings, np.isnan(screen.p_values)
    reasons = Reasons.none(len(untested))
    reasons = reasons.add(untested, too_small(screen.standard, screen.settings.alpha))
    measurements = {
        "row": readings.row + 1,
        "age_years": cohort.age_years[readings.row],
        "corrected_age_years": readings.age_years,
        "value": readings.value,
        "z": readings.z,
        "error": readings.error,
        "fitted": screen.fitted,
        "residual": screen.residuals,
        "suspect": screen.suspect,
    }
    children, count = screen.coefficients.shape
    ages = len(screen.standard.components.ages_years)
    return pa.table(
        {
            "row": readings.row[readings.children.starts],
            "verdict": _VERDICTS.take(pa.array(screen.unusual.astype(int), mask=untested)),
            "p_value": pa.array(screen.p_values, mask=untested),
            "description": pa.array(screen.descriptions(), pa.string()),
            **reasons.columns(),
            "coefficients": _lists(np.full(children, count), screen.coefficients.ravel()),
            "measurements": _lists(readings.children.sizes, _records(measurements)),
            "curve": _lists(np.full(children, ages), _records(screen.curves())),
        }
    )


def _unscreened(cohort: Cohort, readings: Readings) -> pa.Table:
    """The children who have no usable row, each with the reason of its youngest measurement."""
    lost = readings.take(~np.isin(readings.child, readings.child[readings.reasons.ok]))
    first = np.lexsort((np.isnan(lost.value), lost.child))[lost.children.starts]
    none = np.zeros_like(first)
    return pa.table(
        {
            "row": lost.row[first],
            "verdict": pa.nulls(len(first), pa.string()),
            "p_value": pa.nulls(len(first), pa.float64()),
            "description": pa.nulls(len(first), pa.string()),
            **lost.reasons.take(first).columns(),
            "coefficients": _lists(none, pa.array([], pa.float64())),
            "measurements": _lists(none, _no_records(ScreenedMeasurement)),
            "curve": _lists(none, _no_records(ScreenedCurvePoint)),
        }
    )


def _named(cohort: Cohort, children: pa.Table) -> pa.Table:
    """By id, with `id` and `sex` in place of each child's `row`. A row with no id is no child."""
    rows = children["row"].to_numpy()
    order = np.argsort(cohort.child[rows])
    order = order[np.asarray(cohort.ids.is_valid())[rows[order]]]
    identities = {name: cohort.labels(name).take(rows[order]) for name in ("id", "sex")}
    rest = children.drop_columns("row").take(order)
    return pa.table(identities | {name: rest[name] for name in rest.column_names})


def _records(columns: Mapping[str, NDArray[Any]]) -> pa.Array:
    arrays = [pa.array(column.ravel(), from_pandas=True) for column in columns.values()]
    return pa.StructArray.from_arrays(arrays, list(columns))


def _no_records(record: type) -> pa.Array:
    types: dict[object, pa.DataType] = {int: pa.int64(), bool: pa.bool_()}
    return pa.array(
        [], pa.struct({f.name: types.get(f.type, pa.float64()) for f in fields(record)})
    )


def _lists(sizes: Ints, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes)), items)
