"""Computes one kind of model's cells in this process's mode, and references that owe nothing to legacy-grads.

Run as a module it serves the matrix tests, so that each mode has a process of its own.
"""

import os
import sys
import traceback
import warnings

import numpy as np

import legacy_grads as lg
from legacy_grads._engine.backends import in_function
from legacy_grads._worker import protocol

from ..flavours import Flavour
from . import zoo

EVERYTHING = ["weights", "inputs", "layers"]
STEP = 2.0**-7


def compute(f, name):
    f.reset()
    try:
        case = zoo.KINDS[name](f)
        _seed(f, case)
        return {"mode": f.mode, "cells": _cells(case), **(_references(f, case) if f.can_train else {})}
    except zoo.StackCannot as reason:
        return {"cannot": str(reason)}
    finally:
        f.K.set_floatx("float32")


def _seed(f, case):
    if not case.model.built or (f.mode == "graph" and f.can_train and not case.model.inputs):
        if not f.can_train:  # the session is the user's, who initialises the parts that are already built
            f.tf.compat.v1.global_variables_initializer().run()
        lg.gradients(case.model, case.x, case.y, wrt=EVERYTHING)  # the model's first call is ours
    for each in filter(None, (case, case.in_float32)):
        f.seed_weights(each.model)


def _cells(case):
    def of_class(index, logits=False):
        of = lg.output(index, layer=case.output_layer, logits=logits)
        return lg.gradients(case.model, case.x, of=of, wrt=EVERYTHING)

    loss = lg.gradients(
        case.model, case.x, case.y, wrt=EVERYTHING, training=case.training, loss=case.loss, **case.options
    )
    return {"loss": loss, "output": of_class(1), "logits": of_class(1, True), "other logits": of_class(0, True)}


def _references(f, case):
    if case.loss is not None:
        case.model.compile(f.sgd(), case.loss)
    step = f.sgd_step(case.model, case.x, case.y, **case.options) if case.training else None
    case = case.in_float32 or case
    model, weights = case.model, case.model.trainable_weights
    start, random = f.values(model.weights), np.random.RandomState(5)
    inputs = case.x if isinstance(case.x, list) else [case.x]

    def targets(moved_inputs, moved_weight=None):
        x = moved_inputs if isinstance(case.x, list) else moved_inputs[0]
        if moved_weight:
            f.assign(*zip(moved_weight))
        scores = model.predict_on_batch(x)
        scores = np.asarray(scores[0] if case.output_layer else scores, "float64")
        loss = f.loss_of(
            model.train_on_batch if case.training else model.test_on_batch, model, x, case.y, **case.options
        )
        f.assign(model.weights, start)
        return np.array([loss, scores[..., 1].sum(), _logit_gap(scores, case.activation)])

    def slopes(move):
        wide, narrow = ((move(h) - move(-h)) / (2 * h) for h in (STEP, STEP / 2))
        return dict(zip(("loss", "output", "logits"), (4 * narrow - wide) / 3))

    by_weight, by_input = [], []
    for weight, value in zip(weights, f.values(weights)):
        d = random.choice([-1.0, 1.0], value.shape)
        by_weight.append((d, slopes(lambda h, w=weight, v=value, d=d: targets(inputs, (w, v + h * d)))))
    for at, value in enumerate(inputs):
        d = random.choice([-1.0, 1.0], value.shape) * (value != 0)  # a zero may be padding

        def moved(h, at=at, value=value, d=d):
            return targets([*inputs[:at], (value + h * d).astype(value.dtype), *inputs[at + 1 :]])

        by_input.append((d, slopes(moved)) if value.dtype.kind == "f" else None)
    values = dict(zip(("loss", "output", "logits"), targets(inputs)))
    return {"sgd": step, "weights": by_weight, "inputs": by_input, "values": values}


def _logit_gap(scores, activation):
    """Logit 1 less logit 0, which even a softmax lets one recover."""
    inverse = {"softmax": np.log, "sigmoid": lambda p: np.log(p / (1 - p)), "tanh": np.arctanh, "linear": np.asarray}
    logits = inverse[activation](scores)
    return (logits[..., 1] - logits[..., 0]).sum()


def _refuse_op_by_op(*arguments):
    raise AssertionError("Every kind can be traced. Running it op by op would hide a fault in the tracing.")


def serve(keras, mode):
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    f = Flavour(keras, mode)
    in_function.op_by_op = _refuse_op_by_op
    for line in sys.stdin:
        try:
            reply = compute(f, line.strip())
        except Exception:
            reply = {"failure": traceback.format_exc()}
        protocol.send(replies, reply)


if __name__ == "__main__":
    serve(*sys.argv[1:])
