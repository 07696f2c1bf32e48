import pytest

OLD, NEW = "import tensorflow as tf\n", "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
GRAPH = "x = tf.placeholder('float32')\nw = tf.get_variable('w', [])\ntf.Session().run(tf.gradients(x * w, w))\n"


@pytest.mark.parametrize("era", ["tf1.15", None])
def test_it_moves_to_v1_with_the_behaviour_of_tf2_off(check, era):
    check(OLD + GRAPH, NEW + GRAPH, found=["1 raw-graph crashes"], era=era)


def test_one_that_is_there_already_is_clean(check):
    check(NEW + GRAPH, found=[])


def test_code_that_was_written_for_tf2_keeps_the_names_of_tf2(check):
    check(f"{OLD}tf.compat.v1.disable_eager_execution()\ntf.compat.v1.Session().run(tf.where(x))\n", found=[], era=None)
    check(f"{OLD}with tf.control_dependencies([]):\n    pass\n", found=[], left=["2 raw-graph crashes"], era=None)


def test_a_name_that_tf2_had_too_is_no_sign_of_tf1(check):
    lines = ["2 moved-name crashes", "2 raw-graph crashes"]
    check(f"{OLD}tf.group(tf.metrics.mean_absolute_error(a, b))\n", found=lines, left=lines, era=None)


def test_an_optimizer_of_keras_in_a_graph_of_tf2_is_doubted(check):
    code = f"{OLD}tf.compat.v1.disable_eager_execution()\ntf.compat.v1.Session().run(tf.optimizers.SGD())\n"
    check(code, found=[], left=["3 unverified unknown"], era="tf2.10")


def test_names_that_are_imported_one_by_one(check):
    check(
        """
        from tensorflow import Session, nn
        Session().run(nn.relu(1))
        """,
        """
        from tensorflow.compat.v1 import Session, nn
        from tensorflow.compat.v1 import disable_v2_behavior
        disable_v2_behavior()
        Session().run(nn.relu(1))
        """,
        found=["1 raw-graph crashes"],
    )


@pytest.mark.parametrize(
    ("start", "cell"),
    [
        ("from tensorflow.contrib import rnn", "rnn.GRUCell"),
        ("from tensorflow.contrib.rnn import GRUCell", "GRUCell"),
        ("from tensorflow.python.ops.rnn_cell_impl import GRUCell", "GRUCell"),
    ],
)
def test_a_cell_is_spelled_out_since_an_import_gives_a_stale_copy(check, start, cell):
    found = ["1 raw-graph crashes", "3 moved-name crashes", "3 needs-keras2 crashes"]
    old, new = f"{OLD}{start}\ntf.Session({cell}(1))\n", f"{NEW}tf.Session(tf.nn.rnn_cell.GRUCell(1))\n"
    check(old, new, found=found, left=["3 needs-keras2 crashes"])


def test_a_root_that_a_dotted_import_binds_is_spelled_out(check):
    check(
        "import tensorflow.nn\ntensorflow.Session()\n",
        "import tensorflow.nn\nfrom tensorflow.compat.v1 import disable_v2_behavior\ndisable_v2_behavior()\n"
        "tensorflow.compat.v1.Session()\n",
        found=["1 raw-graph crashes", "2 moved-name crashes"],
    )


def test_layers_and_cells_need_keras_2_which_is_said_once(check):
    old = "tf.layers.dense(x, 1)\ntf.contrib.rnn.GRUCell(2)\n"
    new = old.replace("contrib.rnn", "nn.rnn_cell")
    found = ["1 raw-graph crashes", "2 needs-keras2 crashes", "3 moved-name crashes"]
    check(OLD + old, NEW + new, found=found, left=["3 needs-keras2 crashes"])
    check(f"import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\n{NEW}{new}", found=[])


def test_layers_of_tf_keras_in_it_are_those_of_v1(check):
    rest = "loss = LSTM(1)(x)\ntf.Session().run(tf.train.AdamOptimizer().minimize(loss))\n"
    check(
        f"{OLD}from tensorflow.keras.layers import LSTM\n{rest}",
        f"{NEW}from tensorflow.compat.v1.keras.layers import LSTM\n{rest}",
        found=["1 raw-graph crashes", "2 raw-graph crashes", "3 needs-keras2 crashes"],
        left=["4 needs-keras2 crashes", "4 unverified unknown"],
    )


def test_what_has_no_home_crashes_and_a_seed_changes(check):
    rest = "tf.estimator.Estimator(f)\ntf.contrib.crf.crf_decode(x)\ntf.set_random_seed(1)\ntf.nn.selu(x)\n"
    kinds = ["estimator crashes", "tf-layers crashes", "changed-default changes"]
    found, left = ([f"{line} {kind}" for line, kind in enumerate(kinds, first)] for first in (2, 3))
    check(OLD + rest, NEW + rest, found=["1 raw-graph crashes", *found], left=left)


def test_a_model_from_elsewhere_is_doubted_and_other_objects_are_not(check):
    rest = "from nets import model, env\ntf.Session().run(model.output, env.reset().shape)\n"
    check(OLD + rest, NEW + rest, found=["1 raw-graph crashes"], left=["4 unverified unknown"])


def test_a_private_attribute_is_doubted_and_a_public_function_in_a_private_file_is_not(check):
    rest = "from tensorflow.python.framework import ops\nops.reset_default_graph()\ntf.Session()._session\n"
    check(OLD + rest, NEW + rest, found=["1 raw-graph crashes"], left=["5 unverified unknown"])


def test_the_data_helpers_of_keras_do_not_make_it_a_program_of_keras(check):
    rest = "from keras import datasets, utils\ntf.Session().run(utils.to_categorical(datasets.mnist.load_data()))\n"
    check(OLD + rest, NEW + rest, found=["1 raw-graph crashes"])
