"""Files, rows and data frames to a Cohort."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import Cells
from auxo.shared.cohort.cohort import MEASURES, Cohort, Column, Measurements
from auxo.shared.cohort.files import TextTable, read_table
from auxo.shared.cohort.options import ReadOptions
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice, Reasons

_WIDE = ("height_cm", "weight_kg", "bmi", "head_circumference_cm")
_AGES = {"age_years": 1, "age_months": 12, "age_days": 365.25}
_ROLES = {*_WIDE, *_AGES, "id", "sex", "birth_date", "date", "gestation_weeks", "gestation_days", "measure", "value"}


def read_files(files: Sequence[bytes], options: ReadOptions = ReadOptions(), limits: Limits = Limits()) -> Cohort:
    return _cohort(read_table(files[0]), hashlib.sha256(files[0]).hexdigest())


def read_rows(rows: Sequence[Mapping[str, Any]], options: ReadOptions = ReadOptions(), limits: Limits = Limits()) -> Cohort:
    import pandas as pd

    return read_frame(pd.DataFrame(list(rows)))


def read_frame(frame: Any, options: ReadOptions = ReadOptions(), limits: Limits = Limits()) -> Cohort:
    return read_files([frame.to_csv(index=False).encode()])


def empty_cohort() -> Cohort:
    return read_files([b"id,sex,age_years,height_cm\n"])


def _cohort(table: TextTable, sha256: str) -> Cohort:
    import pandas as pd

    n = table.rows
    found = {cells.header: cells for cells in table.columns}

    def text(name: str) -> Any:
        return found[name].text if name in found else pa.nulls(n, pa.string())

    def number(name: str) -> Any:
        return Cells(name, text(name)).numbers()[0]

    child = pd.factorize(text("id").to_pandas(), sort=True)[0].astype(np.int64)
    child[child < 0] = child.max(initial=-1) + 1 + np.arange((child < 0).sum())
    male = text("sex").to_pandas().str.lower().str[0].map({"m": 1.0, "f": 0.0}).to_numpy(float)
    ages = [number(name) / per_year for name, per_year in _AGES.items() if name in found]
    age = ages[0] if ages else (pd.to_datetime(text("date").to_pandas()) - pd.to_datetime(text("birth_date").to_pandas())).dt.days.to_numpy(float) / 365.25
    weeks, days = number("gestation_weeks"), number("gestation_days")
    gestation = weeks + np.nan_to_num(days) / 7 if "gestation_weeks" in found else days / 7
    reasons = Reasons.none(n).add(np.isnan(male), Notice("unknown_sex", "The sex is unknown."))
    reasons = reasons.add(~(age >= 0), Notice("missing_age", "The age is unknown."))
    grid = np.column_stack([number(name) for name in _WIDE])
    grid[:, 2] = np.where(np.isnan(grid[:, 2]), grid[:, 1] / (grid[:, 0] / 100) ** 2, grid[:, 2])
    if "measure" in found:
        for index, name in enumerate(MEASURES):
            grid[:, index] = np.where(text("measure").to_pandas() == name, number("value"), np.nan)
    none = np.isnan(grid).all(axis=1)
    grid = np.column_stack([grid, np.full(n, np.nan)])
    row, measure = np.nonzero(np.column_stack([~np.isnan(grid[:, :4]), none]))
    why = reasons.take(row).add(measure == 4, Notice("no_measurement", "The row has no measurement."))
    measurements = Measurements(row, np.where(measure == 4, -1, measure), grid[row, measure], why)
    others = pa.table({name: text(name) for name in found if name not in _ROLES or name == "date"})
    columns = [Column(name, name if name in _ROLES else None) for name in found]
    return Cohort(text("id"), child, male, age, gestation, reasons, measurements, others, columns, [], sha256)
