"""Each row measures one kind of work, for a model in a mode."""

import functools
import subprocess
import sys
from typing import Callable, NamedTuple

import numpy as np

import legacy_grads as lg

from . import models, peers
from .measuring import Line, cost_of, in_turns, require_same

BATCH = 32
ALL_MODELS = ("mlp", "cnn", "gru", "inception")
ROWS = {}


class Row(NamedTuple):
    measure: Callable
    models: tuple
    modes: tuple


def row(names, modes=("eager", "graph")):
    def register(measure):
        ROWS[measure.__name__] = Row(measure, names, modes)

    return register


def race(model, ways, seconds, rows=BATCH, least_rounds=5):
    """The times of ways to take the same gradient. The first is ours."""
    x, y = models.data(model, rows)
    results = [way(x, y) for way in ways]
    for result in results[1:]:
        require_same(results[0].to_list(), result.to_list() if isinstance(result, lg.Gradients) else result)
    del results
    return in_turns([functools.partial(way, x, y) for way in ways], seconds, least_rounds)


@row(ALL_MODELS)
def warm(name, mode, seconds):
    model = models.built(name, mode)
    peer = (peers.traced_tape if mode == "eager" else peers.k_function)(model)
    ways = [lg.gradient_function(model), peer, functools.partial(lg.gradients, model)]
    ours, theirs, repeated = race(model, ways, seconds, least_rounds=2)
    against = "a tape in a `tf.function`" if mode == "eager" else "a `K.function` built once"
    yield Line("a warm `gradient_function`", against, ours, theirs)
    yield Line("a repeated `lg.gradients`", "`gradient_function`", repeated, ours)


@row(("gru",), ("eager",))
def xla(name, mode, seconds):
    model = models.built(name, mode)
    by_hand = [peers.traced_tape(model), peers.traced_tape(model, jit_compile=True)]
    ours, plain, compiled = race(model, [lg.gradient_function(model, jit_compile=True), *by_hand], seconds)
    yield Line("`jit_compile=True`", "a tape in a `tf.function`", ours, plain)
    yield Line("`jit_compile=True`", "the same with XLA", ours, compiled)


@row(ALL_MODELS, ("graph",))
def rebuilt(name, mode, seconds):
    model = models.built(name, mode)
    ways = [functools.partial(lg.gradients, model), peers.keract(model), peers.recipe_at_each_call(model)]
    ours, keract, recipe = race(model, ways, 0, least_rounds=1 if name == "inception" else 5)
    yield Line("a repeated `lg.gradients`", "keract", ours, keract)
    yield Line("a repeated `lg.gradients`", "the recipe, built at each call", ours, recipe)


@row(("cnn", "gru"), ("eager",))
def tape(name, mode, seconds):
    model = models.built(name, mode)
    times = race(model, [functools.partial(lg.gradients, model), peers.plain_tape(model)], seconds)
    yield Line("a repeated `lg.gradients`", "a plain tape", *times)


@row(("cnn",), ("graph",))
def many_rows(name, mode, seconds):
    model = models.built(name, mode)
    x, y = models.data(model, 10_000)
    ways = [functools.partial(lg.gradients, model), peers.k_function(model)]
    require_same(ways[0](x[:BATCH], y[:BATCH]).to_list(), ways[1](x[:BATCH], y[:BATCH]))
    # Only a first run shows the memory, since TensorFlow keeps what it has once taken. So ours goes first.
    calls = [functools.partial(way, x, y) for way in ways]
    first, against = list(map(cost_of, calls)), "the recipe, as one batch"
    yield Line("10,000 rows", against, *(each.seconds for each in first))
    yield Line("10,000 rows: extra memory", against, *(each.peak - each.before for each in first), is_memory=True)
    ours, whole, looped = in_turns([*calls, functools.partial(peers.in_chunks(ways[1]), x, y)], 0, least_rounds=3)
    yield Line("10,000 rows, again", against, ours, whole)
    yield Line("10,000 rows, again", "the recipe, in a loop over chunks", ours, looped)


@row(("cnn",), ("graph",))
def streamed(name, mode, seconds):
    model = models.built(name, mode)
    x, y = models.data(model, 500)

    def call(rows):
        return lg.gradients(model, ((x.copy(), y) for _ in range(rows // len(x))))

    call(2 * len(x))
    before, long, after = (cost_of(functools.partial(call, rows)) for rows in (50_000, 500_000, 50_000))
    yield Line("500,000 streamed rows", "50,000 rows", long.seconds, np.mean([before.seconds, after.seconds]))
    yield Line("500,000 streamed rows: peak memory", "50,000 rows", long.peak, before.peak, is_memory=True)


@row(("mlp", "cnn"), ("eager",))
def per_example(name, mode, seconds):
    model = models.built(name, mode)
    ways = [lg.gradient_function(model, per_example=True), peers.loop_over_rows(model), peers.vectorized_map(model)]
    ours, loop, vectorized = race(model, ways, seconds, rows=256)
    yield Line("`per_example=True`, 256 rows", "a loop in a `tf.function`", ours, loop)
    yield Line("`per_example=True`, 256 rows", "`tf.vectorized_map`", ours, vectorized)


@row(("cnn",), ("eager",))
def connect(name, mode, seconds):
    model = models.built(name, mode)
    with lg.connect(f"{models.__name__}:served", "eager,keras3") as worker:
        worker.set_weights(model.get_weights())
        times = race(model, [worker.gradients, functools.partial(lg.gradients, model)], seconds)
    yield Line("a warm call through `lg.connect`", "the same call in process", *times)


@row(("",), ("eager",))
def start(name, mode, seconds):
    commands = [["-c", "import legacy_grads"], ["-m", "legacy_grads", "--help"], ["-c", "import numpy"]]
    calls = [functools.partial(subprocess.check_output, [sys.executable, *each]) for each in commands]
    for call in calls:
        call()
    imported, helped, numpy = in_turns(calls, seconds)
    yield Line("`import legacy_grads`", "`import numpy`", imported, numpy)
    yield Line("`legacy-grads --help`", "`import numpy`", helped, numpy)
