import io
import resource
import sys

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._engine import cache, progress

from ..matrix.zoo import functional
from .models import X, Y, assert_close, by_hand, classifier

pytestmark = pytest.mark.slow


def test_half_a_million_rows_lose_no_accuracy(f):
    model = classifier(f)
    x, y = np.tile(X, (83_334, 1)), np.tile(Y, (83_334, 1))  # rows that repeat round the same way, every time
    assert_close(lg.gradients(model, x, y), by_hand(f, model))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc, and limits the address space")
def test_a_chunk_is_halved_when_memory_runs_out(eager):
    """TensorFlow waits ten seconds for memory before it gives up, so this runs out only once."""
    f = eager
    width = 2**13  # the 8,192 rows take 256 MiB in one tensor
    # No wide matrix product: its scratch space depends on the CPU, and TensorFlow aborts if that is what runs out.
    layers = [f.layers.RepeatVector(width), f.layers.GlobalAveragePooling1D(), f.layers.Dense(1)]
    model = f.seed_weights(functional(f, (1,), layers))
    kernel, _ = f.values(model.weights)
    x = np.ones((2**13, 1), "float32")
    lg.gradients(model, x[:64], wrt="inputs", batch_size=32)  # starts TensorFlow's threads
    limits = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as file:
        resource.setrlimit(
            resource.RLIMIT_AS, (int(file.read().split()[0]) * resource.getpagesize() + 220 * 2**20, limits[1])
        )
    try:
        found = lg.gradients(model, x, wrt="inputs", batch_size=len(x))
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert 2**12 in [plan.most_rows for plan in cache.of(model).plans._values.values()]
    assert_close(found, [x * kernel], 1e-4)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_bar_on_a_terminal_alone(f, monkeypatch, is_terminal):
    model, screen = classifier(f), io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    lg.gradients(model, X, Y, batch_size=2)
    assert "Gradients" not in screen.getvalue()
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    assert_close(lg.gradients(model, X, Y, batch_size=2), by_hand(f, model))
    assert ("2/6" in screen.getvalue()) == is_terminal
