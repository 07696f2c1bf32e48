"""`scan` and `migrate` on several files that import each other."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

from legacy_grads.cli import main

K = "from legacy_grads import backend as K\n"
OLD_K = "from keras import backend as K\n"


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    """Writes the files, and runs a command. It gives each finding as "file:line rule"."""
    monkeypatch.chdir(tmp_path)

    def run(files, line="scan ."):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text), "utf-8")
        with pytest.raises(SystemExit) as end:
            main([*line.split(), "--from", "tf1.15", "--json"])
        output = capsys.readouterr()
        if end.value.code == 2:
            return output.err
        run.result = json.loads(output.out)
        assert end.value.code == bool(run.result["findings"])
        places = {f"{each['file']}:{line} {each['rule']}" for each in run.result["findings"] for line in each["lines"]}
        return sorted(place.replace(os.sep, "/") for place in places)

    return run


def text(name):
    return Path(name).read_text("utf-8")


@pytest.mark.parametrize(
    ("common", "user", "start", "name"),
    [
        ("common.py", "train.py", "from common import *", "tf"),
        ("common.py", "train.py", "from common import tf as t", "t"),
        ("common.py", "train.py", "import common as c", "c.tf"),
        ("pkg/common.py", "train.py", "import pkg.common", "pkg.common.tf"),
        ("pkg/common.py", "train.py", "from pkg import common", "common.tf"),
        ("pkg/common.py", "pkg/sub/train.py", "from ..common import tf", "tf"),
        ("pkg/common.py", "pkg/train.py", "from . import common", "common.tf"),
        ("pkg/__init__.py", "pkg/train.py", "from . import *", "tf"),
        ("pkg/__init__.py", "examples/train.py", "from pkg import tf", "tf"),
        ("src/pkg/__init__.py", "examples/train.py", "from pkg import tf", "tf"),
        ("lib/common.py", "bin/train.py", "import sys; sys.path.append('../lib'); from common import *", "tf"),
    ],
)
def test_a_name_is_followed_to_tensorflow(project, common, user, start, name):
    files = {common: "import tensorflow as tf\n", user: f"{start}\n{name}.log(1.0)\n", "other/common.py": "tf = 3\n"}
    assert project(files) == [f"{user}:2 moved-name"]
    assert project({}, "migrate . --write") == []
    assert text(user).endswith(".math.log(1.0)\n") and text(common) == files[common]


def test_stars_go_through_several_files_and_round_a_circle(project):
    files = {
        "a.py": "from b import *\nfrom keras.layers import *\n",
        "b.py": f"from a import *\n{OLD_K}",
        "train.py": "from b import *\nLSTM(3)\nK.gradients(a, b)\n",
    }
    assert project(files) == ["b.py:2 backend-import", "train.py:2 changed-default", "train.py:3 symbolic-gradients"]


@pytest.mark.parametrize("common", ["__all__ = ['x']\nimport tensorflow as tf\n", "import torch as tf\n"])
def test_a_star_gives_only_what_its_file_offers(project, common):
    assert project({"common.py": common, "train.py": "from common import *\ntf.log(1)\n"}) == []


def test_a_star_that_cannot_be_followed_is_named(project):
    assert project({"a.py": "from gone import *\nK.gradients(a, b)\n"}) == ["a.py:1 unreadable"]
    assert project({"a.py": "from PyQt5.QtCore import *\nQt\n"}) == []


def test_what_a_star_of_keras_gave_by_the_way_is_imported(project):
    assert project({"a.py": "from keras.layers import *\nK.eval(K.ones(1)) + np.ones(1)\n"}, "migrate . --write") == []
    assert text("a.py") == f"from keras.layers import *\n{K}import numpy as np\nK.eval(K.ones(1)) + np.ones(1)\n"


@pytest.mark.parametrize("use", ["from common import np; np.ones(1)", "import common; common.np.ones(1)"])
def test_what_another_file_had_only_by_the_way_is_named(project, use):
    assert project({"common.py": "from keras.layers import *\n", "a.py": use}, "migrate .") == ["a.py:1 moved-name"]


def test_a_module_of_the_project_is_not_taken_for_a_library_nor_one_of_python_for_it(project):
    files = {
        "rl/__init__.py": "",
        "rl/random.py": "import tensorflow as log\n",
        "rl/core.py": "import random\nrandom.log.log(1)\ndef predict_classes(x):\n    return x\n",
        "train.py": "import keras\nimport rl.core\nrl.core.predict_classes(1)\n",
    }
    assert project(files, "migrate .") == [] and project.result["diffs"] == {}


def test_kinds_and_the_flavour_flow_to_a_file_that_imports_nothing(project):
    files = {
        "net.py": "import keras\ndef build():\n    return keras.Sequential()\n",
        "loop.py": "def guess(model, x):\n    return model.predict_proba(x)\n",
        "setup.py": "def prepare(model):\n    model.compile('adagrad', 'mse')\n",
        "train.py": "import loop, net, setup\nm = net.build()\nsetup.prepare(m)\nm.fit(x, y)\nloop.guess(m, x)\n",
        "svm.py": "def guess(model, x):\n    return model.predict_proba(x)\n",
    }
    project(files, "migrate . --write")
    assert "model.predict(x)" in text("loop.py") and text("svm.py") == files["svm.py"]
    assert 'like="keras2.2.4"' in text("setup.py")


def test_a_method_of_another_file_is_known_by_the_class_of_its_object(project):
    files = {
        "base.py": "class Base:\n    def __init__(self, model):\n        self.net = model\n"
        "    def fit(self, env):\n        pass\n",
        "agent.py": """\
            from base import Base
            class Agent(Base):
                def guess(self, x):
                    return self.net.predict_proba(x)
                def use(self, other):
                    return other.predict_proba(1)
            """,
        "memory.py": "import random\nclass Memory:\n    def append(self, x):\n        return random.random()\n",
        "train.py": """\
            import keras, agent, memory
            def halves(x):
                parts = []
                parts.append(x)
                return x
            one = agent.Agent(keras.Sequential([keras.layers.Lambda(halves)]))
            one.fit(env=3)
            one.use(keras.Sequential())
            """,
    }
    assert project(files, "migrate . --write") == []
    assert "self.net.predict(x)" in text("agent.py") and "other.predict(1)" in text("agent.py")


def test_the_models_decide_which_keras_a_program_is_of(project):
    net = "from keras.models import Sequential\ndef build():\n    return Sequential()\n"
    start = "import net\nfrom tensorflow.keras.utils import to_categorical\n"
    project({"net.py": net, "a.py": f"{start}m = net.build()\nm.compile('adagrad', 'mse')\nm.fit(x, y)\n"}, "migrate .")
    assert 'like="keras2.2.4"' in project.result["diffs"]["a.py"]


def test_a_package_of_tests_does_not_hide_the_one_that_it_tests(project):
    files = dict.fromkeys(("tests/__init__.py", "tests/lib/__init__.py"), "")
    files.update({"lib/__init__.py": "import tensorflow as tf\n", "tests/slow/a.py": "from lib import tf\ntf.log(1)\n"})
    assert project(files) == ["tests/slow/a.py:2 moved-name"]


def test_facts_flow_within_a_program_and_not_between_two_that_share_a_helper(project):
    training = "import util\nimport keras\nkeras.layers.LSTM(1, return_sequences=True)\n"
    masked = "import keras\ndef layer():\n    return keras.layers.Masking()\n"
    project({"util.py": "", "masked.py": masked, "a.py": "import masked\n" + training, "b.py": training})
    assert {each["file"] for each in project.result["findings"] if "pass its mask" in each["message"]} == {"a.py"}


@pytest.mark.parametrize(
    ("change", "found"),
    [("", []), *((x, ["net.py:3 changed-default"]) for x in ("net.scale = [2]", "net.scale[0] = 2"))],
)
def test_a_value_that_a_layer_reads_may_be_changed_by_another_file(project, change, found):
    net = "import keras\nscale = [1]\nlayer = keras.layers.Lambda(lambda x: x * scale[0])\n"
    assert project({"net.py": net, "a.py": f"import net\n{change}\n"}) == found


def test_keras_2_is_asked_for_though_tf_comes_from_another_file(project):
    graph = "from common import *\ntf.Session().run(tf.contrib.layers.flatten(tf.ones((1, 1))))\n"
    found = project({"common.py": "import tensorflow as tf\n", "a.py": graph}, "migrate .")
    assert found == ["a.py:2 needs-keras2"]


def test_installed_packages_beside_a_named_one_are_not_read(project):
    files = {"site-packages/mine/__init__.py": "import keras, other\n", "site-packages/other.py": OLD_K}
    assert project(files, "migrate site-packages/mine") == []


def test_one_odd_use_among_many_in_other_files_still_counts(project):
    plain = "import keras\n" + "keras.layers.Input((2,), dtype='float32')\n" * 5
    files = {f"part_{at}.py": plain for at in range(10)}
    files["a.py"] = f"import keras, {', '.join(name[:-3] for name in files)}\nkeras.layers.Lambda(abs)\n"
    assert project(files, "migrate .") == []
    assert project({"part_9.py": plain + "keras.layers.Input((2,), dtype='int32')\n"}, "migrate .") == [
        "a.py:2 unverified"
    ]


def test_a_constant_is_followed_unless_another_file_sets_it(project):
    use = "import config, keras\nkeras.layers.Dense(1, activation=config.KIND)\n"
    assert project({"config.py": "KIND = 'no such'\n", "a.py": use}, "migrate .") == ["a.py:2 unverified"]
    use = "import config, keras\nkeras.layers.Input(config.SHAPE)\n"
    assert project({"config.py": "SHAPE = 3\n", "a.py": use}) == ["a.py:2 moved-name"]
    assert project({"b.py": "import a, config\nconfig.SHAPE = (3, 2)\n"}) == []


@pytest.mark.parametrize(
    "use", ["from common import tf\ntf.sin(1)", "from common import *\ntf.sin(1)", "import common\ncommon.tf.sin(1)"]
)
def test_an_import_that_another_file_takes_is_not_dropped(project, use):
    common = "import tensorflow as tf\ntf.enable_resource_variables()\n"
    assert project({"common.py": common, "a.py": use, "alone.py": common}, "migrate . --write") == []
    assert (text("common.py"), text("alone.py")) == ("import tensorflow as tf\n", "")


def test_a_name_that_is_gone_leaves_every_file_that_passed_it_on(project):
    files = {
        "common.py": "from keras.layers.merge import _Merge\n",
        "middle.py": "from common import _Merge\n",
        "a.py": "from middle import _Merge\nclass Mine(_Merge):\n    pass\n",
    }
    assert project(files, "migrate . --write") == []
    assert [text(name) for name in files] == [
        "import keras\n",
        "",
        "from legacy_grads import pinned\nclass Mine(pinned.Merge):\n    pass\n",
    ]


def test_a_new_import_hides_no_name_that_a_star_carries(project):
    files = {
        "sizes.py": "K = 3\n",
        "net.py": "import keras\nkeras.layers.LSTM(1)\n",
        "a.py": "from sizes import *\nfrom net import *\nkeras.layers.LSTM(K)\n",
    }
    assert project(files, "migrate . --write") == []
    assert "as K" not in text("net.py") + text("a.py") and "LSTM(K, recurrent_activation=backend." in text("a.py")


def test_a_file_that_was_not_named_is_read_and_left_as_it_is(project):
    files = {"common.py": OLD_K, "a.py": "from common import K\nK.gradients(a, b)\n"}
    assert project(files, "scan a.py") == ["a.py:2 symbolic-gradients"]
    assert project({}, "migrate a.py --write --no-stopgap") == ["a.py:2 symbolic-gradients", "common.py:1 unreadable"]
    assert text("common.py") == OLD_K


def test_a_file_that_cannot_be_read_does_not_stop_those_that_import_it(project):
    files = {"old.py": "1 +\n", "a.py": "import old\nimport tensorflow as tf\ntf.log(1)\n"}
    assert project(files, "migrate . --write") == ["old.py:1 unreadable"] and "math" in text("a.py")


def test_one_read_only_file_keeps_all_as_they_are(project, monkeypatch):
    old = "import tensorflow as tf\ntf.log(1)\n"
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "b.py")  # root may write anything
    assert "b.py is read-only" in project({"a.py": old, "b.py": old}, "migrate . --write")
    assert text("a.py") == old


def test_whatever_is_passed_over_is_named(project):
    old = "import tensorflow as tf\ntf.log(1)\n"
    cells = [{"cell_type": "code", "source": f"{magic}\n{old}"} for magic in ("%%writefile a.py", "%%bash", "%%timeit")]
    files = {"p/.old/a.py": old, "p/.cache/a.txt": "", "p/run": f"#!/usr/bin/env python\n{old}", "outside/a.py": old}
    project({**files, "p/in/b.py": "", "data/a.txt": "", "p/n.ipynb": json.dumps({"cells": cells})})
    for link, target in {"src": "../outside", "data": "../data", "same": "in"}.items():
        os.symlink(target, f"p/{link}")
    found = project({}, "scan p")
    assert found == ["p/n.ipynb:1 unreadable", "p/n.ipynb:3 moved-name", "p/run:3 moved-name", "p/src:1 unreadable"]
    assert project.result["passed_over"] == [os.path.join("p", ".old")]


def test_a_dry_run_keeps_its_lines_and_its_diff_where_every_line_changes(project):
    block = "tf.enable_resource_variables()\n" * 3 + "keras.layers.LSTM({0})\ntf.log(tf.sysconfig.get_lib({0}))\n"
    old = "import keras\nimport tensorflow as tf\n" + "".join(map(block.format, range(60)))
    assert project({"a.py": old}, "migrate .") == sorted(f"a.py:{7 + 5 * at} unverified" for at in range(60))
    subprocess.run(["git", "apply", "-p0"], input=project.result["diffs"]["a.py"], text=True, check=True)
    patched = text("a.py")
    project({"a.py": old}, "migrate . --write")
    assert patched == text("a.py") != old


def test_each_file_of_a_raw_graph_moves_to_v1_and_those_of_another_program_do_not(project):
    old, new = "import tensorflow as tf\n", "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
    files = {
        "inputs.py": f"{old}def rows():\n    return tf.log(tf.placeholder(tf.float32))\n",
        "train.py": f"{old}import inputs\ntf.Session().run(inputs.rows())\n",
        "other.py": f"{old}tf.log(1.0)\n",
    }
    assert project(files, "migrate . --write") == []
    assert [text(name) for name in files] == [
        *(files[name].replace(old, new) for name in ("inputs.py", "train.py")),
        f"{old}tf.math.log(1.0)\n",
    ]


def test_no_file_of_a_raw_graph_undoes_the_switch_of_another(project):
    files = {
        "settings.py": "import tensorflow as tf\ntf.enable_resource_variables()\n",
        "train.py": "import settings\nimport tensorflow as tf\ntf.Session()\n",
    }
    assert project(files, "migrate . --write") == ["settings.py:3 unverified"]
    assert ["disable_v2_behavior" in text(name) for name in files] == [True, False]
