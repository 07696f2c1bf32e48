def test_an_optimizer_keeps_its_arguments(check):
    check(
        """
        import keras
        keras.layers.Dense(1)
        keras.optimizers.SGD(lr=0.1, clipnorm=1)
        keras.optimizers.adadelta()
        """,
        """
        import keras
        from legacy_grads import pinned
        keras.layers.Dense(1)
        pinned.SGD(learning_rate=0.1, clipnorm=1, like="keras2.2.4")
        pinned.Adadelta(like="keras2.2.4")
        """,
        found=["3 changed-default changes", "4 changed-default changes"],
    )


def test_the_race_of_the_step_counter_stays_unknown(check):
    check(
        """
        import keras
        model = keras.Sequential()
        keras.optimizers.Adam()
        keras.optimizers.SGD(decay=0.1)
        model.compile("nadam", "mse")
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.Adam(like="keras2.2.4")
        pinned.SGD(decay=0.1, like="keras2.2.4")
        pinned.compile(model, "nadam", "mse", like="keras2.2.4")
        """,
        found=["3 changed-default changes", "4 changed-default changes", "5 changed-default changes"],
        left=["4 unverified unknown", "5 unverified unknown", "6 unverified unknown"],
    )


def test_tf_keras_had_no_race(check):
    check(
        """
        from tensorflow import keras
        keras.optimizers.Adam(decay=0.1), keras.layers.Dense(1)
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        pinned.Adam(decay=0.1, like="tf1.15"), keras.layers.Dense(1)
        """,
        found=["2 changed-default changes"],
    )
