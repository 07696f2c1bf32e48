"""Whole programs on two stacks. In programs/expected.json, each row says why it has its verdict."""

import json
import re

import pytest

import legacy_grads as lg
from legacy_grads._compare.causes import RULES

from ..commands.conftest import run
from ..conftest import ROOT
from .conftest import cause_ids, side

pytestmark = pytest.mark.slow

PROGRAMS = ROOT / "tests/across/programs"
ROWS = json.loads((PROGRAMS / "expected.json").read_text())
# Other tests here show what these rows show.
REPEATS = (
    "autoencoder/new_too_wide.py",
    "ascent/new_other_norm.py",
    "session/new.py",
    "classifier/old.py",
    "keep_prob/old.py",
    "keep_prob/new.py",
    "session/old.py",
    "decay/old.py",
    "gan/old.py",
)
CAUSES = {
    "gan/old.py": ["trainable_after_compile"],
    "keep_prob/old.py": ["keep_prob"],
    "session/new_keras_momentum.py": ["momentum_rate"],
    "decay/old.py": ["decay"],
}


def compared(name, old="tf1.15", new="latest", **options):
    return lg.parity(PROGRAMS / name, side(old), side(new), **options)


def steps_of(report):
    return json.loads(report.to_json())["steps"]


@pytest.mark.parametrize(
    "row",
    [pytest.param(row, marks=[pytest.mark.thorough] * (row["new"] in REPEATS)) for row in ROWS],
    ids=lambda row: f"{row['new']}-{row['new_side']}",
)
def test_known_verdicts(row):
    report = compared(row["old"], new=row["new_side"], new_model=PROGRAMS / row["new"], train_steps=20)
    assert report.verdict == ("ok" if row["agrees"] else "different"), report
    assert len(steps_of(report)) == 20
    if row["agrees"]:
        assert report.max_error < 1e-4
        return
    assert report.first_difference.step == (row["first_step"] or 1)
    assert cause_ids(report) == CAUSES.get(row["new"], [])


def test_an_evaluation_that_draws_noise_does_not_lend_it_to_the_rewrite(tmp_path):
    source = (PROGRAMS / "session/old.py").read_text()
    training = "        session.run([train, loss], {x: rows, y: rows[:, :1]})\n"
    assert training in source
    (tmp_path / "old.py").write_text(source.replace(training, training.replace("train, ", "") + training))
    report = lg.parity(
        tmp_path / "old.py", side("tf1.15"), side("tf2.2"), new_model=PROGRAMS / "session/new.py", train_steps=20
    )
    assert report.ok, report


def test_each_change_is_named_and_the_first_is_measured():
    report = compared("changed.py", train_steps=60)
    elsewhere = {"adagrad_epsilon", "lr_argument", "step_counter_race", "momentum_rate", "sparse_clipvalue"}
    elsewhere |= {"gate_dropout", "step_dropout", "loop_dropout", "loss_scaling"}
    elsewhere |= {"given_gradients_unclipped", "nearest_threshold"}
    assert set(cause_ids(report)) == {rule.change.id for rule in RULES if rule.in_step} - elsewhere, report
    assert len(report.differences) == len(report.causes) + 1, report  # one entry for each, and the initializer
    assert (report.first_difference.step, report.first_difference.direction) == (1, "update")
    assert re.search(r"every update that differs is 0\.001\d* times", str(report))
    starts = [row.detail.partition(":")[0] for row in report.rows if row.phase == "start"]
    assert starts == [*["at the end"] * 4, "initializer_reuse"]  # the best weights, and the shared initializer


@pytest.mark.thorough
def test_the_fixes_restore_every_step():
    report = compared("changed.py", train_steps=60, args=["--fixed"], accept=["initializer_reuse"])
    assert report.ok, report
    assert len(steps_of(report)) == 50


@pytest.mark.parametrize(
    ("program", "old", "causes"),
    [
        ("loop_dropout.py", "tf2.15", ["loop_dropout"]),
        ("clipped_by_hand.py", "tf2.2", ["given_gradients_unclipped", "nearest_threshold"]),
    ],
)
def test_a_change_since_tf_2_is_named_and_is_gone_with_its_fix(program, old, causes):
    report = compared(program, old)
    assert cause_ids(report) == causes, report
    after = compared(program, old, args=["--fixed"])
    assert after.ok, after


def test_several_draws_in_a_loop_are_shared():
    report = compared("loop_dropout.py", "tf2.15", "tf2.15")
    assert (report.ok, report.max_error) == (True, 0), report


@pytest.mark.parametrize(
    ("fault", "direction"),
    [("none", None), ("dropout_left_on", "evaluation"), ("noise", "forward"), ("unpinned", "start")],
)
def test_first_values_noise_and_direct_calls_of_tf_2(fault, direction):
    report = compared("attention.py", "tf2.15", args=[fault])
    assert report.verdict == ("different" if direction else "ok"), report
    assert (report.first_difference and report.first_difference.direction) == direction, report


def test_layers_that_eager_code_calls_are_evaluations(tmp_path):
    program, path = PROGRAMS / "eager_evaluations.py", tmp_path / "run.npz"
    lg.record(program, path, on=side("tf2.15"), args=["none"])
    faults = ("other_order", "by_hand", "other_data", "after_a_tape")
    reordered, by_hand, *wrong = (lg.verify(program, path, on=side("latest"), args=[fault]) for fault in faults)
    assert reordered.ok and reordered.complete and "3 evaluations" in str(reordered), reordered
    assert by_hand.ok and not by_hand.complete and "eager_evaluations.py:25" in str(by_hand), by_hand
    assert [(each.verdict, each.first_difference.direction) for each in wrong] == [("different", "evaluation")] * 2


@pytest.mark.parametrize(("weight", "verdict"), [pytest.param(1, "ok", marks=pytest.mark.thorough), (2, "different")])
def test_a_fit_under_a_strategy(weight, verdict):
    report = compared("mirrored.py", "tf2.15", args=[1], new_args=[weight])
    assert report.verdict == verdict, report


def test_arrays_generators_sequences_and_datasets_are_shared_and_a_change_in_one_shows():
    report = compared("feeds.py", train_steps=24, args=["--scale-on-tf2", "1.001"])
    assert (report.verdict, report.first_difference.step) == ("different", 7), report
    assert tuple(report.first_difference) == ("x 0", "data")
    # The generator's six steps differ, and the rest of each agrees on the old data.
    assert [each["step"] for each in steps_of(report) if not each["agrees"]] == list(range(7, 13))
    assert [row.name for row in report.rows if not row.ok] == ["x 0 (data)"]
    assert any("no step was taken by the model 'spare'" in note for note in report.notes)


def test_a_raw_graph_under_run_keeps_the_users_checkpoint(tmp_path):
    kept = {"checkpoint": 'model_checkpoint_path: "model-1"\n', "model-1.index": "trained"}
    for name, text in kept.items():
        (tmp_path / name).write_text(text)
    report = compared("graph.py", new="latest-keras2,run", args=["--folder", tmp_path], train_steps=6)
    assert report.ok, report
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == kept
    statuses = {row.name: row.status for row in report.rows}
    assert statuses["batch_normalization/moving_variance (update)"] == statuses["IteratorGetNext:0 (data)"] == "agrees"
    assert statuses["dense/bias (gradient)"] in ("zero", "agrees")


def test_saves_stay_in_the_view_and_can_be_read_back(tmp_path):
    kept = dict.fromkeys(["best.h5", "model.h5", "last.weights.h5", "log.csv", "earlier/model.keras"], "trained")
    (tmp_path / "earlier").mkdir()
    for name, text in kept.items():
        (tmp_path / name).write_text(text)
    report = compared("saving.py", "tf2.10", args=[tmp_path], train_steps=3)
    assert report.ok, report
    left = [path for path in tmp_path.rglob("*") if path.name != "earlier"]
    assert {str(path.relative_to(tmp_path)): path.read_text() for path in left} == kept


@pytest.mark.parametrize("fault", [1, pytest.param(1.01, marks=pytest.mark.thorough)])
def test_two_tapes_in_a_function_and_in_a_loop(fault):
    report = compared("tapes.py", "tf2.2", args=[fault])
    assert report.verdict == ("ok" if fault == 1 else "different"), report
    assert len(steps_of(report)) == 10
    assert report.ok or (report.first_difference.step, *report.first_difference) == (1, "dense_1", "backward")


@pytest.mark.parametrize(
    ("mood", "message"),
    [
        ("idle", r"On the old side.*ended without a step"),
        ("asking", r"On the old side.*waits for input at .*moods.py:10"),
        (
            "crashing",
            r'(?s)On the new side.*after step 2 crashed.*moods.py", line \d+, in <module>.*KeyError: .rate.\n$',
        ),
    ],
)
def test_a_program_that_cannot_be_compared(mood, message):
    result = run("parity", PROGRAMS / "moods.py", "--old", side("tf2.2"), "--new", side("tf2.10"), "--", mood)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(message, result.stderr), result.stderr
    assert "legacy_grads" not in result.stderr


def test_a_warm_start_is_compared():
    for scale, verdict in ((1, "ok"), (2, "different")):
        report = compared("warm_start.py", new="tf2.2", args=[scale])
        assert report.verdict == verdict, report
    assert [row.name for row in report.rows if not row.ok] == ["pretrained (start)"]


def test_a_side_that_stops_early_differs():
    report = compared("moods.py", "tf2.2", "tf2.10", args=["short"])
    assert (report.verdict, report.first_difference.step) == ("different", 3)
    assert "the new side ends after 2 steps" in str(report)


def test_data_from_the_clock_is_found_out():
    report = compared("moods.py", "tf2.2", "tf2.2", args=["clock"], train_steps=2)
    assert report.verdict == "unresolved"
    assert str(report).splitlines()[-1].startswith("UNRESOLVED: the old side does not repeat itself.")


def test_an_old_file_resumes_with_the_old_steps():
    report = lg.parity(ROOT / "tests/data/digits_keras224.h5", side("tf1.15"), side("latest"), train_steps=3)
    assert report.ok, report
    assert "batch_normalization_1/moving_mean (update)" in [row.name for row in report.rows]
    assert not any("initial values" in note for note in report.notes)
