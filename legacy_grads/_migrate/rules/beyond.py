"""What only a person can rewrite."""

from __future__ import annotations

from .. import facts
from ..findings import Rule
from ..known.advice import RUN
from ..script import Script

# tf.compat.v1 has these, and they raise in eager mode.
REFUSING_EAGER_MODE = {
    "Use tf.summary.create_file_writer.": ("tf.summary.FileWriter",),
    "Use keras.Input with sparse=True.": ("tf.sparse_placeholder", "tf.sparse.placeholder"),
    "Use keras.metrics.": tuple(f"tf.metrics.{name}" for name in ("accuracy", "auc", "mean", "precision", "recall")),
    "Use tf.data.": (
        *(f"tf.{kind}Reader" for kind in ("TextLine", "TFRecord", "WholeFile")),
        *(f"tf.train.{name}" for name in ("start_queue_runners", "string_input_producer")),
    ),
}
_BY_MODULE = (
    (
        Rule.ESTIMATOR,
        ("tf.feature_column",),
        "Keras 3 takes no feature columns. Use keras.utils.FeatureSpace.",
    ),
    (
        Rule.TF_LAYERS,
        tuple(each for each in facts.TF_LAYERS if each != "tf.contrib"),
        f"Keras 3 has neither tf.layers nor the TF 1 cells. Use Keras layers. Until then, {RUN}.",
    ),
    (Rule.CHECKPOINT, facts.CHECKPOINTS, "This needs a TF 1 graph. Restore into a tf.Graph, and use lg.from_session."),
    (
        Rule.RAW_GRAPH,
        facts.GRAPH_ONLY,
        f"Keras 3 works in no TF 1 graph. Use tf.Variable and a tape, or a layer. Until then, {RUN}.",
    ),
)


def check(script: Script) -> None:
    for rule, modules, message in _BY_MODULE:
        imports = [imported.statement for imported in script.program.imports if imported.name.is_in(*modules)]
        for node in (*imports, *script.uses_in(*modules)):
            if node not in script.settled:
                script.report(rule, node, message, is_common=script.name(node).path in _IN_TF2)
    for node in script.uses_in("tf.contrib"):
        if ".rnn_cell." in script.name(node).home:
            script.report(Rule.TF_LAYERS, node, _BY_MODULE[1][2])
    for advice, paths in REFUSING_EAGER_MODE.items():
        for node in (each for each in script.uses(*paths) if each not in script.settled):
            script.report(Rule.RAW_GRAPH, node, f"{script.name(node).path} fails in eager mode. {advice}")
    if script.fact(facts.needs_graph):
        for node in script.uses("tf.Variable"):
            script.report(Rule.RAW_GRAPH, node, "This variable lives in a TF 1 graph. K.variable works without one.")
    for call in script.calls("keras.callbacks.TensorBoard"):
        given = [keyword.value for keyword in call.keywords if keyword.arg == "write_grads"] + call.args[4:5]
        if any(script.program.constant(each) for each in given):
            message = "write_grads was ignored in TF 2, and fails in Keras 3. lg.GradientLogger writes gradients."
            script.report(Rule.WRITE_GRADS, call, message)


_IN_TF2 = ("tf.Graph", "tf.group", "tf.control_dependencies")
