"""Sessions, placeholders and `tf.gradients`. A session that holds only Keras's weights is `K.get_session()`."""

from __future__ import annotations

import ast

from .. import facts
from ..edits import Edit, EditCall
from ..findings import Rule, Severity
from ..kind_tables import LAZY, OTHER, SESSION, TENSOR, VARIABLE, WEIGHT
from ..known.advice import RUN
from ..known.names import BACKEND, PINNED
from ..known.signatures import signature
from ..script import Script
from ..syntax import text_of

_INITIALIZERS = ("tf.global_variables_initializer", "tf.initialize_all_variables")
_PLACEHOLDER, _GRADIENTS = signature("dtype shape name"), signature("ys xs grad_ys")
_RUN, _EVAL = signature("fetches feed_dict"), signature("feed_dict session")
_SETTING_WEIGHTS = ("set_weights", "load_weights", "fit", "fit_generator", "train_on_batch", "predict", "get_weights")


def check(script: Script) -> None:
    stays = script.fact(facts.needs_graph)
    for call in script.calls("tf.placeholder"):
        is_plain = not stays and not script.unknown_arguments(call, _PLACEHOLDER)
        keywords = dict(enumerate(_PLACEHOLDER.positional))
        edits = script.call_to(f"{BACKEND}.placeholder", call, keywords=keywords) if is_plain else []
        script.report(Rule.SESSION, call, "tf.placeholder fails in eager mode. K.placeholder does not.", *edits)
    for call in script.calls("tf.gradients"):
        is_plain = not stays and not script.unknown_arguments(call, _GRADIENTS)
        edits = (
            script.call_to(f"{BACKEND}.gradients", call, keywords={"ys": "loss", "xs": "variables"}) if is_plain else []
        )
        script.report(Rule.SYMBOLIC_GRADIENTS, call, "tf.gradients fails in eager mode. K.gradients does not.", *edits)
    _check_own_sessions(script, stays or not _is_keras_own(script))
    for call in script.calls("K.get_session"):
        if script.name(call).flavour:
            edits = [] if stays else script.call_to(f"{BACKEND}.get_session", call)
            script.report(Rule.SESSION, call, "Keras 3 has no session. That of legacy_grads.backend has run().", *edits)
    if script.fact(facts.old_keras):
        _pin_writers(script)
    writers = script.calls("pinned.summary_writer")
    if writers:
        script.vouch(*writers, *script.attributes("add_summary", "flush", "close", of={OTHER}))
    for call in script.method_calls("run", of={SESSION}):
        _check_run(script, call, stays)
    for call in script.method_calls("eval", of={TENSOR, LAZY, WEIGHT, VARIABLE}):
        edits = [] if stays or script.unknown_arguments(call, _EVAL) else _in_place_of_eval(script, call)
        script.report(Rule.SESSION, call, "A tensor has no eval() in eager mode. Use K.eval, or numpy().", *edits)


def _pin_writers(script: Script) -> None:
    for call in script.calls("tf.summary.FileWriter"):
        edits = script.call_to(f"{PINNED}.summary_writer", call, dropped=[1, "graph"]) if len(call.args) < 3 else []
        script.report(Rule.SESSION, call, "tf.summary.FileWriter fails in eager mode, where there is no graph.", *edits)


def _sessions(script: Script) -> list[ast.Call]:
    calls = script.calls("tf.Session", "tf.InteractiveSession")
    return [call for call in calls if not _only_sets_up_devices(script, call)]


def _only_sets_up_devices(script: Script, call: ast.Call) -> bool:
    """Scripts made a session that they never used, since the first one of a process sets how it takes GPU memory."""
    statement = script.program.parents[call]
    names = [getattr(each, "id", None) for each in getattr(statement, "targets", ())]
    is_unused = isinstance(statement, ast.Expr) or (names and script.whole.fact(_names_read).isdisjoint(names))
    is_default = script.name(call).last == "InteractiveSession"
    has_config = not call.args and [keyword.arg for keyword in call.keywords] == ["config"]
    return bool(is_unused) and None not in names and has_config and not is_default


def _names_read(script: Script) -> set[str]:
    by_type = script.program.by_type
    names = {node.id for node in by_type[ast.Name] if isinstance(node.ctx, ast.Load)}
    return names | {node.attr for node in by_type[ast.Attribute]} | {each.name.last for each in script.program.imports}


def _is_keras_own(script: Script) -> bool:
    """Whether the script's one session is where all its weights live, from the start."""
    made, shared = _sessions(script), script.calls("K.set_session")
    has_options = any(call.args or {keyword.arg for keyword in call.keywords} - {"config"} for call in made)
    starts = [*made, *shared, *script.calls(*_INITIALIZERS)]
    if not starts or not script.fact(facts.has_layers):
        return not has_options
    is_default = any(script.name(call).last == "InteractiveSession" for call in made)
    is_only_handed_over = shared and starts == [*made, *shared] and not script.method_calls("run", of={SESSION})
    if is_only_handed_over and not has_options:  # as for its settings, which a helper may have made
        return not any(_follows_weights(script, call) for call in shared)
    if len(made) > 1 or (made and not (shared or is_default)) or has_options:
        return False
    program = script.program
    functions = {program.function_around(call) for call in starts}
    is_repeated = any(isinstance(each, (ast.For, ast.While)) for call in starts for each in program.ancestors(call))
    if len(functions) > 1 or is_repeated:
        return False
    last, (function,) = max(call.lineno for call in starts), functions
    uses = [*script.method_calls(*_SETTING_WEIGHTS), *script.calls("K.set_value", "keras.models.load_model", "lg.load")]
    inside = [call for call in uses if program.function_around(call) is not function]
    own_calls = [call for call in program.by_type[ast.Call] if program.function_around(call) is function]
    calls_own_code = any(call.lineno <= last and script.own.is_own_code(call) for call in own_calls)
    is_elsewhere = bool(inside) and (calls_own_code or function is not None)
    return not is_elsewhere and all(call.lineno > last for call in uses if call not in inside)


def _follows_weights(script: Script, call: ast.Call) -> bool:
    """A new session starts all weights anew."""
    around = script.program.function_around
    uses = [*script.method_calls(*_SETTING_WEIGHTS), *script.calls("keras.models.load_model", "pinned.load_weights")]
    same_file = (use for use in uses if script.program.file_of(use) is script.program.file_of(call))
    return any(around(each) is around(call) and each.lineno <= call.lineno for each in same_file)


def _check_own_sessions(script: Script, stays: bool) -> None:
    message = "Eager mode has no sessions. lg.from_session takes gradients in one that stays."
    for call in script.calls("tf.Session", "tf.InteractiveSession"):
        if _only_sets_up_devices(script, call):
            script.vouch(call)  # `imports` moves it
        else:
            edits = [] if stays else script.call_to(f"{BACKEND}.get_session", call, dropped=["config"])
            script.report(Rule.SESSION, call, message, *edits)
    for call in script.calls("K.set_session"):
        script.report(Rule.SESSION, call, message, *([] if stays else script.removal(call)))
    for call in script.calls(*_INITIALIZERS):
        parent = script.program.parents[call]
        running = script.call_of(parent) if isinstance(parent, ast.Attribute) else parent
        is_run = getattr(getattr(running, "func", None), "attr", "") == "run"
        edits = script.removal(running) if running and is_run and not stays else []
        if running and is_run:
            script.vouch(running)
        script.report(
            Rule.SESSION, call, "Eager variables need no initializer, and this one resets all weights.", *edits
        )
    for node in script.uses("tf.ConfigProto", "tf.GPUOptions"):
        message = "Keras 3 has no session to configure. Use tf.config, as in tf.config.experimental.set_memory_growth."
        script.report(Rule.SESSION, node, message, severity=Severity.UNKNOWN)  # `imports` moves it
    for node in script.uses("tf.get_default_session"):
        script.report(
            Rule.SESSION, node, "Eager mode has no default session. Use K.get_session of legacy_grads.backend."
        )


def _check_run(script: Script, call: ast.Call, stays: bool) -> None:
    if call in script.settled or not script.fact(facts.is_symbolic):
        return
    arguments = script.check_arguments(call, _RUN, "run")
    parts = [script.program.assigned(argument.value) for argument in arguments.values()]
    feeds = script.program.assigned(arguments["feed_dict"].value) if "feed_dict" in arguments else None
    by_name = any(map(text_of, [*parts[:1], *getattr(parts and parts[0], "elts", ()), *getattr(feeds, "keys", ())]))
    if stays or by_name:
        script.report(
            Rule.SESSION,
            call,
            f"This runs a TF 1 graph, and Keras 3 works in none. Call the model, or a tf.function. Until then, {RUN}.",
        )


def _in_place_of_eval(script: Script, call: ast.Call) -> list[Edit]:
    arguments = script.arguments(call, _EVAL)
    has_feeds = "feed_dict" in arguments
    code, imports = script.reach(f"{BACKEND}.{'get_session' if has_feeds else 'eval'}", call)
    dropped = [arguments["session"].key] if "session" in arguments else []
    return [EditCall(call, f"{code}().run" if has_feeds else code, "{receiver}", dropped=dropped), *imports]
