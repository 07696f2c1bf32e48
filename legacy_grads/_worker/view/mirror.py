"""A copy of the file tree that is made as it is needed, for systems that allow no overlay.

What has not been copied is a *stand-in*: a link to the real file or folder. A guard calls `Mirror.prepare` before each
change, which then copies what the change would touch, or stops the program if the path leads to the real files.
"""

from __future__ import annotations

import collections
import contextlib
import errno
import itertools
import os
import re
import shutil
import sys
import tempfile
import time
from os import readlink, scandir  # as they are before `disguise` patches them
from typing import NamedTuple

from .paths import Changes, is_library_bytecode, is_within, signature

_STAND_IN = "/."  # before the real path, which tells such a link from the user's own
_MOST_LINKS = 40
# What is copied at the start, so that it does not grow with the data.
_MOST_ENTRIES, _MOST_BYTES = 1000, 2**26
# Locks and shared memory of multiprocessing, OpenMP, CUDA and the like.
_SHARED_MEMORY = re.compile(r"/dev/shm/(sem\.|psm_|pym-|joblib_|torch_|__KMP_|cuda|nccl).*")
_OF_PROGRAMS = re.compile(
    r".*PATH|PYTHON.*|LD_.*|CONDA.*|VIRTUAL_ENV|SHELL|.*_SOCK|_"
)  # variables that stay as they are
_HOW_TO_AVOID = (
    "Without user namespaces, only paths that are relative, begin with ~, or come from an argument, a variable of the "
    "environment or `tempfile` lead into the program's own view of the files. Give it this path in one of those ways, "
    "or allow user namespaces."
)


class Access(NamedTuple):
    """What a system call does to the last part of a path."""

    follows: bool  # a link
    copies: bool  # whether a stand-in must give way to a copy first
    if_present: bool = True  # whether it acts on a name that exists
    if_absent: bool = True


CREATE = Access(follows=False, copies=False, if_present=False)
REMOVE = Access(follows=False, copies=False, if_absent=False)
REPLACE = Access(follows=False, copies=False)
WRITE = Access(follows=True, copies=True)
OVERWRITE = Access(follows=True, copies=False)
ALTER = Access(follows=True, copies=True, if_absent=False)
ALTER_ENTRY = Access(follows=False, copies=True, if_absent=False)


def access_of_open(flags: int) -> Access | None:
    """None for reading."""
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return CREATE
    if flags & os.O_TRUNC and flags & os.O_CREAT:
        return OVERWRITE
    if flags & os.O_CREAT:
        return WRITE
    return ALTER if flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC) else None


class Stop(Exception):
    """The program must not go on. The message says why."""


class Mirror:
    def __init__(self, folder: str) -> None:
        self.root = os.path.join(folder, "mirror")
        self._folder = folder
        self._project = os.getcwd()
        self._started = time.time()
        self._changed: dict[str, set[str]] = collections.defaultdict(set)  # real paths, by their last part

    def enter(self) -> None:
        """Moves this process into the mirror."""
        here, temporary = self._project, os.path.realpath(tempfile.gettempdir())
        self._copy_folder("/", self.root, here.split("/")[1])
        self.open_folder(self.root + temporary)
        self._copy_small_things(self.open_folder(self.root + here))
        os.chdir(self.root + here)
        os.environ.setdefault("HOME", os.path.expanduser("~"))
        for name, value in list(os.environ.items()):
            if not _OF_PROGRAMS.fullmatch(name) and self.inside(value) != value:
                os.environ[name] = self.inside(value)
        # By a short name, since the path of a socket in it may have 100 characters at most.
        tempfile.tempdir = os.environ["TMPDIR"] = os.path.join(self._folder, "tmp")
        os.symlink(self.root + temporary, tempfile.tempdir)
        pythons = (os.path.dirname(os.path.dirname(os.__file__)),)
        for at, path in enumerate(sys.path):
            if is_within(path, here) and "-packages" not in path and not is_within(path, *pythons):
                sys.path[at] = self.root + path

    def inside(self, word: str) -> str:
        """An absolute path, or an option that ends in one, moved into the mirror. "/gpu:0" is no path."""
        found = re.fullmatch(r"(-[^=]*=)?((/[^/]+).*)", word, re.DOTALL)
        if found is None or not os.path.isdir(found[3]) or is_within(found[2], "/proc", "/sys", self._folder):
            return word
        if is_within(found[2], "/dev") and not is_within(found[2], "/dev/shm"):
            return word
        return (found[1] or "") + self.root + found[2]

    def prepare(self, path: str, access: Access) -> None:
        """Makes it safe to change an absolute path. Raises `Stop` if it cannot be, or OSError to fail the call."""
        path = self._resolved(path, access.follows)
        if not is_within(path, self._folder):
            self._check_real(path, access)
            return
        self._changed[os.path.basename(path)].add(path[len(self.root) :])
        real = behind(path)
        if real is not None and access.copies:
            self._copy(real, path)
        elif real is not None and access.follows:
            self._copy(real, path, is_emptied=True)

    def check_read(self, path: str) -> None:
        """Raises `Stop` for a real file that the program has changed in the mirror, since it would read stale data."""
        changed = self._changed.get(os.path.basename(path))
        if changed:
            real = os.path.realpath(path)
            is_file = os.path.isfile(real) or os.path.isfile(self.root + real)
            if real in changed and is_file and signature(real) != signature(self.root + real):
                raise Stop(f"it changed {real!r} in its own view, and then opened the real file. {_HOW_TO_AVOID}")

    def open_folder(self, path: str) -> str:
        """For a process that is about to work in a folder, and must not find itself in the real one."""
        return self._resolved(os.path.join(path, "."), follows=True)

    def prepare_listing(self, path: str) -> None:
        """For a child process, which has no `disguise`, and would not search a folder that is a stand-in.

        The project's folder and those above it stay as they are, since every Python that starts lists them.
        """
        folder = self._resolved(path, follows=True)
        is_a_copy = is_within(folder, self.root) and behind(folder) is None
        if is_a_copy and not is_within(self.root + self._project, folder):
            for entry in list(scandir(folder)):
                if entry.is_symlink() and entry.is_dir() and behind(entry.path) is not None:
                    self.open_folder(entry.path)

    def changes(self) -> Changes:
        found: Changes = {}
        for parent, folders, files in os.walk(self.root):
            real_parent = parent[len(self.root) :] or "/"
            for name in (*files, *folders):
                stored, real = os.path.join(parent, name), os.path.join(real_parent, name)
                is_copied_folder = name in folders and not os.path.islink(stored)
                if not is_copied_folder and not self._is_as_it_was(stored, real):
                    found[real] = stored
            with contextlib.suppress(OSError):
                for name in set(os.listdir(real_parent)).difference(files, folders):
                    real = os.path.join(real_parent, name)
                    if os.lstat(real).st_ctime < self._started and not is_within(self._folder, real):
                        found[real] = None
        return found

    def _is_as_it_was(self, stored: str, real: str) -> bool:
        if os.path.islink(stored):
            return behind(stored) == real or os.path.islink(real)
        return signature(stored) == signature(real)

    def _resolved(self, path: str, follows: bool) -> str:
        """As `os.path.realpath`, but it copies the folders on the way, and stops short of a stand-in at the end."""
        done, parts, links = "/", collections.deque(filter(None, path.split("/"))), 0
        while parts:
            part = parts.popleft()
            if part == ".." and done == self.root:
                raise Stop(f"the path {path.replace(self.root, '')!r} leads above the root folder. Correct it.")
            step = os.path.normpath(os.path.join(done, part))
            if done == "/dev" and part != "shm":
                return step
            target = _target_of(step)
            if target is None or not (parts or follows):
                done = step
            elif target.startswith(_STAND_IN + "/") and is_within(step, self._folder):
                if parts and os.path.isdir(step):
                    self._copy_folder(target[len(_STAND_IN) :], step, parts[0])
                done = step
            elif links == _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            else:
                parts.extendleft(filter(None, reversed(target.split("/"))))
                done, links = "/" if os.path.isabs(target) else done, links + 1
        return done

    def _check_real(self, path: str, access: Access) -> None:
        if is_within(path, "/proc", "/sys") or _SHARED_MEMORY.fullmatch(path) or is_library_bytecode(path):
            return
        if is_within(path, "/dev") and not is_within(path, "/dev/shm") and access.follows:
            return
        is_present = os.path.lexists(path)
        if not (access.if_present if is_present else access.if_absent and os.path.isdir(os.path.dirname(path))):
            return  # it will fail by itself
        if access.follows and is_present and not os.path.isfile(path) and not os.path.isdir(path):
            return  # a pipe or a device
        changed = path if is_present and access.follows else os.path.dirname(path)
        is_allowed = os.access(changed, os.W_OK) or os.stat(changed).st_uid == os.geteuid()
        is_a_cache = "__pycache__" in path.split("/") or is_within(path, "/var/cache")  # libraries do without those
        if not is_allowed or is_a_cache:
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
        raise Stop(f"it was about to change the real {path!r}. That is as it was. {_HOW_TO_AVOID}")

    def _copy(self, real: str, stand_in: str, is_emptied: bool = False) -> None:
        if os.path.isdir(real):
            self._copy_folder(real, stand_in)
        elif os.path.isfile(real):
            copy = os.path.join(self._folder, os.urandom(8).hex())
            try:
                shutil.copyfile(os.devnull if is_emptied else real, copy)
            except PermissionError:
                raise
            except OSError as error:
                raise Stop(f"its own copy of {real!r} cannot be made: {error.strerror}. Set TMPDIR.") from None
            shutil.copystat(real, copy)
            os.replace(copy, stand_in)
        elif not os.path.exists(real):
            os.remove(stand_in)

    def _copy_folder(self, real: str, stand_in: str, wanted: str = ".") -> None:
        """One level of it. `wanted` is all that is known of a folder that may be entered but not listed."""
        try:
            are_links = {entry.name: entry.is_symlink() for entry in scandir(real)}
        except PermissionError:
            is_known = wanted not in (".", "..") and os.path.lexists(os.path.join(real, wanted))
            are_links = {wanted: _target_of(os.path.join(real, wanted)) is not None} if is_known else {}
        copy = tempfile.mkdtemp(dir=self._folder)
        for name, is_link in are_links.items():
            path = os.path.join(real, name)
            if path != os.path.dirname(self._folder):  # that holds the other side's files
                os.symlink(self.inside(readlink(path)) if is_link else _STAND_IN + path, os.path.join(copy, name))
        os.chmod(copy, os.stat(real).st_mode | 0o700)
        with contextlib.suppress(FileNotFoundError):
            os.remove(stand_in)
        os.rename(copy, stand_in)

    def _copy_small_things(self, top: str) -> None:
        """Other programs, such as `find` and `tar`, tell a stand-in from a file."""
        waiting, entries, size = collections.deque([top]), 0, 0
        while waiting:
            for entry in list(itertools.islice(scandir(waiting.popleft()), _MOST_ENTRIES)):
                real = behind(entry.path)
                if real is None or entry.name.startswith(".") or is_within(real, "/dev", "/proc", "/sys"):
                    continue
                with contextlib.suppress(OSError):
                    if entry.is_dir():
                        count = sum(1 for _ in itertools.islice(scandir(real), _MOST_ENTRIES + 1))
                        if entries + count <= _MOST_ENTRIES:
                            entries += count
                            self._copy(real, entry.path)
                            waiting.append(entry.path)
                    elif size + entry.stat().st_size <= _MOST_BYTES:
                        size += entry.stat().st_size
                        self._copy(real, entry.path)


def behind(path: str | bytes | os.PathLike[str]) -> str | None:
    """The real path that a stand-in leads to; None for anything else."""
    target = _target_of(os.fsdecode(path))
    return target[len(_STAND_IN) :] if target is not None and target.startswith(_STAND_IN + "/") else None


def _target_of(path: str) -> str | None:
    try:
        return readlink(path)
    except OSError:
        return None
