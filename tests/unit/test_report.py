import json
from html.parser import HTMLParser

import numpy as np
import pytest

from legacy_grads._compare.pairing.layers import pair_layers
from legacy_grads._compare.records.models import LayerOutline
from legacy_grads._compare.records.row import Row
from legacy_grads._compare.report.contents import Cause, Difference
from legacy_grads._compare.report.public import Report

NAME = '<script>alert("[bold]")</script>&amp;'


def report():
    return Report(
        old=NAME,
        new="new",
        rows=(Row(f"{NAME}/kernel", "differs", 0.1, 1e-4, NAME), Row("last/kernel", "missing")),
        target=Row("loss", "differs", 1e-3, 1e-4),
        notes=(NAME,),
        causes=(Cause("a_cause", NAME, f"Do this.\n\n    {NAME}", (NAME,)),),
        forward=(Row("first/output", "agrees", 1e-6, 1e-4), Row(f"{NAME}/output", "differs", 1e-3, 1e-4)),
        _located=Difference(NAME, "forward"),
    )


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_a_page_that_needs_nothing_else():
    page = Page(report().to_html())
    assert not [tag for tag, given in page.tags if tag in ("script", "link", "img") or {"src", "href"} & set(given)]
    assert f"first at {NAME} (forward)" in page.text and f"{NAME}/kernel" in page.text and "url(" not in page.text


def test_the_bars_follow_the_errors_on_a_log_scale():
    bars = [given for tag, given in Page(report().to_html()).tags if tag == "rect" and given["class"] != "first"]
    assert [bar["class"] for bar in bars] == ["ok", "bad", "bad", "bad", "bad"]
    decades = [9 * float(bar["width"]) / float(bars[3]["width"]) for bar in bars]
    assert decades == pytest.approx([3, 6, 8, 9, 6], abs=0.01)


def test_text_and_json():
    text, found = str(report()), json.loads(report().to_json())
    assert text.endswith(f"first at {NAME} (forward). Cause: a_cause.") and f"Fix: Do this.\n\n    {NAME}" in text
    assert found["causes"] == [
        {"id": "a_cause", "explanation": NAME, "fix": f"Do this.\n\n    {NAME}", "layers": [NAME]}
    ]
    assert (found["max_error"], [row["error"] for row in found["forward"]]) == (None, [1e-6, 1e-3])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("dense_1 dense_2", "dense dense_1", "dense dense_1"),
        ("dense_2 dense_1", "dense_9 dense_10", "dense_10 dense_9"),
        ("a b", "b a", "a b"),
        ("a b", "c d", "c d"),
        ("model_1/dense_1 model_1", "functional/dense_4 functional", "functional/dense_4 functional"),
        ("dense_1 dense_2", "model/dense model dense_1", "model/dense dense_1"),
    ],
)
def test_layers_are_paired_by_structure(old, new, expected):
    def outline(paths):
        names = {path: path.rpartition("/")[2] for path in paths.split()}
        kinds = {path: "Model" if name.startswith(("model", "functional")) else "Dense" for path, name in names.items()}
        return [LayerOutline(path, name, kinds[path]) for path, name in names.items()]

    outlines = outline(old), outline(new)
    weights = [{f"{each.path}/bias": np.zeros(2) for each in side if each.kind == "Dense"} for side in outlines]
    assert pair_layers(outlines, weights, {}) == dict(zip(old.split(), expected.split()))


def random_graph(random):
    """Layers of one kind and shape, so that only their places tell them apart. Each has a parent, or two."""
    reads = {}
    for at in range(random.randint(3, 12)):
        choices = [0, *reads]
        reads[f"n{at}"] = [choices[each] for each in random.randint(len(choices), size=random.randint(1, 3))]
    ends = [name for name in reads if not any(name in each for each in reads.values())]
    return reads, ends


@pytest.mark.parametrize("seed", range(40))
def test_a_graph_is_paired_with_itself_in_whatever_order_it_was_made(seed):
    random = np.random.RandomState(seed)
    reads, ends = random_graph(random)
    names = [{name: f"dense_{at}" for name, at in zip(reads, random.permutation(len(reads)))} for _ in range(2)]

    def outline(called):
        return [
            LayerOutline(
                called[name],
                called[name],
                "Dense",
                reads=[called.get(each, each) for each in reads[name]],
                outputs=[ends.index(name)] if name in ends else [],
            )
            for name in random.permutation(list(reads))
        ]

    pairs = pair_layers(list(map(outline, names)), [{}, {}], {})
    assert pairs == {names[0][name]: names[1][name] for name in reads}
