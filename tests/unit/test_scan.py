import json
import subprocess
import sys
from pathlib import Path

import pytest

from legacy_grads.cli import main

from ..conftest import ROOT

MODERN = """\
import numpy as np
import tensorflow as tf
import keras
from sklearn.svm import SVC

model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, activation="softmax")])
model.compile("rmsprop", "categorical_crossentropy", metrics=["accuracy"])
model.fit(np.ones((2, 3)), np.eye(2))
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(model(tf.ones((1, 3))))
tape.gradient(loss, model.trainable_weights)
SVC().fit([[0]], [1])
text = "K.gradients(a, b)"  # K.function
"""


@pytest.fixture
def scan(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options, name="a.py"):
        if text is not None:
            Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
        with pytest.raises(SystemExit) as end:
            main(["scan", name, *options])
        output = capsys.readouterr()
        return end.value.code, output.out + output.err

    return run


@pytest.fixture
def found(scan):
    def run(text, *options, **more):
        status, output = scan(text, "--json", *options, **more)
        findings = json.loads(output)["findings"]
        assert status == bool(findings) == (not json.loads(output)["ok"])
        return sorted((line, each["rule"], each["rewritable"]) for each in findings for line in each["lines"])

    return run


def test_a_finding_has_its_place_its_rule_and_its_page(scan):
    status, output = scan("from keras import backend as B\nif 1:\n\té = B.gradients(a, b)\n")
    assert status == 1
    assert output.splitlines()[1].startswith("a.py:3:6: symbolic-gradients [rewritable] ")
    assert output.splitlines()[1].endswith(" migration_guide/saliency/README.md")


@pytest.mark.parametrize(
    ("code", "rule", "is_rewritable"),
    [
        ("import keras.backend\nkeras.backend.gradients(a, b)", "symbolic-gradients", True),
        ("from keras.backend import function as f\nf([], [])", "symbolic-gradients", True),
        ("from keras.backend import *\ngradients(a, b)", "symbolic-gradients", True),
        ("import tensorflow as t; B = t.keras.backend\nB.gradients(a, b)", "symbolic-gradients", True),
        ("def f(model):\n    return model.total_loss", "model-loss", True),
        ("def f(opt):\n    return opt.get_updates(loss, params)", "optimizer-updates", True),
        ("def f(opt):\n    return opt.get_gradients(loss, params)", "clipping", True),
        ("from tensorflow import keras\nm._feed_sample_weights", "sample-weights", False),
        ("import keras\nkeras.layers.LSTM(3)", "changed-default", False),
        ("import keras\nkeras.layers.Dense(3, activation='hard_sigmoid')", "changed-default", False),
    ],
)
def test_an_idiom(found, code, rule, is_rewritable):
    assert (2, rule, is_rewritable) in found(code)


def test_the_era_decides_about_a_default(found):
    code = "import keras\nkeras.layers.LSTM(3)\nkeras.layers.LSTM(3, recurrent_activation='sigmoid')"
    assert found(code, "--from", "tf1.15") == [(2, "changed-default", True)]
    assert found(code, "--from", "tf2.10") == []


def test_what_only_looks_like_an_idiom_is_left_out(found):
    assert found(MODERN) == []
    assert found("import torch as K\nimport keras\nK.gradients(a, b)") == []
    assert found("import tensorflow as tf\ndef f(tf):\n    return tf.Session()") == []
    assert (
        found("import keras\nclass A:\n    def f(self):\n        self.total_loss = 0\n        return self.total_loss")
        == []
    )


def test_unknown_uses_are_summed_up_by_name_and_are_no_fault(scan):
    code = "import tensorflow as tf\ntf.sysconfig.get_lib()\ntf.sysconfig.get_lib()\ntf.sysconfig.get_include()\n"
    status, output = scan(code, "--from", "tf1.15")
    assert status == 0 and "3 uses: tf.sysconfig.get_lib (2), tf.sysconfig.get_include.\n" in output
    assert "a.py:" not in output and scan(code, "--from", "tf1.15", "--all")[1].count("[unknown]") == 2
    assert "Also at line 3." in scan(code, "--from", "tf1.15", "--all")[1]
    entries = json.loads(scan(code, "--from", "tf1.15", "--json")[1])["unverified"]
    assert [(each["line"], each["lines"]) for each in entries] == [(2, [2, 3]), (4, [4])]
    assert scan(code) == (0, "0 findings in 1 file.\n")


def test_ignore_comments(found):
    code = "import keras, tensorflow as tf\ntf.train.Saver()  # legacy-grads: ignore%s\ntf.get_variable(keras.Input)"
    assert [line for line, _, _ in found(code % "")] == [3]
    assert [line for line, _, _ in found(code % "[session, checkpoint]")] == [3]
    assert [line for line, _, _ in found(code % "[session]")] == [2, 3]
    assert found(code % "-file") == []


def test_a_folder_without_its_environments_and_with_files_that_cannot_be_read(scan, tmp_path):
    for name in (
        "src/a.py",
        "src/.tox/b.py",
        "src/env/c.py",
        "src/env/pyvenv.cfg",
        *(f"src/{n}.py" for n in range(70)),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(
            "import tensorflow as tf\ntf.log(x)\n" + "#" * 3000
        )  # enough for several processes
    (tmp_path / "src/old.py").write_text("print 'x'")
    (tmp_path / "src/bytes.py").write_bytes(b"x = '\xe9'")
    status, output = scan(None, name="src")
    assert status == 1 and output.endswith("73 findings in 73 files; migrate can rewrite 71.\n")
    assert "migrate --python2" in output and "coding: latin-1" in output
    assert scan(None, name="nowhere") == (2, "Error: There is no file or folder nowhere.\n")


def test_a_notebook_is_read_as_one_program(scan):
    sources = [
        "%matplotlib inline\nfrom keras import backend as K",
        "%%bash\nK.function",
        "!ls\nK.gradients(a, b)",
        "print 1",
    ]
    cells = [{"cell_type": "markdown", "source": "K.function"}, *({"cell_type": "code", "source": x} for x in sources)]
    findings = json.loads(scan(json.dumps({"cells": cells}), "--json", name="a.ipynb")[1])["findings"]
    places = [(each["cell"], each["line"], each["rule"]) for each in findings]
    assert places == [(2, 2, "backend-import"), (4, 2, "symbolic-gradients"), (5, 1, "unreadable")]


def test_it_imports_neither_the_file_nor_tensorflow_nor_libcst(tmp_path):
    (tmp_path / "a.py").write_text("import keras\nraise SystemExit(7)")
    code = f"""import sys; sys.modules.update(tensorflow=None, keras=None, libcst=None)
from legacy_grads import backend, pinned
from legacy_grads.cli import main; main([sys.argv[1], {str(tmp_path)!r}])"""
    scanned, migrated = (
        subprocess.run([sys.executable, "-c", code, command], capture_output=True, text=True, cwd=ROOT)
        for command in ("scan", "migrate")
    )
    assert (scanned.returncode, scanned.stderr) == (0, "")
    assert migrated.returncode == 2 and "legacy-grads[migrate]" in migrated.stderr


OWN_LOSS = "def own(y, p):\n    return y * p\nm = keras.Sequential()\nm.compile('sgd', own)"
WEIGHTS = "m = keras.Sequential([keras.layers.BatchNormalization()])\nfirst = m.weights[2]"


@pytest.mark.parametrize(
    ("code", "words", "flagged"),
    [
        ("keras.layers.UpSampling2D(interpolation='bilinear')", "half-pixel", ["keras"]),
        ("keras.losses.Huber(reduction='sum')", "last axis", ["tf1.15"]),
        ("keras.losses.Huber()", "last axis", []),
        ("keras.backend.batch_dot(a, b)", "K.batch_dot changed", ["tf2.2", "tf2.15"]),
        ("keras.backend.moving_average_update(a, b, 0.9)", "update changed", ["tf2.2", "tf2.15"]),
        (OWN_LOSS, "as a column", ["tf2.2", "tf2.15"]),
        (WEIGHTS, "before the others", ["keras"]),
    ],
)
def test_a_change_is_flagged_for_the_versions_that_had_the_old_behaviour(scan, code, words, flagged):
    """tests/across/probes.py measures these on the real stacks."""
    outputs = {"keras": scan(f"import keras\n{code}\n", "--from", "tf1.15")[1]}
    for era in ("tf1.15", "tf2.2", "tf2.15"):
        outputs[era] = scan(f"from tensorflow import keras\n{code}\n", "--from", era)[1]
    assert [name for name, output in outputs.items() if words in output] == flagged
