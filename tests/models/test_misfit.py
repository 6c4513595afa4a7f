import pytest

from auxo.shared.cohort.read import read_files, read_rows
from auxo.shared.jobs.runner import run_job
from tests.conftest import ROOT


@pytest.mark.parametrize(("model", "misses"), [("fcr", True), ("lme", True), ("gp", False)])
def test_one_curve_for_both_sexes_across_puberty_is_flagged_in_predictions(model, misses):
    fit = run_job("model", read_files([(ROOT / "examples/healthy.csv").read_bytes()]), model=model)
    girl = read_rows([{"id": "new", "sex": "female"}])
    predicted = run_job("predictions", girl, model=fit, ages_years=[17.5]).result
    assert ("mean_misfit" in {notice.code for notice in predicted.notices}) == misses
