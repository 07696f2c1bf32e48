"""The migration guide: its scripts agree across the stacks, and its pages say what the scripts and the stacks do."""

import functools
import re
import shutil
import subprocess

import numpy as np
import pytest

from ..across.conftest import python_of
from ..conftest import ROOT
from ..run.conftest import assert_agrees

GUIDE = ROOT / "migration_guide"
PAGES = {path.parent.name: path.read_text("utf-8") for path in sorted(GUIDE.glob("*/README.md"))}
INDEX = (GUIDE / "README.md").read_text("utf-8")
IDIOMS = sorted({path.parent.name for name in ("before", "after") for path in GUIDE.glob(f"*/{name}.py")})

OUR_K = {"from keras import backend as K": "from legacy_grads import backend as K, pinned"}
TRAINING = {**OUR_K, "tf.enable_resource_variables()": ""}
LOSS = {"model.total_loss": "K.model_loss(model).loss"}
FEEDS = {"model.inputs + model.targets + model.sample_weights": "K.model_loss(model).feeds"}
# Without it, TensorFlow can update a weight of a model that is called several times while the step still reads it.
NO_RACE = 'tf.config.optimizer.set_experimental_options({"dependency_optimization": False})'
# What each page calls the smallest edit of its before.py.
SMALLEST_EDITS = {
    "clipping": {
        **TRAINING,
        **LOSS,
        **FEEDS,
        "clipnorm": "global_clipnorm",
        "optimizer.get_gradients(": "K.get_gradients(optimizer, ",
    },
    "get_updates": {**TRAINING, "optimizer.get_updates(": "K.get_updates(optimizer, "},
    "gradient_penalty": {**OUR_K, "tf.enable_resource_variables()": NO_RACE},
    "gradients_in_a_callback": {**TRAINING, **LOSS, **FEEDS},
    "higher_derivatives": OUR_K,
    "input_ascent": OUR_K,
    "override_maps": {**OUR_K, "tf.get_default_graph().": "K."},
    "saliency": OUR_K,
    "sample_weights": {
        **OUR_K,
        **LOSS,
        "model._feed_inputs + model._feed_targets + model._feed_sample_weights": "K.model_loss(model).feeds",
        '"mse"': 'pinned.loss("mse")',
    },
    "sessions": {
        **OUR_K,
        **{f"tf.{name}": f"tf.compat.v1.{name}" for name in ("Session", "placeholder", "train", "global_variables")},
    },
}
# Each takes a pin out of an after.py. If the numbers stayed, the example would not show that the pin works.
TRAPS = [
    ("changed_defaults", "K.hard_sigmoid", '"hard_sigmoid"'),
    ("changed_defaults", "pinned.RMSprop", "keras.optimizers.RMSprop"),
    ("changed_defaults", "pinned.loss", ""),
    ("clipping", "global_clipnorm", "clipnorm"),
    ("raw_graphs", ", epsilon=1e-8", ""),
    ("sample_weights", "pinned.loss", ""),
]

# It runs each line of IDIOMS, and saves the errors.
PROVOKE = """
import sys
import numpy as np
import tensorflow as tf
from tensorflow import keras

K, v1, x = keras.backend, tf.compat.v1, np.ones((2, 3), "float32")
rows = keras.Input((3,))
model = keras.Model(rows, keras.layers.Dense(3)(rows))
model.compile("sgd", "mse")
errors = []
for line in IDIOMS.strip().splitlines():
    try:
        exec(line)
    except Exception as error:
        errors.append(str(error))
np.savez(sys.argv[1], errors=errors)
"""
OLD_IDIOMS = {
    "latest": f"""
K.gradients(model.output, model.input)
import keras.backend; keras.backend.gradients
K.function
K.learning_phase()
K.get_session()
tf.square(model.output)
with tf.GradientTape() as tape: tape.watch(model.input)
model.output.op
keras.Sequential([keras.layers.Dense(3, input_shape=(3,))]).output
model.total_loss
model.targets
model._feed_inputs
keras.callbacks.Callback().validation_data
model.sample_weights
model._feed_sample_weights
model.compile("sgd", "mse", sample_weight_mode="temporal")
keras.callbacks.TensorBoard(write_grads=True)
model.optimizer.get_updates
model.optimizer.get_gradients
keras.optimizers.SGD(lr=0.1)
v1.Session().run(tf.ones(1))
tf.Session()
tf.placeholder("float32")
v1.placeholder("float32")
v1.train.GradientDescentOptimizer(0.1).minimize(tf.ones(1))
tf.get_default_graph()
tf.train.Saver()
v1.train.import_meta_graph("model.ckpt.meta")
model.load_weights("model.ckpt")
tf.layers.dense
tf.contrib.slim
import tensorflow.contrib
tf.nn.rnn_cell
v1.layers.dense
gru = keras.layers.GRU(1); gru.build((None, 2, 1)); gru.set_weights([np.ones((1, 3)), np.ones((1, 3)), np.ones(3)])
keras.models.load_model({str(ROOT / "tests/data/digits_keras224.h5")!r})
tf.estimator
tf.log(x)
from keras.engine import Layer
""",
    "tf2.2": """
model.sample_weights
model.total_loss
model.compile("sgd", lambda _, y: K.square(K.gradients(y, rows)[0])); model.train_on_batch(x, x)
""",
}


@pytest.fixture(scope="module")
def recorded(run_on):
    """What an idiom's before.py gives on the old stack. The files that it wrote lie beside it."""
    return functools.lru_cache(maxsize=None)(lambda idiom: run_on("tf1.15", GUIDE / idiom / "before.py"))


def edited(script, edits, folder):
    text = script.read_text("utf-8")
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    (folder / script.name).write_text(text, "utf-8")
    return folder / script.name


def has_tensorboard(stack):
    code = "import tensorboard"
    return subprocess.run([python_of(stack), "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize("idiom", IDIOMS)
@pytest.mark.slow
def test_after_agrees_with_before(idiom, recorded, run_on, tmp_path):
    if idiom == "write_grads" and not has_tensorboard("latest"):
        pytest.skip("needs tensorboard on the stack latest")
    old = recorded(idiom)
    assert all(array.any() for array in np.load(old).values())
    folder = shutil.copytree(old.parent, tmp_path / "files", ignore=shutil.ignore_patterns(old.name))
    assert_agrees(run_on("latest", GUIDE / idiom / "after.py", folder), old)


@pytest.mark.parametrize("idiom", SMALLEST_EDITS)
@pytest.mark.slow
def test_the_smallest_edit_agrees_with_before(idiom, recorded, run_on, tmp_path):
    script = edited(GUIDE / idiom / "before.py", SMALLEST_EDITS[idiom], tmp_path)
    assert_agrees(run_on("latest", script), recorded(idiom))


@pytest.mark.parametrize(("idiom", "pin", "plain"), TRAPS)
@pytest.mark.slow
def test_without_its_pin_an_example_differs(idiom, pin, plain, recorded, run_on, tmp_path):
    old, new = recorded(idiom), run_on("latest", edited(GUIDE / idiom / "after.py", {pin: plain}, tmp_path))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_agrees(new, old)


@pytest.mark.parametrize("idiom", IDIOMS)
def test_code_blocks_are_excerpts(idiom):
    before, after = ("\n" + (GUIDE / idiom / f"{name}.py").read_text("utf-8") for name in ("before", "after"))
    scripts = ["\n" + path.read_text("utf-8") for path in GUIDE.glob(f"{idiom}/*.py")]
    found = re.findall(r"^```(\w*)(\n.*?)^```$", PAGES[idiom], re.DOTALL | re.MULTILINE)
    blocks = [block for language, block in found if language != "console"]  # test_walkthrough.py runs those
    assert [block for block in blocks if not any(block in script for script in scripts)] == []
    assert any(block in before for block in blocks) and any(block in after for block in blocks)
    assert "disable_eager_execution" not in after


def test_the_index_lists_every_page():
    assert set(PAGES) - set(re.findall(r"^\| \[\w+\]\((\w+)/README\.md\)", INDEX, re.MULTILINE)) == set()


@pytest.mark.parametrize("page", [".", *PAGES])
def test_links_lead_somewhere(page):
    def exists(path, anchor):
        target = GUIDE / page / (path or "README.md")
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if target.is_file() else []
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        return anchor in anchors if anchor else target.exists()

    links = re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", PAGES.get(page, INDEX))
    assert [link for link in links if not exists(*link)] == []


@pytest.mark.parametrize("stack", OLD_IDIOMS)
@pytest.mark.slow
def test_the_index_quotes_real_errors(stack, run_on, tmp_path):
    section = INDEX.partition(f"### On `{stack}`")[2].partition("\n#")[0]
    quoted = re.findall(r"^\| `(.*?)` \|", section, re.MULTILINE)
    script = tmp_path / "provoke.py"
    script.write_text(f"IDIOMS = {OLD_IDIOMS[stack]!r}\n{PROVOKE}", "utf-8")
    raised = np.load(run_on(stack, script))["errors"].tolist()
    assert len(quoted) == len(raised) == len(OLD_IDIOMS[stack].strip().splitlines())
    assert [message for message in quoted if not any(message in error for error in raised)] == []
