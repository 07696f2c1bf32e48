"""What the code alone shows of a crash, or of a difference that has no cause."""

import json

from legacy_grads._changes.versions import KERAS_2_2_4
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.report.contents import Difference, ListedDifference
from legacy_grads._compare.report.training import TrainingReport
from legacy_grads._migrate.suspects import advice_on_crash, with_suspects

PROGRAM = """import keras
from parts import scaled
model = keras.Sequential(scaled())
model.predict_classes(x)
"""
PARTS = """from keras.layers import Lambda
def scaled():
    layers = []
    for factor in (1, 2):
        layers.append(Lambda(lambda x: x * factor))
    return layers
"""


def project(folder):
    (folder / "train.py").write_text(PROGRAM)
    (folder / "parts.py").write_text(PARTS)
    return str(folder / "train.py")


def different(causes=()):
    entry = ListedDifference("forward:loss", "forward", "loss", 1, None, causes, "", ("loss",))
    place = Difference("loss", "forward").in_step(1, "")
    return TrainingReport(
        old="", new="", rows=(Row("loss", "differs"),), differences=(entry,), _located=place, _old_version=KERAS_2_2_4
    )


def test_a_crash_gets_the_finding_on_its_line_or_the_command_that_lists_all(tmp_path):
    program = project(tmp_path)
    assert "predict_classes is gone" in advice_on_crash(program, [(program, 4)], KERAS_2_2_4)
    elsewhere = advice_on_crash(program, [(program, 1)], KERAS_2_2_4)
    assert "predict_classes" not in elsewhere and f"migrate {program} --from tf1.15" in elsewhere


def test_a_crash_of_todays_code_gets_no_advice(tmp_path):
    (tmp_path / "train.py").write_text("import torch\n1 / 0\n")
    assert advice_on_crash(str(tmp_path / "train.py"), [(str(tmp_path / "train.py"), 2)], KERAS_2_2_4) == ""


def test_a_change_in_an_imported_file_is_a_suspect_and_no_cause(tmp_path):
    report = with_suspects(different(), project(tmp_path))
    found = json.loads(report.to_json())
    assert (found["suspects"], found["causes"]) == (["late_binding"], [])
    assert "parts.py:5" in report.notes[0] and "Suspect: late_binding." in found["summary"]


def test_a_difference_with_a_cause_needs_no_suspect(tmp_path):
    assert with_suspects(different(("hard_sigmoid",)), project(tmp_path)).notes == ()
