import numpy as np
import pytest

from legacy_grads import backend as K

from .functions import RECORDING, cases, results

pytestmark = pytest.mark.slow

RECORDED = dict(np.load(RECORDING))


@pytest.mark.parametrize("name", cases(K))
def test_a_function_and_its_gradient_are_those_of_keras_224(ours, name):
    found = results(K, cases(K)[name])
    expected = [value for key, value in RECORDED.items() if key.partition("/")[0] == name]
    assert len(found) == len(expected)
    for got, want in zip(found, expected):
        assert (np.shape(got), got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got.astype(float), want, 0, 2e-5 * np.abs(want[np.isfinite(want)]).max(initial=0))
