"""Asks `parity` about a pair of programs, and tabulates its answers."""

import json
import subprocess
import sys
from collections import Counter

FOUND, UNRESOLVED, PARTLY_OK, WHOLLY_OK, FAILED = COLUMNS = (
    "found",
    "unresolved",
    "OK, not complete",
    "OK, complete",
    "could not run",
)
_SECONDS = 600


def verdict(program, new_program, new_side):
    command = [sys.executable, "-m", "legacy_grads", "parity", program.program, "--new-model", str(new_program)]
    command += ["--old", program.side, "--new", new_side, "--json", *(["--", *program.args] if program.args else [])]
    try:
        ended = subprocess.run(command, cwd=program.folder, capture_output=True, text=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return {"verdict": FAILED, "summary": f"No verdict in {_SECONDS} s.", "command": command}
    report = json.loads(ended.stdout) if ended.stdout.startswith("{") else {}
    if "verdict" not in report:
        return {"verdict": FAILED, "summary": (ended.stdout + ended.stderr)[-2000:], "command": command}
    if report["ok"]:
        column = WHOLLY_OK if report.get("complete") else PARTLY_OK
    else:
        column = UNRESOLVED if report["verdict"] == "unresolved" else FOUND
    return {"verdict": column, "summary": report["summary"], "command": command}


def table(title, verdicts_by_row):
    """In Markdown. A verdict is None if it has not been asked for yet."""
    lines = [f"| {title} | all | {' | '.join(COLUMNS)} |", "|---" * (len(COLUMNS) + 2) + "|"]
    for name, verdicts in verdicts_by_row.items():
        counts = Counter(verdicts)
        lines.append(f"| {name} | {len(verdicts)} | {' | '.join(str(counts[column]) for column in COLUMNS)} |")
    return "\n".join(lines)
