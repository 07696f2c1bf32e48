"""The graphs that tests/data/make_graphs.py wrote on TF 1.15."""

import numpy as np


def data_of(folder):
    return dict(np.load(folder / "data.npz"))


def assert_recorded(found, folder, which="inference"):
    expected = {
        key.partition("/")[2]: array for key, array in np.load(folder / "expected.npz").items() if key.startswith(which)
    }
    assert set(found) - {"keep_prob", "labels"} == set(expected)
    largest = max(np.abs(array).max() for array in expected.values())
    for key, array in expected.items():
        np.testing.assert_allclose(found[key], array, rtol=1e-4, atol=1e-5 * largest, err_msg=key)
