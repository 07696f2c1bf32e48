import json
import os
from pathlib import Path

import pytest

from legacy_grads.cli import main

OLD = """\
# coding: %s
'''Café.'''
import keras.backend as K  # the backend
from keras.layers import LSTM


def f(model):
\tlayer = LSTM(3,  # größe
\t             return_sequences=True)
\treturn 'é', K.gradients(model.total_loss,   layer.weights)"""
NEW = (
    OLD.replace("import keras.backend", "from legacy_grads import backend")
    .replace("=True)", "=True, recurrent_activation=K.hard_sigmoid)")
    .replace("model.total_loss", "K.model_loss(model).loss")
)
K, PINNED = "from legacy_grads import backend as K\n", "from legacy_grads import pinned\n"
TF, KERAS = "import tensorflow as tf\n", "import keras\n"


@pytest.fixture
def migrate(tmp_path, capsysbinary, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, name="a.py"):
        with pytest.raises(SystemExit) as end:
            main(["migrate", name, *options])
        output = capsysbinary.readouterr()
        return end.value.code, (output.out + output.err).decode()

    return run


@pytest.fixture
def rewritten(migrate):
    options = ("--from", "tf1.15", "--write", "--no-stopgap")

    def run(data, name="a.py", status=0):
        Path(name).write_bytes(data)
        code, output = migrate(*options, name=name)
        assert code == status, output
        once = Path(name).read_bytes()
        assert migrate(*options, name=name)[0] == status and Path(name).read_bytes() == once
        return once

    return run


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_a_file_stays_as_it_was_saved(rewritten, encoding, ending):
    old, new = ((text % encoding.replace("-sig", "")).replace("\n", ending).encode(encoding) for text in (OLD, NEW))
    assert rewritten(old) == new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "from keras import layers, backend as B, models  # all\nB.eval(layers.Dense(1)(models.Input((1,))))\n",
            "from keras import layers  # all\nfrom legacy_grads import backend as B\n"
            "B.eval(layers.Dense(1)(layers.Input((1,))))\n",
        ),
        (
            "from keras.layers.core import (\n    Dense,  # a\n    Flatten,\n)\nDense(1), Flatten()\n",
            "from keras.layers import (\n    Dense,  # a\n    Flatten,\n)\nDense(1), Flatten()\n",
        ),
        (
            f"{TF}if x:\n    # why\n    tf.compat.v1.disable_eager_execution()  # so\ntf.log(x)\n",
            f"{TF}if x:\n    # why\n    pass  # so\ntf.math.log(x)\n",
        ),
        (f"{TF}a = 1; tf.enable_resource_variables(); tf.sin(a)\n", f"{TF}a = 1; pass; tf.sin(a)\n"),
        (
            "import keras; keras.layers.LSTM(1)\n",
            f"{K}import keras; keras.layers.LSTM(1, recurrent_activation=K.hard_sigmoid)\n",
        ),
        ("import tensorflow as tf; tf.log(1)\n", "import tensorflow as tf; tf.math.log(1)\n"),
        (f"{KERAS}K = 3\nkeras.layers.GRU(K)\n", None),
        (
            '"""Doc."""\ndef f():\n    import keras\n    return keras.backend.floatx(), keras.layers.Add()\n',
            f'"""Doc."""\n{K}def f():\n    import keras\n    return K.floatx(), keras.layers.Add()\n',
        ),
        (
            f"{KERAS}keras.layers.Bidirectional(\n    layer=a,  # rate\n    batch_size=2,  # none\n)(x)\n",
            f"{KERAS}keras.layers.Bidirectional(\n    layer=a,  # rate\n    # none\n)(x)\n",
        ),
        (
            f"{KERAS}u = (make()\n     .optimizer\n     .get_updates(weights, [], loss))\n",
            f"{KERAS}{K}u = (K.get_updates(make()\n     .optimizer, loss, weights))\n",
        ),
        (
            f"{KERAS}m = keras.Sequential()\nm.compile('rmsprop', 'hinge')\nm.fit(x, y)\n",
            f"{KERAS}{PINNED}m = keras.Sequential()\n"
            "pinned.compile(m, 'rmsprop', 'hinge', like=\"keras2.2.4\")\nm.fit(x, y)\n",
        ),
    ],
)
def test_a_rewrite(rewritten, old, new):
    new = new or f"{KERAS}from legacy_grads import backend\nK = 3\n" + (
        "keras.layers.GRU(K, recurrent_activation=backend.hard_sigmoid, reset_after=False)\n"
    )
    assert rewritten(old.encode()).decode() == new


def test_without_write_it_shows_a_diff_and_the_lines_of_the_file_as_it_is(migrate):
    text = f"{TF}{KERAS}keras.layers.LSTM(1)\ntf.data.Dataset\n"
    Path("a.py").write_text(text)
    status, output = migrate("--from", "tf1.15", "--all")
    assert (status, Path("a.py").read_text()) == (1, text)
    assert "\n-keras.layers.LSTM(1)\n" in output and "\na.py:4:1: unverified [manual]" in output
    assert output.splitlines()[-1].startswith("Nothing was run.")
    assert output.endswith(": legacy-grads migrate a.py --from tf1.15 --write --verify a.py\n")
    assert "\na.py:5:1: unverified [manual]" in migrate("--from", "tf1.15", "--write", "--all")[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--verify a.py --from tf1.15", "--write"),
        ("--verify a.py --write", "--from"),
        ("--write --old tf1.15", "--old is for --verify"),
        ("--verify a.py:build --from tf1.15 --write", "a program that trains"),
        ("--verify a.py --from tf1.15 --write --new run", "without `run`"),
    ],
)
def test_a_wrong_request_to_verify_changes_nothing(migrate, options, words):
    Path("a.py").write_text(f"{TF}tf.log(1)\n")
    status, output = migrate(*options.split())
    assert (status, os.listdir()) == (2, ["a.py"]) and words in output and "math" not in Path("a.py").read_text()


def test_without_an_era_a_default_is_flagged_and_not_pinned(migrate):
    Path("a.py").write_text(f"{KERAS}keras.layers.LSTM(1)\n")
    status, output = migrate("--write")
    assert status == 1 and "a.py:2:1: changed-default" in output and "Pass --from" in output
    assert Path("a.py").read_text() == f"{KERAS}keras.layers.LSTM(1)\n"


def test_an_edit_that_would_lose_a_comment_is_left(rewritten):
    text = f"{TF}(tf  # here\n .log)(3.0)\n".encode()
    assert rewritten(text, status=1) == text


def test_a_finding_outlives_the_import_that_showed_its_keras(rewritten):
    text = "from keras import backend as K\ndef train(m):\n    m.compile('adam', 'mse')\n    m.fit(K.eval(x), y)\n"
    assert rewritten(text.encode(), status=1).startswith(K.encode())


def test_lines_that_end_in_a_lone_carriage_return(rewritten):
    assert rewritten(b"import tensorflow as tf\rtf.log(1)\r") == b"import tensorflow as tf\rtf.math.log(1)\r"


def test_python_2_is_left_alone_if_it_is_said_to_be_python_3(migrate):
    Path("a.py").write_text(f"{TF}print tf.log(1)\n")
    status, output = migrate("--write", "--python3")
    assert status == 1 and output.startswith("a.py:2:") and "unreadable" in output
    assert Path("a.py").read_text() == f"{TF}print tf.log(1)\n"


def test_an_ignored_line_is_neither_changed_nor_listed(rewritten):
    text = f"{TF}tf.log(1)  # legacy-grads: ignore\ntf.data.Dataset  # legacy-grads: ignore[unverified]\n".encode()
    assert rewritten(text) == text


def test_a_link_and_a_mode_stay_and_a_failed_write_changes_nothing(migrate, monkeypatch):
    Path("real.py").write_text(f"{TF}tf.log(1)\n")
    os.chmod("real.py", 0o751)
    os.symlink("real.py", "a.py")
    with monkeypatch.context() as failing:
        failing.setattr(os, "fsync", lambda _: os.stat("no such file"))
        assert migrate("--write")[0] == 2
    assert sorted(os.listdir()) == ["a.py", "real.py"] and "math" not in Path("real.py").read_text()
    assert migrate("--write")[0] == 0
    assert (
        Path("a.py").is_symlink() and os.stat("real.py").st_mode & 0o777 == 0o751 and "math" in Path("a.py").read_text()
    )


@pytest.mark.parametrize("layout", [{"indent": 1, "ensure_ascii": False}, {}])
def test_a_notebook_changes_only_in_its_code(rewritten, layout):
    def notebook(*sources):
        outputs = [{"output_type": "stream", "text": ['"source": ["é"]']}]
        cells = [{"cell_type": "code", "outputs": outputs, "source": each.splitlines(True)} for each in sources]
        return json.dumps({"cells": [{"cell_type": "markdown", "source": "tf.log"}, *cells]}, **layout).encode()

    same = ["%%bash\ntf.log", "x = (1\n% 2)\nfiles = !ls é\nx?"]
    old = notebook(
        f"%load_ext a\n{TF}{KERAS[:-1]}",
        *same,
        "tf.enable_resource_variables()",
        "%%time\nkeras.layers.LSTM(1), tf.log(x)",
    )
    pinned = "%%time\nkeras.layers.LSTM(1, recurrent_activation=K.hard_sigmoid), tf.math.log(x)"
    assert rewritten(old, "a.ipynb") == notebook(f"%load_ext a\n{TF}{KERAS}{K[:-1]}", *same, "", pinned)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_code_around_an_edit_stays_as_it_is(tmp_path, ending):
    old = '''import keras
a = """
keras.Input(3)"""; b = 1
@staticmethod
def untouched():  # é
    return (1,
            2)
if a:
    pass
elif b:
    b = "é"  # kept
    keras.Input(3)
    del a, \\
        b
else: b = 2
try:
    pass
except ValueError:
    "é"; keras.Input(3)
b = 3'''.replace("\n", ending)
    path = tmp_path / "a.py"
    path.write_bytes(old.encode())
    with pytest.raises(SystemExit):
        main(["migrate", str(path), "--from", "tf1.15", "--write"])
    assert path.read_bytes().decode() == old.replace(" keras.Input(3)", " keras.Input((3,))")
