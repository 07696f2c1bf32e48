"""Measures the verdict of `parity` on programs with small automatic changes.

python -m benchmarks.mutations truth programs.json results
python -m benchmarks.mutations verdicts programs.json results [--again]
python -m benchmarks.mutations table programs.json results

`truth` changes a constant, an operator or a name, drops or swaps arguments, or drops a statement, on lines that run. It
runs each mutant with fixed seeds and without legacy-grads. A gap of over 1e-5 of an array's norm, in the trainable
weights or an evaluation, alters the result. Mutants that crash, or alter at most what is printed, are dropped. It then
runs both again with frozen noise: if they now agree, the change only shifted the random numbers.

`verdicts` runs `parity` on the program against each mutant, and prints each miss. `table` prints the counts. A command
that is stopped goes on where it was.

programs.json lists the programs. A "side" is a Python with TF 1, and "files" are those to change, by default the
program. Mutants run in copies of the folder, but with your permissions. The runner needs Python 3.8 or later.

    [{"folder": "gcn", "program": "train.py", "args": [], "files": ["layers.py"], "side": "/envs/tf1/bin/python"}]
"""

import argparse
import itertools
import shutil
import time
from collections import Counter
from pathlib import Path

from .programs import Results, read_list
from .truth import ALTERING, APART, PlainRuns, effect
from .verdicts import FOUND, PARTLY_OK, WHOLLY_OK, table, verdict

_MOST_SECONDS = 600
_HARMLESS = ("none", "printed", "evaluations made")
_TRIES = 5  # for each mutant that is wanted


def find_truth(programs, options):
    truth = Results(options.results / "truth.jsonl")
    for side, of_side in itertools.groupby(programs, lambda program: program.side):
        runs = PlainRuns(side)
        for program in of_side:
            _mutate(program, runs, truth, options)
        runs.close()


def _mutate(program, runs, truth, options):
    def effects():
        return Counter(row["effect"] for row in truth.by_name.values() if row["program"] == program.name)

    def has_enough():
        counts = effects()
        return sum(counts[each] for each in ALTERING) >= options.count or sum(counts.values()) >= _TRIES * options.count

    if has_enough():
        return
    scratch, start = options.results / "scratch", time.monotonic()
    unchanged = runs.run(program.copy_to(scratch), program.args, _MOST_SECONDS, [scratch / f for f in program.files])
    seconds = time.monotonic() - start
    again = runs.run(program.copy_to(scratch), program.args, _MOST_SECONDS)
    if "crash" in unchanged or effect(unchanged, again) not in ("none", "printed"):
        print(f"{program.name} is left out: {unchanged.get('crash', 'it does not repeat itself')}", flush=True)
        return
    frozen = runs.run(program.copy_to(scratch), program.args, _MOST_SECONDS, is_frozen=True)

    def effect_of(mutant):
        def run(**options):
            return runs.run(program.copy_to(scratch, mutant), program.args, int(10 + 5 * seconds), **options)

        found = effect(unchanged, run(), mutant.diff)
        only_shifts_draws = found in ALTERING and effect(frozen, run(is_frozen=True)) in _HARMLESS
        return "seed" if only_shifts_draws else found

    lines_run = {file: set(unchanged["lines"][str(scratch / file)]) for file in program.files}
    for mutant in program.mutants(lines_run, options.seed):
        if has_enough():
            break
        if mutant.name not in truth.by_name:
            found = effect_of(mutant)
            if found in ALTERING + APART:
                program.copy_to(options.results / "mutants" / mutant.name, mutant)
            truth.add(name=mutant.name, program=program.name, kind=mutant.kind, effect=found, diff=mutant.diff)
    shutil.rmtree(scratch)
    print(f"{program.name}: {len(unchanged['weights'])} changes of weights in {seconds:.1f} s; {effects()}", flush=True)


def find_verdicts(programs, options):
    truth, verdicts = (Results(options.results / name) for name in ("truth.jsonl", "verdicts.jsonl"))

    def ask(name, right, *pair, diff=""):
        known = verdicts.by_name.get(name)
        if known is None or (options.again and known["verdict"] not in right):
            answer = verdict(*pair)
            verdicts.add(name=name, **answer)
            if answer["verdict"] not in right:
                print(f"{name}: {answer['verdict']}\n{diff}\n{answer['summary']}\n", flush=True)

    for program in programs:
        for side in (program.side, *options.new):
            ask(f"{program.name} on {side}", (PARTLY_OK, WHOLLY_OK), program, program.program, side)
    for effects in (ALTERING, APART):
        # The programs take turns, so that a run that is stopped early is a fair sample.
        queues = [[(program, row) for row in _rows(truth, effects, [program])] for program in programs]
        for program, row in filter(None, itertools.chain(*itertools.zip_longest(*queues))):
            mutant = options.results / "mutants" / row["name"] / program.program
            ask(row["name"], (FOUND,), program, mutant, program.side, diff=row["diff"])


def print_tables(programs, options):
    truth, verdicts = (Results(options.results / name) for name in ("truth.jsonl", "verdicts.jsonl"))

    def answers(names):
        return [verdicts.by_name.get(name, {}).get("verdict") for name in names]

    def of(effects, programs):
        return answers(row["name"] for row in _rows(truth, effects, programs))

    by_program = {program.name: of(ALTERING, [program]) for program in programs}
    unchanged = {"itself": answers(f"{program.name} on {program.side}" for program in programs)}
    unchanged.update({side: answers(f"{program.name} on {side}" for program in programs) for side in options.new})
    print(dict(Counter(row["effect"] for row in truth.by_name.values())), end="\n\n")
    print(table("program", {**by_program, "all": of(ALTERING, programs)}), end="\n\n")
    print(table("the change alters", {name: of([name], programs) for name in ALTERING + APART}), end="\n\n")
    print(table("unchanged, against", unchanged))


def _rows(truth, effects, programs):
    names = {program.name for program in programs}
    return [row for row in truth.by_name.values() if row["effect"] in effects and row["program"] in names]


def main():
    commands = {"truth": find_truth, "verdicts": find_verdicts, "table": print_tables}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("list", type=Path, help="a JSON list of programs")
    parser.add_argument("results", type=lambda path: Path(path).resolve(), help="the folder for mutants and results")
    parser.add_argument("--count", type=int, default=15, help="mutants that alter the result, for each program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--new", action="append", default=[], help="another side for the unchanged programs")
    parser.add_argument("--again", action="store_true", help="ask again wherever the verdict was not the right one")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    commands[options.command](read_list(options.list), options)


if __name__ == "__main__":
    main()
