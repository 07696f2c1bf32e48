"""Turns the sweep's trials into the table of `measured.json`."""

import collections
import re

from legacy_grads._migrate.known import measured

from .parameters import grouped
from .trials import AGREES, CRASHES, DIFFERS, LISTED, UNSUPPORTED

_SEVERITIES = {CRASHES: "crashes", DIFFERS: "changes", LISTED: "unknown", UNSUPPORTED: "unknown"}
# By a part of the name under which a program kept it.
_RESULTS = {
    "noise": "noise in training",
    "calls repeat": "noise in training",
    "first values": "initial weights",
    "updates": "updates",
    "outputs": "outputs",
    "loss": "loss",
    "history": "logs",
    "csv": "logs",
    "files": "files that are written",
}


def _text_of(traits):
    return " ".join(sorted(f"{name}={value}" for name, value in traits))


def _in_words(verdict):
    if verdict.kind == DIFFERS:
        return next((words for part, words in _RESULTS.items() if part in verdict.detail), "result")
    if verdict.kind == CRASHES:  # the first sentence, unless it is Keras's own wrapping or has a path or an address
        kind, _, message = verdict.detail.partition(": ")
        first = re.split(r"(?<=\w)\. |: ", message)[0].rstrip(".")
        return (
            f"{kind}." if re.search(r"/|0x|^Exception|^in user code|^Graph", first) or len(first) > 120 else f"{first}."
        )
    return ""


def _to_blame(trial, plain):
    """The traits that set a use apart from the `plain` trial of it, if there is one, and the context that counts."""
    use = trial.use
    is_function_call = use.context == measured.DIRECT_CALL and use.name.islower()  # its form says that already
    context = "" if is_function_call else use.context
    if not use.varied:
        return ({} if context else {measured.FORM: trial.traits[measured.FORM]}), context
    added = dict(trial.traits.items() - plain.traits.items()) if plain and plain.path == trial.path else {}
    return added or {name: trial.traits[name] for name, _ in use.varied if name in trial.traits}, context


def _failures(trials):
    """The verdicts that say something new, by their path, the traits that are to blame, and their context."""
    by_use = {trial.use: trial for trial in trials}
    failed = {trial.use for trial in trials if trial.verdict.kind in (DIFFERS, CRASHES)}
    found = {}
    for trial in trials:
        use = trial.use
        simpler = ({use.plain, use.plain.plain, use._replace(context="")} - {use}) & failed
        is_a_repeat = any(by_use[other].path == trial.path for other in simpler)  # a context may bring in a pin
        if not trial.path or trial.is_doubted or trial.verdict.kind not in _SEVERITIES or is_a_repeat:
            continue
        blamed, context = _to_blame(trial, by_use.get(use.plain))
        # Where a rule or the old stack stood in the way, that matters only for a variable that may hold this choice.
        is_a_choice = not context and [value[0] for value in blamed.values()] == ["'"]
        if use in failed or is_a_choice:
            found.setdefault((trial.path, frozenset(blamed.items()), context), trial.verdict)
    return {key: verdict for key, verdict in found.items() if not any(_implies(other, key) for other in found)}


def _implies(first, second):
    return first != second and first[0] == second[0] and first[1] <= second[1] and first[2] in ("", second[2])


def measurements_from(trials_by_keras, other_names):
    """`other_names` has, for each Keras, the paths under which a function is known too."""
    agreed = collections.defaultdict(lambda: collections.defaultdict(set))
    failed = collections.defaultdict(lambda: collections.defaultdict(list))
    for keras, trials in trials_by_keras.items():
        for trial in trials:
            if trial.path and trial.verdict.kind == AGREES:
                agreed[trial.path][keras].update(trial.traits.items())
        for (path, traits, context), verdict in _failures(trials).items():
            for name in (path, *(other_names[keras].get(path, ()) if context else ())):
                failed[name][_text_of(traits), context, _SEVERITIES[verdict.kind], _in_words(verdict)].append(keras)
    return {
        path: {
            "agreed": grouped({keras: _text_of(traits) for keras, traits in agreed[path].items()}),
            "failed": [[" ".join(kerases), *failure] for failure, kerases in sorted(failed[path].items())],
        }
        for path in {*agreed, *failed}
    }
