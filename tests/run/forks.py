"""Runs old scripts in forks of one process, so that TensorFlow is imported once.

Each line of standard input is a JSON list: the era, the script, its working folder. The answer is the exit status.
The script's output goes to `output.txt` in that folder, and it is given `result.npz` to write.
"""

import gc
import json
import os
import sys

from legacy_grads._keras.families import family_of_class
from legacy_grads._run import enable, eras, script


def run(era, path, folder):
    os.chdir(folder)
    with open("output.txt", "w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    enable.install(eras.era_called(era))
    del sys.modules["tensorflow"]  # so that the script's own import restores the era
    sys.modules.pop("keras", None)
    try:
        return script.run_path(path, ["result.npz"])
    except SystemExit as end:
        return int(bool(end.code))
    finally:
        sys.stdout.flush()


def main():
    enable.choose_keras2()
    from legacy_grads._run import stock

    family_of_class(stock.api(1).layers.Layer)  # as a real start does, while `keras` is still in place
    gc.freeze()  # or each fork would copy the pages that a collection walks
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            try:
                os._exit(run(*json.loads(line)))
            finally:
                os._exit(1)
        print(os.waitpid(child, 0)[1], flush=True)


if __name__ == "__main__":
    main()
