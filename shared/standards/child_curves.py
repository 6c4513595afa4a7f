"""Screened children's curves. Two z-scores at each age are stored, and give the other numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from auxo.shared.core import codec
from auxo.shared.core.arrays import Floats
from auxo.shared.references.lms import LMS
from auxo.shared.standards.growth_standard import GrowthStandard, SexStandard
from auxo.shared.standards.screening_result import ScreenedCurvePoint
from auxo.shared.standards.standard_scale import StandardScale

GRIDS = "curve_grids"  # the table beside a result. Older results have none, and whole curves
_STORED = ["z", "z_lower"]
_POINT = [field.name for field in fields(ScreenedCurvePoint)]


@dataclass(frozen=True)
class CurveGrid:
    """The p ages of one sex's standard, and the reference at those ages."""

    ages_years: Floats
    lms: LMS

    @classmethod
    def of(cls, standard: SexStandard, scale: StandardScale) -> "CurveGrid":
        ages = standard.components.ages_years
        return cls(ages, scale.lms(standard.components.male, ages))

    def points(self, z: Floats, z_lower: Floats) -> dict[str, Floats]:
        """The fields of `ScreenedCurvePoint` for b children, each (b, p)."""
        in_z = (z, z_lower, 2 * z - z_lower)
        columns = (np.broadcast_to(self.ages_years, z.shape), *in_z, *map(self.lms.value, in_z))
        return dict(zip(_POINT, columns, strict=True))


def grid_table(standard: GrowthStandard) -> pa.Table:
    """Each sex's `CurveGrid`, in its stored form."""
    grids = [codec.pack(CurveGrid.of(sex, standard.scale)) for sex in standard.sexes]
    return pa.table({"sex": [sex.components.sex for sex in standard.sexes], "grid": grids})


def shortened(children: pa.Table, beside: Mapping[str, pa.Table]) -> pa.Table:
    if GRIDS not in beside:
        return children
    return _with_curves(children, [_shortened(batch["curve"]) for batch in children.to_batches()])


def restored(children: pa.Table, beside: Mapping[str, pa.Table]) -> pa.Table:
    if GRIDS not in beside:
        return children
    rows = beside[GRIDS].to_pylist()
    grids = {row["sex"]: codec.unpack(row["grid"], CurveGrid) for row in rows}
    return _with_curves(children, [_restored(batch, grids) for batch in children.to_batches()])


def _shortened(curves: pa.ListArray) -> pa.Array:
    points = curves.flatten()
    return _relisted(curves, {name: points.field(name) for name in _STORED})


def _restored(children: pa.RecordBatch, grids: Mapping[str, CurveGrid]) -> pa.Array:
    curves = children["curve"]
    z, z_lower = (cells.to_numpy(zero_copy_only=False) for cells in curves.flatten().flatten())
    columns = np.empty((len(_POINT), len(z)))
    for sex, grid in grids.items():
        own = np.repeat(np.asarray(children["sex"]) == sex, curves.value_lengths())
        shape = (-1, len(grid.ages_years))
        points = grid.points(z[own].reshape(shape), z_lower[own].reshape(shape))
        columns[:, own] = [cells.ravel() for cells in points.values()]
    arrays = (pa.array(cells, from_pandas=True) for cells in columns)
    return _relisted(curves, dict(zip(_POINT, arrays, strict=True)))


def _relisted(curves: pa.ListArray, columns: Mapping[str, pa.Array]) -> pa.Array:
    """Lists of the same lengths, whose points have these columns."""
    offsets = curves.offsets.to_numpy()
    points = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    return pa.ListArray.from_arrays(offsets - offsets[0], points)


def _with_curves(children: pa.Table, curves: list[pa.Array]) -> pa.Table:
    if not curves:
        return children
    place = children.column_names.index("curve")
    return children.set_column(place, "curve", pa.chunked_array(curves))
