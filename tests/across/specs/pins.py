"""The models of changes.py, with the pins that their reports name."""

import changes
import keras
import tensorflow as tf
from parts import L, case, normal, padded


def with_pins(name, quoted):
    """`quoted` has, for each cause, the pin and then its import. This runs that very code."""
    scope = {"tf": tf}
    for _, *imports in quoted:
        exec("\n".join(imports), scope)
    code = ", ".join(pin for pin, *_ in quoted)

    def pin(template="{}", **names):
        return eval(template.format(code), {**scope, **names})

    if name in globals():
        return globals()[name](pin)
    arguments = getattr(changes, name)()
    arguments["model"].compile("sgd", pin(loss=arguments["model"].loss))
    return arguments


def gru(pin):
    return case(normal(3, 2), [L.GRU(3, unroll=True, name="here", **pin("dict({})"))])


def hard_sigmoid(pin):
    return changes.hard_sigmoid({"old_hard_sigmoid": pin()})


def frozen_batch_norm(pin):
    return changes.frozen_batch_norm({"FrozenOnBatchStatistics": pin()})


def time_distributed_batch_norm(pin):
    return changes.time_distributed_batch_norm({"OverAllSteps": pin()})


def image_resize(pin):
    resize = pin()
    return case(normal(4, 4, 1), [L.Conv2D(2, 1), L.Lambda(lambda image: resize(image, (8, 8)))])


def convolution_arguments(pin):
    return case(normal(6, 6, 1), [pin(Conv2D=L.Conv2D, filters=2, rows=3, columns=3), L.GlobalAveragePooling2D()])


def batch_dot(pin):
    return changes.batch_dot({"pinned": True}, pin())


def fused_epsilon(pin):
    return changes.fused_epsilon({"pinned": True}, **pin("dict({})"))


def l1_l2_defaults(pin):
    return case(normal(4), [L.Dense(2, kernel_regularizer=pin(l1_l2=keras.regularizers.l1_l2))])


def mask_dropped(pin):
    first = pin(layer=L.SimpleRNN(3, return_sequences=True, unroll=True, name="first"))
    return case(padded(), [L.Masking(), first, L.SimpleRNN(2, unroll=True, name="here")])


def masked_outputs(pin):
    return changes.masked_outputs({"carrying": lambda layer: pin(layer=layer)})
