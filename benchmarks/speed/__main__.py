"""Times legacy-grads against hand-written code, and prints the table that docs/measurements.md draws on.

    python -m benchmarks.speed [ROW ...] [--model NAME] [--seconds S]

It needs TensorFlow with Keras 3, and `pip install tf-keras keract psutil`.

Each kind of work has a process of its own. Both sides take NumPy arrays and return them, and their results are checked
against each other. Then they take turns, and the medians are compared. Slow work has few rounds: InceptionV3 one or
two, and a first run or a stream one. Memory is the resident size, sampled every 20 ms.
"""

import argparse
import subprocess
import sys

from .models import environment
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
    print("| work | model | mode | against | ours | theirs | ratio |\n" + "|---" * 7 + "|", flush=True)
    # A process for each, since TensorFlow keeps the memory and the graph of earlier work.
    for name in options.rows or ROWS:
        for mode in ROWS[name].modes:
            chosen = [f"--model={model}" for model in options.model or ()]
            command = [sys.executable, "-m", __package__, name, *chosen, f"--seconds={options.seconds}"]
            subprocess.run([*command, "--inside", mode], env=environment(mode), check=True)


def measure(options):
    results, sys.stdout = sys.stdout, sys.stderr
    row, mode = ROWS[options.rows[0]], options.inside
    for model in (each for each in row.models if not each or each in (options.model or row.models)):
        for line in row.measure(model, mode, options.seconds):
            print(
                "|", " | ".join([line.work, model, mode if model else "", *line.cells()]), "|", file=results, flush=True
            )


if __name__ == "__main__":
    main()
