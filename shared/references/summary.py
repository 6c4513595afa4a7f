"""What a report says of many scores: the mean z and the shares beyond ±2 SD, by age band.

The scores are reduced to sums over children, which add up across groups and sexes. From those
follow the cluster-robust variances of Liang and Zeger (1986), so an interval allows for a child's
repeated visits, and nothing is fitted.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

BAND_STARTS_YEARS = np.array([0.5, 1, 2, 5, 10, 15])  # of each band but the first
ALL_AGES = -1  # the band that holds all the others
_NO_AGE = len(BAND_STARTS_YEARS) + 1  # a weight for height with no age counts only in `ALL_AGES`
TO_CHECK = ("extreme", "implausible", "suspect")
MIN_CHILDREN = 5  # with fewer, a robust variance means little
DIGEST_ROWS, _FEWEST_EACH, _MOST_EACH = 100_000, 50, 2_500


def band_sums(scores: pa.Table, child_of_row: Ints | None = None) -> pa.Table:
    """Sums for each group, sex, measure and age band, leaving out implausible scores.

    With n values of a child that total t, they are of 1, n, n², t, t² and n t over children.
    """
    keys = [name for name in ("group", "sex") if name in scores.column_names]
    usable = np.asarray(scores["reason"].is_null()) & ~has_flag(scores, ["implausible"])
    measure, needed = _codes(scores, ["measure"]), [*keys, "measure", "corrected_age_years", "z"]
    needed += ["row"] if child_of_row is not None else ["row", "id"]
    parts = (
        _sums_of_measure(
            scores.select(needed).filter(usable & (measure == code)), keys, child_of_row
        )
        for code in np.flatnonzero(np.bincount(measure[usable]))
    )
    none = pa.table({name: pa.array([], pa.string()) for name in (*keys, "measure")})
    return pa.concat_tables([none, *parts], promote_options="default")


def _sums_of_measure(scores: pa.Table, keys: list[str], child_of_row: Ints | None) -> pa.Table:
    z, row = scores["z"].to_numpy(), scores["row"].to_numpy()
    if child_of_row is None:
        child = np.where(scores["id"].is_valid(), _codes(scores, ["id"]), len(row) + row)
    else:
        child = child_of_row[row - 1]
    stratum, bands = _codes(scores, keys), _NO_AGE + 1
    ages = scores["corrected_age_years"].to_numpy()
    band = np.where(np.isnan(ages), _NO_AGE, BAND_STARTS_YEARS.searchsorted(ages, "right"))
    key = (stratum * np.int64(child.max() + 1) + child) * bands + band
    order = key.argsort()
    key, z = key[order], z[order]
    parts = []
    for per_unit in (1, bands):  # a child in one band, then a child at all ages
        children = Runs.of(key // per_unit)
        first = order[children.starts]
        own_band = band[first] if per_unit == 1 else np.full(len(first), ALL_AGES)
        cell = stratum[first] * bands + own_band % bands
        places = np.full(cell.max() + 1, -1)  # of one child in each cell
        places[cell] = np.arange(len(cell))
        filled = places >= 0
        named = scores.select([*keys, "measure"]).take(first[places[filled]])
        columns = {name: named[name].cast(pa.string()) for name in named.column_names}
        columns["band"] = own_band[places[filled]]
        columns |= {name: np.bincount(cell, term)[filled] for name, term in _terms(children, z)}
        parts.append(pa.table(columns))
    return pa.concat_tables(parts).filter(pc.field("band") != _NO_AGE)


def _terms(children: Runs, z: Floats) -> Iterator[tuple[str, Floats]]:
    """What each child adds to each sum."""
    n = children.sum(np.ones(len(z)))
    yield from {"children": np.ones(len(n)), "n": n, "n_n": n * n}.items()
    yield "z_squared", children.sum(z * z)
    for name, values in (("z", z), ("below", z < -2), ("above", z > 2)):
        t = children.sum(values.astype(float))
        yield name, t
        yield f"{name}_t", t * t
        yield f"{name}_n", t * n


@dataclass(frozen=True)
class Estimate:
    """A mean or a share, with its 95% limits, which are NaN where there are too few children."""

    value: float
    lower: float = np.nan
    upper: float = np.nan


@dataclass(frozen=True)
class BandSummary:
    scores: int
    children: int
    mean_z: Estimate
    sd_of_z: float
    below: Estimate  # the share under -2 SD
    above: Estimate

    @classmethod
    def of(cls, rows: pa.Table) -> Self:
        """From the rows of `band_sums` that are to be taken together."""
        numeric = rows.column_names[rows.column_names.index("children") :]
        sums = {name: float(pc.sum(rows[name]).as_py()) for name in numeric}
        n, spread = sums["n"], max(sums["z_squared"] - sums["z"] ** 2 / sums["n"], 0)
        sd = np.sqrt(spread / (n - 1)) if n > 1 else np.nan
        shares = (_share(sums, "below"), _share(sums, "above"))
        return cls(round(n), round(sums["children"]), _mean(sums), sd, *shares)


def _robust_variance(sums: dict[str, float], outcome: str) -> float:
    """G / (G - 1) Σ (t - n mean)² / N², for G children with N values."""
    children, mean = sums["children"], sums[outcome] / sums["n"]
    squares = sums[f"{outcome}_t"] - 2 * mean * sums[f"{outcome}_n"] + mean**2 * sums["n_n"]
    return children / (children - 1) * max(squares, 0) / sums["n"] ** 2


def _mean(sums: dict[str, float]) -> Estimate:
    mean = sums["z"] / sums["n"]
    if sums["children"] < MIN_CHILDREN:
        return Estimate(mean)
    from statsmodels.stats.contrast import ContrastResults  # slow to load: only reports need it

    error = np.sqrt(_robust_variance(sums, "z"))
    test = ContrastResults(
        t=0, sd=np.array([error]), effect=np.array([mean]), df_denom=sums["children"] - 1
    )
    return Estimate(mean, *test.conf_int()[0])


def _share(sums: dict[str, float], outcome: str) -> Estimate:
    """Wilson's interval, at the number of independent values that has the robust variance."""
    share = sums[outcome] / sums["n"]
    if sums["children"] < MIN_CHILDREN:
        return Estimate(share)
    from statsmodels.stats.proportion import proportion_confint

    variance = _robust_variance(sums, outcome)
    size = min(share * (1 - share) / variance, sums["n"]) if variance > 1e-18 else sums["children"]
    return Estimate(share, *proportion_confint(share * size, size, method="wilson"))


def digest(scores: pa.Table, seed: int = 0) -> pa.Table:
    """A stratified sample of the scores, in which `stands_for` weights each row.

    The strata keep groups, sexes, measures, reasons and the scores to check apart, so counts of
    any of these are exact.
    """
    keys = [name for name in ("group", "sex", "measure", "reason") if name in scores.column_names]
    stratum = 2 * _codes(scores, keys) + has_flag(scores, TO_CHECK)
    sizes = np.bincount(stratum)
    each = np.clip(DIGEST_ROWS // np.count_nonzero(sizes), _FEWEST_EACH, _MOST_EACH)
    chance = np.random.default_rng(seed).random(len(stratum), np.float32)
    kept = chance * sizes.astype(np.float32)[stratum] < each
    taken = np.bincount(stratum[kept])
    weight = sizes[stratum[kept]] / taken[stratum[kept]]
    return scores.filter(kept).append_column("stands_for", pa.array(weight))


def has_flag(scores: pa.Table, flags: Collection[str]) -> Bools:
    raised, start = np.zeros(len(scores), bool), 0
    for chunk in scores["flags"].chunks:
        found = pc.is_in(chunk.flatten().cast(pa.string()), pa.array(flags))
        raised[start + chunk.value_parent_indices().filter(found).to_numpy()] = True
        start += len(chunk)
    return raised


def _codes(table: pa.Table, names: Sequence[str]) -> Ints:
    """A small number for each combination of the texts in these columns."""
    codes = np.zeros(len(table), np.int32)
    for name in names:
        chunks = table[name].dictionary_encode().unify_dictionaries().chunks
        if chunks:
            codes *= len(chunks[0].dictionary) + 1
            codes += np.concatenate([c.indices.fill_null(-1).to_numpy() for c in chunks])
            codes += 1
    return codes  # type: ignore[return-value]
