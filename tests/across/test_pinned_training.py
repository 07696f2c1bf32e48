"""The fix of each change that alters a step restores the whole training of TF 1.15 on Keras 3."""

import json

import numpy as np
import pytest

from legacy_grads import _changes as changes

from . import trainings
from .test_changes import output_of

pytestmark = pytest.mark.slow


def error(old, new):
    """The largest, as a share of how far that weight moved on the old stack."""
    assert not isinstance(new, str), new
    assert list(map(np.shape, old)) == list(map(np.shape, new))
    return max(np.abs(np.subtract(one, other)).max() / max(np.abs(one).max(), 1e-9) for one, other in zip(old, new))


@pytest.mark.thorough
def test_training_differs_without_the_fix_and_agrees_with_it():
    """One test, so that each stack starts once however the tests are spread."""
    old, new = (json.loads(output_of(stack, trainings.__file__)) for stack in ("tf1.15", "latest"))
    assert set(old) == set(trainings.CASES)
    refusal = new["lr_argument"][0]
    assert "not recognized" in refusal
    without = {name: error(old[name], new[name][0]) for name in old if name != "lr_argument"}
    with_fix = {name: error(old[name], new[name][1]) for name in old}
    print(*(f"{name}: {without.get(name, np.nan):.1e} -> {with_fix[name]:.1e}" for name in old), sep="\n")
    assert {name: each for name, each in without.items() if not each > 1e-2} == {}
    assert {name: each for name, each in with_fix.items() if not each < 1e-4} == {}


def test_every_pinned_optimizer_of_the_catalogue_has_a_case():
    tested = {change for _, _, change in trainings.CASES.values()}
    optimizers = [each for each in vars(changes.optimizers).values() if isinstance(each, changes.Change)]
    assert {each.id for each in optimizers if each.pin.startswith("pinned.")} <= tested
