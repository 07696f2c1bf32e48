"""The comparison of one step, against optimizers written by hand."""

import numpy as np
import pytest

from legacy_grads._compare.causes import causes_in_step
from legacy_grads._compare.causes.step_evidence import StepEvidence, StepSide
from legacy_grads._compare.checks import batches
from legacy_grads._compare.checks.first_values import FirstValues
from legacy_grads._compare.checks.steps import Checks
from legacy_grads._compare.records.laws import Law
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.records.steps import Facts, OptimizerFacts, Weight
from legacy_grads._compare.rounding.by_nudges import ByNudges
from legacy_grads._watch import origins
from legacy_grads._watch.draws import DISTRIBUTIONS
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
    old, names = {"x 0": x, "y 0": y}, {"x 0": "x 0", "y 0": "y 0"}
    for labels, agrees in ((y[order], True), (y, False)):
        new = {"x 0": x[order], "y 0": labels}
        assert batches.are_same_rows(old, new, names) == agrees
        given = batches.replaced(old, new, names)
        assert np.array_equal(given["x 0"], x) and np.array_equal(given["y 0"], y)


def compare(values, key, old, new, is_drawn=True, laws=(None, None)):
    weight, partner = (Weight(key, old.shape, True, is_drawn=is_drawn, law=law) for law in laws)
    values.compare(weight, [partner], old, new, 1, 1e-4)


def drawn(random, kind, size, shift, scale):
    """A weight, and the law that is found for it among all the draws so far."""
    standard = DISTRIBUTIONS[kind](random, (size,))
    origins.note(kind, standard, (shift, scale) if size < origins.FEWEST else None)
    value = np.float32(shift) + np.float32(scale) * standard.astype("float32")
    return value, origins.law_of(value)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 6, 40])
def test_a_known_law_raises_no_alarm_and_seldom_misses(size):
    random, alike, unlike = np.random.RandomState(size), FirstValues(), FirstValues()
    for at in range(150):
        kind, shift, scale = origins.KINDS[at % 3], random.choice([0, 1, -0.05]), 10 ** random.uniform(-1.7, 0)
        old, same, wider = (drawn(random, kind, size, shift, factor * scale) for factor in (1, 1, 1.1))
        for values, new in ((alike, same), (unlike, wider)):
            compare(values, f"w{at}", old[0], new[0], laws=(old[1], new[1]))
    assert alike.mismatches == []
    assert len(unlike.mismatches) >= 145  # where a few numbers fall close together, rounding hides their draw


def test_a_fused_weight_is_compared_with_the_law_of_each_part():
    random, law = np.random.RandomState(0), Law("normal", 0.0, 0.1)
    for second, differs in ((law, False), (Law("normal", 0.0, 0.2), True)):
        values, parts = FirstValues(), [Weight("a", (2, 2), True, law=law), Weight("b", (2, 2), True, law=second)]
        values.compare(Weight("w", (2, 4), True, law=law), parts, *0.1 * random.randn(2, 2, 4), 1, 1e-4)
        assert bool(values.mismatches) == differs


def test_values_beyond_the_other_sides_bounds_need_no_law_of_their_own():
    values, law = FirstValues(), Law("uniform", 0.0, 0.05)
    for key, old in (("within", [0.011, -0.042]), ("beyond", [0.011, -0.062])):
        compare(values, key, np.array(old), np.array([0.031, 0.004]), laws=(None, law))
    assert [mismatch.key for mismatch in values.mismatches] == ["beyond"]


@pytest.mark.parametrize(("scale", "differs"), [(1.0, False), (1.5, True)])
def test_another_spread_of_first_values_is_a_difference(scale, differs):
    random, values = np.random.RandomState(0), FirstValues()
    compare(values, "w", random.randn(30, 30), scale * random.randn(30, 30))
    assert bool(values.mismatches) == differs


@pytest.mark.parametrize("size", [1, 2, 5, 16, 17, 64])
def test_small_tensors_of_one_distribution_raise_no_alarm(size):
    random, values = np.random.RandomState(0), FirstValues()
    for at in range(1000):
        draw = random.standard_normal if at % 2 else random.random_sample
        compare(values, f"w{at}", draw(size), draw(size))
    assert values.mismatches == []


def test_first_values_count_unless_they_are_loaded_over_before_training():
    values, table = FirstValues(), np.arange(6.0)
    for key in ("loaded", "trained"):
        compare(values, key, table, table[::-1], is_drawn=False)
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


def bias_after_steps(seed, precision, noise, new_weight, steps=200):
    """`new_weight` takes the weight and the new side's noisy gradient. The old side's rate is 1e-4."""
    random, checks = np.random.RandomState(seed), Checks(None, None)
    checks.precision = precision
    for _ in range(steps):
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


def test_a_bias_that_begins_late_is_found():
    rates = iter([1e-4] * 165 + [0.93e-4] * 35)
    (detail,) = bias_after_steps(
        0, "bfloat16", 0.01, lambda weight, gradient: weight - np.float32(next(rates)) * gradient
    )
    assert detail.startswith("their updates are steadily 0.93")


def test_a_sum_that_cancels_in_half_precision_is_rounded_as_its_terms_are():
    def status(precision, gap):
        checks, kernel, bias = Checks(None, None), np.float32([0.5, -0.2]), np.float32([0.002])
        checks.precision = precision
        return checks.gradients({"dense/kernel": (kernel, kernel), "dense/bias": (bias, bias + gap)})[1].status

    assert status("bfloat16", 0.002) == "within noise"
    assert status("bfloat16", 0.02) == status("float16", 0.002) == status("float32", 1e-6) == "differs"


def test_an_overflow_is_excused_only_on_both_sides_in_half_precision():
    finite, infinite = np.float32([1, 2]), np.float32([1, np.inf])
    for precision, old, agrees in (
        ("float16", infinite, True),
        ("float16", finite, False),
        ("float32", infinite, False),
    ):
        checks = Checks(None, None)
        checks.precision = precision
        assert checks.gradients({"w": (old, infinite)})[0].ok == agrees


@pytest.mark.parametrize(
    ("spreads", "status"),
    [([0, 0, 0, 0.05], "within noise"), ([0, 0, 0, 0, 0.05], "unresolved"), ([0] * 5 + [1], "differs")],
)
def test_a_gradient_in_float16_is_measured_by_nudges_of_its_own_size(spreads, status):
    check = Row("w", "differs", 0.15, 2e-2, "", "gradient", 1.0, may_be_rounding=True)
    assert ByNudges([{check.name: each}.copy for each in spreads]).judged([check], False)[0].status == status


def test_a_fault_in_one_models_gradients_excuses_no_update_of_another():
    checks, ones = Checks(None, None), np.ones(3, "float32")
    checks.gradients({"first": (ones, 9 * ones)})
    checks.gradients({"second": (ones, ones)})
    assert checks.update("update", "second", ones, 0.9 * ones, 0.8 * ones).status == "differs"


@pytest.mark.parametrize(("first_sums", "cause"), [(0.1, "adagrad_defaults"), (0.0, "adagrad_epsilon")])
def test_adagrads_first_sums_are_told_from_its_epsilon(first_sums, cause):
    def side(version, **settings):
        optimizer = OptimizerFacts("Adagrad", version, {"learning_rate": 0.05, "epsilon": 1e-7, **settings}, {}, 0)
        return StepSide(Facts([optimizer], version, "2.16.0"), {"w": Weight("w", (2,), True)})

    smaller = Row("w", "differs", phase="update", slope=0.5)
    seen = StepEvidence(side("2.2.4"), side("3.0.0", initial_accumulator_value=first_sums), [smaller], 1)
    assert [each.id for each in causes_in_step(seen)] == [cause]
