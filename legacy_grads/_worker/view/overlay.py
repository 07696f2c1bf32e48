"""On Linux: every writable file system under an overlay, in a mount namespace of the worker's own."""

from __future__ import annotations

import collections
import contextlib
import errno
import itertools
import os
import re
import shutil
import stat
import struct
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from ..._values.patching import wrap
from .paths import Changes, is_within, signature, system_call

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 4096, 16384, 2**18
_LOCKED_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which a remount must repeat
_CAPABILITIES_VERSION = 0x20080522
_KERNEL_FOLDERS = ("/dev", "/proc", "/sys")
_SYSTEM_FOLDERS = (*_KERNEL_FOLDERS, "/boot", "/efi", "/etc", "/run", "/snap", "/usr", "/var/lib")
_MOST_FOLDERS, _MOST_ENTRIES = 50, 200  # of a search, so that start-up does not grow with the data
_MOST_COPIED_BYTES = 2**20


class Overlay:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._root = os.path.join(folder, "overlay")
        self._layers = os.path.join(folder, "layers")
        self._mounts: dict[str, str] = {}  # the type of each mount point's file system
        self._shared_folders: list[str] = []
        self._options = ["redirect_dir=on"]

    def enter(self) -> None:
        """Raises OSError if this system or project does not allow it. The process is then of no further use."""
        here = os.getcwd()
        self._mounts = _mounts()
        if any(kind == "autofs" and not is_within(path, *_SYSTEM_FOLDERS) for path, kind in self._mounts.items()):
            raise OSError("folders are mounted on demand")
        is_privileged = self._unshare(here)
        _mount("none", "/", None, _RECURSIVE | _PRIVATE)
        self._choose_options()
        os.mkdir(self._root)
        self._place("/", here)
        self._share_sockets()
        hidden = tempfile.mkdtemp(dir=self._folder)
        _mount(hidden, self._root + os.path.dirname(self._folder), None, _BIND)  # it holds the other side's files
        os.chroot(self._root)
        os.chdir(here)
        if not is_privileged:
            system_call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))
        for name in ("rename", "replace"):
            wrap(os, name, _rename_across_overlays)

    def changes(self) -> Changes:
        found: Changes = {}
        for place in Path(self._layers).glob("*/place"):
            upper, real_top = str(place.with_name("upper")), os.readlink(place).rstrip("/")
            for parent, folders, names in os.walk(upper):
                for stored in (os.path.join(parent, name) for name in (*names, *folders)):
                    real = real_top + stored[len(upper) :]
                    with contextlib.suppress(OSError):  # the program's threads are still at work
                        mode = os.lstat(stored).st_mode
                        if stat.S_ISCHR(mode):  # how an overlay notes a deletion
                            found[real] = None
                        elif stat.S_ISDIR(mode):
                            found.update(dict.fromkeys(_emptied(stored, real)))
                        elif stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and signature(stored) != signature(real)):
                            found[real] = stored
        return found

    def _unshare(self, here: str) -> bool:
        """Returns whether this process could mount by its own rights."""
        user, group = os.geteuid(), os.getegid()
        try:
            system_call("unshare", _NEW_MOUNTS)
            is_privileged = True
        except PermissionError:
            is_privileged = False
        if is_privileged and Path("/proc/self/uid_map").read_text().split() == ["0", "0", str(2**32 - 1)]:
            return True
        # In a user namespace, an overlay cannot copy what has another owner or group.
        if any(_is_others(entry) and os.access(entry, os.W_OK) for entry in _search(here, _is_folder)):
            raise OSError("the project has files of another owner or group")
        self._shared_folders = [here, os.path.expanduser("~"), *_others_folders_to_write_in()]
        self._options = ["userxattr"]
        if not is_privileged:
            system_call("unshare", _NEW_USER | _NEW_MOUNTS)
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        return is_privileged

    def _choose_options(self) -> None:
        """Older kernels lack some. Without `volatile`, the worker's end waits for the whole disk to be flushed."""
        for options in ([*self._options, "volatile"], self._options, []):
            self._options = options
            with contextlib.suppress(OSError):
                return self._try_overlay()
        raise OSError("no overlay can be mounted in the temporary folder")

    def _try_overlay(self) -> None:
        """On some file systems an overlay mounts, and then cannot make a folder in place of a deleted one."""
        probe = tempfile.mkdtemp(dir=self._folder)
        for name in ("lower/inner", "merged"):
            os.makedirs(os.path.join(probe, name))
        self._mount_overlay(f"{probe}/lower", f"{probe}/merged", probe)
        os.rmdir(f"{probe}/merged/inner")
        os.mkdir(f"{probe}/merged/inner")

    def _place(self, path: str, here: str) -> None:
        """Shows a real file or folder, with all that is mounted below it, at the same path in the view."""
        target, below = self._root + path, self._mounted_below(path)
        if path in _KERNEL_FOLDERS:
            _mount(path, target, None, _BIND | _RECURSIVE)
            below = [each for each in below if each == "/dev/shm"]
        elif not os.path.isdir(path):
            self._place_file(path)
        elif not below and os.statvfs(path).f_flag & os.ST_RDONLY:
            _bind_read_only(path, target)
        elif not self._overlay(path, path):
            if path == here or (not below and is_within(here, path)):
                raise OSError("the project's folder cannot be overlaid")
            if below:
                below = self._place_entry_by_entry(path)
            else:
                _bind_read_only(path, target)
        for each in below:
            if os.path.exists(each):  # else it is out of this user's reach, or covered by another mount
                self._place(each, here)

    def _mounted_below(self, path: str) -> list[str]:
        """Only the outermost mount points."""
        inner = [each for each in self._mounts if each != path and is_within(each, path)]
        return [each for each in inner if not is_within(os.path.dirname(each), *inner)]

    def _place_file(self, path: str) -> None:
        if _is_small_file(path):
            copy = shutil.copy2(path, tempfile.mkdtemp(dir=self._folder))
            _mount(copy, self._root + path, None, _BIND)
        else:
            _bind_read_only(path, self._root + path)

    def _place_entry_by_entry(self, path: str) -> list[str]:
        """Without root, a folder that has mounts below it cannot be overlaid whole. Returns what is left to place."""
        frame, left = tempfile.mkdtemp(dir=self._folder), []
        for entry in list(os.scandir(path)):
            copy = os.path.join(frame, entry.name)
            if entry.is_symlink():
                os.symlink(os.readlink(entry.path), copy)
            elif _is_small_file(entry.path):
                shutil.copy2(entry.path, copy)
            else:
                os.mkdir(copy) if entry.is_dir() else Path(copy).touch()
                left.append(entry.path)
        if not self._overlay(frame, path):
            raise OSError(f"{path} cannot be overlaid")
        return left

    def _overlay(self, lower: str, path: str) -> bool:
        """Shows `lower` at `path`. False if its file system does not allow that."""
        os.makedirs(self._layers, exist_ok=True)
        layer = tempfile.mkdtemp(dir=self._layers)
        for folder in self._shared_folders:  # what is there already need not be copied
            if is_within(folder, path) and os.path.isdir(folder) and lower == path:
                os.makedirs(os.path.join(layer, "upper", os.path.relpath(folder, path)), exist_ok=True)
        try:
            self._mount_overlay(lower, self._root + path, layer)
        except OSError:
            return False
        os.symlink(path, os.path.join(layer, "place"))
        return True

    def _mount_overlay(self, lower: str, target: str, layer: str) -> None:
        with contextlib.ExitStack() as stack:
            options = list(self._options)
            for role, folder in (("lower", lower), ("upper", f"{layer}/upper"), ("work", f"{layer}/work")):
                os.makedirs(folder, exist_ok=True)
                descriptor = os.open(folder, os.O_PATH)  # a path may hold commas and colons
                stack.callback(os.close, descriptor)
                options.append(f"{role}dir=/proc/self/fd/{descriptor}")
            _mount("overlay", target, "overlay", 0, ",".join(options))

    def _share_sockets(self) -> None:
        """A server's socket, such as a database's, does not answer through an overlay."""
        listening = re.findall(rb" 00010000 \w+ \w+ +\d+ (/.*)", Path("/proc/net/unix").read_bytes())
        for path in {os.path.realpath(os.fsdecode(each)) for each in listening}:
            with contextlib.suppress(OSError):
                if stat.S_ISSOCK(os.stat(path).st_mode):
                    _mount(path, self._root + path, None, _BIND)


def _mounts() -> dict[str, str]:
    found = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, path, kind = line.split(b" ")[:3]
        found[os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), path))] = kind.decode()
    return found


def _mount(source: str, target: str, kind: str | None, flags: int, options: str = "") -> None:
    system_call("mount", os.fsencode(source), os.fsencode(target), kind and kind.encode(), flags, options.encode())


def _bind_read_only(path: str, target: str) -> None:
    _mount(path, target, None, _BIND)
    _mount("none", target, None, _BIND | _REMOUNT | _READ_ONLY | os.statvfs(path).f_flag & _LOCKED_FLAGS)


def _is_small_file(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) <= _MOST_COPIED_BYTES and os.access(path, os.R_OK)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _is_others(entry: os.DirEntry[str]) -> bool:
    with contextlib.suppress(OSError):
        status = entry.stat()
        return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())
    return False


def _search(top: str, descends: Callable[[os.DirEntry[str]], bool]) -> Iterator[os.DirEntry[str]]:
    """The first entries of the folders that are nearest to the top."""
    waiting = collections.deque([top])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as listing:
            entries = [entry for entry in itertools.islice(listing, _MOST_ENTRIES) if not entry.is_symlink()]
            waiting.extend(entry.path for entry in entries if descends(entry))
            yield from entries


def _others_folders_to_write_in() -> list[str]:
    """Such as /var/tmp, or the user's own folder on a disk that belongs to root."""

    def descends(entry: os.DirEntry[str]) -> bool:
        return _is_folder(entry) and _is_others(entry) and not is_within(entry.path, *_SYSTEM_FOLDERS)

    entries = (entry for top in os.scandir("/") if descends(top) for entry in _search(top.path, descends))
    return [entry.path for entry in entries if _is_folder(entry) and os.access(entry, os.W_OK)]


def _emptied(stored: str, real: str) -> list[str]:
    """What a real folder has lost, if the program deleted it and made another of that name."""
    with contextlib.suppress(OSError):
        if any(name.endswith(".overlay.opaque") for name in os.listxattr(stored)):
            return [os.path.join(real, name) for name in set(os.listdir(real)) - set(os.listdir(stored))]
    return []


def _rename_across_overlays(original: Callable[..., None], src: str, dst: str, **folders: int | None) -> None:
    """Without root, the kernel renames neither a real folder nor from one overlay to another. A copy does both."""
    try:
        return original(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or any(each is not None for each in folders.values()):
            raise
    if os.path.isdir(src) and not os.path.islink(src):
        if os.path.lexists(dst):
            os.rmdir(dst)  # it fails where the rename would
        shutil.copytree(src, dst, symlinks=True)
        shutil.rmtree(src)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.remove(dst)
        shutil.copy2(src, dst, follow_symlinks=False)
        os.remove(src)
