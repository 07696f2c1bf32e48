import pytest


@pytest.mark.parametrize(
    "code",
    [
        "keras.layers.Cropping3D(1, dtype='float16')",
        "keras.layers.Dense(1, activation='gelu')",
        "keras.utils.get_source_inputs(x)",
        "keras.layers.Dense(1).quantization_mode",
        "getattr(keras.layers.Dense(1), name)",
        "def f(thing): return thing.compute_mask(x)",
        "import copy; copy.deepcopy(keras.Sequential())",
    ],
)
def test_a_use_that_no_test_covers_is_unknown_and_only_migrate_lists_it(check, code):
    check(f"import keras\n{code}\n", found=[], left=["2 unverified unknown"])


@pytest.mark.parametrize(
    "code",
    [
        "def f(env): return env.reset(), env.step(1), env.close(), env.seed(1)",
        "def f(rows): return rows.cumsum().any(), rows.clip(0, 1).argsort()",
        "def f(path, group): return path.parent.stem, group.attrs",
        "import gym; gym.make('a').reset().name",
        "class Agent:\n    def compile(self): return self.compile()",
    ],
)
def test_what_is_not_of_keras_is_not_listed(check, code):
    check(f"import keras\n{code}\n", found=[])
