"""`tf.contrib.training.HParams`: named values, each of which keeps its type."""

from __future__ import annotations

import json
import numbers
import re
from typing import Any, Mapping

_ASSIGNMENT = re.compile(r"\s*([a-zA-Z][\w.]*)(?:\[\s*(\d+)\s*\])?\s*=\s*(?:\[([^\]]*)\]|([^,\[]*))(?:,|$)")
_TRUTHS = {"true": True, "True": True, "false": False, "False": False}


def _typed(name: str, kind: Any, value: object) -> Any:
    if type(value) is kind or kind is type(None):
        return value
    families: Any = (bool, numbers.Integral, numbers.Number, (str, bytes))
    family = next((each for each in families if issubclass(kind, each)), object)
    if not isinstance(value, family) or isinstance(value, bool):
        raise ValueError(f"The hyperparameter {name} is of the type {kind.__name__}, so it cannot be {value!r}.")
    return kind(value)


def _parsed(name: str, kind: Any, text: str) -> Any:
    try:
        return _TRUTHS[text] if kind is bool and text in _TRUTHS else kind(int(text) if kind is bool else text)
    except (ValueError, TypeError):
        raise ValueError(f"The hyperparameter {name} is of the type {kind.__name__}, so it cannot be {text}.") from None


class HParams:
    def __init__(self, **values: Any) -> None:
        self._hparam_types: dict[str, tuple[Any, bool]] = {}  # with whether it is a list
        for name, value in values.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        is_list = isinstance(value, (list, tuple))
        if getattr(self, name, None) is not None:
            raise ValueError(f"The name {name} is taken. To change a hyperparameter, use set_hparam.")
        if is_list and not value:
            raise ValueError(f"The list {name} is empty, so its type is not known.")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            raise ValueError(f"The hyperparameter {name} takes {'a list' if is_list else 'one value'}.")
        setattr(self, name, [_typed(name, kind, each) for each in value] if is_list else _typed(name, kind, value))

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def parse(self, values: str) -> HParams:
        """From text such as `rate=0.1,sizes=[3,4]`."""
        found: dict[str, Any] = {}
        position = 0
        while position < len(values):
            match = _ASSIGNMENT.match(values, position)
            if not match or match[1] not in self or match[1] in found or match[2]:
                raise ValueError(f"Cannot set {values[position:]!r}. Name each known hyperparameter once, as a whole.")
            name, kind, position = match[1], self._hparam_types[match[1]][0], match.end()
            items = None if match[3] is None else filter(None, re.split("[ ,]", match[3]))
            found[name] = _parsed(name, kind, match[4]) if items is None else [_parsed(name, kind, x) for x in items]
        return self.override_from_dict(found)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        plain = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(plain, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: object = None) -> Any:
        return getattr(self, key) if key in self else default

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"
