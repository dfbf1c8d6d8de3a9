import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamopn.model.errors import InputError
from streamopn.ordinal import measures


@pytest.mark.parametrize(
    ("measure", "single", "even"),
    [
        (measures.entropy, 0, 2),
        (measures.normalized_entropy, 0, 1),
        *[(partial(measures.renyi_entropy, alpha=alpha), 0, 2) for alpha in (0, 1, 2, 5000, math.inf)],
        (measures.tsallis_entropy, 0, 0.75),
        (partial(measures.tsallis_entropy, q=0), 0, 3),
        (measures.statistical_complexity, 0, 0),
        (measures.fisher_information, 1, 0),
        (measures.missing_share, 0.75, 0),
        (partial(measures.js_distance, other=[1, 0, 0, 0]), 0, math.sqrt(2 - 5 / 8 * math.log2(5))),
    ],
)
def test_one_pattern_even_shares_and_nothing(measure, single, even):
    values = measure([[7, 0, 0, 0], [3, 3, 3, 3], [0, 0, 0, 0]])
    assert_allclose(values, [single, even, np.nan], atol=1e-12)
    assert not np.signbit(values[:2]).any()


@pytest.mark.parametrize(
    "call",
    [
        lambda: measures.entropy([1, -1]),
        lambda: measures.normalized_entropy([4]),
        lambda: measures.renyi_entropy([1, 2], -1),
        lambda: measures.js_distance([1, 2], [1, 2, 3]),
    ],
)
def test_refusals(call):
    with pytest.raises(InputError):
        call()
