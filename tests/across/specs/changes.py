"""A model for each known change. Given `fix`, the names that the reported fix defines, it follows that fix."""

import textwrap

import keras
import numpy as np
import tensorflow as tf
from parts import ROWS, L, bits, case, class_ids, normal, one_hot, padded

l2 = keras.regularizers.l2


def with_fixes(name, texts):
    """Runs the very code that the report printed."""
    fix = {"keras": keras, "np": np, "tf": tf}
    for text in texts:
        exec(textwrap.dedent(text.partition("\n\n")[2]), fix)
    return globals()[name](fix)


def gru(fix=None):
    options = {"recurrent_activation": fix["old_hard_sigmoid"], "reset_after": False} if fix else {}
    return case(normal(3, 2), [L.GRU(3, unroll=True, name="here", **options)])


def hard_sigmoid(fix=None):
    gate = fix["old_hard_sigmoid"] if fix else keras.activations.hard_sigmoid
    return case(normal(4), [L.Dense(3), L.Lambda(lambda t: 2 * gate(t), name="here"), L.Dense(2, activation=gate)])


def frozen_batch_norm(fix=None):
    norm = (fix["FrozenOnBatchStatistics"] if fix else L.BatchNormalization)(trainable=False, name="here")
    return case(3 * normal(4), [L.Dense(3), norm, L.Dense(2)])


def masked_batch_norm(fix=None):
    norm = fix["BatchNormOverAllSteps"] if fix else L.BatchNormalization
    return case(padded(), [L.Masking(), L.Dense(3, activation="tanh"), norm(name="here"), L.Dense(2)])


def mask_dropped(fix=None):
    first = L.SimpleRNN(3, return_sequences=True, unroll=True, name="first")
    if fix:
        first.supports_masking = True
    return case(padded(), [L.Masking(), first, L.SimpleRNN(2, unroll=True, name="here")])


def masked_outputs(fix=None):
    both = L.Bidirectional(L.SimpleRNN(2, return_sequences=True, unroll=True), name="here")
    total = L.Lambda(lambda t: tf.reduce_sum(t, 1), output_shape=(4,))
    return case(padded(), [L.Masking(), fix["carrying"](both) if fix else both, total])


def time_distributed_batch_norm(fix=None):
    wrapper = fix["OverAllSteps"] if fix else L.TimeDistributed
    return case(normal(3, 2), [L.Dense(3, activation="tanh"), wrapper(L.BatchNormalization(), name="here")])


def training_argument_leaks(fix=None):
    first = L.BatchNormalization()
    pinned = fix["Pinned"](first, False) if fix else lambda tensor: first(tensor, training=False)
    return case(normal(4), [pinned, L.Dense(3, activation="tanh"), L.BatchNormalization(name="here")])


def merged_masks(fix=None):
    add = (fix["strict"](L.Add) if fix else L.Add)(name="here")
    return case(padded(), [lambda x: add([L.Dense(3)(L.Masking()(x)), L.Dense(3)(x)]), L.Dense(2)])


def frozen_regularizer(fix=None):
    layer = L.Dense(3, kernel_regularizer=l2(0.1), trainable=False)
    added = [fix["AddPenalty"](lambda: layer.kernel_regularizer(layer.kernel))] if fix else []
    return case(normal(4), [layer, *added, L.Dense(2)])


def image_resize(fix=None):
    grow = L.UpSampling2D(interpolation="bilinear", name="here")
    if fix:
        grow = L.Lambda(lambda image: tf.compat.v1.image.resize(image, (8, 8)))
    return case(normal(4, 4, 1), [L.Conv2D(2, 1), grow])


def trainable_after_compile(fix=None):
    first = L.Dense(3, name="here")
    arguments = case(normal(4), [first, L.Dense(2)])
    if not fix:
        first.trainable = False
    return arguments


def convolution_arguments(fix=None):
    convolution = L.Conv2D(2, (3, 3), name="here") if fix else L.Conv2D(2, 3, 3, name="here")
    return case(normal(6, 6, 1), [convolution, L.GlobalAveragePooling2D()])


def convolution_before_dense(fix=None):
    convolution = L.Conv2D(2, (3, 3)) if fix else L.Conv2D(2, 3, 3)
    return case(normal(6, 6, 1), [convolution, L.Flatten(), L.Dense(2, name="here")])


def resnet50(fix=None):
    base = keras.applications.ResNet50(weights=None, include_top=False, input_shape=(32, 32, 3))
    base = fix["with_old_epsilon"](base) if fix else base
    start = keras.Model(base.input, base.layers[10].output)  # its first three batch normalisations
    start.compile("sgd", "mse")
    return {"model": start, "x": normal(32, 32, 3), "y": normal(*start.output_shape[1:], seed=1)}


def _ending_a_mask(fix, layer):
    layers = tf.keras.layers
    ended = [layer, fix["DropMask"]()] if fix else [layer]
    return case(padded(), [layers.Masking(), *ended, layers.SimpleRNN(2, unroll=True, name="here")], api=tf.keras)


def masked_relu(fix=None):
    return _ending_a_mask(fix, tf.keras.layers.ReLU())


def masks_passed_on(fix=None):
    return _ending_a_mask(fix, tf.keras.layers.Rescaling(2.0))


def masked_softmax(fix=None):
    scores = L.Lambda(lambda t: t[:, :, 0], output_shape=(6,), mask=lambda t, mask: mask)
    softmax = L.Activation("softmax", name="here") if fix else L.Softmax(name="here")
    unmasked = L.Lambda(lambda t: 2 * t, output_shape=(6,), mask=lambda t, mask: None)
    return case(padded(), [L.Masking(), L.Dense(1), scores, softmax, unmasked])


def l1_l2_defaults(fix=None):
    regularizer = keras.regularizers.l1_l2(l1=0.01, l2=0.01) if fix else keras.regularizers.l1_l2()
    return case(normal(4), [L.Dense(2, kernel_regularizer=regularizer)])


def huber_mean(fix=None):
    loss = tf.keras.losses.Huber(reduction="sum")
    return case(normal(4), [tf.keras.layers.Dense(3)], loss, api=tf.keras, loss_weights=[3.0] if fix else None)


def zero_sample_weights():
    return case(normal(4), [L.Dense(2)], sample_weight=np.tile([0.0, 2.0, 1.0, 1.0], ROWS // 4))


def masked_loss_count():
    return case(padded(), [L.Masking(), L.Dense(2)])


def class_and_sample_weights(fix=None):
    weights = {"sample_weight": np.linspace(1, 2, ROWS), "class_weight": {0: 0.5, 1: 1.0, 2: 3.0}}
    if fix:
        del weights["class_weight"]
    return case(normal(4), [L.Dense(3, activation="softmax")], "categorical_crossentropy", one_hot(), **weights)


def activity_regularizer(fix=None):
    return case(normal(4), [L.Dense(3, activity_regularizer=l2(0.1 * (ROWS if fix else 1))), L.Dense(2)])


def activity_regularizer_dropped(fix=None):
    each = L.TimeDistributed(L.Dense(3, activity_regularizer=None if fix else l2(0.1)))
    return case(normal(3, 2), [each, L.ActivityRegularization(l2=0.1 * ROWS)] if fix else [each])


def _cross_entropy(fix, activation, loss, y, scale=1):
    return case(scale * normal(4), [L.Dense(3, activation=activation)], fix["old_crossentropy"] if fix else loss, y)


def saturated_softmax(fix=None):
    return _cross_entropy(fix, "softmax", "categorical_crossentropy", one_hot(), 60)


def saturated_sparse(fix=None):
    return _cross_entropy(fix, "softmax", "sparse_categorical_crossentropy", class_ids(), 60)


def saturated_sigmoid(fix=None):
    x = np.sign(normal(1)) * np.where(np.arange(ROWS) % 2, 40, 1)[:, None]
    dense = L.Dense(3, activation="sigmoid", kernel_initializer="ones")
    return case(x, [dense], fix["old_crossentropy"] if fix else "binary_crossentropy", bits(3))


def sigmoid_with_categorical_loss(fix=None):
    return _cross_entropy(fix, "sigmoid", "categorical_crossentropy", one_hot())


def softmax_with_binary_loss(fix=None):
    return _cross_entropy(fix, "softmax", "binary_crossentropy", one_hot())


def unnormalised_labels(fix=None):
    return _cross_entropy(fix, "softmax", "categorical_crossentropy", bits(3))


def cosine_sign(fix=None):
    layers = [tf.keras.layers.Dense(3)]
    return case(normal(4), layers, "cosine_similarity", api=tf.keras, loss_weights=[-1.0] if fix else None)


def labels_as_a_column(fix=None):
    def squared(y_true, y_pred):
        return tf.reduce_mean(tf.square(y_true - y_pred))

    y = np.linspace(-1, 1, ROWS)
    return case(normal(4), [L.Dense(ROWS)], fix["with_a_column"](squared) if fix else squared, y)


def hinge_labels(fix=None):
    return case(normal(4), [L.Dense(2)], fix["old_hinge"] if fix else "hinge", bits(2))


def probabilities_as_logits(fix=None):
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    layers = [tf.keras.layers.Dense(3, activation="softmax")]
    return case(normal(4), layers, fix["on_probabilities"](loss) if fix else loss, class_ids(), api=tf.keras)


def lambda_output_shape(fix=None):
    layers = [L.Dense(3), L.Lambda(lambda t: tf.reduce_sum(t, -1), output_shape=(1,))]
    return case(normal(4), layers, fix["on_every_pair"](keras.losses.mean_squared_error) if fix else "mse", normal(1))


def batch_dot(fix=None, product=lambda a, b, axes: tf.matmul(a, b, transpose_b=True)):
    dot = L.Lambda(lambda pair: product(*pair, 3), output_shape=(2, 3, 3)) if fix else L.Dot(3, name="here")
    total = L.Lambda(lambda t: tf.reduce_mean(tf.reshape(t, (tf.shape(t)[0], -1)), 1, True), output_shape=(1,))
    return case(normal(2, 3, 4), [lambda x: dot([L.Dense(4)(x), x]), total])


def fused_epsilon(fix=None, epsilon=1.001e-5):
    norm = L.BatchNormalization(epsilon=epsilon if fix else 1e-6, name="here")
    return case(0.003 * normal(3, 3, 2), [norm])


def masked_first_steps(fix=None):
    def from_a_state(x):
        state = L.Dense(3)(L.Flatten()(x))
        return L.SimpleRNN(3, return_sequences=True, name="here")(L.Masking()(x), initial_state=[state])

    last = (lambda t: t[:, -1]) if fix else (lambda t: tf.reduce_sum(t, 1))
    return case(padded()[:, ::-1], [from_a_state, L.Lambda(last, output_shape=(3,), mask=lambda t, mask: None)])
