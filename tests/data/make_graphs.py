"""On TF 1.15, writes graphs.zip: small networks in each form that TF 1 saved them in.

A network's folder has `data.npz`, and `expected.npz` with the gradients that TF 1.15 took in the graph that built it.
Their keys are `PASS/SOURCE`. A pass is `inference` or `training` for the scores of class 1, or `loss`.
"""

import os
import shutil
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim
from tensorflow.contrib.slim import nets

RANDOM = np.random.RandomState(0)


def normal(*shape):
    return RANDOM.randn(*shape).astype("f")


def rows(feed, *shape, name="x"):
    x = tf.placeholder(tf.float32, (None, *shape), name)
    feed[x] = normal(5, *shape)
    return x


def dense(feed):
    return tf.layers.dense(rows(feed, 4), 6, tf.tanh, name="hidden")


def batch_norm(feed):
    training = tf.placeholder(tf.bool, (), "is_training")
    images = tf.layers.conv2d(rows(feed, 5, 5, 2), 3, 3, use_bias=False)
    images = tf.tanh(tf.layers.batch_normalization(images, training=training, momentum=0.5))
    hidden = tf.layers.dense(tf.layers.flatten(images), 4, use_bias=False)
    return tf.layers.batch_normalization(hidden, training=training, momentum=0.5)


def resources(feed):
    tf.get_variable_scope().set_use_resource(True)
    ids = tf.placeholder(tf.int32, (None, 3), "ids")
    feed[ids] = RANDOM.randint(0, 7, (5, 3))
    words = tf.reduce_mean(tf.nn.embedding_lookup(tf.get_variable("table", (7, 4)), ids), 1)
    return tf.tanh(tf.layers.dense(tf.concat([words, rows(feed, 2)], 1), 4))


def lstm(feed):
    x, lengths = rows(feed, 4, 3), tf.placeholder(tf.int32, (None,), "lengths")
    feed[lengths] = np.array([4, 2, 1, 3, 4])
    cells = tf.nn.rnn_cell.LSTMCell(3), tf.nn.rnn_cell.GRUCell(2)
    outputs, states = tf.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)
    return tf.concat([states[0].h, tf.reduce_sum(outputs[1], 1)], 1)


def nested(feed):
    """A branch in a loop in a loop in a branch, and a branch that is not taken."""
    x, w, v = rows(feed, 3), tf.get_variable("w", (3, 3)), tf.get_variable("v", (3,))

    def inner(j, h):
        return j + 1, tf.cond(tf.equal(j % 2, 0), lambda: tf.tanh(h @ w), lambda: h * v + x)

    def outer(i, h, unread):
        return i + 1, tf.while_loop(lambda j, h: j <= i, inner, (0, h))[1], unread + h

    looped = tf.cond(tf.size(x) > 0, lambda: tf.while_loop(lambda i, *_: i < 3, outer, (0, x, x))[1], lambda: x * v)
    mapped = tf.cond(tf.size(x) < 0, lambda: looped @ w, lambda: tf.map_fn(lambda row: tf.sin(row * v), looped))
    return tf.reshape(mapped, (-1, 3))


def dropout(feed):
    keep = tf.placeholder(tf.float32, name="keep_prob")
    feed[keep] = np.float32(1)
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicRNNCell(4), output_keep_prob=keep)
    hidden = tf.nn.dynamic_rnn(cell, rows(feed, 3, 2), dtype=tf.float32)[0][:, -1]
    return tf.nn.dropout(hidden, keep_prob=keep)


def sparse(feed):
    x = tf.sparse_placeholder(tf.float32, name="x")
    feed[x] = tf.SparseTensorValue([[0, 1], [1, 0], [1, 5], [2, 2], [4, 3]], normal(5), (5, 6))
    return tf.reshape(tf.tanh(tf.sparse_tensor_dense_matmul(x, tf.get_variable("w", (6, 4)))), (-1, 4))


def contrib(feed):
    hidden = tf.layers.dense(rows(feed, 4), 3, tf.tanh, name="hidden")
    cell = tf.contrib.rnn.GRUBlockCell(3)
    images = tf.reshape(tf.identity(cell(hidden, hidden)[0], "state"), (-1, 3, 1, 1))
    return tf.reshape(
        tf.contrib.resampler.resampler(images, tf.sigmoid(tf.reshape(hidden[:, :2], (-1, 1, 2)))), (-1, 1)
    )


def resnet(feed):
    training = tf.placeholder_with_default(False, (), "is_training")
    blocks = [nets.resnet_v1.resnet_v1_block(f"block{at}", 2, num_units=at, stride=3 - at) for at in (1, 2)]
    with slim.arg_scope(nets.resnet_v1.resnet_arg_scope(batch_norm_decay=0.5)):
        x = slim.conv2d(rows(feed, 8, 8, 3), 4, 3, normalizer_fn=None)
        return slim.flatten(nets.resnet_v1.resnet_v1(x, blocks, is_training=training, include_root_block=False)[0])


def write(network):
    os.mkdir(network.__name__)
    os.chdir(network.__name__)
    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.set_random_seed(1)
        feed = {}
        logits = tf.layers.dense(network(feed), 3, name="top")
        scores = tf.nn.softmax(logits, name="scores")
        inputs = {getattr(each, "name", "x").partition(":")[0]: each for each in feed}
        labels = tf.placeholder(tf.float32, (None, 3), "labels")
        feed[labels] = np.eye(3)[[0, 1, 2, 1, 0]]
        loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits), name="loss")
        tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), tf.argmax(labels, 1)), tf.float32), name="accuracy")
        flags = [op.outputs[0] for op in graph.get_operations() if op.name == "is_training"]
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss, tf.train.get_or_create_global_step())
        session.run(tf.global_variables_initializer())
        for _ in range(2):
            session.run(step, {**feed, **dict.fromkeys(flags, True)})
        tf.train.Saver().save(session, os.path.abspath("checkpoint/model.ckpt"), 2)
        tf.saved_model.simple_save(session, "saved_model", inputs, {"probabilities": scores})
        frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["scores"])
        tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
        if network is dense:
            tf.train.write_graph(graph, ".", "graph.pbtxt")
        sources = {name: getattr(each, "values", each) for name, each in inputs.items() if each.dtype.is_floating}
        sources.update((each.op.name, each) for each in tf.trainable_variables())
        sources.pop("keep_prob", None)
        expected = {}
        for name, target in [("inference", scores[:, 1]), ("loss", loss), ("training", scores[:, 1])][: 2 + len(flags)]:
            gradients = list(map(tf.convert_to_tensor, tf.gradients(target, list(sources.values()))))
            found = session.run(gradients, {**feed, **dict.fromkeys(flags, name == "training")})
            expected.update(zip((f"{name}/{key}" for key in sources), found))
        data = {name: feed[each] for name, each in {**inputs, "labels": labels}.items()}
        if network is sparse:
            places, values, shape = data["x"]
            for arrays, key, stored in [
                (data, "x", values),
                *((expected, key, expected[key]) for key in ("inference/x", "loss/x")),
            ]:
                arrays[key] = np.zeros(shape, "f")
                arrays[key][tuple(np.transpose(places))] = stored
        np.savez("data.npz", **data)
        np.savez("expected.npz", **expected)
    os.chdir("..")


def write_keras():
    """The network `dense` again, with its weights, as Keras 2.2.4 saves them apart."""
    import keras

    reader = tf.train.load_checkpoint("dense/checkpoint")
    layers = keras.layers.Dense(6, activation="tanh", input_dim=4), keras.layers.Dense(3, activation="softmax")
    model = keras.Sequential(layers)
    model.set_weights(
        [reader.get_tensor(f"{layer}/{name}") for layer in ("hidden", "top") for name in ("kernel", "bias")]
    )
    model.save_weights("dense/weights.h5")
    with open("dense/model.json", "w") as file:
        file.write(model.to_json())


def write_estimator():
    """Its checkpoint reads a dataset, and its export parses tf.Examples."""
    column = tf.feature_column
    colours = column.categorical_column_with_vocabulary_list("colour", ["red", "green", "blue"])
    columns = [column.numeric_column("size"), column.numeric_column("age"), column.embedding_column(colours, 2)]
    features = {
        "size": normal(5, 1),
        "age": normal(5, 1),
        "colour": np.array([["red"], ["blue"], ["red"], ["green"], ["pink"]]),
    }
    config = tf.estimator.RunConfig("estimator/checkpoint", tf_random_seed=1, keep_checkpoint_max=1)
    estimator = tf.estimator.DNNClassifier([4], columns, n_classes=3, activation_fn=tf.tanh, config=config)
    estimator.train(lambda: tf.data.Dataset.from_tensors((features, [0, 1, 2, 1, 0])).repeat(), steps=2)
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(column.make_parse_example_spec(columns))
    os.rename(estimator.export_saved_model("estimator/export", receiver), "estimator/export/1500000000")
    with tf.Graph().as_default(), tf.Session() as session:
        tensors = {name: tf.constant(value) for name, value in features.items()}
        scores = estimator.model_fn(tensors, None, "infer", config).predictions["probabilities"]
        tf.train.Saver().restore(session, estimator.latest_checkpoint())
        session.run(tf.tables_initializer())
        sources = {
            "size": tensors["size"],
            "age": tensors["age"],
            **{each.op.name: each for each in tf.trainable_variables()},
        }
        found = session.run(list(map(tf.convert_to_tensor, tf.gradients(scores[:, 1], list(sources.values())))))
    np.savez("estimator/expected.npz", **{f"inference/{key}": array for key, array in zip(sources, found)})
    np.savez("estimator/data.npz", **features)
    for name in os.listdir("estimator/checkpoint"):
        if name.startswith(("events", "graph")):
            os.remove(f"estimator/checkpoint/{name}")


if __name__ == "__main__":
    archive = os.path.join(os.path.dirname(os.path.abspath(sys.argv[0])), "graphs")
    os.chdir(tempfile.mkdtemp())
    for each in (dense, batch_norm, resources, lstm, nested, dropout, sparse, contrib, resnet):
        write(each)
    write_keras()
    write_estimator()
    shutil.make_archive(archive, "zip")
