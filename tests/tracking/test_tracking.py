import numpy as np
import pytest

from auxo.shared.numerics.runs import Runs
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
from auxo.shared.tracking import (
    HEAD,
    HEIGHT,
    WEIGHT,
    TrackingModel,
    Yardstick,
    healthy_tracking,
    rounding_steps,
)
from auxo.shared.tracking.fitting import TrainingScores, fit_tracking

MODEL = healthy_tracking()
DAY = 1 / 365.25


def change_sd(model, measure, male, ages):
    covariance = model.covariance(Yardstick.of().place(measure, male, np.array(ages)))
    return np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_no_reference_has_a_step_but_from_lying_to_standing(name):
    ages = np.arange(15, 40 * 365) * DAY
    for measure, male in np.ndindex(4, 2):
        points = Yardstick.of(builtin(name)).place(measure, male, ages, 40)
        daily = np.diff(points.log_median) / points.cv[1:]
        around = np.sort([daily[:-14], daily[14:]], axis=0)  # a week before, and a week after
        step = np.abs(daily[7:-7] - daily[7:-7].clip(*around))
        assert step[np.abs(ages[8:-7] - 2) > 0.04].max() < 0.02


def test_the_end_of_a_correction_for_gestation_is_not_growth():
    points = Yardstick.of(builtin("cdc")).place(WEIGHT, 1, np.array([825, 832]) * DAY, 26)
    assert abs(np.diff(points.score(np.array([11.0, 11.0]))).item()) < 0.1


def test_scores_are_near_z_scores_on_the_references_own_ages():
    ages, turner = np.array([3.0, 9, 15]), builtin("turner")
    yardstick = Yardstick.of(turner)
    values = turner.lms("height", 0, ages).value(np.array([-1.0, 0, 1]))
    assert yardstick.place(HEIGHT, 0, ages).score(values) == pytest.approx([-1, 0, 1], abs=0.05)


def test_the_covariance_is_positive_and_the_same_in_any_order():
    rng = np.random.default_rng(1)
    points = Yardstick.of().place(rng.integers(4, size=60), 1, rng.uniform(0, 9, 60) ** 2, 27)
    order, covariance = rng.permutation(60), MODEL.covariance(points)
    assert MODEL.covariance(points.take(order)) == pytest.approx(covariance[order][:, order])
    assert np.linalg.eigvalsh(covariance).min() > -1e-9
    assert (np.abs(np.sqrt(covariance.diagonal()) - 1.1) < 0.4).all()


def test_centiles_are_crossed_most_in_infancy_and_in_each_sexs_own_puberty():
    assert change_sd(MODEL, HEIGHT, 0, [0, 1]) > 3 * change_sd(MODEL, HEIGHT, 0, [6, 7])
    assert change_sd(MODEL, HEIGHT, 0, [11, 12]) > change_sd(MODEL, HEIGHT, 1, [11, 12])
    assert change_sd(MODEL, HEIGHT, 0, [15.5, 16.5]) < change_sd(MODEL, HEIGHT, 1, [15.5, 16.5])
    assert change_sd(MODEL, HEAD, 0, [10, 14]) < 0.3


def test_a_whole_number_is_coarse_only_among_whole_numbers():
    values = np.array([110.0, 116, 122, 127, 110.3, 116.1, 121.8, 127, 43 * 2.54, 116.8, 121.9])
    steps = rounding_steps(np.zeros(11, int), values, Runs.of(np.repeat([0, 1, 2], [4, 4, 3])))
    assert steps[3] > 0.8
    assert steps[7] < 0.2
    assert steps[10] > 1.5


def test_fitting_recovers_how_simulated_children_track():
    rng = np.random.default_rng(2)
    points = Yardstick.of().place(HEIGHT, 0, np.tile(np.arange(4.0, 10), (150, 1)))
    walk = rng.normal(0, [1, 0.4, 0.4, 0.4, 0.4, 0.4], (150, 6)).cumsum(axis=1).ravel()
    child = np.repeat(np.arange(150), 6)
    flat = points.take(np.ones((150, 6), bool))
    model = fit_tracking(TrainingScores(0 * child, child, flat, walk, 0 * walk), "Simulated.", 32)
    stored = TrackingModel.from_json(model.to_json())
    assert change_sd(stored, HEIGHT, 0, [5, 9]) == pytest.approx(0.8, rel=0.15)
