"""Files from Keras 2.2.4 against later stacks, through the command line."""

import json
import subprocess

import pytest

import legacy_grads as lg

from ..commands.conftest import run
from ..conftest import ROOT
from .conftest import python_of, side, spec

pytestmark = pytest.mark.slow

DATA = ROOT / "tests/data"
DIGITS = DATA / "digits_keras224.h5"


def test_a_model_trained_on_keras224_is_checked_against_keras3_in_one_command(tmp_path):
    sides = ["--old", side("tf1.15"), "--new", side("latest")]
    result = run("parity", DIGITS, *sides, "--data", DATA / "digits.npz", "--json", "--html", tmp_path / "r.html")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    report = json.loads(result.stdout)
    assert "Keras 2.2.4" in report["old"] and "Keras 3" in report["new"] and report["max_error"] <= 1e-5
    assert any("own load_model refuses the file" in note for note in report["notes"])
    assert "conv2d_1" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.thorough
def test_it_says_when_keras_would_give_other_numbers(parity, tmp_path):
    program = (
        "import keras, sys; x = keras.Input((None, 2)); steps = keras.layers.LSTM(3, return_sequences=True)(x); "
        "model = keras.Model(x, keras.layers.Conv1D(2, 3)(steps)); "
        "model.compile('adam', 'mse'); model.save(sys.argv[1])"
    )
    subprocess.run([python_of("tf1.15"), "-c", program, tmp_path / "lstm.h5"], check=True, capture_output=True)
    report = parity(tmp_path / "lstm.h5")
    assert report.ok and "With compile=False it silently gives other numbers" in report.notes[-1], report
    report = parity(tmp_path / "lstm.h5", new="tf2.15")
    assert report.ok and "load_model" not in str(report), report


def test_custom_objects_and_lambda_functions_come_from_a_file(parity):
    path = DATA / "h5/keras224_custom.h5"
    assert parity(path, custom_objects=spec("objects:of_the_custom_file")).ok
    with pytest.raises(lg.Error, match="--custom-objects"):
        parity(path)


def test_a_supplied_lambda_is_compared_with_the_files_own(parity, tmp_path):
    program = (
        "import keras, sys; x = keras.Input((3,)); h = keras.layers.Lambda(lambda x: x / 127.5 - 1, name='scale')(x); "
        "model = keras.Model(x, keras.layers.Dense(2)(h)); model.compile('sgd', 'mse'); model.save(sys.argv[1])"
    )
    subprocess.run([python_of("tf1.15"), "-c", program, tmp_path / "scaled.h5"], check=True, capture_output=True)

    def with_function(name, formula, **sides):
        (tmp_path / name).write_text(f"def scale(x):\n    return {formula}\n")
        return parity(tmp_path / "scaled.h5", custom_objects=tmp_path / name, **sides)

    assert with_function("right.py", "x / 127.5 - 1").ok
    wrong = with_function("wrong.py", "x / 255")
    assert (wrong.ok, wrong.first_difference) == (False, ("scale", "forward")), wrong
    unchecked = with_function("wrong.py", "x / 255", old="tf2.15")
    assert str(unchecked).endswith("without the file's own function for 'scale'."), unchecked


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("stack", ["tf2.2", "tf2.15", "latest"])
def test_the_stored_snapshot_verifies_on_later_stacks(stack, version, warm):
    report = lg.verify(DIGITS, DATA / f"snapshot_v{version}.npz", on=side(stack))
    assert report.ok and len(report.forward) == 6 and "Keras 2.2.4" in report.old, report


def test_record_and_verify_on_the_command_line(tmp_path):
    model, path = spec("drift:hard_sigmoid"), tmp_path / "old.npz"
    recorded = run("record", model, path, "--on", side("tf1.15"), "--wrt", "weights:gate,inputs")
    assert (recorded.returncode, recorded.stderr) == (0, "") and "gate/kernel" in recorded.stdout
    result = run("verify", model, path, "--on", side("latest"), "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["first_difference"]) == (1, {"layer": "gate", "direction": "forward"})
    assert [row["name"] for row in report["rows"]] == ["gate/kernel", "gate/bias", "input"]
    assert [cause["id"] for cause in report["causes"]] == ["hard_sigmoid"]


@pytest.mark.parametrize(("name", "first"), [("kink", None), ("fault_before_a_kink", ("odd", "backward"))])
def test_a_snapshot_tells_a_kink_from_a_fault(name, first, warm, tmp_path):
    lg.record(spec(f"faults:{name}"), path=tmp_path / "old.npz", on=side("tf1.15"))
    report = lg.verify(spec(f"faults:{name}"), tmp_path / "old.npz", on=side("latest"))
    assert report.first_difference == first and "within noise" in str(report), report


def test_custom_objects_on_the_old_backend_get_a_fix_that_works(parity, tmp_path):
    code = (DATA.parent / "loading/custom_objects.py").read_text().replace("x * factor", "K.identity(x) * factor")
    for name, package in (("old.py", "keras"), ("fixed.py", "legacy_grads")):
        lines = f"from {package} import backend as K\nimport keras\nglobals().update(for_keras(keras))\n"
        (tmp_path / name).write_text(code + lines)
    path = DATA / "h5/keras224_custom.h5"
    with pytest.raises(lg.Error, match=r"no attribute 'identity'.*`from legacy_grads import backend as K`"):
        parity(path, custom_objects=tmp_path / "old.py")
    result = run(
        "parity", path, "--old", side("tf1.15"), "--new", side("latest"), "--custom-objects", tmp_path / "fixed.py"
    )
    assert result.returncode == 0, result.stdout + result.stderr
