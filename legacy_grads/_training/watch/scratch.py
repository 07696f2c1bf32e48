"""Sends Keras's and TensorFlow's saves to a scratch folder, where the program finds them again."""

from __future__ import annotations

import builtins
import contextlib
import glob
import inspect
import io
import os
import shutil
import sys
from typing import Any, Callable

from ..._values.patching import Around, Depth, wrap
from ..._values.protected import A_MODEL, protected_content
from . import callers
from .libraries import library_modules, wrap_everywhere

_PATH_KEYWORDS = (
    *("filepath", "file_prefix", "save_path", "export_dir", "logdir", "log_dir", "filename", "backup_dir"),
    *("filepattern", "path", "file", "name", "dirname"),
)
# By a class or a base of it: the methods that write and those that read, each with the position of its path.
_METHODS = {
    "Network": ({"save": 1, "save_weights": 1}, {"load_weights": 1}),
    "Model": ({"save": 1, "save_weights": 1, "export": 1}, {"load_weights": 1}),
    "ExportArchive": ({"write_out": 1}, {}),
    "CSVLogger": ({"__init__": 1}, {}),
    "TensorBoard": ({"__init__": 1}, {}),
    "BackupAndRestore": ({"__init__": 1}, {}),
    "Saver": ({"save": 2}, {"restore": 2}),
    "TrackableSaver": ({"save": 1}, {"restore": 1}),
    "Checkpoint": ({"save": 1, "write": 1, "_write": 1}, {"restore": 1, "read": 1}),
    "CheckpointV1": ({"save": 1, "write": 1, "_write": 1}, {"restore": 1}),
    "_SavedModelBuilder": ({"__init__": 1}, {}),
    "SavedModelLoader": ({}, {"__init__": 1}),
    "EventFileWriter": ({"__init__": 1}, {}),
    "EventFileWriterV2": ({"__init__": 2}, {}),
}
# The same for functions, by a part of their module's name.
_FUNCTIONS = {
    "keras": ({"save_model": 1, "save_weights": 1, "export_saved_model": 1}, {"load_model": 0, "load_weights": 1}),
    "_run.standalone": ({"save_model": 1}, {"load_model": 0}),
    "_pinned.files": ({"save": 1, "save_weights": 1}, {"load_model": 0, "load_weights": 1}),
    "python.saved_model.save": ({"save": 1, "save_and_return_nodes": 1}, {}),
    "python.saved_model.load": ({}, {"load_partial": 0, "load_internal": 0, "parse_saved_model": 0}),
    "summary_ops_v2": ({"create_file_writer": 0, "create_file_writer_v2": 0}, {}),
    "tensorflow": ({}, {"NewCheckpointReader": 0, "summary_iterator": 0, "tf_record_iterator": 0}),
    "lib.io.file_io": ({}, {"file_exists_v2": 0, "is_directory_v2": 0, "stat_v2": 0}),
}


class Scratch:
    def __init__(self, folder: str, started: float) -> None:
        self.saved: dict[str, None] = {}
        self._folder = os.path.join(os.path.realpath(folder), "saves")
        self._started = started
        self._own_folders: set[str] = set()
        self.spared: dict[str, None] = {}  # what the program deleted, and is still there
        self._covered: set[Any] = set()
        self._inside = Depth()

    def install(self) -> None:
        """For the program's own file handling."""
        for owner in (builtins, io):
            wrap(owner, "open", self._open)
        wrap(os, "stat", self._mapping(self.for_reading, 0))
        wrap(os, "listdir", self._listed)
        wrap(glob, "glob", self._matched)
        wrap(os, "mkdir", self._make_folder)
        for name in ("remove", "unlink"):
            wrap(os, name, self._removed)
        wrap(shutil, "rmtree", self._removed)
        for owner, name in ((os, "rename"), (os, "replace"), (shutil, "copyfile"), (shutil, "copy"), (shutil, "copy2")):
            wrap(owner, name, self._moved)

    def cover(self, cls: type) -> None:
        if cls in self._covered:
            return
        self._covered.add(cls)
        for base in callers.library_bases(cls) & _METHODS.keys():
            for mapper, methods in zip((self.for_writing, self.for_reading), _METHODS[base]):
                for name, position in methods.items():
                    wrap(cls, name, self._mapping(mapper, position))
        if cls.__name__ == "FileIO" and cls.__module__.endswith("file_io"):
            wrap(cls, "__init__", self._file_io)

    def cover_functions(self) -> None:
        own: dict[str, Around] = {
            "delete_file_v2": self._deleted,
            "delete_recursively_v2": self._deleted,
            "recursive_create_dir_v2": self._mapping(self._if_by_a_library, 0),
            "create_dir_v2": self._mapping(self._if_by_a_library, 0),
            "rename_v2": self._moved,
            "copy_v2": self._moved,
            "get_matching_files_v2": self._matched,
            "list_directory_v2": self._listed,
        }
        arounds: dict[Any, Around] = {}
        for module_name, module in library_modules():
            found = own.copy() if module_name.endswith("lib.io.file_io") else {}
            if module_name.endswith("checkpoint_management"):
                found["update_checkpoint_state_internal"] = self._list_checkpoints
            for groups in (groups for part, groups in _FUNCTIONS.items() if part in module_name):
                for mapper, functions in zip((self.for_writing, self.for_reading), groups):
                    found.update({name: self._mapping(mapper, position) for name, position in functions.items()})
            for name, around in found.items():
                function = vars(module).get(name)
                if callable(function) and "autograph_info__" not in getattr(function, "__dict__", ()):
                    arounds[function] = around
        wrap_everywhere(arounds)
        if "h5py" in sys.modules and "h5py" not in self._covered:
            self._covered.add("h5py")
            wrap(sys.modules["h5py"].File, "__init__", self._mapping(self.for_reading, 1))

    def for_writing(self, path: str) -> str:
        twin = self._twin(path)
        if not os.path.abspath(path).startswith(self._folder):
            self.saved[path] = None
        with self._inside.entered():
            os.makedirs(os.path.dirname(twin), exist_ok=True)
        return twin

    def for_reading(self, path: str) -> str:
        """A folder that exists outside too stays the real one, unless it is a SavedModel."""
        if not self.saved or self._inside:
            return path
        twin = self._twin(path)
        with self._inside.entered():
            marks = (twin, twin + ".index", os.path.join(twin, "saved_model.pb"))
            is_saved = any(map(os.path.isfile, marks)) or (os.path.isdir(twin) and not os.path.exists(path))
        return twin if is_saved else path

    def _twin(self, path: str) -> str:
        whole = os.path.abspath(path.replace("://", os.sep))
        twin = whole if whole.startswith(self._folder) else self._folder + os.path.splitdrive(whole)[1]
        return twin + os.sep * path.endswith(os.sep)

    def _mapping(self, mapper: Callable[[str], str], position: int) -> Around:
        def around(original: Any, *args: Any, **kwargs: Any) -> Any:
            values = list(args)
            holder: Any = values if position < len(values) else kwargs
            place = position if holder is values else next((each for each in _PATH_KEYWORDS if each in kwargs), None)
            if place is None and _is_tensorboard(args):
                place, kwargs["log_dir"] = "log_dir", "logs"
            if place is None:
                return original(*args, **kwargs)
            path = holder[place]
            twin = holder[place] = _mapped(mapper, path)
            result = original(*values, **kwargs)
            is_a_twin = (
                twin is not path and isinstance(result, str) and isinstance(twin, str) and result.startswith(twin)
            )
            return os.fspath(path) + result[len(twin) :] if is_a_twin else result

        return around

    def _if_by_a_library(self, path: str) -> str:
        """What the program itself writes with `gfile` may be data, which TensorFlow's ops must find."""
        outside = (each for each in map(callers.module_of, callers.frames()) if not each.startswith(__package__))
        asker = next(each for each in outside if not each.endswith(("file_io", "gfile", "deprecation", "dispatch")))
        return self.for_writing(path) if callers.is_library(asker) else self._with_parent(path)

    def _list_checkpoints(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        """TensorFlow garbles the paths in that list, unless they lie in its folder."""
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        given["save_dir"] = _mapped(self._twin, given["save_dir"] or os.curdir)
        given["model_checkpoint_path"] = _mapped(self._twin, given["model_checkpoint_path"])
        if given.get("all_model_checkpoint_paths"):
            given["all_model_checkpoint_paths"] = [
                _mapped(self._twin, each) for each in given["all_model_checkpoint_paths"]
            ]
        return original(**given)

    def _file_io(self, original: Any, file: Any, name: Any, mode: str, *args: Any, **kwargs: Any) -> None:
        original(
            file, _mapped(self.for_reading if mode[0] == "r" else self._if_by_a_library, name), mode, *args, **kwargs
        )

    def _open(self, original: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if "r" not in mode:
            self._make_parent(file)
        return original(_mapped(self.for_reading, file), mode, *args, **kwargs)

    def _deleted(self, original: Any, path: Any) -> None:
        """Nothing real is deleted: a saver would else sweep away the user's older checkpoints."""
        twin = _mapped(self._twin, path)
        with self._inside.entered():
            if os.path.exists(twin):
                original(twin)
            if os.path.exists(path):
                self.spared[os.path.abspath(os.fsdecode(path))] = None

    def _removed(self, original: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        """A program may clear the way for a save, which then goes elsewhere. The earlier save must outlive that."""
        if self._inside or kwargs.get("dir_fd") is not None:
            return original(path, *args, **kwargs)
        with self._inside.entered():
            inner = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
            is_precious = any(map(self._is_an_earlier_save, [path, *inner]))
        if is_precious:
            return self._deleted(lambda twin: original(twin, *args, **kwargs), path)
        return original(_mapped(self.for_reading, path), *args, **kwargs)

    def _is_an_earlier_save(self, path: Any) -> bool:
        name = os.fsdecode(path)
        is_earlier = os.path.isfile(name) and os.access(name, os.R_OK) and os.path.getmtime(name) < self._started
        return is_earlier and ("tfevents" in os.path.basename(name) or protected_content(name, "") == A_MODEL)

    def _moved(self, original: Any, src: Any, dst: Any, *args: Any, **kwargs: Any) -> Any:
        """A copy of a save is a save too."""
        source = _mapped(self.for_reading, src)
        if isinstance(source, (str, os.PathLike)) and os.fspath(source).startswith(self._folder):
            if os.path.isdir(dst) and not os.path.isdir(source):
                dst = os.path.join(dst, os.path.basename(source))
            dst = _mapped(self.for_writing, dst)
        return original(source, dst, *args, **kwargs)

    def _listed(self, original: Any, path: Any = ".") -> list[Any]:
        if not self.saved or self._inside or not isinstance(path, (str, os.PathLike)):
            return original(path)
        with self._inside.entered():
            folders = list(filter(os.path.isdir, (path, self._twin(os.fspath(path))))) or [path]
        return list(dict.fromkeys(name for folder in folders for name in original(folder)))

    def _matched(self, original: Any, *args: Any, **kwargs: Any) -> list[Any]:
        if not self.saved or self._inside or len(args) != 1 or not isinstance(args[0], str):
            return original(*args, **kwargs)
        pattern, real = args[0], []
        with self._inside.entered():
            saved = glob.glob(self._twin(pattern), recursive=kwargs.get("recursive", False))
            with contextlib.suppress(*[Exception] * bool(saved)):  # TensorFlow raises if the folder is not there
                real = original(pattern, **kwargs)
        if not os.path.abspath(pattern).startswith(self._folder):
            saved = [each[len(self._folder) :] for each in saved]
            saved = saved if os.path.isabs(pattern) else list(map(os.path.relpath, saved))
        return list({os.path.normpath(each): each for each in (*saved, *real)}.values())

    def _with_parent(self, path: str) -> str:
        self._make_parent(path)
        return path

    def _make_parent(self, path: Any) -> None:
        """For the program's own write to a folder that a save has made, and that so is only in the scratch folder."""
        if self.saved and not self._inside and isinstance(path, (str, os.PathLike)):
            parent = os.path.dirname(os.path.abspath(path))
            if self.for_reading(parent) != parent:
                with self._inside.entered():
                    os.makedirs(parent, exist_ok=True)

    def _make_folder(self, original: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        """The other side runs in the same folder, and may have made it a moment ago."""
        self._make_parent(path)
        try:
            original(path, *args, **kwargs)
        except FileExistsError:
            is_spared = any(f"{os.path.abspath(path)}{os.sep}".startswith(each + os.sep) for each in self.spared)
            is_the_others = path not in self._own_folders and os.stat(path).st_mtime >= self._started - 1
            if not (os.path.isdir(path) and (is_spared or is_the_others)):
                raise
        self._own_folders.add(path)


def _is_tensorboard(args: tuple[Any, ...]) -> bool:
    return bool(args) and "TensorBoard" in callers.bases_of(args[0])


def _mapped(mapper: Callable[[str], str], path: Any) -> Any:
    """Whatever is no path, such as an open file, stays as it is."""
    if isinstance(path, bytes):
        return os.fsencode(mapper(os.fsdecode(path)))
    if isinstance(path, os.PathLike):
        mapped = mapper(os.fsdecode(path))
        return path if mapped == os.fsdecode(path) else mapped
    return mapper(path) if isinstance(path, str) and path else path
