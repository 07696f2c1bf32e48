"""Runs a program in a worker's view, with no TensorFlow, and prints the files that it changed. It needs no package."""

import ctypes
import json
import os
import platform
import struct
import sys

from legacy_grads._worker import supervisor, view
from legacy_grads._worker.view import sandbox


def forbid(*calls):
    """As a container's own filter does."""
    numbers = {"unshare": (272, 97), "seccomp": (317, 277)}
    steps = [(0x20, 0, 0, 0)]
    for call in calls:
        steps += [(0x15, 0, 1, numbers[call][platform.machine() != "x86_64"]), (0x06, 0, 0, 0x50001)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, *map(ctypes.c_long, (1, 0, 0, 0))) == 0
    assert prctl(22, ctypes.c_long(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


if __name__ == "__main__":
    system, program, *arguments = sys.argv[1:]
    if system == "container":
        forbid("unshare")
    elif system == "bare":
        forbid("unshare", "seccomp")
    elif system == "python":  # the half of the guard for macOS that is not its kernel's
        sys.platform, sandbox.install = "darwin", lambda folder: None
    supervisor.fork(has_own_view=True)
    view.current.require()
    sys.argv[1:] = map(view.current.inside, arguments)
    exec(program, {"__name__": "__main__"})
    print(json.dumps(view.current.changed_files()), flush=True)
    os._exit(0)
