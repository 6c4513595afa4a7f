"""The default chart, on simulated disorders whose true charts are known."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, skew

from auxo.shared.charts import grouping
from auxo.shared.charts.bayes import whitening
from auxo.shared.charts.bayes.median import MedianFit
from auxo.shared.charts.bayes.monotone import never_falling
from auxo.shared.charts.bayes.prior import SIZES_SD, Prior
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.chart_set import ChartSet
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from auxo.shared.jobs.kinds import chart as chart_job
from auxo.shared.jobs.runner import run_job
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.export import export_lms
from auxo.shared.references.segments import LmsCurve, Segment
from auxo.shared.references.table import LmsReference
from auxo.shared.references.upload import read_lms_table
from auxo.shared.reports.tables import to_csv
from auxo.shared.reports.views import Selection
from tests.charts import disorders, simulate
from tests.charts.disorders import Trial, fit, moved, read, registry

LEVELS = np.array([-2.0, 0, 2])
UK = Baseline("uk-who", True).reference
SHORT = moved("height", [-1.2, -3, -4, -4.8, -5, -5, -5.3, -5.8], 1.1)
OBESE = moved("bmi", [1, 1.2, 1.4, 1.7, 2.1, 2.3, 2.3, 2.3], 1.4, ratio=True)


def centiles(fitted, measure, sex, ages, z=LEVELS, **names):
    return fitted.centiles(measure, sex, np.array(z, float), np.array(ages, float), **names).value


def score(fitted, **columns):
    return fitted.score(read(pd.DataFrame(columns)))


def codes(chart):
    return {notice.code for notice in chart.notices}


@pytest.fixture(scope="module")
def short():
    return fit(registry(SHORT, 150))


def test_the_average_over_priors_is_exact():
    prior, generator = Prior.on(Scale.of(UK, "height")), np.random.default_rng(0)
    design = prior.basis[generator.integers(len(prior.basis), size=12)]
    y = generator.normal(-2, 1, 12)
    found = MedianFit.of(prior, (design.T @ design)[None], (design.T @ y)[None])
    evidence, means = [], []
    for root in prior.roots:
        for size in SIZES_SD:
            between = size**2 * root @ root.T @ design.T
            covariance = design @ between + np.eye(12)
            evidence.append(multivariate_normal(cov=covariance).pdf(y))
            means.append(between @ np.linalg.solve(covariance, y))
    joint = prior.probabilities.ravel() * evidence
    null = multivariate_normal(cov=np.eye(12)).logpdf(y)
    assert prior.probabilities.sum() == pytest.approx(1)
    assert found.log_bayes_factor[0] == pytest.approx(np.log(joint.sum()) - null)
    assert found.coefficients[0] == pytest.approx(joint @ means / joint.sum())


def test_the_filter_whitens_as_the_dense_covariance_does():
    generator, child = np.random.default_rng(1), np.repeat([0, 1, 2], [2, 5, 1])
    ages, extra = np.sort(generator.uniform(0, 15, 8)), generator.uniform(0, 1, 8)
    columns, correlation = generator.normal(size=(8, 3)), np.array([[0.1, 0.4, 0.7]])
    (block,) = whitening.VisitBlock.blocks(np.zeros(8, int), Runs.of(child), ages)
    apart = np.abs(ages[:, None] ** 0.5 - ages**0.5)
    dense = (child[:, None] == child) * (0.4 + 0.5 * np.exp(-0.7 * apart)) + 0.1 * np.eye(8)
    white = block.whitened(columns, extra, correlation)
    assert white.T @ white == pytest.approx(
        columns.T @ np.linalg.solve(dense + np.diag(extra), columns)
    )
    assert block.shares(correlation) == pytest.approx(1 / (dense**2).sum(axis=1))


def test_a_curved_truth_is_followed_far_better_than_by_bic():
    table = registry(SHORT, 40, 12)
    ours, papers = Trial.of(SHORT, table), Trial.of(SHORT, table, criterion="bic")
    assert ours.error < 0.45 * papers.error
    assert 0.88 < ours.covered < 0.99
    assert 0.03 < ours.outside < 0.07


def test_with_five_children_the_lines_still_hold_new_patients():
    shifted = moved("height", -2.0, 1.15)
    trial = Trial.of(shifted, registry(shifted, 5, 60))
    assert 0.03 < trial.outside < 0.07
    assert 0.90 < trial.covered < 0.98


@pytest.mark.parametrize(("genes", "children", "seen"), [(30, 30, 12), (150, 8, 2)])
def test_healthy_cohorts_get_the_baseline(genes, children, seen):
    trial = Trial.of(moved("height", 0.0), simulate.frame(simulate.samples(genes, children, seen)))
    assert trial.differs <= 0.08
    assert trial.error < 0.25


def test_the_summary_says_what_a_geneticist_would(short):
    (chart,) = short.charts
    women = centiles(short.fitted, "height", "female", [20], [0]).item()
    assert women == pytest.approx(SHORT.value(np.zeros(1), np.array([17.0]), np.zeros(1)), abs=3)
    assert chart.summary.startswith(f"Median adult height is about {women:.0f} cm in women and")
    assert "SD below the population; most of the gap opens before two years." in chart.summary
    assert (chart.differs_from_baseline, chart.notices) == (True, [])
    assert "s(age)" in chart.model.mean


def test_few_children_widen_the_chart_and_say_so(short):
    few = fit(registry(moved("height", -0.3), 6))
    (chart,) = few.charts
    assert chart.summary.startswith("These data cannot tell this group's height from the pop")
    assert "could be out by" in chart.summary
    assert (chart.differs_from_baseline, "few_children" in codes(chart)) == (False, True)
    assert chart.precision > 2 * fit(registry(moved("height", -0.3), 150)).charts[0].precision
    vague, sharp = (
        score(one.fitted, sex=["M"], age_years=6, height_cm=cm)
        for one, cm in ((few, 114), (short, 91))
    )
    for found in (vague, sharp):
        assert found.extras["z_lower"] < found.z < found.extras["z_upper"]
    widths = [found.extras["z_upper"] - found.extras["z_lower"] for found in (vague, sharp)]
    assert widths[0] > 2 * widths[1]
    assert ([notice.code for notice in vague.caveats], sharp.caveats) == (["few_children"], {})


@pytest.mark.parametrize("baseline", ["uk-who", "cdc"])
@pytest.mark.parametrize("disorder", [SHORT, OBESE], ids=["height", "bmi"])
def test_a_child_on_a_centile_gets_its_z_after_a_trip_through_json(disorder, baseline):
    saved = codec.to_json(fit(registry(disorder, 20), baseline=baseline).fitted)
    assert b"simulated-" not in saved
    fitted, levels = codec.convert(msgspec.json.decode(saved), ChartSet), np.arange(-4.0, 5)
    values = {
        simulate.COLUMNS[disorder.measure]: centiles(
            fitted, disorder.measure, "male", [7.31], levels
        )[:, 0]
    }
    assert score(fitted, sex="M", age_years=7.31, **values).z == pytest.approx(levels)


@pytest.mark.parametrize("options", [{}, {"joins": "keep"}, {"baseline": "cdc"}])
def test_no_centile_falls_crosses_or_vanishes(options):
    shrinking = moved("head_circumference", [0, -1, -2, -3, -5, -8, -10, -13], 1.3)
    for disorder in (shrinking, OBESE, moved("height", [3, 4, 5, 6, 7, 6, 4, 1], 1.4)):
        for children in (4, 40):
            assert disorders.faults(fit(registry(disorder, children, 3), **options).fitted) == []


@given(st.integers(0, 10**6))
def test_any_curves_are_made_to_rise(seed):
    steps, sd, error = np.random.default_rng(seed).uniform(0.01, 2, (3, 4, 30))
    median, sd = never_falling(60 + (steps - 0.8).cumsum(axis=1), sd, error, 4)
    assert (sd > 0).all()
    assert (np.diff(median + np.linspace(-4, 4, 9)[:, None, None] * sd) > -1e-9).all()


def test_standing_still_takes_its_step_from_height(short):
    lying, standing = centiles(short.fitted, "height", "male", [2 - 1e-5, 2], [0])[0]
    assert 0.4 < lying - standing < 0.7


def test_severe_obesity_has_a_usable_scale():
    fitted = fit(registry(OBESE, 60)).fitted
    truth = OBESE.value(np.ones(3), np.full(3, 10.0), LEVELS)
    assert centiles(fitted, "bmi", "male", [10])[:, 0] == pytest.approx(truth, rel=0.12)
    assert score(fitted, sex=["M"], age_years=10, bmi=100).z > 4


@pytest.mark.parametrize(("measure", "slant"), [("height", -3), ("height", 3), ("weight", -3)])
def test_a_skew_that_the_baseline_lacks_is_followed(measure, slant):
    disorder = replace(moved(measure, -1.5, 1.2), slant=slant)
    result = fit(registry(disorder, 1000).assign(gestation_weeks=40))
    assert codes(result.charts[0]) == set()
    truth = {simulate.COLUMNS[measure]: disorder.value(np.ones(3), np.full(3, 6.0), LEVELS)}
    assert score(result.fitted, sex="M", age_years=6, **truth).z == pytest.approx(LEVELS, abs=0.25)
    assert disorders.faults(result.fitted) == []
    export = export_lms(result.fitted)
    uploaded, found = (
        read_lms_table(to_csv(export.table)),
        centiles(result.fitted, measure, "male", [6]),
    )
    assert uploaded.lms(measure, 1.0, np.array([6.0])).z(found)[:, 0] == pytest.approx(
        LEVELS, abs=0.02
    )


@pytest.mark.parametrize("stray_z", [-5, 5])
def test_a_few_stray_values_are_pointed_out_and_skew_no_chart(stray_z):
    generator, genes, children = np.random.default_rng(0), 20, 150
    z = generator.standard_normal((genes, children))
    z[:, :3] = stray_z
    ages = generator.uniform(1, 17, z.size)
    heights = moved("height", -1.5).value(np.ones(z.size), ages, z.ravel())
    table = pd.DataFrame({"sex": "M", "age_years": ages, "height_cm": heights})
    result = fit(table.assign(id=table.index, gene=table.index // children), clean=False)
    assert np.mean([abs(one.own_skew) for one in result.fitted.bayes]) < 0.03
    assert np.mean(["skewness" in codes(chart) for chart in result.charts]) > 0.8


@pytest.mark.parametrize("own_skew", [-0.25, 0.2])
def test_no_skewed_centile_falls(own_skew):
    shrinking = moved("head_circumference", [0, -1, -2, -3, -5, -8, -10, -13], 1.3)
    table = pd.concat([registry(shrinking, 8, 3), registry(SHORT, 8, 3)])
    fitted = fit(table.assign(id=range(len(table)))).fitted
    skewed = [replace(one, own_skew=own_skew) for one in fitted.bayes]
    assert disorders.faults(replace(fitted, bayes=skewed)) == []


def test_a_far_height_scores_far_on_a_skewed_chart_and_on_its_export():
    fitted = fit(registry(SHORT, 40)).fitted
    skewed = replace(fitted, bayes=[replace(one, own_skew=0.15) for one in fitted.bayes])
    heights = np.array([70.0, 55, 40])
    z = score(skewed, sex="M", age_years=6, height_cm=heights).z
    assert z[2] - z[1] == pytest.approx(z[1] - z[0])
    assert z[2] < -1 / 0.15  # which no plain LMS curve of that skew can give
    exported = read_lms_table(to_csv(export_lms(skewed).table))
    assert exported.lms("height", 1.0, np.array([6.0])).z(heights) == pytest.approx(z, abs=0.05)


def test_newborns_of_unknown_gestation_neither_show_nor_swell_a_skew():
    found = simulate.samples(1, 300)
    ages = np.where(found.child < 200, found.age_years / 40, 1 + found.age_years)
    table = simulate.frame(replace(found, age_years=ages, z=np.exp(found.z / 5) * 5 - 5))
    done = run_job("chart", read(table))
    older = done.tables["points"].to_pandas().query("corrected_age_years > 0.5")
    assert done.result.fitted.bayes[0].skewness == pytest.approx(skew(older.z.clip(-4, 4)))


def test_classes_that_lie_apart_skew_their_gene_and_not_themselves():
    mild, severe = registry(moved("height", -1.0), 400), registry(moved("height", -4.0), 80)
    table = pd.concat([mild.assign(variant="a"), severe.assign(variant="b", id="b" + severe["id"])])
    gene, *classes = fit(table, subgroup_by="variant").fitted.bayes
    assert gene.own_skew > 0.1
    assert [one.own_skew for one in classes] == pytest.approx([0, 0], abs=0.03)


def test_adults_lengths_are_used_and_scored_but_not_their_weights():
    adults = pd.DataFrame({"gene": "SIM0000", "sex": "female", "age_years": np.arange(25.5, 55)})
    heights = 140 + 6 * np.random.default_rng(0).standard_normal(30)
    result = fit(adults.assign(id=np.arange(30), height_cm=heights, weight_kg=heights / 3))
    assert [(chart.measure, chart.n) for chart in result.charts] == [("height", 30)]
    found = score(result.fitted, sex="F", age_years=[20, 44.5], height_cm=heights.mean())
    assert found.z[1] == found.z[0] == pytest.approx(0, abs=0.15)
    assert found.flags["adult"].tolist() == [False, True]
    assert not found.flags["beyond_ages_seen"].any()


def test_a_baseline_that_ends_in_childhood_takes_no_adults():
    table = registry(moved("head_circumference", -2.0), 60)
    fitted = fit(table, baseline="who").fitted
    found = score(fitted, sex=["F"], age_years=30, head_circumference_cm=52)
    assert found.reasons.columns()["reason"].to_pylist() == ["age_not_covered"]


def test_births_of_unknown_gestation_do_not_bend_the_chart():
    generator = np.random.default_rng(2)
    child, ages, z = disorders.visits(80, generator)
    weeks = generator.choice([40, 40, 40, 40, 36, 33, 29], 80)[child]
    weight = UK.lms("weight", 0.0, ages - (40 - weeks) * 7 / 365.25).value(z - 1)
    table = pd.DataFrame(
        {"gene": "g", "id": child, "sex": "F", "age_years": ages, "weight_kg": weight}
    )
    known, unknown = fit(table.assign(gestation_weeks=weeks)), fit(table)
    naive = fit(table.assign(gestation_weeks=40), clean=False)
    right, ours, bent = (
        centiles(r.fitted, "weight", "female", [0])[0] for r in (known, unknown, naive)
    )
    assert ours == pytest.approx(right, rel=0.12)
    assert bent < 0.7 * right
    assert codes(unknown.charts[0]) - codes(known.charts[0]) == {"early_births"}
    assert "gestation_unknown" in {notice.code for notice in unknown.notices}


@pytest.fixture(scope="module")
def classes():
    parts = [
        registry(moved("height", level), children, seed=seed).assign(gene=gene, variant=variant)
        for seed, (gene, variant, level, children) in enumerate(
            [("apart", "mild", -1.0, 30), ("apart", "severe", -3.0, 30), ("apart", None, -2.0, 3),
             ("alike", "mild", -2.0, 40), ("alike", "rare", -2.0, 2)]
        )
    ]  # fmt: skip
    return pd.concat([part.assign(id=f"{at}-" + part["id"]) for at, part in enumerate(parts)])


def test_classes_borrow_from_their_gene_and_are_told_apart(classes):
    result = fit(classes, subgroup_by="variant")
    assert [(c.group, c.subgroup, c.children, c.subgroups_differ) for c in result.charts] == [
        ("alike", None, 42, False), ("alike", "mild", 40, None), ("alike", "rare", 2, None),
        ("apart", None, 63, True), ("apart", "mild", 30, None), ("apart", "severe", 30, None),
    ]  # fmt: skip
    genes = [curves for curves in result.fitted.bayes if curves.subgroup is None]
    assert codec.to_json(genes) == codec.to_json(fit(classes).fitted.bayes)
    rare = result.fitted.bayes[2].sexes[0]
    for group, name, sex, truth in [
        ("apart", "mild", "male", -1),
        ("apart", "severe", "male", -3),
        ("alike", "rare", rare, -2),
    ]:
        median = centiles(result.fitted, "height", sex, [6], [0], group=group, subgroup=name)
        z = UK.lms("height", float(sex == "male"), np.array([6.0])).z(median)
        assert z.item() == pytest.approx(truth, abs=0.45)


def test_the_table_of_centiles_has_each_charts_own(classes):
    done = run_job("chart", read(classes), group_by="gene", subgroup_by="variant")
    table = chart_job.KIND.views({}).tables["centiles"](done, Selection()).to_pandas()
    rows = table.query("group == 'apart' and subgroup == 'severe' and sex == 'male' and z == 2")
    own = done.result.fitted.centiles("height", "male", np.array([2.0]), None, "apart", "severe")
    expected = np.vstack([own.age_years, own.value, *own.bands]).T
    assert rows[["age_years", "value", "lower", "upper"]].to_numpy() == pytest.approx(
        expected, abs=1e-5
    )


def test_a_child_is_scored_on_its_class_or_else_on_its_gene(classes):
    fitted = fit(classes, subgroup_by="variant").fitted
    child = read(pd.DataFrame({"sex": ["M"] * 4, "age_years": 6.1, "height_cm": 106}))
    found = fitted.score(child, pa.array(["apart"] * 4), pa.array(["mild", "severe", "new", None]))
    assert found.z[0] < found.z[2] == found.z[3] < found.z[1]
    assert found.flags["subgroup_not_charted"].tolist() == [False, False, True, True]


def test_a_class_given_once_holds_for_the_child_and_two_are_noticed(classes):
    once = classes.assign(variant=classes["variant"].where(~classes["id"].duplicated()))
    whole, sparse = (fit(table, subgroup_by="variant").fitted for table in (classes, once))
    assert codec.to_json(whole) == codec.to_json(sparse)
    torn = classes.assign(variant=np.resize(["a", "b"], len(classes)))
    assert "conflicting_subgroup" in codes(fit(torn, subgroup_by="variant"))
    with pytest.raises(InputError, match="criterion: bayes"):
        fit(classes, subgroup_by="variant", criterion="bic")


def test_order_parts_blocks_and_other_genes_change_nothing(classes, monkeypatch):
    whole = fit(classes, subgroup_by="variant")
    monkeypatch.setattr(chart_job, "_WORK_PER_PART", 40)
    monkeypatch.setattr(whitening, "_BLOCK_ROWS", 25)
    cut = fit(classes.sample(frac=1, random_state=0), subgroup_by="variant")
    alone = fit(classes.query("gene == 'apart'"), subgroup_by="variant")
    for one, other in ((whole, cut), (whole, alone)):
        for ours, theirs in zip(one.fitted.bayes[::-1], other.fitted.bayes[::-1], strict=False):
            assert np.array_equal(ours.knots, theirs.knots)
    assert [chart.summary for chart in whole.charts] == [chart.summary for chart in cut.charts]


def test_recording_errors_are_left_out_and_listed():
    table = registry(SHORT, 40).reset_index(drop=True)
    true = fit(table).fitted
    table.loc[[3, 50], "height_cm"] *= [2.54, 0.393]
    cleaned, kept = fit(table), fit(table, clean=False)
    assert {4, 51} <= {row.row for row in cleaned.charts[0].excluded}
    assert kept.charts[0].n == len(table)
    for result, tolerance in ((cleaned, 0.01), (kept, 0.04)):
        found, right = (centiles(one, "height", "male", [1, 6]) for one in (result.fitted, true))
        assert found == pytest.approx(right, rel=tolerance)


def test_spellings_of_one_name_are_pointed_out():
    table = registry(SHORT, 6, 2).replace({"SIM0000": "KMT2A", "SIM0001": "kmt 2a"})
    result = fit(table)
    (notice,) = (one for one in result.notices if one.code == "similar_groups")
    assert "“KMT2A” and “kmt 2a”" in notice.message
    found = result.fitted.select(["KMT2A"]).score(read(table[:1]), pa.array(["Kmt2a"]))
    assert "but it has “KMT2A”" in found.reasons.columns()["message"][0].as_py()


def test_any_numeric_column_can_be_charted_on_a_table_of_it():
    lms = np.array([[0.5, 0.5], [0.5, 1.0], [0.12, 0.1]])
    curves = [
        LmsCurve("spine", sex, [Segment(np.array([4.0, 20]), lms)]) for sex in ("female", "male")
    ]
    table, generator = LmsReference(curves, "never", "", ""), np.random.default_rng(0)
    ages, z = generator.uniform(4, 20, 80), generator.normal(-1.5, 1, 80)
    spine = table.lms("spine", 0.0, ages).value(z)
    rows = pd.DataFrame(
        {"gene": "g", "id": range(80), "sex": "F", "age_years": ages, "spine": spine}
    )
    for criterion in ("bayes", "bic"):
        result = fit(rows, baseline=table, measures=["spine"], criterion=criterion)
        median = table.lms("spine", 0.0, np.array([12.0])).value(-1.5)
        assert score(result.fitted, sex="F", age_years=12.0, spine=median).z == pytest.approx(
            0, abs=0.3
        )
        assert "median spine is about" in result.charts[0].summary
        assert "SD below the baseline" in result.charts[0].summary


def test_specificity_runs_count_the_default_too():
    (chart,) = fit(registry(SHORT, 30), specificity_runs=100).charts
    assert 0.92 <= chart.specificity.bayes <= 1


def test_the_report_opens_with_how_the_gene_differs(classes):
    done = run_job("chart", read(classes), group_by="gene", subgroup_by="variant")
    views = chart_job.KIND.views(done.result.provenance.options)
    everything, one = (views.report(done, Selection(group))[0].text for group in (None, "apart"))
    assert everything.startswith("Growth differs from the population's in 2 of 2 groups")
    assert one.startswith("apart: ")
    assert one.endswith("use the chart of a child's own class.")
    assert "apart, severe: Height" in [
        part.heading for part in views.report(done, Selection("apart"))
    ]
    for name in ("charts", "centiles", "points"):
        assert "severe" in views.tables[name](done, Selection("apart"))["subgroup"].to_pylist()


def test_the_shared_cases(real):
    def chart(name):
        return fit(pd.read_csv(real / f"cases/charts/{name}.csv")).fitted

    found = score(chart("short_limbs"), sex=["F"], age_years=16, height_cm=108)
    assert found.z == pytest.approx(-3.6, abs=0.4)
    assert (
        disorders.faults(chart("shrinking_head")) == disorders.faults(chart("severe_obesity")) == []
    )
    known, unknown = (
        centiles(chart(f"{how}_gestation"), "weight", "female", [0])[0] for how in ("with", "no")
    )
    assert unknown == pytest.approx(known, rel=0.15)


def test_a_huge_group_is_cleaned_in_shares_and_fitted_a_chart_at_a_time(monkeypatch):
    table = simulate.frame(simulate.samples(2, 150, 2), ["height", "weight", "head_circumference"])
    table.loc[[7, 400], "weight_kg"] *= 10
    table.loc[20, "gene"] = None
    whole = fit(table)
    monkeypatch.setattr(grouping, "_MOST_PEER_ROWS", 200)
    monkeypatch.setattr(chart_job, "_MOST_VALUES", 500)
    cut = fit(table)
    listed = {(row.row, row.measure) for chart in cut.charts for row in chart.excluded}
    assert {(8, "weight"), (8, "bmi"), (401, "weight"), (401, "bmi")} <= listed
    for ours, theirs in zip(whole.fitted.bayes, cut.fitted.bayes, strict=True):
        assert (ours.group, ours.measure) == (theirs.group, theirs.measure)
        assert ours.knots == pytest.approx(theirs.knots, abs=0.1)
