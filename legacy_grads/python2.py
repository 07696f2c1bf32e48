"""What Python 2 meant, for code that `run` or `migrate` has converted. Each name is Python 2's own where it had one."""

from __future__ import annotations

import builtins
import functools
import importlib
import io
import itertools
import math
import operator
import pickle
import random
import string
import sys
from collections.abc import ItemsView, KeysView, ValuesView
from fractions import Fraction
from typing import Any, Callable, Iterable

import numpy as np

basestring = (str, bytes)
long, unichr, xrange, raw_input, reduce = int, chr, builtins.range, builtins.input, functools.reduce
izip, imap, ifilter, izip_longest = builtins.zip, builtins.map, builtins.filter, itertools.zip_longest
ifilterfalse, maxint, intern, StandardError = itertools.filterfalse, sys.maxsize, sys.intern, Exception
letters, lowercase, uppercase = string.ascii_letters, string.ascii_lowercase, string.ascii_uppercase


def div(a: Any, b: Any) -> Any:
    """`a / b`, which rounded down for integers and for arrays and tensors of them."""
    return _divided(a, b, operator.floordiv, operator.truediv)


def idiv(a: Any, b: Any) -> Any:
    """`a /= b`."""
    return _divided(a, b, operator.ifloordiv, operator.itruediv)


def _divided(a: Any, b: Any, floor: Callable[[Any, Any], Any], true: Callable[[Any, Any], Any]) -> Any:
    if _is_whole(a) and _is_whole(b):
        return floor(a, b)
    for one, method, other in ((a, "__div__", b), (b, "__rdiv__", a)):
        result = getattr(one, method)(other) if hasattr(type(one), method) else NotImplemented
        if result is not NotImplemented:
            return result
    return true(a, b)


def _is_whole(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(_is_whole(item) for item in value)
    return value.dtype.kind in "biu" if isinstance(value, (np.ndarray, np.generic)) else isinstance(value, int)


def divide(a: Any, b: Any, *args: Any, **options: Any) -> Any:
    """NumPy's."""
    return (np.floor_divide if _is_whole(a) and _is_whole(b) else np.divide)(a, b, *args, **options)


def round(number: Any, ndigits: int = 0) -> float:
    """It gave a float, and took halves away from zero."""
    number, unit = float(number), Fraction(10) ** -operator.index(ndigits)
    if not math.isfinite(number):
        return number
    return math.copysign(math.floor(Fraction(abs(number)) / unit + Fraction(1, 2)) * unit, number)


def floor(x: Any) -> float:
    return float(np.floor(float(x)))


def ceil(x: Any) -> float:
    return float(np.ceil(float(x)))


def range(*bounds: int) -> list[int]:
    return list(xrange(*bounds))


def zip(*iterables: Iterable[Any]) -> list[Any]:
    return list(izip(*iterables))


def map(function: Any, *iterables: Iterable[Any]) -> list[Any]:
    if function is None:
        return list(iterables[0] if len(iterables) == 1 else izip_longest(*iterables))
    return list(itertools.starmap(function, izip_longest(*iterables)))


def filter(function: Any, iterable: Iterable[Any]) -> Any:
    kept = list(ifilter(function, iterable))
    return "".join(kept) if isinstance(iterable, str) else tuple(kept) if isinstance(iterable, tuple) else kept


def listed(value: Any) -> Any:
    """The result of `keys()`, `values()` or `items()`, which was a list for a dict."""
    return list(value) if isinstance(value, (KeysView, ValuesView, ItemsView)) else value


def advance(iterator: Any) -> Any:
    """`iterator.next()`."""
    return iterator.next() if hasattr(iterator, "next") else next(iterator)


def ordered(value: Any) -> Any:
    """An operand of `<` or `>`, where None was less than any number."""
    return -math.inf if value is None else value


def cmp(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)


def sorted(iterable: Iterable[Any], cmp: Any = None, key: Any = None, reverse: bool = False) -> list[Any]:
    order = key if cmp is None else functools.cmp_to_key(lambda a, b: cmp(key(a), key(b)) if key else cmp(a, b))
    return builtins.sorted(iterable, key=order, reverse=reverse)


def sort(items: list[Any], *args: Any, **options: Any) -> None:
    """`items.sort(cmp)`."""
    items[:] = sorted(items, *args, **options)


def old_class(cls: Any) -> Any:
    """Gives `next`, `__cmp__` and `__eq__` the effects that they had."""
    own = vars(cls)
    if "next" in own and "__next__" not in own:
        cls.__next__ = lambda self: self.next()
    if "__eq__" in own and own["__hash__"] is None:
        del cls.__hash__
    for name in ("lt", "le", "eq", "ne", "gt", "ge"):
        if "__cmp__" in own and f"__{name}__" not in own:
            setattr(cls, f"__{name}__", _comparison(getattr(operator, name)))
    return cls


def _comparison(test: Callable[[int, int], bool]) -> Callable[[Any, Any], bool]:
    return lambda a, b: test(a.__cmp__(b), 0)


class Random(random.Random):
    """It draws what Python 2 drew for a seed."""

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        return self.choice(xrange(int(start)) if stop is None else xrange(int(start), int(stop), int(step)))

    def randint(self, a: int, b: int) -> int:
        return self.randrange(a, b + 1)

    def choice(self, seq: Any) -> Any:
        return seq[int(self.random() * len(seq))]

    def shuffle(self, x: Any, random: Callable[[], float] | None = None) -> None:
        for i in reversed(xrange(1, len(x))):
            j = int(random() * (i + 1)) if random else self.randrange(i + 1)
            x[i], x[j] = x[j], x[i]

    def sample(self, population: Any, k: int) -> list[Any]:  # type: ignore[override]
        size, found = len(population), []
        if not 0 <= k <= size:
            raise ValueError("sample larger than population")
        is_indexed = hasattr(population, "__getitem__") and not hasattr(population, "keys")
        if size <= 21 + (4 ** math.ceil(math.log(k * 3, 4)) if k > 5 else 0) or hasattr(population, "keys"):
            pool = list(population)
            for left in xrange(size, size - k, -1):
                at = self.randrange(left)
                found.append(pool[at])
                pool[at] = pool[left - 1]
            return found
        pool = population if is_indexed else list(population)
        places: dict[int, Any] = {}
        while len(places) < k:
            at = self.randrange(size)
            places[at] = pool[at]
        return list(places.values())


class _GlobalRandom(Random):
    def random(self) -> float:
        return random.random()


_global = _GlobalRandom(0)
randrange, randint, choice = _global.randrange, _global.randint, _global.choice
shuffle, sample = _global.shuffle, _global.sample


class _StandsForStr(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, str)

    def __eq__(cls, other: object) -> bool:
        return other is str or other is cls

    def __hash__(cls) -> int:
        return hash(str)


class unicode(str, metaclass=_StandsForStr):
    def __new__(cls, value: Any = "", *args: Any, **options: Any) -> Any:
        return decode(value, *args, **options) if isinstance(value, basestring) else str(value)


def decode(text: Any, *args: Any, **options: Any) -> Any:
    """`text.decode(...)`. A `str` stands for its bytes in UTF-8."""
    return _bytes(text).decode(*args, **options)


def encode(text: Any, *args: Any, **options: Any) -> Any:
    """`text.encode("utf-8")`."""
    data = text if isinstance(text, bytes) else text.encode(*args, **options)
    return _Encoded(data) if isinstance(data, bytes) and not data.endswith(b"\0") else data  # NumPy drops that


class _Encoded(np.bytes_):  # type: ignore[misc]
    """It was a `str`, so it equals the text that stands for one. NumPy 2 takes a subclass of `bytes` for a number."""

    def __str__(self) -> str:
        return self.decode("utf-8", "surrogateescape")

    def __eq__(self, other: object) -> bool:
        return str(self) == other if isinstance(other, str) else bytes.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # as a pickle of Python 2 gives it


def _bytes(text: Any) -> Any:
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


class _BinaryReader(io.BufferedReader):
    """Whoever goes through a file line by line wants text, and "rb" made no difference to that."""

    def __next__(self) -> Any:
        line = self.readline()
        if not line:
            raise StopIteration
        return line.decode("utf-8", "surrogateescape")


class _BinaryWriter(io.BufferedWriter):
    def write(self, data: Any) -> int:
        return super().write(_bytes(data))


def open(name: Any, mode: str = "r", buffering: int = -1) -> Any:
    if "b" not in mode or "U" in mode:
        options: Any = {"encoding": "utf-8", "errors": "surrogateescape", "newline": None if "U" in mode else "\n"}
        return builtins.open(name, "r" if "U" in mode else mode, buffering or 1, **options)
    if "+" in mode:
        return builtins.open(name, mode, buffering)
    return (_BinaryReader if "r" in mode else _BinaryWriter)(io.FileIO(name, mode))


file = open


def load(file: Any, **options: Any) -> Any:
    """Pickle's. The file may be open as text, and hold the strings and arrays of Python 2."""
    return pickle.load(getattr(file, "buffer", file), **{"encoding": "latin1", **options})


def loads(data: Any, **options: Any) -> Any:
    return pickle.loads(_bytes(data), **{"encoding": "latin1", **options})


def dump(obj: Any, file: Any, protocol: int | None = None) -> None:
    pickle.dump(obj, getattr(file, "buffer", file), protocol)


def input(prompt: str = "") -> Any:
    return eval(raw_input(prompt))


def reload(module: Any) -> Any:
    """`sys` was reloaded only to get at `setdefaultencoding`."""
    return module if module is sys else importlib.reload(module)


def setdefaultencoding(name: str) -> None:
    """UTF-8 is the default now."""
