"""The core on random networks: a rewrite that changes nothing agrees, and a planted fault is found where it is."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from legacy_grads._compare.lockstep import compare_training
from legacy_grads._compare.options import Options

from .networks import Form, blocks_of, from_step, program
from .threads import STEPS, ThreadLauncher, parity, record

NETWORKS = st.integers(0, 10**6).map(blocks_of)
FORMS = st.builds(Form, st.integers(0, 1000), st.booleans(), st.booleans())
DIRECTIONS = {
    "labels": "data",
    "activation": "forward",
    "dropout": "forward",
    "stop_gradient": "backward",
    "rate": "update",
    "frozen": "update",
}
FAULTS = st.sampled_from(sorted(DIRECTIONS))


def examples(count):
    """To shrink a seed would tell nothing."""
    return settings(max_examples=count, phases=[Phase.generate])


@examples(20)
@given(NETWORKS, FORMS, FORMS)
def test_any_two_forms_of_a_network_agree(blocks, old, new):
    report = parity(program(blocks, old), program(blocks, new))
    assert report.ok and report.max_error < 1e-4, report


@pytest.mark.parametrize("fault", DIRECTIONS)
@examples(5)
@given(NETWORKS, st.integers(1, STEPS))
def test_a_fault_is_found_at_its_step(fault, blocks, step):
    report = parity(program(blocks), program(blocks, faults=from_step(step, fault)))
    assert report.verdict == "different", report
    assert (report.first_difference.step, report.first_difference.direction) == (step, DIRECTIONS[fault])


@examples(20)
@given(NETWORKS, FORMS, FORMS, FAULTS)
def test_no_pairing_hides_a_fault(blocks, old, new, fault):
    assert not parity(program(blocks, old), program(blocks, new, from_step(1, fault))).ok


@examples(10)
@given(NETWORKS, FORMS, st.sampled_from(["rate", "frozen", "labels"]))
def test_a_fault_behind_a_rewrite_is_not_blamed_on_the_forward_pass(blocks, form, fault):
    report = parity(program(blocks), program(blocks, form, from_step(2, fault)))
    assert (report.verdict, report.first_difference.step) == ("different", 2), report
    assert report.first_difference.direction == DIRECTIONS[fault]


@examples(5)
@given(NETWORKS, FORMS, st.sampled_from(["", "rate", "stop_gradient"]))
def test_a_recording_gives_the_verdict_of_a_run(tmp_path_factory, blocks, form, fault):
    old, new = program(blocks), program(blocks, form, from_step(STEPS, fault))
    recording = record(old, tmp_path_factory.mktemp("recordings") / "run.npz")
    assert parity(recording, new).verdict == parity(old, new).verdict == ("different" if fault else "ok")


@pytest.mark.parametrize("fault", ["", "activation"])
def test_a_chain_takes_one_run_whether_or_not_it_agrees(fault):
    chain = [["Tanh"]] * 6
    launcher = ThreadLauncher(program(chain), program(chain, faults=from_step(1, fault)), Options())
    assert compare_training(launcher, STEPS, "").verdict == ("different" if fault else "ok")
    assert launcher.runs_of_the_new_side == 1


def test_a_side_that_ends_early_differs():
    report = parity(program([["Tanh"]]), program([["Tanh"]], rounds=2))
    assert (report.verdict, report.first_difference.step) == ("different", 3)
