"""Runs scripts in forks of one process, so that TensorFlow is imported once.

`ForkServer` starts this module in some Python. Each line of its input is a JSON list: the script, its working folder
and its era. The answer is the exit status.
"""

import gc
import json
import os
import runpy
import subprocess
import sys
import traceback
from pathlib import Path

ROOT = Path(__file__).parent.parent


class ForkServer(subprocess.Popen):
    """With `legacy`, scripts run as under `legacy-grads run`; otherwise as under `python`."""

    def __init__(self, python, legacy=False, environment=None):
        command = [python, "-m", "tests.forks", "legacy" if legacy else "plain"]
        super().__init__(command, cwd=ROOT, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, script, folder, era=None):
        """The script is given `result.npz` to write in the folder, and its output goes to `output.txt` there."""
        print(json.dumps([str(script), str(folder), era]), file=self.stdin, flush=True)
        return int(self.stdout.readline())


def import_plain():
    import tensorflow

    assert tensorflow.keras.layers


def run_plain(script):
    sys.argv, sys.path[0] = [script, "result.npz"], os.path.dirname(script)
    runpy.run_path(script, run_name="__main__")
    return 0


def import_legacy():
    from legacy_grads._run import enable

    enable.choose_keras2()
    from legacy_grads._keras.families import family_of_class
    from legacy_grads._run import stock

    family_of_class(stock.api(1).layers.Layer)  # as a real start does, while `keras` is still in place


def run_legacy(path, era):
    from legacy_grads._run import enable, eras, script
    from legacy_grads._run.real_keras.wanted import WantedKeras

    enable.install(eras.era_called(era), WantedKeras(None, may_fetch=False))
    del sys.modules["tensorflow"]  # so that the script's own import restores the era
    sys.modules.pop("keras", None)
    return script.run_path(path, ["result.npz"])


def run_in_fork(script, folder, era):
    os.chdir(folder)
    with open("output.txt", "w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    try:
        return run_legacy(script, era) if era else run_plain(script)
    except SystemExit as end:
        return int(bool(end.code))
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def serve(kind):
    gc.disable()  # it would spend half of the import's time
    {"plain": import_plain, "legacy": import_legacy}[kind]()
    gc.freeze()  # or each fork would copy the pages that a collection walks
    gc.set_threshold(200_000, 20, 100)
    gc.enable()
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            try:
                os._exit(run_in_fork(*json.loads(line)))
            finally:
                os._exit(1)
        print(os.waitpid(child, 0)[1], flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
