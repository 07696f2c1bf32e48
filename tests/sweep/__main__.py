"""The differential sweep. It writes what `migrate` vouches for, and fails if `migrate` or `run` is silently wrong."""

import argparse
import collections
import fnmatch
import json
import sys
import tempfile

from legacy_grads._migrate.known import measured

from . import parameters
from .running import OLD_SIDES, Runner

_NEXT_RELEASE = """
For a new release of Keras 3, reinstall `latest` and run this again: the diff of measured.json is what changed.
For another old Keras, add it to OLD_SIDES and to measured.KERASES. Give each argument below a value in values.py."""


def _report(title, trials, shown):
    counts = collections.Counter(trial.verdict.kind for trial in trials)
    print(f"{title}: {len(trials)} uses;", ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    for trial in trials:
        if trial.verdict.kind in shown:
            print(f"  {trial.use} {trial.verdict.kind}: {trial.verdict.detail}", flush=True)


def _is_among(path, patterns):
    return not patterns or any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def sweep(options):
    from . import tables, trials  # they import migrate, which reads the parameters
    from .uses import uses_of

    runner, failing = Runner(options.cache, options.jobs), (trials.DIFFERS, trials.CRASHES)
    callables = parameters.of_each_keras(runner)
    uses = {
        keras: [use for use in dict.fromkeys(uses_of(callables[keras])) if _is_among(use.path, options.only)]
        for keras in options.keras or OLD_SIDES
    }
    wrong = 0
    if "migrate" in options.tools:
        found = {}
        for keras in uses:
            found[keras] = trials.after_migrate(runner, uses[keras], keras)
            _report(f"{keras} after migrate", found[keras], failing)
        table = tables.measurements_from(found, {keras: parameters.other_names(callables[keras]) for keras in uses})
        if not options.keras:
            others = json.loads(measured.FILE.read_text("utf-8")) if options.only else {}
            measured.FILE.write_text(parameters.as_json({**others, **table}), "utf-8")
        measured.forget()
        for keras in uses:
            missed = [x for x in found[keras] if x.verdict.kind in failing and not trials.migrated(x.use, keras)[1]]
            _report(f"{keras}, called clean though it fails", missed, failing)
            wrong += len(missed)
    for keras in (keras for keras in uses if "run" in options.tools):
        found = trials.under_run(runner, uses[keras], keras)
        _report(f"{keras} under run", found, failing)
        wrong += sum(trial.verdict.kind == trials.DIFFERS for trial in found)
    print(_NEXT_RELEASE, *parameters.gaps(callables), sep="\n")
    return int(bool(wrong))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keras", nargs="+", choices=OLD_SIDES, help="only these; measured.json is then not written")
    parser.add_argument("--only", nargs="+", help="such as 'keras.losses.*'; other names keep their entries")
    parser.add_argument("--tools", nargs="+", choices=("migrate", "run"), default=("migrate", "run"))
    parser.add_argument("--cache", help="keep each program's outcome in this folder, and use those that are there")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.cache = options.cache or folder
        parameters.write(parameters.of_each_keras(Runner(options.cache)))
        return sweep(options)


if __name__ == "__main__":
    sys.exit(main())
