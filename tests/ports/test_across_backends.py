"""What only another backend's rounding, or its dense gradients, bring out."""

import legacy_grads as lg

from .conftest import side

AVERAGES = """
import sys
import keras
import numpy as np

layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dense(1)]
model = keras.Sequential([keras.Input((3,)), *layers])
model.compile(keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=float(sys.argv[1])), "mse")
for _ in range(4):
    model.train_on_batch(np.random.randn(8, 3), np.random.randn(8, 1))
"""
EMBEDS = """
import keras
import numpy as np

model = keras.Sequential([keras.Input((6,), dtype="int32"), keras.layers.Embedding(3, 2), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.train_on_batch(np.random.randint(3, size=(8, 6)), np.random.randn(8, 6, 1))
"""


def test_the_average_of_a_bias_that_is_only_rounding_agrees(tmp_path):
    program, sides = tmp_path / "train.py", (side("torch,keras3-jax"), side("torch,keras3-torch"))
    program.write_text(AVERAGES)
    report = lg.parity(program, *sides, args=["0.9"])
    assert report.ok, report
    report = lg.parity(program, *sides, args=["0.9"], new_args=["0.89"])
    assert (report.verdict, report.first_difference.direction) == ("different", "evaluation"), report


def test_adam_on_an_embedding_has_its_cause(tmp_path):
    program = tmp_path / "train.py"
    program.write_text(EMBEDS)
    report = lg.parity(program, side("latest"), side("torch,keras3-jax"))
    assert [cause.id for cause in report.causes] == ["adam_sparse_squares"], report
