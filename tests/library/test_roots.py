import numpy as np
import pytest

from psdcore import AccuracyError
from psdcore.numerics.roots import falling_roots

START = np.zeros(1), np.ones(1)


@pytest.mark.parametrize("function", [lambda x: np.ones_like(x), lambda x: x * np.nan], ids=["no root", "NaN"])
def test_a_search_that_fails_says_so(function):
    with pytest.raises(AccuracyError):
        falling_roots(lambda _, x: function(x), *START)


def test_at_a_jump_the_answer_is_on_the_far_side():
    def step(_, x):
        return np.where(x < 7.3, 1.0, -1.0)

    assert 7.3 <= falling_roots(step, *START, resolution=1e-3)[0] <= 7.301
    assert falling_roots(step, *START, whole=True)[0] == 8
