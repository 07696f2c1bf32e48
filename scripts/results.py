"""Reads the results that nox and .ci/run leave.

results.py matrix        writes the table in docs/matrix.md
results.py count STATUS  prints the totals; STATUS is 0 if every step passed
"""

import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / ".nox" / "results"
PAGE = ROOT / "docs" / "matrix.md"
MARKER = "<!-- scripts/results.py writes all below this line -->"


def outcome(case):
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def count(status):
    outcomes = [outcome(case) for path in RESULTS.glob("*.xml") for case in ElementTree.parse(path).iter("testcase")]
    # A failed install or lint leaves no test case, and must still show.
    failed = outcomes.count("failed") or int(status != "0")
    print(f"{outcomes.count('passed')} passed, {failed} failed")


def cell(case):
    if case is None or outcome(case) != "passed":
        return "n/a" if case is not None and outcome(case) == "skipped" else "FAILED"
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    error = float(properties["error"])
    return (f"{error:.0e}" if error else "0") + " †" * (properties.get("trains_alike") == "False")


def matrix():
    columns = {}
    for stack in runpy.run_path(str(ROOT / "legacy_grads" / "_values" / "stacks.py"))["STACKS"]:
        paths = sorted(RESULTS.glob(f"{stack.name}--*--matrix.xml"))
        if not paths:
            sys.exit(f"There are no results for {stack.name}. Run: nox -s {stack.name} -- --thorough")
        for path in paths:
            cases = ElementTree.parse(path).iter("testcase")
            columns[f"{stack.name}, {path.name.split('--')[1]}"] = {c.get("name").split("[")[1][:-1]: c for c in cases}
    kinds = sorted({kind for cases in columns.values() for kind in cases})
    rows = [["kind", *columns], ["---"] * (len(columns) + 1)]
    rows += [[kind, *(cell(cases.get(kind)) for cases in columns.values())] for kind in kinds]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    PAGE.write_text(f"{PAGE.read_text('utf-8').partition(MARKER)[0]}{MARKER}\n\n{table}", "utf-8")


if __name__ == "__main__":
    {"count": count, "matrix": matrix}[sys.argv[1]](*sys.argv[2:])
