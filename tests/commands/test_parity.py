import json

import numpy as np
import pytest

import legacy_grads as lg

from .. import flavours
from .conftest import HAS_BOTH, SPECS, needs_both, run

DIGITS = ["tests/data/digits_keras224.h5", "--data", "tests/data/digits.npz"]
needs_keras2 = pytest.mark.skipif(flavours.installed() == ["keras3"], reason="needs Keras 2")


@pytest.mark.core
@pytest.mark.newest
@pytest.mark.slow
def test_the_modes_agree_on_an_awkward_model():
    sides = ("graph,keras2", "eager,keras3") if HAS_BOTH else ()
    report = lg.testing.assert_parity(f"{SPECS}:awkward", *sides)
    assert "graph mode, graph backend" in report.old and "eager mode, tape backend" in report.new
    assert report.old.endswith("on the CPU") and report.new.endswith("on the CPU")
    assert ("Keras 2" in report.old and "Keras 3" in report.new) == HAS_BOTH
    rows = {row.name: row for row in report.rows}
    noise = rows.pop("dense/bias")  # two modes of one Keras may round it bit for bit alike
    assert noise.status == ("zero" if noise.error else "agrees")
    assert len(rows) == 11 and {row.status for row in rows.values()} == {"agrees"}
    assert "seeded inputs" in str(report) and "Random layers were turned off" in str(report)


@needs_both
def test_a_change_between_keras_2_and_3_is_named():
    result = run("parity", f"{SPECS}:gated", "--old", "graph,keras2", "--new", "eager,keras3", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr, report["ok"]) == (1, "", False)
    assert report["first_difference"] == {"layer": "gate", "direction": "forward"}
    assert [cause["id"] for cause in report["causes"]] == ["hard_sigmoid"]


@pytest.mark.slow
def test_a_stream_reaches_both_sides_from_a_module():
    assert lg.parity("tests.commands.specs:streamed", wrt=["weights", "inputs"]).ok


@pytest.mark.slow
def test_sides_are_exact_unless_an_op_cannot_be():
    report = lg.parity(f"{SPECS}:without_a_deterministic_kernel", per_example=True)
    assert report.ok and sum("no deterministic kernel" in note for note in report.notes) == 1


@pytest.mark.slow
def test_a_planted_percent_fails_the_command_and_the_assertion():
    result = run("parity", f"{SPECS}:off_by_a_percent", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr, report["ok"], report["causes"]) == (1, "", False, [])
    assert report["max_error"] == pytest.approx(0.01 / 1.01, rel=1e-3)
    assert report["first_difference"] == {"layer": "lambda", "direction": "backward"}
    with pytest.raises(AssertionError, match="first/kernel"):
        lg.testing.assert_parity(f"{SPECS}:off_by_a_percent")


@pytest.mark.slow
def test_float64_excuses_a_kink_but_not_a_fault_of_the_same_size():
    kink, fault = lg.parity(f"{SPECS}:on_a_kink"), lg.parity(f"{SPECS}:off_by_a_thousandth")
    assert kink.ok and [row.status for row in kink.rows] == ["within noise"]
    assert kink.max_error == pytest.approx(1e-3, rel=0.01) and "largest error is 1.0e-03" in str(kink)
    assert not fault.ok and fault.max_error == pytest.approx(1e-3, rel=0.01)


@pytest.mark.slow
def test_a_whole_softmax_is_not_what_gets_compared():
    report = lg.parity(f"{SPECS}:softmax_without_loss")
    assert report.ok and "class 0" in str(report)
    assert {row.status for row in report.rows} == {"agrees"}


@needs_both
@pytest.mark.slow
def test_digits_trained_by_keras224_in_both_modes_of_keras2():
    result = run("parity", *DIGITS, "--old", "graph,keras2", "--new", "eager,keras2", "--training", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["max_error"] <= 1e-5


@needs_keras2
@pytest.mark.core
@pytest.mark.newest
@pytest.mark.slow
def test_digits_gradients_equal_those_recorded_on_keras224(tmp_path):
    result = run("gradients", *DIGITS, "--out", tmp_path / "found.npz")
    assert result.returncode == 0, result.stderr
    with np.load("tests/data/digits_gradients_keras224.npz") as recorded:
        report = lg.compare([recorded[f"arr_{i}"] for i in range(6)], lg.load(tmp_path / "found.npz"), rtol=1e-5)
    assert report.ok, report


@needs_both
@pytest.mark.thorough
def test_inception_on_a_photograph():
    result = run("parity", f"{SPECS}:inception", "--old", "graph,keras2", "--new", "eager,keras3", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = {row["name"]: row["status"] for row in json.loads(result.stdout)["rows"]}
    assert len(rows) == 190 + 1 + 13 and "zero" not in {rows["input"], rows["mixed5/output"]}


@needs_both
@pytest.mark.slow
def test_keras_3_in_graph_mode_is_refused_for_training():
    result = run("parity", "examples/models.py:reader", "--train-steps", "1")
    assert result.returncode == 2 and "cannot train in graph mode" in result.stderr
