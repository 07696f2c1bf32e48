"""Gives the program the same stream from Python's and NumPy's generators, whatever Keras draws for itself."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import random
import threading
import zlib
from collections import Counter
from typing import Any, Iterable, Iterator

import numpy as np
from numpy import ndarray

from .._values.framework_types import Function
from .._values.patching import wrap, wrapped
from . import callers, origins

_SEED = 0
_NUMPYS_SEEDERS = ("numpy.random.bit_generator", "numpy.random._bit_generator")
# Reinforcement-learning environments seed themselves from the system.
_SEEDED_BY_THE_SYSTEM = ("gym", "gymnasium")
# NumPy's functions, by the kind of a framework's draw that could stand for each.
_KINDS = {
    **dict.fromkeys(("rand", "random", "random_sample", "uniform"), "uniform"),
    **dict.fromkeys(("randn", "standard_normal", "normal"), "normal"),
    "randint": "integer",
    "permutation": "shuffle",
}
_MOST_MARKS = 32


class Stream:
    """A generator of each kind."""

    def __init__(self, *seed: int) -> None:
        self.numpy = np.random.RandomState(list(seed))
        self.python = _Random(int(self.numpy.randint(2**31)))


class _Random(random.Random):
    seed = random.Random.seed  # as it is before `install`


class _Current(threading.local):
    stream: Stream | None = None  # None for the program's own, which is the global one


_current = _Current()
_for_libraries = Stream(1)
_unclaimed: Counter[int | None] = Counter()  # the sizes of the draws so far
_marks: list[tuple[str, int, int]] = []
_old_marks: set[tuple[str, int, int]] = set()
_entropies: dict[str, random.Random] = {}


def install() -> None:
    for name, value in list(vars(np.random).items()):
        if not name.startswith("_") and hasattr(np.random.RandomState, name):
            setattr(np.random, name, wrapped(value, functools.partial(_draw, "numpy", name)))
    for name in random.__all__:
        if hasattr(random.Random, name):
            setattr(random, name, wrapped(getattr(random, name), functools.partial(_draw, "python", name)))
    for name in _NUMPYS_SEEDERS:  # a generator that is made with no seed asks these
        with contextlib.suppress(ImportError):
            vars(importlib.import_module(name))["randbits"] = _entropy
    wrap(random.Random, "seed", _seed_python)
    wrap(os, "urandom", _system_bytes)
    np.random.mtrand._rand.seed(_SEED)
    random._inst.seed(_SEED)


@contextlib.contextmanager
def drawing_from(stream: Stream) -> Iterator[None]:
    """For code that Keras runs ahead in a thread, whose draws would else fall among the program's by chance."""
    before, _current.stream = _current.stream, stream
    try:
        yield
    finally:
        _current.stream = before


def note_draw(size: int | None) -> None:
    """`size` is None for a framework's draw, whatever its size, since a weight may be put together from several."""
    _unclaimed[size] += 1


def claim_draw(size: int) -> bool:
    """Whether random numbers have been drawn that may be this weight's, and are no other's. They now count as used."""
    has_framework_drawn = bool(_unclaimed.pop(None, 0))
    if not _unclaimed[size]:
        return has_framework_drawn
    _unclaimed[size] -= 1
    return True


def _place() -> int:
    """Where the program's own stream of NumPy is."""
    state: Any = np.random.mtrand._rand.get_state()
    return zlib.crc32(state[1].tobytes(), state[2])


def offer(marks: Iterable[tuple[str, int, int]]) -> None:
    """Of the old side's draws from NumPy: the kind and size of each, and where its stream was."""
    _old_marks.update(marks)


def was_drawn_here(kind: str, size: int) -> bool:
    return (kind, size, _place()) in _old_marks


def taken_marks() -> list[tuple[str, int, int]]:
    """Of the first draws since the last call."""
    found, _marks[:] = list(_marks), []
    return found


def draw_for_the_program(kind: str, shape: tuple[int, ...], *bounds: int) -> ndarray:
    """As the old program did, where its port asks another library."""
    random: Any = np.random.mtrand._rand
    if kind == "shuffle":
        return random.permutation(shape[0])
    drawn = (
        random.randint(*bounds, size=shape)
        if bounds
        else (random.random_sample if kind == "uniform" else random.standard_normal)(shape)
    )
    origins.note(kind, drawn)
    return np.asarray(drawn)


def row_order(count: int) -> ndarray:
    """How `fit` shuffles. It is the same in each epoch, since versions differ in how many orders they draw ahead."""
    return np.random.RandomState(_SEED).permutation(count)


def _draw(kind: str, name: str, original: Function, *args: Any, **kwargs: Any) -> Any:
    frame = callers.caller()
    module, function = callers.module_of(frame), frame.f_code.co_name
    is_for_the_program = "preprocessing" in module or function == "set_random_seed"
    stream = _current.stream
    if callers.is_library(module) and not is_for_the_program:
        if kind == "numpy" and name == "shuffle" and "datasets" not in module and _is_row_numbers(args[0]):
            args[0][:] = row_order(len(args[0]))
            return None
        stream = _for_libraries
    if name == "seed" and all(each is None for each in (*args, *kwargs.values())):
        args, kwargs = (_SEED if stream is _for_libraries else _entropy(32),), {}
    is_marked = stream is None and kind == "numpy" and name in _KINDS and len(_marks) < _MOST_MARKS
    place = _place() if is_marked else 0
    drawn = (original if stream is None else getattr(getattr(stream, kind), name))(*args, **kwargs)
    if is_marked:
        _marks.append((_KINDS[name], int(np.size(drawn)), place))
    if isinstance(drawn, ndarray) and drawn.dtype.kind == "f":
        note_draw(drawn.size)
        origins.note_numpy(name, args, kwargs, drawn)
        if stream is _for_libraries:
            note_draw(None)
    return drawn


def _entropy(bits: int) -> int:
    """Each package has its own, since what the others ask for while they are imported differs between versions."""
    packages = (callers.module_of(frame).partition(".")[0] for frame in callers.frames())
    asker = next((each for each in packages if each not in ("legacy_grads", "random", "numpy")), "")
    if asker not in _entropies:
        _entropies[asker] = _Random(zlib.crc32(asker.encode()))
    return _entropies[asker].getrandbits(bits)


def _is_row_numbers(value: Any) -> bool:
    return (
        isinstance(value, ndarray) and value.dtype.kind == "i" and np.array_equal(np.sort(value), np.arange(len(value)))
    )


def _seed_python(original: Function, self: Any, a: Any = None, *args: Any, **kwargs: Any) -> None:
    is_unique = any(callers.module_of(frame) == "tempfile" for frame in callers.frames())
    original(self, _entropy(64) if a is None and not is_unique else a, *args, **kwargs)


def _system_bytes(original: Function, count: int) -> bytes:
    if callers.module_of(callers.caller()).partition(".")[0] in _SEEDED_BY_THE_SYSTEM:
        return bytes(_entropy(8) for _ in range(count))
    return original(count)
