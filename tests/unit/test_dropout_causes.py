"""The draws here are those that a watched LSTM makes on each stack."""

import pytest

from legacy_grads._compare.causes import causes_in_step
from legacy_grads._compare.causes.step_evidence import StepEvidence, StepSide
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.records.steps import LOSS, Draw, Facts

FOR_ALL_STEPS, FOR_EACH_STEP = (8, 5), (8, 6, 5)


def side(keras, tensorflow, shape, count):
    return StepSide(Facts([], keras, tensorflow), {}, [Draw("uniform", shape, "LSTM 0", -1, 1, True)] * count)


@pytest.mark.parametrize(
    ("old", "pinned", "cause"),
    [
        (("2.2.4", "1.15.5", FOR_ALL_STEPS, 4), (FOR_ALL_STEPS, 4), "gate_dropout"),
        (("2.15.0", "2.15.1", FOR_EACH_STEP, 4), (FOR_EACH_STEP, 4), "step_dropout"),
    ],
)
def test_the_change_is_named_without_its_pin_and_not_with_it(old, pinned, cause):
    def named(*draws):
        seen = StepEvidence(side(*old), side("3.16.0", "2.22.0", *draws), [Row("loss", "differs", phase=LOSS)], 1)
        return [each.id for each in causes_in_step(seen)]

    assert (named(FOR_ALL_STEPS, 1), named(*pinned)) == ([cause], [])
