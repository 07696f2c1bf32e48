"""What an expert would write by hand. Each takes NumPy arrays, and gives NumPy arrays."""

from .models import tensorflow


def _tape_step(model):
    tf = tensorflow("eager")

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.keras.losses.sparse_categorical_crossentropy(y, model(x, training=False)))
        return tape.gradient(loss, model.trainable_weights)

    return step


def _with_arrays(function):
    return lambda x, y: [each.numpy() for each in function(x, y)]


def plain_tape(model):
    return _with_arrays(_tape_step(model))


def traced_tape(model, **options):
    return _with_arrays(tensorflow("eager").function(_tape_step(model), **options))


def loop_over_rows(model):
    tf, step = tensorflow("eager"), _tape_step(model)
    dtypes = [tf.float32] * len(model.trainable_weights)
    return _with_arrays(
        tf.function(
            lambda x, y: tf.map_fn(lambda row: step(*row), (x[:, None], y[:, None]), fn_output_signature=dtypes)
        )
    )


def vectorized_map(model):
    tf, step = tensorflow("eager"), _tape_step(model)
    return _with_arrays(tf.function(lambda x, y: tf.vectorized_map(lambda row: step(*row), (x[:, None], y[:, None]))))


def k_function(model):
    """The well-known recipe."""
    backend = tensorflow("graph").keras.backend
    feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
    function = backend.function(feeds, backend.gradients(model.total_loss, model.trainable_weights))
    return lambda x, y: function([x, y[:, None]])


def in_chunks(function, size=128):
    def mean(x, y):
        total = None
        for at in range(0, len(x), size):
            share = len(x[at : at + size]) / len(x)
            found = [share * each for each in function(x[at : at + size], y[at : at + size])]
            total = found if total is None else [a + b for a, b in zip(total, found)]
        return total

    return mean


def recipe_at_each_call(model):
    return lambda x, y: k_function(model)(x, y)


def keract(model):
    from keract import get_gradients_of_trainable_weights

    return lambda x, y: list(get_gradients_of_trainable_weights(model, x, y).values())
