"""Gives both sides the same noise. Each of TensorFlow's random ops is replaced by NumPy's, from a seed.

The old side lists its draws. The new side takes the seed of a like draw from that list: the same layer's if there is
one, and else the first of that shape.
"""

from __future__ import annotations

import dataclasses
import itertools
import threading
import zlib
from collections import Counter
from typing import Any, Callable, Sequence

import numpy as np
from numpy import ndarray

from ..._tensorflow.core import graph_store, inside_function, tf
from ..._values.patching import Depth, argument, wrap
from ..records import Draw
from . import callers, in_graph, streams
from .layers import Layers
from .libraries import loaded
from .steps import Steps

_MODULES = ("ops.gen_random_ops", "ops.gen_stateless_random_ops", "ops.gen_stateless_random_ops_v2")
_KINDS = {
    "uniform": ("random_uniform", "stateless_random_uniform", "stateless_random_uniform_v2"),
    "normal": ("random_standard_normal", "stateless_random_normal", "stateless_random_normal_v2"),
    "truncated": ("truncated_normal", "stateless_truncated_normal", "stateless_truncated_normal_v2"),
    "integer": ("random_uniform_int", "stateless_random_uniform_int", "stateless_random_uniform_int_v2"),
    "choice": ("multinomial", "stateless_multinomial"),
    "shuffle": ("random_shuffle", "stateless_shuffle"),
}
_UNSHARED = {
    "ops.gen_random_ops": ("random_gamma", "random_poisson_v2", "parameterized_truncated_normal"),
    "ops.gen_stateless_random_ops": (
        "stateless_random_binomial",
        "stateless_random_poisson",
        "stateless_parameterized_truncated_normal",
    ),
    "ops.gen_stateless_random_ops_v2": ("stateless_random_gamma_v3",),
    "ops.gen_stateful_random_ops": ("stateful_standard_normal_v2", "stateful_uniform", "stateful_random_binomial"),
    "ops.gen_candidate_sampling_ops": ("log_uniform_candidate_sampler", "uniform_candidate_sampler"),
    "ops.gen_image_ops": ("sample_distorted_bounding_box_v2",),
}
_MOST_KEYS = 4096


@dataclasses.dataclass
class _Site:
    """One random op of the program."""

    kind: str
    use: str  # "step", "initializer", "pipeline" or "rows"
    serial: int  # among those of its use
    layer: str
    place: int  # as `Draw.site`
    runs: int = 0


class Noise:
    def __init__(self, layers: Layers, steps: Steps) -> None:
        self.in_pipeline = Depth()
        self.unshared: set[str] = set()
        self.is_fixed = False  # then each layer gets the same noise at each run
        self.is_initializing = False  # a graph does not show which draws are first values until they are run
        self._layers = layers
        self._steps = steps
        self._serials: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._calls = 0
        self._taken: list[tuple[tuple[int, int], Draw]] = []
        self._offered: list[Draw] = []
        self._set_aside: list[Draw] = []
        self._last_claimed: Draw | None = None
        self._seeds_by_key: dict[Any, int] = {}
        self._is_replaying = False

    def install(self) -> None:
        for module, (kind, names) in itertools.product(loaded(*_MODULES), _KINDS.items()):
            for name in names:
                wrap(
                    module, name, lambda original, *args, _kind=kind, **kwargs: self._op(_kind, original, args, kwargs)
                )
        for path, names in _UNSHARED.items():
            for module, name in itertools.product(loaded(path), names):
                wrap(module, name, self._unshared_op)

    def next_call(self) -> None:
        """The ops of one call may run in any order, and are listed in that of their making."""
        self._calls += 1

    def offer(self, draws: Sequence[Draw]) -> None:
        self._offered = list(draws)

    def replay(self, draws: Sequence[Draw] | None) -> None:
        """Until it is called with None, these are drawn again, and nothing is listed."""
        if not self._is_replaying:
            self._set_aside = self._offered
        self._is_replaying = draws is not None
        self._offered = self._set_aside if draws is None else list(draws)

    def taken(self) -> list[Draw]:
        """The draws since the last call."""
        taken, self._taken = self._taken, []
        return [draw for _, draw in sorted(taken, key=lambda pair: pair[0])]

    def forget_last(self, size: int) -> None:
        """For `tf.Variable(tf.random.normal(...))` in eager mode, which shows too late that it is an initializer."""
        if self._taken and np.prod(self._taken[-1][1].shape) == size:
            _, draw = self._taken.pop()
            self._offered[:0] = (
                [self._last_claimed] if self._last_claimed and self._last_claimed.seed == draw.seed else []
            )

    def _unshared_op(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        self.unshared.add(original.__name__)
        return original(*args, **kwargs)

    def _op(self, kind: str, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        real = original(*args, **kwargs)

        def given(name: str) -> Any:
            return argument(original, name, args, kwargs)

        names = ("key", "counter", "seed") if original.__name__.startswith("stateless") else ()
        parts = [tf.cast(tf.reshape(given(name), [-1]), tf.int64) for name in names if given(name) is not None]
        key = tf.concat(parts, 0) if parts else tf.zeros([0], tf.int64)
        site = self._site(kind)

        def random(shape: ndarray, key: ndarray) -> np.random.RandomState:
            return np.random.RandomState(self._seed(site, tuple(map(int, shape)), key.tobytes()))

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
            return [_DRAWS[kind](random(shape, key), tuple(shape), *parameters)]

        if site.use == "initializer" and inside_function() and real.shape.is_fully_defined() and not more:
            # TensorFlow lifts an initializer out of the function, and would take every earlier call of ours with it.
            known = [tf.get_static_value(each) for each in parts]
            own_key = np.concatenate(known) if parts and all(each is not None for each in known) else np.zeros(0)
            return tf.cast(draw(np.array(real.shape.as_list()), own_key)[0], real.dtype)
        return tf.cast(in_graph.called(draw, [tf.shape(real), key, *more], [like])[0], real.dtype)

    def _site(self, kind: str) -> _Site:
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
        self._serials[use] += 1
        return _Site(kind, use, self._serials[use], layer, place)

    def _seed(self, site: _Site, shape: tuple[int, ...], key: bytes) -> int:
        site.runs += site.use != "step" or not self._is_replaying
        if site.use != "step":
            # Keras 3 seeds its initializers, and one that is used twice must still give the same weights twice.
            return _hash(key) if key and site.use == "initializer" else _hash(site.use, site.serial, site.runs)
        if self.is_initializing:
            return _hash("first value", site.serial, site.runs)
        if self.is_fixed:
            return _hash(site.layer, shape)
        if self._is_replaying:
            with self._lock:
                return self._claimed(site, shape) or _hash(site.layer, shape)
        self._steps.settle()
        with self._lock:
            seed = self._claimed(site, shape) or _hash("step", site.serial, site.runs)
            if key:  # a stateless op whose key has not changed repeats its noise
                if len(self._seeds_by_key) > _MOST_KEYS:
                    self._seeds_by_key.clear()
                seed = self._seeds_by_key.setdefault((site.layer, key, shape), seed)
            draw = Draw(site.kind, shape, site.layer, site.place, seed, self._steps.current is not None)
            self._taken.append(((self._calls, site.serial), draw))
        return seed

    def _claimed(self, site: _Site, shape: tuple[int, ...]) -> int | None:
        def distance(draw: Draw) -> tuple[bool, ...]:
            is_elsewhere = site.place < 0 or draw.site != site.place
            is_in_step = self._steps.current is not None
            return draw.layer != site.layer, draw.is_in_step != is_in_step, draw.shape != shape, is_elsewhere

        alike = [draw for draw in self._offered if draw.kind == site.kind and np.prod(draw.shape) == np.prod(shape)]
        if not alike:
            return None
        best = self._last_claimed = min(alike, key=distance)
        self._offered.remove(best)
        return best.seed


def _hash(*parts: Any) -> int:
    return zlib.crc32(repr(parts).encode()) or 1


def _is_keras_shuffling_rows() -> bool:
    return any(
        frame.f_code.co_name == "permutation" and "data_adapter" in callers.module_of(frame)
        for frame in callers.frames()
    )


def _uniform(random: np.random.RandomState, shape: tuple[int, ...]) -> ndarray:
    return (random.randint(0, 2**23, shape, np.int32) + np.float32(0.5)) / np.float32(2**23)


def _truncated(random: np.random.RandomState, shape: tuple[int, ...]) -> ndarray:
    values = np.array(random.standard_normal(shape))
    while (np.abs(values) > 2).any():
        outside = np.abs(values) > 2
        values[outside] = random.standard_normal(outside.sum())
    return values


def _integer(random: np.random.RandomState, shape: tuple[int, ...], least: ndarray, end: ndarray) -> ndarray:
    return least + np.floor(random.random_sample(shape) * (float(end) - float(least))).astype(np.int64)


def _choice(random: np.random.RandomState, shape: tuple[int, ...], logits: ndarray) -> ndarray:
    bounds = np.cumsum(np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True)), 1)
    points = random.random_sample(shape) * bounds[:, -1:]
    return np.array([np.searchsorted(*pair, side="right") for pair in zip(bounds, points)]).reshape(shape)


_DRAWS: dict[str, Callable[..., Any]] = {
    "uniform": _uniform,
    "normal": lambda random, shape: random.standard_normal(shape),
    "truncated": _truncated,
    "integer": _integer,
    "choice": _choice,
}
_PARAMETERS = {"integer": ("minval", "maxval"), "choice": ("logits",)}
