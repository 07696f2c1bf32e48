"""One function for each part of TF 1 that old projects import, and that `run` rebuilds."""

import base64
import gzip
import itertools
import os

import cases
import numpy as np
import tensorflow as tf
from tensorflow.contrib import learn
from tensorflow.contrib.learn.python.learn.datasets import mnist
from tensorflow.examples.tutorials.mnist import input_data

TEXTS = ["The cat's HTMLParser isn't well-read.", "the Cat sat; THE cat ran", "", "a b a b a"]
# A VocabularyProcessor of length 4 that was fitted to "red green".
PICKLED = """
gANjdGVuc29yZmxvdy5jb250cmliLmxlYXJuLnB5dGhvbi5sZWFybi5wcmVwcm9jZXNzaW5nLnRleHQKVm9jYWJ1bGFyeVByb2Nlc3NvcgpxACmBcQF9
cQIoWBMAAABtYXhfZG9jdW1lbnRfbGVuZ3RocQNLBFgNAAAAbWluX2ZyZXF1ZW5jeXEESwBYCwAAAHZvY2FidWxhcnlfcQVjdGVuc29yZmxvdy5jb250
cmliLmxlYXJuLnB5dGhvbi5sZWFybi5wcmVwcm9jZXNzaW5nLmNhdGVnb3JpY2FsX3ZvY2FidWxhcnkKQ2F0ZWdvcmljYWxWb2NhYnVsYXJ5CnEGKYFx
B31xCChYDgAAAF91bmtub3duX3Rva2VucQlYBQAAADxVTks+cQpYCAAAAF9tYXBwaW5ncQt9cQwoaApLAFgDAAAAcmVkcQ1LAVgFAAAAZ3JlZW5xDksC
dVgQAAAAX3N1cHBvcnRfcmV2ZXJzZXEPiFgQAAAAX3JldmVyc2VfbWFwcGluZ3EQXXERKGgKaA1oDmVYBQAAAF9mcmVxcRJjY29sbGVjdGlvbnMKZGVm
YXVsdGRpY3QKcRNjYnVpbHRpbnMKaW50CnEUhXEVUnEWKGgNSwFoDksBdVgHAAAAX2ZyZWV6ZXEXiHViWAoAAABfdG9rZW5pemVycRhjdGVuc29yZmxv
dy5jb250cmliLmxlYXJuLnB5dGhvbi5sZWFybi5wcmVwcm9jZXNzaW5nLnRleHQKdG9rZW5pemVyCnEZdWIu
"""


def mnist_reader():
    os.makedirs("digits")
    shapes = {"train-images-idx3": (9, 3, 2), "train-labels-idx1": (9,), "t10k-images-idx3": (9, 3, 2)}
    for name, shape in {**shapes, "t10k-labels-idx1": (9,)}.items():
        values = np.random.randint(10 if "labels" in name else 256, size=shape).astype("uint8")
        with gzip.open(f"digits/{name}-ubyte.gz", "wb") as file:
            file.write(bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes() + values.tobytes())
    data = input_data.read_data_sets("digits", one_hot=True, validation_size=3, seed=4)
    for size in (4, 2, 4, 5):
        yield from (*data.train.next_batch(size), data.train.epochs_completed)
    yield from (data.validation.images, data.test.labels, data.train.num_examples, data.test.images.dtype.name)
    tf.set_random_seed(7)
    data = mnist.read_data_sets("digits", dtype=tf.uint8, reshape=False, validation_size=0)
    yield from (*data.train.next_batch(5), *data.test.next_batch(5, shuffle=False), data.validation.num_examples)


def vocabulary():
    for least in (0, 1):
        words = learn.preprocessing.VocabularyProcessor(5, least)
        numbers = list(words.fit_transform(TEXTS))
        words.save("words")
        restored = learn.preprocessing.VocabularyProcessor.restore("words")
        yield from (
            numbers,
            len(words.vocabulary_),
            list(restored.reverse(numbers)),
            list(restored.vocabulary_._mapping),
        )


def vocabulary_that_tf_1_saved():
    with open("words", "wb") as file:
        file.write(base64.b64decode(PICKLED))
    yield list(learn.preprocessing.VocabularyProcessor.restore("words").transform(["green blue red"]))


def hyperparameters():
    given = tf.contrib.training.HParams(rate=0.1, sizes=[1, 2], name="a", on=True, steps=3, nothing=None)
    yield given.parse("rate=1,sizes=[3, 4,5],name=b c,on=false").to_json(sort_keys=True)
    given.set_hparam("rate", 2)
    given.add_hparam("more", 1)
    given.del_hparam("name")
    yield from (given.parse_json('{"steps": 7}').to_json(sort_keys=True), str(given), given.get("name", "gone"))
    for text in ("steps=0.5", "unknown=1", "sizes=3", "on=maybe", "rate=1,rate=2"):
        try:
            given.parse(text)
        except ValueError:
            yield text


def scipy_optimizer():
    matrix, vector = tf.Variable(np.random.randn(2, 2)), tf.Variable(np.random.randn(2))
    x = tf.placeholder(tf.float64, [2, 2])
    loss, losses = tf.reduce_sum((tf.tanh(matrix) - x) ** 2) + tf.reduce_sum((vector - 3) ** 2), []
    bounded = tf.contrib.opt.ScipyOptimizerInterface(loss, var_to_bounds={vector: (0, [1, 5])}, options={"maxiter": 3})
    held = tf.contrib.opt.ScipyOptimizerInterface(
        loss, [vector], equalities=[vector[0] + vector[1] - 1], inequalities=[vector[0] - 2], method="SLSQP"
    )
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        bounded.minimize(session, {x: np.eye(2) / 2}, [loss], loss_callback=losses.append)
        yield from (losses, *session.run([matrix, vector]))
        held.minimize(feed_dict={x: np.eye(2)})
        yield vector.eval()


def scipy_optimizer_on_resource_variables():
    vector = tf.Variable(np.random.randn(3), use_resource=True)
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(tf.reduce_sum((vector - 3) ** 2))
    with tf.Session() as session:
        session.run(vector.initializer)
        optimizer.minimize(session)
        yield session.run(vector)


def decoder_and_its_losses():
    legacy = tf.contrib.legacy_seq2seq
    inputs = list(map(tf.constant, np.random.randn(3, 2, 4)))
    targets, weights = (
        list(np.random.randint(4, size=(3, 2))),
        list(map(tf.constant, np.array([[1, 0], [2, 0], [0.5, 0]]))),
    )
    results = []
    for scope, loop in ((None, None), ("fed_back", lambda output, step: output * step)):
        with tf.variable_scope("model", initializer=tf.constant_initializer(0.3)):
            cell = tf.nn.rnn_cell.GRUCell(4)
            outputs, state = legacy.rnn_decoder(inputs, cell.zero_state(2, tf.float64), cell, loop, scope)
            tf.get_variable(f"made_after_{scope}", [])
        results += [outputs, state, legacy.sequence_loss_by_example(outputs, targets, weights)]
        for flags in itertools.product([True, False], repeat=2):
            loss = legacy.sequence_loss(outputs, targets, weights, *flags)
            results += [loss, *tf.gradients(loss, cell.weights[0])]
    yield [variable.name for variable in tf.global_variables()]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        yield from session.run(results)


def sequence_loss():
    logits, targets = tf.constant(np.random.randn(3, 2, 4)), tf.constant(np.random.randint(4, size=(3, 2)))
    weights = tf.constant(np.array([[1, 3], [0.5, 0], [0, 0]]))
    with tf.Session() as session:
        for flags in itertools.product([True, False], repeat=4):
            try:
                loss = tf.contrib.seq2seq.sequence_loss(logits, targets, weights, *flags)
            except ValueError:
                yield "refused"
            else:
                yield from session.run([loss, *tf.gradients(loss, logits)])


def ragged_arrays():
    by_epoch = np.array([[np.ones((3, 2)), np.ones(2)] for _ in range(4)])
    yield from (by_epoch.shape, by_epoch.dtype.name, np.asarray([[1], [1, 2]]).shape)


def order_of_ties():
    lengths = np.arange(100) * 7 % 5
    yield from (np.argsort(list(lengths)), np.argsort(-lengths.astype("float32")), np.argpartition(lengths, 30))


def selu_of_a_raw_graph():
    x = tf.constant([-1.0, 0.0, 1.0])
    with tf.Session() as session:
        yield from session.run([tf.nn.selu(x), *tf.gradients(tf.nn.selu(x), x)])


cases.save(cases.defined_in(dict(globals())), tf.reset_default_graph)
