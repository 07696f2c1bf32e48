"""Random ops, initializers and half precision, between TF 1.15 and later stacks."""

import pytest

import legacy_grads as lg

from ..conftest import ROOT
from ..run.conftest import cached
from .conftest import side

pytestmark = pytest.mark.slow

PROGRAMS = ROOT / "tests/across/programs"
NOISES = "nce softmax uniform unigram gamma poisson binomial generator raw bounded box loop pooled"


def gradients(report, ok):
    return {row.key for row in report.rows if row.phase == "gradient" and row.ok == ok and row.scale}


def test_every_kind_of_random_op_is_shared_and_a_change_to_any_is_found(tmp_path):
    program, path = PROGRAMS / "random_ops.py", tmp_path / "run.npz"
    lg.record(program, path, on=side("tf1.15"), args=["same"])
    report = lg.verify(program, path, on=side("latest"))
    assert report.ok and gradients(report, ok=True) == set(NOISES.split()), report
    assert "shared" not in str(report)
    report = lg.verify(program, path, on=side("latest"), args=["changed"], train_steps=1)
    assert gradients(report, ok=False) == set(NOISES.split()), report


def test_the_distribution_of_a_tiny_weight_is_known():
    report = lg.parity(PROGRAMS / "initializers.py", side("tf1.15"), side("latest"))
    details = {row.key.partition("/")[0]: row.detail for row in report.rows if not row.ok}
    assert len(details) == 11 and all(name.startswith("other_") for name in details), report
    assert details["other_spread"].endswith("normal(0, 0.1) against normal(0, 0.11)")


def test_a_loss_scale_is_no_difference_unless_half_of_it_is_forgotten():
    report = lg.parity(PROGRAMS / "loss_scale.py", side("tf2.15"), side("latest"), atol=0)
    slopes = {row.key: row.slope for row in report.rows if row.phase == "gradient" and "kernel" in row.key}
    expected = {"right/kernel": 1, "unscaled_only/kernel": 1 / 256, "scaled_only/kernel": 1 / 128}
    assert slopes == pytest.approx(expected, rel=0.02), report
    assert report.first_difference.step == 2
    named = [(each.id, each.layer) for each in report.differences]
    assert named == [("loss_scaling", "unscaled_only"), ("loss_scaling", "scaled_only")], report


SAMPLES = """
import sys
import numpy as np
import tensorflow as tf

logits = tf.Variable(np.float32([np.sin(np.arange(50000))]))
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(logits[0, :2] ** 2))
with tf.Session() as session:
    session.run(logits.initializer)
    session.run(tf.multinomial(logits * float(sys.argv[1]), 50000))
    session.run(train)
print len(sys.argv)
"""


def test_a_sampled_class_is_kept_through_rounding_but_not_through_a_fault(tmp_path):
    cached("python2")
    program, path = tmp_path / "samples.py", tmp_path / "run.npz"
    program.write_text(SAMPLES)
    lg.record(program, path, on=side("tf1.15"), args=["1"])
    report = lg.verify(program, path, on=side("tf1.15"), args=["1.00001"])
    assert report.ok and "1 evaluation" in str(report), report
    assert "does not cover the order of Python 2's dicts" in str(report).splitlines()[-1]
    # It moves no border between classes by as much as the tolerance.
    report = lg.verify(program, path, on=side("tf1.15"), args=["1.01"])
    assert (report.verdict, report.first_difference.direction) == ("different", "evaluation"), report
