"""Writes docs/changes.md from the catalogue, and docs/causes.md from parity's rules."""

import textwrap
from pathlib import Path

from legacy_grads import _changes
from legacy_grads._changes import data, graphs, layers, losses, masks, models, optimizers, training
from legacy_grads._changes.change import Skips
from legacy_grads._changes.versions import FIRST_TF_KERAS, LAST_TF_KERAS, SUPPORTED
from legacy_grads._compare.causes import RULES

DOCS = Path(__file__).resolve().parent.parent / "docs"
TOPICS = {
    "Layers": layers,
    "Masks": masks,
    "Losses": losses,
    "Optimizers": optimizers,
    "Training": training,
    "Models": models,
    "Graphs": graphs,
    "Data sets and applications": data,
}
CHANGES_HEAD = """\
# Changes between versions

<!-- scripts/generated_pages.py writes this page -->

These are the changes in behaviour that `parity`, `migrate`, `run` and `lg.load` know of. Names and arguments that merely
moved are not listed. The tables below have these columns:

| column | says |
|---|---|
| change | its id, which links to the upstream source |
| old, new | the versions on either side. A TensorFlow stands for its `tf.keras`, and `tf_keras` counts as TF 2.15 |
| pin | the code that gives the old behaviour on Keras 3, after `from legacy_grads import backend as K, pinned` |
| handled by | `parity` [names it](causes.md) or allows for it; [`migrate`](migrate.md) pins or flags it; [`run`](run.md) restores it or warns; [`load`](loading.md) keeps it, warns of it or refuses the file |
| the others | why they do not |
"""  # noqa: E501
CAUSES_HEAD = """\
# Causes

<!-- scripts/generated_pages.py writes this page -->

These are the [changes between versions](changes.md) that `parity` and `verify` can name. A cause is named only if the
two sides differ, and the evidence below is found in their own runs on your data. A version number alone is never
enough. Those from `adadelta_rate` on show only when [training](programs.md) is compared, except for
`trainable_after_compile`.

Each fix is an edit to the new side that restores the old numbers. The code assumes `import keras`,
`import numpy as np` and `import tensorflow as tf`. Where there is a pin, use either it or the code. To prove an edit,
pass the edited model as `--new-model`; to prove new sample weights, pass them to `lg.verify`.
"""


def paragraph(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def runs_of(is_included):
    """The supported versions that pass the test, with neighbours joined."""
    runs = [[]]
    for version in SUPPORTED:
        if is_included(version):
            runs[-1].append(version)
        else:
            runs.append([])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if run)


def old_side(change):
    exact = (f"{first} to {last}" for first, last in change.old if first != FIRST_TF_KERAS and last != LAST_TF_KERAS)
    return runs_of(change.applies_to) or ", ".join(exact)


def new_side(change):
    """Leaves out the versions from before the old behaviour."""
    oldest = change.old[0][0]
    return runs_of(lambda version: version > oldest and not change.applies_to(version))


def row(change):
    reasons = change.skips._asdict()
    cells = [
        f"[`{change.id}`]({change.source.url})",
        old_side(change),
        new_side(change),
        change.what,
        f"`{change.pin}`" if change.pin else "",
        ", ".join(tool for tool in Skips._fields if not reasons[tool]),
        "<br>".join(f"{tool}: {reason}" for tool, reason in reasons.items() if reason),
    ]
    return f"| {' | '.join(cells)} |"


def changes_page():
    parts = [CHANGES_HEAD.strip()]
    for title, module in TOPICS.items():
        rows = [row(each) for each in vars(module).values() if isinstance(each, _changes.Change)]
        head = ["| change | old | new | what changed | pin | handled by | the others |", "|---" * 7 + "|"]
        parts += [f"## {title}", "\n".join(head + rows)]
    return "\n\n".join(parts) + "\n"


def causes_page():
    parts = [CAUSES_HEAD.strip()]
    for rule in RULES:
        parts += [f"## `{rule.change.id}`", paragraph(rule.history), paragraph(f"Evidence: {rule.evidence}.")]
        for old in rule.fixes:
            sentence, _, code = rule.fix_for(old).partition("\n\n")
            parts.append(paragraph((f"**Old side: {old}.** " if old else "**Fix.** ") + sentence.replace("*", r"\*")))
            if code:
                parts.append(code)
    parts += ["## PyTorch ports", "The report of a [port](porting.md) adds the line, and code to paste."]
    for change in _changes.ports.BY_ID.values():
        parts += [f"### `{change.id}`", paragraph(change.what), paragraph(f"Evidence: {change.evidence}.")]
        parts.append(paragraph(f"**Fix.** {change.advice}"))
    return "\n\n".join(parts) + "\n"


PAGES = {"changes.md": changes_page, "causes.md": causes_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), "utf-8")
