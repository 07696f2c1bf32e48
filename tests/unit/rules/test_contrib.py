"""tests/migrate/moved/contrib_helpers.py holds the numbers to those of TF 1.15."""

import pytest

from .test_raw_graph import NEW, OLD


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("xavier_initializer()", "glorot_uniform_initializer()", []),
        ("xavier_initializer(True, 3)", "glorot_uniform_initializer(seed=3)", []),
        (
            "variance_scaling_initializer(uniform=True)",
            'variance_scaling_initializer(scale=2.0, mode="fan_in", distribution="uniform")',
            [],
        ),
        ("flatten(x, scope='f')", "layers.flatten(x, name='f')", ["3 needs-keras2 crashes"]),
    ],
)
def test_a_helper_gets_its_successor(check, old, new, left):
    found = ["1 raw-graph crashes", "2 tf-layers crashes"]
    check(f"{OLD}tf.contrib.layers.{old}\n", f"{NEW}tf.{new}\n", found=found, left=left)


@pytest.mark.parametrize("call", ["xavier_initializer(uniform=flag)", "l2_regularizer(*settings)"])
def test_one_whose_arguments_do_not_fit_is_left(check, call):
    code, found = f"tf.contrib.layers.{call}\n", ["1 raw-graph crashes", "2 tf-layers crashes"]
    check(OLD + code, NEW + code, found=found, left=["3 tf-layers crashes"])


def test_a_penalty_becomes_a_function_that_needs_no_keras(check):
    new = f"{NEW}(lambda weights: 0.1 * tf.nn.l2_loss(weights))\n"
    check(f"{OLD}tf.contrib.layers.l2_regularizer(0.1)\n", new, found=["1 raw-graph crashes", "2 tf-layers crashes"])


def test_a_summary_comes_from_the_file_that_held_it(check):
    old = f"{OLD}tf.contrib.summary.scalar('a', 1)\n"
    new = (
        NEW.replace("\n", "\nfrom tensorflow.python.ops import summary_ops_v2\n", 1) + "summary_ops_v2.scalar('a', 1)\n"
    )
    check(old, new, found=["1 raw-graph crashes", "2 tf-layers crashes"])
