"""What outlives a view: complete downloads in a framework's own cache, and the bytecode of installed packages."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile

from ..._values.cache import folder_of
from ..._values.downloads import DOWNLOADS
from .paths import Changes, is_library_bytecode, is_within, remove_tree

_UNFINISHED = re.compile(r"\.(tmp|incomplete|partial|lock)|/tmp[^/]*$|/\.")
_TEMPORARY = re.compile(r"tmp|pymp-|pip-|__autograph_|__pycache__")


class Caches:
    """It lives in the supervisor, which sees the real files."""

    def __init__(self, folder: str) -> None:
        self._staged = os.path.join(folder, "kept")
        self._home, self._temporary = os.path.realpath(os.path.expanduser("~")), os.path.realpath(tempfile.gettempdir())
        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        # Keras downloads straight to the final name, and programs keep files of their own there. So only what a
        # finished `get_file` wrote is kept.
        self._of_keras = _real_paths("~/.keras", "/tmp/.keras", os.environ.get("KERAS_HOME"))
        self._ours = os.path.realpath(folder_of(""))
        # These give a download its final name only once it is complete.
        self._atomic = _real_paths(
            *map(folder_of, DOWNLOADS),
            os.environ.get("TFHUB_CACHE_DIR") or f"{self._temporary}/tfhub_modules",
            f"{os.environ.get('TFDS_DATA_DIR') or '~/tensorflow_datasets'}/downloads",
            f"{os.environ.get('TORCH_HOME') or f'{cache}/torch'}/hub/checkpoints",
            f"{os.environ.get('HF_HOME') or f'{cache}/huggingface'}/hub",
        )

    def stage_download(self, before: Changes, after: Changes) -> None:
        """Copies it now, since the program may go on to change it."""
        for real, stored in after.items():
            if stored is not None and real not in before and is_within(real, *self._of_keras):
                self._stage(real, stored)

    def keep(self, changes: Changes) -> None:
        """Once the worker has ended. No file is replaced, but for stale bytecode."""
        for real, stored in changes.items():
            cache = next((each for each in self._atomic if is_within(real, each)), None)
            if stored is None:
                continue
            if is_library_bytecode(real) and real.endswith(".pyc"):
                with contextlib.suppress(OSError):
                    os.makedirs(os.path.dirname(real), exist_ok=True)
                    _move_whole(stored, real)
            elif cache is not None and not _UNFINISHED.search(real[len(cache) :]):
                self._stage(real, stored)
        for cache in (*self._of_keras, *self._atomic):
            if os.path.isdir(self._staged + cache):
                with contextlib.suppress(OSError):  # then it is fetched again
                    os.makedirs(os.path.dirname(cache), exist_ok=True)
                    _add_what_is_new(self._staged + cache, cache)

    def is_incidental(self, path: str) -> bool:
        """Whether a library changed it for its own ends, so that a report need not name it."""
        if is_within(path, *self._of_keras, *self._atomic, self._ours, "/dev/shm") or "__pycache__" in path.split("/"):
            return True
        if is_within(path, self._temporary):
            top = os.path.relpath(path, self._temporary).split("/")[0]
            if _TEMPORARY.match(top) and not os.path.exists(os.path.join(self._temporary, top)):
                return True
        return path.startswith(os.path.join(self._home, ".")) and not is_within(path, os.getcwd())

    def _stage(self, real: str, stored: str) -> None:
        try:
            os.makedirs(os.path.dirname(self._staged + real), exist_ok=True)
            # An absolute link leads into a mirror, or is a stand-in that an installer took from its own cache.
            follows = os.path.islink(stored) and os.path.isabs(os.readlink(stored))
            if follows and os.path.isdir(stored):
                shutil.copytree(stored, self._staged + real)
            else:
                shutil.copy2(stored, self._staged + real, follow_symlinks=follows)
        except OSError:  # a part of a download is worse than none
            remove_tree(self._staged)
            self._of_keras = self._atomic = []


def _real_paths(*paths: str | None) -> list[str]:
    return [os.path.realpath(os.path.expanduser(path)) for path in paths if path]


def _add_what_is_new(staged: str, real: str) -> None:
    if not os.path.lexists(real):
        _move_whole(staged, real)
    elif os.path.isdir(staged) and os.path.isdir(real):
        for name in os.listdir(staged):
            _add_what_is_new(os.path.join(staged, name), os.path.join(real, name))


def _move_whole(source: str, target: str) -> None:
    """The target appears in one rename, also from another file system."""
    beside = tempfile.mkdtemp(prefix=".", dir=os.path.dirname(target))
    try:
        os.rename(shutil.move(source, os.path.join(beside, "new")), target)
    finally:
        remove_tree(beside)
