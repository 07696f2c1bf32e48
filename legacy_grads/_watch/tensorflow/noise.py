"""Replaces each of TensorFlow's random ops by NumPy's, from a seed that both sides share."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Any

import numpy as np
from numpy import ndarray

from ..._tensorflow.core import graph_store, inside_function, internal, tf
from ..._values.framework_types import Function
from ..._values.patching import Depth, argument, wrap
from .. import callers, streams
from ..draws import DISTRIBUTIONS, Draws, Site
from . import in_graph
from .layers import Layers
from .libraries import loaded

_MODULES = ("ops.gen_random_ops", "ops.gen_stateless_random_ops", "ops.gen_stateless_random_ops_v2")
_KINDS = {
    "uniform": ("random_uniform", "stateless_random_uniform", "stateless_random_uniform_v2"),
    "normal": ("random_standard_normal", "stateless_random_normal", "stateless_random_normal_v2"),
    "truncated": ("truncated_normal", "stateless_truncated_normal", "stateless_truncated_normal_v2"),
    "integer": ("random_uniform_int", "stateless_random_uniform_int", "stateless_random_uniform_int_v2"),
    "choice": ("multinomial", "stateless_multinomial"),
    "shuffle": ("random_shuffle", "stateless_shuffle"),
}
_WITH_OTHER_RANDOM_OPS = ("ops.gen_stateful_random_ops", "ops.gen_candidate_sampling_ops", "ops.gen_image_ops")
# The ops in those modules that draw, but for the gradients of draws and the helpers that make keys.
_IS_RANDOM = re.compile(
    r"(?!.*(_grad|_fallback|get_key|get_alg|all_candidate))"
    r"((stateless_|stateful_)?(random_|parameterized_|sample_distorted)|stateful_|.*_candidate_sampler).*"
)


class Noise:
    def __init__(self, layers: Layers, draws: Draws) -> None:
        self.in_pipeline = Depth()
        self.unshared: set[str] = set()
        self._layers = layers
        self._draws = draws
        self._eager_runs: Counter[tuple[str, tuple[int, ...]]] = Counter()

    def install(self) -> None:
        for module, (kind, names) in itertools.product(loaded(*_MODULES), _KINDS.items()):
            for name in names:
                wrap(
                    module, name, lambda original, *args, _kind=kind, **kwargs: self._op(_kind, original, args, kwargs)
                )
        for module in loaded(*_MODULES, *_WITH_OTHER_RANDOM_OPS):
            for name in set(filter(_IS_RANDOM.fullmatch, vars(module))).difference(*_KINDS.values()):
                wrap(module, name, self._unshared_op)
        wrap(internal("eager.context").Context, "_set_global_seed", self._set_seed)

    def _set_seed(self, original: Function, *args: Any) -> None:
        self._eager_runs.clear()
        original(*args)

    def _unshared_op(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self.unshared.add(original.__name__)
        return original(*args, **kwargs)

    def _op(self, kind: str, original: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        real = original(*args, **kwargs)

        def given(name: str) -> Any:
            return argument(original, name, args, kwargs)

        names = ("key", "counter", "seed") if original.__name__.startswith("stateless") else ()
        parts = [tf.cast(tf.reshape(given(name), [-1]), tf.int64) for name in names if given(name) is not None]
        key = tf.concat(parts, 0) if parts else tf.zeros([0], tf.int64)
        site = self._site(kind)
        seeds = () if names else (given("seed") or 0, given("seed2") or 0)
        if any(seeds) and tf.executing_eagerly():  # the kernel keeps its state until the global seed is set
            self._eager_runs[kind, seeds] += 1
            site.seeds = (*seeds, self._eager_runs[kind, seeds])
        elif any(seeds) and tf.compat.v1.get_default_graph().building_function:
            site.may_repeat = True
        elif any(seeds):
            site.seeds = seeds
        if site.use != "pipeline" and real.shape.is_fully_defined():
            streams.note_draw(real.shape.num_elements())
        is_loose = site.use == "step" and real.dtype.is_floating and kind != "shuffle" and not site.layer
        if (site.use == "initializer" or is_loose) and not in_graph.is_session_code():  # a graph shows what is drawn
            streams.note_draw(None)

        def random(shape: ndarray, key: ndarray) -> np.random.RandomState:
            return self._draws.generator(site, tuple(map(int, shape)), key.tobytes())

        if kind == "shuffle":
            rows = tf.shape(real)[:1]

            def order(count: ndarray, key: ndarray) -> list[ndarray]:
                size = int(count[0])
                return [streams.row_order(size) if site.use == "rows" else random(count, key).permutation(size)]

            shuffled = tf.gather(given("value"), in_graph.called(order, [rows, key], [tf.range(rows[0])])[0])
            shuffled.set_shape(real.shape)
            return shuffled
        more = [in_graph.plain(given(name)) for name in _PARAMETERS.get(kind, ())]
        like = in_graph.plain(real)

        def draw(shape: ndarray, key: ndarray, *parameters: ndarray) -> list[ndarray]:
            return [DISTRIBUTIONS[kind](random(shape, key), tuple(shape), *parameters)]

        if site.use == "initializer" and inside_function() and real.shape.is_fully_defined() and not more:
            # TensorFlow lifts an initializer out of the function, and would take every earlier call of ours with it.
            known = [tf.get_static_value(each) for each in parts]
            own_key = np.concatenate(known) if parts and all(each is not None for each in known) else np.zeros(0)
            return tf.cast(draw(np.array(real.shape.as_list()), own_key)[0], real.dtype)
        return tf.cast(in_graph.called(draw, [tf.shape(real), key, *more], [like])[0], real.dtype)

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


_PARAMETERS = {"integer": ("minval", "maxval"), "choice": ("logits",)}
