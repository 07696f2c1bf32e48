"""What differs between TensorFlow and PyTorch, and the mistakes that a port often makes. Only `parity` meets these."""

from typing import NamedTuple


class PortChange(NamedTuple):
    id: str
    what: str
    evidence: str
    advice: str


_TRIED = "the step is taken again with this mended, and its gradients then agree or come much nearer"

INITIALIZER = PortChange(
    "initializer",
    "PyTorch draws kernels and biases from a uniform of 1 / sqrt(inputs), and embeddings from a standard normal. "
    "TensorFlow's defaults are Glorot's uniform and zeros.",
    "first values of another distribution",
    "Initialize these weights once the model is made.",
)
FORGET_BIAS = PortChange(
    "forget_bias",
    "TF 1's LSTM cell adds 1 to its forget gate at each call, and Keras starts that gate's bias at 1. PyTorch does "
    "neither.",
    "first biases that are 1 lower in the forget gate",
    "Start the gate's bias at 1.",
)
TWO_BIASES = PortChange(
    "two_biases",
    "PyTorch's recurrent layers have two biases where the old one has one. If both train, the sum moves twice as far.",
    "two biases that both move, and an update of their sum that differs",
    "Freeze the second bias.",
)
EXTRA_WEIGHTS = PortChange(
    "extra_weights",
    "PyTorch's layers have a bias, and its batch norm a scale, unless they are told otherwise. Slim's has no scale.",
    _TRIED,
    "Make the layer with `bias=False`, or hold a scale at 1 with `requires_grad_(False)`.",
)
SAME_PADDING = PortChange(
    "same_padding",
    "Where an odd amount is needed, SAME pads more after than before, and an average leaves the padding out. PyTorch "
    "pads both ends alike.",
    _TRIED,
    "Give the layer `padding=0`, and pad or crop by hand.",
)
BATCH_NORM_EPSILON = PortChange(
    "batch_norm_epsilon",
    "Batch norm's epsilon is 1e-3 in TensorFlow, and 1e-5 in PyTorch.",
    _TRIED,
    "Pass the old one.",
)
LAYER_NORM_EPSILON = PortChange(
    "layer_norm_epsilon",
    "Layer norm's epsilon is 1e-3 in Keras, 1e-12 in tf.contrib, and 1e-5 in PyTorch.",
    _TRIED,
    "Pass the old one.",
)
BATCH_NORM_MOMENTUM = PortChange(
    "batch_norm_momentum",
    "TensorFlow's momentum is the share of the old average, and PyTorch's is that of the new batch.",
    "moving means that move by another factor, and momenta that do not add up to 1",
    "Pass 1 less the old momentum.",
)
BATCH_NORM_DEBIASING = PortChange(
    "batch_norm_debiasing",
    "Keras 2.2.4 debiases its moving averages, so the first batch replaces them. PyTorch does not.",
    "moving means that move by just the factor that debiasing gives",
    "Call this on the layer.",
)
BATCH_NORM_VARIANCE = PortChange(
    "batch_norm_variance",
    "PyTorch averages the unbiased variance. TensorFlow does so only where it fuses the op, and Keras 2.2.4 corrects "
    "it once more.",
    "moving variances that differ by just such a correction",
    "Call this on the layer.",
)
KEEP_AGAINST_DROP = PortChange(
    "keep_against_drop",
    "TF 1's dropout takes the share to keep, and PyTorch's the share to drop.",
    _TRIED,
    "Pass the share to drop.",
)
ACTIVATION = PortChange(
    "activation",
    "A leaky ReLU's slope is 0.2 in TensorFlow, 0.3 in Keras and 0.01 in PyTorch. GELU and the hard sigmoid have two "
    "forms each.",
    _TRIED,
    "Use the old activation.",
)
GATE_ACTIVATION = PortChange(
    "gate_activation",
    "The gates of Keras's recurrent layers were hard sigmoids before Keras 2.3. PyTorch's are sigmoids.",
    _TRIED,
    "Run the layer by this function, with its own weights.",
)
GRU_VARIANT = PortChange(
    "gru_variant",
    "TF 1's GRU resets the state before its product with the kernel. PyTorch resets it after, as `reset_after` does.",
    _TRIED,
    "Run the layer by this function, with its own weights.",
)
BATCH_AND_TIME = PortChange(
    "batch_and_time",
    "PyTorch's recurrent and attention layers take the time axis first, unless they are told otherwise.",
    _TRIED,
    "Set `batch_first` the other way.",
)
SOFTMAX_TWICE = PortChange(
    "softmax_twice",
    "PyTorch's cross-entropies take logits, and `nll_loss` takes logs. Those of Keras take probabilities.",
    _TRIED,
    "Give the loss what it takes.",
)
SUM_AGAINST_MEAN = PortChange(
    "sum_against_mean",
    "A part of the loss is summed on one side and averaged on the other, or has another weight.",
    "old gradients that are those of the port's terms, each with a factor",
    "Scale that term.",
)
L2_PENALTY = PortChange(
    "l2_penalty",
    "`tf.nn.l2_loss` is half the sum of squares, and Keras's `l2` all of it. A `weight_decay` of d equals d / 2 times "
    "that sum, for every weight of its group, biases too. AdamW's decay equals no penalty.",
    "old gradients that are the port's plus a multiple of the weights",
    "Change the penalty by this much.",
)
MISSING_ZERO_GRAD = PortChange(
    "missing_zero_grad",
    "PyTorch adds each gradient to the last, until they are set to zero.",
    "a gradient that was applied and is still there, and an update that differs",
    "Clear the gradients before each `backward`.",
)
MISSING_DETACH = PortChange(
    "missing_detach",
    "`backward` reaches every weight behind the loss. TensorFlow stops at `stop_gradient`, and at a `var_list`.",
    f"a gradient left over from another step's loss, and an update that differs; or {_TRIED}",
    "Detach what that loss must not train.",
)
MISSING_TRAIN = PortChange(
    "missing_train",
    "A module stays in the mode of its last `train()` or `eval()`, which decides what dropout and batch norm do.",
    _TRIED,
    "Call `train()` before the step.",
)
MISSING_EVAL = PortChange(
    "missing_eval",
    "Keras turns dropout off for an evaluation, and uses batch norm's averages. A module does so only after `eval()`.",
    "an evaluation that differs, made with dropout or batch statistics",
    "Call `eval()` before the evaluation, and `train()` after it.",
)
GRADIENT_CLIPPING = PortChange(
    "gradient_clipping",
    "`clip_by_global_norm`, and `clipnorm` before Keras 2.3, clip all gradients by one norm. Later ones clip each by "
    "its own.",
    "clipping of another kind or limit than the old side's, and updates that differ",
    "Clip as the old side does, between `backward` and `step`.",
)
ADAM_EPSILON = PortChange(
    "adam_epsilon",
    "TensorFlow's Adam adds epsilon before it corrects the bias, and PyTorch's after. So small gradients take larger "
    "steps in PyTorch.",
    "epsilons that differ once that is allowed for, and updates that differ",
    "Add this once the optimizer is made.",
)
ADAM_COUNTER = PortChange(
    "adam_counter",
    "Standalone Keras read its step counter while raising it. Where the raise came first, its Adam was a step ahead, "
    "and its first steps were up to a quarter smaller.",
    "an old counter that was raised first, a port that counts from 0, and updates that differ",
    "Add this once the optimizer is made.",
)
RMSPROP_FORMULA = PortChange(
    "rmsprop_formula",
    "PyTorch's RMSprop decays by 0.99, starts its average at 0, and adds epsilon to the root. TensorFlow's decays by "
    "0.9, and that of tf.train starts at 1 and adds epsilon under the root.",
    "such settings, and updates that differ",
    "Use this optimizer.",
)
ADAGRAD_FORMULA = PortChange(
    "adagrad_formula",
    "PyTorch's Adagrad starts its sums at 0, and TensorFlow's mostly at 0.1. Their epsilons differ too.",
    "such settings, and updates that differ",
    "Pass the old settings.",
)
MOMENTUM_BUFFER = PortChange(
    "momentum_buffer",
    "Keras's momentum adds up steps, and PyTorch's adds up gradients. They part when the rate changes.",
    "Keras's momentum, a rate that has changed, and updates that differ",
    "Add this once the optimizer is made.",
)

BY_ID = {value.id: value for value in list(globals().values()) if isinstance(value, PortChange)}
