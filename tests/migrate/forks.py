"""Runs scripts in forks of one process, so that TensorFlow is imported once.

Each line of standard input is a JSON list: the script and its working folder. The answer is the exit status.
The script's output goes to `output.txt` in that folder, and it is given `result.npz` to write.
"""

import gc
import json
import os
import runpy
import sys
import traceback


def run(path, folder):
    os.chdir(folder)
    with open("output.txt", "w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    sys.argv, sys.path[0] = [path, "result.npz"], os.path.dirname(path)
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as end:
        return int(bool(end.code))
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def main():
    gc.disable()  # it would spend half of the import's time
    import tensorflow

    assert tensorflow.keras.layers
    gc.freeze()
    gc.enable()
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
