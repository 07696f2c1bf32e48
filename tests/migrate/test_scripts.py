"""Whole scripts, migrated with no edit by hand, against what they gave on tf1.15."""

import shutil

import pytest

from legacy_grads._migrate.migrate import migrate

from ..run.conftest import HERE as RUN
from ..run.conftest import assert_agrees
from .conftest import HERE

FOLDERS = (RUN / "scripts", RUN / "styles", HERE / "styles", HERE / "traps", HERE / "cases")
SCRIPTS = {path.stem: path for folder in FOLDERS for path in sorted(folder.glob("*.py"))}
# For each script that is not clean: words from each line that stands in its way.
FLAGGED = {
    "write_grads": ["write_grads", "summary_iterator"],
    "accumulating_optimizer": ["np.random.seed", "(Optimizer)"],
    "actor_critic": ["np.random.seed", "get_default_graph"],
    "adversarial_pair": ["np.random.seed", "get_weights"],
    "attention_tagger": ["np.random.seed", "compute_mask", "mask_zero"],
    "eager_contrib": ["tf.contrib.eager"],
    "integrated_gradients": ["model.compile", "_feed_sample_weights"],
    "language_model": ["rnn_cell.MultiRNNCell"],
    "seeded_classifier": ["np.random.seed"],
    "slim_attack": ["slim.arg_scope", "fully_connected"],
    "variational_autoencoder": ["np.random.seed"],
    "ddpg_agent": ["Adam(", "global_variables_initializer"],
    "jacobian_matrix": ["hessians"],
    "top_curvature": ["model.losses"],
    "trust_ratio_optimizer": ["(Optimizer)"],
    "activation_sweep": ["hard_sigmoid"],
    "bag_of_vectors": ["mask_zero"],
    "byte_image": ["image + 300"],
    "cell_table": ["layers.LSTM"],
    "clipped_descent": ["pinned.SGD"],
    "column_splits": ["i:i + 1"],
    "conv_blocks": ["Conv2D("],
    "direction_loss": ["**config"],
    "frozen_critic": ["set_weights"],
    "heat_range": ["ptp"],
    "kernel_norms": ["w.name"],
    "layer_walk": ["output_shape"],
    "linear_top": [".activation ="],
    "nested_backbone": ["set_weights"],
    "optimizer_race": ["getattr"],
    "plain_momentum": ["**options"],
    "rare_class": ["**options"],
    "second_layer_probe": ["dense_%d"],
    "sensor_windows": ["channels_first"],
    "soft_target": ["clone_model("],
    "step_schedule": ["opt.learning_rate ="],
    "tower_outputs": ["get_output_at"],
    "warm_up": ["beta *"],
    "predict_rank_twice": ["None]"],
    "saturated_reshape": ["Dropout"],
    "own_init": ["initializer"],
    "class_scores": ["adam"],
    "adam_first_steps": ["pinned.Adam"],
    "frozen_discriminator": ["set_weights"],
    "old_arguments": ["set_epsilon", "get_config"],
    "tf_keras_arguments": ["np.random.seed"],
}
# Only a run can show that these keep their numbers, and it does.
AGREE_ANYWAY = ("adam_first_steps", "frozen_discriminator", "frozen_critic", "class_scores", "clipped_descent")
AGREE_ANYWAY += ("old_arguments", "tf_keras_arguments")
ON_KERAS_2 = ("recurrent_cells",)
# A bare `pytest` runs these clean scripts, and all that are flagged, which need no TensorFlow.
QUICK = ("word_saliency", "gradient_penalty", "callback_loss_gradients")
UNRUN = set(FLAGGED) - set(AGREE_ANYWAY)
CASES = [name if name in QUICK or name in UNRUN else pytest.param(name, marks=pytest.mark.slow) for name in SCRIPTS]


@pytest.mark.parametrize("name", CASES)
def test_a_script_is_flagged_at_its_cause_or_keeps_its_numbers(name, run_on, tmp_path):
    path = tmp_path / f"{name}.py"
    shutil.copy(SCRIPTS[name], path)
    left = migrate([path], "tf1.15", write=True).left
    assert migrate([path], "tf1.15", write=False)[:2] == ({}, left)
    lines = [path.read_text("utf-8").splitlines()[each.line - 1] for each in left]
    if name in FLAGGED:
        assert [words for words in FLAGGED[name] if not any(words in line for line in lines)] == []
    else:
        assert [each.rule.id for each in left] == ["needs-keras2"] * (name in ON_KERAS_2), lines
    if name not in UNRUN:
        stack = "latest-keras2" if name in ON_KERAS_2 else "latest"
        assert_agrees(run_on(stack, path), SCRIPTS[name].parent / "expected" / f"{name}.npz")
