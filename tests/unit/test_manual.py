"""Every id can be looked up, a finding's link explains it, and the guides stay short."""

import re
import runpy

import pytest

from legacy_grads import _changes as changes
from legacy_grads._compare.causes import RULES
from legacy_grads._compare.lockstep.faults import DIRECTIONS
from legacy_grads._compare.records import steps
from legacy_grads._migrate.findings import Rule
from legacy_grads._migrate.scan import scan

from ..conftest import ROOT

GENERATOR = runpy.run_path(str(ROOT / "scripts/generated_pages.py"))
GUIDES = ("run", "migrate", "comparing", "porting", "gradients", "logging", "loading", "sides")
MODEL = "model = keras.Sequential([keras.layers.Dense(1)])\n"
# A rule, code that it reports, and words that the linked text must have.
FINDINGS = [
    ("backend-import", "from keras import backend as B\nB.square(a)", "keras.backend"),
    ("symbolic-gradients", "K.gradients(a, b)", "K.gradients"),
    ("graph-mode", f"{MODEL}tf.compat.v1.disable_eager_execution()", "disable_eager_execution"),
    ("model-loss", f"{MODEL}model.total_loss", "total_loss"),
    ("sample-weights", f"{MODEL}model._feed_sample_weights", "_feed_sample_weights"),
    ("optimizer-updates", "keras.optimizers.SGD().get_updates(loss, weights)", "get_updates"),
    ("optimizer-updates", f"{MODEL}model.compile(tf.train.AdamOptimizer(), 'mse')", "tf.train.AdamOptimizer"),
    ("clipping", "keras.optimizers.SGD().get_gradients(loss, weights)", "get_gradients"),
    ("override-map", f"{MODEL}with tf.get_default_graph().gradient_override_map({{}}): pass", "gradient_override_map"),
    ("write-grads", "keras.callbacks.TensorBoard(write_grads=True)", "write_grads"),
    ("session", f"{MODEL}K.get_session().run(a)", "get_session"),
    ("session", f"{MODEL}tf.summary.FileWriter('logs')", "FileWriter"),
    ("raw-graph", "tf.Session().run(tf.placeholder(tf.float32))", "tensorflow.compat.v1"),
    ("needs-keras2", "tf.Session().run(tf.layers.dense(tf.placeholder(tf.float32), 1))", "TF_USE_LEGACY_KERAS"),
    ("checkpoint", f"{MODEL}tf.train.Saver()", "Saver"),
    ("saved-model", "keras.models.load_model('a.h5')", "pinned.load_model"),
    ("tf-layers", f"{MODEL}tf.contrib.layers.xavier_initializer()", "xavier_initializer"),
    ("estimator", "tf.estimator.Estimator(model_fn)", "tf.estimator"),
    ("weight-arithmetic", f"{MODEL}K.gradients(sum(model.trainable_weights), a)", "sum(weights)"),
    ("changed-default", "keras.layers.LSTM(2)", "recurrent_activation"),
    ("changed-default", "keras.datasets.imdb.load_data(maxlen=9)", "maxlen"),
    ("changed-default", "keras.callbacks.EarlyStopping(monitor='val_acc')", "EarlyStopping"),
    ("changed-default", "keras.optimizers.RMSprop(lr=0.1)", "formulas"),
    ("changed-default", f"{MODEL}model.compile('sgd', 'mse')", "pinned.compile"),
    ("changed-default", "K.set_learning_phase(1)", "set_learning_phase"),
    ("changed-default", f"{MODEL}model.layers.pop()", "model.layers"),
    ("moved-name", "keras.layers.Embedding(2, 2, input_length=3)", "input_length"),
    ("moved-name", "tf.Session().run(tf.contrib.rnn.LSTMCell(2)(a, b))", "nn.rnn_cell"),
    ("unverified", "keras.layers.Dense(**options)", "**options"),
    ("unreadable", "print 'a'", "Python 2"),
]


def read(path):
    return (ROOT / path).read_text("utf-8")


def entries():
    """The sections of the list of changes and causes, by id."""
    found = re.findall(r"^### `(\w+)`\n(.*?)(?=^##)", read("docs/changes.md"), re.MULTILINE | re.DOTALL)
    assert len(dict(found)) == len(found), "Two entries have one id."
    return dict(found)


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_a_generated_page_is_current(name):
    assert GENERATOR["page"](name) == read(f"docs/{name}"), "Run scripts/generated_pages.py."


def test_every_cause_and_change_has_an_entry_with_its_symptom_versions_and_fix():
    block = read("legacy_grads/_compare/records/steps.py").partition("# The causes of a `Mismatch`.")[2]
    of_mismatches = re.findall(r'"(\w+)"', block.partition("\n\n")[0])
    assert steps.SCHEDULE in of_mismatches
    catalogue = [*changes.all_changes(), *(rule.change for rule in RULES), *changes.ports.BY_ID.values()]
    sections = entries()
    assert set(sections) == {*(change.id for change in catalogue), *of_mismatches}
    for name, text in sections.items():
        assert all(f"**{label}" in text for label in ("Symptom", "Versions", "Fix")), name


def test_a_fix_in_the_generator_belongs_to_a_change_that_has_no_other():
    with_a_rule = {rule.change.id for rule in RULES}
    assert set(GENERATOR["FIXES"]) <= {change.id for change in changes.all_changes() if not change.pin} - with_a_rule
    assert set(GENERATOR["REMARKS"]) <= set(entries())


def test_every_direction_and_rule_has_its_row():
    names = [*DIRECTIONS.values(), steps.START, steps.UPDATE, steps.RANDOMNESS, *(rule.id for rule in Rule)]
    assert set(names) <= set(re.findall(r"^\| `([\w-]+)` \|", read("docs/changes.md"), re.MULTILINE))


@pytest.mark.parametrize("rule", Rule)
def test_a_rule_is_named_on_its_page_and_has_a_sample(rule):
    assert f"`{rule.id}`" in read(rule.page)
    assert rule.id in {name for name, _, _ in FINDINGS}


@pytest.mark.parametrize(("rule", "code", "words"), FINDINGS)
def test_the_link_of_a_finding_covers_it(rule, code, words, tmp_path):
    imports = "import tensorflow as tf\n"
    if "keras" in code or "K." in code:
        imports += "import keras\nfrom keras import backend as K\n"
    path = tmp_path / "old.py"
    path.write_text(f"{imports}{code}\n")
    found, unverified = scan([path], "tf1.15")
    links = [finding.guide.partition("#") for finding in [*found, *unverified] if finding.rule.id == rule]
    assert any(words in (entries()[anchor] if anchor else read(page)) for page, _, anchor in links), links


def test_the_guides_are_short_and_open_with_an_output():
    texts = [read(f"docs/{name}.md") for name in GUIDES]
    assert sum(len(text.split()) for text in texts) <= 15_000
    assert all(re.search('```(console|text title="output")', text.partition("\n## ")[0]) for text in texts)
