"""Which of the program's files and lines a run has reached."""

from __future__ import annotations

import contextlib
import dis
import functools
import os
import sys
import threading
import zlib
from types import CodeType, FrameType, ModuleType
from typing import Any, Iterable, Iterator, Sequence, Tuple

from . import callers

Place = Tuple[str, int, bool]  # a file as named from the program's folder, a line, and whether it is in a lambda
_NO_FAILURES = (StopIteration, GeneratorExit)


def name_from(program: str | os.PathLike[str], path: str | os.PathLike[str]) -> str:
    """What both sides call a file, though one of them may have the project in another place."""
    try:
        name = os.path.relpath(os.path.realpath(path), os.path.dirname(os.path.realpath(program)))
    except ValueError:  # on another drive
        name = os.path.realpath(path)
    return name.replace(os.sep, "/")


def checksum(path: str | os.PathLike[str]) -> int:
    with open(path, "rb") as file:
        return zlib.crc32(file.read())


def loaded_files(program: str) -> dict[str, int]:
    """The checksum of the program, and of each file of the user's that it has imported."""
    # Not getattr: a lazy module would load itself.
    found = (vars(each).get("__file__") for each in list(sys.modules.values()) if type(each) is ModuleType)
    paths = [each for each in found if isinstance(each, str) and callers.is_the_programs(each)]
    return {name_from(program, each): checksum(each) for each in (program, *paths) if os.path.isfile(each)}


class Lines:
    """Only the functions that hold a wanted line are followed, and only until those lines have run."""

    def __init__(self, program: str, wanted: Iterable[Sequence[Any]]) -> None:
        self._program = program
        self._wanted = frozenset((file, line, is_lambda) for file, line, is_lambda in wanted)
        self._waiting: set[Place] = set(self._wanted)
        self._failed: set[Place] = set()
        self._places: dict[tuple[str, bool], dict[int, Place]] = {}  # by a file of code, and then by its line
        self._other_files: set[str] = set()

    def install(self) -> None:
        if self._wanted:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For work that runs none of the program's lines."""
        tracer = sys.gettrace()
        sys.settrace(None if self._wanted else tracer)
        try:
            yield
        finally:
            sys.settrace(tracer)

    def executed(self) -> list[Place]:
        """A line that raised does not count, even if the program caught that."""
        return sorted(self._wanted - self._waiting - self._failed)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code.co_filename in self._other_files:
            return None
        places = self._places_in(frame)
        waiting = {line for line in _lines_of(code) if places.get(line) in self._waiting} if places else None
        if not waiting:
            return None

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line" and frame.f_lineno in waiting:
                self._waiting.discard(places[frame.f_lineno])
                waiting.discard(frame.f_lineno)
                frame.f_trace_lines = bool(waiting)
            elif event == "exception" and frame.f_lineno in places and not issubclass(argument[0], _NO_FAILURES):
                self._failed.add(places[frame.f_lineno])
            return on_event

        return on_event

    def _places_in(self, frame: FrameType) -> dict[int, Place]:
        path, is_lambda = key = frame.f_code.co_filename, frame.f_code.co_name == "<lambda>"
        if key in self._places:
            return self._places[key]
        if callers.is_autographs(path):
            # AutoGraph runs a copy of the function. Its caller holds that, with the origin of each line.
            origins = getattr(frame.f_back and frame.f_back.f_locals.get("converted_f"), "ag_source_map", None)
            if is_lambda or not origins:
                return {}
            found = {
                at.lineno: (name_from(self._program, each.loc.filename), each.loc.lineno, False)
                for at, each in origins.items()
                if at.filename == path
            }
        else:
            name = name_from(self._program, path)
            found = {line: (file, line, is_lambda) for file, line, _ in self._wanted if file == name}
            if not found:
                self._other_files.add(path)
        self._places[key] = found
        return found


@functools.lru_cache(maxsize=None)
def _lines_of(code: CodeType) -> frozenset[int]:
    return frozenset(line for _, line in dis.findlinestarts(code) if line)
