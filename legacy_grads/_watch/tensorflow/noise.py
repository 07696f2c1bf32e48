"""Gives each of TensorFlow's random ops noise from a seed that both sides share.

NumPy draws the common distributions, so that a stateful op and its stateless twin agree. Any other op is run by its own
kernel, with that seed.
"""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_store, inside_function, internal, tf
from ..._values.framework_types import Function, Tensor
from ..._values.patching import Depth, wrap
from .. import callers, origins, streams
from ..draws import DISTRIBUTIONS, Draws, Site
from ..keras.layers import Layers
from ..keras.libraries import loaded, wrap_everywhere
from . import in_graph, random_ops
from .random_ops import OF_CHANCE, RandomOp

_KINDS = {
    "Uniform": "uniform",
    "Normal": "normal",
    "TruncatedNormal": "truncated",
    "UniformInt": "integer",
    "UniformFullInt": "bits",
    "Multinomial": "choice",
    "ParameterizedTruncatedNormal": "bounded",
    "Gamma": "gamma",
    "Poisson": "poisson",
    "Binomial": "binomial",
    "Shuffle": "shuffle",
}
# Their kernels learn from the classes that they have seen, which a new kernel for each run would forget.
_LEARNING = ("LearnedUnigramCandidateSampler", "ThreadUnsafeUnigramCandidateSampler")


class Noise:
    def __init__(self, layers: Layers, draws: Draws) -> None:
        self.in_pipeline = Depth()
        self.unshared: set[str] = set()
        self._layers = layers
        self._draws = draws
        self._eager_runs: Counter[tuple[str, tuple[int, ...]]] = Counter()
        self._in_op = Depth()

    def install(self) -> None:
        self._kernels = random_ops.Kernels()
        ops = random_ops.registered()
        self._with_kernel = {op.family: op for op in ops if op.keeps_its_stream and op.family not in _LEARNING}
        wrap_everywhere({function: functools.partial(self._op, op) for op in ops for function in op.functions})
        wrap(internal("eager.context").Context, "_set_global_seed", self._set_seed)
        wrap(internal("ops.control_flow_ops").WhileContext, "__init__", _in_turn)
        wrap(internal("training.queue_runner_impl").QueueRunner, "create_threads", _as_pipeline)
        for module in loaded("ops.while_v2"):
            wrap(module, "while_loop", _in_turn)

    def _set_seed(self, original: Function, *args: Any) -> None:
        self._eager_runs.clear()
        original(*args)

    def _op(self, op: RandomOp, original: Function, *args: Any, **kwargs: Any) -> Any:
        if self._in_op:
            return original(*args, **kwargs)
        with self._in_op.entered():
            real = original(*args, **kwargs)
        given = {**dict(zip(inspect.signature(original).parameters, args)), **kwargs}
        if "dropout" in op.attributes:  # cuDNN draws it, and only on a GPU
            self.unshared.update([op.functions[0].__name__] if given.get("dropout") else [])
            return real
        if op.family not in _KINDS and op.family not in self._with_kernel:
            self.unshared.add(op.functions[0].__name__)
            return real
        outputs = tf.nest.flatten(real)
        site = self._site(_KINDS.get(op.family, op.family))
        self._note_seeds(site, op, given)
        _note_for_weights(site, outputs[0])
        keys = _keys(op, given, outputs[0])
        if site.kind == "shuffle":
            return self._shuffled(site, keys, given["value"], real)
        if site.kind in DISTRIBUTIONS:
            shared = [self._by_numpy(site, op, keys, given, real)]
        else:
            twin = op if op.keeps_its_stream else self._with_kernel[op.family]
            shared = self._by_kernel(site, twin, keys, given, outputs)
        if site.use == "step" and in_graph.is_session_code():
            graph_store(shared[0].graph).setdefault("sites", {})[shared[0].op] = site
        return tf.nest.pack_sequence_as(real, random_ops.with_gradient(op, given, shared))

    def _note_seeds(self, site: Site, op: RandomOp, given: Mapping[str, Any]) -> None:
        seeds = (given.get("seed") or 0, given.get("seed2") or 0) if op.keeps_its_stream else ()
        if any(seeds) and tf.executing_eagerly():  # the kernel keeps its state until the global seed is set
            self._eager_runs[site.kind, seeds] += 1
            site.seeds = (*seeds, self._eager_runs[site.kind, seeds])
        elif any(seeds) and tf.compat.v1.get_default_graph().building_function:
            site.may_repeat = True
        elif any(seeds):
            site.seeds = seeds

    def _generator(self, site: Site, shape: ndarray, key: ndarray) -> np.random.RandomState:
        return self._draws.generator(site, tuple(map(int, shape)), key.tobytes())

    def _shuffled(self, site: Site, keys: list[Tensor], value: Tensor, real: Tensor) -> Tensor:
        def order(count: ndarray, key: ndarray) -> list[ndarray]:
            size = int(count[0])
            is_rows = site.use == "rows"
            return [streams.row_order(size) if is_rows else self._generator(site, count, key).permutation(size)]

        rows = tf.shape(real)[:1]
        shuffled = tf.gather(value, in_graph.called(order, [rows, _joined(keys)], [tf.range(rows[0])])[0])
        shuffled.set_shape(real.shape)
        return shuffled

    def _by_numpy(self, site: Site, op: RandomOp, keys: list[Tensor], given: Mapping[str, Any], real: Tensor) -> Tensor:
        names = [name for name in op.inputs if name not in (*OF_CHANCE, "shape", "num_samples")]
        parameters = [tf.stop_gradient(in_graph.plain(given[name])) for name in names]
        is_by_row = site.kind == "bounded" and op.keeps_its_stream  # all others broadcast along the last axes
        stated = _stated_by_caller(site.kind, real)

        def draw(shape: ndarray, key: ndarray, *values: ndarray) -> list[ndarray]:
            if is_by_row:
                values = tuple(value.reshape([-1] + [1] * (len(shape) - 1)) for value in values)
            drawn = self._draws.drawn(site, tuple(map(int, shape)), key.tobytes(), *values)
            if site.use != "pipeline":
                origins.note(site.kind, drawn, stated)
            return [self._draws.by_rows(site, drawn)]

        if site.use == "initializer" and inside_function() and real.shape.is_fully_defined() and not parameters:
            # TensorFlow lifts an initializer out of the function, and would take every earlier call of ours with it.
            known = [tf.get_static_value(key) for key in keys]
            own_key = np.concatenate(known) if keys and all(key is not None for key in known) else np.zeros(0)
            return tf.cast(draw(np.array(real.shape.as_list()), own_key)[0], real.dtype)
        drawn = in_graph.called(draw, [tf.shape(real), _joined(keys), *parameters], [in_graph.plain(real)])
        return tf.cast(drawn[0], real.dtype)

    def _by_kernel(
        self, site: Site, op: RandomOp, keys: list[Tensor], given: Mapping[str, Any], outputs: list[Tensor]
    ) -> list[Tensor]:
        """A stateless op is run by the kernel of its stateful twin."""
        settings = {name: value for name, value in given.items() if name in op.attributes and name not in OF_CHANCE}
        inputs = [tf.stop_gradient(given[name]) for name in op.inputs]

        def draw(shape: ndarray, key: ndarray, *values: ndarray) -> list[ndarray]:
            seed = int(self._generator(site, shape, key).randint(1, 2**31 - 1))
            with self._in_op.entered():
                return self._kernels.run(op, {**settings, **dict(zip(op.inputs, values))}, seed)

        return in_graph.called(draw, [tf.shape(outputs[0]), _joined(keys), *inputs], outputs)

    def _site(self, kind: str) -> Site:
        use = "pipeline" if self.in_pipeline else "initializer" if callers.is_initializing() else "step"
        if use == "pipeline" and kind == "shuffle" and _is_keras_shuffling_rows():
            use = "rows"
        running = self._layers.running() if use == "step" else None
        layer, place = running.label if running else "", -1
        if use == "step" and in_graph.is_session_code():
            with tf.init_scope():
                counts = graph_store(tf.compat.v1.get_default_graph()).setdefault("random ops", Counter())
            place = counts[layer]
            counts[layer] += 1
        return self._draws.site(kind, use, layer, place, self._layers.weight_before(running) if running else "")


def _is_keras_shuffling_rows() -> bool:
    return any(
        frame.f_code.co_name == "permutation" and "data_adapter" in callers.module_of(frame)
        for frame in callers.frames()
    )


def _as_pipeline(original: Function, runner: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
    """A queue runner draws ahead, at its own pace, so its noise belongs to no step."""
    sites = graph_store(session.graph).get("sites", {})
    for op in graph_walk.ancestors([], (), runner.enqueue_ops).intersection(sites):
        site = sites[op]
        twins = [each for each in sites.values() if each is site or (site.seeds and each.seeds == site.seeds)]
        site.use, site.serial = "pipeline", min(each.serial for each in twins)  # equal seeds still give equal noise
    return original(runner, session, *args, **kwargs)


def _in_turn(original: Function, *args: Any, **kwargs: Any) -> Any:
    """A loop's iterations would else overlap, and take their noise in any order."""
    given = inspect.signature(original).bind(*args, **kwargs)
    given.arguments["parallel_iterations"] = 1
    return original(*given.args, **given.kwargs)


def _keys(op: RandomOp, given: Mapping[str, Any], real: Tensor) -> list[Tensor]:
    """The state from which the op draws, unless its kernel keeps that."""
    keys = [given[name] for name in ("key", "counter", "seed") if name in op.inputs]
    if "resource" in op.inputs:
        with tf.control_dependencies([real]):
            keys.append(tf.raw_ops.ReadVariableOp(resource=given["resource"], dtype=tf.int64))
    return [tf.cast(tf.reshape(key, [-1]), tf.int64) for key in keys]


def _joined(keys: list[Tensor]) -> Tensor:
    return tf.concat(keys, 0) if keys else tf.zeros([0], tf.int64)


def _note_for_weights(site: Site, real: Tensor) -> None:
    """So that a weight which is made next counts as drawn."""
    if site.use != "pipeline" and real.shape.is_fully_defined():
        streams.note_draw(real.shape.num_elements())
    is_loose = site.use == "step" and real.dtype.is_floating and site.kind != "shuffle" and not site.layer
    if (site.use == "initializer" or is_loose) and not in_graph.is_session_code():  # a graph shows what is drawn
        streams.note_draw(None)


def _stated_by_caller(kind: str, real: Tensor) -> tuple[float, float] | None:
    """The shift and scale that a function such as `tf.random.normal` will apply, if the tensor is too small to tell."""
    if kind not in origins.KINDS or (real.shape.num_elements() or origins.FEWEST) >= origins.FEWEST:
        return None
    arguments = callers.caller().f_locals
    values = [arguments.get(name) for name in (("minval", "maxval") if kind == "uniform" else ("mean", "stddev"))]
    first, second = (tf.get_static_value(value) if tf.is_tensor(value) else value for value in values)
    if first is None or second is None or np.size(first) != 1 or np.size(second) != 1:
        return None
    return float(first), float(second - first if kind == "uniform" else second)
