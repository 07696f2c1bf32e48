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
