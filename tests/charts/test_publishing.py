"""No published curve rests on fewer children than the floor."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from auxo.shared.cohort.read import read_frame
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.jobs.publishing import for_publication
from auxo.shared.jobs.runner import run_job
from tests.charts import simulate


def gene(name, children, boys, sex_gap=0.0, measures=("height",)):
    found = simulate.samples(1, children, 2, boys=boys)
    z = np.resize([0.8, 1, -1, -0.8, 0.1, -0.1], 2 * children) + sex_gap * (found.male - 0.5)
    table = simulate.frame(replace(found, z=z), measures)
    return table.assign(gene=name, id=name + table.id)


@pytest.fixture(scope="module")
def fitted():
    few_weights = gene("few weights", 12, 6, measures=("height", "weight"))
    few_weights.loc[6:, "weight_kg"] = np.nan
    genes = [few_weights, gene("one boy", 12, 1), gene("alike", 6, 3), gene("apart", 6, 3, 3.0)]
    table = pd.concat([*genes, gene("small", 4, 2)])
    return run_job("chart", read_frame(table), group_by="gene").result.fitted


def test_each_small_chart_is_listed_and_left_out(fitted):
    published, left_out = for_publication(fitted, None, None)
    assert {(out.group, out.measure, out.sex, out.children) for out in left_out} == {
        ("small", None, None, 4),
        ("few weights", "weight", "male", 3),
        ("few weights", "bmi", "male", 3),
        ("one boy", "height", "male", 1),
        ("apart", "height", "female", 3),
        ("apart", "height", "male", 3),
    }
    assert list(published.groups()) == ["alike", "few weights", "one boy"]
    assert len(published.describe().coverage) == 5
    with pytest.raises(NotFoundError):
        published.centiles("height", "male", np.zeros(1), None, "one boy")


def test_what_is_published_scores_as_before_and_the_rest_not_at_all(fitted):
    rows = read_frame(pd.DataFrame({"sex": ["F", "M"], "age_years": 7, "height_cm": 120}))
    groups = pa.array(["one boy"] * 2)
    scores = for_publication(fitted, None, None)[0].score(rows, groups)
    assert scores.z[0] == fitted.score(rows, groups).z[0]
    assert scores.reasons.columns()["reason"].to_pylist() == [None, "sex_not_covered"]


def test_a_named_group_has_no_floor_unless_one_is_given(fitted):
    assert for_publication(fitted, "apart", None)[1] == []
    with pytest.raises(InputError, match="nothing to publish"):
        for_publication(fitted, "apart", 5)


def test_each_sex_of_an_lms_chart_stands_alone():
    table = simulate.frame(simulate.samples(1, 300, boys=120))
    fitted = run_job("chart", read_frame(table), method="lms").result.fitted
    published, (left_out,) = for_publication(fitted, None, 150)
    assert ([one.sex for one in published.lms], left_out.sex) == (["female"], "male")
