HEAD = "import keras\nimport numpy as np\n"


def test_an_alias_that_numpy_dropped_is_rewritten(check):
    check(f"{HEAD}np.float(np.Inf)\n", f"{HEAD}float(np.inf)\n", found=["3 moved-name crashes"])


def test_so_is_an_argument_that_it_renamed(check):
    check(f"{HEAD}np.reshape(x, newshape=2)\n", f"{HEAD}np.reshape(x, shape=2)\n", found=["3 moved-name crashes"])


def test_what_is_not_tensorflow_is_at_most_doubted(check):
    left = ["3 unverified unknown", "4 unverified unknown", "5 unverified unknown"]
    check(f"{HEAD}import keras_contrib\nnp.asscalar(x)\nnp.ones(3).ptp()\n", found=[], left=left)
