"""Reads the results that nox and .ci/run leave.

results.py matrix        writes the last table of docs/measurements.md
results.py count STATUS  prints the totals; STATUS is 0 if every step passed
"""

import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / ".nox" / "results"
PAGE = ROOT / "docs" / "measurements.md"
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


def summary(cases):
    """How many kinds of model this Keras has, and their largest error."""
    ran = [case for case in cases if outcome(case) != "skipped"]
    if any(outcome(case) == "failed" for case in ran):
        return str(len(ran)), "FAILED"
    errors = [float(case.find(".//property[@name='error']").get("value")) for case in ran]
    return str(len(ran)), f"{max(errors):.0e}"


def matrix():
    rows = [["stack and Keras", "kinds of model", "largest error"], ["---"] * 3]
    for stack in runpy.run_path(str(ROOT / "legacy_grads" / "_values" / "stacks.py"))["STACKS"]:
        paths = sorted(RESULTS.glob(f"{stack.name}--*--matrix.xml"))
        if not paths:
            sys.exit(f"There are no results for {stack.name}. Run: nox -s {stack.name} -- --thorough")
        for path in paths:
            cases = ElementTree.parse(path).iter("testcase")
            rows.append([f"{stack.name}, {path.name.split('--')[1]}", *summary(cases)])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    PAGE.write_text(f"{PAGE.read_text('utf-8').partition(MARKER)[0]}{MARKER}\n\n{table}", "utf-8")


if __name__ == "__main__":
    {"count": count, "matrix": matrix}[sys.argv[1]](*sys.argv[2:])
