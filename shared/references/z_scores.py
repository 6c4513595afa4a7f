"""The z-scores job: its options, and the table of scores that callers get."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtr

from auxo.shared.cohort.cohort import Cohort, Sex, sex_labels
from auxo.shared.cohort.listing import copied_columns, identities
from auxo.shared.core.arrays import Bools
from auxo.shared.core.names import published_as
from auxo.shared.core.options import About, Name, SourceName, distinct
from auxo.shared.core.results import Result, rows_of
from auxo.shared.references.conventions import WEIGHT_FOR_HEIGHT
from auxo.shared.references.gestation import Gestation
from auxo.shared.references.group_options import GroupOptions
from auxo.shared.references.reference import Scores

EXTREME_Z = 4.0
_FEW_TEXTS = 6  # all the subsets of so few are quicker to list than to look for
_PLAIN_CELLS = 30_000_000  # a larger table holds each of its texts once


@dataclass(frozen=True, kw_only=True)
class ZScoresOptions(GroupOptions):
    reference: Annotated[
        SourceName,
        About("A built-in or named reference, or the id of a chart or norm job.", role="reference"),
    ] = "uk-who"
    measures: Annotated[
        list[Name] | None,
        About(
            "Measures or numeric columns to score. Default: height, weight, BMI, head "
            "circumference, and any other that the data and the reference both hold, except "
            "`weight_for_height`.",
            1,
            50,
            check=distinct,
        ),
    ] = None
    gestation_correction: Annotated[
        Gestation | None, About("When age is corrected. Default: the reference's own rule.")
    ] = None
    clean: Annotated[
        bool, About("Flag as `suspect` the values that look like errors. No score is removed.")
    ] = False
    keep: Annotated[list[str], About("Columns to copy to each score.", high=100)] = field(
        default_factory=list
    )


@published_as("ScoreRow")
@dataclass(frozen=True)
class ScoreRow:
    """One measurement's score. `z` is null exactly where there is a `reason`.

    `row` counts data rows from 1, and `source_id` is a FHIR Observation's id. `value` is as
    measured, and `uncorrected_z` is the score at the age since birth. `flags` may hold `extreme`
    (beyond ±4 SD), `implausible`, `suspect`, `gestation_assumed`, `position_adjusted`,
    `reference_join`, `correction_ends`, `adult`, `subgroup_not_charted`, `beyond_ages_seen`,
    `beyond_covariates_seen`, and the code of each of a chart's `caveats`.

    A fitted chart adds `baseline_z`, the score on its baseline, and the 95% limits `z_lower` and
    `z_upper`. The CDC adds `percent_of_p95` to a BMI, and weight for height adds `for_height_cm`.
    A norm adds `expected` and `sd` for the child's age and covariates, and `unadjusted_z`, the
    score for age alone; where the norm is skewed, `z` allows for that. Files add `file` and `line`,
    and FHIR resources add the references `subject` and `derived_from`. Kept columns follow.
    """

    row: int
    id: str | None
    date: str | None
    source_id: str | None
    sex: Sex | None
    measure: str | None
    value: float | None
    age_years: float | None
    corrected_age_years: float | None
    z: float | None
    centile: float | None
    flags: list[str]
    reason: str | None
    message: str | None
    group: str | None = None
    subgroup: str | None = None
    uncorrected_z: float | None = None
    baseline_z: float | None = None
    z_lower: float | None = None
    z_upper: float | None = None
    percent_of_p95: float | None = None
    for_height_cm: float | None = None
    expected: float | None = None
    sd: float | None = None
    unadjusted_z: float | None = None
    caveats: str | None = None
    file: str | None = None
    line: int | None = None
    subject: str | None = None
    derived_from: list[str] | None = None


@published_as("ZScoresResult")
@dataclass(frozen=True, kw_only=True)
class ZScoresResult(Result):
    """One score per measurement, in row order."""

    scores: Annotated[pa.Table, rows_of(ScoreRow)]


@dataclass(frozen=True)
class ScoreTable:
    """Makes `ScoreRow`s from blocks of scores. `groups` and `kept` have a cell for each row."""

    cohort: Cohort
    groups: Mapping[str, pa.Array]  # `group` and `subgroup`, where the request names them
    kept: Mapping[str, pa.Array]

    def of(self, scores: Scores) -> pa.Table:
        """A kept column whose name is taken by a result gets `input_` in front."""
        is_large = len(self.cohort.measurements.row) * (20 + 3 * len(self.kept)) > _PLAIN_CELLS
        columns: dict[str, pa.Array] = {}
        for name, cells in self._columns(scores):
            while name in columns or name == "stands_for":  # which a digest adds
                name = f"input_{name}"
            repeats = is_large and name != "id"
            columns[name] = _coded(cells, name in self._narrow) if repeats else cells
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    @cached_property
    def _narrow(self) -> set[str]:
        absent = {"date", "source_id"} - set(self.cohort.others.schema.names)
        few_files = ["file"] if len(self.cohort.origin.names) < 100 else []
        return {"sex", "measure", "flags", "reason", *absent, *few_files}

    def estimated_bytes(self, scores: int) -> float:
        texts = (self.cohort.ids, *self.groups.values(), *self.kept.values())
        return float(
            scores * (120 + sum(cells.nbytes for cells in texts) / max(len(self.cohort), 1))
        )

    def _columns(self, scores: Scores) -> Iterator[tuple[str, pa.Array]]:
        cohort, rows = self.cohort, pa.array(scores.row)
        yield from identities(cohort, scores.row).items()
        yield "sex", sex_labels(cohort.male[scores.row])
        yield "measure", scores.measure
        yield "value", pa.array(scores.value)
        yield "age_years", pa.array(cohort.age_years[scores.row])
        yield "corrected_age_years", pa.array(scores.corrected_age_years)
        yield "z", pa.array(scores.z)
        yield "centile", pa.array(100 * ndtr(scores.z))
        yield "flags", _chosen(_flags(scores), len(rows))
        yield from scores.reasons.columns().items()
        yield from ((name, cells.take(rows)) for name, cells in self.groups.items())
        yield from ((name, pa.array(values)) for name, values in scores.extras.items())
        if "baseline_z" in scores.extras or scores.caveats:
            said = _chosen({c.message: on for c, on in scores.caveats.items()}, len(rows))
            text = pc.binary_join(said, " ")
            yield "caveats", pc.if_else(pc.equal(text, ""), None, text)
        if cohort.origin.runs is not None and cohort.origin.runs[1].any():
            yield from cohort.origins(scores.row).items()
        if "source_id" in cohort.others.schema.names:
            yield "subject", cohort.subject_references().take(rows)
            yield "derived_from", _sources(cohort, scores)
        yield from ((name, cells.take(rows)) for name, cells in self.kept.items())


def with_kept_apart(result: ZScoresResult, scores: pa.Table) -> pa.Table:
    """With `input_` in front of each kept column that could be taken for an absent field."""
    kept = result.provenance.options["keep"] if result.provenance else ()
    lookalikes = set(copied_columns(kept)) & {one.name for one in fields(ScoreRow)} - {"group"}
    names = scores.column_names
    return scores.rename_columns({n: f"input_{n}" for n in lookalikes if f"input_{n}" not in names})


def _coded(cells: pa.Array, is_narrow: bool) -> pa.Array:
    """Text as a dictionary. A narrow column has under 128 texts, in all its blocks."""
    if pa.types.is_list(cells.type) and is_narrow:
        return pa.ListArray.from_arrays(cells.offsets, _coded(cells.flatten(), is_narrow))
    if cells.type != pa.string():
        return cells
    coded = cells.dictionary_encode()
    return coded.cast(pa.dictionary(pa.int8(), pa.string())) if is_narrow else coded


def _flags(scores: Scores) -> dict[str, Bools]:
    flags = {**scores.flags, "extreme": np.abs(scores.z) > EXTREME_Z}
    for caveat, raised in scores.caveats.items():
        flags[caveat.code] = flags.get(caveat.code, False) | raised
    return flags


def _chosen(choices: Mapping[str, Bools], size: int) -> pa.Array:
    """For each of `size` items, the list of the texts that are true of it."""
    texts = tuple(text for text, where in choices.items() if np.count_nonzero(where))
    codes = sum((choices[t] * (1 << bit) for bit, t in enumerate(texts)), np.zeros(size, np.int64))
    if len(texts) <= _FEW_TEXTS:
        return _subsets(texts, range(1 << len(texts))).take(pa.array(codes))
    met, places = np.unique(codes, return_inverse=True)
    return _subsets(texts, tuple(met.tolist())).take(pa.array(places))


@lru_cache(maxsize=256)
def _subsets(texts: tuple[str, ...], codes: Sequence[int]) -> pa.Array:
    """For each code, the texts whose bits it has."""
    subsets = [[text for bit, text in enumerate(texts) if code >> bit & 1] for code in codes]
    return pa.array(subsets, pa.list_(pa.string()))


def _sources(cohort: Cohort, scores: Scores) -> pa.Array:
    """The Observations behind each score: its own, or a height's and a weight's."""
    is_bmi, is_for_height = (
        np.asarray(pc.equal(scores.measure, name).fill_null(False))
        for name in ("bmi", WEIGHT_FOR_HEIGHT)
    )
    paired = is_for_height | (is_bmi & cohort.derived_bmi[scores.row])
    both = [cohort.height_row[scores.row], cohort.weight_row[scores.row]]
    rows, references = np.where(paired, both, scores.row).T, cohort.source_references()
    used = np.asarray(references.is_valid())[rows]
    used[:, 1] &= rows[:, 0] != rows[:, 1]
    return pa.ListArray.from_arrays(
        np.append(0, used.sum(axis=1).cumsum()), references.take(rows[used])
    )
