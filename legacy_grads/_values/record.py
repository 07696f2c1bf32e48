"""The base of typed records that cross to a worker, or go into a file."""

from __future__ import annotations

import dataclasses
from typing import Any, ClassVar, Mapping, TypeVar

_Record = TypeVar("_Record", bound="Record")


@dataclasses.dataclass(frozen=True)
class Record:
    """Subclasses are frozen dataclasses, and travel under a tag.

    One that recordings hold gives its tag, as in `class Step(Record, tag="Step")`. The class may then be renamed or
    moved, but the tag and the names of its fields stay for good, and a new field needs a default.
    """

    by_tag: ClassVar[dict[str, type[Record]]] = {}
    tag: ClassVar[str]

    def __init_subclass__(cls, tag: str = "") -> None:
        cls.tag = tag or f"{cls.__module__}.{cls.__name__}"
        if Record.by_tag.setdefault(cls.tag, cls) is not cls:
            raise TypeError(f"Two records have the tag {cls.tag!r}.")

    def as_stored(self) -> dict[str, Any]:
        return {name: _stored(value) for name, value in vars(self).items()}

    @classmethod
    def from_stored(cls: type[_Record], stored: Mapping[str, Any]) -> _Record:
        """A field that an earlier release did not store gets its default, and one that has been dropped is ignored."""
        return cls(**{field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored})


def _stored(value: Any) -> Any:
    if isinstance(value, Record):
        return value.as_stored()
    return [_stored(item) for item in value] if isinstance(value, list) else value
