"""Small integer codes as a column of text."""

from functools import cache

import pyarrow as pa

from auxo.shared.core.arrays import Ints


def labels_at(names: tuple[str, ...], codes: Ints) -> pa.Array:
    """Null where the code is -1, or one past the last name."""
    return _with_null(names).take(pa.array(codes % (len(names) + 1)))


@cache
def _with_null(names: tuple[str, ...]) -> pa.Array:
    return pa.array([*names, None], pa.string())
