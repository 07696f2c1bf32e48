"""Canned Estimators with feature columns, a hook and a warm start, exported and served by a predictor."""
import sys

import numpy as np
import tensorflow as tf

tf.enable_resource_variables()
r = np.random.RandomState(0)
rows, labels = {"age": r.rand(24).astype("f"), "town": r.choice(["north", "south"], 24)}, r.randint(2, size=24)
age = tf.feature_column.numeric_column("age")
town = tf.feature_column.categorical_column_with_hash_bucket("town", 5)
deep = [age, tf.feature_column.embedding_column(town, 2)]


def input_fn():
    return tf.data.Dataset.from_tensor_slices((rows, labels)).batch(8)


class Start(tf.train.SessionRunHook):
    def after_create_session(self, session, coord):
        for weight in sorted(session.graph.get_collection("trainable_variables"), key=lambda each: each.name):
            weight.load(r.randn(*weight.shape.as_list()), session)


def model_fn(features, labels, mode):
    logits = tf.feature_column.linear_model(features, [town]) + tf.layers.dense(tf.feature_column.input_layer(features, deep), 1)
    head = tf.contrib.estimator.binary_classification_head()
    return head.create_estimator_spec(features, mode, logits, labels, tf.contrib.opt.LazyAdamOptimizer(0.1))


first = tf.estimator.DNNLinearCombinedClassifier("first", [town], dnn_feature_columns=deep, dnn_hidden_units=[3])
first.train(input_fn, [Start()])
second = tf.estimator.DNNClassifier([3], deep, "second", warm_start_from="first")
scores, _ = tf.estimator.train_and_evaluate(second, tf.estimator.TrainSpec(input_fn, 3), tf.estimator.EvalSpec(input_fn))
fed = {"age": tf.placeholder(tf.float32, [None]), "town": tf.placeholder(tf.string, [None])}
folder = second.export_saved_model("export", tf.estimator.export.build_raw_serving_input_receiver_fn(fed))
served = tf.contrib.predictor.from_saved_model(folder, "predict")(rows)["logits"]
own = tf.estimator.Estimator(model_fn, "own").train(input_fn, [Start()])
old_columns = [tf.contrib.layers.real_valued_column("age")]
older = tf.contrib.learn.LinearRegressor(old_columns, "older")
older.fit(input_fn=lambda: ({"age": tf.constant(rows["age"])}, tf.constant(labels)), steps=3)
np.savez(
    sys.argv[1],
    *[each.get_variable_value(name) for each in (first, own, older) for name in each.get_variable_names()],
    names=first.get_variable_names() + own.get_variable_names(),
    loss=scores["loss"],
    served=served,
)
