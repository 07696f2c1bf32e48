"""What the HTML page of a training comparison says."""

from legacy_grads._compare.report.contents import Cause, Figures
from legacy_grads._compare.report.training import TrainingReport


def test_equal_losses_are_explained_and_code_is_shown_as_code():
    cause = Cause("rate", "It ignores `lr`.", "Pass `learning_rate=<old>`.", ())
    steps = (Figures(1, "train.py:3", 0.5, 0.5, 0.9, False),)
    page = TrainingReport(old="old", new="new", rows=(), causes=(cause,), _steps=steps, _rtol=1e-4).to_html()
    assert "starts each step from the old side's weights" in page
    assert "<code>learning_rate=&lt;old&gt;</code>" in page and "`" not in page
