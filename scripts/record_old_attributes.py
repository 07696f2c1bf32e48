"""Writes the names of the attributes that objects of Keras had. Run it on tf1.15, and then on tf2.15.

`migrate` doubts each of them that no rule vouches for, even on an object of unknown kind.
"""

import json
import textwrap
from pathlib import Path

import keras
import tensorflow as tf

FILE = Path(__file__).resolve().parent.parent / "legacy_grads/_migrate/known/old_attributes.json"


def objects_of(api):
    layers = api.layers
    words = api.Input((4,))
    recurrent = layers.Bidirectional(layers.LSTM(2, return_sequences=True))
    parts = [layers.Embedding(3, 2), recurrent, layers.Conv1D(2, 2), layers.BatchNormalization(), layers.Dense(1)]
    model = api.Model(words, api.Sequential(parts)(words))
    model.compile("adam", "mse")
    tensors = [model.output, model.weights[0], tf.TensorShape([1]), tf.float32, tf.compat.v1.Dimension(1)]
    return [model, *model.layers, *parts, recurrent.forward_layer, model.optimizer, api.callbacks.History(), *tensors]


names = set(json.loads(FILE.read_text())) if FILE.exists() else set()
for each in [*objects_of(keras), *objects_of(tf.keras), tf.compat.v1.Session, tf.Graph, tf.GradientTape]:
    names.update(name for name in dir(each) if not name.startswith("__"))
FILE.write_text(textwrap.fill(json.dumps(sorted(names)), 120, break_long_words=False) + "\n")
