"""Tells by plain runs what each change does to a program's result."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

ALTERING = ("weights", "evaluations")
# These alter a run too, but not what the program computes from its data.
APART = ("length", "seed", "evaluations made")
_ROUNDING = 1e-5  # of an array's norm
_SETTINGS = {"PYTHONHASHSEED": "0", "TF_NUM_INTEROP_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1", "MPLBACKEND": "Agg"}


class PlainRuns:
    def __init__(self, python):
        self._server = subprocess.Popen(
            [python, "-B", str(Path(__file__).with_name("plain_run.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **_SETTINGS},
            text=True,
        )

    def run(self, program, args, seconds, traced=(), is_frozen=False):
        job = {"program": str(program), "args": args, "seconds": seconds, "traced": list(map(str, traced))}
        print(json.dumps({**job, "is_frozen": is_frozen}), file=self._server.stdin, flush=True)
        answer = self._server.stdout.readline()
        if not answer:
            raise SystemExit(f"{self._server.args[0]} could not run the programs. It needs TensorFlow 1.")
        return json.loads(answer)

    def close(self):
        self._server.communicate()


def effect(unchanged, mutant, changed_line=""):
    """One of `ALTERING` or `APART`; or "crash", "printed" or "none"."""
    if "crash" in mutant or not mutant["weights"]:
        return "crash"
    ours, theirs = unchanged["weights"], mutant["weights"]
    # Those that follow the same step belong together.
    steps = {step for run in (unchanged, mutant) for step, _ in run["evaluations"]}
    made = [sorted([_after(step, unchanged), _after(step, mutant)], key=len) for step in steps]
    if not _all_close(ours[-1], theirs[-1]):
        found = "length" if len(ours) != len(theirs) and all(map(_all_close, ours, theirs)) else "weights"
    elif not all(_is_among(fewer, more) for fewer, more in made):
        found = "evaluations"
    elif any(len(fewer) < len(more) for fewer, more in made):
        found = "evaluations made"
    else:
        return "none" if _without_times(unchanged["printed"]) == _without_times(mutant["printed"]) else "printed"
    return "seed" if re.search(r"seed\s*[(=]", changed_line) else found


def _after(step, run):
    return [array for its_step, array in run["evaluations"] if its_step == step]


def _close(one, other):
    (size, norm, *ours), (other_size, _, *theirs) = one, other
    return size == other_size and all(
        abs(a - b) <= _ROUNDING * norm or (math.isnan(a) and math.isnan(b)) for a, b in zip(ours, theirs)
    )


def _all_close(ones, others):
    """A change may only make the weights in another order, or mark one more variable as trainable."""
    fewer, more = sorted([ones, others], key=len)
    return all(any(_close(one, other) for other in more) for one in fewer)


def _is_among(some, all_of_them):
    rest = iter(all_of_them)
    return all(any(_close(one, other) for other in rest) for one in some)


def _without_times(printed):
    """A progress bar is redrawn as often as the clock says, so only its last state counts."""
    kept = [line.rpartition("\r")[2] for line in printed.split("\n") if "ETA" not in line.rpartition("\r")[2]]
    return re.sub(r"(?i)time\S* *[:=] *[\d:.]+|\d+[mu]?s\b|[ \b]", "", "\n".join(kept))
