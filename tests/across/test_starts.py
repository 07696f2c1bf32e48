"""What the new side is given in place of its own is compared first."""

import pytest

import legacy_grads as lg

from ..conftest import ROOT
from .conftest import side

pytestmark = pytest.mark.slow

PROGRAM = ROOT / "tests/across/programs/starts.py"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("starts") / "run.npz"
    lg.record(PROGRAM, path, on=side("tf1.15"), args=["right"])
    return path


def causes_by_key(report):
    return {row.key: row.detail.partition(":")[0] for row in report.rows if not row.ok}


def test_a_faithful_start_raises_no_alarm(recording):
    report = lg.verify(PROGRAM, recording, on=side("latest"))
    assert report.ok, report


def test_each_difference_is_named_and_only_what_is_accepted_passes(recording):
    report = lg.verify(PROGRAM, recording, on=side("latest"), args=["spoilt"], accept=["initializer:zeros/*"])
    assert causes_by_key(report) == {
        "pretrained/embeddings": "initializer",
        "twin/kernel": "initializer_reuse",
        "second/kernel": "initializer_reuse",
        "the shuffle noise of shape (8,)": "noise_reuse",
    }, report
    assert (report.verdict, report.first_difference.direction) == ("different", "start")
    assert str(report).endswith("Accepted: initializer:zeros/*.")


def test_an_unknown_cause_cannot_be_accepted():
    with pytest.raises(lg.Error, match="'initialiser' cannot be accepted"):
        lg.parity(PROGRAM, accept=["initialiser"])


def test_a_tuple_of_one_a_sampler_and_a_later_graph_can_be_recorded(tmp_path):
    (tmp_path / "train.py").write_text(
        "import numpy as np, tensorflow as tf\n"
        "model = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(2)])\n"
        "model.compile('sgd', 'mse')\n"
        "tf.random.learned_unigram_candidate_sampler([[0]], 1, 2, True, 3)\n"
        "for (x,) in tf.data.Dataset.from_tensor_slices((np.ones((8, 2), 'float32'),)).shuffle(8).batch(4):\n"
        "    model.train_on_batch(x, x)\n"
        "with tf.Graph().as_default():\n"
        "    tf.compat.v1.get_variable('v', initializer=[1.0])\n"
    )
    recorded = str(lg.record(tmp_path / "train.py", tmp_path / "run.npz", on=side("latest")))
    assert recorded.startswith("2 steps") and "'learned_unigram_candidate_sampler' cannot be shared" in recorded


def test_gradients_that_are_still_being_accumulated_are_no_verdict(tmp_path):
    (tmp_path / "train.py").write_text(
        "import tensorflow as tf\n"
        "w, optimizer = tf.Variable([1.5, 2.5]), tf.keras.optimizers.SGD()\n"
        "for _ in range(3):\n"
        "    with tf.GradientTape() as tape:\n"
        "        loss = tf.reduce_sum(w * w)\n"
        "    gradient = tape.gradient(loss, w)\n"
        "optimizer.apply_gradients([(gradient, w)])\n"
    )
    for steps, verdict in ((2, "unresolved"), (3, "ok")):
        assert lg.parity(tmp_path / "train.py", side("tf2.2"), side("tf2.2"), train_steps=steps).verdict == verdict


LOADS = """
import sys
import tensorflow as tf

weight = tf.get_variable("weight", [2], initializer=tf.zeros_initializer())
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(weight**2))
with tf.Session() as session:
    session.run(weight.initializer)
    weight.load([1.0, float(sys.argv[1])], session)
    session.run(train)
"""


def test_a_load_through_the_initializer_is_compared_as_a_load(tmp_path):
    program, path = tmp_path / "loads.py", tmp_path / "loads.npz"
    program.write_text(LOADS)
    lg.record(program, path, on=side("tf1.15"), args=["2"])
    assert lg.verify(program, path, on=side("tf1.15")).ok
    assert lg.verify(program, path, on=side("tf1.15"), args=["3"]).first_difference == ("weight", "start")


RESTARTS = """
import sys
import tensorflow as tf
from . import SHAPE

weight = tf.Variable(tf.random_normal(SHAPE))
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(weight**2))
with tf.Session() as session:
    for factor in sys.argv[1:]:
        session.run(weight.initializer)
        session.run(weight * float(factor))
    session.run(train)
"""


def test_a_module_of_a_package_is_compared_at_each_of_its_starts(tmp_path):
    program, path = tmp_path / "package/package.py", tmp_path / "run.npz"
    program.parent.mkdir()
    program.write_text(RESTARTS)
    program.with_name("__init__.py").write_text("SHAPE = [3]\n")
    lg.record(program, path, on=side("tf1.15"), args=["2", "3", "4"])
    report = lg.verify(program, path, on=side("tf1.15"))
    assert report.ok and "3 evaluations" in str(report), report
    report = lg.verify(program, path, on=side("tf1.15"), args=["2", "3.01", "4"])
    assert [each.id for each in report.differences] == ["evaluation:run/mul_1:0"], report
    report = lg.verify(program, path, on=side("tf1.15"), args=["2"])
    assert report.first_difference == ("Variable", "start"), report
