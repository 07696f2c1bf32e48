import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import legacy_grads as lg

RUNTIME = lg.Runtime("eager", "2.15.1", "2.15.0", "tape")


def sample(dtype="float32", seed=0):
    random = np.random.RandomState(seed)
    shapes = {"dense/kernel": (30, 20), "dense/bias": (20,), "dense_1/kernel": (20, 3), "dense_1/bias": (3,)}
    return {key: random.randn(*shape).astype(dtype) for key, shape in shapes.items()}


def one_entry(array):
    array = array.copy()
    array.flat[2] += 0.01 * np.abs(array).max()
    return array


PLANTS = {
    "sign": lambda array: -array,
    "factor": lambda array: 1.01 * array,
    "one entry": one_entry,
    "zeros": np.zeros_like,
    "nan": lambda array: np.where(array == array.max(), np.nan, array).astype(array.dtype),
    "infinity": lambda array: np.where(array == array.max(), np.inf, array).astype(array.dtype),
    "shape": lambda array: array[None],
}


@pytest.mark.parametrize("key", ["dense/kernel", "dense_1/bias"])
@pytest.mark.parametrize("size", [1, 1e-9])
@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_fault_is_caught_at_any_size(plant, size, key):
    old = sample()
    old[key] = size * old[key]
    report = lg.compare(old, {**old, key: PLANTS[plant](old[key])})
    assert [row.name for row in report.rows if not row.ok] == [key]
    assert not report and report.first_difference == (key.split("/")[0], "backward")
    assert json.loads(report.to_json())["ok"] is False and "DIFFERENT" in str(report)


def test_a_missing_tensor_on_either_side():
    whole, part = sample(), {key: array for key, array in sample().items() if key != "dense/bias"}
    for old, new in ((whole, part), (part, whole), (whole, {**whole, "dense/bias": None})):
        assert [(row.name, row.status) for row in lg.compare(old, new).rows if not row.ok] == [
            ("dense/bias", "missing")
        ]


def test_nothing_compared_and_nan_on_both_sides_are_failures():
    assert not lg.compare({}, {}).ok and "nothing was compared" in str(lg.compare([], []))
    assert not lg.compare({"a": [np.nan]}, {"a": [np.nan]}).ok
    assert not lg.compare({"a": [1.0]}, {"b": [1.0]}).ok


def test_rounding_noise_is_reported_as_zero():
    def centred_sum(seed):
        terms = np.random.RandomState(0).randn(64, 20).astype("float32")
        return np.random.RandomState(seed).permutation(terms - terms.mean(0)).sum(0)

    for new in (centred_sum(2), np.zeros(20, "float32")):
        report = lg.compare({**sample(), "dense/bias": centred_sum(1)}, {**sample(), "dense/bias": new})
        assert report.ok and [row.name for row in report.rows if row.status == "zero"] == ["dense/bias"]


def test_a_tiny_tensor_without_the_digits_of_cancellation_is_unresolved():
    old, new = ({**sample(), "dense/bias": 1e-9 * sample(seed=seed)["dense/bias"]} for seed in (1, 2))
    report = lg.compare(old, new)
    assert (report.ok, report.verdict) == (False, "unresolved") and "lg.parity" in str(report)
    assert str(report).splitlines()[-1].startswith("UNRESOLVED") and lg.compare(old, new, atol=1e-7).ok


def test_nothing_is_zero_for_being_half_precision():
    old = {**sample("float16"), "dense/bias": np.float16(1e-2) * sample("float16")["dense/bias"]}
    for wrong in (np.zeros(20, "float16"), old["dense/bias"][::-1], -old["dense/bias"]):
        assert not lg.compare(old, {**old, "dense/bias": wrong}).ok


def test_a_vanishing_layer_is_not_noise():
    old, new = sample(), sample()
    for key in ("dense/kernel", "dense/bias"):
        old[key], new[key] = 1e-9 * old[key], 1e-9 * sample(seed=1)[key]
    assert [row.status for row in lg.compare(old, new).rows] == ["differs", "differs", "agrees", "agrees"]


def test_tolerance_follows_the_dtype_unless_given():
    def nudged(dtype):
        return sample(dtype), {key: (1 + 1e-6) * array for key, array in sample(dtype).items()}

    assert lg.compare(*nudged("float32")).ok and not lg.compare(*nudged("float64")).ok
    assert lg.compare(*nudged("float64"), rtol=1e-5).ok and lg.compare(*nudged("float64"), atol=1e-5).ok
    assert not lg.compare(*nudged("float32"), rtol=1e-8).ok


def test_automatic_names_are_matched_by_their_order():
    renamed = {key.replace("dense_1", "dense_10").replace("dense/", "dense_1/"): a for key, a in sample().items()}
    assert lg.compare(sample(), renamed).ok


def test_the_forward_value_comes_first():
    old, new = (lg.Gradients(sample(), target=value, runtime=RUNTIME, _of="loss") for value in (1.0, 1.01))
    assert lg.compare(old, old).ok and lg.compare(old, old).first_difference is None
    assert lg.compare(old, new).first_difference == ("loss", "forward") and not lg.compare(old, new).ok


@given(st.integers(-25, 25), st.floats(1e-3, 10), st.integers(0, 99))
def test_the_verdict_does_not_depend_on_the_scale_or_the_order(exponent, change, seed):
    old = {key: np.float32(10.0**exponent) * array for key, array in sample(seed=seed).items()}
    new = {**old, "dense/bias": np.float32(1 + change) * old["dense/bias"]}
    assert lg.compare(old, old).ok and not lg.compare(old, new).ok
    assert (
        lg.compare(old, new).max_error == lg.compare(new, old).max_error == pytest.approx(change / (1 + change), 1e-3)
    )
