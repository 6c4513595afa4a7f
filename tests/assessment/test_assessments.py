"""Assessing children: verdicts, findings, latest values, references and the nightly run."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rcpchgrowth.centile_bands import centile_band_for_centile

from auxo.shared import assess, fit_charts, fit_norm, read, score, screen
from auxo.shared.assessment.latest import centile_bands
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.jobs.kinds import assessments
from auxo.shared.jobs.runner import find_builtin, run_whole, take_order
from auxo.shared.jobs.sources import Source
from auxo.shared.references.builtin import builtin
from auxo.shared.reports.page import render_report
from auxo.shared.reports.views import Selection
from auxo.shared.standards import tracked_values
from auxo.shared.tracking import Yardstick
from tests.assessment import planting
from tests.assessment.trials import adult_heights, assessed, disorder_tables, flagged

YEARLY = np.arange(3.0, 10)
COLUMNS = planting.COLUMNS | {"head_circumference": "head_circumference_cm"}


def child(ages=YEARLY, sex="female", reference="uk-who", id="a", **z):
    """A simulated child with these z-scores, by measure; by default of median height."""
    ages = np.asarray(ages, float)
    values = {
        COLUMNS[name]: builtin(reference)
        .lms(name, sex == "male", ages)
        .value(one + 0 * ages)
        .round(1)
        for name, one in (z or {"height": 0}).items()
    }
    return pd.DataFrame({"id": id, "sex": sex, "age_years": ages} | values)


def first(frame, **options):
    return assess(frame, **options).result.children.to_pylist()[0]


def codes(found):
    return [finding["code"] for finding in found["findings"]]


def page(analysis, **selection):
    return render_report(analysis.views, analysis.output, Selection(**selection))


def test_a_child_who_keeps_to_her_centile_is_usual():
    frame = child(height=1, weight=0.3)
    found = first(frame)
    assert (found["verdict"], found["findings"]) == ("usual", [])
    assert found["summary"] == "Growth is usual, judged on height, weight and BMI."
    height, scores = found["latest"]["height"], score(frame).tables["scores"]
    assert height["z"] == scores[scores.measure == "height"].z.iloc[-1]
    assert (height["row"], height["band"]) == (7, "between the 75th and 91st centiles")
    assert height["velocity"] == pytest.approx(frame.height_cm.diff().iloc[-1])
    assert abs(height["change_z"]) < 0.3


@pytest.mark.parametrize(
    ("frame", "code", "measure"),
    [
        (child(height=-3.2), "very_small", "height"),
        (child([6], weight=4.2), "very_large", "weight"),
        (child(height=-0.45 * np.maximum(YEARLY - 5, 0)), "falling", "height"),
        (child(height=-0.8 * np.maximum(YEARLY - 7, 0)), "growth_arrest", "height"),
        (child([3, 5, 6, 7, 7.5], height=np.array([0, 0, 0.2, 1, 1.4])), "rising", "height"),
        (child([9, 10, 10.3, 10.4], weight=np.array([0, 0, -1.5, -1.6])), "weight_loss", "weight"),
        (
            child([0.1, 0.25, 0.5, 0.75], height=0, head_circumference=np.array([0, 0, 1, 2])),
            "rising",
            "head_circumference",
        ),
        (
            child(height=-1.8).assign(mother_height_cm=175, father_height_cm=190),
            "far_from_target",
            "height",
        ),
    ],
)
def test_each_kind_of_unusual_growth_is_named_and_gets_no_adult_height(frame, code, measure):
    found = first(frame)
    [finding] = found["findings"]
    assert (found["verdict"], finding["code"], finding["measure"]) == ("unusual", code, measure)
    assert finding["message"] in found["summary"]
    assert set(finding["rows"]) <= set(frame.index + 1)
    assert (found["adult_height"]["value"], found["adult_height"]["reason"]) == (
        None,
        "unusual_growth",
    )


def test_a_doubtful_latest_value_is_to_be_measured_again():
    found = first(child([11, 12, 13, 14, 14.3], height=0, weight=np.array([0, 0, 0, 0, -2.2])))
    assert (found["verdict"], codes(found)) == ("remeasure", ["unconfirmed_value"])
    assert (found["findings"][0]["rows"], found["latest"]["weight"]["row"]) == ([5], 4)
    assert found["p_value"] < 0.001


def test_a_baby_who_gains_nothing_is_not_taken_for_a_wrong_unit():
    frame = pd.DataFrame({"id": "a", "sex": "F", "age_days": [0, 95], "weight_kg": [3.4, 2.75]})
    assert first(frame)["verdict"] in ("remeasure", "unusual")


def test_an_unreadable_value_matters_only_while_it_is_recent():
    weights = ["14.0", "16.2", "18.3", "20.5", "23.0", "25.8", "about 20"]
    found = first(child().assign(weight_kg=weights))
    assert (found["verdict"], codes(found)) == ("remeasure", ["unconfirmed_value"])
    found = first(child().assign(weight_kg=[*weights[:2], weights[-1], *[None] * 4]))
    assert (found["verdict"], "weight at 5 years was left out" in found["summary"]) == (
        "usual",
        True,
    )


def test_recording_errors_are_named_and_are_never_growth():
    inches, copied = child(), child([5, 6, 7, 8, 8.25, 8.5, 8.75, 9])
    inches.loc[2:3, "height_cm"] /= 2.54
    copied.loc[4:, "height_cm"] = copied.height_cm[3]
    found = first(inches)
    assert (found["verdict"], codes(found), "inches" in found["summary"]) == ("usual", [], True)
    found = first(copied)
    assert (found["verdict"], codes(found)) == ("remeasure", ["unconfirmed_value"])
    assert "copied" in found["summary"]
    assert first(inches, clean=False)["verdict"] == "unusual"


@pytest.mark.parametrize(
    ("columns", "reference"),
    [
        ({"age_days": [1459, 1463], "head_circumference_cm": 48.5}, "uk-who"),
        ({"age_days": [822, 833], "gestation_weeks": 26, "weight_kg": [11.4, 11.5]}, "cdc"),
    ],
)
def test_a_step_in_the_reference_is_not_growth(columns, reference):
    analysis = assess(pd.DataFrame({"id": "a", "sex": "F"} | columns), reference=reference)
    [found] = analysis.result.children.to_pylist()
    [latest] = found["latest"].values()
    assert analysis.tables["measurements"].z.diff().iloc[1] < -0.4
    assert (found["verdict"], abs(latest["change_z"]) < 1) == ("usual", True)


def test_bands_are_the_rcpchs():
    z = np.linspace(-2.81, 2.81, 500)
    for one, band in zip(z, centile_bands(z).to_pylist(), strict=True):
        assert band in centile_band_for_centile(one, "height")


def test_target_height_is_hermanussen_and_coles():
    mother, father = (builtin("uk-who").lms("height", male, np.array(20.0)) for male in (0, 1))
    parents = {
        "mother_height_in": mother.value(np.array(-2.0)) / 2.54,
        "father_height_cm": father.value(np.array(-1.0)),
    }
    target = first(child(height=-0.5).assign(**{k: float(v) for k, v in parents.items()}))[
        "target_height"
    ]
    z = mother.z(np.array([target[name] for name in ("value", "lower", "upper")]))
    assert z == pytest.approx(0.72 * -1.5 + np.array([0, -1.6, 1.6]), abs=0.03)
    assert (
        first(child().assign(mother_height_cm=160))["target_height"]["reason"]
        == "missing_parent_height"
    )


def test_parents_move_and_narrow_the_adult_height():
    alone, one, both = (
        first(child([3, 4]).assign(**parents))["adult_height"]
        for parents in (
            {},
            {"father_height_cm": 188},
            {"father_height_cm": 188, "mother_height_cm": 173},
        )
    )
    assert alone["value"] == pytest.approx(163.6, abs=1)
    assert alone["value"] < one["value"] < both["value"] < 170
    assert both["upper"] - both["lower"] < alone["upper"] - alone["lower"]


def test_each_child_is_judged_on_her_own_reference():
    frames = [
        child(reference="turner", id=name).assign(chart=chart)
        for name, chart in (("a", "turner"), ("b", None), ("c", "nonesuch"))
    ]
    frame = pd.concat(frames).assign(mother_height_cm=163.6, father_height_cm=177.3)
    found = {
        one["id"]: one for one in assess(frame, reference_by="chart").result.children.to_pylist()
    }
    assert [found[name]["verdict"] for name in "abc"] == ["usual", "unusual", None]
    assert (found["b"]["reference"], found["c"]["reason"]) == ("uk-who", "unknown_source")
    assert found["a"]["adult_height"]["value"] < 150 > found["a"]["target_height"]["value"]


def test_a_loss_of_weight_shows_where_the_reference_has_no_weight():
    frame = child([9, 10, 10.3, 10.4], reference="turner").assign(weight_kg=[24, 27, 21.5, 21.3])
    found = first(frame, reference="turner")
    assert (codes(found), found["latest"]["weight"]["z"]) == (["weight_loss"], None)


def test_a_gene_chart_and_a_table_in_one_call():
    cohort = planting.simulated_children(60, 4, (1, 12))
    short = cohort.assign(height_cm=0.85 * cohort.height_cm, gene="G1")
    chart = fit_charts(
        pd.concat([short, cohort.assign(id=cohort.id + "b", gene="G2")]),
        group_by="gene",
        measures=["height"],
    )
    girl = child().assign(height_cm=lambda one: 0.85 * one.height_cm)
    named = [
        ("a", "genes", "G1"),
        ("b", "genes", "G2"),
        ("c", "genes", "G3"),
        ("d", "uk-who", "G1"),
    ]
    rows = read(pd.concat(girl.assign(id=name, chart=of, gene=gene) for name, of, gene in named))
    genes, kind = Source.holding(chart.result.fitted, "chart", "job_1"), assessments.KIND
    request = {"reference_by": "chart", "group_by": "gene"}
    order = take_order(
        kind, request, lambda name: genes if name == "genes" else find_builtin(name), rows
    )
    output = run_whole(kind, order.task(kind, rows, Limits()))
    found = output.result.children.sort_by("id").to_pydict()
    assert found["verdict"] == ["usual", "unusual", None, "unusual"]
    assert (found["reference"][::3], found["group"][::3]) == (["job_1", "uk-who"], ["G1", None])
    assert render_report(kind.views({}), output, Selection(id="a")).count("<img") == 1
    with pytest.raises(InputError, match="give `group`"):
        assess(girl, reference=chart)


@pytest.fixture(scope="module")
def small_chart():
    """Of 30 simulated children with a gene. Those of one class are 15% shorter."""
    cohort = planting.simulated_children(30, 3, (1, 18))
    severe = cohort.groupby("id").ngroup() % 4 < 2
    cohort = cohort.assign(gene="G1", variant=np.where(severe, "severe", "mild"))
    cohort["height_cm"] *= np.where(severe, 0.85, 1)
    return fit_charts(cohort, group_by="gene", subgroup_by="variant", measures=["height"])


def test_a_child_is_judged_on_the_chart_of_her_class(small_chart):
    girl = child().assign(height_cm=lambda one: 0.85 * one.height_cm)
    frame = pd.concat(girl.assign(id=name, variant=name) for name in ("mild", "other", "severe"))
    options = {"reference": small_chart, "subgroup_by": "variant"}
    analysis = assess(frame, **options)
    found = analysis.tables["children"].sort_values("id")
    assert found.subgroup.tolist() == ["mild", "other", "severe"]
    assert found.verdict.tolist() == ["unusual", "usual", "usual"]
    scores = score(frame, **options).tables["scores"].groupby("id", observed=True).z.last()
    assert found.height_z.tolist() == pytest.approx(scores[found.id].tolist())
    assert "subgroup_not_charted" in [notice.code for notice in analysis.result.notices]
    assert analysis.output.tables["curves"]["subgroup"].to_pylist() == found.subgroup.tolist()
    assert page(analysis, id="severe").count("<img") == 1


def test_a_fitted_charts_own_error_is_allowed_for(small_chart, monkeypatch):
    frame = child(height=-0.25 * (YEARLY - 3))
    options = {"reference": small_chart, "subgroup": "mild", "alpha": 0.001}
    allowed = first(frame, **options)
    monkeypatch.setattr(Yardstick, "median_error", lambda self, points: 0 * points.cv)
    ignored = first(frame, **options)
    assert allowed["p_value"] > ignored["p_value"]
    assert allowed["adult_height"]["value"] == ignored["adult_height"]["value"]
    assert allowed["adult_height"]["upper"] > ignored["adult_height"]["upper"]


def test_recent_visits_beyond_the_reference_give_no_verdict():
    frame = child([0.5, 1, 2, 6], head_circumference=0)
    found = first(frame, reference="who")
    assert (found["verdict"], found["reason"]) == (None, "age_not_covered")
    assert first(frame.head(3), reference="who")["verdict"] == "usual"


def test_a_nightly_run_lists_children_with_a_new_visit_and_counts_the_rest():
    def dated(frame, born):
        dates = pd.Timestamp(born) + pd.to_timedelta((frame.pop("age_years") * 365.25).round(), "D")
        return frame.assign(birth_date=born, date=dates.dt.strftime("%Y-%m-%d"), ward=dates.dt.year)

    adult = child([10, 19], id="adult").assign(age_years=[10, 25.5])
    frame = pd.concat(
        [
            dated(child(id="new"), "2016-06-01"),
            dated(child(id="old"), "2012-01-01"),
            dated(adult, "2000-01-01"),
        ]
    )
    analysis = assess(frame, since="2025-06-01", keep=["ward"])
    result, [found] = analysis.result, analysis.result.children.to_pylist()
    assert (found["id"], found["date"], found["ward"]) == ("new", "2025-06-01", "2025")
    assert (result.adults, result.not_seen_since) == (1, 1)
    assert result.excluded["reason"].to_pylist() == ["adult"] * 2
    assert analysis.tables["measurements"].ward.tolist() == [
        str(year) for year in range(2019, 2026)
    ]
    assert "Not listed: 1 adult and 1 person with no new visit." in page(analysis)
    nobody = assess(frame, since="2030-01-01")
    assert (len(nobody.tables["children"]), len(nobody.tables["findings"])) == (0, 0)
    assert "Of 0 children" in page(nobody)


@pytest.mark.parametrize(
    ("frame", "options", "code"),
    [
        (child([3.5, 4.2]).drop(columns="id"), {}, "missing_column"),
        (child(), {"since": "2025-01-01"}, "missing_column"),
        (child(), {"since": "1 May"}, "invalid_option"),
        (child(), {"keep": ["absent"]}, "missing_column"),
        (child(), {"group": "G1"}, "no_groups"),
        (child(), {"subgroup": "mild"}, "no_groups"),
        (child().assign(chart="nonesuch"), {"reference_by": "chart"}, "unknown_source"),
        (
            child().rename(columns={"height_cm": "sitting_height_cm"}).assign(sitting_height_cm=60),
            {},
            "missing_measure",
        ),
    ],
)
def test_what_cannot_work_is_refused(frame, options, code):
    with pytest.raises(InputError) as refusal:
        assess(frame, **options)
    assert refusal.value.code == code


def test_a_norm_is_no_reference_for_growth():
    norm = fit_norm("examples/bone.csv", outcome="spine_bmd")
    with pytest.raises(InputError, match="centile curves"):
        assess(child(), reference=norm)


@settings(max_examples=25, deadline=None)
@given(st.data())
def test_every_child_and_value_is_accounted_for(data):
    cells = {
        "id": st.sampled_from(["a", "a", "b", "c", None]),
        "sex": st.sampled_from(["F"] * 8 + ["M", "?"]),
        "age_years": st.sampled_from([0, 0.02, 0.5, 3.9, 4.1, 4.1, 12.5, 19.9, 30.5, None]),
        "height_cm": st.sampled_from([50.0, 101.0, 101.0, 150.0, 1500.0, None]),
        "weight_kg": st.sampled_from([3.5, 16.0, 45.0, -1, None]),
    }
    rows = data.draw(st.lists(st.fixed_dictionaries(cells), max_size=8))
    frame = pd.concat(
        [child([4.5], id="z", height=0, weight=0), pd.DataFrame(rows)], ignore_index=True
    )
    analysis = assess(read(frame, check_units=False))
    children, result = analysis.tables["children"], analysis.result
    assert len(children) + result.adults == frame.id.nunique()
    assert (children.verdict.isna() == children.reason.notna()).all()
    assert set(analysis.tables["measurements"].row) | set(
        result.excluded["row"].to_pylist()
    ) == set(frame.index + 1)
    assert children.p_value.dropna().between(0, 1).all()
    findings = analysis.tables["findings"]
    assert set(findings.id) == set(children.id[children.verdict.isin(["unusual", "remeasure"])])


def test_neither_order_copies_nor_parts_change_the_numbers(monkeypatch):
    frame = planting.with_weight_loss(planting.simulated_children(40, 6))
    whole = assess(frame).tables["children"]
    monkeypatch.setattr(assessments, "_VALUES_PER_PART", 200)
    monkeypatch.setattr(tracked_values, "_BATCH_VALUES", 30)
    split = assess(pd.concat([frame] * 2).sample(frac=1, random_state=0)).tables["children"]
    pd.testing.assert_frame_equal(whole, split)
    urgency = whole.verdict.map({"unusual": 0, "remeasure": 1, "usual": 2})
    assert (
        whole.assign(urgency=urgency).sort_values(["urgency", "p_value"]).id.tolist()
        == whole.id.tolist()
    )


def test_two_thousand_daily_weights_are_usual_until_they_fall():
    ages = 3 + np.arange(2_000) / 365.25
    z = np.random.default_rng(0).normal(0, 0.06, len(ages))
    assert first(child(ages, weight=z))["verdict"] == "usual"
    assert codes(first(child(ages, weight=z - 4 * np.maximum(ages - 8.1, 0)))) == ["weight_loss"]


def test_the_report_is_a_page_for_one_child_and_a_list_for_many():
    analysis = assess(pd.concat([child(), child(id="<b>short", height=-4, weight=-2)]))
    listed, own = page(analysis), page(analysis, id="a")
    assert "Of 2 children, 1 needs a closer look (&lt;b&gt;short)" in listed
    assert (own.count("<img"), "gt;short" in own, "Likely adult height" in own) == (1, False, True)


@pytest.mark.parametrize("visits", [3, 12])
@pytest.mark.parametrize("modern", [False, True])
def test_false_alarms_in_simulated_children(visits, modern):
    frame = planting.simulated_children(800, visits, seed=4)
    if modern:
        frame = planting.in_whole_units(planting.maturing_early(frame, 1))
    assert 0.015 <= flagged(assessed(frame)) <= 0.08


def test_ages_in_completed_years_raise_no_false_alarms():
    frame = planting.simulated_children(500, 5, (4, 18), seed=5)
    frame = frame.assign(age_years=np.floor(frame.age_years)).drop_duplicates(["id", "age_years"])
    children = assess(read(frame, ages="completed")).result.children
    assert flagged(children) <= 0.08


@pytest.mark.parametrize("name", ["berkeley", "terneuzen", "smocc", "content"])
def test_false_alarms_in_real_cohorts(real, name):
    frame = planting.real_children(real, name)
    assert 0.02 <= flagged(assessed(frame)) <= 0.08
    assert 0.02 <= flagged(assessed(planting.random_visits(frame, 3))) <= 0.08


def test_berkeley_children_with_disorders_and_as_adults(real):
    frame = planting.real_children(real, "berkeley")
    assert (
        flagged(assessed(planting.with_weight_loss(planting.until_random_age(frame, 2, 18, 1))))
        >= 0.97
    )
    assert flagged(assessed(planting.with_growth_arrest(frame, 7))) >= 0.95
    assert flagged(assessed(planting.with_slow_loss(frame))) >= 0.9
    table = disorder_tables(real)["simulated_short_limbs"]
    assert 0.02 <= flagged(assessed(planting.carried_onto(frame, table), reference=table)) <= 0.08
    ours, carried, inside, _ = adult_heights(frame)
    assert (ours <= carried, 0.9 <= inside <= 0.98) == (True, True)


@pytest.mark.parametrize(
    ("name", "verdict", "word"),
    [
        ("weight_loss", "remeasure", "measure again"),
        ("past_standard", "unusual", "almost stopped"),
        ("growth_arrest", "remeasure", "measure again"),
        ("carried_one_child", "remeasure", "copied"),
        ("two_inch_values", "usual", "inches"),
        ("early_spurt", "unusual", "rising"),
        ("head_at_4", "usual", "usual"),
        ("expreterm_cdc", "usual", "usual"),
    ],
)
def test_shared_cases(real, name, verdict, word):
    found = first(
        real / f"cases/children/{name}.csv", reference="cdc" if "cdc" in name else "uk-who"
    )
    assert (found["verdict"], word in found["summary"]) == (verdict, True)


@pytest.mark.parametrize("reference", ["uk-who", "cdc"])
def test_a_steady_but_extreme_size_is_never_usual_whatever_else_was_measured(reference):
    infancy, school = [0.25, 0.5, 0.75], [6.1, 7, 8, 9, 10]
    obese = child(school, id="obese", height=1).assign(weight_kg=[38, 45, 53, 61, 70])
    wasted = child(school, id="wasted", height=0)
    wasted["weight_kg"] = (12 * (wasted.height_cm / 100) ** 2).round(1)
    small_head = child(
        infancy, reference=reference, id="head", height=0, weight=0, head_circumference=-3.2
    )
    found = assess(pd.concat([obese, wasted, small_head]), reference=reference).result.children
    firsts = {one["id"]: one["findings"][0] for one in found.to_pylist() if one["findings"]}
    assert {id: (one["code"], one["measure"]) for id, one in firsts.items()} == {
        "obese": ("very_large", "bmi"),
        "wasted": ("very_small", "bmi"),
        "head": ("very_small", "head_circumference"),
    }


def test_a_usual_childs_summary_names_a_size_beyond_the_outer_centiles():
    found = first(child(height=2.8, weight=2))
    assert (found["verdict"], found["findings"]) == ("usual", [])
    assert "Worth noting: Height is very high for age" in found["summary"]


def test_small_parents_explain_a_small_child_down_to_the_lowest_centile():
    parents = {"mother_height_cm": 150, "father_height_cm": 162}
    assert "Height is low for age" in first(child(height=-2.5))["summary"]
    assert first(child(height=-2.5).assign(**parents))["verdict"] == "usual"
    assert codes(first(child(height=-2.8).assign(**parents))) == ["very_small"]


def test_a_parents_height_that_cannot_be_read_is_not_called_missing():
    found = first(child().assign(mother_height_cm=16.5, father_height_cm=180))
    assert found["target_height"]["reason"] == "implausible"


def test_a_length_from_infancy_says_nothing_of_a_schoolchild():
    frame = pd.concat([child([0.5, 1], height=0, weight=0), child([5.1, 9], weight=0)])
    found = first(frame)
    assert found["summary"] == "Growth is usual, judged on weight."
    assert found["adult_height"]["reason"] == "missing_measure"


def test_a_girl_who_has_finished_growing_is_usual():
    frame = child(np.arange(10.1, 16)).assign(height_cm=[142, 149, 156, 161, 161, 161])
    found = first(frame)
    assert found["summary"] == "Growth is usual, judged on height."
    assert 161 <= found["adult_height"]["value"] < 164


def test_a_doubtful_loss_is_set_against_the_last_believed_weight():
    found = first(child([12, 12.25], weight=0).assign(weight_kg=[45, 36]))
    assert "20% less than the 45.0 kg of 3 months before" in found["summary"]


@pytest.mark.parametrize("long", [False, True])
def test_a_latest_height_in_inches_is_not_ranked_by_the_bmi_that_it_gives(long):
    frame = child(height=0, weight=0)
    frame.loc[6, "height_cm"] = round(frame.height_cm[6] / 2.54, 1)
    found = first(frame.melt(["id", "sex", "age_years"], var_name="measure") if long else frame)
    assert (found["verdict"], codes(found)) == ("remeasure", ["unconfirmed_value"])
    assert found["p_value"] > 0.05


def test_a_child_with_oedema_is_not_usual():
    found = first(child([1, 1.5], height=0, weight=0).assign(oedema=["no", "yes"]))
    assert (found["verdict"], found["reason"]) == (None, "oedema")


def test_a_summary_names_what_the_chart_could_not_judge():
    frame = child(reference="turner").assign(weight_kg=np.arange(13, 27, 2))
    assert first(frame, reference="turner")["summary"].endswith("cover the latest weight.")


def test_parts_with_few_and_with_many_dates_join(monkeypatch):
    monkeypatch.setattr(assessments, "_VALUES_PER_PART", 150)
    days = [*pd.date_range("2020-01-01", periods=200), *[pd.Timestamp("2020-01-01")] * 200]
    frame = pd.DataFrame({"id": [f"{n:03}" for n in range(400)], "date": days, "height_cm": 110})
    analysis = assess(frame.assign(sex="male", date_of_birth="2015-01-01"))
    assert analysis.table("measurements").date.nunique() == 200


def test_the_ranked_list_does_not_repeat_the_verdict():
    listed = page(assess(pd.concat([child(height=-3.2), child(id="b")])))
    assert ">Height is very low for age" in listed


def test_one_child_needs_no_id():
    visits = {"date": ["2023-01-01", "2025-02-01"], "height_cm": [109, 122]}
    frame = pd.DataFrame(visits).assign(sex="female", date_of_birth="2018-01-01")
    assert first(frame) == first(frame.assign(id="1"))
    assert first(frame.head(1))["verdict"] == "usual"
    with pytest.raises(InputError, match="needs an `id` column"):
        assess(frame.assign(date_of_birth=["2018-01-01", "2018-03-01"]))


def test_measurements_say_where_they_came_from(tmp_path):
    child([3.5, 4.5]).to_csv(tmp_path / "clinic.csv", index=False)
    for verb in (assess, screen):
        table = verb(tmp_path / "clinic.csv").table("measurements")
        assert table[["file", "line"]].values.tolist() == [["clinic.csv", 2], ["clinic.csv", 3]]
