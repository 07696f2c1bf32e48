"""Times legacy-grads against hand-written code, and prints the table of docs/performance.md.

    python -m benchmarks.speed [ROW ...] [--model NAME] [--seconds S]

It needs TensorFlow with Keras 3, and `pip install tf-keras keract psutil`.
"""

import argparse
import json
import os
import subprocess
import sys

from .rows import ROWS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--model", action="append", help="mlp, cnn, gru or inception; default: all that a row has")
    parser.add_argument("--seconds", type=float, default=3, help="how long to go on taking turns, for each line")
    parser.add_argument("--inside", choices=["eager", "graph"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in set(options.rows) - set(ROWS):
        parser.error(f"there is no row {name!r}")
    if options.inside:
        return measure(options)
    print("| work | model | mode | against | ours | theirs | ratio | goal | met |\n" + "|---" * 9 + "|", flush=True)
    lines = []
    for mode in ("eager", "graph"):  # a mode, and a Keras, hold for a whole process
        variables = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "TF_USE_LEGACY_KERAS": str(int(mode == "graph"))}
        command = [sys.executable, "-m", __package__, *sys.argv[1:], "--inside", mode]
        output = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True).stdout
        lines += map(json.loads, output.splitlines())
    for _, cells in sorted(lines, key=lambda line: list(ROWS).index(line[0])):
        print("| " + " | ".join(cells) + " |")


def measure(options):
    results, sys.stdout = sys.stdout, sys.stderr
    for name, row in ROWS.items():
        if options.inside in row.modes and name in (options.rows or ROWS):
            for model in (each for each in row.models if each in (options.model or row.models)):
                for line in row.measure(model, options.inside, options.seconds):
                    cells = [line.work, model, options.inside if model else "", *line.cells()]
                    print(" | ".join(cells), flush=True)
                    print(json.dumps([name, cells]), file=results, flush=True)


if __name__ == "__main__":
    main()
