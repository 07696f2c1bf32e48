"""Writes down all the Python state that some values can reach, or finds that it cannot.

Each kind of value that it can see into is listed here. Any other may change unseen, so nothing that reaches one is
taken to be unchanged. TensorFlow, Keras and NumPy are trusted to depend on their arguments alone.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import enum
import functools
import hashlib
import logging
import pathlib
import re
import sys
import types
import weakref
from typing import Any, Container, Hashable, Iterable, Mapping

import numpy as np

from .._keras import private
from .._keras.families import family_of, is_stock, is_stock_module
from .._keras.layer_tree import is_variable
from .._tensorflow.core import eager_tensor_class, tf
from .._values.framework_types import Function, Layer, Module
from .bytecode import uses_of

PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)
_COMPARED_AS_THEY_ARE = frozenset([int, str, bytes, type(None)])
_CONSTANTS = (range, np.dtype, np.ufunc, type(re.compile("")), pathlib.PurePath, type(Ellipsis), logging.Logger)
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_PURE_PACKAGES = frozenset(
    """builtins math cmath operator _operator itertools functools _functools collections _collections abc _abc typing
    enum contextlib copy re string numbers types logging warnings numpy tensorflow tensorflow_core keras tf_keras
    __future__ _warnings legacy_grads""".split()  # noqa: SIM905
)
# Functions of those packages that look at the world, or at a variable's present value.
_IMPURE = frozenset(
    """open input eval exec globals __import__ load loadtxt genfromtxt fromfile memmap
    get_value batch_get_value get_weights init_scope get_session get_default_session""".split()  # noqa: SIM905
)
_DYNAMIC_LOOKUPS = frozenset(["getattr", "vars", "__dict__", "attrgetter", "methodcaller", "__getattribute__"])
_PY_FUNCS = frozenset(["py_func", "py_function", "eager_py_func", "numpy_function"])
# What has run before an object is called, or serves only to save, show or train it.
_NO_PART_OF_A_CALL = frozenset(
    """__init__ __post_init__ __new__ __repr__ build get_config from_config train_step test_step predict_step
    compile fit""".split()  # noqa: SIM905
)
_CLASS_NOTES = frozenset(
    """__dict__ __weakref__ __doc__ __module__ __annotations__ __annotate_func__ __slotnames__ __abstractmethods__
    _abc_impl __dataclass_fields__ __dataclass_params__ __orig_bases__ __parameters__""".split()  # noqa: SIM905
)
_FIELDS = (types.MemberDescriptorType, types.GetSetDescriptorType, type(collections.namedtuple("_", "a").a))  # type: ignore[attr-defined]
_FIXED_CLASSES = frozenset(
    """Tensor SparseTensor RaggedTensor KerasTensor TypeSpec Operation Graph SeedGenerator RandomGenerator Generator
    StrategyBase Strategy LookupInterface""".split()  # noqa: SIM905
)
_HEAP_TYPE = 1 << 9
# Past these, looking costs about as much as tracing again.
_MOST_VALUES = 50_000
_MOST_BYTES = 2**26
_MISSING = "<missing>"


class ByIdentity:
    """Stands for one very object, which it keeps alive only if it cannot be referred to weakly."""

    def __init__(self, value: object) -> None:
        self._id = id(value)
        try:
            self._value: Any = weakref.ref(value)
        except TypeError:
            self._value = lambda: self._id
            self._kept = value

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        """Two keys that differed must not become equal when their objects die."""
        if not isinstance(other, ByIdentity) or self._id != other._id:
            return False
        return self is other or (self._value() is not None and other._value() is not None)


def plain(value: object) -> Hashable:
    """A key for a plain value. It tells 1 from 1.0 and True, and 0.0 from -0.0. NaN equals itself."""
    kind: Any = type(value)
    if kind in _COMPARED_AS_THEY_ARE:
        return value
    return (kind, value.dtype, value.tobytes()) if isinstance(value, np.generic) else (kind, repr(value))


def is_library(module: Module) -> bool:
    """Whether the module of this name holds no state that a gradient could depend on."""
    if not isinstance(module, str):
        return False
    return (module.partition(".")[0] in _PURE_PACKAGES and not module.startswith("numpy.random")) or is_stock_module(
        module
    )


def is_fixed(value: object) -> bool:
    """Whether this is a function or an object of TensorFlow or Keras that has no settings, and wraps no user's code."""
    if isinstance(value, types.FunctionType):
        is_own = is_library(value.__module__) and is_library(value.__globals__.get("__name__"))
        return is_own and "<locals>" not in value.__qualname__ and value.__name__ not in _IMPURE
    return is_stock(value) and not _FIXED_CLASSES.isdisjoint(base.__name__ for base in type(value).__mro__)


def state_of(values: Iterable[Any], known: Container[int] = ()) -> Hashable | None:
    """Equal for equal states; None if some state cannot be seen. `known` are the ids of objects watched elsewhere."""
    try:
        return _Walk(known).through(values)
    except _OpaqueValueError:
        return None


def captures_of(values: Iterable[Any], known: Container[int] = ()) -> Hashable:
    """The quick part of `state_of`: what functions capture and objects hold, but no class, module or layer."""
    return _NearWalk(known).through(values)


def may_use_up(function: Function) -> bool:
    """Whether a call may take an item from an iterator or a queue, so that an extra call would show."""
    walk = _NearWalk(())
    walk.through([function])
    return not walk.names.isdisjoint(("next", "__next__", "send", "pop", "popleft", "get_nowait"))


class _OpaqueValueError(Exception):
    pass


class _Walk:
    """Each value adds marks that say what it is, and queues its parts."""

    def __init__(self, known: Container[int]) -> None:
        self._known = known
        self._marks: list[Hashable] = []
        self._queue: list[Any] = []  # it also keeps each value alive, so that no id is used twice
        self._places: dict[int, int] = {}
        self._classes: set[type] = set()
        self.names: set[str] = set()
        self._waiting: list[tuple[Mapping[str, Any], set[str]]] = []  # with the names that were already followed
        self._strings: set[str] = set()
        self._of_users: list[dict[str, Any]] = []  # those of them in which code could also look up a computed name
        self._mutable: list[Any] = []
        self._bytes = 0

    def through(self, values: Iterable[Any]) -> Hashable:
        self._queue.extend(values)
        done = 0
        while done < len(self._queue):
            self._visit(self._queue[done])
            done += 1
            if done == len(self._queue):
                self._follow_names()
        if self.names & _PY_FUNCS:  # the program goes on reading these very objects, so equal ones will not do
            self._marks.extend(map(ByIdentity, self._mutable))
        return tuple(self._marks)

    def _unseen(self, value: object) -> None:
        raise _OpaqueValueError

    def _parts(self, mark: Hashable, parts: Iterable[Any]) -> None:
        before = len(self._queue)
        self._queue.extend(parts)  # `+=` would hand the queue to a checkpoint wrapper's `__radd__`
        self._marks.append((mark, len(self._queue) - before))

    def _attributes(self, mark: Hashable, attributes: Mapping[str, Any]) -> None:
        self._parts((mark, tuple(attributes)), attributes.values())

    def _visit(self, value: object) -> None:
        if isinstance(value, PLAIN) and type(value).__module__ in ("builtins", "numpy"):
            self._marks.append(plain(value))
        elif id(value) in self._places:
            self._marks.append(("again", self._places[id(value)]))
        elif len(self._queue) > _MOST_VALUES:
            self._unseen(value)
        elif id(value) in self._known:
            self._places[id(value)] = len(self._marks)
            self._marks.append(ByIdentity(value))
            self._wait_for_names(value)
        else:
            self._places[id(value)] = len(self._marks)
            try:
                self._open(value)
            except Exception:  # a proxy or a lazy object may raise anything
                self._unseen(value)

    def _open(self, value: object) -> None:
        if isinstance(value, (list, dict, set, collections.deque, np.ndarray)):
            self._mutable.append(value)
        if isinstance(value, types.FunctionType):
            self._function(value)
        elif isinstance(value, (dict, Mapping, *_SEQUENCES)):
            self._container(value)
        elif isinstance(value, types.ModuleType):
            self._module(value)
        elif isinstance(value, type):
            self._class(value, is_called=True)
        elif isinstance(value, np.ndarray):
            self._array(value)
        elif isinstance(value, eager_tensor_class()):
            self._tensor(value)
        elif isinstance(value, types.MethodType):
            self._parts("method", (value.__func__, value.__self__))
        elif isinstance(value, (staticmethod, classmethod)):
            self._parts(type(value).__name__, [value.__func__])
        elif isinstance(value, property):
            self._parts("property", [value.fget, value.fset])
        elif isinstance(value, functools.partial):
            self._parts("partial", (value.func, value.args, value.keywords))
        elif isinstance(value, slice):
            self._parts("slice", (value.start, value.stop, value.step))
        elif isinstance(value, weakref.ref):
            self._parts("reference", [value()])
        elif isinstance(value, types.BuiltinFunctionType):
            self._builtin(value)
        elif isinstance(value, enum.Enum):
            self._parts(ByIdentity(value), [value.value])
            self._class(type(value), is_called=False)
        elif family_of(value):
            self._layer(value)
        elif is_variable(value):
            self._parts(ByIdentity(value), [getattr(value, name, None) for name in ("trainable", "regularizer")])
        elif isinstance(value, (range, np.dtype, tf.DType, tf.TensorShape)) or private.is_dtype_policy(value):
            self._marks.append((type(value).__name__, repr(value)))
        elif isinstance(value, (*_CONSTANTS, *_FIELDS)) or type(value) is object or is_fixed(value):
            self._marks.append(ByIdentity(value))
        else:
            self._object(value)

    def _container(self, value: Any) -> None:
        kind = type(value)
        is_own = not is_library(kind.__module__)
        if is_own:
            self._class(kind, is_called=False)
            self._attributes("attributes", getattr(value, "__dict__", {}))
        if isinstance(value, collections.defaultdict):
            self._parts("default", [value.default_factory])
        if len(value) > _MOST_VALUES:
            self._unseen(value)
        elif isinstance(value, (dict, Mapping)):
            self._parts(ByIdentity(kind), [part for item in list(value.items()) for part in item])
        else:
            self._parts(ByIdentity(kind), value)

    def _tensor(self, value: Any) -> None:
        """It cannot change, but an equal one may take its place."""
        if (value.dtype.is_floating or value.dtype.is_integer) and value.shape.num_elements() <= 1024:
            self._marks.append("tensor")
            self._array(np.asarray(value))
        else:
            self._marks.append(ByIdentity(value))

    def _array(self, value: Any) -> None:
        self._bytes += value.nbytes
        if self._bytes > _MOST_BYTES or isinstance(value, np.ma.MaskedArray):
            self._unseen(value)
        elif value.dtype.hasobject:
            self._parts(value.shape, value.ravel().tolist())
        else:
            self._marks.append((value.dtype, value.shape, hashlib.sha1(value.tobytes()).digest()))

    def _builtin(self, function: Any) -> None:
        owner = function.__self__
        if owner is not None and not isinstance(owner, types.ModuleType):
            self._parts(function.__name__, [owner])
        elif is_library(function.__module__) and function.__name__ not in _IMPURE:
            self._marks.append(ByIdentity(function))
        else:
            self._unseen(function)

    def _function(self, function: types.FunctionType) -> None:
        if function.__name__ in _PY_FUNCS:  # under another name
            self.names.add(function.__name__)
        if is_fixed(function):
            self._marks.append(ByIdentity(function))
            return
        code, cells = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # not bound yet
                cells[name] = cell.cell_contents
        self._parts(code, [function.__defaults__, function.__kwdefaults__])
        if is_library(function.__globals__.get("__name__")):
            if function.__name__ in _IMPURE:
                self._unseen(function)
            self._attributes("cells", cells)
            return
        uses = uses_of(code)
        self._mutable.extend(function.__closure__ or ())
        self.names |= uses.names
        self._strings |= uses.strings
        if uses.names & {"get_weights", "eval", "run", "__globals__"}:
            self._unseen(function)
        found = []
        for is_global, name, attributes in uses.reads:
            if is_global:
                value = function.__globals__.get(name, vars(builtins).get(name, _MISSING))
            else:  # `super()` reads the class, which the instance brings along
                value = _MISSING if name == "__class__" else cells.get(name, _MISSING)
            found.append(self._resolved(value, attributes))
        self._parts("reads", found)
        self._wait_for_names(function)
        for name in uses.imports:
            self._import(function, name)

    def _resolved(self, value: object, attributes: tuple[str, ...]) -> Any:
        for name in attributes:
            if type(value) is list and name == "append":  # it is written to, not read
                return _MISSING
            if not isinstance(value, types.ModuleType):
                break
            value = getattr(value, name, _MISSING)
        return value

    def _import(self, function: Function, name: str) -> None:
        package = function.__globals__.get("__package__")
        if name not in sys.modules or f"{package}.{name}" in sys.modules:  # or it may be relative
            self._unseen(function)
        self._parts("import", [sys.modules.get(name), sys.modules.get(name.partition(".")[0])])

    def _module(self, module: types.ModuleType) -> None:
        """One that is handed around, so that any code may read from it."""
        self._marks.append(ByIdentity(module))
        name = vars(module).get("__name__")
        if is_stock_module(f"{name}."):
            self._waiting.append((dict.fromkeys(_IMPURE - {"input", "load"}, open), set()))
            return
        if not is_library(name):
            self._of_users.append(vars(module))
            if type(module) is not types.ModuleType or "__getattr__" in vars(module):
                self._unseen(module)
        self._waiting.append((vars(module), set()))

    def _wait_for_names(self, value: object) -> None:
        """The user's code may read even what Keras notes for itself, or give that name to a setting."""
        self._waiting.append((getattr(value, "__dict__", {}), set()))

    def _follow_names(self) -> None:
        """Of these namespaces, only what some code names can be read."""
        if not self.names:
            return
        while self._of_users and self.names & _DYNAMIC_LOOKUPS:
            self._attributes("all", self._of_users.pop())
        wanted = self.names | self._strings if "getattr" in self.names else self.names
        for at, (namespace, followed) in enumerate(self._waiting):
            names = sorted(wanted.intersection(namespace) - followed)
            if names:
                followed.update(names)
                self._attributes(at, {name: namespace[name] for name in names})

    def _class(self, cls: type, *, is_called: bool) -> None:
        self._marks.append(ByIdentity(cls))
        if cls in self._classes and not is_called:
            return
        self._classes.add(cls)
        is_plain = not any(is_library(base.__module__) for base in cls.__mro__[:-1])
        for base in cls.__mro__:
            if is_library(base.__module__):
                continue
            if not _is_written_in_python(base):
                self._unseen(base)
                continue
            attributes = {name: value for name, value in vars(base).items() if name not in _CLASS_NOTES}
            idle = [name for name, value in attributes.items() if _is_idle(name, value, is_called, is_plain)]
            put_off = {name: attributes.pop(name) for name in idle}
            self._waiting.append((put_off, set()))
            self._of_users.append({name: put_off[name] for name in idle if name not in _NO_PART_OF_A_CALL})
            self._attributes("class", attributes)

    def _layer(self, layer: Layer) -> None:
        self._attributes(ByIdentity(layer), private.settings_of(layer))
        self._class(type(layer), is_called=False)
        self._wait_for_names(layer)

    def _object(self, value: object) -> None:
        kind = type(value)
        if isinstance(value, UserLayer):
            self._class(type(value.layer), is_called=False)
            self._wait_for_names(value.layer)
            return
        if is_library(kind.__module__):
            wrapped = getattr(value, "python_function", None) or getattr(value, "__wrapped__", None)
            if wrapped is not None and kind.__name__ != "_lru_cache_wrapper":  # such as a tf.function
                self._parts(ByIdentity(value), [wrapped])
                return
            if kind.__module__ == "typing":
                self._marks.append(ByIdentity(value))
                return
        bases = (base for base in kind.__mro__ if base not in (object, types.SimpleNamespace))
        if not all(map(_is_written_in_python, bases)):
            self._unseen(value)
            return
        attributes = private.settings_of(value) if hasattr(value, "__dict__") else {}
        for base in kind.__mro__:
            if "__slots__" not in vars(base):
                continue
            for name, field in vars(base).items():
                if isinstance(field, types.MemberDescriptorType):
                    attributes[name] = getattr(value, name, _MISSING)
        if private.is_loss_object(value):
            attributes.pop("name", None)  # Keras numbers them
        self._mutable.append(value)
        self._wait_for_names(value)
        self._attributes("object", attributes)
        self._class(kind, is_called=False)


class _NearWalk(_Walk):
    def _unseen(self, value: object) -> None:
        self._marks.append(ByIdentity(value))

    def _resolved(self, value: object, attributes: tuple[str, ...]) -> Any:
        return value if isinstance(value, types.ModuleType) else super()._resolved(value, attributes)

    def _follow_names(self) -> None:
        pass

    def _module(self, module: types.ModuleType) -> None:
        self._unseen(module)

    def _class(self, cls: type, *, is_called: bool) -> None:
        self._unseen(cls)

    def _layer(self, layer: Layer) -> None:
        settings = private.settings_of(layer)
        self._attributes(ByIdentity(layer), {name: each for name, each in settings.items() if isinstance(each, PLAIN)})


class UserLayer:
    """Stands for a layer whose attributes are watched elsewhere, and whose class is not."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer


def _is_idle(name: str, value: object, is_called: bool, is_plain: bool) -> bool:
    """Whether this member of a class runs only if the user's code names it. A library's base class may call any."""
    if name in _NO_PART_OF_A_CALL:
        return not is_called
    is_hook = name.startswith("__") or name in ("call", "get_initial_state")  # a cell need not be a layer
    return is_plain and isinstance(value, types.FunctionType) and not is_hook


def _is_written_in_python(cls: type) -> bool:
    """A class written in C keeps its state where `vars` does not show it."""
    own = vars(cls)
    is_made_in_c = isinstance(own.get("__new__"), types.BuiltinFunctionType) or isinstance(
        own.get("__init__"), types.WrapperDescriptorType
    )
    return bool(cls.__flags__ & _HEAP_TYPE) and not is_made_in_c
