"""Which of the old side's draws the new side takes."""

from types import SimpleNamespace

import numpy as np

from legacy_grads._compare.records.steps import Draw
from legacy_grads._watch.draws import Draws


def test_an_evaluation_that_only_the_new_side_makes_leaves_the_step_its_noise():
    steps = SimpleNamespace(current=None, closed=0, paused=False, settle=lambda: None)
    draws = Draws(steps)
    dropout = draws.site("uniform", place=0)
    draws.offer([Draw("uniform", (4,), "", 0, seed=7, is_in_step=True)])
    draws.generator(dropout, (4,))
    steps.current = "a step"
    assert draws.generator(dropout, (4,)).rand() == np.random.RandomState(7).rand()
    assert draws.mismatches == {}


def test_a_look_into_a_side_leaves_its_later_noise_as_it_was():
    def later_noise(is_looked_into):
        steps = SimpleNamespace(current=None, closed=0, paused=is_looked_into, settle=lambda: None)
        draws = Draws(steps)
        if is_looked_into:
            draws.generator(draws.site("uniform"), (4,))
        steps.paused = False
        return draws.generator(draws.site("uniform"), (4,)).rand()

    assert later_noise(True) == later_noise(False)
