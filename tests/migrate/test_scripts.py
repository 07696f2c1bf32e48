"""Whole scripts, migrated with no edit by hand, against what they gave on tf1.15."""

import shutil

import pytest

from legacy_grads._migrate.migrate import migrate

from ..run.conftest import HERE as RUN
from ..run.conftest import assert_agrees
from .conftest import HERE

FOLDERS = (RUN / "scripts", RUN / "styles", HERE / "styles", HERE / "traps")
SCRIPTS = {path.stem: path for folder in FOLDERS for path in sorted(folder.glob("*.py"))}
# For each script that is not clean: words from each line that stands in its way.
FLAGGED = {
    "write_grads": ["write_grads", "summary_iterator"],
    "accumulating_optimizer": ["np.random.seed", "(Optimizer)", "fit_generator"],
    "actor_critic": ["np.random.seed", "tf.Session", "apply_gradients"],
    "adversarial_pair": ["BatchNormalization", "trainable = False"],
    "attention_tagger": ["self.trainable_weights =", "mask_zero", "model.save"],
    "eager_contrib": ["tf.contrib.eager"],
    "integrated_gradients": ["model.save"],
    "language_model": ["collections.Iterable", "rnn_cell.MultiRNNCell"],
    "seeded_classifier": ["np.random.seed", "BatchNormalization"],
    "slim_attack": ["slim.arg_scope", "fully_connected"],
    "variational_autoencoder": ["add_loss"],
    "ddpg_agent": ["Adam(", "apply_gradients"],
    "energy_and_forces": ["force_loss"],
    "jacobian_matrix": ["hessians"],
    "top_curvature": ["model.losses"],
    "trust_ratio_optimizer": ["(Optimizer)"],
    "activation_sweep": ["hard_sigmoid"],
    "bag_of_vectors": ["mask_zero"],
    "batch_curve": ["on_batch_end"],
    "byte_image": ["image + 300"],
    "cell_table": ["layers.LSTM"],
    "clipped_descent": ["**settings"],
    "column_splits": ["i:i + 1"],
    "conv_blocks": ["Conv2D("],
    "direction_loss": ["**config"],
    "early_halt": ["EarlyStopping("],
    "frozen_critic": ["trainable = False"],
    "heat_range": ["ptp"],
    "kernel_norms": ["w.name"],
    "layer_walk": ["output_shape"],
    "linear_top": [".activation ="],
    "nested_backbone": ["set_weights"],
    "optimizer_race": ["getattr"],
    "padded_tagger": ["mask_zero"],
    "plain_momentum": ["**options"],
    "rare_class": ["**options"],
    "running_statistics": ["BatchNormalization"],
    "second_layer_probe": ["dense_%d"],
    "sensor_windows": ["channels_first"],
    "soft_target": ["clone_model("],
    "sparse_code": ["activity_regularizer"],
    "step_schedule": ["opt.learning_rate ="],
    "tower_outputs": ["get_output_at"],
    "tune_top": ["trainable = False"],
    "two_heads": ["evaluate"],
    "warm_up": ["beta *"],
    "label_rank_twice": ["None]"],
    "predict_rank_twice": ["None]"],
    "saturated_reshape": ["Dropout"],
    "seq_weights_square": ["sample_weight"],
    "lambda_cos_dist": ["Lambda"],
    "cb_eval_batch": ["self.model."],
    "train_result_type": ["round"],
    "own_init": ["initializer"],
}
ON_KERAS_2 = ("recurrent_cells",)
# A bare `pytest` runs these clean scripts, and all that are flagged, which need no TensorFlow.
QUICK = ("word_saliency", "gradient_penalty", "callback_loss_gradients")
CASES = [name if name in QUICK or name in FLAGGED else pytest.param(name, marks=pytest.mark.slow) for name in SCRIPTS]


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
        stack = "latest-keras2" if name in ON_KERAS_2 else "latest"
        assert [each.rule.id for each in left] == ["needs-keras2"] * (name in ON_KERAS_2), lines
        assert_agrees(run_on(stack, path), SCRIPTS[name].parent / "expected" / f"{name}.npz")
