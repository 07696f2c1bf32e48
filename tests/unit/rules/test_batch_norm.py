def test_statistics_are_pinned_where_compile_is_not(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential([keras.layers.BatchNormalization(), keras.layers.Conv2D(1, 1)])
        model.fit(x, y)
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        model = keras.Sequential([pinned.BatchNormalization(like="tf2.10"), keras.layers.Conv2D(1, 1)])
        model.fit(x, y)
        """,
        found=["2 changed-default changes"],
        era="tf2.10",
    )


def test_a_flag_after_compile(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.compile("sgd", "mse")
        model.trainable = False
        """,
        found=["4 changed-default changes"],
        left=["4 changed-default changes"],
        era="tf2.15",
    )


def test_the_order_of_weights(check):
    check(
        """
        import keras
        keras.Sequential([keras.layers.BatchNormalization()]).weights
        """,
        found=["2 changed-default changes"],
        left=["2 changed-default changes"],
    )


def test_an_epsilon_that_was_raised_on_images(check):
    layers = (
        "import keras\nkeras.layers.BatchNormalization(epsilon=1e-5)\nkeras.layers.BatchNormalization(epsilon=1e-4)\n"
    )
    check(layers, found=[], left=["2 unverified unknown"])
    check(layers, found=[], era="tf2.15")
    graph = "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\ntf.Session()\n"
    check(f"{graph}tf.nn.fused_batch_norm(x, a, b, epsilon=1e-5)\n", found=[], left=["4 unverified unknown"])
