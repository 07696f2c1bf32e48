"""Writes docs/causes.md from the known changes in the code. Run it from the repository's root."""

import textwrap
from pathlib import Path

from legacy_grads._parity.causes import CHANGES

PAGE = Path(__file__).resolve().parent.parent / "docs" / "causes.md"
HEAD = """\
# Causes

<!-- scripts/causes_page.py writes this page -->

These are the changes between versions that `parity` and `verify` can name. A cause is named only if the two sides
differ, and the evidence below is found in their own runs on your data. A version number alone is never enough.

Each fix is an edit to the new side that restores the old numbers. The code assumes `import keras`,
`import numpy as np` and `import tensorflow as tf`. To prove an edit, pass the edited model as `--new-model`; to prove
new sample weights, pass them to `lg.verify`.
"""


def paragraph(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def page():
    parts = [HEAD.strip()]
    for change in CHANGES:
        parts += [f"## `{change.id}`", paragraph(change.history), paragraph(f"Evidence: {change.evidence}.")]
        for old, fix in change.fixes.items():
            sentence, _, code = fix.partition("\n\n")
            parts.append(paragraph(f"**Old side: {old}.** " + sentence.replace("*", r"\*")))
            parts += [code] * bool(code)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
