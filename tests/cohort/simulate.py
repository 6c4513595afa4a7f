"""Simulated clinic visits, for tests and benchmarks of the reader. No real child is in them."""

import numpy as np
import pandas as pd

_AGES_YEARS = [0, 0.5, 1, 2, 5, 10, 14, 18]
_HEIGHTS_CM = [50, 67, 75, 87, 110, 138, 162, 170]


def visits(children, per_child=4, seed=0, oldest_years=18):
    """id, sex, birth_date, date, age_days, height_cm and weight_kg, in no order."""
    rng = np.random.default_rng(seed)
    child = rng.permutation(np.repeat(np.arange(children), per_child))
    age_days = rng.integers(0, int(365 * oldest_years), len(child))
    born = (np.datetime64("2000-01-01") + rng.integers(0, 2000, children))[child]
    height = np.interp(age_days / 365.25, _AGES_YEARS, _HEIGHTS_CM)
    height *= rng.normal(1, 0.04, children)[child]
    weight = rng.normal(17, 1.5, len(child)) * (height / 100) ** 2
    return pd.DataFrame(
        {
            "id": np.char.mod("%07d", np.arange(children))[child],
            "sex": rng.choice(["female", "male"], children)[child],
            "birth_date": born,
            "date": born + age_days,
            "age_days": age_days,
            "height_cm": height.round(1),
            "weight_kg": weight.round(2),
        }
    )


def wide(frame):
    years = (frame.age_days / 365.25).round(4)
    return frame[["id", "sex"]].assign(
        age_years=years, height_cm=frame.height_cm, weight_kg=frame.weight_kg
    )


def dated(frame):
    return frame.drop(columns="age_days")


def long(frame):
    measures = frame.rename(columns={"height_cm": "height", "weight_kg": "weight"})
    return measures.melt(["id", "sex", "age_days"], ["height", "weight"], "measure")


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()
