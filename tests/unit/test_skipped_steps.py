"""What skipped steps show belongs to the fault of the steps around them, and to no other."""

import pytest

from legacy_grads._compare.causes.step_evidence import StepSide
from legacy_grads._compare.lockstep import listing
from legacy_grads._compare.lockstep.faults import Entry
from legacy_grads._compare.lockstep.ledger import Ledger
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.records.steps import Facts, OptimizerFacts, Weight

SKIPPED = "update:the rate of skipped steps"


def step(number, old, new, *rows, key="w"):
    def side(version, settings):
        optimizer = OptimizerFacts("Adadelta", version, {"learning_rate": 1.0, **settings}, {}, number - 1)
        return StepSide(Facts([optimizer], version, "2.16.0"), {key: Weight(key, (2,), True)})

    update = Row(key, "agrees" if old == new else "differs", phase="update")
    sides = side("2.2.4", old), side("3.0.0", new)
    return Entry(number, number, "", [update, *rows], sides=sides, trained=frozenset([key]))


def ending(*rows):
    return Entry(9, 9, "", list(rows))


def rate(factor):
    return Row("the rate of skipped steps", "differs", phase="update", slope=factor)


def data(key):
    return Row(key, "differs", phase="data")


def ids(*entries):
    ledger = Ledger()
    for entry in entries:
        ledger.add(entry)
    found = [listing.of_fault(fault, listing.place_of(fault, {}), {}, None) for fault in ledger.faults.all()]
    return [entry.id for each in found for entry in each.entries]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (ending(rate(0.001)), []),
        (step(2, {}, {}, rate(0.001), key="next phase"), []),
        (step(2, {"learning_rate": 0.5}, {"learning_rate": 0.0005}, rate(0.001)), []),
        (ending(rate(0.002)), [SKIPPED]),
        (step(2, {}, {"learning_rate": 0.001}, rate(0.002)), [SKIPPED]),
        (step(2, {"learning_rate": 0.5}, {"learning_rate": 0.001}, rate(0.0015)), ["adadelta_learning_rate"]),
    ],
)
def test_a_default_rate_explains_its_own_factor(later, expected):
    assert ids(step(1, {}, {"learning_rate": 0.001}), later) == ["adadelta_rate", *expected]


def test_another_setting_explains_no_rate():
    epsilons = {"epsilon": 1e-7}, {"epsilon": 1e-3}
    assert ids(step(1, *epsilons), step(2, *epsilons, rate(2))) == ["adadelta_epsilon", SKIPPED]


def test_data_belongs_to_the_fault_in_the_same_part():
    first = step(1, {}, {}, data("x 0"))
    assert ids(first, ending(data("x of skipped steps"))) == ["data:x 0"]
    assert ids(first, ending(data("y of skipped steps"))) == ["data:x 0", "data:y of skipped steps"]
