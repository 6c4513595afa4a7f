"""z-scores and centiles against a table, a fitted chart or a norm."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.listing import copied_columns
from auxo.shared.cohort.measures import MEASURES, Measure
from auxo.shared.cohort.variables import Variable
from auxo.shared.core.arrays import Bools
from auxo.shared.core.errors import InputError, InputErrors
from auxo.shared.core.notices import Notice
from auxo.shared.core.options import invalid_option
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.references.reference import Reference, Scores
from auxo.shared.references.scoring import Scoring
from auxo.shared.references.summary import band_sums, digest
from auxo.shared.references.z_scores import ScoreTable, ZScoresOptions, ZScoresResult
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.z_scores import VIEWS

_READ_WHOLE_BYTES = 200 * 2**20  # a larger table is summarised now, so no report need read it


class ZScores(Kind[ZScoresOptions, ZScoresResult, ZScoresResult]):
    name = "z-scores"
    summary = "Score measurements against a reference, a fitted chart or a norm."
    options = ZScoresOptions
    example: ClassVar[Mapping[str, Any]] = {"reference": "uk-who"}
    piece = result = ZScoresResult
    immediate = True

    def split(self, task: Task[ZScoresOptions]) -> Sequence[Part]:
        task.options.refuse_unusable(_reference(task))
        task.options.require_group([_reference(task)])
        scoring, table = task.prepared(_scoring), task.prepared(_table)
        _check_measures(task, scoring)
        size = table.estimated_bytes(len(task.cohort.measurements.row))
        task.limits.check("max_answer_bytes", size, "bytes in the answer")
        if not task.limits.is_immediate:  # such a call's answer shows each reason at once
            _require_a_score(scoring)
        return [Part(fits=0)]

    def run(self, task: Task[ZScoresOptions], spec: Any) -> ZScoresResult:
        scoring, table = task.prepared(_scoring), task.prepared(_table)
        scores = pa.concat_tables([table.of(block) for block in _blocks(task, scoring)])
        return ZScoresResult(scores=scores, notices=_measures_left_out(scoring))

    def combine(
        self, task: Task[ZScoresOptions], pieces: Sequence[ZScoresResult]
    ) -> Output[ZScoresResult]:
        (result,) = pieces
        if len(result.scores) < 1000 or result.scores.nbytes <= _READ_WHOLE_BYTES:
            return Output(result)
        beside = {
            "band_sums": band_sums(result.scores, task.cohort.child),
            "digest": digest(result.scores),
        }
        return Output(result, beside)

    def views(self, options: Mapping[str, Any]) -> Views[ZScoresResult]:
        return VIEWS

    def columns_used(self, task: Task[ZScoresOptions]) -> set[str]:
        scored = [one.name for one in _norm_columns(task)] or task.prepared(_scoring).measures
        named = (*task.options.keep, task.options.group_by, task.options.subgroup_by)
        return {*scored, "date", "source_id", *filter(None, named)}


def _reference(task: Task[ZScoresOptions]) -> Reference:
    return cast(Reference, task.sources["reference"])  # the option's role is checked already


def _scoring(task: Task[ZScoresOptions]) -> Scoring:
    options, groups = task.options, task.prepared(_table).groups
    return Scoring(
        _reference(task),
        task.cohort,
        groups.get("group"),
        groups.get("subgroup"),
        options.measures,
        options.gestation_correction,
    )


def _table(task: Task[ZScoresOptions]) -> ScoreTable:
    """Reading each column refuses one that is missing."""
    cohort, groups = task.cohort, {}
    for name in ("group", "subgroup"):
        if (column := getattr(task.options, f"{name}_by")) is not None:
            groups[name] = cohort.labels(column)
        elif (one := getattr(task.options, name)) is not None:
            groups[name] = pa.repeat(one, len(cohort))
    kept = {name: cohort.labels(name) for name in copied_columns(task.options.keep)}
    return ScoreTable(cohort, groups, kept)


def _blocks(task: Task[ZScoresOptions], scoring: Scoring) -> Iterator[Scores]:
    if not task.options.clean:
        yield from scoring.blocks()
        return
    suspect, start = _suspect(scoring), 0
    for block in scoring.blocks():
        part = slice(start, start := start + len(block.z))
        judged = block.reasons.ok & ~np.isnan(block.corrected_age_years)  # cleaning needs an age
        yield replace(block, flags={**block.flags, "suspect": suspect[part] & judged})


def _suspect(scoring: Scoring) -> Bools:
    """Cleaning's doubt of each score's value. A child is judged on the chart that scores it."""
    from auxo.shared.cleaning import judge
    from auxo.shared.tracking.yardstick import Yardstick

    reference: Any = scoring.reference
    if scoring.groups is None:
        judgement = judge(scoring.cohort, yardsticks=[Yardstick.of(reference)])
    else:
        charted = reference.groups()
        names = [name for name in scoring.groups.unique().to_pylist() if name and charted.get(name)]
        group = pc.index_in(scoring.groups, pa.array(names, pa.string())).fill_null(-1)
        yardsticks = [Yardstick.of(reference, name) for name in names]
        judgement = judge(scoring.cohort, group.to_numpy().astype(np.int64), yardsticks)
    return judgement.suspect[scoring.entries]


def _norm_columns(task: Task[ZScoresOptions]) -> list[Variable]:
    if not task.prepared(_scoring).is_norm:
        return []
    norm: Any = _reference(task)
    return [norm.outcome, *norm.stratified_by, *norm.covariates]


def _given(task: Task[ZScoresOptions], *options: str) -> list[str]:
    return [option for option in options if getattr(task.options, option) not in (None, False)]


def _check_measures(task: Task[ZScoresOptions], scoring: Scoring) -> None:
    for variable in _norm_columns(task):
        variable.read(task.cohort)
    if scoring.is_norm:
        for option in _given(task, "measures", "gestation_correction", "clean"):
            message = (
                f"A norm scores its own outcome, at the age since birth: leave out `{option}`."
            )
            raise invalid_option(message, option)
    absent = []
    for name in task.options.measures or ():
        try:
            task.cohort.require_measure(name)
        except InputError as error:
            if name not in MEASURES:
                raise
            absent.append(error)
    if absent and len(absent) == len(task.options.measures or ()):  # one file may lack one
        raise absent[0]


def _require_a_score(scoring: Scoring) -> None:
    """Refuse a job that can score nothing, with each cause, its count and its first row."""
    counts, first_row = Counter[Notice](), dict[Notice, int]()
    for block in scoring.bare_blocks():
        if block.reasons.ok.any():
            return
        indexes, firsts, sizes = np.unique(block.reasons.index, True, False, True)
        for index, first, size in zip(indexes, firsts, sizes, strict=True):
            counts[reason := block.reasons.known[index]] += int(size)
            first_row.setdefault(reason, int(block.row[first]))
    faults = [
        InputError(
            reason.code,
            f"{reason.message} That is so of {counted(count, 'measurement')}, "
            f"starting at {scoring.data.where(first_row[reason])}.",
            row=first_row[reason] + 1,
        )
        for reason, count in counts.most_common()
    ]
    error = InputErrors.of(faults or [InputError("no_rows", "The data has no rows.")])
    error.message = f"No measurement can be scored. {error.message}"
    raise error


def _measures_left_out(scoring: Scoring) -> list[Notice]:
    """By default, a measure beyond the usual four is scored only if the reference has it."""
    if scoring.is_norm or scoring.asked_measures or isinstance(scoring.entries, slice):
        return []
    names = (name for name in scoring.data.measures if name not in scoring.measures)
    lacking = " or ".join(Measure.named(name).wording for name in names)
    return [Notice(MEASURE_NOT_COVERED, f"The reference has no {lacking}, so that is not scored.")]


KIND = ZScores()
