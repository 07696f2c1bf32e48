"""Recordings of training. tests/data/training_v1.npz is `record programs/gan/old.py --on tf1.15 --train-steps 6`."""

import html
import json
import zipfile

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._values import files

from ..conftest import ROOT
from .conftest import cause_ids, side
from .test_programs import PROGRAMS

pytestmark = pytest.mark.slow

STORED = ROOT / "tests/data/training_v1.npz"
GAN = PROGRAMS / "gan/old.py"
WIDE = """
import sys
import numpy as np
from tensorflow import keras
model = keras.Sequential([keras.layers.Dense(1100, input_dim=1000), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(float(sys.argv[1]), 0.9), "mse")
model.fit(np.random.randn(32, 1000), np.random.randn(32, 1), batch_size=8, epochs=1000, verbose=0)
"""


def test_version_1_agrees_where_the_program_does():
    report = lg.verify(GAN, STORED, on=side("tf2.15"))
    assert report.ok and "all 6 steps agree" in str(report), report
    assert not report.complete and "which a recording of this version lacks" in str(report).splitlines()[-1]


def test_version_1_names_the_cause_and_plots_each_step(tmp_path):
    program = tmp_path / "<b>gan & co.py"
    program.write_text(GAN.read_text())
    report = lg.verify(program, STORED, on=side("latest"))
    assert cause_ids(report) == ["trainable_after_compile"]
    assert "these weights no longer move" in str(report)
    first = json.loads(report.to_json())["first_difference"]
    assert first == {"layer": "dense_1", "direction": "update", "step": 1, "line": f"{program}:18"}
    page = report.to_html()
    assert page.count('<circle class="old"') == 6
    assert "<b>gan" not in page and html.escape(program.name) in page


def test_a_large_model_is_thinned_and_a_small_change_of_rate_still_shows(tmp_path):
    program, path, on = tmp_path / "wide.py", tmp_path / "wide.npz", side("tf2.2")
    program.write_text(WIDE)
    lg.record(program, path, on=on, args=[1e-4], train_steps=6)
    weights = 4 * 1000 * 1100
    assert path.stat().st_size < weights * (1 + 6 / 4 + 0.3)
    assert lg.verify(program, path, on=on).ok
    report = lg.verify(program, path, on=on, args=[1.01e-4], train_steps=1)
    assert {row.name for row in report.rows if not row.ok} >= {"dense_1/kernel (update)"}
    assert "by a sample" in str(report)


def test_a_failed_recording_leaves_the_earlier_one(tmp_path):
    path = tmp_path / "run.npz"
    path.write_bytes(STORED.read_bytes())
    with pytest.raises(lg.Error, match="after step 2 crashed"):
        lg.record(PROGRAMS / "moods.py", path=path, on=side("tf2.10"), args=["crashing"])
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == STORED.read_bytes()


def test_refusals(tmp_path):
    cut, newer, hollow = (tmp_path / f"{name}.npz" for name in ("cut", "newer", "hollow"))
    cut.write_bytes(STORED.read_bytes()[:5000])
    files.write_stored(newer, {"format": "legacy-grads training", "version": 4}, {})
    with zipfile.ZipFile(STORED) as archive, archive.open("__manifest__.npy") as manifest:
        files.write_stored(hollow, json.loads(np.lib.format.read_array(manifest).tobytes()), {"run": np.zeros(3)})
    for call, message in (
        (lambda: lg.verify(GAN, cut), "truncated"),
        (lambda: lg.verify(GAN, newer), "newer format"),
        (lambda: lg.verify(GAN, hollow), "damaged"),
        (lambda: lg.verify(GAN, STORED, train_steps=7), "holds 6 steps"),
        (lambda: lg.verify(GAN, ROOT / "tests/data/snapshot_v2.npz"), "no recording of training"),
        (lambda: lg.verify(f"{GAN}:build", STORED), "Name a program"),
        (lambda: lg.parity(GAN, new_model=f"{GAN}:build"), "two of a kind"),
        (lambda: lg.parity(GAN, loss="mse"), "`loss` does not apply"),
        (lambda: lg.parity(GAN, args="--rounds 3"), "must be a list"),
        (lambda: lg.parity(GAN, train_steps=0), "at least 1"),
        (lambda: lg.parity(tmp_path / "absent.py"), "There is no file"),
        (lambda: lg.record(GAN, path=GAN), "would replace the input"),
    ):
        with pytest.raises(lg.Error, match=message):
            call()


@pytest.mark.parametrize(("rate", "verdict"), [(0.1, "ok"), (0.101, "different")])
def test_version_1_of_a_thinned_program(rate, verdict):
    folder = ROOT / "tests/data/recorded"
    assert lg.verify(folder / "wide.py", folder / "wide_v1.npz", on=side("tf2.2"), args=[rate]).verdict == verdict


def test_version_1_of_a_model():
    report = lg.verify(
        ROOT / "tests/data/digits_keras224.h5", ROOT / "tests/data/recorded/digits_v1.npz", on=side("tf1.15")
    )
    assert report.ok, report


def test_version_2_names_the_cause_in_a_layer_of_a_large_model():
    """The file is `record reader.py --on tf1.15 --train-steps 2 -- 600000`."""
    folder = ROOT / "tests/data/recorded"
    report = lg.verify(folder / "reader.py", folder / "reader_v2.npz", on=side("latest"))
    assert (*report.first_difference, *cause_ids(report)) == ("memory", "forward", "recurrent_activation"), report


@pytest.mark.parametrize(("scale", "verdict"), [(1, "ok"), (-1, "different")])
def test_version_3_holds_the_evaluations_and_the_end(scale, verdict):
    """The file is `record tests/across/programs/endings.py --on tf1.15 -- predict`."""
    path = ROOT / "tests/data/training_v3.npz"
    report = lg.verify(PROGRAMS / "endings.py", path, on=side("tf2.2"), args=["predict", scale])
    assert (report.verdict, report.complete) == (verdict, True), report


def test_a_large_table_is_stored_and_compared_by_its_rows(tmp_path):
    program, path = ROOT / "tests/data/recorded/reader.py", tmp_path / "run.npz"
    lg.record(program, path, on=side("tf1.15"), args=[600000, "sigmoid"], train_steps=3)
    assert path.stat().st_size < 200_000
    report = lg.verify(program, path, on=side("latest"))
    assert report.ok and "by a sample" not in str(report), report
