"""Screening children who were left out of the standard, for the tests and the benchmarks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from auxo.shared.cohort.read import read_frame
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.builtin import builtin
from tests.standards.simulate import thinned


def build(frame, **options):
    return run_job("standard", read_frame(frame), **options)


def screen(frame, standard, **options):
    """The result's children, as a data frame. Its lists become Python's only if they are read."""
    output = run_job("screenings", read_frame(frame), standard=standard, **options)
    return output.result.children.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
    )


def real_cohort(folder, name, measure="height"):
    """The rows that have the measure."""
    frame = pd.read_csv(folder / f"data/{name}.csv", dtype={"id": str})
    if "age_days" in frame:
        frame["age_years"] = frame.pop("age_days") / 365.25
    return frame.dropna(subset=["height_cm", "weight_kg"] if measure == "bmi" else ["height_cm"])


def draws(frame, visits, count=20):
    """`count` copies of each child, each with its own few visits."""
    copies = frame.merge(pd.Series([f"/{n}" for n in range(count)], name="draw"), how="cross")
    return thinned(copies.assign(id=copies.id + copies.pop("draw")), visits)


def flagged(children):
    return (children.verdict.dropna() != "usual").mean()


@dataclass(frozen=True)
class Trial:
    """Standards, each with the children left out of it, at the ages that it covers."""

    folds: list

    @classmethod
    def of(cls, frame, folds=10, visits=None, **options):
        """`visits` thins the children in each standard."""
        fold = frame.groupby("id").ngroup() % folds
        pairs = []
        for number in range(folds):
            rest = frame[fold != number]
            standard = build(rest if visits is None else thinned(rest, visits, number), **options)
            ages = standard.result.standards[0].ages_years
            inside = frame.age_years.between(ages[0], ages[-1])
            pairs.append((standard, frame[(fold == number) & inside]))
        return cls(pairs)

    def screen(self, change=lambda frame: frame, **options):
        screened = (screen(change(frame), standard, **options) for standard, frame in self.folds)
        return pd.concat(screened, ignore_index=True)

    def false_alarms(self, visits=None, **options):
        change = (lambda frame: draws(frame, visits)) if visits else (lambda frame: frame)
        return flagged(self.screen(change, **options))

    def adult_heights(self):
        """From visits to 9 years: the RMSE at 18, that of carrying z forward, and coverage."""
        adults = pd.concat(frame[frame.age_years == 18] for _, frame in self.folds)
        children = self.screen(lambda frame: frame[frame.age_years <= 9]).merge(adults)
        predicted = pd.DataFrame([curve[-1] for curve in children.curve])
        last_z = np.array([measurements[-1]["z"] for measurements in children.measurements])
        male = (children.sex == "male").to_numpy(float)
        carried = builtin("uk-who").lms("height", male, np.full(len(male), 18.0)).value(last_z)
        ours, theirs = (
            np.mean((one - children.height_cm) ** 2) for one in (predicted.value, carried)
        )
        covered = children.height_cm.between(predicted.lower, predicted.upper)
        return np.sqrt(ours), np.sqrt(theirs), covered.mean()


def typos_found(children, planted):
    """The share of planted typos that are marked suspect."""
    found = {
        (child.id, one["value"])
        for child in children.itertuples()
        for one in child.measurements
        if one["suspect"]
    }
    typos = planted[planted.typo]
    return np.mean([pair in found for pair in zip(typos.id, typos.height_cm, strict=True)])
