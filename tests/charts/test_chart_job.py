"""The chart job by the papers' methods, and its result as a reference."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from auxo.shared.charts.chart_set import ChartSet
from auxo.shared.cohort.cohort import SEXES
from auxo.shared.cohort.read import read_frame
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.jobs.kinds import chart as chart_job
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.export import export_lms
from auxo.shared.references.reference import GrowthReference
from auxo.shared.references.upload import read_lms_table
from auxo.shared.reports.figures import render
from auxo.shared.reports.page import render_report
from auxo.shared.reports.tables import to_csv
from auxo.shared.reports.views import Selection
from tests.charts import simulate
from tests.charts.simulate import Truth

LEVELS = np.array([-2.0, 0, 2])
ODD_NAME = "<b>$x_{"


def gene(name, *args, **kwargs):
    table = simulate.frame(simulate.samples(1, *args, **kwargs))
    return table.assign(gene=name, id=f"{name}-" + table.id)


def chart_of(table, **options):
    return run_job("chart", read_frame(table), **{"criterion": "bic"} | options)


def codes(chart):
    return {notice.code for notice in chart.notices}


@pytest.fixture(scope="module")
def registry():
    young = gene("young boys", 90, truth=Truth(-1.5), boys=90, seed=2).query("age_years < 4")
    genes = [
        gene(ODD_NAME, 120, 3, Truth(-2, 0.1, sd=1.4)),
        young,
        gene("one", 1),
        gene("two", 2, 4),
    ]
    table = pd.concat([*genes, gene(None, 2)], ignore_index=True)
    table.loc[0, "sex"], table.loc[0:2, "id"] = "unknown", ["a", "b", "b"]
    table.loc[5, "height_cm"] *= 1.6
    return table


@pytest.fixture(scope="module")
def output(registry):
    return chart_of(registry, group_by="gene")


@pytest.fixture(scope="module")
def lms_output():
    table = pd.concat([gene("large", 900, boys=860), gene("small", 30)])
    return chart_of(table, method="lms", group_by="gene")


def test_it_finds_the_truth(output):
    model = output.result.charts[0].model
    assert (model.mean, model.sd) == ("age", "1")
    for found, truth in zip(model.coefficients, (-2.9, 0.1, np.log(1.4)), strict=True):
        assert found.estimate == pytest.approx(truth, abs=3 * found.standard_error)


def test_every_row_is_used_or_listed(registry, output):
    result = output.result
    skipped = {skip.group: skip.reason for skip in result.skipped}
    assert skipped == {"one": "too_few_rows", "two": "too_few_children"}
    listed = {r.row: r.reason for item in result.charts + result.skipped for r in item.excluded}
    assert (listed[1], listed[6]) == ("unknown_sex", "outlier")
    assert result.excluded["reason"].to_pylist() == ["missing_group"] * 2
    rows = [
        *listed,
        *result.excluded["row"].to_pylist(),
        *output.tables["points"]["row"].to_pylist(),
    ]
    assert sorted(rows) == list(range(1, len(registry) + 1))


def test_notices(output):
    assert codes(output.result.charts[0]) == set()
    assert codes(output.result.charts[1]) == {"few_children", "sex_absent", "ages_not_covered"}
    found = simulate.samples(1, 200, 2, boys=2)
    skewed = simulate.frame(replace(found, z=np.exp(found.z / 2))).query("~(5 < age_years < 11)")
    (chart,) = chart_of(skewed, repeated_measures="independent").result.charts
    assert codes(chart) == {"sex_thin", "age_gap", "skewness", "repeats_ignored"}


def test_pooling_several_genes_is_pointed_out():
    one, two = gene("a", 20), gene("b", 20)
    assert "groups_pooled" in codes(chart_of(pd.concat([one, two])).result)
    assert "groups_pooled" not in codes(chart_of(pd.concat([one, two]), group_by="gene").result)
    assert "groups_pooled" not in codes(chart_of(one).result)


def test_row_order_and_splitting_change_nothing(registry, monkeypatch):
    options = {"group_by": "gene", "specificity_runs": 12}
    whole = chart_of(registry, **options).result
    monkeypatch.setattr(chart_job, "_WORK_PER_PART", 40)
    cut = chart_of(registry.sample(frac=1, random_state=0), **options).result
    assert cut.fitted == whole.fitted
    assert [c.specificity for c in cut.charts] == [c.specificity for c in whole.charts]


def test_specificity_runs_use_the_charts_own_visits():
    (chart,) = chart_of(gene("g", 355, truth=Truth(-2)), specificity_runs=500).result.charts
    assert chart.specificity.runs == 500
    assert 0.95 <= chart.specificity.bic <= 0.99
    assert 0.40 <= chart.specificity.aic <= 0.60


def test_a_curved_trend_is_noticed():
    found = simulate.from_birth(1, 200, 4)
    table = simulate.frame(replace(found, z=found.z - 2.5 * np.exp(-found.age_years)))
    assert "curved_trend" in codes(chart_of(table).result.charts[0])
    assert "curved_trend" not in codes(chart_of(table, splines=True).result.charts[0])


def test_splines_follow_a_dip_in_infancy():
    found = simulate.samples(1, 400, 2)
    table = simulate.frame(replace(found, z=found.z - 2.5 * np.exp(-found.age_years / 2)))
    done = chart_of(table, splines=True)
    (chart,) = done.result.charts
    assert (len(chart.candidates), chart.model.mean) == (45, "s(age)")
    assert 3 < chart.model.df < 12
    points = done.tables["points"].to_pandas()
    assert points.query("corrected_age_years < 2").z.mean() == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize(("name", "group"), [("output", ODD_NAME), ("lms_output", "large")])
def test_a_child_on_a_centile_gets_its_z_after_a_trip_through_json(request, name, group):
    saved = codec.to_json(request.getfixturevalue(name).result.fitted)
    assert b"simulated-" not in saved
    fitted = codec.convert(msgspec.json.decode(saved), ChartSet)
    assert isinstance(fitted, GrowthReference)
    found = fitted.centiles("height", "male", LEVELS, np.array([7.3]), group)
    assert ((found.bands[0] < found.value) & (found.value < found.bands[1])).all()
    child = read_frame(pd.DataFrame({"sex": "M", "age_years": 7.3, "height_cm": found.value[:, 0]}))
    assert fitted.select([group]).score(child).z == pytest.approx(LEVELS)


def reasons_and_scores(output, rows):
    table = pd.DataFrame(rows, columns=["gene", "sex", "age_years", "measure", "value"])
    scores = output.result.fitted.score(read_frame(table), pa.array(table.gene.tolist()))
    assert (np.isnan(scores.z) == ~scores.reasons.ok).all()
    return scores.reasons.columns()["reason"].to_pylist(), scores


def test_no_child_is_scored_on_a_chart_that_is_not_its_own(output):
    reasons, scores = reasons_and_scores(
        output,
        [
            ("young boys", "M", 3, "height", 90),
            ("young boys", "M", 17, "height", 160),
            ("young boys", "F", 3, "height", 90),
            ("young boys", "M", 3, "weight", 13),
            ("one", "M", 3, "height", 90),
            ("other", "M", 3, "height", 90),
        ],
    )
    assert reasons == [None, None, "sex_not_covered", "no_chart", "no_chart", "unknown_group"]
    assert scores.flags["beyond_ages_seen"].tolist() == [False, True, *[False] * 4]
    baseline = output.result.fitted.baseline.reference.lms("height", 1.0, np.array([3.0]))
    assert scores.extras["baseline_z"][:1] == pytest.approx(baseline.z(90))


@pytest.mark.parametrize("method", ["lmsz", "lms"])
def test_scores_are_flagged_between_infants_and_one_lone_older_child(method):
    found = simulate.samples(1, 300, boys=300)
    ages = np.append(found.age_years[1:] / 17, 15)
    done = chart_of(simulate.frame(replace(found, age_years=ages)), method=method)
    child = pd.DataFrame({"sex": "M", "age_years": [0.5, 8], "height_cm": [68, 128]})
    scores = done.result.fitted.score(read_frame(child))
    assert scores.flags["beyond_ages_seen"].tolist() == [False, True]


def test_lms_does_not_depend_on_the_order_of_rows_without_ids():
    table = gene("g", 150, 3, boys=150)
    table.loc[table.age_years > 6, "id"] = None
    one, other = (chart_of(rows, method="lms").result.fitted for rows in (table, table[::-1]))
    assert codec.to_json(one) == codec.to_json(other)


@pytest.mark.parametrize("criterion", ["bayes", "bic"])
def test_an_export_on_the_cdc_baseline_reads_back(criterion):
    table = simulate.frame(simulate.samples(1, 80, truth=Truth(-1, sd=1.3)), ["bmi"])
    fitted = chart_of(table, baseline="cdc", criterion=criterion).result.fitted
    export, levels = export_lms(fitted), np.linspace(-3, 3, 25)
    uploaded, errors = read_lms_table(to_csv(export.table)), []
    for male, sex in enumerate(SEXES):
        found = fitted.centiles("bmi", sex, levels)
        errors.append(uploaded.lms("bmi", male, found.age_years).z(found.value) - levels[:, None])
    assert np.nanmax(np.abs(errors)) <= export.max_z_error + 1e-3 < 0.02


def test_curves_need_a_group_and_stop_near_the_ages_seen(output):
    fitted = output.result.fitted
    with pytest.raises(InputError, match="give `group`"):
        fitted.centiles("height", "male", LEVELS)
    with pytest.raises(NotFoundError, match="this sex"):
        fitted.centiles("height", "female", LEVELS, None, "young boys")
    assert fitted.centiles("height", "male", LEVELS, None, "young boys").age_years.max() < 4.3
    asked = fitted.centiles("height", "male", LEVELS, np.array([17.0]), "young boys")
    assert "beyond_ages_seen" in codes(asked)
    assert fitted.groups()["one"] == 0


def test_bridged_joins_leave_no_step_at_four(real):
    table = pd.read_csv(real / "data/dutch_boys_height_head.csv").rename_axis("id").reset_index()
    points = chart_of(table, measures=["head_circumference"]).tables["points"].to_pandas()
    before, after = (points.query(f"{a} <= corrected_age_years < {a + 2}").z for a in (2, 4))
    assert abs(before.mean() - after.mean()) < 0.5


@pytest.mark.parametrize(("joins", "low", "high"), [("bridge", 0, 0.01), ("keep", 1, 3)])
def test_joins(joins, low, high):
    table = simulate.frame(simulate.samples(1, 60), ["head_circumference"])
    fitted = chart_of(table, joins=joins).result.fitted
    found = fitted.centiles("head_circumference", "male", np.zeros(1), np.array([3.9999, 4]))
    assert low <= np.ptp(found.value) < high


def test_lms_fits_each_sex_that_is_large_enough(lms_output):
    (chart,), (skip,) = lms_output.result.charts, lms_output.result.skipped
    assert ([fit.sex for fit in chart.lms], chart.n, len(chart.excluded)) == (["male"], 860, 40)
    assert "LMSz" in skip.message
    rows = [("large", "F", 9, "height", 130), ("large", "M", 19, "height", 170)]
    assert reasons_and_scores(lms_output, rows)[0] == ["sex_not_covered", "age_not_covered"]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.head(3), {}, "at least 5"),
        (lambda t: t.assign(height_cm=[100, *["tall"] * 29]), {}, "Left out"),
        (lambda t: t.drop(columns="id"), {}, "`repeated_measures: independent`.*`id`"),
        (lambda t: t, {"group_by": "variant"}, "variant"),
        (lambda t: t, {"measures": ["weight"]}, "has no weight"),
        (lambda t: t, {"method": "lms"}, "lmsz"),
        (lambda t: t, {"method": "lms", "specificity_runs": 5}, "specificity_runs"),
        (lambda t: t, {"specificity_runs": 100_000}, "AUXO_MAX_FITS"),
    ],
)
def test_refusals_name_their_cause(change, options, cause):
    with pytest.raises(InputError, match=cause):
        chart_of(change(gene("g", 30)), **options)


@pytest.mark.parametrize("name", ["output", "lms_output"])
def test_views(request, name):
    done = request.getfixturevalue(name)
    views = chart_job.KIND.views(done.result.provenance.options)
    for table in views.tables.values():
        assert to_csv(table(done, Selection())).count(b"\n") > 1
    first = Selection(done.result.charts[0].group, sex="male")
    for figure in views.figures.values():
        assert b"<svg" in render(figure(done, first), "svg")
        with pytest.raises(NotFoundError):
            figure(done, Selection("other"))
    page = render_report(views, done, Selection())
    assert "Skipped charts" in page
    assert ODD_NAME not in page


def test_a_job_whose_every_chart_is_skipped_still_has_a_report():
    done = chart_of(gene("g", 2, 4))
    views = chart_job.KIND.views(done.result.provenance.options)
    assert "at least 3 children" in render_report(views, done, Selection())
    assert all(to_csv(table(done, Selection())) for table in views.tables.values())
    assert reasons_and_scores(done, [("g", "M", 3, "height", 90)])[0] == ["unknown_group"]


def test_the_lmsz_curves_beside_an_lms_chart_are_fitted_by_the_job(lms_output):
    (stored,) = lms_output.result.lmsz_comparison
    (direct,) = chart_of(
        gene("large", 900, boys=860).query("sex == 'male'"), criterion="bic", group_by="gene"
    ).result.fitted.lmsz
    assert stored == direct


def test_convergence_reaches_the_result(output, lms_output):
    searches = output.result.charts[0].model, lms_output.result.charts[0].lms[0]
    assert all(one.convergence.converged and one.convergence.iterations > 1 for one in searches)


def test_any_numeric_column_can_be_charted_by_lms():
    table = gene("g", 400, boys=400).rename(columns={"height_cm": "arm_span"})
    fitted = chart_of(table, method="lms", measures=["arm_span"]).result.fitted
    found = fitted.centiles("arm_span", "male", LEVELS, np.array([7.3]))
    child = read_frame(pd.DataFrame({"sex": "M", "age_years": 7.3, "arm_span": found.value[:, 0]}))
    assert fitted.score(child).z == pytest.approx(LEVELS)


@pytest.mark.parametrize("column", ["height_cm", "arm_span"])
def test_lms_leaves_out_and_lists_gross_errors(column):
    true = gene("g", 600, boys=600).rename(columns={"height_cm": column})
    table, wrong = true.copy(), np.arange(5, 600, 25)
    table.loc[wrong, column] *= np.resize([1.5, 0.45], len(wrong))
    options = {"method": "lms", "measures": [column.removesuffix("_cm")]}
    found, right = (chart_of(rows, **options).result for rows in (table, true))
    assert {row.row - 1 for row in found.charts[0].excluded} == set(wrong)
    ours, truth = (
        one.fitted.centiles(options["measures"][0], "male", LEVELS, np.array([2.0, 8, 15])).value
        for one in (found, right)
    )
    assert ours == pytest.approx(truth, rel=0.01)
    assert "outliers_kept" not in codes(found.charts[0])
    assert chart_of(table, clean=False, **options).result.charts[0].n == 600


def test_the_papers_charts_have_findings_and_scores_with_limits(output, lms_output):
    assert output.result.charts[0].differs_from_baseline is True
    assert lms_output.result.charts[0].differs_from_baseline is False
    for done, group in ((output, ODD_NAME), (lms_output, "large")):
        chart, fitted = done.result.charts[0], done.result.fitted.select([group])
        found = fitted.centiles("height", "male", np.zeros(1), np.array([7.3]))
        limits = [limit.item() for limit in (found.value, *found.bands)]
        scores = fitted.score(
            read_frame(pd.DataFrame({"sex": "M", "age_years": 7.3, "height_cm": limits}))
        )
        own = [scores.extras[name][0] for name in ("z_upper", "z_lower")]
        assert own == pytest.approx(-scores.z[1:], abs=0.01)
        assert scores.z[2] - scores.z[1] < chart.precision < 2
        assert "height" in chart.summary


def test_heights_are_charted_in_the_position_of_their_age():
    table = gene("g", 40).query("age_years > 3")
    lying = table.assign(height_cm=table.height_cm + 0.7, position="lying")
    one, other = (chart_of(rows).tables["points"]["z"].to_numpy() for rows in (table, lying))
    assert one == pytest.approx(other)


def test_a_measure_that_the_baseline_lacks_is_skipped_for_that_reason():
    table = gene("g", 30)
    (skip,) = chart_of(table.assign(sitting_height_cm=0.55 * table.height_cm)).result.skipped
    assert (skip.measure, skip.reason) == ("sitting_height", "measure_not_covered")
    with pytest.raises(InputError, match="Chart BMI"):
        chart_of(table.assign(weight_kg=20), measures=["weight_for_height"])
