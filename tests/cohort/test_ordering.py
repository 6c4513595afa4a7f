import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from auxo.shared.cohort.observations import Observations
from auxo.shared.cohort.ordering import lexical_order, text_ranks
from auxo.shared.cohort.read import read_frame
from tests.cohort import simulate


@pytest.mark.parametrize("count", [0, 1, 50, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_the_order_is_that_of_lexsort(count, seed):
    rng = np.random.default_rng(seed)
    keys = [
        rng.integers(0, 3, count),
        rng.choice(rng.integers(0, 2**63, 40), count) ^ rng.integers(0, 2, count),
        rng.choice([-np.inf, -1.5, -0.0, 0.0, 1e-300, 2.5, np.inf, np.nan, -np.nan], count),
        rng.choice(rng.normal(size=30), count),
    ]
    keys = keys[seed:] + keys[:seed]
    order, is_new = lexical_order(count, [key.__getitem__ for key in keys])
    np.testing.assert_array_equal(order, np.lexsort(keys[::-1]))
    pairs = ((key[order[1:]], key[order[:-1]]) for key in keys)
    same = [(one == other) | (np.isnan(one) & np.isnan(other)) for one, other in pairs]
    np.testing.assert_array_equal(is_new[1:], ~np.all(same, axis=0))


@pytest.mark.parametrize("lengths", [(1, 4), (8, 9), (36, 37), (1, 30), (60, 70)])
@pytest.mark.parametrize("start", ["", "clinic-é/"])
def test_texts_are_ranked_by_their_bytes(lengths, start):
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("aaaaaab"), size)) for size in rng.integers(*lengths, 500)]
    texts = [start + stem for stem in rng.choice(stems, 3000)]
    expected = np.unique(texts, return_inverse=True)[1]
    np.testing.assert_array_equal(text_ranks(pa.array(["", *texts])[1:]), expected)


@pytest.mark.parametrize(
    "pattern", ["{}", "é{:04}", "patient-{}", "{}-patient", "a-long-name-for-patient-{}"]
)
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("visits", [1, 2])
def test_many_ids_rank_as_text(pattern, shuffled, visits):
    numbers = np.arange(6000) // visits
    ids = [
        pattern.format(n)
        for n in (np.random.default_rng(0).permutation(numbers) if shuffled else numbers)
    ]
    np.testing.assert_array_equal(
        text_ranks(pa.array(["", *ids])[1:]), np.unique(ids, return_inverse=True)[1]
    )


@pytest.mark.parametrize("named", [0, 0.5, 1])
def test_observations_are_the_same_in_any_order_of_rows(named):
    frame = simulate.dated(simulate.visits(600, oldest_years=0.05))
    frame["id"] = frame.id.where(frame.id.astype(int) < 600 * named)
    frame = pd.concat([frame, frame[:100]], ignore_index=True)

    def contents(rows):
        found = Observations.of(read_frame(rows), ["height", "weight"])
        return found.table().drop_columns("row").to_pandas().assign(series=found.series)

    keys = ["series", "id", "age_years", "sex", "value"]
    found = contents(frame)
    assert found.equals(contents(frame.sample(frac=1, random_state=0)))
    assert found.equals(found.sort_values(keys, na_position="first", ignore_index=True))
    assert not found.dropna().duplicated().any()
    assert found.id.isna().sum() == 2 * frame.id.isna().sum()
