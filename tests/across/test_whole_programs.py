"""Without a number of steps, a program is followed to its end."""

import json

import pytest

import legacy_grads as lg
from legacy_grads._proof import runs

from ..conftest import ROOT
from .conftest import side
from .test_programs import PROGRAMS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    """Records each old side once."""
    folder = tmp_path_factory.mktemp("whole")

    def verify(name, old="", new="", on="tf2.2", **options):
        path = folder / f"{name} {old}.npz"
        if not path.exists():
            lg.record(PROGRAMS / name, path, on=side("tf1.15"), args=old.split())
        return lg.verify(PROGRAMS / name, path, on=side(on), args=new.split(), **options)

    return verify


def ids(report):
    return [each.id for each in report.differences]


def last_line(report):
    return str(report).splitlines()[-1]


@pytest.mark.parametrize("on", ["latest", pytest.param("tf2.15", marks=pytest.mark.thorough)])
def test_a_fit_is_followed_through_its_epochs_and_phases(verified, on):
    report = verified("phases.py", on=on)
    assert report.ok, report
    result = json.loads(report.to_json())
    assert len(result["steps"]) + result["skipped_steps"] == 30 * 51 + 2 * 50 and len(result["steps"]) < 120
    assert {"val_loss", "metrics/accuracy", "evaluate/loss", "predict/output 0"} <= {row.key for row in report.rows}
    assert not result["complete"] and result["not_reached"] == ["EarlyStopping, which never acted"]
    assert "to the program's end" in last_line(report)


def test_each_mistake_has_one_entry_and_only_what_is_accepted_passes(verified):
    mistakes = "schedule patience validation epsilon predict"
    report = verified("phases.py", new=mistakes, accept=["adam_epsilon", "evaluation:val_*"])
    assert [(each.id, each.step, each.is_accepted) for each in report.differences] == [
        ("evaluation:val_loss", 51, True),
        ("callback_settings", 52, False),
        ("sgd_learning_rate", 25 * 51 + 1, False),
        ("adam_epsilon", 30 * 51 + 1, True),
        ("evaluation:predict/output 0", 30 * 51 + 100, False),
    ], report
    assert (report.verdict, *report.first_difference) == ("different", "EarlyStopping", "evaluation")
    assert last_line(report).endswith("Accepted: evaluation:val_*, adam_epsilon.")


def test_a_default_rate_has_one_entry_with_the_skipped_steps():
    program, args = ROOT / "examples/train.py", ["--optimizer", "adadelta"]
    report = lg.parity(program, side("tf1.15"), side("latest"), args=args, accept=["adadelta_rate"])
    assert report.ok and ids(report) == ["adadelta_rate"] and "the rate of skipped steps" in str(report), report


def test_a_phase_that_stays_frozen_and_the_weights_at_the_end(verified):
    report = verified("phases.py", new="frozen weights")
    assert [(each.direction, each.step) for each in report.differences] == [("update", 1531), ("update", 1630)], report
    assert not report.causes and "at the end" in report.differences[1].detail
    assert verified("phases.py", new="frozen weights", accept=ids(report)).ok


def test_a_session_is_followed_by_its_counter(verified):
    report = verified("long_session.py")
    assert report.ok and report.complete, report
    report = verified("long_session.py", new="schedule data dropout short")
    found = [(each.direction, each.layer) for each in report.differences]
    assert found == [
        ("evaluation", "run/total:0"),
        ("data", "x:0 of skipped steps"),
        ("update", "hidden"),
        ("update", "the program"),
    ]
    assert report.differences[0].step == 500 and "ends after 2900 steps" in report.differences[-1].detail


@pytest.mark.thorough
def test_a_setting_that_changes_after_the_last_compared_step_shows(verified):
    assert "data:smoothing of skipped steps" in ids(verified("long_session.py", new="setting"))


def test_a_tape_follows_a_recording_up_to_its_first_skipped_step(verified):
    report = verified("endings.py", "long", "long")
    assert report.ok and not report.complete and "up to step 120" in last_line(report), report


@pytest.mark.thorough
def test_a_number_of_steps_leaves_none_out(verified):
    report = lg.parity(PROGRAMS / "long_session.py", side("tf1.15"), side("tf1.15"), train_steps=130)
    assert [each["step"] for each in json.loads(report.to_json())["steps"]] == list(range(1, 131))
    assert report.ok and not report.complete and "Not reached" in last_line(report)
    with pytest.raises(lg.Error, match="holds 120 steps in a row"):
        verified("long_session.py", train_steps=130)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("queue", "queue", []),
        ("queue", "queue scaled", ["data"]),
        ("queue", "queue ordered", ["shuffling"]),
        ("sampler", "sampler", []),
        ("sampler", "sampler relabelled", ["data"]),
        ("hand", "tape", []),
        ("hand", "tape cached", ["shuffling"]),
        ("hand", "tape relabelled", ["data"]),
        ("arrays", "dataset", []),
        ("arrays", "dataset buffer", ["shuffling"]),
        ("arrays", "dataset scaled", ["data"]),
        ("arrays", "arrays ordered", ["shuffling"]),
        ("arrays", "arrays idle", ["update"]),
        ("dataset zipped", "dataset zipped unseeded", ["shuffling"]),
        ("arrays whole ordered", "arrays whole", []),
        ("arrays whole ordered ranked", "arrays whole ranked", ["data"]),
    ],
)
def test_input_pipelines(verified, old, new, expected):
    report = verified("pipelines.py", old, new)
    assert [each.partition(":")[0] for each in ids(report)] == expected and report.ok == (not expected), report


@pytest.mark.parametrize(("seed", "expected"), [("5", []), ("6", ["data:batch:0"])])
def test_the_noise_of_a_queue_runner_keeps_its_structure(verified, seed, expected):
    report = verified("jittered_queue.py", "5", seed)
    assert ids(report) == expected and report.ok == (not expected), report


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("exact", "exact", []),
        ("gather", "gather 6", []),
        ("gather", "gather 1", ["update:slope"]),
    ],
)
def test_a_session_against_a_tape(verified, old, new, expected):
    report = verified("endings.py", old, new)
    assert ids(report) == expected and report.ok == (not expected) and report.complete, report


def test_what_the_watch_turns_off_is_named(tmp_path):
    recorded = str(lg.record(PROGRAMS / "pipelines.py", tmp_path / "run.npz", on=side("tf2.2"), args=["processes"]))
    assert "several processes repeat from one generator; the code as XLA compiles it" in recorded


def test_a_rate_is_compared_at_steps_that_are_not_reached():
    report = lg.parity(PROGRAMS / "endings.py", side("tf1.15"), side("tf2.2"), args=["schedule", 0.1])
    assert (report.verdict, ids(report)) == ("different", ["schedule"]), report
    assert 5000 < report.first_difference.step < 5100


@pytest.mark.parametrize(("what", "reason"), [("crash", "No module named 'plots'"), ("serve", "the later steps")])
def test_a_program_that_does_not_end_well_keeps_its_verdict(what, reason, monkeypatch):
    monkeypatch.setattr(runs, "MOST_SECONDS", 3)
    report = lg.parity(PROGRAMS / "endings.py", side("tf1.15"), side("tf1.15"), args=[what])
    assert report.ok and not report.complete and reason in last_line(report), report


@pytest.mark.parametrize("on", ["latest", pytest.param("tf2.2", marks=pytest.mark.thorough)])
def test_data_that_is_used_again_raises_no_alarm(verified, on):
    report = verified("reuse.py", on=on)
    assert report.ok and report.complete and "and 30 evaluations" in last_line(report), report
