"""Runs programs with fixed seeds and without legacy-grads, and notes what they compute. Its Python has TensorFlow 1.

It reads a job from each line of its input, runs that in a fork so that TensorFlow is imported once, and prints a line.
"""

import contextlib
import functools
import importlib
import io
import itertools
import json
import os
import random
import re
import runpy
import signal
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.framework import random_seed
from tensorflow.python.ops import control_flow_ops, gen_random_ops, gen_stateless_random_ops

_SEED = 1


def sketch(value):
    """A few numbers for each array: its size, its norm, and projections that move by as much as the array does."""
    arrays = [np.asarray(part) for part in tf.nest.flatten(value)]
    vectors = [array.astype(np.float64).ravel() for array in arrays if array.dtype.kind in "fiu"]
    return [[len(vector), np.linalg.norm(vector), *(_directions(len(vector)) @ vector)] for vector in vectors]


@functools.lru_cache(maxsize=None)
def _directions(size):
    return np.random.RandomState(0).standard_normal((3, size))


class Log:
    def __init__(self):
        self.weights = []  # the trainable ones, each time that they have changed
        self.evaluations = []  # each with the number of changes before it
        self._is_in_keras = False
        self._run = BaseSession.run

    def install(self):
        _wrap(BaseSession, "run", self._session_call)
        _wrap(BaseSession._Callable, "__call__", self._session_call)
        for keras in filter(None, (tf.keras, sys.modules.get("keras"))):
            for name in ("fit", "fit_generator", "evaluate", "evaluate_generator", "predict", "predict_generator"):
                _wrap(keras.Model, name, self._keras_call)

    def _session_call(self, original, caller, *args, **kwargs):
        result = original(caller, *args, **kwargs)
        session = caller if isinstance(caller, BaseSession) else caller._session
        with contextlib.suppress(tf.errors.FailedPreconditionError):  # they have no values yet
            weights = sketch(self._run(session, _trainable(session.graph)))
            if [weights] != self.weights[-1:]:
                self.weights.append(weights)
            elif not self._is_in_keras:
                self._evaluated(result)
        return result

    def _keras_call(self, original, *args, **kwargs):
        """Its result counts, and not the batches that it is made of."""
        was_in_keras, self._is_in_keras = self._is_in_keras, True
        result = original(*args, **kwargs)
        self._is_in_keras = was_in_keras
        if hasattr(result, "history"):
            for epoch in zip(*(values for name, values in sorted(result.history.items()) if name.startswith("val_"))):
                self._evaluated(epoch)
        elif not was_in_keras:
            self._evaluated(result)
        return result

    def _evaluated(self, result):
        self.evaluations += [[len(self.weights), array] for array in sketch(result)]


def _trainable(graph):
    """Standalone Keras marks its optimizers' settings and state as trainable too."""
    scopes = ["training", *(name for name in dir(tf.keras.optimizers) if name[0].isupper())]
    of_optimizer = re.compile(rf"({'|'.join(scopes)})(_\d+)?/")
    return [
        variable for variable in graph.get_collection("trainable_variables") if not of_optimizer.match(variable.name)
    ]


def _wrap(owner, name, wrapper):
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def _seed():
    """TensorFlow seeds an op by its place in the graph, so that any change would redraw all later noise."""
    random.seed(_SEED)
    np.random.seed(_SEED)
    serials, get_seed = itertools.count(1), random_seed.get_seed

    def by_serial(op_seed):
        graph_seed, op_seed = get_seed(next(serials) if op_seed is None else op_seed)
        return graph_seed or _SEED, op_seed

    def in_turn(original, context, *args, **kwargs):
        original(context, *args, **kwargs)
        context._parallel_iterations = 1  # iterations that overlap take their noise in any order

    random_seed.get_seed = by_serial
    _wrap(control_flow_ops.WhileContext, "__init__", in_turn)


def _freeze_chance():
    """Each draw of TensorFlow or Keras now depends on its shape alone, and not on how many came before it."""

    def stateless(name):
        draw = getattr(gen_stateless_random_ops, name)
        return lambda _, shape, dtype, **rest: draw(shape, [_SEED, _SEED], dtype)

    def anew_for_keras(original, *args, **kwargs):
        if sys._getframe(2).f_globals["__name__"].partition(".")[0] in ("keras", "tensorflow"):
            return getattr(np.random.RandomState(_SEED), original.__name__)(*args, **kwargs)
        return original(*args, **kwargs)

    _wrap(gen_random_ops, "random_uniform", stateless("stateless_random_uniform"))
    _wrap(gen_random_ops, "random_standard_normal", stateless("stateless_random_normal"))
    _wrap(gen_random_ops, "truncated_normal", stateless("stateless_truncated_normal"))
    for name in ("randint", "shuffle", "normal"):
        _wrap(np.random, name, anew_for_keras)


def run(program, args, traced, is_frozen, **_):
    lines = {path: set() for path in traced}

    def trace(frame, event, arg):
        if frame.f_code.co_filename not in lines:
            return None
        lines[frame.f_code.co_filename].add(frame.f_lineno)
        return trace

    tf.enable_resource_variables()  # the updates of reference variables race with the gradients
    log = Log()
    log.install()
    _seed()
    if is_frozen:
        _freeze_chance()
    sys.argv, sys.path[0] = [program, *args], os.path.dirname(program)
    sys.settrace(trace if traced else None)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_path(program, run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise
    lines = {path: sorted(numbers) for path, numbers in lines.items()}
    return {"weights": log.weights, "evaluations": log.evaluations, "printed": printed.getvalue(), "lines": lines}


def in_fork(job):
    with tempfile.TemporaryFile("w+") as file:
        child = os.fork()
        if not child:
            try:
                os.dup2(2, 1)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.chdir(os.path.dirname(job["program"]))
                signal.alarm(job["seconds"])
                json.dump(run(**job), file)
            except BaseException as error:
                json.dump({"crash": repr(error)}, file)
            finally:
                file.flush()
                os._exit(0)
        os.waitpid(child, 0)
        file.seek(0)
        return file.read() or json.dumps({"crash": "it was killed, or ran out of time"})


if __name__ == "__main__":
    for module in ("keras", "tensorflow.contrib"):
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    for line in sys.stdin:
        print(in_fork(json.loads(line)), flush=True)
