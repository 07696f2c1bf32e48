"""Names modules and tensors as the program does, by the variables that hold them."""

from __future__ import annotations

import weakref
from typing import Any, Iterator, NamedTuple

from torch import Tensor, nn

from ..._values.framework_types import Function
from ..._values.names import unused
from ..._values.patching import wrap
from .. import callers

_MOST_ITEMS = 256


class Owned(NamedTuple):
    tensor: Tensor
    key: str
    owner: nn.Module | None = None
    line: str = ""


def variable_for(value: object) -> str:
    """An expression such as `model`, `self.net` or `params['w']`; empty if the program's frames have none."""
    frames = [each for each in callers.frames() if callers.is_the_programs(each.f_code.co_filename)]
    variables = [item for frame in reversed(frames) for item in (*frame.f_locals.items(), *frame.f_globals.items())]
    inner = (each for name, holder in variables if not name.startswith("__") for each in _items_of(name, holder))
    direct = next((name for name, each in variables if each is value and name != "self"), "")
    return direct or next((name for name, each in inner if each is value), "")


def _items_of(name: str, holder: Any) -> Iterator[tuple[str, Any]]:
    if type(holder) in (list, tuple, dict) and len(holder) <= _MOST_ITEMS:
        items = holder.items() if isinstance(holder, dict) else enumerate(holder)
        yield from ((f"{name}[{key!r}]", each) for key, each in items)
    elif not isinstance(holder, (type, Tensor)):
        yield from ((f"{name}.{key}", each) for key, each in getattr(holder, "__dict__", {}).items())


class Modules:
    """Knows each module from its making."""

    def __init__(self) -> None:
        self._lines: weakref.WeakKeyDictionary[nn.Module, str] = weakref.WeakKeyDictionary()
        self._names: weakref.WeakKeyDictionary[nn.Module, str] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        wrap(nn.Module, "__init__", self._make)
        wrap(nn.Module, "__setstate__", self._make)

    def _make(self, original: Function, module: nn.Module, *args: Any, **kwargs: Any) -> None:
        original(module, *args, **kwargs)
        self._lines[module] = callers.program_line()

    def roots(self) -> dict[str, nn.Module]:
        """Those with weights that are part of no other."""
        inner = {child for module in self._lines for child in module.children()}
        roots = [each for each in self._lines if each not in inner and next(each.parameters(), None) is not None]
        for root in (each for each in roots if each not in self._names):
            self._names[root] = unused(variable_for(root) or type(root).__name__, set(self._names.values()))
        return {self._names[root]: root for root in roots}

    def owned(self) -> Iterator[Owned]:
        for name, root in self.roots().items():
            for path, module in root.named_modules(prefix=name):
                for key, tensor in (*module.named_parameters(path, False), *module.named_buffers(path, False)):
                    yield Owned(tensor, key, module, self._lines.get(module, ""))

    @property
    def are_all_evaluating(self) -> bool:
        modes = [each.training for each in self._lines if each._parameters]
        return bool(modes) and not any(modes)
