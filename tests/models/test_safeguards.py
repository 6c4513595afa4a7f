"""Recording errors, unusual growth, preterm births, other measures, great size and publishing."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from auxo.shared.cohort.read import read_frame
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from auxo.shared.jobs.kinds import comparison, predictions
from auxo.shared.jobs.kinds import model as model_job
from auxo.shared.jobs.runner import run_job
from auxo.shared.models.options import MODELS
from auxo.shared.reports.page import render_report
from auxo.shared.reports.views import Selection
from tests.conftest import ROOT
from tests.models import simulate
from tests.models.gp_trials import height_curve, school


def fit(frame, **options):
    return run_job("model", read_frame(frame), **options)


def ahead(model, frame, ages, **options):
    output = run_job("predictions", read_frame(frame), model=model, ages_years=ages, **options)
    return output.result.predictions.to_pandas()


def healthy():
    return pd.read_csv(ROOT / "examples/healthy.csv").drop(columns="weight_kg")


@cache
def school_model():
    return fit(school(100, range(4, 19)), clean=False)


def girl(extra_cm):
    ages = np.arange(4.2, 8)
    heights = (height_curve(ages, 0) + extra_cm).round(1)
    return pd.DataFrame({"id": "a", "sex": "female", "age_years": ages, "height_cm": heights})


def test_an_early_spurt_gets_no_adult_height():
    spurt, ages = girl([0, 0, 3, 8]), [8, 18]
    assert ahead(school_model(), spurt, ages).reason.fillna("").tolist() == ["", "unusual_growth"]
    assert ahead(school_model(), spurt, ages, withhold_unusual=False).value.notna().all()
    for steady in (girl(0), girl(9), girl(-9)):
        assert ahead(school_model(), steady, ages).value.notna().all()


def test_few_healthy_children_are_refused_an_adult_height():
    young = school(500, range(4, 10), seed=1)
    assert ahead(school_model(), young, [18], clean=False).value.isna().mean() < 0.01


def test_a_spurt_is_unusual_to_a_model_that_fits_too_loosely_to_notice():
    model, spurt = fit(healthy(), model="lme"), girl([0, 0, 3, 8])
    assert ahead(model, spurt, [17]).reason.tolist() == ["unusual_growth"]
    assert ahead(model, girl(8), [17]).value.notna().all()


def test_rising_through_centiles_is_usual_where_the_models_own_children_do_it():
    tall = school(100, range(4, 19))
    tall["height_cm"] *= 1 + 0.03 * (tall.age_years - 4)
    young = tall.query("age_years < 10")
    assert ahead(fit(tall, clean=False), young, [17], clean=False).value.isna().mean() < 0.05
    assert ahead(school_model(), young, [17], clean=False).value.isna().mean() > 0.9


@pytest.mark.parametrize("model", MODELS)
def test_the_girl_with_an_early_spurt_gets_no_adult_height(real, model):
    fitted = fit(pd.read_csv(real / "data/berkeley.csv"), model=model)
    visits = pd.read_csv(real / "cases/children/early_spurt.csv")
    for seen in (visits, visits[::2]):
        assert ahead(fitted, seen, [18]).reason.tolist() == ["unusual_growth"]


def test_recording_errors_are_left_out_of_a_model_and_of_a_prediction():
    true = healthy()
    spoilt, rows = true.copy(), true.index[true.age_years.between(5, 12)][::29]
    spoilt.loc[rows, "height_cm"] /= 2.54
    model = fit(spoilt, model="fpca")
    assert set(rows + 1) <= set(model.result.excluded["row"].to_pylist())
    found = ahead(model, spoilt.query("age_years < 14"), [15]).value
    truth = ahead(fit(true, model="fpca"), true.query("age_years < 14"), [15]).value
    assert (found - truth).abs().mean() < 0.2
    raw = fit(spoilt, model="fpca", clean=False).result.parameters["noise_sd"]
    assert raw > 3 * model.result.parameters["noise_sd"]


def test_an_unconfirmed_latest_value_is_named_and_widens_the_interval():
    doubtful = girl([0, 0, 0, 13])
    found, without = (ahead(school_model(), rows, [8]) for rows in (doubtful, doubtful[:3]))
    believed = ahead(school_model(), doubtful, [8], clean=False)
    assert (found.suspect_row[0], found.measurements_used[0]) == (4, 3)
    assert found.value[0] == pytest.approx(without.value[0])
    assert found.upper[0] == pytest.approx(max(without.upper[0], believed.upper[0]))


def test_cleaning_in_a_comparison_sees_no_test_value():
    def compare(frame):
        twice = read_frame(pd.concat([frame, frame]))
        return run_job("comparison", twice, models=["lme"], splits=["role"], clean=True)

    frame = healthy().sort_values(["id", "age_years"], ignore_index=True)
    place = frame.groupby("id").cumcount()
    frame["role"] = np.where(place.isin([3, 5]), "test", "fit")
    wrong = frame.index[place == 4][::5]
    frame.loc[wrong, "height_cm"] /= 2.54
    changed = frame.assign(height_cm=frame.height_cm / np.where(frame.role == "test", 2.54, 1))
    first, second = compare(frame), compare(changed)
    assert first.tables["predictions"]["predicted"] == second.tables["predictions"]["predicted"]
    listed = first.result.excluded.to_pandas().query("reason != 'duplicate'").row
    assert set(wrong) <= set((listed - 1) % len(frame))


def test_the_default_model_corrects_age_for_a_preterm_birth():
    term = simulate.mixed(60).assign(gestation_weeks=40.0)
    early = term.id < "sim000020"
    mixed = term.assign(
        gestation_weeks=np.where(early, 30, 40), age_years=term.age_years + early * 70 / 365.25
    )
    models = [fit(frame, clean=False) for frame in (term, mixed)]
    assert models[1].result.notices == models[0].result.notices
    at_term = ahead(models[0], term[:4], [1.5], clean=False)
    preterm = ahead(models[1], mixed[:4], [1.5 + 70 / 365.25], clean=False)
    assert preterm.value[0] == pytest.approx(at_term.value[0], abs=1e-4)
    uncorrected = fit(mixed, model={"type": "gp", "correct_age": False}, clean=False)
    assert "age_not_corrected" in [notice.code for notice in uncorrected.result.notices]


def test_values_from_before_term_are_fitted():
    frame = simulate.mixed(40).assign(gestation_weeks=27)
    output = fit(frame, clean=False)
    assert (output.result.n, output.result.fitted.min_age_years < -0.2) == (len(frame), True)
    found = ahead(output, frame[1:10], [frame.age_years[0]], clean=False)
    assert found.lower[0] < frame.height_cm[0] < found.upper[0]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("unit", [1, 1e-4])
def test_any_column_can_be_the_measure(model, unit):
    frame = simulate.mixed(40)
    frame["score"] = unit * (frame.pop("height_cm") - 75).round()
    assert frame.score.min() < 0 in frame.score.tolist()
    found = ahead(fit(frame, measure="score", model=model), frame[1:10], [frame.age_years[0]])
    assert found.lower[0] < frame.score[0] < found.upper[0] < found.lower[0] + 12 * unit < 0


def test_a_comparison_takes_zeros_and_a_log_scale_refuses_them():
    frame = simulate.mixed(40)
    frame["score"] = ((frame.pop("height_cm") - 75) / 4).round()
    options = {"measure": "score", "models": ["lme", "fpca"], "rank_by": "nmse"}
    output = run_job("comparison", read_frame(frame), **options)
    assert np.isfinite([row.mean for row in output.result.summary]).all()
    assert "zero_values" in [notice.code for notice in output.result.notices]
    with pytest.raises(InputError, match="above zero"):
        fit(frame, measure="score", model={"type": "gp", "scale": "log"})


def test_long_ids_are_held_once():
    frame = school(100, [5, 6]).assign(id=lambda rows: rows.id + "x" * 900)
    ages = np.linspace(5, 17, 1000).tolist()
    output = run_job("predictions", read_frame(frame), model=school_model(), ages_years=ages)
    assert output.result.predictions.nbytes < 100 * len(output.result.predictions)
    one = Selection(id=frame.id[0])
    assert len(predictions.KIND.views({}).tables["predictions"](output, one)) == 1000
    assert "is predicted to be" in render_report(predictions.KIND.views({}), output, one)


def test_a_published_model_has_no_childs_age_or_exact_count():
    def published(frame):
        return fit(frame, model="lme", clean=False).result.fitted.for_publication(5)[0]

    frame = school(60, range(6, 12))
    lone = school(1, [11, 12, 13], seed=1).assign(id="lone")
    without, with_her = published(frame), published(pd.concat([frame, lone]))
    assert without.describe() == with_her.describe()
    assert without.ages_years == {"female": (5, 12), "male": (5, 12)}
    assert (with_her.children, with_her.reach) == (50, {})
    assert b"lone" not in codec.to_json(with_her)


@pytest.mark.parametrize(
    ("frame", "model"),
    [
        (school(40, boys=0.05), "lme"),
        (
            school(40).assign(dx=lambda rows: np.where(rows.id == "sim000003", "Noonan", "none")),
            {"type": "fcr", "covariates": ["dx"]},
        ),
    ],
)
def test_a_model_with_a_sex_or_level_of_few_children_is_not_published(frame, model):
    with pytest.raises(InputError) as refusal:
        fit(frame, model=model, clean=False).result.fitted.for_publication(5)
    assert refusal.value.code == "too_few_children"


def test_reports_open_with_their_answer():
    report = model_job.KIND.views({}).report(school_model(), Selection())
    assert report[0].text.startswith("This model predicts height for girls and boys from 3.8 to")
    paper = {"type": "lme", "name": "paper", "residual_correlation_in_prediction": False}
    twin = {"type": "lme", "name": "twin"}
    cohort = read_frame(simulate.mixed(300, 24))
    for rival, words in (
        (paper, "The linear mixed model (lme) predicts best. Its lead is too large to be chance"),
        (twin, "could be chance"),
    ):
        output = run_job("comparison", cohort, models=["lme", rival], scenarios=["in_range"])
        assert words in comparison.KIND.views({}).report(output, Selection())[0].text
