"""Writes the reference pages that follow the code: the changes, the commands, and the names of the backend."""

import inspect
import re
import textwrap
from pathlib import Path

import click

from legacy_grads import _changes, cli
from legacy_grads._changes.versions import FIRST_TF_KERAS, LAST_TF_KERAS, SUPPORTED
from legacy_grads._compare.causes import RULES
from legacy_grads._compare.causes.rule import advice_on
from legacy_grads._compare.records import steps
from legacy_grads._migrate.findings import Rule

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARKER = "<!-- scripts/generated_pages.py writes all below this line -->"
# By the module of the catalogue. Any other module comes last, under its own name.
TOPICS = {
    "layers": "Layers",
    "masks": "Masks",
    "losses": "Losses",
    "optimizers": "Optimizers",
    "training": "Training",
    "models": "Models",
    "graphs": "Graphs",
    "data": "Data sets and applications",
}
HANDLING = {
    "parity": "names it",
    "migrate": "pins or lists it",
    "run": "restores it or warns",
    "lg.load": "keeps it, warns or refuses the file",
}
_SAME_WEIGHTS = "No seed brings the old draws back. To start from the old weights, save them and load them."
_TENSOR_IS = "Write `a is b` where you mean the same object."
_BY_POSITION = "Pick weights by their layer, as in `layer.kernel`, and not by their position."
_OWN_NAMES = "Give it the old name with `name=`, or use the new name where your code looks it up."
# For the changes that have neither a pin nor a cause with a fix of its own.
FIXES = {
    "save_frequency": "Divide `save_freq` by the batch size.",
    "kl_divergence_name": "Look the log up under its new name.",
    "dataset_seeds": "Call `np.random.seed` yourself.",
    "imdb_split": "Load all reviews, and filter and split them by hand.",
    "extracted_files": "Build your paths from the folder that `get_file` returns.",
    "densenet_names": "Use the new names.",
    "float_dimensions": "Divide with `//`.",
    "transposed_shapes": "Call `set_shape` on the result.",
    "tensor_equality": _TENSOR_IS,
    "graph_tensor_equality": _TENSOR_IS,
    "late_binding": "Bind each value when you define the function, as in `lambda x, scale=scale: x * scale`.",
    "sparse_gradients": "Use the dense array in place of `.values` and `.indices`.",
    "loop_gradients": "Build all gradients before the session first runs.",
    "private_paths": "Import the public name.",
    "tf_layers_paths": "Import these classes from `tf.compat.v1`.",
    "bilinear_upsampling": "See [`image_resize`](#image_resize), under which `parity` names it.",
    "lambda_input_types": "Give the `Lambda` its `output_shape`.",
    "gaussian_noise_limit": "Add the noise in a layer of your own.",
    "removed_layers": "See [names that are gone](../migration_guide/moved_names/README.md#names-that-are-gone).",
    "class_weight_forms": "Work out a weight for each row, and pass only `sample_weight`.",
    "vectors_as_columns": "Give every input and label of one axis the shape `(rows, 1)`.",
    "loss_wrapper_axes": "Reshape the labels and predictions inside your loss to the shapes that it expects.",
    "masked_attention": "End the masks before the attention, with a layer whose `compute_mask` returns `None`.",
    "weight_order": "Write `model.trainable_weights + model.non_trainable_weights`.",
    "nested_weight_order": _BY_POSITION,
    "random_state_variables": "Use `weights` in place of `variables`.",
    "list_of_one_tensor": "Leave out the brackets where you make the `Model`.",
    "ops_as_layers": "Pick layers by name, with `get_layer`.",
    "listed_input_layer": "Pick layers by name, with `get_layer`.",
    "called_sequential": "Keep `model.inputs` and `model.outputs` before you call the model.",
    "layer_numbers": _OWN_NAMES,
    "input_names": _OWN_NAMES,
    "weight_names": "Use `weight.path`, which has the layer's name.",
    "cell_weight_names": "Reach the weight through its layer, as in `layer.cell.kernel`.",
    "conv_lstm_name": _OWN_NAMES,
    "layer_methods": "Call the layer in place of `apply`, and assign to a variable in `call` in place of `add_update`.",
    "optimizer_names": "Pass an optimizer from `legacy_grads.pinned`.",
    "shared_optimizer": "Compile each model with `pinned.compile`, or give each its own optimizer.",
    "get_gradients_unclipped": "Clip the gradients yourself, exactly where the old version did.",
    "log_keys": "Compile with `pinned.compile`, or read the new keys.",
    "evaluation_inside_fit": "Compile with `pinned.compile`, or evaluate at the end of an epoch.",
    "output_losses": "Compile with `pinned.compile`, or read the losses by name with `return_dict=True`.",
    "seeds": _SAME_WEIGHTS,
    "numpy_seeds": f"Call `keras.utils.set_random_seed` to make runs repeat. {_SAME_WEIGHTS}",
    "dropout_seeds": "No seed brings the old masks back. `parity` gives both sides the same.",
    "graph_seeds": "Give each random op its own `seed=`, or load saved weights.",
}
# What else an entry must say, mostly because `migrate` reports a group of changes under it.
REMARKS = {
    "trainable_after_compile": "`migrate` lists each old `compile` here, since its [losses](#losses), metrics and logs "
    "changed too. [`pinned.compile`](pinned.md#compile) restores them all.",
    "shared_optimizer": "`migrate` lists each old optimizer here, since its arguments, defaults or formulas changed "
    "too. [The pinned optimizers](pinned.md#optimizers) restore them all.",
    "file_formats": "`migrate` writes `pinned.load_model` and [the other pins for files](pinned.md#files). The "
    "[migration guide](../migration_guide/saved_models/README.md) has an example.",
    "step_counter_race": "Which came first depends on the model, and for some models on chance. So two runs of the old "
    "code could differ. In a comparison each optimizer keeps the order of its first step, and a side under `run` is "
    "given the same.",
}
NO_FIX = "There is no pin. Adapt the code to the new behaviour, and check the result with `parity`."
# The causes that no change of version is needed for: each has its symptom, and its fix.
IN_THE_PROGRAM = {
    steps.NOISE_REUSE: (
        "A random op repeats its earlier noise on one side only.",
        "Look for a seed that is set in each step, or a constant key.",
    ),
    steps.SHUFFLING: (
        "Only one side shuffles, shuffles anew for each pass, or shuffles within a small buffer. Or two shuffles share "
        "a seed on one side only.",
        "Shuffle as the old side does.",
    ),
    steps.SCHEDULE: (
        "The learning rates differ at a later step or epoch. If the program could still set the rate itself, the "
        "verdict is `UNRESOLVED`.",
        "Give the schedule its old settings, and check whether it counts steps or epochs.",
    ),
    steps.CALLBACK_SETTINGS: (
        "`EarlyStopping`, `ReduceLROnPlateau` or `ModelCheckpoint` has other settings, or monitors something else. "
        "Skipped steps change the losses that these callbacks see, so their settings are compared instead.",
        "Give the callback its old settings.",
    ),
    steps.UPDATE_BIAS: (
        "Each gap is as small as rounding, but the gaps keep one sign. The weights shrink more on one side, or a loss "
        "in half precision is steadily larger.",
        "Look for a small weight decay, or a cast. `--rtol` and `--atol` turn this check off.",
    ),
}
ANY_INITIALIZER = (
    "A weight starts from another distribution, or a value that no random draw made, such as a pretrained table, is "
    "not equal. This can happen between any two programs. In a port, the reason is mostly this:"
)


def paragraph(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def escaped(text):
    """Plain text as Markdown. What stands in backticks is left alone."""
    return re.sub(r"(`[^`]*`)|[*<]|(?<!\w)_|\[(?=[^]]*\][(\[])", lambda found: found[1] or _escape(found[0]), text)


def _escape(character):
    return "&lt;" if character == "<" else f"\\{character}"


def section(name, *parts):
    return "\n\n".join([f"### `{name}`", *parts])


def labelled(label, text):
    return paragraph(f"**{label}.** {text}")


def runs_of(is_included):
    """The supported versions that pass the test, with neighbours joined."""
    runs = [[]]
    for version in SUPPORTED:
        if is_included(version):
            runs[-1].append(version)
        else:
            runs.append([])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if run)


def versions_of(change):
    exact = (f"{first} to {last}" for first, last in change.old if first != FIRST_TF_KERAS and last != LAST_TF_KERAS)
    old = runs_of(change.applies_to) or ", ".join(exact)
    new = runs_of(lambda version: version > change.old[0][0] and not change.applies_to(version))
    return f"Old: {old}. New: {new}. [Source]({change.source.url})."


def fixes_of(change, rule):
    if rule is None:
        return [labelled("Fix", advice_on(change.pin) if change.pin else FIXES.get(change.id, NO_FIX))]
    parts = []
    for old in rule.fixes:
        sentence, _, code = rule.fix_for(old).partition("\n\n")
        parts.append(labelled(f"Fix (old side: {old})" if old else "Fix", escaped(sentence)))
        if code:
            parts.append(f"```python\n{textwrap.dedent(code)}\n```")
    if change.pin and not rule.pinned:
        parts.append(paragraph(advice_on(change.pin)))
    return parts


def tools_of(change, rule):
    handling = {**HANDLING, "parity": f"names it, on this evidence: {rule.evidence}"} if rule else HANDLING
    lines = (f"- `{tool}`: {escaped(skip or f'it {handling[tool]}')}." for tool, skip in zip(handling, change.skips))
    return "\n".join(lines)


def change_section(change):
    rule = next((rule for rule in RULES if rule.change is change), None)
    return section(
        change.id,
        labelled("Symptom", escaped(change.what)),
        labelled("Versions", versions_of(change)),
        *fixes_of(change, rule),
        *([paragraph(REMARKS[change.id])] if change.id in REMARKS else []),
        tools_of(change, rule),
    )


def port_section(change):
    is_general = change.id == steps.INITIALIZER
    return section(
        change.id,
        labelled("Symptom", f"{ANY_INITIALIZER} {change.what}" if is_general else escaped(change.what)),
        labelled("Versions", "Any." if is_general else "TensorFlow or Keras against PyTorch."),
        labelled("Fix", _without_code(change.advice)),
        f"- `parity`: it names it, on this evidence: {change.evidence}.",
    )


def _without_code(advice):
    """In a report, "this" points at the code below the sentence."""
    advice = re.sub(r"\bthis (function|optimizer)", r"the report's \1", advice)
    advice = advice.replace("by this much", "by the amount that the report gives")
    return re.sub(r"^(Add|Call) this\b", r"\1 the report's code", advice)


def changes_by_topic():
    modules = dict(inspect.getmembers(_changes, inspect.ismodule))
    left = {change.id: change for change in _changes.all_changes()}
    for name in dict.fromkeys([*TOPICS, *modules]):
        found = [value for value in vars(modules[name]).values() if isinstance(value, _changes.Change)]
        own = [left.pop(change.id) for change in found if change.id in left]
        if own:
            yield TOPICS.get(name, name.replace("_", " ").capitalize()), own


def changes():
    parts = []
    for title, entries in changes_by_topic():
        parts += [f"## {title}", *map(change_section, entries)]
    parts += ["## PyTorch ports", "The report of a [port](porting.md) adds the port's line, and code to paste."]
    parts += map(port_section, _changes.ports.BY_ID.values())
    parts.append("## Differences between two programs")
    for name, (symptom, fix) in IN_THE_PROGRAM.items():
        parts.append(section(name, labelled("Symptom", symptom), labelled("Versions", "Any."), labelled("Fix", fix)))
    rows = (f"| `{rule.id}` | {escaped(rule.value[1])} | [{rule.value[0]}](../{rule.page}) |" for rule in Rule)
    parts += ["## Rules of scan and migrate", "\n".join(["| rule | finds | see |", "|---|---|---|", *rows])]
    return parts


def option_row(option):
    names = ", ".join([*option.opts, *option.secondary_opts])
    value = "" if option.is_flag else f" {option.metavar or 'NUMBER'}"
    meaning = re.sub(r"  \[default(.*)\]$", r" Default\1.", option.help)
    if option.show_default:
        meaning += f" Default: {option.default}."
    if option.multiple:
        meaning += " You can repeat it."
    meaning = re.sub(r"(?<![\w`-])--[a-z-]+|\w+(?::NAME)?\[:\w+\]|tensor:NAME", r"`\g<0>`", meaning)
    # No way to escape a bar inside code works both on GitHub and on the site.
    return f"| `{(names + value).replace('|', ' or ')}` | {meaning} |"


def command_sections(name, command):
    if isinstance(command, click.Group):
        return [part for word, inner in command.commands.items() for part in command_sections(f"{name} {word}", inner)]
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    arguments = [
        parameter.metavar or parameter.name.upper() for parameter in command.params if parameter not in options
    ]
    usage = " ".join([name, *(["[OPTIONS]"] if options else []), *arguments])
    parts = [f"### `{name.partition(' ')[2]}`", f"```text\n{usage}\n```", inspect.cleandoc(command.help)]
    if options:
        parts.append("\n".join(["| option | meaning |", "|---|---|", *map(option_row, options)]))
    return parts


def commands():
    return ["## Commands", *command_sections("legacy-grads", cli._command)]


def backend_names():
    """From the stub, since importing the backend patches Keras."""
    stub = (DOCS.parent / "legacy_grads" / "backend.pyi").read_text("utf-8")
    names = sorted({name for pair in re.findall(r" as (\w+)|^(\w+): ", stub, re.MULTILINE) for name in pair if name})
    return ["## All names", paragraph(", ".join(f"`{name}`" for name in names))]


PAGES = {"changes.md": changes, "cli.md": commands, "backend.md": backend_names}


def page(name):
    """The page as it should be: what stands above the marker stays."""
    head = (DOCS / name).read_text("utf-8").partition(MARKER)[0]
    return "\n\n".join([head + MARKER, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(page(name), "utf-8")
