"""A sex or birth date that is written only at enrolment."""

import pytest

from auxo.shared.cohort.read import read_files


@pytest.mark.parametrize(
    ("again", "is_usable"),
    [("M,2015-01-01", True), ("F,2015-01-01", False), ("M,2016-01-01", False)],
)
def test_two_rows_of_the_enrolment_must_agree(again, is_usable):
    rows = ["a,M,2015-01-01,2020-02-01,110", f"a,{again},2020-02-01,110.5", "a,,,2021-02-01,116"]
    cohort = read_files(["\n".join(["id,sex,birth_date,date,height_cm", *rows]).encode()])
    assert cohort.reasons.ok.tolist() == [is_usable] * 3
