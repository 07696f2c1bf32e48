"""Times `legacy-grads scan` on 20,000 lines, against parsing them with `ast` alone."""

import ast
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LINES = 20_000
SCRIPTS = [
    path.read_text("utf-8") for pattern in ("scripts", "styles") for path in ROOT.glob(f"tests/*/{pattern}/*.py")
]
SCRIPTS = [text.replace("from __future__ import print_function\n", "") for text in SCRIPTS]
TEXTS = SCRIPTS * -(-LINES // sum(text.count("\n") for text in SCRIPTS))


def seconds(work):
    """Of processor time, with that of child processes, so that the number of cores does not matter."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def scan(folder):
    done = subprocess.run([sys.executable, "-m", "legacy_grads", "scan", folder], capture_output=True, cwd=ROOT)
    assert done.returncode == 1 and not done.stderr, done.stderr


print(f"| {sum(text.count(chr(10)) for text in TEXTS):,} lines | `ast.parse` | `scan` | ratio |\n|---|---|---|---|")
for count in (len(TEXTS), 20, 1):
    label, files = f"in {count:,} file{'s' * (count > 1)}", ["".join(TEXTS[at::count]) for at in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(files):
            Path(folder, f"{number}.py").write_text(text, "utf-8")
        floor, ours = seconds(lambda files=files: all(map(ast.parse, files))), seconds(lambda: scan(folder))
    print(f"| {label} | {floor:.1f} s | {ours:.1f} s | {ours / floor:.1f} |", flush=True)
