"""Runs programs on a stack, many in one process, and keeps each outcome in a folder under the program's hash."""

import concurrent.futures
import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..across.conftest import python_of

HERE = Path(__file__).parent
_PROGRAMS_A_PROCESS = 120
_SECONDS_A_PROGRAM = 30
_ENVIRONMENT = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_NUM_INTRAOP_THREADS": "1", "OMP_NUM_THREADS": "1"}
_ENVIRONMENT["TF_ENABLE_ONEDNN_OPTS"] = "0"  # only some processors get those kernels, which break ties otherwise


class Side(NamedTuple):
    stack: str
    root: str  # how the programs import Keras
    era: str = ""  # for `legacy-grads run`

    def under_run(self):
        return Side("latest-keras2", self.root, self.stack)

    def command(self, script, *arguments):
        through = ["-m", "legacy_grads", "run", "--from", self.era] if self.era else []
        of_nox = HERE.parents[1] / ".nox" / self.stack.replace(".", "-") / "bin/python"  # it has SciPy and Pillow
        return [
            str(of_nox) if of_nox.exists() else python_of(self.stack),
            *through,
            str(HERE / script),
            self.root,
            *arguments,
        ]


KERAS_3 = Side("latest", "keras")
OLD_SIDES = {
    "keras2.2.4": Side("tf1.15", "keras"),
    **{stack: Side(stack, "tensorflow.keras") for stack in ("tf1.15", "tf2.2", "tf2.10", "tf2.15")},
}


class Runner:
    def __init__(self, folder, jobs=1):
        self.folder, self.jobs = Path(folder).absolute(), jobs

    def _path_of(self, side, text):
        return self.folder / "-".join(filter(None, side)) / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.json"

    def callables(self, side):
        path = self._path_of(side, "signatures")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(subprocess.run(side.command("signatures.py"), capture_output=True, check=True).stdout)
        return json.loads(path.read_text())

    def outcomes(self, side, texts):
        """In the order of the programs."""
        paths = [self._path_of(side, text) for text in texts]
        # Importing legacy_grads.backend or .pinned patches Keras for good, so unlike programs do not share a process.
        by_imports = {}
        for path, text in dict(zip(paths, texts)).items():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                by_imports.setdefault(frozenset(re.findall(r"legacy_grads import \w+", text)), []).append(
                    (str(path), text)
                )
        size = _PROGRAMS_A_PROCESS
        batches = [dict(alike[at : at + size]) for alike in by_imports.values() for at in range(0, len(alike), size)]
        with concurrent.futures.ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(lambda batch: _run(side, batch), batches))
        return [json.loads(path.read_text()) for path in paths]


def _run(side, programs):
    """A program that takes its process down gets that as its outcome, and the others go on in a new one."""
    while programs:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(programs, file)
            file.flush()
            done = subprocess.run(
                side.command("probe.py", file.name),
                env={**os.environ, **_ENVIRONMENT},
                capture_output=True,
                timeout=_SECONDS_A_PROGRAM * (len(programs) + 2),
            )
        if done.returncode > 0:
            raise RuntimeError(done.stderr.decode(errors="replace")[-2000:])
        left = [path for path in programs if not os.path.exists(path)]
        if left:
            Path(left[0]).write_text(json.dumps({"error": f"Signal {-done.returncode}: it died", "is_at_use": False}))
        programs = {path: programs[path] for path in left[1:]}
