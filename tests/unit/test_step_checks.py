"""The comparison of one step, against optimizers written by hand."""

import numpy as np
import pytest

from legacy_grads._compare.causes import causes_in_step
from legacy_grads._compare.causes.step_evidence import StepEvidence, StepSide
from legacy_grads._compare.checks import batches
from legacy_grads._compare.checks.first_values import FirstValues
from legacy_grads._compare.checks.steps import Checks
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.records.steps import BATCH, Facts, OptimizerFacts, Step, Weight
from legacy_grads._compare.rounding.by_nudges import ByNudges
from legacy_grads._watch.nudging import nudged


def adam(rate=1e-3, beta_2=0.999, epsilon=1e-7):
    first = second = count = 0

    def update(gradient):
        nonlocal first, second, count
        first, second, count = 0.9 * first + 0.1 * gradient, beta_2 * second + (1 - beta_2) * gradient**2, count + 1
        return -rate * np.sqrt(1 - beta_2**count) / (1 - 0.9**count) * first / (np.sqrt(second) + epsilon)

    return update


def agreeing_steps(seed, new_rule):
    """Both sides' gradients carry float32 noise, and a tenth of their entries are nothing else."""
    random, checks, old_rule, agreed = np.random.RandomState(seed), Checks(None, None), adam(), []
    weight = (0.1 * random.randn(200)).astype("float32")
    for _ in range(10):
        exact = random.randn(200) * 10 ** random.uniform(-3, 0, 200) * (np.arange(200) >= 20)
        old, new = ((exact + 1e-7 * random.randn(200)).astype("float32") for _ in range(2))
        after = [(weight + rule(each)).astype("float32") for rule, each in ((old_rule, old), (new_rule, new))]
        found = checks.gradients({"w": (old, new)}) + checks.updates({"w": (weight, *after)}, {"w": ""})
        agreed.append(all(each.ok for each in found))
        weight = after[0]
    return agreed


@pytest.mark.parametrize("seed", range(10))
def test_noise_that_adam_enlarges_is_excused_and_another_rule_is_not(seed):
    assert all(agreeing_steps(seed, adam()))
    for rule in (adam(rate=1.001e-3), adam(beta_2=0.99), adam(epsilon=1e-6), lambda gradient: 0 * gradient):
        assert not all(agreeing_steps(seed, rule))


def test_nan_never_agrees():
    both = np.array([1.0, np.nan])
    assert Checks(None, None).values("loss", "loss", both, both).status == "not finite"


def test_a_nudge_keeps_ties_and_round_numbers():
    weights = np.array([0.3, 0.3, -0.3, 0.0, 1.0, 0.5], "float32")
    up, down = nudged(weights, 2.0**-18), nudged(weights, -(2.0**-18))
    assert up[0] == up[1] == -up[2] and up[3:].tolist() == [0, 1, 0.5]
    assert (up[0] - weights[0]) * (down[0] - weights[0]) < 0


@pytest.mark.parametrize(
    ("spreads", "is_proportional", "status"),
    [
        ([1e-3], False, "within noise"),
        ([1e-6, 1e-3], False, "within noise"),
        ([1e-6, 1e-6, 1e-3], False, "unresolved"),
        ([1e-6, 1e-6, 1e-6], False, "differs"),
        ([0.5], False, "unresolved"),
        ([1e-3], True, "unresolved"),
        ([1e-6, 1e-3], True, "differs"),
    ],
)
def test_what_a_measured_spread_excuses(spreads, is_proportional, status):
    check = Row("w", "differs", 2e-3, 1e-4, "", "gradient", 1.0, 1.0, is_proportional, may_be_rounding=True)
    assert ByNudges([{check.name: each}.copy for each in spreads]).judged([check], False)[0].status == status


def test_rows_may_move_only_together():
    x, y, order = np.arange(8.0).reshape(4, 2), np.arange(4), [2, 0, 3, 1]
    step = Step(1, data={"x 0": x, "y 0": y}, data_kind=BATCH)
    for labels, agrees in ((y[order], True), (y, False)):
        given, checks = batches.with_old_data(step, {"x 0": x[order], "y 0": labels}, BATCH, Checks(None, None))
        assert all(each.ok for each in checks) == agrees
        assert np.array_equal(given["x 0"], x) and np.array_equal(given["y 0"], y)


@pytest.mark.parametrize(("scale", "differs"), [(1.0, False), (1.5, True)])
def test_another_spread_of_first_values_is_a_difference(scale, differs):
    random, values = np.random.RandomState(0), FirstValues()
    values.compare("w", random.randn(30, 30), scale * random.randn(30, 30), 1, is_drawn=True, rtol=1e-4)
    assert bool(values.mismatches) == differs


@pytest.mark.parametrize("size", [1, 2, 5, 16, 17, 64])
def test_small_tensors_of_one_distribution_raise_no_alarm(size):
    random, values = np.random.RandomState(0), FirstValues()
    for at in range(1000):
        draw = random.standard_normal if at % 2 else random.random_sample
        values.compare(f"w{at}", draw(size), draw(size), 1, is_drawn=True, rtol=1e-4)
    assert values.mismatches == []


def test_first_values_count_unless_they_are_loaded_over_before_training():
    values, table = FirstValues(), np.arange(6.0)
    for key in ("loaded", "trained"):
        values.compare(key, table, table[::-1], 1, is_drawn=False, rtol=1e-4)
    values.after_step(loaded=["loaded"], trained=["loaded", "trained"])
    values.after_step(loaded=["trained"], trained=[])
    assert [mismatch.key for mismatch in values.mismatches] == ["trained"]


@pytest.mark.parametrize(
    ("old", "new", "slope", "expected"),
    [
        (("Adam", "2.2.4", {}), ("Adam", "3.3.0", {}), 1.344, ["step_counter_race"]),
        (("Adam", "2.2.4", {}), ("Adam", "3.3.0", {}), 1.2, []),
        (("Adagrad", "2.10.0", {}), ("Adagrad", "3.3.0", {}), 0.9, ["adagrad_epsilon"]),
        (("Adagrad", "2.10.0", {}), ("Adagrad", "", {}), 0.9, []),
        (("SGD", "2.10.0", {"lr": 0.1}), ("SGD", "2.15.0", {"lr": 0.1}), 0.1, ["lr_argument"]),
    ],
)
def test_a_cause_needs_both_its_settings_and_its_effect(old, new, slope, expected):
    def side(kind, family, given):
        settings = {"learning_rate": 0.01, **({"beta_1": 0.9, "beta_2": 0.999} if kind == "Adam" else {})}
        facts = Facts([OptimizerFacts(kind, family, settings, given, 0)], family or "3.3.0", "2.16.0")
        return StepSide(facts, {"w": Weight("w", (3,), True)})

    seen = StepEvidence(side(*old), side(*new), [Row("w", "differs", 0.3, phase="update", slope=slope)], 1)
    assert [cause.id for cause in causes_in_step(seen)] == expected


def bias_after_steps(seed, precision, noise, new_weight):
    """`new_weight` takes the weight and the new side's noisy gradient. The old side's rate is 1e-4."""
    random, checks = np.random.RandomState(seed), Checks(None, None)
    checks.precision = precision
    for _ in range(20):
        start, gradient = random.randn(2, 40).astype("float32")
        noisy = gradient + noise * random.randn(40).astype("float32")
        rows = checks.gradients({"w": (gradient, noisy)})
        rows += checks.updates({"w": (start, start - np.float32(1e-4) * gradient, new_weight(start, noisy))}, {"w": ""})
        assert all(row.ok for row in rows)
    return [mismatch.detail for mismatch in checks.mismatches()]


@pytest.mark.parametrize("seed", range(5))
def test_a_gap_of_one_sign_is_no_rounding(seed):
    def rule(rate, decay=0.0):
        return lambda weight, gradient: weight * np.float32(1 - decay) - np.float32(rate) * gradient

    assert bias_after_steps(seed, "bfloat16", 0.02, rule(1e-4)) == []
    assert bias_after_steps(seed, "float32", 1e-5, rule(1e-4, decay=5e-8)) == []
    (detail,) = bias_after_steps(seed, "bfloat16", 0.002, rule(0.95e-4))
    assert detail.startswith("their updates are steadily 0.95 ")
    (detail,) = bias_after_steps(seed, "float32", 0.0, rule(1e-4, decay=2e-7))
    assert "more on the new side" in detail
